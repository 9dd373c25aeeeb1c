"""What the boundary plot draws, checked against the fit's own predictions."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import svmstat as sv
from svmstat.plots.key import BAND, BOUNDARY, MARGIN

SEPALS = "species ~ sepal_length + sepal_width"


def raw(plot, rows):
    return pd.DataFrame({plot.labels.x: rows["x"].to_numpy(), plot.labels.y: rows["y"].to_numpy()})


def painted(polygons, points):
    """Which points the polygons cover once Matplotlib has filled them, holes and all."""
    low, size = points.min(axis=0), np.ptp(points, axis=0)
    figure = Figure((8, 8), dpi=100)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    axes.axis("off")
    for _, piece in polygons.groupby("piece"):
        axes.fill(*((piece[["x", "y"]].to_numpy() - low) / size).T, color="black", linewidth=0)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    across, up = axes.transData.transform((points - low) / size).astype(int).T
    return np.asarray(canvas.buffer_rgba())[799 - up, across, 0] < 128


def scattered(plot, count=1500):
    corners = plot.data[["x", "y"]]
    points = np.random.default_rng(1).uniform(corners.min(), corners.max(), (count, 2))
    return points, raw(plot, pd.DataFrame(points, columns=["x", "y"]))


def test_the_main_job_shows_the_line_its_margins_and_fourteen_errors(main_fit, biopsies, layer, drawn_text):
    plot = sv.plot_boundary(main_fit, biopsies.testing())
    line, margins = layer(plot, "geom_path", **BOUNDARY.look), layer(plot, "geom_path", **MARGIN.look)
    assert len(line) == 2
    np.testing.assert_allclose(line["y"], -1.123747 * line["x"] + 7.893176, atol=1e-5)
    np.testing.assert_allclose(np.sort(main_fit.boundary().decision(raw(plot, margins))), [-1, -1, 1, 1])
    assert (len(plot.data), plot.data["error"].sum(), plot.data["support"].sum()) == (175, 14, 0)
    equation = "single_epithelial_cell_size = −1.124 × bland_chromatin + 7.893"
    assert {equation, "Margin", "Misclassified", "Mine"} <= set(drawn_text(plot + p9.ggtitle("Mine")))


def test_jitter_moves_no_point_across_the_line(main_fit, biopsies):
    plot, still = sv.plot_boundary(main_fit, jitter=0.5), sv.plot_boundary(main_fit, jitter=False)
    moves = (plot.data[["x", "y"]] - still.data[["x", "y"]]).abs()
    assert moves.mean().min() > 0.1 and moves.max().max() <= 0.5
    assert main_fit.predict(raw(plot, plot.data)).equals(main_fit.predict(raw(still, still.data)))
    assert "jittered" in sv.plot_boundary(main_fit).labels.caption
    assert still.labels.caption is None


def test_rings_mark_the_rows_inside_the_margin_whatever_the_index(main_fit, biopsies):
    rows = biopsies.training().iloc[::-1].set_axis([7] * 524)
    plot = sv.plot_boundary(main_fit, rows, jitter=False)
    signed = main_fit.boundary().decision(raw(plot, plot.data)) * np.where(plot.data["truth"] == "1", 1, -1)
    np.testing.assert_array_equal(plot.data["support"], signed < 1)


@pytest.mark.parametrize("calibrated", [False, True])
@pytest.mark.parametrize("model", [sv.svm_linear(), sv.svm_rbf(cost=5, rbf_sigma=3)], ids=repr)
def test_regions_hold_the_predicted_class(fitted, iris, layer, model, calibrated):
    fit = fitted(SEPALS, iris.assign(sepal_width=np.roll(iris["sepal_width"], 20)), model)
    fit = sv.calibrate(fit, workers=1) if calibrated else fit
    plot = sv.plot_boundary(fit)
    points, rows = scattered(plot)
    said = fit.predict(rows)["pred_class"]
    for name, polygons in layer(plot, "geom_polygon").groupby("predicted"):
        assert (painted(polygons, points) != (said == name)).mean() < 0.004  # those within a pixel of an edge


def test_a_ring_of_one_class_has_a_hole_and_a_true_contour(fitted, layer):
    places = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    data = pd.DataFrame(places, columns=["a", "b"]).assign(y=np.hypot(*places.T) < 0.6)
    fit = fitted("y ~ a + b", data, sv.svm_rbf(rbf_sigma=0.5))
    plot = sv.plot_boundary(fit)
    outer = layer(plot, "geom_polygon").query("predicted == 'False'")
    assert painted(outer, np.array([[0, 0], [0.9, 0.9], [-0.9, -0.9]])).tolist() == [False, True, True]
    line = layer(plot, "geom_path", **BOUNDARY.look)
    assert np.abs(fit.scores(raw(plot, line)).decision).max() < 1e-3  # a grid step changes it by about 0.07


def test_lines_between_voted_classes_lie_where_a_pair_ties(fitted, iris, layer):
    fit = fitted(SEPALS, iris, sv.svm_rbf(rbf_sigma=0.5))
    plot = sv.plot_boundary(fit)
    nearest = np.abs(fit.scores(raw(plot, layer(plot, "geom_path", **BOUNDARY.look))).decision).min(axis=1)
    assert np.quantile(nearest, 0.98) < 1e-3  # corners, where three classes meet, are within a cell


def test_a_vertical_line_is_drawn(layer):
    data = pd.DataFrame({"a": [0, 0, 1, 1, 3, 3, 4, 4], "b": [-1, 1] * 4, "y": [0] * 4 + [1] * 4})
    plot = sv.plot_boundary(sv.workflow("y ~ a + b", sv.svm_linear(intercept="free")).fit(data))
    line = layer(plot, "geom_path", **BOUNDARY.look)
    np.testing.assert_allclose(line["x"], 2)
    assert line["y"].min() < -1 < 1 < line["y"].max()
    assert plot.labels.subtitle == "a = 2"


def test_one_predictor_gives_strips_and_a_cut_point(fitted, biopsies, layer, drawn_text):
    fit = fitted("class ~ bland_chromatin", biopsies.training())
    plot = sv.plot_boundary(fit, labels={0: "benign", 1: "malignant"})
    cut = -fit.boundary().bias / fit.boundary().weights.item()
    np.testing.assert_allclose(layer(plot, "geom_path", **BOUNDARY.look)["x"], cut)
    assert (plot.data["y"].round() == plot.data["truth"].astype(int)).all()
    assert {"benign", "malignant", "class"} <= set(drawn_text(plot))


def test_a_slice_takes_the_weightiest_axes_and_says_what_is_held(fitted, iris, layer):
    fit = fitted("species ~ .", iris.iloc[50:])
    plot = sv.plot_boundary(fit, at={"sepal_width": 3.5})
    assert (plot.labels.x, plot.labels.y) == ("petal_length", "petal_width")
    line, drawn = (
        fit.boundary().line("petal_length", "petal_width", at={"sepal_width": 3.5}),
        layer(plot, "geom_path", **BOUNDARY.look),
    )
    np.testing.assert_allclose(drawn["y"], line.y_at(drawn["x"]))
    assert "sepal_length = 6.262, sepal_width = 3.5" in plot.labels.caption


def test_a_log_bends_the_line_and_the_grid_stays_where_it_is_defined(layer):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": np.exp(rng.normal(size=200)), "b": rng.normal(size=200), "c": list("uv") * 100})
    data["y"] = np.log(data["a"]) + rng.normal(size=200) > data["b"]
    fit = sv.workflow(sv.recipe("y ~ .", data).step_log("a").step_dummy("c"), sv.svm_linear()).fit(data)
    plot = sv.plot_boundary(fit, at={"c": "v"}, band=True)
    line = layer(plot, "geom_path", **BOUNDARY.look)
    assert len(line) > 50 and plot.labels.subtitle is None
    assert np.abs(fit.scores(raw(plot, line).assign(c="v")).decision).max() < 0.03


def test_calibration_moves_the_line_to_even_odds(main_fit, layer):
    fit = sv.calibrate(main_fit, workers=1)
    plot = sv.plot_boundary(fit)
    line = layer(plot, "geom_path", **BOUNDARY.look)
    np.testing.assert_allclose(fit.predict(raw(plot, line), type="prob"), 0.5)


def test_the_band_covers_the_points_whose_interval_holds_zero(main_fit, layer):
    result = sv.infer(main_fit, conf_level=0.9)
    plot = sv.plot_boundary(main_fit, band=result)
    points, rows = scattered(plot)
    inside = result.decision(rows).eval("conf_low < 0 < conf_high")
    assert inside.mean() > 0.05
    assert (painted(layer(plot, "geom_polygon", **BAND.look), points) != inside).mean() < 0.004


def test_each_pair_gets_a_panel_with_its_own_rows(fitted, iris, layer, drawn_text):
    fit = fitted(SEPALS, iris, sv.svm_linear(loss="hinge", intercept="free"))
    plot = sv.plot_boundary(fit, contrast="each")
    assert plot.data["panel"].value_counts().tolist() == [100] * 3
    drawn = layer(plot, "geom_path", color=BOUNDARY.look["color"]).query("panel == 'versicolor vs virginica'")
    np.testing.assert_allclose(
        drawn["y"], fit.boundary().line(contrast=("versicolor", "virginica")).y_at(drawn["x"])
    )
    assert "setosa vs virginica" in drawn_text(plot)


def test_overlaid_lines_are_named_and_an_absent_one_is_mentioned(fitted, iris, layer, drawn_text):
    rows = iris.iloc[50:130]
    fits = {"$1 or $2": fitted(SEPALS, rows), "flat": fitted(SEPALS, rows, sv.svm_rbf(cost=1e-4))}
    plot = sv.plot_boundary(fits, overlay=True)
    assert len(plot.data) == 80 and set(layer(plot, "geom_path")["panel"]) == {"$1 or $2"}
    assert {"$1 or $2", 'The boundary of "flat" does not cross this view.'} <= set(drawn_text(plot))


def test_names_show_as_typed(iris, drawn_text):
    names = ["cost $10-$20", "Длина_x^2 \\$", "class"]
    data = iris.iloc[50:, [0, 1, 4]].set_axis(names, axis=1)
    data["class"] = np.repeat(["$a_b$", "<i>ναι</i>"], 50)
    fit = sv.workflow("class ~ .", sv.svm_linear()).fit(data)
    assert {*names, "$a_b$", "<i>ναι</i>"} <= set(drawn_text(sv.plot_boundary(fit) + p9.theme_minimal()))


def test_large_data_are_sampled_without_losing_a_rare_class(main_fit):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.uniform(1, 10, (200_000, 2)), columns=main_fit.predictors)
    plot = sv.plot_boundary(main_fit, data.assign(**{"class": np.arange(len(data)) < 20}))
    assert plot.data["truth"].value_counts().to_dict() == {"0": 4_980, "1": 20}
    assert "5,000 of the 200,000" in plot.labels.caption


def test_missing_rows_are_counted_and_a_new_class_is_wrong(fitted, iris):
    rows = iris.assign(sepal_width=iris["sepal_width"].mask(iris.index > 146))
    plot = sv.plot_boundary(fitted(SEPALS, iris.iloc[:100]), rows)
    assert plot.data.query("truth == 'virginica'")["error"].tolist() == [True] * 47
    assert "missing values: 3" in plot.labels.caption


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": "bland_cromatin"}, 'Did you mean "bland_chromatin"'),
        ({"x": "bland_chromatin", "y": "bland_chromatin"}, "Give two predictors"),
        ({"at": {"bland_chromatin": 1}}, "on an axis"),
        ({"contrast": "2"}, "not a boundary"),
        ({"labels": {2: "odd"}}, "the classes are"),
        ({"jitter": 2}, "at most 0.5"),
        ({"resolution": 10**6}, "at most 2,000"),
        ({"band": 0.95}, "Give True"),
        ({"overlay": True, "regions": True}, "Use panels"),
        (
            {"data": pd.DataFrame({"bland_chromatin": [1], "single_epithelial_cell_size": [1]})},
            'no column "class"',
        ),
    ],
)
def test_bad_arguments_name_the_remedy(main_fit, arguments, message):
    with pytest.raises(sv.SvmstatError, match=message):
        sv.plot_boundary(main_fit, **arguments)


def test_things_that_do_not_belong_together_are_refused(main_fit, fitted, iris):
    other = fitted(SEPALS, iris.iloc[50:])
    with pytest.raises(sv.ArgumentError, match="another fit"):
        sv.plot_boundary(main_fit, band=sv.infer(other))
    with pytest.raises(sv.ArgumentError, match="predict different things"):
        sv.plot_boundary([main_fit, other])
    with pytest.raises(sv.ArgumentError, match="not a fit"):
        sv.plot_boundary(iris, other)
    with pytest.raises(sv.LimitError, match="37 fits"):
        sv.plot_boundary([other] * 37)
