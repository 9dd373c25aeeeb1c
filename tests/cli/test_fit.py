import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import svmstat as sv

MAIN = 'fit data/breast-cancer.csv "class ~ bland_chromatin + single_epithelial_cell_size"'
PENGUINS = sv.load_data("penguins")


def weights(run):
    return {row["term"]: row["estimate"] for row in json.loads(run.out)["weights"]}


@pytest.mark.parametrize(
    "formula",
    [
        "class ~ bland_chromatin + single_epithelial_cell_size",
        "Class ~ Bland Chromatin + `Single Epithelial Cell Size`",
    ],
)
def test_the_main_job_gives_rs_line_under_either_kind_of_name(svmstat, formula):
    run = svmstat(f"fit data/breast-cancer.csv '{formula}' --test-size 0.25 --json")
    result = json.loads(run.out)
    line = result["line"]
    assert (line["slope"], line["intercept"]) == pytest.approx((-1.123747172, 7.893176029), abs=1e-6)
    assert sorted(cell["n"] for cell in result["performance"]["confusion"]) == [4, 10, 43, 118]
    assert run.err == ""


def test_by_default_every_row_trains_and_the_score_says_so(svmstat):
    assert "On its own 699 training rows" in svmstat(MAIN).out


@pytest.mark.parametrize(
    ("options", "spec"),
    [
        ("--cost 0.01 --event 0", sv.svm_linear(cost=0.01, event=0)),
        ("--class-weights balanced", sv.svm_linear(class_weights="balanced")),
        ("--class-weights '0=1, 1=5'", sv.svm_linear(class_weights={0: 1, 1: 5})),
        ("--kernel rbf --rbf-sigma 2", sv.svm_rbf(rbf_sigma=2)),
        ("--kernel poly --degree 2 --scale-factor 0.5", sv.svm_poly(degree=2, scale_factor=0.5)),
        ("--mode regression --epsilon 0.3", sv.svm_linear("regression", epsilon=0.3)),
    ],
)
def test_options_give_the_model_that_python_would(svmstat, options, spec):
    svmstat(f"{MAIN} {options} --save m.json")
    data = sv.load_data("breast-cancer")
    recipe = sv.recipe(MAIN.split('"')[1], data).step_normalize(sv.all_numeric_predictors())
    expected = sv.workflow(recipe, spec).fit(data)
    np.testing.assert_allclose(sv.load("m.json").scores(data).decision, expected.scores(data).decision)


def test_missing_values_stop_the_fit_until_a_rule_is_given(svmstat):
    command = 'fit data/penguins.csv "sex ~ . - island"'
    assert "--missing drop" in svmstat(command, status=1).err
    dropped = svmstat(f"{command} --missing drop --json")
    assert "Left out 11 rows of 344" in dropped.err
    assert "species_Gentoo" in weights(dropped)


def test_imputing_fills_predictors_and_never_the_outcome(svmstat):
    svmstat('fit data/penguins.csv "body_mass_g ~ bill_length_mm + sex" --missing impute --save m.json')
    fit = sv.load("m.json")
    assert fit.prepared.n_rows == 342
    typical = {"bill_length_mm": [np.nan, PENGUINS["bill_length_mm"].median()], "sex": [None, "male"]}
    first, second = fit.predict(typical)["pred"]
    assert first == pytest.approx(second)


def test_true_and_false_with_gaps_can_be_imputed(svmstat):
    Path("t.csv").write_text("id,smoker,y\n1,TRUE,ill\n2,true,ill\n3,TRUE,ill\n4,FALSE,well\n5,,ill\n")
    svmstat('fit t.csv "y ~ smoker" --missing impute --save m.json')
    assert svmstat("predict m.json t.csv").out.split()[1:] == ["ill", "ill", "ill", "well", "ill"]


def test_classes_can_be_named_as_the_file_spells_them(svmstat):
    Path("t.csv").write_text("x,y\n1,FALSE\n2,FALSE\n9,TRUE\n")
    run = svmstat('fit t.csv "y ~ x" --event FALSE --class-weights TRUE=2,FALSE=1 --json')
    assert json.loads(run.out)["model"]["event"] is False


def test_free_text_is_refused_as_a_category_and_fitted_as_text(svmstat):
    command = 'fit data/food-reviews.csv "score ~ ."'
    assert "--text review" in svmstat(command, status=1).err
    found = weights(svmstat(f"{command} --text Review --max-words 100 --json"))
    assert len(found) == 101
    assert found["tfidf_review_love"] > 0 > found["tfidf_review_not"]


def test_tuning_uses_the_training_rows_and_keeps_what_was_given(svmstat):
    options = "--kernel rbf --rbf-sigma 0.5 --tune --folds 3 --test-size 0.5 --stratify --json"
    result = json.loads(svmstat(f'fit data/iris.csv "species ~ ." {options}').out)
    tried = pd.DataFrame(result["tuning"])
    first = tried[tried["metric"] == tried["metric"][0]]
    assert result["model"]["cost"] == first["cost"][first["mean"].idxmax()]
    assert (result["model"]["rbf_sigma"], result["model"]["n"]) == (0.5, 75)


def test_tuning_scores_the_row_of_a_rare_category(svmstat):
    Path("t.csv").write_text("x,site,y\n" + "1,a,no\n2,b,no\n8,a,yes\n9,b,yes\n" * 3 + "9,rare,yes\n")
    assert "levels" not in svmstat('fit t.csv "y ~ ." --tune --folds 3').err


def test_libsvm_text_is_fitted_and_scored_without_becoming_dense(svmstat):
    Path("train").write_text("+1 1:1 900:2\n-1 2:1\n" * 5)
    Path("new").write_text("0 2:1\n0 1:5\n")
    svmstat('fit train "label ~ ." --save m.json')
    assert sv.load("m.json").recipe.steps == ()
    assert svmstat("predict m.json new").out.split() == ["pred_class", "-1", "1"]


def test_names_that_clean_alike_stay_apart_and_a_constant_category_is_left_out(svmstat):
    Path("t.csv").write_text("n,N,site,y\n" + "1,5,a,no\n2,9,a,no\n8,6,a,yes\n9,7,a,yes\n")
    run = svmstat('fit t.csv "y ~ ." --json')
    assert list(weights(run)) == ["n", "N", "Bias"]
    assert 'Left out "site"' in run.err


@pytest.mark.parametrize(
    ("content", "option"),
    [
        ("x,y\n1,no\n2,no\n3,No\n8,yes\n9,yes\n7,yes\n", "--labels merge"),
        ("x;y\n1,250;no\n2,250;no\n8,250;yes\n", "--decimal ,"),
        ("x,y\n1,no\n2,no\n8,yes\nTotal,3\nNote: none,\n", "--skip-footer 2"),
        ("x,y\n1,1\n2,2\n3,3\n", "--mode classification"),
    ],
)
def test_an_error_names_the_option_that_settles_it(svmstat, content, option):
    Path("t.csv").write_text(content)
    assert option in svmstat('fit t.csv "y ~ x"', status=1).err
    assert "Fitted" in svmstat(f'fit t.csv "y ~ x" {option}').out


def test_a_doubt_about_an_unused_column_is_no_obstacle(svmstat):
    Path("t.csv").write_text("x,note,y\n" + "1,ok,no\n9,OK,yes\n" * 3)
    assert svmstat('fit t.csv "y ~ x"').err == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ('nowhere.csv "y ~ x"', "There is no file"),
        ('data/iris.csv "species ~ petal_lenght"', 'Did you mean "Petal.Length"'),
        ('data/iris.csv "~ petal_length"', "has no outcome"),
        ('data/iris.csv "species ~ petal:length"', "evaluate nothing"),
        ('data/iris.csv "species ~ ." --cost 0', "--cost 0"),
        ('data/iris.csv "species ~ ." --degree 2', "--kernel"),
        ('data/penguins.csv "island ~ species" --event Rome', "--event 'Rome' is not"),
        ('data/iris.csv "species ~ ." --test-size 25', "such as 0.25"),
        ('data/iris.csv "species ~ ." --class-weights heavy', "balanced"),
        ('data/iris.csv "species ~ ." --tune --cost 1', "nothing left"),
        ('data/iris.csv "species ~ ." --text species', "--text"),
        ('data/iris.csv "species ~ ." --save data/../data/iris.csv', "also an input"),
        ('data/iris.csv "species ~ ." --save out --report out', "another output"),
        ('data/penguins.csv "island ~ species" --save data/iris.csv', "End the name with .json"),
        ('data/penguins.csv "island ~ species" --report data/iris.csv', "End the name with .html"),
        ('data/iris.csv "species ~ ." --test-size 0.999', "no rows to train on"),
        ('data/iris.csv "species ~ ." --tune --folds 151', "--folds 151"),
        ('data/iris.csv "species ~ ." --epsilon 1', "for regression"),
        ('data/iris.csv "species ~ ." --sheet Data', "Leave out --sheet"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(svmstat, arguments, message):
    before = Path("data/iris.csv").read_bytes()
    run = svmstat(f"fit {arguments}", status=1)
    assert (run.out, run.err.count("\n")) == ("", 1)
    assert message in run.err
    assert Path("data/iris.csv").read_bytes() == before


def test_a_label_cannot_steer_the_terminal(svmstat):
    Path("t.csv").write_text("x,y\n1,\x1b[2Jno\n9,yes\n")
    out = svmstat('fit t.csv "y ~ x"').out
    assert "\x1b" not in out
    assert r"\x1b[2Jno" in out


def test_the_report_holds_the_line(svmstat):
    svmstat(f"{MAIN} --test-size 0.25 --report r.html")
    assert "1.12" in Path("r.html").read_text(encoding="utf-8")


def test_tuning_does_not_undo_class_weights(svmstat):
    x = np.random.default_rng(0).normal(size=(2, 400))
    y = np.where(x[0] + 1.2 * x[1] > 2.4, "fraud", "ok")
    pd.DataFrame({"x": x[0], "z": x[0] ** 2 + np.cos(99 * x[1]), "y": y}).to_csv("t.csv", index=False)
    run = svmstat('fit t.csv "y ~ ." --kernel rbf --cost 99 --class-weights balanced --tune --folds 3 --json')
    result = json.loads(run.out)
    tried = pd.DataFrame(result["tuning"]).set_index(["metric", "rbf_sigma"])["mean"]
    assert result["model"]["rbf_sigma"] == tried["bal_accuracy"].idxmax() != tried["accuracy"].idxmax()


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_stratifying_gives_every_class_its_share(svmstat, seed):
    counts = [80, 4, 8, 4, 12, 4, 8]
    y = np.repeat(range(7), counts)
    pd.DataFrame({"x": y + 0.5, "y": y}).to_csv("t.csv", index=False)
    options = f"--mode classification --test-size 0.25 --stratify --seed {seed} --json"
    cells = pd.DataFrame(json.loads(svmstat(f'fit t.csv "y ~ x" {options}').out)["performance"]["confusion"])
    assert cells.groupby("truth")["n"].sum().tolist() == [count // 4 for count in counts]


def test_a_weighted_class_may_hold_commas_and_equals_signs(svmstat):
    Path("t.csv").write_text('x,y\n1,"late, unpaid"\n9,<=50K\n')
    run = svmstat('fit t.csv "y ~ x" --class-weights "late, unpaid=3, <=50K=0.5"')
    assert "{'late, unpaid': 3.0, '<=50K': 0.5}" in run.out


def test_imputing_leaves_out_rows_with_no_text(svmstat):
    Path("t.csv").write_text("words,y\n" + "good film,1\nbad film,0\n,0\n" * 3)
    assert "Left out 3 rows of 9" in svmstat('fit t.csv "y ~ words" --text words --missing impute').err
