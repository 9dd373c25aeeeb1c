"""The result of a parity check, and how two sets of numbers become its rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from svmstat.display import Shown
from svmstat.errors import counted, quoted

if TYPE_CHECKING:
    from svmstat.workflows.fitted import FittedWorkflow

Verdict = Literal["passed", "tie", "failed", "not checked"]

_MOST_LISTED = 6


class Row(NamedTuple):
    """One comparison. `note` says why it is a tie, failed or was not checked."""

    stage: str
    item: str
    svmstat: Any = None
    r: Any = None
    gap: float = np.nan
    limit: float = np.nan
    verdict: Verdict = "not checked"
    note: str = ""

    @property
    def is_unconfirmed(self) -> bool:
        """Whether the gap is past its limit, for a reason on R's side. A stage that R lacks has no limit."""
        return self.verdict == "not checked" and not np.isnan(self.limit)


def compare(
    stage: str,
    name: Callable[..., str] | Sequence[str],
    ours: Any,
    theirs: Any,
    limit: Any,
    *,
    shortfall: str = "",
) -> list[Row]:
    """A row for each value or, if there are many, for the one nearest to or furthest past its limit.

    `name` lists the values, or makes a name from an index. Two missing values agree. A `shortfall` says why
    R's side is known to be inexact, and then a gap past the limit is "not checked".
    """
    ours, theirs = np.asarray(ours, dtype=float), np.asarray(theirs, dtype=float)
    if ours.shape != theirs.shape:
        return [same(stage, "size", ours.shape, theirs.shape)]
    limit = np.broadcast_to(np.nan_to_num(limit), ours.shape)
    with np.errstate(invalid="ignore", divide="ignore"):
        equal = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
        gap = np.where(equal, 0.0, np.nan_to_num(np.abs(ours - theirs), nan=np.inf, posinf=np.inf))
        strain = np.where(equal, 0.0, gap / limit)
    many = ours.size > _MOST_LISTED
    rows = []
    for flat in [int(strain.argmax())] if many else range(ours.size):
        at = np.unravel_index(flat, ours.shape)
        item = name(*at) if callable(name) else name[flat]
        item += f" (worst of {ours.size:,})" if many else ""
        mine, other, apart, allowed = map(float, (ours[at], theirs[at], gap[at], limit[at]))
        verdict: Verdict = "passed" if apart <= allowed else "not checked" if shortfall else "failed"
        note = "" if verdict == "passed" else shortfall
        rows.append(Row(stage, item, mine, other, apart, allowed, verdict, note))
    return rows


def same(stage: str, item: str, ours: Any, theirs: Any, note: str = "") -> Row:
    """A row for two things that must be equal."""
    if ours == theirs:
        return Row(stage, item, ours, theirs, 0.0, 0.0, "passed")
    return Row(stage, item, ours, theirs, np.nan, 0.0, "failed", note)


def different_names(stage: str, ours: Sequence[str], theirs: Sequence[str]) -> list[Row]:
    """A failed row if the two sides do not have the same names."""
    only_ours, only_theirs = sorted(set(ours) - set(theirs)), sorted(set(theirs) - set(ours))
    if not only_ours and not only_theirs:
        return []
    return [same(stage, "on one side only", quoted(only_ours, 3), quoted(only_theirs, 3))]


@dataclass(frozen=True, repr=False)
class Parity(Shown):
    """What `check_parity` found.

    Attributes
    ----------
    rows
        The comparisons; see `table`.
    conclusive
        Whether the final result, such as the predictions, could be compared.
    notes
        What R's default settings give, and why.
    script
        The R text that was run, for a fit.
    versions
        The versions of R and its packages.
    fit
        The fitted workflow that was checked, if any.
    """

    rows: tuple[Row, ...]
    conclusive: bool
    notes: tuple[str, ...] = ()
    script: str | None = None
    versions: dict[str, str] = field(default_factory=dict)
    fit: FittedWorkflow | None = field(default=None, compare=False)

    @property
    def verdict(self) -> Literal["passed", "failed", "not checked"]:
        """Failed if any stage did, not checked if R could not confirm the final result, else passed."""
        if any(row.verdict == "failed" for row in self.rows):
            return "failed"
        return "passed" if self.conclusive else "not checked"

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    def __bool__(self) -> bool:
        return self.passed

    def table(self) -> pd.DataFrame:
        """``stage``, ``item``, ``svmstat``, ``r``, ``gap``, ``limit``, ``verdict`` and ``note``.

        A stage with many values shows the worst. A verdict is "passed", "tie", "failed" or "not checked".
        """
        table = pd.DataFrame(self.rows, columns=Row._fields, dtype=object)
        return table.astype({"gap": float, "limit": float} | dict.fromkeys(("stage", "item", "verdict"), str))

    def _sections(self) -> list[str | pd.DataFrame]:
        heading = f"Parity with R: {self.verdict}"
        skipped = {row.stage for row in self.rows if row.verdict == "not checked"}
        if self.verdict == "failed":
            heading += f", first at {next(row.stage for row in self.rows if row.verdict == 'failed')}"
        elif self.passed and skipped:
            heading += f", with {counted(len(skipped), 'stage')} not checked"
        cells = [
            (row.stage, row.item, *map(_shown, row[2:4]), *(_shown(x, 2) for x in row[4:6]), row.verdict)
            for row in self.rows
        ]
        table = pd.DataFrame(cells, columns=["stage", "item", "svmstat", "R", "gap", "limit", "verdict"])
        reasons = dict.fromkeys(row.note for row in self.rows if row.note)
        listed = ("R", "tidymodels", "LiblineaR", "kernlab")
        used = ", ".join(f"{name} {self.versions[name]}" for name in listed if name in self.versions)
        return [heading, table, *reasons, *self.notes, *([used] if used else [])]


def _shown(value: Any, digits: int = 7) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.{digits}g}"
    return "" if value is None else str(value)
