"""The transform behind logs, roots and power transformations."""

from dataclasses import dataclass
from typing import Any, Literal, assert_never

import numpy as np

from svmstat.arrays import Floats, densify, is_sparse, stored, with_stored
from svmstat.errors import quoted, warn
from svmstat.preprocessing.transforms.base import ByColumn, Origin
from svmstat.tables.blocks import Numeric
from svmstat.tables.table import Table
from svmstat.threads import map_threads, slices

Function = Literal["log", "signed_log", "sqrt", "box_cox", "yeo_johnson"]

NEAR_ZERO = 0.001
"""recipes takes a power this close to zero to mean the log."""
_TILE_CELLS = 1 << 16
_KEEP_SPARSE = "step_log(offset=1) and step_sqrt() keep sparse counts sparse."


def box_cox_of_log(logs: Floats, power: Any) -> Floats:
    is_log = np.abs(power) < NEAR_ZERO
    return np.where(is_log, logs, np.expm1(power * logs) / np.where(is_log, 1.0, power))


def yeo_johnson(values: Floats, power: Any) -> Floats:
    return np.sign(values) * box_cox_of_log(np.log1p(np.abs(values)), np.where(values < 0, 2 - power, power))


def _log_of_inverse(values: Floats, power: Any) -> Floats:
    is_log = np.abs(power) < NEAR_ZERO
    return np.where(is_log, values, np.log1p(np.maximum(power * values, -1)) / np.where(is_log, 1.0, power))


@dataclass(frozen=True, eq=False)
class Elementwise(ByColumn):
    """One function of each value. `parameters` holds each column's base or power.

    A value outside the function's domain becomes missing, with a warning.
    """

    function: Function
    parameters: Floats
    offset: float = 0.0

    def outside(self, values: Floats) -> np.ndarray:
        """Which values the function is not defined for."""
        if self.function in ("log", "box_cox"):
            return values <= -self.offset
        return values < (0 if self.function == "sqrt" else -np.inf)

    def of(self, values: Floats, parameters: Any) -> Floats:
        with np.errstate(all="ignore"):
            match self.function:
                case "log":
                    logs = np.log(values + self.offset if self.offset else values)
                    is_natural = np.all(parameters == np.e)
                    return logs if is_natural else np.divide(logs, np.log(parameters), out=logs)
                case "signed_log":
                    return np.sign(values) * np.log(np.maximum(np.abs(values), 1)) / np.log(parameters)
                case "sqrt":
                    return np.sqrt(values)
                case "box_cox":
                    return box_cox_of_log(np.log(values), parameters)
                case "yeo_johnson":
                    return yeo_johnson(values, parameters)
        assert_never(self.function)

    def apply(self, table: Table) -> Table:
        matrix = table.matrix(self.columns)
        if is_sparse(matrix) and self.of(np.zeros(len(self.columns)), self.parameters).any():
            matrix = densify(matrix, _KEEP_SPARSE)
        values = stored(matrix)
        result = (
            self.of(values, self.parameters[matrix.indices]) if is_sparse(matrix) else self._of_tiles(values)
        )
        if (outside := self.outside(values)).any():
            result[outside] = np.nan
            places = np.unique(matrix.indices[outside] if is_sparse(matrix) else outside.nonzero()[1])
            warn(
                f"{quoted(self.columns[place] for place in places)}: values such as {values[outside][0]:g} "
                f"have no {self.function.replace('_', '-')}, so they count as missing."
            )
        return table.replace(Numeric(self.columns, with_stored(matrix, result)))

    def _of_tiles(self, values: Floats) -> Floats:
        result = np.empty_like(values)
        tiles = slices(len(values), max(_TILE_CELLS // values.shape[1], 64))
        map_threads(
            lambda rows: np.copyto(result[rows], self.of(values[rows], self.parameters)), tiles, values.size
        )
        return result

    @property
    def nonlinear_outputs(self) -> tuple[str, ...]:
        return self.columns

    def origin(self, column: str) -> Origin | None:
        if column not in self.position:
            return None
        name, parameter = str(self.function), self.parameters[self.position[column]]
        after = f" {'+' if self.offset > 0 else '-'} {abs(self.offset):.7g}" if self.offset else ""
        if name in ("box_cox", "yeo_johnson"):
            after = f", {parameter:.7g}"
        elif name.endswith("log") and parameter in (2, 10):
            name += f"{parameter:g}"
        elif name.endswith("log") and parameter != np.e:
            after += f", {parameter:.7g}"
        return Origin((column,), lambda inputs: f"{name}({inputs[0]}{after})")

    def invert(self, column: str, values: Floats) -> Floats:
        """A value that the function never reaches goes to the nearest end of the domain."""
        if column not in self.position:
            return values
        parameter = self.parameters[self.position[column]]
        with np.errstate(all="ignore"):
            match self.function:
                case "log":
                    return parameter**values - self.offset
                case "signed_log":
                    return np.sign(values) * parameter ** np.abs(values)
                case "sqrt":
                    return np.maximum(values, 0) ** 2
                case "box_cox":
                    return np.exp(_log_of_inverse(values, parameter))
                case "yeo_johnson":
                    power = np.where(values < 0, 2 - parameter, parameter)
                    return np.sign(values) * np.expm1(_log_of_inverse(np.abs(values), power))
        assert_never(self.function)
