"""One description of an object, shown as text in a terminal and as HTML in a notebook."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_TABLE_STYLE: dict[str, Any] = {"index": False, "max_rows": 60, "float_format": "{:.7g}".format}


def keywords(values: Mapping[str, Any], defaults: Mapping[str, Any] | None = None) -> list[str]:
    """``name=value`` for each argument that is not at its default."""
    return [f"{name}={value!r}" for name, value in values.items() if not defaults or value != defaults[name]]


class Shown:
    """A base for public objects. Dataclasses that use it need ``repr=False``."""

    def _sections(self) -> list[str | pd.DataFrame]:
        """A heading, then paragraphs and tables."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(
            part if isinstance(part, str) else part.to_string(**_TABLE_STYLE) for part in self._sections()
        )

    def _repr_html_(self) -> str:
        heading, *rest = self._sections()
        body = "".join(
            f'<div style="white-space:pre-wrap">{escape(part)}</div>'
            if isinstance(part, str)
            else part.to_html(border=0, **_TABLE_STYLE)
            for part in rest
        )
        # The classes keep MathJax from reading a dollar sign in a column name as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><strong>{escape(str(heading))}</strong>{body}</div>'
        )


@dataclass(frozen=True, repr=False)
class Sections(Shown):
    """A heading, paragraphs and tables that only need to be shown."""

    sections: tuple[str | pd.DataFrame, ...]

    def _sections(self) -> list[str | pd.DataFrame]:
        return list(self.sections)
