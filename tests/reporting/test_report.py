"""What the report says, what it keeps to itself, and that its code runs."""

import base64
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.r.parity.results import Parity, Row
from svmstat.reporting import page, verdict
from svmstat.reporting.reproduction import python_code

PAGE_TAGS = "html head meta title style body header main section h1 h2 h3 p pre code figure figcaption img"
PAGE_TAGS += " div table thead tbody tr th td"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.images, self.text, self.size = set(), [], "", path.stat().st_size
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.images += [value for name, value in attrs if name in ("src", "href")]
        self.text += " " * (tag == "td")

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def written(tmp_path):
    return lambda *given, **options: Page(
        sv.report(*given, path=tmp_path / "r.html", **{"parity": None} | options)
    )


@pytest.fixture
def undrawn(monkeypatch):
    """Plots are built but not drawn, for tests of the words."""
    monkeypatch.setattr(page, "picture", lambda *_: b"")


@pytest.fixture(scope="module")
def main_job():
    split = sv.initial_split(sv.load_data("breast-cancer"), seed=123)
    train = split.training()
    rec = sv.recipe("class ~ bland_chromatin + single_epithelial_cell_size", train)
    return (
        sv.workflow(rec.step_normalize(sv.all_numeric_predictors()), sv.svm_linear()).fit(train),
        train,
        split.testing(),
    )


def test_the_main_job_opens_with_its_finding(main_job, written):
    report = written(*main_job)
    finding = report.text[report.text.index("The finding") : report.text.index("The boundary")]
    assert "class is “1” above this line" in finding
    assert "single_epithelial_cell_size = −1.124 × bland_chromatin + 7.893" in finding
    assert "right 92.0% of the time (95% interval 87.0% to 95.2%)" in finding  # Wilson's, for 161 of 175
    assert "right 69.7%" in finding and "is clearly better" in finding and "43 of the 53" in finding
    assert "Not checked against R" in finding
    assert 'set_engine("LiblineaR"' in report.text and f"svmstat {sv.__version__}" in report.text
    assert [source[:26] for source in report.images] == ["data:image/svg+xml;base64,"] * 3


def test_the_other_event_lies_below_the_line(main_job, written, undrawn):
    fit, train, test = main_job
    assert (
        "class is “0” below this line"
        in written(sv.workflow(fit.recipe, fit.spec).fit(train, event=0), test=test).text
    )


@pytest.mark.parametrize("rows", [None, slice(None), slice(100)])
def test_training_rows_never_pass_for_test_rows(main_job, written, undrawn, rows):
    fit, train, _ = main_job
    text = written(fit, train, None if rows is None else train.iloc[rows]).text
    assert "These rows were used in fitting" in text and "clearly better" not in text
    assert ("given as the test set" in text) == (rows is not None)


@pytest.mark.parametrize("index", ["kept", "reset"])
def test_only_the_test_rows_that_were_not_trained_on_are_scored(written, undrawn, index):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["a", "b"])
    data["y"] = data["a"] + np.sin(np.arange(400)) > 0
    fit = sv.workflow("y ~ .", sv.svm_linear()).fit(data[:300])
    test = data[220:] if index == "kept" else data[220:].reset_index(drop=True)
    text = written(fit, data[:300], test, intervals=False).text
    right = (fit.predict(data[300:])["pred_class"] == data["y"][300:]).mean()
    assert f"On 100 test rows it is right {100 * right:.1f}%" in text
    assert "80 rows of the test set that the model was trained on" in text and "180" not in text


def test_a_useless_model_is_not_praised(written, undrawn):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["x", "y"])
    text = written(sv.workflow("y ~ x", sv.svm_linear()).fit(data[:100]), test=data[100:]).text
    assert "not clearly better" in text and f"mean would give {data['y'][100:].std(ddof=0):.4g}" in text


@pytest.mark.parametrize(
    ("formula", "model", "phrase"),
    [
        ("species ~ .", sv.svm_linear(), "the class with the highest"),
        ("species ~ .", sv.svm_linear(loss="hinge", intercept="free"), "wins most pairs"),
        ("species ~ .", sv.svm_poly(degree=2), "It relies most on bill_length_mm"),
        ("sex ~ body_mass_g", sv.svm_linear(), "body_mass_g < 8,283"),
        ("sex ~ island", sv.logistic_reg(), "island_Dream"),
        ("sex ~ .", sv.svm_linear(penalty="l1"), "weaker term"),
        ("sex ~ body_mass_g + bill_depth_mm", sv.svm_sigmoid(), "no equation"),
        ("body_mass_g ~ flipper_length_mm", sv.svm_linear(epsilon=300), "tube reaches 300"),
        ("body_mass_g ~ .", sv.linear_reg(), "The fitted equation"),
        ("body_mass_g ~ .", sv.svm_rbf(), "RMSE rises"),
    ],
)
def test_every_model_and_mode_has_a_report(written, undrawn, formula, model, phrase):
    penguins = sv.load_data("penguins")
    train = penguins[::2].dropna()
    rec = (
        sv.recipe(formula, train)
        .step_normalize(sv.all_numeric_predictors())
        .step_dummy(sv.all_nominal_predictors())
    )
    text = written(sv.workflow(rec, model).fit(train), train, penguins[1::2], intervals=False).text
    assert phrase in text and re.search(r"\d test rows? with a missing outcome or predictor", text)
    assert not re.search(r"\bnan\b", text.partition("To reproduce")[0])


def test_users_text_is_inert_and_rows_stay_private(written):
    rng, name = np.random.default_rng(0), '<script>alert("$1$ `x`")</script>'
    data = pd.DataFrame({name: rng.normal(size=120).round(6), "y": ["<b>{{7*7}}", "да & нет"] * 60})
    data["id"], data["doctor"] = (
        [f"PRIVATE{n}" for n in range(120)],
        [f"PRIVATE{n}" if n % 2 else "usual" for n in range(120)],
    )
    data["note"] = [f"calm words PRIVATE{n}" if n % 3 else "calm" for n in range(120)]
    rec = sv.recipe("y ~ .", data).update_role("id", new_role="id").step_other("doctor").step_dummy("doctor")
    rec = rec.step_tokenize("note").step_tokenfilter("note", max_tokens=2).step_tf("note")
    report = written(
        sv.workflow(rec, sv.svm_linear()).fit(data), title="</title><img src=x>", intervals=False
    )
    assert report.tags <= set(PAGE_TAGS.split())
    assert all(text in report.text for text in (name, "<b>{{7*7}}", "да & нет", "</title><img src=x>"))
    pictures = "".join(base64.b64decode(source.split(",")[1]).decode() for source in report.images)
    assert "private" not in (report.text + pictures).lower()
    assert not any(f"{value:.6f}" in report.text for value in data[name])


def test_text_tuning_and_comparison_get_sections(written, undrawn):
    reviews = sv.load_data("food-reviews")[:300]
    rec = (
        sv.recipe("score ~ review", reviews)
        .step_tokenize("review")
        .step_tokenfilter("review")
        .step_tf("review")
    )
    flow, folds = sv.workflow(rec, sv.svm_linear()), sv.vfold_cv(reviews, v=2, seed=1)
    fit, comparison = flow.fit(reviews), sv.compare({"words": flow}, folds)
    tuned = sv.tune_grid(flow, folds, {"cost": [0.1, 1]})
    report = written(fit, tuning=tuned, comparison=comparison, intervals=False)
    best = fit.tidy()[:-1].nlargest(1, "estimate")["term"].item().removeprefix("tf_review_")
    assert f"The strongest for “great”: “{best}”" in report.text and comparison.verdict in report.text
    assert "2 settings on 2 resamples" in report.text and len(report.images) == 6


def test_rs_verdict_is_told_without_any_rows_values(main_job, written, undrawn):
    rows = (
        Row("baked data", "x, row 17", 2.525016, 2.525016, 0.0, 1e-8, "passed"),
        Row("line", "slope", -1.12, -1.5, 0.38, 1e-6, "failed"),
    )
    text = written(*main_job, parity=Parity(rows, True, fit=main_job[0])).text
    assert "R disagrees. A refit in R differs at: line." in text and "−1.5" in text and "2.525" not in text
    assert "could not confirm" in written(*main_job, parity=Parity(rows[:1], False, fit=main_job[0])).text


def test_the_check_of_another_fit_cannot_vouch_for_this_one(main_job, written, undrawn, tmp_path):
    fit, train, _ = main_job
    rows = (Row("line", "slope", -1.12, -1.12, 0.0, 1e-6, "passed"),)
    for other in (sv.workflow(fit.recipe, sv.svm_linear(cost=2)).fit(train), None):
        with pytest.raises(sv.ArgumentError, match="check of something else"):
            written(*main_job, parity=Parity(rows, True, fit=other))
    sv.save(fit, tmp_path / "m.json")
    assert "R agrees" in written(*main_job, parity=Parity(rows, True, fit=sv.load(tmp_path / "m.json"))).text


def test_without_r_the_report_says_so(main_job, written, undrawn, monkeypatch):
    def absent(*_):
        raise sv.RNotFoundError("none")

    monkeypatch.setattr(verdict, "check_parity", absent)
    assert "Not checked against R. No R was found" in written(*main_job, parity="auto").text
    with pytest.raises(sv.RNotFoundError):
        written(*main_job, parity=True)


@pytest.mark.live_r
def test_with_r_the_report_checks_the_fit(main_job, written, undrawn):
    assert "R agrees" in written(*main_job, parity="auto").text


def test_the_page_stays_small_for_many_rows_or_predictors(written):
    rng = np.random.default_rng(0)
    for n_rows, n_columns in ((200_000, 2), (60, 2_000)):
        data = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")
        data = data.join((data["x1"] + rng.normal(size=n_rows) > 0).rename("y"))
        assert written(sv.workflow("y ~ .", sv.svm_linear()).fit(data), intervals=False).size < 1_000_000


def test_the_python_code_gives_the_same_fit(tmp_path, monkeypatch):
    train = sv.load_data("penguins").dropna().rename(columns={"bill_depth_mm": "it's a-b"})
    train = train.assign(
        w=np.arange(len(train)) % 3 + 1,
        island=pd.Categorical(train["island"], ["Dream", "Torgersen", "Biscoe"]),
    )
    rec = (
        sv.recipe("sex ~ . - w", train).update_role("species", new_role="id").step_log("body_mass_g", base=10)
    )
    rec = rec.step_dummy("island", id="places").step_interact("~ `it's a-b`:starts_with('island')")
    rec = rec.step_normalize(
        sv.all_numeric_predictors() & ~sv.contains("_x_"), -sv.all_of("flipper_length_mm")
    )
    fit = sv.calibrate(
        sv.workflow(rec, sv.svm_linear(cost=3, class_weights={"male": 2}))
        .add_case_weights("w")
        .fit(train, event="male")
    )
    monkeypatch.chdir(tmp_path)
    train.to_csv("train.csv", index=False)
    exec(python_code(fit, train), names := {})
    pd.testing.assert_frame_equal(names["fit"].tidy(), fit.tidy())
    pd.testing.assert_frame_equal(names["fit"].predict(train, type="prob"), fit.predict(train, type="prob"))


def test_the_python_code_keeps_labels_that_a_file_would_retype(tmp_path, monkeypatch):
    draw = np.random.default_rng(1).choice
    train = pd.DataFrame({"zip": draw(["10115", "80331"], 60), "land": draw(["NA", "DE", "de"], 60)})
    train["y"] = pd.Categorical(draw(["low", "mid", "high"], 60), ["low", "mid", "high"])
    fit = sv.workflow(sv.recipe("y ~ .", train).step_dummy("zip", "land"), sv.svm_linear()).fit(train)
    monkeypatch.chdir(tmp_path)
    train.to_csv("train.csv", index=False)
    exec(python_code(fit, train), names := {})
    pd.testing.assert_frame_equal(names["fit"].tidy(), fit.tidy())


def test_figures_are_saved_in_three_formats(main_job, written, undrawn, tmp_path, monkeypatch):
    saved = []
    monkeypatch.setattr(page, "save_plot", lambda _, path: saved.append(path))
    written(*main_job, figures=tmp_path)
    assert saved == [
        tmp_path / f"{name}.{kind}"
        for name in ("boundary", "confusion", "roc")
        for kind in ("png", "svg", "pdf")
    ]


def test_a_refused_report_leaves_files_alone(main_job, tmp_path):
    fit, _, test = main_job
    for name, options, message in [
        ("data.csv", {}, "End it with .html"),
        ("old.html", {"train": test}, "not the 524 rows"),
        ("old.html", {"test": test[:0]}, "Under two test rows"),
        ("old.html", {"test": test.drop(columns="class")}, 'no column "class"'),
        ("old.html", {"tuning": fit}, "tune_grid"),
        ("old.html", {"parity": "yes"}, "check_parity"),
    ]:
        (tmp_path / name).write_text("mine")
        with pytest.raises(sv.SvmstatError, match=message):
            sv.report(fit, path=tmp_path / name, **options)
        assert (tmp_path / name).read_text() == "mine"


def test_a_rule_in_timestamps_keeps_the_digits_that_it_needs(written, undrawn):
    data = pd.DataFrame({"time": 1_700_000_000 + np.arange(100) / 100})
    fit = sv.workflow("y ~ time", sv.svm_linear()).fit(data.assign(y=data.index >= 50))
    cut = re.search(r"time > ([\d,.]+)", written(fit, intervals=False).text)[1]
    assert float(cut.replace(",", "")) == pytest.approx(1_700_000_000.495, abs=0.005, rel=0)
