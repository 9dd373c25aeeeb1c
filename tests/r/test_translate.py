"""The generated script runs under plain Rscript, keeps text as text, and survives other package versions."""

import io
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat._resources import bundled
from svmstat.errors import ArgumentError, DataError, UnsupportedError
from svmstat.r.script.syntax import literal, symbol
from tests.export.saved_models import FOLDER, make_rows

AWKWARD = [
    '"); stop("ran',
    "`; stop('ran'); `",
    "a\\",
    "line\nbreak\t",
    "{{ 1 + 1 }}",
    "größe 日本",
    "\u202e",
    "NA",
    "if",
]


@pytest.fixture(scope="module")
def iris():
    return sv.load_data("iris")


def rscript(r_session, *arguments, locale="C.UTF-8"):
    program = Path(sv.r_status().home) / "bin" / "Rscript"
    variables = {**r_session.interpreter.variables, "LC_ALL": locale}
    done = subprocess.run([program, *arguments], env=variables, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_stand_alone_main_job(r_session):
    printed = rscript(r_session, bundled("r_scripts", "main_job.R"), bundled("data", "breast-cancer.csv"))
    assert "slope -1.123747, intercept 7.893176" in printed
    assert printed.split()[-6:] == ["0", "118", "10", "1", "4", "43"]


def test_the_script_reproduces_the_fit_from_a_file_in_the_c_locale(r_session, tmp_path):
    rng = np.random.default_rng(1)
    train = pd.DataFrame(
        {
            "größe (cm)": 2000 + rng.normal(size=60),
            'say "hi"': rng.choice(["no", "Yes", "é", "NA"], 60),
            "flag": rng.random(60) < 0.5,
            "count": pd.array([None, *rng.integers(9, size=59)], "Int64"),
        }
    )
    train["class"] = np.where(train.iloc[:, 0] + rng.normal(size=60) > 2000, "Zebra", "ähre")
    rec = sv.recipe("class ~ .", train).step_impute_mean("count").step_dummy(sv.all_nominal_predictors())
    fit = sv.workflow(rec, sv.svm_linear(cost=0.3, class_weights="balanced")).fit(train)
    train.to_csv(tmp_path / "rows.csv", index=False)
    script = sv.to_r(fit, path=tmp_path / "model.R")
    assert (tmp_path / "model.R").read_text(encoding="utf-8") == script
    ending = (
        'cat("@"); write.csv(data.frame(decision_values(bake_predictors(train)), as.integer(results[[2]])))'
    )
    (tmp_path / "model.R").write_text(script + ending, encoding="utf-8")
    printed = rscript(r_session, tmp_path / "model.R", tmp_path / "rows.csv", locale="C")
    theirs, ours = pd.read_csv(io.StringIO(printed.split("@")[-1]), index_col=0), fit.scores(train)
    np.testing.assert_allclose(theirs.iloc[:, 0], ours.decision[:, 0], atol=1e-6)
    np.testing.assert_array_equal(theirs.iloc[:, 1] - 1, ours.codes)


def test_text_and_numbers_reach_r_unchanged(r_session):
    assert r_session.evaluate(literal(AWKWARD)) == AWKWARD
    assert [r_session.evaluate(f"as.character(quote({symbol(name)}))") for name in AWKWARD] == AWKWARD
    numbers = [0.1, -1e-300, 1e22, 2.0**53, 1 / 3, np.inf]
    assert r_session.evaluate(literal(numbers)).tolist() == numbers


@pytest.mark.live_r
@pytest.mark.parametrize(
    "spec", [sv.svm_linear(class_weights={AWKWARD[0]: 2}), sv.svm_poly()], ids=["linear", "poly"]
)
def test_names_and_levels_that_look_like_code_stay_text(spec):
    rng = np.random.default_rng(2)
    train = pd.DataFrame({name: rng.normal(size=50) for name in AWKWARD})
    train["kind"], train["y"] = rng.choice(AWKWARD[:4], 50), rng.choice(AWKWARD[:2], 50)
    rec = sv.recipe("y ~ .", train).step_dummy("kind").step_normalize(*AWKWARD)
    result = sv.check_parity(sv.workflow(rec, spec).fit(train))
    assert result.passed, result


@pytest.mark.live_r
@pytest.mark.filterwarnings("ignore::svmstat.DataWarning")
def test_columns_named_like_arguments_stay_columns(iris):
    rows = iris.assign(recursive=iris.index % 3, role=["p", "q", None] * 50, r=1.0, id=2.0)
    rec = sv.recipe("species ~ .", rows).step_impute_mode("role").step_dummy("role")
    result = sv.check_parity(sv.workflow(rec.step_range(sv.all_predictors()), sv.svm_linear()).fit(rows))
    assert result.passed, result


def test_cost_arrives_whether_or_not_parsnip_passes_it_on(r_session, iris):
    fit = sv.workflow("species ~ .", sv.svm_linear(cost=0.01)).fit(iris)
    rename = """arguments <- parsnip::get_from_env("svm_linear_args")
                at <- arguments$engine == "LiblineaR" & arguments$parsnip == "cost"
                before <- arguments$original[at]
                arguments$original[at] <- name
                parsnip::set_env_val("svm_linear_args", arguments)
                before"""
    installed = r_session.evaluate(rename, name="C")
    try:
        for name, dropped in (("C", True), ("cost", False)):
            r_session.evaluate(rename, name=name)
            result = sv.check_parity(fit)
            assert result.passed, result
            assert ("does not pass cost=0.01" in " ".join(result.notes)) == dropped
    finally:
        r_session.evaluate(rename, name=installed)


def test_the_script_leaves_none_of_liblinears_changed_defaults_open(iris):
    # 2.10-25 changes the default epsilon, and how a partial wi is checked.
    script = sv.to_r(sv.workflow("species ~ .", sv.svm_linear(class_weights={"versicolor": 2})).fit(iris))
    assert "type = 2, cost = 1, epsilon = 1e-10" in script
    assert "setNames(c(1, 2, 1), levels(train$species))" in script


def test_a_loaded_fit_needs_data_only_for_categories(iris, tmp_path):
    def reloaded(fit):
        sv.save(fit, tmp_path / "model.json")
        return sv.load(tmp_path / "model.json")

    numeric = sv.workflow("species ~ .", sv.svm_rbf()).fit(iris)
    assert sv.to_r(reloaded(numeric)) == sv.to_r(numeric, iris)
    mixed = sv.workflow("sepal_length ~ .", sv.svm_linear()).fit(iris)
    with pytest.raises(DataError, match="does not hold its training data"):
        sv.to_r(reloaded(mixed))
    assert sv.to_r(reloaded(mixed), iris) == sv.to_r(mixed)


@pytest.mark.live_r
@pytest.mark.parametrize("name", ["linear_regression", "linear_multiclass", "rbf_multiclass"])
def test_a_fit_that_an_earlier_release_saved_keeps_its_own_problem(name):
    result = sv.check_parity(sv.load(FOLDER / f"{name}.json"), make_rows(40, 1))
    assert result.passed, result
    assert "median)" not in result.script


def test_centres_are_computed_from_data_if_there_are_any_and_else_copied(r_session, iris, tmp_path):
    fit = sv.workflow("sepal_length ~ petal_length", sv.svm_linear()).fit(iris)
    sv.save(fit, tmp_path / "model.json")
    computed, copied = sv.to_r(fit), sv.to_r(sv.load(tmp_path / "model.json"))
    assert ("median)" in computed, "median)" in copied) == (True, False)
    for script in (computed, copied):
        theirs = r_session.evaluate(script + "results$.pred", train=iris)
        np.testing.assert_allclose(theirs, fit.predict(iris)["pred"], atol=1e-6)


def test_what_r_cannot_reproduce_is_refused_by_name(iris, tmp_path):
    rec = sv.recipe("species ~ .", iris)
    refused = {
        "step_upsample": sv.workflow(rec.step_upsample("species"), sv.svm_linear()).fit(iris),
        "row weights": sv.workflow(rec, sv.svm_linear()).add_case_weights("sepal_width").fit(iris),
        "squared loss": sv.workflow(rec, sv.svm_linear(intercept="free")).fit(iris),
        "column name": sv.workflow("species ~ .", sv.svm_linear()).fit(
            iris.rename(columns={"sepal_width": "..1"})
        ),
    }
    for words, fit in refused.items():
        with pytest.raises(UnsupportedError, match=words):
            sv.to_r(fit, path=tmp_path / "model.R")
    assert not list(tmp_path.iterdir())
    with pytest.raises(ArgumentError, match=r"Call workflow.fit"):
        sv.to_r(sv.workflow(rec, sv.svm_linear()))
