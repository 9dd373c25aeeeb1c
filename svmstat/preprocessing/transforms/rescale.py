"""The transform behind centring, scaling, normalizing and ranging."""

from dataclasses import dataclass

import numpy as np

from svmstat.arrays import Floats, Matrix, densify, rescale_columns, stored
from svmstat.geometry.linear_form import LinearForm
from svmstat.preprocessing.transforms.base import ByColumn, Origin
from svmstat.tables.blocks import Numeric
from svmstat.tables.table import Piece, Table
from svmstat.threads import map_threads, slices

_TILE_CELLS = 1 << 18
_KEEP_SPARSE = "step_scale() and step_range() keep sparse counts sparse."


@dataclass(frozen=True, eq=False)
class Rescale(ByColumn):
    """``(x - center) / scale`` for each column, then held within `clip` if that is given."""

    center: Floats
    scale: Floats
    clip: tuple[float, float] | None = None

    def apply(self, table: Table) -> Table:
        values = self._sparse(table) if table.is_sparse(self.columns) else self._dense(table)
        summary = None
        if all(piece.block.known_summary for piece in table.pieces(self.columns)) and not self.clip:
            # This saves a pass over the data.
            summary = table.summary(self.columns).rescaled(self.center, self.scale)
        return table.replace(Numeric(self.columns, values, known_summary=summary))

    def _dense(self, table: Table) -> Floats:
        pieces = table.pieces(self.columns)
        layout = stored(pieces[0].values).strides
        row_major = len(pieces) == 1 and layout[0] > layout[1]
        result = np.empty((len(table), len(self.columns)), order="C" if row_major else "F")

        def fill(tile: tuple[Piece, slice]) -> None:
            piece, rows = tile
            target = result[rows, piece.place]
            np.subtract(stored(piece.values)[rows], self.center[piece.place], out=target)
            target /= self.scale[piece.place]
            if self.clip:
                np.clip(target, *self.clip, out=target)

        tiles = [
            (piece, rows)
            for piece in pieces
            for rows in slices(len(table), max(_TILE_CELLS // (piece.place.stop - piece.place.start), 2048))
        ]
        map_threads(fill, tiles, result.size)
        return result

    def _sparse(self, table: Table) -> Matrix:
        values = table.matrix(self.columns)
        if self.center.any() or (self.clip and not self.clip[0] <= 0 <= self.clip[1]):
            values = densify(values, _KEEP_SPARSE)
        values = rescale_columns(values, self.center, self.scale)
        if self.clip:
            np.clip(stored(values), *self.clip, out=stored(values))
        return values

    def pull_back(self, form: LinearForm) -> LinearForm:
        own = [self.position.get(name, -1) for name in form.names]
        weights = form.weights / np.append(self.scale, 1.0)[own]
        return LinearForm(form.names, weights, form.intercepts - weights @ np.append(self.center, 0.0)[own])

    def origin(self, column: str) -> Origin | None:
        if column not in self.position:
            return None
        center, scale = self.center[self.position[column]], self.scale[self.position[column]]

        def label(inputs: list[str]) -> str:
            text = f"({inputs[0]} {'-' if center > 0 else '+'} {abs(center):.7g})" if center else inputs[0]
            return text if scale == 1 else f"({text} / {scale:.7g})"

        return Origin((column,), label)

    def invert(self, column: str, values: Floats) -> Floats:
        if column not in self.position:
            return values
        return values * self.scale[self.position[column]] + self.center[self.position[column]]

    def clipped(self) -> dict[str, tuple[float, float]]:
        return dict.fromkeys(self.columns, self.clip) if self.clip else {}
