"""The manual's code runs, its links lead somewhere, and its reference is current."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shutil
from pathlib import Path

import pytest

import svmstat

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_R = "# Needs R"


@pytest.fixture
def beside_the_data(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def runs():
    for page in PAGES:
        needs_r = any(block.startswith(NEEDS_R) for block in blocks(page))
        if blocks(page):
            yield pytest.param(page, marks=[pytest.mark.live_r] * needs_r, id=page.name)


@pytest.mark.parametrize("page", list(runs()))
@pytest.mark.filterwarnings("ignore::svmstat.SvmstatWarning")
def test_the_code_runs(page, beside_the_data):
    namespace = {}
    for block in blocks(page):
        exec(compile(block, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), flags=re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_reference_is_current():
    maker = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    assert maker["PAGE"].read_text(encoding="utf-8") == maker["render"](), "run docs/make_reference.py"
    assert maker["SCHEMA"].read_text(encoding="utf-8") == maker["render_schema"]()


def modules_with_examples():
    for module in pkgutil.walk_packages(svmstat.__path__, "svmstat."):
        if not module.ispkg and ">>>" in Path(module.module_finder.find_spec(module.name).origin).read_text(
            "utf-8"
        ):
            yield module.name


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_docstring_examples(name, beside_the_data):
    assert (
        doctest.testmod(importlib.import_module(name), optionflags=doctest.NORMALIZE_WHITESPACE).failed == 0
    )
