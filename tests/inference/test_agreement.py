"""No table, plot or report shows an interval that its test contradicts."""

import re

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.inference.agreement import agreeing
from svmstat.reporting import page

pytestmark = pytest.mark.filterwarnings("ignore::svmstat.DataWarning")


@pytest.fixture(scope="module")
def data():
    """At a low cost "twin" gets weight that it has not earned, and "against" gets the wrong sign."""
    rng = np.random.default_rng(0)
    real, (first, second, weak, noise) = rng.normal(size=800), rng.normal(size=(4, 800))
    rows = pd.DataFrame({"real": real, "twin": real + first / 2, "against": real + second / 2, "weak": weak})
    score = 3 * real - 1.2 * rows["against"] + weak / 10 + noise
    return rows.assign(site=np.where(rows.index < 3, "<i>rare", "<b>"), sick=(score > 0.5) * 1, amount=score)


def fitted(data, formula="sick ~ real + twin + against + weak + site", cost=2**-14):
    return sv.workflow(formula, sv.svm_linear(cost=cost)).fit(data)


def excludes_zero(table):
    return (table["conf_low"] > 0) | (table["conf_high"] < 0)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(
    ("estimate", "strength", "expected"),
    [
        (3, 2, (1, 5)),
        (1, 0.5, (-1, 3)),
        (3, 0.25, (-1.5, 5)),
        (3, -0.25, (-1.5, 5)),
        (1.9, 1.05, (0.1, 3.9)),
        (1.5, 3, (0.15, 3.5)),
        (0.5, 3, None),
        (0, 3, None),
        (3, -3, None),
        (3, np.nan, None),
    ],
)
def test_each_case_by_hand(side, estimate, strength, expected):
    found = agreeing(side * estimate, side * estimate - 2, side * estimate + 2, side * strength)
    ends = sorted(side * end for end in expected) if expected else [np.nan] * 2
    assert [float(found.low), float(found.high)] == pytest.approx(ends, nan_ok=True)


@pytest.mark.parametrize("method", ["sandwich", "bootstrap"])
@pytest.mark.parametrize("outcome", ["sick", "amount"])
@pytest.mark.parametrize("cost", [2**-14, 2**-8, 64])
def test_at_any_level_an_interval_excludes_zero_just_where_the_test_rejects(data, cost, outcome, method):
    result = sv.infer(
        fitted(data, f"{outcome} ~ real + twin + against + weak + site", cost), method=method, times=30
    )
    axes = [(x, "real")[: 1 + (outcome == "sick")] for x in ("twin", "against", "weak")]
    edges = [1 - p * factor for p in result.tidy()["p_value"] if 1e-6 < p < 0.9 for factor in (0.99, 1.01)]
    for level in (0.1, 0.5, 0.95, 0.9999, *edges):
        lines = pd.concat([result.line(*plane, conf_level=level) for plane in axes])
        assert lines[["conf_low", "conf_high"]].notna().all(axis=None)
        table = pd.concat([result.tidy(conf_level=level), lines])
        shown = table[np.isfinite(table["conf_low"])]
        assert (excludes_zero(shown) == (shown["p_value"] < 1 - level)).all()
        assert shown["estimate"].between(shown["conf_low"], shown["conf_high"]).all()
        assert (shown["estimate"] * shown["statistic"] > 0)[excludes_zero(shown)].all()


def test_the_table_gives_each_reason_in_place_and_explains_it(data):
    result = sv.infer(fitted(data))
    assert result.tidy(reasons=True)["reason"].tolist() == [
        "",
        "adjusted",
        "effect hidden",
        "",
        "too few rows",
        "",
    ]
    text = repr(result)
    assert re.search(r"against .* 0\.000 +effect hidden", text)
    assert all(
        part in text for part in ("An adjusted interval", 'for "against" (effect hidden)', "step_other()")
    )
    assert "nan" not in text


def test_a_slope_with_no_test_keeps_its_place_but_claims_nothing(data):
    result = sv.infer(fitted(data.assign(sick=data["real"] + data["weak"] > 0), "sick ~ real + weak", 1))
    slope = result.line().iloc[0]
    assert np.isnan(slope["p_value"])
    assert slope["conf_low"] < -1 < slope["conf_high"] == 0
    assert "The slope has no test" in repr(result)


def test_a_gap_does_not_rule_out_a_slope_of_zero_unless_the_test_does(data):
    rows = data.assign(nothing=np.random.default_rng(1).normal(size=len(data)))
    result = sv.infer(fitted(rows, "sick ~ real + twin + against + nothing"))
    real, twin = (result.line(x, "nothing", gaps=True).iloc[0] for x in ("real", "twin"))
    assert real["gap_low"] < 0 < real["gap_high"]
    assert np.isinf(twin["conf_high"])
    assert np.isnan(twin["gap_low"])


def test_the_plot_draws_the_tables_intervals_and_says_which_are_missing(data):
    fit = fitted(data)
    plot, table = sv.plot_weights(fit, intervals=True), sv.infer(fit).tidy().set_index("term")
    bars = plot.data.set_index("term")[["conf_low", "conf_high"]]
    pd.testing.assert_frame_equal(bars, table.loc[bars.index, bars.columns])
    assert set(bars.index[excludes_zero(bars)]) == {"real", "weak"}
    assert "No interval for 2 bars" in " ".join(plot.labels.caption.split())


def test_the_report_gives_each_reason_in_place(data, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "picture", lambda *_: b"")
    html = sv.report(fitted(data), path=tmp_path / "report.html", parity=None).read_text(encoding="utf-8")
    rows = [re.findall(r"<td[^>]*>(.*?)</td>", row) for row in html.split("<tr")]
    cells = {row[0]: row[2:] for row in rows if len(row) == 4}
    assert re.fullmatch(r"−\S+ to [^−]\S+ \(adjusted\)", cells["twin"][0])
    assert cells["against"] == ["none: effect hidden", "&lt; 0.001"]
    assert ["none: too few rows", ""] in cells.values()
    assert all(part in html for part in ("An adjusted interval", "Only a handful of rows"))
    assert "<i>" not in html
