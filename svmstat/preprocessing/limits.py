"""How many columns a step may make."""

from svmstat.errors import LimitError

MAX_TERMS = 50_000
"""New columns from one `step_dummy`, `step_poly` or `step_interact`."""
MAX_WORDS = 5_000_000
"""Distinct tokens or n-grams in one column."""
MAX_NEW_CELLS = 500_000_000
"""Values that one step may add to the training data (4 GB)."""


def check_terms(count: int, remedy: str, most: int = MAX_TERMS) -> None:
    if count > most:
        raise LimitError(f"It would make at least {count:,} terms; the limit is {most:,}. {remedy}")


def check_cells(rows: int, columns: int, remedy: str) -> None:
    if rows * columns > MAX_NEW_CELLS:
        raise LimitError(
            f"It would make {rows:,} x {columns:,} values; the limit is {MAX_NEW_CELLS:,} cells. {remedy}"
        )
