"""The five jobs in examples/ run from start to end and find what the manual says they do."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

import svmstat as sv
from svmstat.reporting import page, study

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a script and check the files that it wrote. R and the bootstrap are slow, and tested elsewhere."""
    monkeypatch.setattr(page, "parity_for", lambda *_: "Left out.")
    monkeypatch.setattr(study, "_SECONDS_FOR_INTERVALS", 0)

    def script(name, files, *options):
        monkeypatch.setattr(sys, "argv", [name, str(tmp_path / "out"), *options])
        names = runpy.run_path(str(EXAMPLES / name))
        assert sorted(path.name for path in (tmp_path / "out").iterdir()) == sorted(files.split())
        return names

    return script


def test_breast_cancer(run):
    fit = run("breast_cancer.py", "breast-cancer-boundary.png breast-cancer.html")["fit"]
    assert fit.boundary().slope == pytest.approx(-1.123747, abs=1e-6)


def test_rare_classes(run):
    names = run("rare_classes.py", "rare-separable.png rare-overlapping.png")
    X, y = names["flowers"].drop(columns="species"), names["flowers"]["species"] == "setosa"
    sample_sd = StandardScaler().fit_transform(X) * np.sqrt(59 / 60)
    peer = SVC(kernel="linear", class_weight="balanced", tol=1e-9).fit(sample_sd, y)
    for fit in names["separable"].values():
        np.testing.assert_allclose(fit.tidy()["estimate"], np.r_[peer.coef_[0], peer.intercept_], atol=1e-5)
    plain, weighted = (
        sv.recall(fit.augment(names["test"]), "strength")["estimate"].item()
        for fit in names["overlapping"].values()
    )
    assert plain < weighted


@pytest.mark.filterwarnings("ignore::svmstat.SvmstatWarning")  # few pixels leave some classes thin
def test_land_cover(run):
    pictures = "landsat-cotton.png landsat-all.png simulated-maize.png simulated-all.png"
    names = run("land_cover.py", f"{pictures} land-cover.html", "--pixels", "200")
    pixels, bands = names["simulated"][::5], ["green", "red", "nir"]
    for model, kernel in zip(names["KERNELS"].values(), ["linear", "poly", "rbf", "sigmoid"], strict=True):
        fit = names["flow"]("cover ~ green + red + nir", pixels, model, 10).fit(pixels)
        peer = make_pipeline(MinMaxScaler(), SVC(kernel=kernel, C=10)).fit(pixels[bands], pixels["cover"])
        # The sigmoid's problem is not convex, and rows on a boundary can go either way.
        assert (fit.predict(pixels)["pred_class"] == peer.predict(pixels[bands])).mean() > 0.97, kernel


@pytest.mark.filterwarnings("ignore::svmstat.SvmstatWarning")
def test_words_takes_any_file(run, tmp_path):
    reviews = sv.load_data("food-reviews")[:200].set_axis(["Head line", "Kind"], axis=1)
    reviews.loc[reviews["Kind"] == "great", "Head line"] += " planted"
    reviews.to_csv(tmp_path / "mine.tsv", sep="\t", index=False)
    options = [
        "--file",
        str(tmp_path / "mine.tsv"),
        "--text",
        "Head line",
        "--label",
        "Kind",
        "--words",
        "50",
    ]
    names = run("words.py", "words-tuning.png words-confusion.png words-strongest.png words.html", *options)
    assert names["plots"]["words-strongest"].data["term"].iloc[-1] == "planted"
    assert set(names["folds"].data.index).isdisjoint(names["test"].index)


def test_tolerance_tube(run):
    names = run("tolerance_tube.py", "tube.png tube.html")
    lower, upper = names["fits"]["Linear"].boundary().margins
    assert upper.intercept - lower.intercept == pytest.approx(20)
    cement, strength = names["test"]["cement"], names["test"]["compressive_strength"]
    assert (~strength.between(lower.y_at(cement), upper.y_at(cement))).sum() == len(names["outside"])
