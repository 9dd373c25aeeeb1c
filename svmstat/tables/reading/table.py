"""Choose the reader for a file."""

from __future__ import annotations

import json
import os
from pathlib import Path

import pandas as pd


def read_table(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read a CSV file, or the properties of a GeoJSON file."""
    if Path(path).suffix == ".geojson":
        return pd.DataFrame([area["properties"] for area in json.loads(Path(path).read_bytes())["features"]])
    return pd.read_csv(path, keep_default_na=False, na_values=["", "NA", "?"])
