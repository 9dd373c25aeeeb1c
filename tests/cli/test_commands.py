"""Help, the demo, parity checks and exit statuses."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import svmstat as sv
from svmstat.r.session import environment

FIT = 'fit data/penguins.csv "sex ~ bill_depth_mm + body_mass_g" --missing drop --test-size 0.2 --save m.json'


@pytest.fixture
def without_r(monkeypatch):
    monkeypatch.setattr(environment, "_search", lambda: (sv.RStatus(None), None))


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "svmstat", "fit", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "--test-size" in run.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "rich"}


def test_version_and_usage(svmstat):
    assert svmstat("--version").out == f"svmstat {sv.__version__}\n"
    assert "--kernel" in svmstat("fit a b --kernel cubic", status=2).err


def test_an_unforeseen_fault_is_one_line(svmstat, monkeypatch):
    monkeypatch.delenv("SVMSTAT_TRACEBACK")
    monkeypatch.setattr(sv, "r_status", lambda: 1 / 0)
    assert svmstat("r status", status=1).err.startswith("Error: A fault in svmstat: ZeroDivisionError")


def test_without_r_the_demo_does_the_rest_and_says_so(svmstat, without_r):
    out = svmstat("demo").out
    assert "-1.123747 * bland_chromatin + 7.893176" in out
    assert "not checked" in out.lower()
    assert "svmstat r install" in out
    assert Path("svmstat-demo/boundary.png").read_bytes().startswith(b"\x89PNG")
    assert "<html" in Path("svmstat-demo/report.html").read_text(encoding="utf-8")


def test_without_r_a_check_is_neither_passed_nor_failed(svmstat, without_r):
    svmstat(f"{FIT} --check-r", status=4)
    run = svmstat("parity m.json data/penguins.csv --test-size 0.2 --json", status=4)
    assert json.loads(run.out)["verdict"] == "not checked"
    assert "svmstat r install" in svmstat("r status", status=1).out


def test_the_demo_shows_rs_confirmation(svmstat, r_session):
    out = svmstat("demo -o shown").out
    assert "passed" in out.lower()
    assert "slope" in out
    assert Path("shown/report.html").exists()


def test_parity_passes_on_the_training_rows_only(svmstat, r_session):
    assert json.loads(svmstat(f"{FIT} --check-r --json").out)["parity"]["verdict"] == "passed"
    svmstat("parity m.json data/penguins.csv --test-size 0.2")
    run = svmstat("parity m.json data/penguins.csv --json", status=3)
    assert json.loads(run.out)["verdict"] == "failed"
    assert "--test-size" in run.err


def test_install_keeps_a_usable_r(svmstat, r_session):
    assert svmstat("r install").out == svmstat("r status").out


def test_the_manuals_commands_run(svmstat):
    manual = (Path(__file__).parents[2] / "docs/command-line.md").read_text(encoding="utf-8")
    lines = "".join(re.findall("```sh\n(?!# Needs R)(.*?)```", manual, re.DOTALL)).splitlines()
    for line in lines:
        svmstat(line.removeprefix("svmstat "))
    assert (
        Path("predictions.csv").read_text().startswith("Sample code number,pred_class,decision\n1000025,0,")
    )
