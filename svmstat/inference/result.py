"""The result of `infer`: estimates with their spread, as tables and as a band."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from svmstat.arrays import Floats, Matrix
from svmstat.display import Sections, Shown
from svmstat.errors import ArgumentError, LimitError, UnsupportedError, check_number, counted
from svmstat.geometry.boundary import Boundary, ContrastChoice
from svmstat.geometry.line import Line
from svmstat.inference.agreement import agreeing
from svmstat.inference.fieller import band_polygons, plausible
from svmstat.inference.reasons import ADJUSTED_NOTE, LABELS, UNTESTED_SLOPE_NOTE, Reason, reason_notes
from svmstat.inference.significance import Tests
from svmstat.inference.spread import Spread, critical_t, two_sided_p
from svmstat.tables.frames import FrameLike, as_frame
from svmstat.tables.levels import label_text
from svmstat.threads import slices

_TILE_CELLS = 1 << 20
_MOST_COVARIANCE_TERMS = 10_000
_COLUMNS = ("estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high")
_LINE_COLUMNS = ("term", *_COLUMNS, "gap_low", "gap_high")


@dataclass(frozen=True, eq=False, repr=False)
class Inference(Shown):
    """Standard errors, confidence intervals and tests for a linear fit, in the data's own units.

    Attributes
    ----------
    boundary
        The estimates.
    method
        "sandwich" or "bootstrap".
    spread
        For each contrast: of its weights, its bias and its threshold.
    tests
        Of whether each term matters, given the others.
    conf_level
        The level that the methods use unless they are given another.
    cautions
        Reasons to doubt the intervals.
    """

    boundary: Boundary
    method: Literal["sandwich", "bootstrap"]
    spread: Spread
    tests: Tests
    conf_level: float
    model: str
    n_rows: int
    cautions: tuple[str, ...] = ()
    resampled: Floats | None = None

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """The cautions, and why any p-value or interval is missing."""
        return (*self.cautions, *reason_notes(self._tested(self.conf_level)[1][:, :-1], self.boundary))

    def tidy(self, *, conf_level: float | None = None, reasons: bool = False) -> pd.DataFrame:
        """The weights and "Bias", with ``class`` first if there are more than two classes.

        A term's ``statistic`` and ``p_value`` test whether it matters, given the others, and its interval
        excludes zero just where that test rejects. The bias's are of its own estimate.

        Returns
        -------
        DataFrame
            ``term``, ``estimate``, ``std_error``, ``statistic``, ``p_value``, ``conf_low``, ``conf_high``.
            A term with no valid test has no interval either. `reasons` adds ``reason``, which says why a value
            is missing or an interval was adjusted. A weight that cannot be other than 0 has no standard error.
        """
        columns, codes = self._tested(self._level(conf_level))
        table = self.boundary.tidy().assign(**{name: values.ravel() for name, values in columns.items()})
        return table.assign(reason=[LABELS[code] for code in codes.ravel()]) if reasons else table

    def line(
        self,
        x: str | None = None,
        y: str | None = None,
        *,
        at: Mapping[str, Any] | None = None,
        contrast: ContrastChoice = None,
        conf_level: float | None = None,
        gaps: bool = False,
    ) -> pd.DataFrame:
        """The columns of `tidy` for the "slope" and "intercept" of ``boundary.line(x, y, at=, contrast=)``.

        A classifier's slope and intercept are ratios of weights, so their intervals are Fieller's: uneven,
        and from -inf to inf if the line may be vertical. ``std_error`` is the delta method's.

        The slope's ``statistic`` and ``p_value`` test whether x matters, as in `tidy`. Where that has no test, or
        the line hides its effect, they are missing and the interval is extended to reach zero.

        An unbounded interval may still rule out a range in its middle. `gaps` adds its ends as ``gap_low``
        and ``gap_high``, which are otherwise missing.
        """
        line, weights, spread = self._plane(x, y, at, contrast)
        level, below, rows = self._level(conf_level), weights[1], []
        for term, above, estimate in (("slope", 0, line.slope), ("intercept", 2, line.intercept)):
            with np.errstate(divide="ignore", invalid="ignore"):
                pivot = spread.map(partial(np.dot, b=np.eye(3)[above] + [0, estimate, 0]))
                error = pivot.std_error / abs(below) if below else np.nan
                statistic = -np.copysign(1, below) * weights[above] / spread.std_error[above]
            a_root = spread.root[:, above]
            ends = plausible(weights[above], below, a_root, spread.root[:, 1], pivot.critical(level))
            interval = ends[:2] if ends.bounded else (-np.inf, np.inf)
            gap = ends[:2] if not ends.bounded and ends.low < ends.high else (np.nan, np.nan)
            numbers = map(float, (estimate, error, statistic, pivot.p_value(statistic), *interval, *gap))
            rows.append((term, *numbers))
        slope = dict(zip(_LINE_COLUMNS, rows[0], strict=True))
        combination = self.boundary.combination(contrast)
        statistic, df = self.tests.combined(combination, self.boundary.form.position[line.x])
        slope |= _tested_slope(slope, -np.copysign(1, below) * statistic, df, level)
        table = pd.DataFrame([tuple(slope.values()), rows[1]], columns=_LINE_COLUMNS)
        return table if gaps else table.iloc[:, :-2]

    def band(
        self,
        xlim: tuple[float, float],
        ylim: tuple[float, float],
        x: str | None = None,
        y: str | None = None,
        *,
        at: Mapping[str, Any] | None = None,
        contrast: ContrastChoice = None,
        conf_level: float | None = None,
    ) -> pd.DataFrame:
        """The pointwise confidence band of ``boundary.line(x, y, at=, contrast=)``, cut to a rectangle.

        It holds the points through which the true line may pass. It can be vertical, or most of the plane.

        Returns
        -------
        DataFrame
            ``x``, ``y`` and ``piece``: the corners, in order, of one or two polygons to fill.
        """
        for name, limits in (("xlim", xlim), ("ylim", ylim)):
            if np.shape(limits) != (2,):
                raise ArgumentError(f"{name}={limits!r} cannot be used. Give the least and greatest value.")
            check_number(f"{name}[0]", limits[0])
            check_number(f"{name}[1]", limits[1], above=limits[0])
        _, weights, spread = self._plane(x, y, at, contrast)
        return band_polygons(weights, spread, self._level(conf_level), np.array([xlim, ylim], dtype=float))

    def decision(
        self, data: FrameLike, *, contrast: ContrastChoice = None, conf_level: float | None = None
    ) -> pd.DataFrame:
        """The columns of `tidy` for the equation's value at each raw row, less any calibrated threshold.

        Where the interval holds 0, the row may lie on either side of the true boundary. In regression this is
        an interval for the fitted value, and not for a new observation.
        """
        frame, level = as_frame(data), self._level(conf_level)
        weights, spread = self._combined(contrast)
        values, parts = self.boundary.term_values(frame, True), []
        for rows in slices(max(len(frame), 1), _TILE_CELLS // (len(spread.root) + len(spread.influence))):
            at_rows = partial(_values_at, values[rows])
            parts.append(pd.DataFrame(_columns(at_rows(weights[None])[0], spread.map(at_rows), level)))
        return pd.concat(parts).set_axis(frame.index.view())

    def covariance(self) -> pd.DataFrame:
        """The covariance matrix of the rows of `tidy`."""
        root = self.spread.root[..., :-1].reshape(len(self.spread.root), len(self._labels))
        if root.shape[1] > _MOST_COVARIANCE_TERMS:
            raise LimitError(
                f"There are {root.shape[1]:,} weights, and the limit for their covariance matrix is "
                f"{_MOST_COVARIANCE_TERMS:,}. Choose columns of replicates() and call cov() on those."
            )
        return pd.DataFrame(root.T @ root, self._labels, self._labels)

    def replicates(self) -> pd.DataFrame:
        """A bootstrap's weights: a row for each resample and a column for each row of `tidy`."""
        if self.resampled is None:
            raise UnsupportedError('The sandwich refits nothing. Use infer(fit, method="bootstrap").')
        return pd.DataFrame(self.resampled.reshape(-1, len(self._labels)), columns=self._labels)

    def summary(self) -> Sections:
        """A table in the style of statsmodels, with the line if the boundary is one, and any cautions."""
        boundary, tail = self.boundary, (1 - self.conf_level) / 2
        headings = ("coef", "std err", "t", "P>|t|", f"[{tail:g}", f"{1 - tail:g}]")
        names = dict(zip(_COLUMNS, headings, strict=True))
        how = "sandwich (HC3), with Satterthwaite's t"
        if self.method == "bootstrap":
            how = f"bootstrap, {counted(len(self.spread.root), 'resample')}"
        facts = {"Model": self.model, "Outcome": boundary.outcome}
        if len(boundary.contrasts) == 1:
            facts["Event"] = label_text(boundary.contrasts[0].positive)
        facts |= {"Rows": f"{self.n_rows:,}", "Covariance": how}
        facts["t and P"] = "whether a term matters given the others, by a regression with no penalty"
        sections: list[str | pd.DataFrame] = ["Weights in the data's own units"]
        sections += ["\n".join(f"{name + ':':<12}{value}" for name, value in facts.items())]
        weights = self.tidy(reasons=True)
        reasons = set(weights["reason"])
        shown = weights if any(reasons) else weights.drop(columns="reason")
        sections += [_rounded(shown).rename(columns=names)]
        sections += [ADJUSTED_NOTE] if LABELS[Reason.ADJUSTED] in reasons else []
        if boundary.is_line and boundary.contrasts:
            line, table = boundary.line(), self.line(gaps=True)
            sections += [f"\nThe line {line.equation}", _rounded(table.iloc[:, :-2]).rename(columns=names)]
            if np.isinf((slope := table.iloc[0])["conf_high"]):
                text = f'The weight of "{line.y}" may be zero, so the line may be vertical.'
                if np.isfinite(slope["gap_low"]):
                    text += f" The data only rule out slopes from {slope['gap_low']:.4g} to {slope['gap_high']:.4g}."
                sections.append(text)
            elif np.isnan(slope["p_value"]):
                sections.append(UNTESTED_SLOPE_NOTE)
        return Sections((*sections, *self.notes))

    def _sections(self) -> list[str | pd.DataFrame]:
        return self.summary()._sections()

    def _tested(self, level: float) -> tuple[dict[str, Floats], np.ndarray]:
        """The columns of `tidy` and each row's `Reason`, as (contrasts, terms + 1)."""
        form, tests = self.boundary.form, self.tests
        spread = self.spread.map(lambda root: root[..., :-1])
        own = _columns(np.c_[form.weights, form.intercepts], spread, level)
        statistic = tests.weight / tests.error
        low, high = own["conf_low"][:, :-1], own["conf_high"][:, :-1]
        agreed = agreeing(form.weights, low, high, statistic / critical_t(tests.df, level))
        tested = zip(_COLUMNS[2:], (statistic, two_sided_p(tests.df, statistic), *agreed[:2]), strict=True)
        for name, values in tested:
            own[name][:, :-1] = values
        reasons = np.select([agreed.hidden, agreed.moved], [Reason.HIDDEN, Reason.ADJUSTED], tests.reason)
        return own, np.c_[reasons, np.full(len(reasons), Reason.NONE)]

    @cached_property
    def _labels(self) -> pd.Index:
        table = self.boundary.tidy()
        return table.set_index([name for name in ("class", "term") if name in table]).index

    def _combined(self, contrast: ContrastChoice) -> tuple[Floats, Spread]:
        """The weights, bias last, of the function that is zero on one boundary."""
        form, combination = self.boundary.form, self.boundary.combination(contrast)

        def combine(parameters: Floats) -> Floats:
            combined = combination @ parameters
            combined[..., -2] -= combined[..., -1]
            return combined[..., :-1]

        thresholds = np.full(len(combination), self.boundary.threshold)
        return combine(np.c_[form.weights, form.intercepts, thresholds]), self.spread.map(combine)

    def _plane(
        self, x: str | None, y: str | None, at: Mapping[str, Any] | None, contrast: ContrastChoice
    ) -> tuple[Line, Floats, Spread]:
        """The line, and its weights on (x, y, 1)."""
        line = self.boundary.line(x, y, at=at, contrast=contrast)
        weights, spread = self._combined(contrast)
        position = self.boundary.form.position
        onto = np.zeros((len(weights), 3))
        onto[position[line.x], 0] = onto[-1, 2] = 1
        onto[[position[name] for name in line.held], 2] = list(line.held.values())
        if self.boundary.contrasts:
            onto[position[line.y], 1] = 1
        on_plane = np.array([line.x_weight, line.y_weight, weights @ onto[:, 2]])
        return line, on_plane, spread.map(lambda root: root @ onto)

    def _level(self, conf_level: float | None) -> float:
        return self.conf_level if conf_level is None else checked_level(conf_level)


def _tested_slope(slope: dict[str, Any], statistic: float, df: float, level: float) -> dict[str, float]:
    """What the test of x changes in a slope's row. A line keeps its interval, since that also says where it lies."""
    low, high, strength = slope["conf_low"], slope["conf_high"], statistic / critical_t(df, level)
    changes = {}
    if np.isfinite([low, high]).all():
        agreed = agreeing(slope["estimate"], low, high, strength)
        if np.isnan(agreed.low):
            statistic, changes = np.nan, {"conf_low": min(low, 0.0), "conf_high": max(high, 0.0)}
        else:
            changes = {"conf_low": float(agreed.low), "conf_high": float(agreed.high)}
    elif slope["gap_low"] < 0 < slope["gap_high"] and not abs(strength) > 1:
        changes = {"gap_low": np.nan, "gap_high": np.nan}
    return changes | {"statistic": statistic, "p_value": float(two_sided_p(df, statistic))}


def _values_at(values: Matrix, weights: Floats) -> Floats:
    return (values @ weights[:, :-1].T + weights[:, -1]).T


def _columns(estimate: Floats, spread: Spread, conf_level: float) -> dict[str, Floats]:
    error = spread.std_error
    error[(error == 0) & (estimate == 0)] = np.nan
    with np.errstate(divide="ignore"):
        statistic, reach = estimate / error, spread.critical(conf_level) * error
    values = (estimate, error, statistic, spread.p_value(statistic), estimate - reach, estimate + reach)
    return dict(zip(_COLUMNS, values, strict=True))


def checked_level(conf_level: float) -> float:
    check_number("conf_level", conf_level, above=0)
    if conf_level >= 1:
        raise ArgumentError(f"conf_level={conf_level!r} cannot be used. Give a share below 1, such as 0.95.")
    return float(conf_level)


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    styles = dict.fromkeys(["estimate", "std_error", "conf_low", "conf_high"], "{:.5g}")
    styles |= {"statistic": "{:.3f}", "p_value": "{:.3f}"}
    formats = styles.items()
    texts = {name: table[name].map(style.format).mask(table[name].isna(), "") for name, style in formats}
    return table.assign(**texts)
