"""The package states the terms of all that it holds, and asks only for what each platform can install."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.licenses import canonicalize_license_expression
from packaging.requirements import Requirement

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def test_the_licence_has_the_terms_of_every_data_file_and_their_texts():
    page = (ROOT / "data/README.md").read_text(encoding="utf-8")
    terms = dict(re.findall(r"^\| `([\w-]+\.\w+)` \|.*\((`.*`)\) \|", page, flags=re.M))
    assert set(terms) == {path.name for path in (ROOT / "data").glob("*.*")} - {"README.md"}
    choices = {frozenset(re.findall("`(.*?)`", text)) for text in terms.values()}
    parts = canonicalize_license_expression(PROJECT["license"]).split(" AND ")
    assert {frozenset(part.strip("()").split(" OR ")) for part in parts} == choices
    shipped = {path.stem for pattern in PROJECT["license-files"] for path in ROOT.glob(pattern)}
    assert shipped == {"LICENSE", "README"}.union(*choices)


@pytest.mark.parametrize(
    ("system", "machine", "python", "newest"),
    [
        ("darwin", "x86_64", "3.11", ["0.62.1"]),
        ("darwin", "x86_64", "3.13", ["0.62.1"]),
        ("darwin", "x86_64", "3.14", []),
        ("darwin", "arm64", "3.14", ["0.68.1"]),
        ("linux", "x86_64", "3.11", ["0.68.1"]),
        ("win32", "AMD64", "3.14", ["0.68.1"]),
    ],
)
def test_numba_is_asked_for_only_where_it_has_wheels(system, machine, python, newest):
    platform = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    wanted = [one for one in map(Requirement, PROJECT["dependencies"]) if one.name == "numba"]
    allowed = [one.specifier.filter(["0.62.1", "0.68.1"]) for one in wanted if one.marker.evaluate(platform)]
    assert [max(versions) for versions in allowed] == newest


def test_a_large_kernel_fit_needs_no_numba():
    code = """
import sys
sys.modules["numba"] = None
import numpy as np, svmstat as sv
a, b = np.random.default_rng(0).normal(size=(2, 3100))
data = {"a": a, "b": b, "y": a * a + b * b > 1}
print(*sv.workflow("y ~ .", sv.svm_rbf()).fit(data).glance().loc[0, ["engine", "converged"]])
try:
    sv.workflow("y ~ .", sv.svm_rbf().set_engine("smo")).fit(data)
except sv.UnsupportedError as error:
    print(error)
"""
    fitted, refused = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert fitted == "libsvm True"
    assert refused.startswith('The engine "smo" needs numba')
