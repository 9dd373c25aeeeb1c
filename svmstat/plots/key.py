"""One legend for the lines, bands and marks that a plot draws without a scale."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd
import plotnine as p9

from svmstat.plots.style import INK


class Mark(NamedTuple):
    """A fixed look, and its name in the legend."""

    label: str
    geom: Any
    look: dict[str, Any]

    def layer(self, data: pd.DataFrame, **changes: Any) -> Any:
        mapping = p9.aes() if self.geom is p9.geom_point else p9.aes(group="piece")
        return self.geom(mapping, data, show_legend=False, **(self.look | changes))

    def named(self, label: str) -> Mark:
        return self._replace(label=label)


BOUNDARY = Mark("Boundary", p9.geom_path, {"color": INK, "size": 0.8})
MARGIN = Mark("Margin", p9.geom_path, {"color": "#555555", "size": 0.45, "linetype": "dashed"})
BAND = Mark("Band", p9.geom_polygon, {"fill": INK, "alpha": 0.12})
ERROR = Mark("Misclassified", p9.geom_point, {"shape": "x", "color": INK, "size": 3.3, "stroke": 0.6})
SUPPORT = Mark(
    "Support vector", p9.geom_point, {"fill": "none", "color": "#555555", "size": 3.7, "stroke": 0.3}
)


class geom_key(p9.geom_blank):
    """Draws nothing in the panel, and each mark's own symbol in the legend."""

    DEFAULT_AES = {"alpha": 1}
    DEFAULT_PARAMS = p9.geom_blank.DEFAULT_PARAMS | {"marks": ()}

    @staticmethod
    def draw_legend(data: pd.Series, da: Any, lyr: Any) -> Any:
        mark = lyr.geom.params["marks"][int(data["alpha"])]
        return mark.geom.draw_legend(pd.Series(mark.geom.DEFAULT_AES | mark.look), da, lyr)


def key(marks: Sequence[Mark]) -> list[Any]:
    """The legend. It rides on the alpha scale, whose values here are positions in `marks`."""
    if not marks:
        return []
    labels = [mark.label for mark in marks]
    return [
        geom_key(p9.aes(alpha="mark"), pd.DataFrame({"mark": labels}), inherit_aes=False, marks=tuple(marks)),
        p9.scale_alpha_manual(values=range(len(marks)), limits=labels, name=""),
        p9.guides(alpha=p9.guide_legend(order=9, theme=p9.theme(legend_title=p9.element_blank()))),
    ]


def band_mark(conf_level: float) -> Mark:
    return BAND.named(f"{conf_level * 100:g}% band")
