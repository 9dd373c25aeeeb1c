"""What one panel of a boundary plot shows: regions, lines, margins and a band."""

from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from svmstat.arrays import Floats
from svmstat.errors import ArgumentError, collect_warnings, quoted
from svmstat.geometry.boundary import ContrastChoice
from svmstat.inference.result import Inference
from svmstat.plots.contours import Grid, class_leads, pieces
from svmstat.plots.inputs import class_names
from svmstat.plots.slices import Slice
from svmstat.tables.levels import label_text
from svmstat.workflows.fitted import FittedWorkflow


class Traced(NamedTuple):
    """Tables of ``x``, ``y``, ``piece`` and ``panel``. Regions also have ``predicted``."""

    regions: pd.DataFrame
    lines: pd.DataFrame
    margins: pd.DataFrame
    band: pd.DataFrame


@dataclass(frozen=True)
class Panel:
    """A slice of a fit. `contrast` is the position of the one decision value to show, if not the whole rule."""

    name: str
    part: Slice
    contrast: int | None
    intervals: Inference | None

    def trace(self, grid: Grid) -> Traced:
        model, names = self.part.fit.model, class_names(self.part.fit)
        points = grid.points()
        scores = self.part.scores(*points)
        fields: dict[str, Floats]
        if self.contrast is None:
            codes, lead = class_leads(model, scores)
            present = np.unique(codes[codes >= 0])
            fields = {names[code]: np.where(codes == code, lead, -lead) for code in present}
        else:
            positive, negative = model.task.contrasts[self.contrast]
            fields = {label_text(positive): scores.decision[:, self.contrast]}
            if negative is not None:
                fields[label_text(negative)] = -scores.decision[:, self.contrast]
        regions = [
            pieces(grid.between(field, 0, np.inf), panel=self.name, predicted=name)
            for name, field in fields.items()
        ]
        # The last region's edges all belong to other regions too.
        edged = list(fields.values())[: max(len(fields) - 1, 1)]
        lines = [line for field in edged for line in grid.lines(field, 0)]
        margins, band = [], []
        if self.contrast is not None or len(names) == 2:
            if model.spec.loss.has_margin:
                margins = grid.lines(scores.decision[:, self.contrast or 0], -1, 1)
            if self.intervals is not None:
                band = self._band(self.intervals, grid)
        paths_by_kind = (pieces(paths, panel=self.name) for paths in (lines, margins, band))
        return Traced(pd.concat(regions), *paths_by_kind)

    def sides(self, frame: pd.DataFrame, truth: pd.Categorical) -> tuple[np.ndarray, np.ndarray]:
        """Which rows this panel draws, and which of them the fit gets wrong."""
        fit = self.part.fit
        scores, known = fit.scores(frame), ~pd.isna(truth)
        if self.contrast is None:
            codes = np.asarray(scores.codes)
            said = pd.Index(truth.categories).get_indexer(class_names(fit))[codes]
            return known, (codes >= 0) & (said != truth.codes)
        positive, negative = fit.task.contrasts[self.contrast]
        is_positive, decision = truth == label_text(positive), scores.decision[:, self.contrast]
        drawn = known if negative is None else is_positive | (truth == label_text(negative))
        return drawn, np.where(is_positive, decision <= 0, decision > 0)

    def _band(self, intervals: Inference, grid: Grid) -> list[Floats]:
        """Where the decision value's interval holds zero. The ratio is smooth, so a thin band is not lost."""
        contrast = None if self.contrast is None else str(self.part.fit.task.contrasts[self.contrast])
        coarse = Grid(*(np.linspace(axis[0], axis[-1], min(len(axis), 100)) for axis in (grid.x, grid.y)))
        with collect_warnings(), np.errstate(divide="ignore", invalid="ignore"):
            table = intervals.decision(self.part.rows(*coarse.points()), contrast=contrast)
            ratio = table["estimate"] / (table["conf_high"] - table["estimate"])
        return coarse.between(ratio.to_numpy(), -1, 1)


def contrast_positions(fit: FittedWorkflow, contrast: ContrastChoice) -> list[int | None]:
    """The decision values that `contrast` names; [None] for the whole rule."""
    contrasts = fit.task.contrasts
    if contrast is None:
        return [None]
    wanted = {label_text(label) for label in (contrast if isinstance(contrast, tuple | list) else [contrast])}
    sides = [{label_text(label) for label in own if label is not None} for own in contrasts]
    named = (wanted <= own or wanted == {str(one)} for own, one in zip(sides, contrasts, strict=True))
    chosen: list[int | None] = list(compress(range(len(contrasts)), named))
    if not chosen and wanted == {"each"}:
        chosen = list(range(len(contrasts)))
    if not chosen:
        remedy = f'Give "each" or one of {quoted(contrasts, 10)}.'
        raise ArgumentError(f"contrast={contrast!r} is not a boundary of this fit. {remedy}")
    return [None] if len(contrasts) == 1 else chosen
