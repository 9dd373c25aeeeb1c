"""The parts that a page is made of. They hold plain text, which the template escapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import plotnine as p9


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"
    text: str
    style: str = ""
    """The name of a class in the style sheet."""


@dataclass(frozen=True)
class Code:
    kind: ClassVar[str] = "code"
    heading: str
    text: str


@dataclass(frozen=True)
class TextTable:
    """A table. Its first `labels` columns are words, and the rest are numbers."""

    kind: ClassVar[str] = "rows"
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1


@dataclass(frozen=True, eq=False)
class Figure:
    kind: ClassVar[str] = "figure"
    name: str
    plot: p9.ggplot
    description: str
    half: bool = False
    """Whether it is small enough to stand beside another."""


Block: TypeAlias = Text | Code | TextTable | Figure


@dataclass(frozen=True)
class Section:
    heading: str
    blocks: Sequence[Block]
