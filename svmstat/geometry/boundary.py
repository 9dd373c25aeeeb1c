"""A linear model's rule in the data's own units."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from svmstat.arrays import Floats
from svmstat.display import Shown
from svmstat.errors import ArgumentError, DataError, UnsupportedError, check_number, quoted, suggestion
from svmstat.geometry.line import Line, sum_text
from svmstat.geometry.linear_form import LinearForm
from svmstat.tables.frames import FrameLike, as_frame
from svmstat.tables.levels import Label, free_name, label_text

BIAS = "Bias"
_PRINTED_TERMS = 12

ContrastChoice: TypeAlias = Label | tuple[Label, Label] | None


class Contrast(NamedTuple):
    """What one decision value separates: it is positive for `positive`; no `negative` means all the rest."""

    positive: Label
    negative: Label | None = None

    def __str__(self) -> str:
        against = "" if self.negative is None else f" vs {label_text(self.negative)}"
        return label_text(self.positive) + against

    @property
    def column_name(self) -> str:
        return "_vs_".join(label_text(label) for label in self if label is not None)


def bias_name(terms: Collection[str]) -> str:
    """What the constant is called: "Bias", unless a term is."""
    return free_name("(Intercept)", terms) if BIAS in terms else BIAS


def weights_frame(form: LinearForm, contrasts: tuple[Contrast, ...]) -> pd.DataFrame:
    """``term`` and ``estimate``, with the bias last, and a ``class`` column if there are several rows."""
    terms = [*form.names, bias_name(form.names)]
    columns = {"term": terms * len(form.weights), "estimate": np.c_[form.weights, form.intercepts].ravel()}
    if len(contrasts) > 1:
        names = [contrast.positive if contrast.negative is None else str(contrast) for contrast in contrasts]
        columns = {"class": [name for name in names for _ in terms], **columns}
    return pd.DataFrame(columns)


@dataclass(frozen=True, eq=False, repr=False)
class Boundary(Shown):
    """The weights of a linear fit on the original columns, with one row for each class or pair.

    A term is an original column, or what a nonlinear step made of some, such as ``log(area)``.

    Attributes
    ----------
    form
        The weights and intercepts, by term.
    contrasts
        What each row separates; empty for regression.
    outcome
        The outcome's name, or an expression if a nonlinear step changed it.
    means
        Each term's training mean.
    sources
        For each term that is not an original column, the columns that it is made from.
    half_width
        1 for a classifier's margin, epsilon for a tube, None for a baseline model.
    threshold
        The decision value at which the predicted class changes. Calibration moves it from zero.
    holds_within
        Ranges outside which `step_range` clips a column, so that the equation no longer holds.
    """

    form: LinearForm
    contrasts: tuple[Contrast, ...]
    outcome: str
    means: Floats
    sources: dict[str, tuple[str, ...]]
    half_width: float | None
    threshold: float
    holds_within: dict[str, tuple[float, float]]
    term_values: Callable[[pd.DataFrame, bool], Any] = field(compare=False)

    @property
    def terms(self) -> tuple[str, ...]:
        return self.form.names

    @property
    def weights(self) -> pd.Series | pd.DataFrame:
        """The weights by term; with several classes, a column for each class or pair."""
        if len(self.contrasts) <= 1:
            return pd.Series(self.form.weights[0], index=list(self.terms), name="weight")
        columns = list(map(str, self.contrasts))
        return pd.DataFrame(self.form.weights.T, index=list(self.terms), columns=columns)

    @property
    def bias(self) -> float | pd.Series:
        """The constant of the equation; with several classes, one for each class or pair."""
        if len(self.contrasts) <= 1:
            return float(self.form.intercepts[0])
        return pd.Series(self.form.intercepts, index=list(map(str, self.contrasts)), name=BIAS)

    @property
    def slope(self) -> float:
        """The slope of the line, where the model has just one. Otherwise use `line`."""
        return self.line().slope

    @property
    def intercept(self) -> float:
        """The intercept of the line, where the model has just one. Otherwise use `line`."""
        return self.line().intercept

    @property
    def margins(self) -> tuple[Line, Line]:
        """The margin lines, or the edges of the tube."""
        return self.line().margins

    @property
    def is_line(self) -> bool:
        """Whether the whole rule is one line in a plane, so that `line` needs no arguments."""
        planar = len(self.contrasts) <= 1 and len(self.terms) == 1 + len(self.contrasts)
        return planar and (not self.contrasts or bool(self.form.weights.any()))

    @property
    def equation(self) -> str:
        """The line's equation if the rule is a line, or else the whole rule."""
        return self.line().equation if self.is_line else self.rule()

    def rule(self, most: int | None = None) -> str:
        """The rule written out, a line for each row, with only the `most` largest weights if that is given."""
        lines = []
        for row, (weights, bias) in enumerate(zip(self.form.weights, self.form.intercepts, strict=True)):
            cut = most is not None and len(self.terms) > most
            shown = np.argsort(-np.abs(weights), kind="stable")[:most] if cut else range(len(weights))
            text = sum_text([*((weights[index], self.terms[index]) for index in shown), (bias, "")])
            if cut:
                text += f" + ... ({len(self.terms) - len(shown):,} more terms)"
            if not self.contrasts:
                lines.append(f"{self.outcome} = {text}")
            elif len(self.contrasts) == 1:
                event = label_text(self.contrasts[0].positive)
                lines.append(f"{self.outcome} is {event} where {text} > {self.threshold:.7g}")
            else:
                lines.append(f"{self.contrasts[row]}: {text}")
        return "\n".join(lines)

    def tidy(self) -> pd.DataFrame:
        """``term`` and ``estimate``, and ``class`` if there are several classes."""
        return weights_frame(self.form, self.contrasts)

    def decision(self, data: FrameLike) -> Floats:
        """The equation's value on raw data; a column for each row of the boundary if there are several."""
        values = self.term_values(as_frame(data), True) @ self.form.weights.T + self.form.intercepts
        return values[:, 0] if len(self.contrasts) <= 1 else values

    def line(
        self,
        x: str | None = None,
        y: str | None = None,
        *,
        at: Mapping[str, Any] | None = None,
        contrast: ContrastChoice = None,
    ) -> Line:
        """The boundary in the plane of two terms, or the fitted line against one.

        Parameters
        ----------
        x, y
            Terms for the axes. In regression the outcome is on y, and only `x` is given.
        at
            Values for other columns or terms. Any that are not given are held at their training means.
        contrast
            With several classes: one class (against the rest) or a pair.
        """
        axes = self._axes(x, y)
        combination = self.combination(contrast)
        weights, bias = combination @ self.form.weights, float(combination @ self.form.intercepts)
        held = self.held_values(axes, at)
        of_held = sum(float(weights[self.form.position[name]]) * value for name, value in held.items())
        constant = bias + of_held
        on_axes = [float(weights[self.form.position[name]]) for name in axes]
        if not self.contrasts:
            return Line(axes[0], self.outcome, on_axes[0], -1.0, constant, 0.0, self.half_width, held)
        if not any(on_axes):
            raise DataError(
                f"Both {quoted(axes)} have weight 0, so no boundary crosses their plane. Try others."
            )
        half_width = self.half_width if np.count_nonzero(combination) == 1 else None
        return Line(axes[0], axes[1], on_axes[0], on_axes[1], constant, self.threshold, half_width, held)

    def combination(self, contrast: ContrastChoice = None) -> Floats:
        """The multiples of the boundary's rows whose sum is the decision value for a class or pair."""
        rows = np.eye(len(self.form.weights))
        if contrast is None and len(rows) == 1:
            return rows[0]
        known: dict[Any, Floats] = {}
        for row, own in zip(rows, self.contrasts, strict=False):
            known[str(own)] = row
            if own.negative is not None:
                first, second = label_text(own.positive), label_text(own.negative)
                known |= {(first, second): row, (second, first): -row}
                if len(rows) == 1:
                    known |= {first: row, second: -row}
        if isinstance(contrast, tuple | list):
            key: Any = tuple(label_text(label) for label in contrast if label is not None)
            key = key[0] if len(key) == 1 else key
            if key not in known and len(set(key)) == 2 and all(label in known for label in key):
                return known[key[0]] - known[key[1]]  # where two one-vs-rest scores tie
        else:
            key = None if contrast is None else label_text(contrast)
        if key not in known:
            raise ArgumentError(
                f"contrast={contrast!r} does not name one boundary. Give a pair of classes, or one of "
                f"{quoted(self.contrasts, 10)}."
            )
        return known[key]

    def held_values(self, axes: tuple[str, ...], at: Mapping[str, Any] | None = None) -> dict[str, float]:
        """The value of every term that is not on an axis."""
        means = zip(self.terms, self.means.tolist(), strict=True)
        held = {name: mean for name, mean in means if name not in axes}
        at = {str(name): value for name, value in (at or {}).items()}
        columns = {source for name in held for source in self.sources.get(name, (name,))}
        for name in at:
            if name not in held and name not in columns:
                reason = "it is on an axis." if name in axes else suggestion(name, {*held, *columns})
                raise ArgumentError(f'at= cannot hold "{name}": {reason}')
        derived = [name for name in held if name not in at and at.keys() & set(self.sources.get(name, ()))]
        if derived:
            given = pd.DataFrame([{name: value for name, value in at.items() if name in columns}])
            values = self.term_values(given, False)
            for name in derived:
                held[name] = float(values[0, self.form.position[name]])
                if np.isnan(held[name]):
                    remedy = f"Set {quoted(self.sources[name])}."
                    raise ArgumentError(f'at= does not give "{name}" a value. {remedy}')
        for name in held.keys() & at.keys():
            check_number(f"at[{name!r}]", at[name] + 0 if isinstance(at[name], bool) else at[name])
            held[name] = float(at[name])
        return held

    def _axes(self, x: str | None, y: str | None) -> tuple[str, ...]:
        wanted = 2 if self.contrasts else 1
        given = (str(name) for name in (x, y) if name is not None)
        axes = tuple(name for name in given if self.contrasts or name != self.outcome)
        if len(self.terms) == wanted and len(axes) < wanted:
            rest = tuple(name for name in self.terms if name not in axes)
            axes = (*rest, *axes) if x is None else (*axes, *rest)
        if len(self.terms) < wanted:  # a cut point on one predictor is a vertical line
            raise UnsupportedError(f"With one predictor the boundary is a point, not a line: {self.rule()}.")
        if len(set(axes)) != wanted:
            call = "line(x, y)" if self.contrasts else "line(x)"
            raise ArgumentError(
                f"This boundary has {len(self.terms):,} terms ({quoted(self.terms)}), so it is not one line. "
                f"Choose the axes with {call}; the other terms are held at their means, or at=."
            )
        for name in axes:
            if name not in self.form.position:
                raise ArgumentError(f'The boundary has no term "{name}". {suggestion(name, self.terms)}')
        moving = {source for name in axes for source in self.sources.get(name, (name,))}
        tied = [name for name in self.terms if name not in axes and moving & set(self.sources.get(name, ()))]
        if tied and any(name not in self.sources for name in axes):
            raise UnsupportedError(
                f"The boundary is curved in the plane of {quoted(axes)}, since {quoted(tied)} cannot be held "
                "while they vary. Draw it with plot_boundary()."
            )
        return axes

    def _sections(self) -> list[str | pd.DataFrame]:
        sections: list[str | pd.DataFrame] = ["Boundary in the data's own units"]
        if self.is_line:
            line = self.line()
            sections.append(line.equation)
            if self.half_width:
                word = "margin" if self.contrasts else "tube edge"
                sections += [f"  {word}: {margin.equation}" for margin in line.margins]
        if self.contrasts or not self.is_line:
            sections.append(self.rule(_PRINTED_TERMS))
        if self.half_width and not self.contrasts and not self.is_line:
            sections.append(f"The tube reaches {self.half_width:.7g} to each side.")
        if self.holds_within:
            ranges = [f"{name} {low:.4g} to {high:.4g}" for name, (low, high) in self.holds_within.items()]
            sections.append(f"Values are clipped outside these ranges: {', '.join(ranges[:_PRINTED_TERMS])}.")
        return sections
