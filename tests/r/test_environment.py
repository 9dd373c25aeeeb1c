"""Choosing an R, and installing one without ever trusting a half-finished folder."""

import subprocess
import sys

import pytest

from svmstat.errors import RError, RNotFoundError
from svmstat.r import environment
from svmstat.r.client import Interpreter
from svmstat.r.environment import install_r, private_prefix, r_status, shared_session


@pytest.fixture
def no_r(monkeypatch, tmp_path):
    monkeypatch.setattr(environment, "_found", None)
    monkeypatch.setattr(environment, "find_spec", lambda name: None)
    monkeypatch.setenv("SVMSTAT_R_DIR", str(tmp_path))


def replace_installer(monkeypatch, code):
    """Run `code` in place of the download."""
    real = subprocess.Popen

    def start(command, **options):
        is_installer = str(command[2]).endswith("installer.py")
        return real([sys.executable, "-c", code, *command[3:]] if is_installer else command, **options)

    monkeypatch.setattr(subprocess, "Popen", start)


def test_without_r_the_remedy_is_named_and_nothing_is_written(no_r, tmp_path):
    assert not r_status().available
    with pytest.raises(RNotFoundError, match="svmstat r install"):
        shared_session()
    assert not list(tmp_path.iterdir())


def test_a_failed_install_is_reported_and_cleared_by_the_next(no_r, monkeypatch, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    replace_installer(monkeypatch, "import os, sys; os.mkdir(sys.argv[1]); print(3); sys.exit('disk full')")
    for _ in range(2):  # the second mkdir would fail differently if the first folder were left
        with pytest.raises(RError, match="could not be installed: disk full"):
            install_r()
    assert "unfinished" in repr(r_status())
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_an_interrupted_install_stops_the_download(no_r, monkeypatch):
    code = "import os, sys, time; os.mkdir(sys.argv[1]); print(3, flush=True); time.sleep(.2)"
    replace_installer(monkeypatch, f"{code}; os.kill(os.getppid(), 2); time.sleep(600)")
    with pytest.raises(KeyboardInterrupt):
        install_r()
    assert "unfinished" in repr(r_status())


def test_an_install_that_leaves_no_working_r_is_an_error(no_r, monkeypatch):
    replace_installer(monkeypatch, "import os, sys; os.mkdir(sys.argv[1]); print(0)")
    with pytest.raises(RNotFoundError, match="private R does not start"):
        install_r()


def test_a_folder_with_a_space_is_refused(no_r, monkeypatch, tmp_path):
    monkeypatch.setenv("SVMSTAT_R_DIR", str(tmp_path / "my cache"))
    with pytest.raises(RError, match=r"has a space. Set SVMSTAT_R_DIR"):
        install_r()
    assert not private_prefix().parent.exists()


@pytest.mark.live_r
def test_installing_again_does_nothing(monkeypatch):
    monkeypatch.setattr(environment, "_build", lambda prefix: pytest.fail("rebuilt"))
    assert "LiblineaR" in repr(install_r())


def test_the_users_own_r_comes_first(no_r, monkeypatch, tmp_path):
    monkeypatch.setenv("R_HOME", str(tmp_path))
    assert 'pip install ".[r]"' in repr(r_status())
    monkeypatch.setattr(environment, "find_spec", lambda name: object())
    receipt, content = environment._receipt(private_prefix())
    receipt.parent.mkdir()
    receipt.write_bytes(content)
    assert [source for source, _ in environment._candidates([])] == ["own", "private"]


def test_an_r_that_fails_or_lacks_packages_is_passed_over(r_session, no_r, monkeypatch, tmp_path):
    stripped = Interpreter(tmp_path / "python", {})
    candidates = [("own", stripped), ("private", r_session.interpreter)]
    monkeypatch.setattr(environment, "_candidates", lambda notes: candidates)
    monkeypatch.setattr(environment, "_REPORTED", ("stats", "no.such.package"))
    notes = r_status().notes
    assert notes[0].startswith("Your own R does not start")
    assert notes[1] == 'The private R lacks the packages "no.such.package".'
