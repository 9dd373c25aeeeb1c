"""Workflows and recipes inside scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import svmstat as sv
from svmstat.errors import ArgumentError, DataError
from svmstat.sklearn import LinearSVC, RecipeTransformer, WorkflowClassifier, WorkflowRegressor

IRIS = sv.load_data("iris")
X, Y = IRIS.drop(columns="species"), IRIS["species"]
NORMALIZED = sv.recipe("species ~ .", IRIS).step_normalize(sv.all_numeric_predictors())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        WorkflowClassifier(),
        WorkflowClassifier(sv.workflow(NORMALIZED, sv.svm_rbf())),
        WorkflowRegressor(sv.workflow("y ~ .", sv.svm_linear())),
        RecipeTransformer(NORMALIZED),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_passes_every_estimator_check(estimator):
    assert sum(result["status"] == "passed" for result in check_estimator(estimator)) > 40


@pytest.mark.parametrize(
    "labels", [["Yes", "no"], ["a", "b"], [0, 1], [True, False], ["b", "C", "a"]], ids=str
)
@pytest.mark.parametrize("spec", [sv.svm_linear(), sv.svm_rbf()], ids=["linear", "rbf"])
def test_classes_and_signs_follow_scikit_learn(labels, spec):
    y = np.array(labels)[np.arange(150) // 50 % len(labels)]
    model = WorkflowClassifier(sv.workflow(NORMALIZED, spec)).fit(X, y)
    own = sv.workflow(NORMALIZED, spec).fit(X.assign(species=y))
    assert model.predict(X).tolist() == own.predict(X)["pred_class"].tolist()
    assert model.classes_.tolist() == sorted(labels)
    scores = model.decision_function(X)
    chosen = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
    np.testing.assert_array_equal(model.classes_[chosen], model.predict(X))


def test_probabilities_are_in_the_order_of_the_classes():
    y = np.where(Y == "versicolor", "Yes", "no")
    found = WorkflowClassifier(sv.logistic_reg()).fit(X, y).predict_proba(X)
    expected = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert not hasattr(WorkflowClassifier(), "predict_proba")
    calibrated = CalibratedClassifierCV(WorkflowClassifier(sv.svm_rbf()), cv=3).fit(X, y)
    assert calibrated.score(X, y) > 0.9


def test_a_search_reaches_the_model_and_the_steps():
    def workflow(cost, factor):
        return sv.workflow(
            NORMALIZED.step_scale(sv.all_predictors(), factor=factor), sv.svm_linear(cost=cost)
        )

    grid = {"workflow__cost": [0.001, 10], "workflow__scale__factor": [1, 30]}
    search = GridSearchCV(WorkflowClassifier(workflow(sv.tune(), sv.tune())), grid, cv=3).fit(X, Y)
    by_hand = [
        cross_val_score(WorkflowClassifier(workflow(*options.values())), X, Y, cv=3).mean()
        for options in search.cv_results_["params"]
    ]
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], by_hand)
    assert len(set(by_hand)) > 2
    with pytest.raises(ArgumentError, match='Did you mean "workflow__cost"'):
        search.estimator.set_params(workflow__costs=1)


def test_a_regressor_takes_a_formula_with_categories():
    data = IRIS.rename(columns={"petal_width": "width ~ cm"})
    workflow = sv.workflow("`width ~ cm` ~ species + petal_length", sv.svm_linear())
    features = data.drop(columns="width ~ cm")
    model = WorkflowRegressor(workflow).fit(features, data["width ~ cm"])
    np.testing.assert_array_equal(model.predict(features), workflow.fit(data).predict(data)["pred"])
    with pytest.raises(DataError, match="1 row cannot be scored"):
        model.predict(features.assign(petal_length=features["petal_length"].mask(features.index == 3)))
    with pytest.raises(ArgumentError, match="The model is for classification"):
        WorkflowRegressor(sv.logistic_reg()).fit(X, X["petal_width"])


def test_a_recipe_in_a_pipeline():
    pipeline = make_pipeline(RecipeTransformer(NORMALIZED), LinearSVC()).set_output(transform="pandas")
    pipeline.fit(X, Y)
    pd.testing.assert_frame_equal(pipeline[0].transform(X), (X - X.mean()) / X.std())
    weights = sv.workflow(NORMALIZED, sv.svm_linear()).fit(IRIS).linear_form().weights
    np.testing.assert_allclose(pipeline[1].coef_, weights, atol=1e-9)


def test_an_array_takes_the_names_of_the_recipe():
    recipe = sv.recipe("species ~ .", IRIS).step_center("sepal_width")
    baked = RecipeTransformer(recipe).fit_transform(X.to_numpy())
    np.testing.assert_allclose(baked, X - X.mean() * [0, 1, 0, 0])
