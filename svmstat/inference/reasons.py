"""Why a term has no p-value or no interval: as a label for a table, and as a note with the remedy."""

from enum import IntEnum

import numpy as np

from svmstat.errors import counted, quoted
from svmstat.geometry.boundary import Boundary

MOST_TESTED_TERMS = 2_000


class Reason(IntEnum):
    """The last two are for a term that has a test. The rest are why it has none."""

    NONE = 0
    CONSTANT = 1
    ALIASED = 2
    FEW_ROWS = 3
    SEPARATED = 4
    CROWDED = 5
    PAST_LIMIT = 6
    EXACT_FIT = 7
    HIDDEN = 8
    ADJUSTED = 9


LABELS = {
    Reason.NONE: "",
    Reason.CONSTANT: "constant",
    Reason.ALIASED: "aliased",
    Reason.FEW_ROWS: "too few rows",
    Reason.SEPARATED: "separation",
    Reason.CROWDED: "too many terms",
    Reason.PAST_LIMIT: "too many terms",
    Reason.EXACT_FIT: "exact fit",
    Reason.HIDDEN: "effect hidden",
    Reason.ADJUSTED: "adjusted",
}
_CAUSES = {
    Reason.CONSTANT: "Such a term has one value in all the rows compared. step_zv() removes one that never varies.",
    Reason.ALIASED: (
        "Such a term is a combination of others, as a factor's indicators are when every level has one, or "
        "some have no rows. Remove a redundant column or unused level, or use step_dummy()."
    ),
    Reason.FEW_ROWS: (
        "Only a handful of rows, or a handful expected of one class, tell such a term from the others. Merge rare "
        "levels with step_other(), put a common level first, transform a long tail, or give more rows."
    ),
    Reason.SEPARATED: (
        "These terms set apart rows that are all of one class, so an effect may be strong but cannot be measured. "
        "Merge levels, keep fewer terms, or give more rows."
    ),
    Reason.CROWDED: (
        "A test needs more rows than terms, in each class. Keep fewer terms, or use term_stability()."
    ),
    Reason.PAST_LIMIT: f"The limit for tests is {MOST_TESTED_TERMS:,} terms. Keep fewer, or use term_stability().",
    Reason.EXACT_FIT: (
        "The terms give the outcome exactly, so there is no noise to judge by. Remove any that is made from it."
    ),
    Reason.HIDDEN: (
        "Such a term matters, but its weight in this fit is too uncertain to show it, or has the other sign. "
        "A low cost, a penalty of L1 or step_pca() can do that."
    ),
}
ADJUSTED_NOTE = (
    "An adjusted interval had one end moved across zero, to agree with the test of whether its term matters."
)
UNTESTED_SLOPE_NOTE = "The slope has no test, so its interval is made to reach zero."


def reason_notes(reasons: np.ndarray, boundary: Boundary) -> list[str]:
    """A note for each cause of a gap in the table. `reasons` has a row for each contrast and a column for each term."""
    notes = []
    for reason, cause in _CAUSES.items():
        if (found := reasons == reason).any():
            missing = "interval" if reason == Reason.HIDDEN else "p-value or interval"
            notes.append(f"No {missing} is given for {_named(found, boundary)} ({LABELS[reason]}). {cause}")
    return notes


def _named(found: np.ndarray, boundary: Boundary) -> str:
    rows, columns = np.flatnonzero(found.any(axis=1)), np.flatnonzero(found.any(axis=0))
    terms = quoted(boundary.terms[column] for column in columns)
    if not found[np.ix_(rows, columns)].all():
        return f"{counted(int(found.sum()), 'weight')}, of {terms}"
    if len(columns) == len(boundary.terms) > 1:
        terms = "any term"
    return (
        terms if len(rows) == len(found) else f"{terms} in {quoted(boundary.contrasts[row] for row in rows)}"
    )
