"""A few cases of the parity sweep; ``make parity`` runs them all."""

import pandas as pd
import pytest

import svmstat as sv
from benchmarks.parity_drawn import draw_case
from benchmarks.parity_real import real_case
from benchmarks.parity_sweep import outcome_of
from benchmarks.real_data import load


@pytest.mark.live_r
@pytest.mark.parametrize(
    "name",
    [
        "attrition/formula/rbf",
        "cells/formula/linear",
        "credit_data/recipe/linear",
        "credit_data/formula/rbf",  # large enough for SMO
        "mlc_churn/recipe/linear",
        "Zoo/formula/rbf",
    ],
)
def test_real_fits_agree_with_r(name):
    line = outcome_of(real_case(name))
    assert line["verdict"] == "passed", line


def test_a_formula_with_categories_predicts_as_tidymodels_does(r_session, tmp_path):
    theirs = r_session.evaluate(
        """library(tidymodels)
        set.seed(1)
        split <- initial_split(modeldata::attrition)
        spec <- svm_rbf("classification", cost = 4, rbf_sigma = 0.05) |> set_engine("kernlab", tol = 1e-6)
        saveRDS(fitted <- fit(workflow(Attrition ~ ., spec), training(split)), path)
        as.character(predict(fitted, testing(split))$.pred_class)""",
        path=str(tmp_path / "fit.rds"),
    )
    split, imported = sv.initial_split(load("attrition"), seed=1), sv.from_r(tmp_path / "fit.rds")
    by_formula = sv.workflow("Attrition ~ .", sv.svm_rbf(cost=4, rbf_sigma=0.05))
    for workflow in (by_formula, sv.workflow(imported.recipe, imported.spec)):
        assert workflow.fit(split.training()).predict(split.testing())["pred_class"].tolist() == theirs


@pytest.mark.live_r
def test_drawn_workflows_agree_with_r():
    cases = pd.DataFrame([outcome_of(draw_case(number)) for number in range(40)])
    others = cases[cases["verdict"] != "passed"]
    # Whether R's solvers reach the limit on a hard case depends on the machine's rounding.
    assert set(others["verdict"]) <= {"not checked"}, others.to_string()
    assert len(others) <= 3, others.to_string()


@pytest.mark.live_r
@pytest.mark.parametrize(
    "number",
    [
        pytest.param(312, id="an outcome step after dropped rows, and a column named Bias"),
        pytest.param(321, id="original weights of an imputed integer column"),
        pytest.param(283, id="a component that R turns round"),
        pytest.param(223, id="glm with columns that the others explain"),
        pytest.param(341, id="glm with row weights and a column named weights"),
        pytest.param(412, id="a power that would round the column away"),
        pytest.param(492, id="a contrast that is zero only up to rounding"),
        pytest.param(751, id="a power that both sides treat as the log"),
    ],
)
def test_a_case_that_needs_care_in_r(number):
    assert outcome_of(draw_case(number))["verdict"] == "passed"
