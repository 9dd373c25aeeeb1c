"""Fieller's intervals and the band, against the tests of single points that they are made of."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path
from scipy import stats

import svmstat as sv
from svmstat.inference.fieller import plausible

COLUMNS = ["term", "estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high"]


def test_the_quadratic_by_hand():
    # (6 + 2t)^2 <= 4 (1 + t^2 / 4) is 3t^2 + 24t + 32 <= 0.
    ends = plausible(6.0, 2.0, np.array([1.0, 0]), np.array([0, 0.5]), 2.0)
    assert ends.bounded
    assert ends[:2] == pytest.approx(sorted(np.roots([3, 24, 32])))
    # (6 + t)^2 <= 4 (1 + t^2) is 3t^2 - 12t - 32 >= 0.
    ends = plausible(6.0, 1.0, np.array([1.0, 0]), np.array([0, 1.0]), 2.0)
    assert not ends.bounded
    assert ends[:2] == pytest.approx(sorted(np.roots([3, -12, -32])))


def test_the_main_job():
    train = sv.initial_split(sv.clean_names(sv.read_table("data/breast-cancer.csv")), seed=123).training()
    recipe = sv.recipe("class ~ bland_chromatin + single_epithelial_cell_size", train)
    fit = sv.workflow(recipe.step_normalize(sv.all_numeric_predictors()), sv.svm_linear()).fit(train)
    result, refitted = sv.infer(fit, train), sv.infer(fit, train, method="bootstrap")
    line = result.line()
    assert list(line) == list(result.tidy()) == COLUMNS
    assert line["estimate"].tolist() == pytest.approx([-1.123747, 7.893176], abs=1e-6)
    pd.testing.assert_frame_equal(result.tidy()[COLUMNS[:2]], fit.tidy(scale="original"))
    pd.testing.assert_frame_equal(line[COLUMNS[-2:]], refitted.line()[COLUMNS[-2:]], rtol=0.05)
    assert all(text in repr(result.summary()) for text in ("std err", "P>|t|", "[0.025", "slope", "-1.1237"))


def test_each_end_is_where_the_test_of_that_value_just_rejects(flow, rows):
    result = sv.infer(flow().fit(rows), method="bootstrap", times=200, conf_level=0.9)
    weights, covariance = result.tidy()["estimate"].to_numpy(), result.replicates().cov().to_numpy()
    for numerator, row in zip((0, 2), result.line().itertuples(), strict=True):
        for end in (row.conf_low, row.conf_high):
            test = np.eye(3)[numerator] + [0, end, 0]
            assert abs(test @ weights) / np.sqrt(test @ covariance @ test) == pytest.approx(
                stats.t.ppf(0.95, 199)
            )
        gradient = (np.eye(3)[numerator] + [0, row.estimate, 0]) / weights[1]
        assert row.std_error == pytest.approx(np.sqrt(gradient @ covariance @ gradient))


def test_the_p_value_is_the_level_at_which_the_interval_reaches_zero(flow, make_rows):
    data = make_rows(seed=3).assign(a=lambda d: d["weight"])
    result = sv.infer(flow().fit(data))
    of_slope, of_intercept = result.line()["p_value"]
    intercept = result.line(conf_level=1 - of_intercept).iloc[1]
    assert min(abs(intercept["conf_low"]), abs(intercept["conf_high"])) < 1e-8 * intercept["std_error"]
    # The slope's p-value is from the test of x, so its interval may jump across zero there.
    below, above = (result.line(conf_level=1 - of_slope + step).iloc[0] for step in (-1e-8, 1e-8))
    assert below["conf_low"] * below["conf_high"] > 0 > above["conf_low"] * above["conf_high"]


def test_a_useless_y_makes_the_interval_unbounded_with_a_gap(flow, rows):
    result = sv.infer(flow().fit(rows.assign(b=rows["weight"])))
    slope = result.line(gaps=True).iloc[0]
    assert (slope["conf_low"], slope["conf_high"]) == (-np.inf, np.inf)
    assert slope["gap_low"] < 0 < slope["gap_high"]
    assert "may be vertical" in repr(result)
    assert np.isfinite(result.line("b", "a")[COLUMNS[1:]].to_numpy()).all()


def test_regression_has_ordinary_intervals(rows):
    result = sv.infer(sv.workflow("amount ~ a", sv.svm_linear()).fit(rows))
    pd.testing.assert_frame_equal(result.line()[COLUMNS[1:]], result.tidy()[COLUMNS[1:]])


def inside(band, points):
    pieces = [
        Path(piece[["x", "y"]].to_numpy()).contains_points(points) for _, piece in band.groupby("piece")
    ]
    return np.any(pieces, axis=0)


BANDS = {
    "ordinary": ("sick ~ a + b", {}, "ab", {}),
    "steep": ("sick ~ a + weight", {}, ("a", "weight"), {}),
    "vertical": ("sick ~ a + same", {}, ("a", "same"), {}),
    "unbounded": ("coin ~ a + b", {}, "ab", {}),
    "slice": ("sick ~ a + b + weight", {"at": {"weight": 3.0}}, "ab", {"weight": 3.0}),
    "pair": ("grade ~ a + b", {"contrast": ("z", "x")}, "ab", {}),
    "regression": ("amount ~ a", {}, ("a", "amount"), {}),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("formula", "options", "axes", "held"), BANDS.values(), ids=BANDS)
def test_the_band_holds_the_points_that_may_be_on_the_line(rows, formula, options, axes, held):
    rng = np.random.default_rng(2)
    data = rows.assign(same=2.0, coin=(rng.random(len(rows)) < 0.35).astype(int))
    result = sv.infer(sv.workflow(formula, sv.svm_linear()).fit(data), method="bootstrap", times=20)
    limits = [(data[name].min() - 9, data[name].max() + 9) for name in axes]
    points = rng.uniform(*np.transpose(limits), size=(4000, 2))
    frame = pd.DataFrame(points, columns=list(axes)).assign(**held)
    at_points = result.decision(frame, contrast=options.get("contrast"))
    level = frame.get("amount", 0)
    distance = abs(at_points["estimate"] - level) / (at_points["conf_high"] - at_points["estimate"])
    band, clear = result.band(*limits, *axes, **options), abs(distance - 1) > 0.02
    assert 10 < (distance < 1).sum() < 3990
    assert (inside(band, points) == (distance < 1))[clear].all()
    assert all(band[axis].between(*ends).all() for axis, ends in zip("xy", limits, strict=True))
    assert not np.isnan(result.line(*axes, **options)[["conf_low", "conf_high"]].to_numpy()).any()


def test_the_sandwichs_band_crosses_zero_at_the_intercepts_interval(flow, rows):
    result = sv.infer(flow().fit(rows))
    band = result.band((0, 60), (-99, 99))
    assert band["y"][band["x"] == 0].tolist() == pytest.approx(result.line().loc[1, COLUMNS[-2:]].tolist())


def test_a_reversed_contrast_is_the_same_line(flow, rows):
    result = sv.infer(flow(outcome="grade").fit(rows))
    assert list(result.tidy()) == ["class", *COLUMNS]
    pd.testing.assert_frame_equal(result.line(contrast=("x", "z")), result.line(contrast=("z", "x")))
