"""The bundled data sets, and simulated pixels for the land-cover training areas."""

from __future__ import annotations

from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from svmstat._resources import bundled
from svmstat.errors import DataError, check_choice, check_number, quoted
from svmstat.tables.frames import FrameLike, as_frame, column_of
from svmstat.tables.names import clean_names
from svmstat.tables.reading.table import read_table

DataName: TypeAlias = Literal[
    "breast-cancer", "iris", "penguins", "concrete", "landsat", "food-reviews", "training-areas"
]

_BANDS = ["green", "red", "nir"]
# In the order of their class ids: the means of the bands, then their standard deviations.
_COVER_PROFILES = {
    "rice": ((0.12, 0.08, 0.35), (0.02, 0.02, 0.04)),
    "maize": ((0.16, 0.07, 0.55), (0.03, 0.02, 0.05)),
    "trees": ((0.10, 0.05, 0.65), (0.02, 0.01, 0.05)),
    "built-up": ((0.30, 0.35, 0.25), (0.04, 0.05, 0.04)),
    "water": ((0.08, 0.05, 0.04), (0.02, 0.01, 0.01)),
}
MOST_PIXELS = 50_000_000


def load_data(name: DataName) -> pd.DataFrame:
    """A bundled data set, with clean names. ``data/README.md`` gives the credit and terms of each.

    Parameters
    ----------
    name : str
        With the usual outcome in brackets: "breast-cancer" (``class``), "iris" (``species``),
        "penguins" (``species``), "concrete" (``compressive_strength``), "landsat" (``class``),
        "food-reviews" (``score``) or the simulated "training-areas" (``ml_label``).

    Examples
    --------
    >>> list(load_data("landsat"))
    ['green', 'red', 'nir', 'class']
    """
    check_choice("name", name, get_args(DataName))
    suffix = ".geojson" if name == "training-areas" else ".csv"
    return clean_names(read_table(bundled("data", name + suffix)))


def simulate_pixels(areas: FrameLike, *, pixels_per_area: int = 100, seed: int = 42) -> pd.DataFrame:
    """Draw simulated reflectances for labelled training areas. No image is read.

    Each band is normal, with a mean and spread set by the area's class, and is clipped to 0..1.

    Parameters
    ----------
    areas : DataFrame
        One row an area. ``Cl_Id`` (or ``cl_id``) is 0 for rice, 1 maize, 2 trees, 3 built-up, 4 water.
    pixels_per_area : int
    seed : int
        Seeds numpy's generator; these draws have no counterpart in R.

    Returns
    -------
    DataFrame
        ``green``, ``red``, ``nir``; ``area``, the area's row number from 1; the area's own columns
        under clean names; and ``cover``, the name of the class.

    Examples
    --------
    >>> list(simulate_pixels(load_data("training-areas")))
    ['green', 'red', 'nir', 'area', 'cl_id', 'cover', 'ml_label']
    """
    frame = clean_names(as_frame(areas, "areas"))
    most = MOST_PIXELS // max(len(frame), 1)
    check_number("pixels_per_area", pixels_per_area, least=1, most=most, whole=True)
    check_number("seed", seed, least=0, whole=True)
    class_ids = column_of(frame, "cl_id")
    numbers = pd.to_numeric(class_ids, errors="coerce")
    unknown = class_ids[~numbers.isin(range(len(_COVER_PROFILES)))]
    if len(unknown):
        raise DataError(
            f"Cl_Id holds {quoted(unknown.unique())}, for which there is no profile. "
            f"Use 0 to 4, which stand for {quoted(_COVER_PROFILES)}."
        )
    rows = np.repeat(np.arange(len(frame)), int(pixels_per_area))
    classes = numbers.to_numpy(dtype=int)[rows]
    profiles = np.array(list(_COVER_PROFILES.values()))[classes]
    reflectance = np.random.default_rng(int(seed)).normal(profiles[:, 0], profiles[:, 1]).clip(0, 1)
    pixels = pd.DataFrame(reflectance, columns=_BANDS).assign(area=rows + 1)
    pixels = clean_names(pd.concat([pixels, frame.iloc[rows].reset_index(drop=True)], axis="columns"))
    return pixels if "cover" in frame else pixels.assign(cover=np.array(list(_COVER_PROFILES))[classes])
