"""The tube and the residuals."""

import numpy as np
import pytest

import svmstat as sv
from svmstat.plots.key import BAND, BOUNDARY, MARGIN


def test_the_tube_lies_epsilon_from_the_line_and_rings_the_rows_outside(fitted, iris, layer, drawn_text):
    fit = fitted("sepal_length ~ petal_width", iris, sv.svm_linear(epsilon=0.4))
    plot, line = sv.plot_boundary(fit, band=True), fit.boundary().line()
    edges = layer(plot, "geom_path", **MARGIN.look)
    np.testing.assert_allclose(np.abs(edges["y"] - line.y_at(edges["x"])), 0.4)
    outside = np.abs(plot.data["y"] - line.y_at(plot.data["x"])) > 0.4
    assert outside.equals(plot.data["place"] == "Outside the tube") and outside.equals(plot.data["support"])
    band = layer(plot, "geom_polygon", **BAND.look).iloc[[0, -1]]
    limits = sv.infer(fit).decision({"petal_width": band["x"].iloc[0]})[["conf_low", "conf_high"]]
    np.testing.assert_allclose(band["y"], limits.iloc[0])
    assert {"Support vector", "95% band", "Outside the tube"} <= set(drawn_text(plot))


def test_a_log_outcome_has_a_tube_of_constant_ratio(iris, layer):
    rec = sv.recipe("sepal_length ~ petal_width", iris).step_log("sepal_length")
    fit = sv.workflow(rec, sv.svm_linear(epsilon=0.05)).fit(iris)
    plot = sv.plot_tube(fit)
    curve, edges = layer(plot, "geom_path", **BOUNDARY.look), layer(plot, "geom_path", **MARGIN.look)
    np.testing.assert_allclose(
        edges["y"].to_numpy().reshape(2, -1) / curve["y"].to_numpy(), np.exp([[-0.05], [0.05]]) * np.ones(200)
    )
    assert plot.labels.subtitle is None
    assert layer(sv.plot_residuals(fit), "geom_hline", **MARGIN.look).empty


def test_several_predictors_are_drawn_against_the_prediction(fitted, iris, layer, drawn_text):
    formula = "sepal_length ~ petal_width + sepal_width"
    fits = {
        "rbf": fitted(formula, iris, sv.svm_rbf(epsilon=0.3)),
        "lm": fitted(formula, iris, sv.linear_reg()),
    }
    plot = sv.plot_tube(fits)
    edges = layer(plot, "geom_path", **MARGIN.look)
    assert set(edges["panel"]) == {"rbf"}
    np.testing.assert_allclose(np.abs(edges["y"] - edges["x"]), 0.3)
    assert {"Predicted sepal_length", "rbf", "lm"} <= set(drawn_text(plot))


def test_residuals_are_those_of_augment(fitted, iris, drawn_text):
    fit = fitted("sepal_length ~ petal_width", iris, sv.svm_rbf())
    plot = sv.plot_residuals(fit, iris, "petal_length")
    np.testing.assert_allclose(np.sort(plot.data["y"]), np.sort(fit.augment(iris)["resid"]), atol=1e-12)
    assert "petal_length" in drawn_text(plot)


def test_a_plot_of_the_other_mode_points_to_the_right_one(fitted, iris, main_fit):
    with pytest.raises(sv.ArgumentError, match="plot_conf_mat"):
        sv.plot_tube(main_fit)
    with pytest.raises(sv.ArgumentError, match="plot_tube"):
        sv.plot_roc(fitted("sepal_length ~ petal_width", iris))
