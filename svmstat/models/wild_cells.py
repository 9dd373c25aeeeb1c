"""Name the cell, where one wild value shapes a fit or puts its optimum out of reach."""

from collections.abc import Iterable

import numpy as np

from svmstat.arrays import Integers
from svmstat.errors import DataError
from svmstat.models.problem import ScaledProblem
from svmstat.models.specs import ModelSpec
from svmstat.solvers.far_rows import find_far_rows
from svmstat.tables.wild import warn_of_wild, wild_cells

_BEYOND_ANY_TAIL = 1e9


def note_wild_cells(spec: ModelSpec, scaled: ScaledProblem, supports: Iterable[Integers]) -> None:
    """`spec` is as it was asked for, and `supports` hold the rows that pull on each fit."""
    design = scaled.design
    if (table := design.table) is None:
        return
    outcome_counts = spec.mode == "regression" and (spec.scaled or not spec.loss.bounded)
    cells = wild_cells(table, [design.outcome] if outcome_counts else [])
    harm = "That row outweighs all the others, so the fit says little about them."
    if spec.scaled or spec.width == "scale":
        cells += wild_cells(table, design.terms)
        harm = "It decides how the model scales the column, so the fit can make little of the other values."
    elif not (spec.kernel and spec.kernel.bounded) and (found := wild_cells(table, design.terms)):
        support = np.concatenate(list(supports))
        cells += [cell for cell in found if np.isin(cell.rows, support).any()]
    warn_of_wild(table, cells, harm)


def refuse_far_cells(scaled: ScaledProblem) -> None:
    """For a fit that did not converge: raise if a far cell is the likely cause."""
    design = scaled.design
    if (scaled.kernel and scaled.kernel.bounded) or design.table is None:
        return
    if (far := find_far_rows(scaled.X, scaled.largest)) is None:
        return
    (row, column), ratio = far.farthest(), far.ratios.max()
    # Amounts of money that are mostly zero are far too, but an ordinary fit copes with those.
    if ratio >= _BEYOND_ANY_TAIL or wild_cells(design.table, [design.terms[column]]):
        raise DataError(
            f'"{design.terms[column]}" holds {design.X[row, column]:.15g} in {design.table.row_name(row)}, about '
            f"{ratio:.0e} times its usual size, and with such values the optimum cannot be reached in float64. "
            "Correct the cell, make it missing or drop the row."
        )
