"""No name inside svmstat is part of a model file: a copy of the package with other names reads and writes the same."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import svmstat as sv
from tests.export.saved_models import SAVED

PACKAGE = Path(sv.__file__).parent
FIELDS = ("sandwich_allows", "known_summary", "n_rows", "outcome_unit")
RESAVE = """
import sys, pathlib, svmstat as sv
assert pathlib.Path(sv.__file__).parent == pathlib.Path("svmstat").resolve()
for number, path in enumerate(sys.argv[1:]):
    fit = sv.load(path)
    assert type(fit.model).__name__ == "FittedModelRenamed"
    sv.save(fit, f"{number}.json")
"""


def renamed(source, names):
    """The source with these identifiers changed. Text in quotes is left alone."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        for field in ("id", "name", "asname", "attr", "arg"):
            if getattr(node, field, None) in names:
                setattr(node, field, getattr(node, field) + "Renamed")
    return ast.unparse(tree)


def test_every_internal_class_can_be_renamed(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "svmstat", ignore=shutil.ignore_patterns("__pycache__"))
    sources = {path: path.read_text(encoding="utf-8") for path in (tmp_path / "svmstat").rglob("*.py")}
    classes = {name for text in sources.values() for name in re.findall(r"^class (\w+)", text, flags=re.M)}
    # Other libraries have classes of these names too.
    names = classes - set(sv.__all__) - {"Table", "Identifier", "Interval", "Text", "Figure", "Grid"}
    assert len(names) > 150
    assert {"Rescale", "Normalize", "KernelScorer", "Rbf", "Classification", "Coding"} <= names
    for path, text in sources.items():
        path.write_text(renamed(text, names | set(FIELDS)), encoding="utf-8")

    files = sorted(SAVED.glob("*/*.json"))
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", RESAVE, *files], cwd=tmp_path, env=environment, check=True)
    for number, path in enumerate(files):
        sv.save(sv.load(path), tmp_path / "ours.json")
        assert (tmp_path / f"{number}.json").read_bytes() == (tmp_path / "ours.json").read_bytes(), path
