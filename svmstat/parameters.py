"""The marker that leaves a model or step argument open for tuning."""

from __future__ import annotations

from dataclasses import dataclass

from svmstat.errors import ArgumentError


@dataclass(frozen=True, repr=False)
class Tune:
    """An argument whose value is yet to be chosen. `tune` makes one."""

    id: str | None = None

    def __repr__(self) -> str:
        return "tune()" if self.id is None else f"tune({self.id!r})"


def tune(id: str | None = None) -> Tune:
    """Mark a model or step argument for `tune_grid` to choose, as R's ``tune()`` does.

    Parameters
    ----------
    id : str, optional
        The parameter's name in grids and results. By default it is the argument's own name.

    Examples
    --------
    >>> tune("width")
    tune('width')
    """
    if id is not None and not (isinstance(id, str) and id):
        raise ArgumentError(
            f"tune({id!r}) cannot be used: its argument is a name. Give the values in tune_grid(grid=)."
        )
    return Tune(id)
