"""Find the bundled R scripts and data, in an installed wheel or in a checkout."""

from pathlib import Path
from typing import Literal


def bundled(folder: Literal["r_scripts", "data"], name: str = "") -> Path:
    package = Path(__file__).resolve().parent
    installed = package / "_bundled"
    return (installed if installed.is_dir() else package.parent) / folder / name
