"""Write a plot as PNG, SVG or PDF."""

import os
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib as mpl
import plotnine as p9

from svmstat.errors import ArgumentError, LimitError, check_number, check_type
from svmstat.files import open_output

# With no date and fixed ids, the same plot gives the same bytes.
_METADATA: dict[str, dict[str, Any]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_SETTINGS: dict[Any, Any] = {"svg.hashsalt": "svmstat", "pdf.fonttype": 42}  # journals refuse Type 3 fonts
_MOST_PIXELS = 200_000_000


def save_plot(
    plot: p9.ggplot,
    path: str | os.PathLike[str],
    *,
    width: float | None = None,
    height: float | None = None,
    dpi: int = 300,
) -> Path:
    """Write a plot in the format of the path's suffix, as ggplot2's ``ggsave`` does, and return the path.

    Parameters
    ----------
    path
        Ends in .png, .svg or .pdf. The file is written whole or not at all.
    width, height
        In inches. Give one to keep the plot's own proportions.
    dpi
        Dots per inch, for a PNG and for crowded points inside the other formats.
    """
    check_type("plot", plot, p9.ggplot, "Give a plot first, and then the path.")
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in _METADATA:
        raise ArgumentError(f'"{path}" names no picture format. End it with .png, .svg or .pdf.')
    for name, inches in (("width", width), ("height", height)):
        check_number(f"{name} in inches", 1 if inches is None else inches, least=1, most=50)
    check_number("dpi", dpi, least=10, whole=True)
    own_width, own_height = plot.theme.getp("figure_size")
    width = width or own_width * (height or own_height) / own_height
    height = height or own_height * width / own_width
    if width * height * dpi**2 > _MOST_PIXELS:
        raise LimitError(f"dpi={dpi} makes over {_MOST_PIXELS:,} pixels. Lower it, or save as SVG or PDF.")
    content = picture(plot + p9.theme(figure_size=(width, height)), kind, dpi)
    with open_output(path) as file:
        file.write(content)
    return Path(path)


def picture(plot: p9.ggplot, kind: str, dpi: int) -> bytes:
    """The bytes of a picture file."""
    buffer = BytesIO()
    with mpl.rc_context(_SETTINGS):
        plot.save(buffer, kind, dpi=dpi, limitsize=False, verbose=False, metadata=_METADATA[kind])
    return buffer.getvalue()
