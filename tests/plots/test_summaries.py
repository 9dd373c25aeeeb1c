"""Plots of scores, weights and tuning results, and saving."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import svmstat as sv


def test_the_confusion_matrix_is_shaded_by_true_class(main_fit, biopsies, drawn_text):
    plot = sv.plot_conf_mat(main_fit, biopsies.testing())
    cells = plot.data.set_index(["truth", "prediction"])
    assert cells["n"].to_dict() == {("0", "0"): 118, ("0", "1"): 4, ("1", "0"): 10, ("1", "1"): 43}
    assert cells.loc[("1", "0"), "share"] == 10 / 53
    assert {"118", "43"} <= set(drawn_text(plot))
    same = sv.plot_conf_mat(sv.conf_mat(main_fit.augment(biopsies.testing()), "class"))
    assert same.data["n"].equals(plot.data["n"])
    assert "training rows" in sv.plot_conf_mat(main_fit).labels.caption


def test_the_roc_curve_has_the_right_area_and_threshold(main_fit, biopsies, layer):
    test = biopsies.testing()
    plot, area = sv.plot_roc(main_fit, test), roc_auc_score(test["class"], main_fit.boundary().decision(test))
    assert np.trapezoid(plot.data["y"], plot.data["x"]) == pytest.approx(area)
    assert plot.labels.subtitle == f"Event: 1; area {area:.3f}"
    assert layer(plot, "geom_point")[["x", "y"]].to_numpy().tolist() == [[4 / 122, 43 / 53]]
    assert layer(sv.plot_pr(main_fit, test), "geom_point")[["x", "y"]].to_numpy().tolist() == [
        [43 / 53, 43 / 47]
    ]


def test_many_classes_get_a_curve_each_whatever_the_columns_are_called(fitted, iris, drawn_text):
    data = iris.rename(columns={"sepal_length": "pred_class", "species": "truth"})
    fits = [fitted("truth ~ pred_class", data, model) for model in (sv.svm_linear(), sv.svm_rbf())]
    plot = sv.plot_pr(fits, data)
    assert plot.data.groupby(["panel", "curve"], observed=True).ngroups == 6
    assert {"setosa", "versicolor", "virginica"} <= set(drawn_text(plot))


def test_no_bar_of_decision_values_straddles_the_threshold(main_fit, biopsies, drawn_text):
    plot = sv.plot_decision(main_fit, biopsies.testing())
    assert plot.data.groupby(["truth", plot.data["high"] > 1e-9], observed=True)["n"].sum().tolist() == [
        118,
        4,
        10,
        43,
    ]
    assert "Truly 1" in drawn_text(plot)


def test_top_words_keep_their_weights_and_sides(drawn_text):
    texts = pd.DataFrame({"my text": ["good nice day", "good good film", "bad day", "bad awful film"] * 3})
    texts["y"] = ["$up$", "$up$", "down", "down"] * 3
    rec = sv.recipe("y ~ .", texts).step_tokenize("my text").step_tf("my text")
    fit = sv.workflow(rec, sv.svm_linear()).fit(texts)
    plot, weights = sv.plot_weights(fit, top=1), fit.tidy().set_index("term")["estimate"]
    assert plot.data[["term", "favours"]].to_numpy().tolist() == [["bad", "down"], ["good", "$up$"]]
    assert plot.data["estimate"].tolist() == weights[["tf_my text_bad", "tf_my text_good"]].tolist()
    assert {"good", "bad", "$up$"} <= set(drawn_text(plot))
    with pytest.raises(sv.UnsupportedError, match="plot_weights"):
        sv.plot_boundary(fit)


def test_weights_of_many_classes_and_intervals(fitted, iris, main_fit, drawn_text):
    fit = fitted("species ~ .", iris)
    drawn = sv.plot_weights(fit).data.set_index(["panel", "term"])["estimate"].to_dict()
    assert drawn == fit.tidy().query("term != 'Bias'").set_index(["class", "term"])["estimate"].to_dict()
    plot = sv.plot_weights(main_fit, intervals=True)
    assert sorted(plot.data["conf_low"]) == sorted(sv.infer(main_fit).tidy()["conf_low"][:2])
    assert "bland_chromatin" in drawn_text(plot)


def test_importance_keeps_the_top_rows(drawn_text):
    table = pd.DataFrame({"term": ["a", "$b$", "c"], "importance": [0.1, 0.3, -0.1], "std_error": 0.01})
    plot = sv.plot_importance(table, top=2)
    assert plot.data["term"].tolist() == ["a", "$b$"]
    assert "$b$" in drawn_text(plot)


@pytest.mark.parametrize(
    ("grid", "series", "panels"),
    [
        ({"cost": [0.01, 1, 100], "rbf_sigma": [0.1, 1]}, 2, 1),
        (5, 1, 2),
        ({"cost": [1], "rbf_sigma": ["scale", 2]}, 1, 1),
    ],
)
def test_tuning_rings_the_best_candidate(iris, drawn_text, grid, series, panels):
    flow = sv.workflow("species ~ .", sv.svm_rbf(cost=sv.tune(), rbf_sigma=sv.tune()))
    tuned = sv.tune_grid(flow, sv.vfold_cv(iris, v=3, seed=1), grid, metrics="mcc", workers=1)
    plot = sv.plot_tuning(tuned)
    assert (plot.data["series"].nunique(), plot.data["panel"].nunique()) == (series, panels)
    assert plot.data.query("best")["mean"].tolist() == [tuned.collect_metrics()["mean"].max()] * panels
    assert "mcc" in drawn_text(plot)


def test_a_comparison_shows_its_verdict(main_fit, biopsies, drawn_text):
    comparison = sv.compare({"$a$": main_fit}, biopsies.testing())
    plot = sv.plot_comparison(comparison)
    assert plot.data["estimate"].tolist() == [161 / 175, 122 / 175]
    assert {"$a$", comparison.verdict} <= set(drawn_text(plot))
    assert sv.plot_comparison(comparison, differences=True).data["estimate"].item() == pytest.approx(39 / 175)


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")])
def test_plots_save_the_same_each_time(tmp_path, name, start):
    plot = sv.plot_importance({"term": ["a"], "importance": [1], "std_error": [0]})
    first, second = (sv.save_plot(plot, tmp_path / folder / name, dpi=30).read_bytes() for folder in "ab")
    assert first.startswith(start) and first == second


def test_saving_refuses_what_it_cannot_write(tmp_path, main_fit):
    plot = sv.plot_weights(main_fit)
    for arguments, message in [
        ({"path": tmp_path / "a.csv"}, "no picture format"),
        ({"width": 800}, "inches"),
        ({"dpi": 10**5}, "pixels"),
    ]:
        with pytest.raises(sv.SvmstatError, match=message):
            sv.save_plot(plot, **{"path": tmp_path / "a.png"} | arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("scale", ["model", "original"])
def test_the_strongest_term_does_not_depend_on_its_unit(scale):
    random = np.random.default_rng(0)
    strong, weak, noise = random.normal(size=(3, 200))
    data = pd.DataFrame({"strong": 1000 * strong, "weak": weak, "y": 3 * strong + weak + noise})
    plot = sv.plot_weights(sv.workflow("y ~ .", sv.svm_linear()).fit(data), top=1, scale=scale)
    assert plot.data["term"].tolist() == ["strong"]
    assert plot.data["estimate"].item() == pytest.approx(0.003, rel=0.1)
