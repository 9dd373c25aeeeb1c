"""A slice through a fit: one or two predictors vary, and the others are held."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from svmstat.arrays import Floats
from svmstat.errors import ArgumentError, DataError, UnsupportedError, collect_warnings, quoted, suggestion
from svmstat.geometry.line import Line
from svmstat.models.tasks import Scores
from svmstat.plots.style import number_text
from svmstat.tables.blocks import NUMBER_KINDS
from svmstat.tables.frames import column_of
from svmstat.workflows.fitted import FittedWorkflow

_PADDING = 0.06
_HELD_IN_CAPTION = 6


@dataclass(frozen=True)
class Slice:
    fit: FittedWorkflow
    axes: tuple[str, ...]
    held: dict[str, Any]

    @classmethod
    def of(
        cls, fit: FittedWorkflow, frame: pd.DataFrame, axes: tuple[str, ...], at: Mapping[str, Any] | None
    ) -> Slice:
        """Numbers are held at their training means, and categories at their commonest value in `frame`."""
        means = dict(zip(fit.predictors, fit.prepared.means.tolist(), strict=True))
        held = {name: value for name, value in means.items() if name not in axes}
        at = {str(name): value for name, value in (at or {}).items()}
        for name, value in at.items():
            if name not in held:
                reason = "it is on an axis." if name in axes else suggestion(name, held or axes)
                raise ArgumentError(f'at= cannot hold "{name}": {reason}')
            if not pd.api.types.is_scalar(value) or pd.isna(value):
                raise ArgumentError(f'at= gives "{name}" the value {value!r}. Give one number or level.')
        texts = fit.prepared.text_columns
        for name in held:
            if name in texts:  # the commonest text would be some one row's own
                held[name] = ""
            elif fit.prepared.schema.kinds[name] not in ("double", "integer") and name not in at:
                held[name] = next(iter(column_of(frame, name).value_counts().index), None)
        return cls(fit, axes, held | at)

    def rows(self, *values: Floats) -> pd.DataFrame:
        """Raw rows with these values on the axes."""
        held = pd.DataFrame([self.held]).take(np.zeros(len(values[0]), dtype=int)).reset_index(drop=True)
        return pd.concat([pd.DataFrame(dict(zip(self.axes, values, strict=False))), held], axis=1)

    def scores(self, *values: Floats) -> Scores:
        with collect_warnings():  # these rows are not the user's
            scores = self.fit.scores(self.rows(*values))
        if np.isnan(scores.decision).all():
            raise DataError(f"The fit predicts nothing here. {self.note()[0]} Choose other values with at=.")
        return scores

    def equation(self, digits: int) -> str:
        """The equation of what is drawn, if that is one straight line."""
        if not self.fit.is_linear or len(self.fit.classes) > 2:
            return ""
        boundary = self.fit.boundary()
        terms = boundary.terms
        moving = [term for term in terms if set(boundary.sources.get(term, (term,))) & set(self.axes)]
        if set(moving) != set(self.axes) or boundary.outcome != self.fit.outcome:
            return ""
        weights = [*boundary.form.weights_of(self.axes)[0].tolist(), 0.0 if self.fit.classes else -1.0]
        if not any(weights):
            return ""
        rest = boundary.term_values(self.rows(*np.zeros((2, 1))), True) @ boundary.form.weights[0]
        constant = float(rest[0] + boundary.form.intercepts[0])
        x, y = (*self.axes, boundary.outcome)[:2]
        return line_text(Line(x, y, weights[0], weights[1], constant, boundary.threshold), digits)

    def note(self) -> list[str]:
        if not self.held:
            return []
        listed = [
            f"{name} = {number_text(value) if isinstance(value, float) else str(value)[:40] or 'no text'}"
            for name, value in list(self.held.items())[:_HELD_IN_CAPTION]
        ]
        more = len(self.held) - len(listed)
        return [f"A slice at {', '.join(listed)}{f' and typical values of {more:,} more' if more else ''}."]


def digits_for(columns: Floats) -> int:
    """Digits for an equation in these columns: four, and more where values such as years lie far from zero."""
    low, high = np.fmin.reduce(columns), np.fmax.reduce(columns)
    varying = np.isfinite(high - low) & (high > low)
    distance = np.abs(low + high)[varying] / (high - low)[varying]
    return 4 + min(int(np.log10(distance.max(initial=1))), 11)


def line_text(line: Line, digits: int) -> str:
    """A line's equation as a reader would write it."""
    if line.is_vertical:
        return f"{line.x} = {number_text(line.x_intercept, digits)}"
    sign = "−" if line.intercept < 0 else "+"
    slope, intercept = number_text(line.slope, digits), number_text(abs(line.intercept), digits)
    return f"{line.y} = {slope} × {line.x} {sign} {intercept}"


def numeric_predictors(fit: FittedWorkflow) -> list[str]:
    return [name for name in fit.predictors if fit.prepared.schema.kinds[name] in NUMBER_KINDS]


def choose_axes(
    fits: Sequence[FittedWorkflow], frame: pd.DataFrame, given: Sequence[str | None]
) -> tuple[str, ...]:
    """The predictors for the axes. Those not given are the weightiest, kept in the formula's order."""
    shared = numeric_predictors(fits[0])
    for fit in fits[1:]:
        known = set(numeric_predictors(fit))
        shared = [name for name in shared if name in known]
    if not shared:
        raise UnsupportedError(
            f"There is no numeric predictor to put on an axis, only {quoted(fits[0].predictors)}. "
            "Use plot_weights(), plot_decision() or plot_residuals()."
        )
    given = [None if name is None else str(name) for name in given]
    named = [name for name in given if name is not None]
    for name in named:
        if name not in shared:
            raise ArgumentError(f'"{name}" is not a numeric predictor of the fit. {suggestion(name, shared)}')
    if len(set(named)) < len(named):
        raise ArgumentError(f'x and y are both "{named[0]}". Give two predictors.')
    spare, wanted = [name for name in shared if name not in named], len(given) - len(named)
    if 0 < wanted < len(spare) and fits[0].is_linear:
        strongest = np.argsort(-_strengths(fits[0], frame, spare), kind="stable")[:wanted]
        spare = [spare[position] for position in sorted(strongest)]
    filled = [spare.pop(0) if name is None and spare else name for name in given]
    return tuple(name for name in filled if name is not None)


def _strengths(fit: FittedWorkflow, frame: pd.DataFrame, names: list[str]) -> Floats:
    """How far the decision values spread through the terms that each predictor is part of."""
    boundary, totals = fit.boundary(), dict.fromkeys(fit.predictors, 0.0)
    for term, strength in zip(boundary.terms, term_strengths(fit, frame).max(axis=0), strict=True):
        for name in boundary.sources.get(term, (term,)):
            totals[name] = totals.get(name, 0.0) + strength
    return np.array([totals[name] for name in names])


def term_strengths(fit: FittedWorkflow, frame: pd.DataFrame) -> Floats:
    """The size of each original-scale weight, times its term's standard deviation in some of these rows."""
    return np.abs(fit.boundary().form.weights) * term_spreads(fit, frame)


def term_spreads(fit: FittedWorkflow, frame: pd.DataFrame) -> Floats:
    """The standard deviation of each of the boundary's terms, in some of these rows."""
    with collect_warnings():
        values = fit.boundary().term_values(frame.iloc[:: max(len(frame) // 2_000, 1)], True)
    if isinstance(values, np.ndarray):
        spread = pd.DataFrame(values).std(ddof=0).to_numpy()
    else:
        spread = np.sqrt(np.abs((values * values).mean(axis=0) - values.mean(axis=0) ** 2))
    return np.nan_to_num(spread)


def padded(values: Floats, reach: float = 0.0) -> tuple[float, float]:
    low, high = float(values.min()) - reach, float(values.max()) + reach
    pad = _PADDING * (high - low) or max(abs(low) * _PADDING, 0.5)
    return low - pad, high + pad


def usable_ranges(part: Slice, values: Sequence[Floats], limits: Sequence[tuple[float, float]]) -> Floats:
    """The limits, drawn in to the data's own range on any side where a step such as a log has no value."""
    ranges = np.array(limits[: len(part.axes)])
    inside = np.array([[column.min(), column.max()] for column in values[: len(part.axes)]])
    for axis, side in np.ndindex(ranges.shape):
        probe = inside[:, side].copy()
        probe[axis] = ranges[axis, side]
        try:
            part.scores(*probe[:, None])
        except DataError:
            ranges[axis, side] = inside[axis, side]
    return ranges
