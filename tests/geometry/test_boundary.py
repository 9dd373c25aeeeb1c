import math

import numpy as np
import pandas as pd
import pytest

import svmstat as sv

IRIS = sv.load_data("iris")
TWO = IRIS[IRIS["species"] != "setosa"]


def fit(formula, data, spec=None):
    steps = sv.recipe(formula, data).step_normalize(sv.all_numeric_predictors())
    return sv.workflow(steps, spec or sv.svm_linear()).fit(data)


def on(line, **others):
    x = np.array([1.0, 5.0])
    return pd.DataFrame({line.x: x, line.y: line.y_at(x), **others})


def test_the_decision_is_zero_on_the_line_and_one_on_the_margins():
    model = fit("species ~ petal_length + petal_width", TWO)
    boundary = model.boundary()
    lower, upper = boundary.margins
    assert lower.intercept < boundary.intercept < upper.intercept
    for line, expected in ((boundary.line(), 0), (lower, 1), (upper, -1)):
        np.testing.assert_allclose(model.augment(on(line))["decision"], expected, atol=1e-12)
    assert boundary.line("petal_width").slope == pytest.approx(1 / boundary.slope)


def test_a_predictor_with_no_weight_gives_a_vertical_line():
    data = pd.DataFrame({"x": [1, 1, 4, 4], "z": [0.1, 0.7, 0.1, 0.7], "y": [0, 0, 1, 1]})
    line = fit("y ~ x + z", data).boundary().line()
    assert (line.is_vertical, line.slope, line.equation) == (True, math.inf, "x = 2.5")
    assert line.margins[0].x_intercept < 2.5 < line.margins[1].x_intercept


def test_a_slice_holds_the_other_predictors_at_their_means_or_where_asked():
    model = fit("species ~ .", TWO)
    with pytest.raises(sv.ArgumentError, match=r"line\(x, y\)"):
        _ = model.boundary().slope
    for at in ({}, {"sepal_width": 2.0}):
        line = model.boundary().line("petal_length", "petal_width", at=at)
        held = TWO[["sepal_length", "sepal_width"]].mean().to_dict() | at
        assert line.held == pytest.approx(held)
        np.testing.assert_allclose(model.augment(on(line, **held))["decision"], 0, atol=1e-12)
    with pytest.raises(sv.ArgumentError, match='Did you mean "sepal_width"'):
        model.boundary().line("petal_length", "petal_width", at={"sepal_wdth": 2})


def test_many_classes_have_a_line_for_each_class_and_each_pair():
    model = fit("species ~ petal_length + petal_width", IRIS)
    alone = model.augment(on(model.boundary().line(contrast="virginica")))
    np.testing.assert_allclose(alone["decision_virginica"], 0, atol=1e-12)
    tied = model.augment(on(model.boundary().line(contrast=("virginica", "versicolor"))))
    np.testing.assert_allclose(tied["decision_virginica"], tied["decision_versicolor"], atol=1e-12)
    pairwise = fit(
        "species ~ petal_length + petal_width", IRIS, sv.svm_linear(loss="hinge", intercept="free")
    )
    points = on(pairwise.boundary().line(contrast=("virginica", "versicolor")))
    np.testing.assert_allclose(
        pairwise.predict(points, "decision")["decision_versicolor_vs_virginica"], 0, atol=1e-12
    )
    with pytest.raises(sv.ArgumentError, match="contrast"):
        model.boundary().line()


@pytest.mark.parametrize("selector", [sv.all_numeric_predictors(), sv.all_numeric()])
def test_a_regression_line_and_tube_are_in_original_units(selector):
    steps = sv.recipe("sepal_length ~ petal_length", IRIS).step_normalize(selector)
    model = sv.workflow(steps, sv.svm_linear(epsilon=0.3)).fit(IRIS)
    boundary, augmented = model.boundary(), model.augment(IRIS)
    np.testing.assert_allclose(boundary.slope * IRIS["petal_length"] + boundary.intercept, augmented["pred"])
    assert [edge.intercept - boundary.intercept for edge in boundary.margins] == pytest.approx([-0.3, 0.3])
    assert model.support_vectors().index.equals(IRIS.index[augmented["resid"].abs() > 0.3])


def test_a_clipped_boundary_records_where_it_holds():
    steps = (
        sv.recipe("species ~ petal_length + petal_width", TWO)
        .step_center("petal_width")
        .step_range(sv.all_predictors())
    )
    ranges = sv.workflow(steps, sv.svm_linear()).fit(TWO).boundary().holds_within
    assert ranges == {"petal_length": pytest.approx((3.0, 6.9)), "petal_width": pytest.approx((1.0, 2.5))}
