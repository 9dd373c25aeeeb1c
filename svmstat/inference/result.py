"""The result of `infer`: estimates with their spread, as tables and as a band."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from svmstat.arrays import Floats
from svmstat.display import Shown
from svmstat.errors import ArgumentError, UnsupportedError, check_number, counted
from svmstat.geometry.boundary import Boundary, ContrastChoice
from svmstat.geometry.line import Line
from svmstat.inference.fieller import Roots, band_polygons, plausible
from svmstat.tables.frames import FrameLike, as_frame
from svmstat.tables.levels import label_text
from svmstat.threads import slices

_TILE_CELLS = 1 << 22


class Spread(NamedTuple):
    """How the weights vary from sample to sample.

    Attributes
    ----------
    root
        (m, contrasts, terms + 1) deviations, with the bias last, whose products sum to the covariances.
        Any linear function of the weights has the same function of these as its deviations.
    threshold_root
        (m,) the same for a threshold that calibration moved.
    df
        The degrees of freedom of Student's t.
    replicates
        A bootstrap's refitted weights, shaped like `root`.
    """

    root: Floats
    threshold_root: Floats
    df: float
    replicates: Floats | None = None


@dataclass(frozen=True, repr=False)
class InferenceSummary(Shown):
    """The printable report that `Inference.summary` makes."""

    sections: tuple[str | pd.DataFrame, ...]

    def _sections(self) -> list[str | pd.DataFrame]:
        return list(self.sections)


@dataclass(frozen=True, eq=False, repr=False)
class Inference(Shown):
    """Standard errors and confidence intervals for a linear fit, in the data's own units.

    Attributes
    ----------
    boundary
        The estimates.
    method
        "sandwich" or "bootstrap".
    conf_level
        The level that the methods use unless they are given another.
    notes
        Reasons to doubt the intervals.
    """

    boundary: Boundary
    method: Literal["sandwich", "bootstrap"]
    spread: Spread
    conf_level: float
    model: str
    n_rows: int
    notes: tuple[str, ...] = ()

    def tidy(self, *, conf_level: float | None = None) -> pd.DataFrame:
        """The weights and "Bias", with ``class`` first if there are more than two classes.

        Returns
        -------
        DataFrame
            ``term``, ``estimate``, ``std_error``, ``statistic``, ``p_value``, ``conf_low``, ``conf_high``.
        """
        table = self.boundary.tidy()
        error = np.sqrt(np.einsum("mkj,mkj->kj", self.spread.root, self.spread.root)).ravel()
        return table.assign(**self._columns(table["estimate"].to_numpy(), error, conf_level))

    def line(
        self,
        x: str | None = None,
        y: str | None = None,
        *,
        at: Mapping[str, Any] | None = None,
        contrast: ContrastChoice = None,
        conf_level: float | None = None,
    ) -> pd.DataFrame:
        """The columns of `tidy` for the "slope" and "intercept" of ``boundary.line(x, y, at=, contrast=)``.

        A classifier's slope and intercept are ratios of weights, so their intervals are Fieller's: uneven,
        and from -inf to inf if the line may be vertical. ``statistic`` and ``p_value`` test the numerator,
        which agrees with the interval. ``std_error`` is the delta method's.
        """
        line, weights, root = self._plane(x, y, at, contrast)
        sets = self._ratio_sets(weights, root, conf_level)
        estimate, above, above_root = np.array([line.slope, line.intercept]), weights[::2], root[:, ::2]
        with np.errstate(divide="ignore", invalid="ignore"):
            error = np.linalg.norm(above_root + root[:, 1:2] * estimate, axis=0) / abs(weights[1])
            statistic = -np.sign(weights[1]) * above / np.linalg.norm(above_root, axis=0)
        columns = {"term": ["slope", "intercept"], "estimate": estimate, "std_error": error}
        columns |= {"statistic": statistic, "p_value": self._p_value(statistic)}
        low, high = (sets.low, sets.high) if sets.bounded else (-np.inf, np.inf)
        return pd.DataFrame(columns | {"conf_low": low, "conf_high": high})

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
        _, weights, root = self._plane(x, y, at, contrast)
        return band_polygons(weights, root, self._critical(conf_level), np.array([xlim, ylim], dtype=float))

    def decision(
        self, data: FrameLike, *, contrast: ContrastChoice = None, conf_level: float | None = None
    ) -> pd.DataFrame:
        """The columns of `tidy` for the equation's value at each raw row, less any calibrated threshold.

        Where the interval holds 0, the row may lie on either side of the true boundary. In regression this is
        an interval for the fitted value, and not for a new observation.
        """
        frame = as_frame(data)
        weights, root = self._combined(contrast)
        values = self.boundary.term_values(frame, True)
        error = np.empty(len(frame))
        for rows in slices(len(frame), _TILE_CELLS // len(root)):
            error[rows] = np.linalg.norm(values[rows] @ root[:, :-1].T + root[:, -1], axis=1)
        estimate = values @ weights[:-1] + weights[-1]
        return pd.DataFrame({"estimate": estimate, **self._columns(estimate, error, conf_level)}, frame.index)

    def covariance(self) -> pd.DataFrame:
        """The covariance matrix of the rows of `tidy`."""
        root = self.spread.root.reshape(len(self.spread.root), -1)
        return pd.DataFrame(root.T @ root, self._labels, self._labels)

    def replicates(self) -> pd.DataFrame:
        """A bootstrap's weights: a row for each resample and a column for each row of `tidy`."""
        if self.spread.replicates is None:
            raise UnsupportedError('The sandwich refits nothing. Use infer(fit, method="bootstrap").')
        return pd.DataFrame(self.spread.replicates.reshape(-1, len(self._labels)), columns=self._labels)

    def summary(self) -> InferenceSummary:
        """A table in the style of statsmodels, with the line if the boundary is one, and any cautions."""
        boundary, tail = self.boundary, (1 - self.conf_level) / 2
        names = {"estimate": "coef", "std_error": "std err", "statistic": "t", "p_value": "P>|t|"}
        names |= {"conf_low": f"[{tail:g}", "conf_high": f"{1 - tail:g}]"}
        how = "sandwich (HC3)"
        if self.method == "bootstrap":
            how = f"bootstrap, {counted(len(self.spread.root), 'resample')}"
        facts = {"Model": self.model, "Outcome": boundary.outcome}
        if len(boundary.contrasts) == 1:
            facts["Event"] = label_text(boundary.contrasts[0].positive)
        facts |= {"Rows": f"{self.n_rows:,}", "Covariance": how, "Df": f"{self.spread.df:,.0f}"}
        sections: list[str | pd.DataFrame] = ["Weights in the data's own units"]
        sections += ["\n".join(f"{name + ':':<12}{value}" for name, value in facts.items())]
        sections += [_rounded(self.tidy()).rename(columns=names)]
        if boundary.is_line and boundary.contrasts:
            line, weights, root = self._plane(None, None, None, None)
            sections += [f"\nThe line {line.equation}", _rounded(self.line()).rename(columns=names)]
            if not (sets := self._ratio_sets(weights, root, None)).bounded:
                text = f'The weight of "{line.y}" may be zero, so the line may be vertical.'
                if np.isfinite(sets.low[0]) and sets.low[0] < sets.high[0]:
                    text += f" The data only rule out slopes from {sets.low[0]:.4g} to {sets.high[0]:.4g}."
                sections.append(text)
        return InferenceSummary((*sections, *self.notes))

    def _sections(self) -> list[str | pd.DataFrame]:
        return self.summary()._sections()

    @cached_property
    def _labels(self) -> pd.Index:
        table = self.boundary.tidy()
        return table.set_index([name for name in ("class", "term") if name in table]).index

    def _combined(self, contrast: ContrastChoice) -> tuple[Floats, Floats]:
        """The weights, bias last, of the function that is zero on one boundary; and their root."""
        form, combination = self.boundary.form, self.boundary.combination(contrast)
        weights = combination @ np.c_[form.weights, form.intercepts - self.boundary.threshold]
        root = combination @ self.spread.root
        root[:, -1] -= combination.sum() * self.spread.threshold_root
        return weights, root

    def _plane(
        self, x: str | None, y: str | None, at: Mapping[str, Any] | None, contrast: ContrastChoice
    ) -> tuple[Line, Floats, Floats]:
        """The line, its weights on (x, y, 1), and their root."""
        line = self.boundary.line(x, y, at=at, contrast=contrast)
        weights, root = self._combined(contrast)
        position = self.boundary.form.position
        onto = np.zeros((len(weights), 3))
        onto[position[line.x], 0] = onto[-1, 2] = 1
        onto[[position[name] for name in line.held], 2] = list(line.held.values())
        if self.boundary.contrasts:
            onto[position[line.y], 1] = 1
            return line, weights @ onto, root @ onto
        return line, weights @ onto - [0, 1, 0], root @ onto

    def _ratio_sets(self, weights: Floats, root: Floats, conf_level: float | None) -> Roots:
        return plausible(weights[::2], weights[1], root[:, ::2], root[:, 1], self._critical(conf_level))

    def _columns(self, estimate: Floats, error: Floats, conf_level: float | None) -> dict[str, Floats]:
        reach = self._critical(conf_level) * error
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = estimate / error
        columns = {"std_error": error, "statistic": statistic, "p_value": self._p_value(statistic)}
        return columns | {"conf_low": estimate - reach, "conf_high": estimate + reach}

    def _critical(self, conf_level: float | None) -> float:
        from scipy.special import stdtrit

        level = self.conf_level if conf_level is None else checked_level(conf_level)
        return float(stdtrit(self.spread.df, (1 + level) / 2))

    def _p_value(self, statistic: Floats) -> Floats:
        from scipy.special import stdtr

        return 2 * stdtr(self.spread.df, -np.abs(statistic))


def checked_level(conf_level: float) -> float:
    check_number("conf_level", conf_level, above=0)
    if conf_level >= 1:
        raise ArgumentError(f"conf_level={conf_level!r} cannot be used. Give a share below 1, such as 0.95.")
    return float(conf_level)


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    styles = dict.fromkeys(["estimate", "std_error", "conf_low", "conf_high"], "{:.5g}")
    styles |= {"statistic": "{:.3f}", "p_value": "{:.3f}"}
    return table.assign(**{name: table[name].map(style.format) for name, style in styles.items()})
