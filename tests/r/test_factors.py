"""Factors that reach kernlab: our coding against its own, and one problem from import to script."""

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.errors import DataWarning, UnsupportedError
from svmstat.preprocessing.steps.categories import ModelMatrix
from svmstat.reporting.reproduction import python_code

pytestmark = [pytest.mark.live_r, pytest.mark.filterwarnings("ignore::svmstat.SvmstatWarning")]


def make_rows(n, seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "x": random.normal(50, 5, n),
            "k": 3.0,
            "flag": random.random(n) < 0.4,
            "other": random.random(n) < 0.7,
            "group": pd.Categorical(random.choice(["p", "q", "r"], n), ["unused", "r", "p", "q"]),
            "size": pd.Categorical(random.choice(["S", "M", "L"], n), ["S", "M", "L"], ordered=True),
            "many": pd.Categorical.from_codes(random.permutation(n) % 40, [f"m{at}" for at in range(40)]),
            "odd name": pd.Categorical(random.choice(["a b", "c", "d"], n)),
        }
    )
    score = rows["x"] / 5 - 10 + rows["flag"] + (rows["group"] == "p") + random.normal(size=n)
    return rows.assign(amount=100 * score + 500, kind=pd.Categorical(np.where(score > 0.7, "high", "low")))


TRAIN, NEW = make_rows(120, 1), make_rows(40, 2)
KERNLAB_LINEAR = sv.svm_linear().set_engine("kernlab")


@pytest.mark.parametrize(
    ("formula", "spec"),
    [
        ("kind ~ size + x + group + flag", sv.svm_rbf()),
        ("amount ~ group + size + x", sv.svm_rbf(rbf_sigma="scale")),
        ("kind ~ flag + group + x + other", sv.svm_rbf()),
        ("amount ~ flag + x + size + other", KERNLAB_LINEAR),
        ("kind ~ x + many + group", sv.svm_rbf()),
        ("amount ~ group + many + x", sv.svm_poly(degree=2, scale_factor=0.2)),
        ("kind ~ many + k + x", KERNLAB_LINEAR),
        ("amount ~ group + k + size", sv.svm_poly(degree=2, scale_factor=0.2)),
        ("amount ~ group + flag", sv.svm_rbf(epsilon=5)),
        ("amount ~ group", KERNLAB_LINEAR),
        ("kind ~ group + x + flag", sv.svm_rbf(scaled=False)),
        ("amount ~ flag + x + group", sv.svm_linear(loss="hinge", intercept="free")),
        ("kind ~ `odd name` + x + group", sv.svm_rbf()),
    ],
    ids=str,
)
def test_kernlab_is_given_the_factors_and_finds_the_same_fit(formula, spec):
    new = NEW.assign(group=["unseen", None, *NEW["group"][2:]])
    # The two differ only in what they make of logicals.
    for preprocessor in [formula, sv.recipe(formula, TRAIN)] if "flag" in formula else [formula]:
        result = sv.check_parity(sv.workflow(preprocessor, spec).fit(TRAIN), new_data=new)
        assert result.passed, result
        assert "step_dummy" not in result.script


@pytest.mark.parametrize("scaled", [True, False])
@pytest.mark.parametrize(
    "formula", ["amount ~ flag + x + group + other", "amount ~ size + other", "amount ~ flag"]
)
def test_logicals_in_a_formula_are_rs(r_session, formula, scaled):
    expected = r_session.evaluate(
        f"""library(tidymodels)
        spec <- svm_rbf("regression", cost = 4, rbf_sigma = 0.3) |> set_engine("kernlab", tol = 1e-8, scaled = !!scaled)
        predict(fit(workflow({formula}, spec), train), new)$.pred""",
        train=TRAIN,
        new=NEW,
        scaled=scaled,
    )
    fit = sv.workflow(formula, sv.svm_rbf(cost=4, rbf_sigma=0.3, margin=0.1, scaled=scaled)).fit(TRAIN)
    again = {"sv": sv, "train": TRAIN.copy()}
    exec(python_code(fit, TRAIN).split("\n", 3)[3], again)  # the report's code, after it reads the file
    for one in (fit, sv.workflow(fit.recipe, fit.spec).fit(TRAIN)):
        np.testing.assert_allclose(one.predict(NEW)["pred"], expected, atol=1e-4 * TRAIN["amount"].std())
    assert again["fit"].recipe == fit.recipe


def test_a_loaded_fit_that_forgot_some_indicators_is_checked_whole(tmp_path):
    rec = (
        sv.recipe("kind ~ x + many + group", TRAIN).step_novel("many").step_dummy(sv.all_nominal_predictors())
    )
    sv.save(sv.workflow(rec.step_nzv(sv.all_predictors()), sv.svm_linear()).fit(TRAIN), tmp_path / "fit.json")
    assert "m17" not in (tmp_path / "fit.json").read_text()
    assert sv.check_parity(sv.load(tmp_path / "fit.json"), TRAIN).passed


def test_a_coding_that_is_not_kernlabs_fails(monkeypatch):
    learn = ModelMatrix.learn
    monkeypatch.setattr(ModelMatrix, "learn", lambda step, table, names: learn(step, table, names[::-1]))
    result = sv.check_parity(sv.workflow("kind ~ x + group + size", sv.svm_rbf()).fit(TRAIN))
    assert "failed, first at baked data" in repr(result)


def test_factors_and_logicals_that_steps_have_touched():
    rows = TRAIN.assign(flag=TRAIN["flag"].astype("boolean").mask(TRAIN.index % 9 == 0))
    rec = sv.recipe("kind ~ flag + x + many + other + size", rows).step_impute_mean("flag").step_other("many")
    rec = rec.step_novel("size").step_center("other").step_zv(sv.all_predictors())
    fit = sv.workflow(rec, sv.svm_rbf()).fit(rows)
    assert sv.check_parity(fit, new_data=NEW.assign(many="unseen")).passed
    for spec in (sv.svm_linear(), sv.svm_linear(scaled=True)):  # these engines do not code factors
        assert sv.check_parity(sv.workflow(fit.recipe, spec).fit(rows)).passed


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("amount ~ x + group + size", "kernlab stops at"),
        ("amount ~ x + flag + group", "kernlab stops at"),
        ("amount ~ x + `odd name`", "needs backticks"),
        ("amount ~ group + size", "outcome in its own units"),
    ],
)
def test_the_default_run_is_what_an_r_user_would_type(r_session, formula, reason):
    fit = sv.workflow(formula, sv.svm_rbf(cost=4, rbf_sigma=0.3)).fit(TRAIN)
    typed = r_session.evaluate(
        f"""library(tidymodels)
        predict(fit(workflow({formula}, svm_rbf("regression", cost = 4, rbf_sigma = 0.3)), train), train)$.pred""",
        train=TRAIN,
    )
    summary, reasons = sv.check_parity(fit).notes
    printed = float(summary.removesuffix(".").split()[-1])
    assert printed == pytest.approx(np.abs(typed - fit.predict(TRAIN)["pred"]).max(), rel=0.05)  # two digits
    assert reason in reasons


@pytest.fixture
def imported(r_session, tmp_path):
    def fit(preprocessor, model):
        mode = "regression" if "amount" in preprocessor else "classification"
        r_session.evaluate(
            f"""library(tidymodels)
            saveRDS(fit(workflow({preprocessor}, set_mode({model}, "{mode}")), train), path)""",
            train=TRAIN,
            path=str(tmp_path / "fit.rds"),
        )
        return sv.from_r(tmp_path / "fit.rds")

    return fit


POLY = 'svm_poly(degree = 2, scale_factor = 0.1) |> set_engine("kernlab", tol = 1e-8{})'
RBF = 'svm_rbf(cost = 4) |> set_engine("kernlab", tol = 1e-8)'
LINEAR = 'svm_linear() |> set_engine("LiblineaR", type = 2, epsilon = 1e-12)'


@pytest.mark.parametrize(
    ("preprocessor", "model"),
    [
        ("kind ~ size + x + group + many", RBF),
        ("recipe(amount ~ flag + group + x + other, train) |> step_log(x)", POLY.format("")),
        ("amount ~ group + flag + x + other + size", POLY.format("")),
        ("kind ~ flag + group + other", POLY.format(", scaled = FALSE")),
        ("amount ~ group + size", RBF),
        ("kind ~ group + `odd name` + x + size", RBF),
        ("kind ~ x + `odd name`", RBF),
        ("kind ~ flag + other", LINEAR),
    ],
)
def test_import_refit_and_script_keep_one_problem(imported, r_session, preprocessor, model):
    fit = imported(preprocessor, model)
    again = sv.workflow(fit.recipe, fit.spec).fit(TRAIN)
    assert again.model.terms == fit.model.terms
    expected, unit = fit.scores(NEW).decision, fit.task.scale
    # Both solvers keep kernel values in single precision.
    np.testing.assert_allclose(again.scores(NEW).decision, expected, atol=1e-4 * unit)
    ending = "\ndecision_values(bake_predictors(new))"
    scripted = r_session.evaluate(sv.to_r(fit) + ending, train=TRAIN, new=NEW)
    np.testing.assert_allclose(scripted, expected, atol=1e-4 * unit)
    assert sv.check_parity(sv.calibrate(again) if fit.classes else again).passed


def test_an_import_that_no_refit_can_match_says_so(imported):
    with pytest.warns(DataWarning, match="a refit will differ"):
        fit = imported("kind ~ `odd name` + group + x", RBF)
    with pytest.raises(UnsupportedError, match="would fit another model"):
        sv.to_r(fit)
