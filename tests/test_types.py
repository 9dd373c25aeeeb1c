"""What mypy catches, in users' code and in a copy of the package that lacks a case."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
USERS_CODE = """\
import pandas as pd
import svmstat as sv

flow = sv.workflow("y ~ x", sv.svm_linear())
fit = flow.fit(pd.DataFrame())
flow.fit({"x": [1], "y": [2]})
flow.fit(42)
reveal_type(fit.predict(pd.DataFrame()))
sv.svm_linear(loss="hinj")
"""
NEW_PARTS = {
    "preprocessing/transforms/__init__.py": (
        "Transform: TypeAlias = ",
        "from svmstat.preprocessing.transforms.base import BaseTransform\n"
        "class Inverse(BaseTransform): ...\nTransform: TypeAlias = Inverse | ",
    ),
    "solvers/kernel/functions.py": (
        "Kernel: TypeAlias = ",
        'class Laplace(_DotProductKernel):\n    name: ClassVar[Literal["laplace"]] = "laplace"\n'
        "Kernel: TypeAlias = Laplace | ",
    ),
    "export/model_file/schema.py": (
        "_OfNumbers: TypeAlias = ",
        'class Spline(Record, tag="spline"): ...\n_OfNumbers: TypeAlias = Spline | ',
    ),
}


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("types")
    shutil.copytree(ROOT / "svmstat", folder / "svmstat", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", folder)
    (folder / "analysis.py").write_text(USERS_CODE)
    for name, (old, new) in NEW_PARTS.items():
        path = folder / "svmstat" / name
        path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    command = [sys.executable, "-m", "mypy", "svmstat", "analysis.py"]
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    return re.findall(r"^(\S+?):(\d+): (?:error|note): (.*)", output.replace("\\", "/"), flags=re.M)


def files_naming(findings, word):
    return {path.removeprefix("svmstat/") for path, _, text in findings if word in text}


def test_the_edges_have_real_types(findings):
    said = {int(line): text for path, line, text in reversed(findings) if path == "analysis.py"}
    assert set(said) == {7, 8, 9}
    assert 'incompatible type "int"' in said[7]
    assert said[8].endswith('DataFrame"')


def test_every_back_end_must_know_a_new_transform(findings):
    expected = {"export/sql/steps.py", "r/script/steps.py", "export/model_file/writing.py"}
    assert files_naming(findings, "Inverse") == expected
    assert files_naming(findings, "Spline") == {"export/model_file/reading.py"}


def test_every_back_end_must_know_a_new_kernel(findings):
    assert "export/model_file/writing.py" in files_naming(findings, "'laplace'")
    expected = {"solvers/kernel/libsvm.py", "solvers/kernel/smo.py", "r/script/model.py"}
    assert expected <= files_naming(findings, "Laplace")
