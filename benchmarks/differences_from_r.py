"""Measure the rows of docs/differences-from-r.md: what R gives as its user would type it, and what svmstat gives.

Run it as ``python -m benchmarks.differences_from_r``. Scores are on the test rows of ``initial_split(seed=1)``.
"""

import warnings

import numpy as np
import pandas as pd

import svmstat as sv
from benchmarks import real_data
from svmstat.errors import RError

PRELUDE = """
suppressPackageStartupMessages(library(tidymodels))
set.seed(1)
mode <- if (is.factor(train$y)) "classification" else "regression"
linear <- svm_linear(mode)
normalized <- recipe(y ~ ., train) |> step_normalize(all_numeric_predictors())
predicted <- function(preprocessor, spec, seed = 1) {
  set.seed(seed)
  predict(fit(workflow(preprocessor, spec), train), test)[[1]]
}
"""


class Case:
    """A real set with its outcome, or another column, as `y`."""

    def __init__(self, name, change=lambda data: data, outcome=None):
        data = real_data.load(name).dropna().rename(columns={outcome or real_data.SETS[name].outcome: "y"})
        split = sv.initial_split(change(data), seed=1)
        self.train, self.test = split.training(), split.testing()
        self.normalized = sv.recipe("y ~ .", self.train).step_normalize(sv.all_numeric_predictors())

    def r(self, code):
        try:
            return sv.run_r(PRELUDE + code, train=self.train, test=self.test)
        except RError as error:
            return " ".join(str(error).split())

    def ours(self, preprocessor, spec):
        return sv.workflow(preprocessor, spec).fit(self.train).predict(self.test).iloc[:, 0].to_numpy()

    def score(self, predicted):
        truth = self.test["y"]
        if isinstance(predicted, str):
            return predicted
        if isinstance(truth.dtype, pd.CategoricalDtype):
            return f"accuracy {(np.asarray(predicted, str) == truth.to_numpy(str)).mean():.3f}"
        return f"RMSE {np.sqrt(np.mean((predicted - truth.to_numpy(float)) ** 2)):.5g}"

    def both(self, r_arguments, preprocessor, spec):
        theirs, ours = self.r(f"predicted({r_arguments})"), self.ours(preprocessor, spec)
        return f"R {self.score(theirs)}; svmstat {self.score(ours)}"


def numeric(data):
    return data.select_dtypes("number").assign(y=data["y"])


def the_answer():
    case = Case("spam")
    runs = case.r("sapply(1:5, \\(seed) mean(predicted(y ~ ., linear, seed) == test$y))")
    ours = case.score(case.ours("y ~ .", sv.svm_linear()))
    yield f"spam: R accuracy {min(runs):.3f} to {max(runs):.3f} over five seeds; svmstat {ours}"


def cost():
    code = """
    weights <- sapply(c(0.001, 1000), function(cost) {
      set.seed(1)
      tidy(fit(workflow(normalized, svm_linear(mode, cost = !!cost)), train))$estimate
    })
    max(abs(weights[, 1] - weights[, 2]))
    """
    yield f"Sonar: R's weights at costs 0.001 and 1000 differ by {Case('Sonar').r(code)}"


def distance_from_zero():
    """Both are at the optimum, so that only the centring differs."""
    cases = {
        "ames, price by place": Case("ames", lambda data: data[["Latitude", "Longitude", "y"]]),
        "ames, year built by size": Case("ames", lambda data: data[["Gr_Liv_Area", "y"]], "Year_Built"),
        "ames, foundation by year": Case("ames", lambda data: data[["Year_Built", "y"]], "Foundation"),
        **{name: Case(name) for name in ("Glass", "cells", "credit_data", "meats")},
    }
    for name, case in cases.items():
        raw, centred = (
            case.score(case.ours("y ~ .", sv.svm_linear(center=center))) for center in (False, True)
        )
        yield f"{name}: uncentred {raw}; centred {centred}"


def default_tube():
    case = Case("ames", lambda data: numeric(data).assign(y=np.log10(data["y"])))
    yield f"ames, log10 price: {case.both('normalized, linear', case.normalized, sv.svm_linear())}"


def event():
    case = Case("attrition", numeric)
    scored = sv.workflow(case.normalized, sv.svm_linear()).fit(case.train).augment(case.test)
    theirs = case.r("sens_vec(test$y, predicted(normalized, linear))")
    yield f"attrition: R sens {theirs:.2f}; svmstat {sv.sens(scored, 'y', 'pred_class')['estimate'].item():.2f}"


def level_order():
    code = """
    train$y <- ifelse(train$y == "Yes", "Yes", "no")
    split <- \\() withr::with_seed(1, complement(initial_split(train, strata = y)))
    held_out <- \\(locale) withr::with_collate(locale, split())
    c(length(intersect(held_out("C"), held_out("C.UTF-8"))), length(held_out("C")))
    """
    yield "attrition: two locales share {} of {} test rows".format(*Case("attrition").r(code))


def missing_predictor():
    case = Case("Sonar")
    case.test.iloc[0, 0] = np.nan
    for spec in ("linear", "svm_rbf(mode)"):
        yield f"Sonar, {spec}, {len(case.test)} rows: R gives {case.r(f'length(predicted(normalized, {spec}))')}"


def constant_column():
    case = Case("cells", lambda data: data.assign(constant=1.0))
    yield f"cells: {case.both('y ~ ., svm_rbf(mode, rbf_sigma = 0.02)', 'y ~ .', sv.svm_rbf(rbf_sigma=0.02))}"


def column_of_rounding_errors():
    noise = np.resize([3e5, np.nextafter(3e5, 1e6)], 208)
    case = Case("Sonar", lambda data: data.assign(same=noise))
    case.test["same"] += 0.001
    yield f"Sonar: {case.both('normalized, linear', case.normalized, sv.svm_linear())}"


def column_in_tiny_units():
    case = Case("Sonar", lambda data: (data.drop(columns="y") * 1e-17).assign(y=data["y"]))
    yield f"Sonar times 1e-17: {case.both('normalized, linear', case.normalized, sv.svm_linear())}"


def factors_with_backticks():
    case = Case(
        "attrition", lambda data: data.rename(columns=lambda name: name if name == "y" else f"{name} 1")
    )
    theirs = case.r("predicted(y ~ ., svm_rbf(mode, cost = 4, rbf_sigma = 0.05))")
    ours = case.ours("y ~ .", sv.svm_rbf(cost=4, rbf_sigma=0.05))
    left = (case.test["y"] == "Yes").to_numpy()
    found = [(np.asarray(classes, str)[left] == "Yes").sum() for classes in (theirs, ours)]
    yield f"attrition: of {left.sum()} leavers R finds {found[0]}; svmstat {found[1]}"


def logical_in_a_linear_formula():
    case = Case(
        "wa_churn", lambda data: data[["tenure", "y"]].assign(paperless=data["paperless_billing"] > 0)
    )
    yield f"wa_churn: R's terms are {case.r('tidy(fit(workflow(y ~ ., linear), train))$term')}"


def only_factors():
    case = Case("ames", lambda data: data[["Neighborhood", "Overall_Cond", "Bldg_Type", "y"]])
    yield f"ames: {case.both('y ~ ., svm_rbf(mode, rbf_sigma = 0.1)', 'y ~ .', sv.svm_rbf(rbf_sigma=0.1))}"


def step_on_the_outcome():
    case = Case("ames", numeric)
    yield f"ames: {case.both('step_log(normalized, y), linear', case.normalized.step_log('y'), sv.svm_linear())}"


def sigma_left_out():
    runs = Case("Glass").r("sapply(1:10, \\(seed) as.integer(predicted(y ~ ., svm_rbf(mode), seed)))")
    yield f"Glass: over ten seeds R changes {(np.ptp(runs, axis=1) > 0).sum()} of {len(runs)} classes"


def id_column():
    case = Case("Sonar", lambda data: data.assign(id=[f"n{row}" for row in range(len(data))]))
    yield f"Sonar: {case.r('length(predicted(y ~ ., svm_rbf(mode)))')}"


def failing_candidate():
    code = """
    wf <- workflow(y ~ ., svm_rbf(mode, cost = tune(), rbf_sigma = 0.01))
    sum(replicate(10, {
      tuned <- tune_grid(wf, vfold_cv(train, 3), grid = tibble(cost = c(1, 4)), metrics = metric_set(accuracy))
      worse <- setdiff(c(1, 4), select_best(tuned, metric = "accuracy")$cost)
      scores <- filter(collect_metrics(tuned, summarize = FALSE), cost == worse)
      easiest <- scores$id[which.max(scores$.estimate)]
      tuned$.metrics <- Map(\\(own, id) filter(own, cost != worse | id == easiest), tuned$.metrics, tuned$id)
      select_best(tuned, metric = "accuracy")$cost == worse
    }))
    """
    yield f"Sonar: without its two hardest folds, the worse cost wins {Case('Sonar').r(code)} times of 10 in R"


def many_classes():
    case = Case("Glass")
    ours = sv.workflow("y ~ .", sv.svm_linear()).fit(case.train).tidy()
    yield f"Glass: R's tidy() has {case.r('nrow(tidy(fit(workflow(y ~ ., linear), train)))')} rows of {len(ours)}"
    yield f"Glass: {case.r('collect_metrics(fit_resamples(workflow(y ~ ., linear), vfold_cv(train, 3)))')}"


def probabilities():
    code = """
    scored <- augment(fit(workflow(y ~ ., svm_rbf(mode)), train), test)
    shares <- as.matrix(scored[paste0(".pred_", levels(train$y))])
    c(min(shares), mean(max.col(shares) != as.integer(scored$.pred_class)))
    """
    yield "Vowel: R's least is {:.3f}, and {:.0%} contradict its class".format(*Case("Vowel").r(code))


def class_weights():
    code = """
    weights <- setNames(c(1, 1, 1, 20), levels(train$y))
    found <- function(order) {
      model <- kernlab::ksvm(y ~ ., train, kpar = list(sigma = 0.1), class.weights = weights[order])
      sum(kernlab::predict(model, test) == "L" & test$y == "L")
    }
    c(found(1:4), found(c(2, 3, 4, 1)))
    """
    yield "hpc_data: R finds {} long jobs with the weights in level order, {} otherwise".format(
        *Case("hpc_data", numeric).r(code)
    )


def last_predictor_zero():
    case = Case("credit_data", lambda data: numeric(data).assign(zero=0.0))
    r_arguments = "step_normalize(recipe(y ~ ., train), all_numeric_predictors(), -zero), linear"
    yield f"credit_data: {case.both(r_arguments, case.normalized, sv.svm_linear())}"


if __name__ == "__main__":
    warnings.simplefilter("ignore", sv.SvmstatWarning)
    for measure in (
        *(the_answer, cost, distance_from_zero, default_tube, event, level_order, missing_predictor),
        *(constant_column, column_of_rounding_errors, column_in_tiny_units, factors_with_backticks),
        *(logical_in_a_linear_formula, only_factors, step_on_the_outcome, sigma_left_out),
        *(id_column, failing_candidate, many_classes, probabilities, class_weights, last_predictor_zero),
    ):
        for finding in measure():
            print(f"{measure.__name__}: {finding}", flush=True)
