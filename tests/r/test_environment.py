"""Choosing an R, and installing one without ever trusting a half-finished folder."""

import io
import json
import os
import signal
import subprocess
import sys
import tarfile
from types import SimpleNamespace

import pytest

from svmstat.errors import RError, RNotFoundError
from svmstat.r.session import environment, installer, private
from svmstat.r.session.client import Interpreter
from svmstat.r.session.environment import install_r, private_prefix, r_status, shared_session

BUILT_IN = "/opt/placeholder"
# Each way in which the real script spells its folder.
LAUNCHER = f"""#!/bin/sh
R_HOME_DIR={BUILT_IN}/lib/R
SED={BUILT_IN}/bin/sed
test "${{R_HOME_DIR}}" = "{BUILT_IN}/lib/R" && echo "${{R_HOME_DIR}}" | ${{SED}} -e 's/^-//'
"""


@pytest.fixture
def no_r(monkeypatch, tmp_path):
    monkeypatch.setattr(environment, "_found", None)
    monkeypatch.setattr(environment, "find_spec", lambda name: None)
    monkeypatch.setenv("SVMSTAT_R_DIR", str(tmp_path))


def replace_installer(monkeypatch, tmp_path, code):
    """Run `code` in place of the download."""
    (tmp_path / "stand_in.py").write_text(code)
    monkeypatch.setattr(installer, "__file__", str(tmp_path / "stand_in.py"))


def publish(channel, platform, name, files=()):
    """Make a channel's only package for a platform. Its files hold the folder where it was built."""
    record = {
        "name": name,
        "version": "1",
        "build": "0",
        "build_number": 0,
        "depends": [],
        "subdir": platform,
    }
    pasted = {"path_type": "hardlink", "file_mode": "text", "prefix_placeholder": BUILT_IN}
    paths = {"paths_version": 1, "paths": [{"_path": path, **pasted} for path in files]}
    content = {"info/index.json": json.dumps(record), "info/paths.json": json.dumps(paths), **dict(files)}
    archive = channel / platform / f"{name}-1-0.tar.bz2"
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive, "w:bz2") as tar:
        for path, text in content.items():
            entry = tarfile.TarInfo(path)
            entry.size, entry.mode = len(text), 0o755
            tar.addfile(entry, io.BytesIO(text.encode()))
    archive.with_name("repodata.json").write_text(json.dumps({"packages": {archive.name: record}}))


@pytest.fixture
def channel(no_r, monkeypatch, tmp_path):
    """A folder in place of conda-forge, in which r-base is all that the private R needs."""
    folder = tmp_path / "channel"
    publish(folder, "noarch", "unrelated")
    monkeypatch.setenv("RATTLER_CACHE_DIR", str(tmp_path / "downloads"))
    monkeypatch.setattr(private, "_CHANNEL", folder.as_uri())
    monkeypatch.setattr(private, "_specs", lambda: ["r-base"])
    return folder


def test_without_r_the_remedy_is_named_and_nothing_is_written(no_r, tmp_path):
    assert not r_status().available
    with pytest.raises(RNotFoundError, match="svmstat r install"):
        shared_session()
    assert not list(tmp_path.iterdir())


def test_a_failed_install_is_reported_and_cleared_by_the_next(channel, monkeypatch, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with monkeypatch.context() as patch:
        code = "import os, sys; os.makedirs(sys.argv[1] + '/half'); print(3); sys.exit('disk full')"
        replace_installer(patch, tmp_path, code)
        with pytest.raises(RError, match="could not be installed: disk full"):
            install_r()
    assert "unfinished" in repr(r_status())
    publish(channel, "noarch", "r-base")
    private.build(private_prefix())
    assert private.is_built(private_prefix())
    assert not (private_prefix() / "half").exists()
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_an_interrupted_install_stops_the_download(no_r, monkeypatch, tmp_path, request):
    signal.siginterrupt(signal.SIGINT, False)  # as importing Polars does
    request.addfinalizer(lambda: signal.siginterrupt(signal.SIGINT, True))
    code = "import os, sys, time; os.mkdir(sys.argv[1]); print(3, flush=True); time.sleep(.2)"
    replace_installer(monkeypatch, tmp_path, f"{code}; os.kill(os.getppid(), 2); time.sleep(600)")
    with pytest.raises(KeyboardInterrupt):
        install_r()
    assert "unfinished" in repr(r_status())


def test_an_install_that_leaves_no_working_r_is_an_error(channel):
    publish(channel, "noarch", "r-base")
    with pytest.raises(RNotFoundError, match="private R does not start"):
        install_r()


def test_a_package_that_is_not_built_is_named_and_the_old_r_is_kept(channel):
    receipt, content = private._receipt(private_prefix())
    receipt.parent.mkdir()
    receipt.write_bytes(content)
    with pytest.raises(RError, match=r"(?s)lacks a package.*r-base.*Use your own R") as caught:
        install_r(force=True)
    assert "connection" not in str(caught.value)
    assert private.is_built(private_prefix())


@pytest.mark.parametrize(("arm", "intel"), [("osx-arm64", "osx-64"), ("win-arm64", "win-64")])
def test_an_arm_computer_takes_the_intel_build_only_if_it_has_none(channel, arm, intel):
    code = "import asyncio, os, sys; from svmstat.r.session.installer import solve;"
    code += (
        "print(asyncio.run(solve(sys.argv[1], ['r-base'], sys.argv[2], None))[0], flush=True); os._exit(0)"
    )
    for platform in (intel, arm):
        publish(channel, platform, "r-base")
        command = [sys.executable, "-c", code, channel.as_uri(), arm]
        assert subprocess.check_output(command, text=True).strip() == platform


def test_rs_launcher_runs_from_any_folder(channel, monkeypatch, tmp_path):
    monkeypatch.setenv("SVMSTAT_R_DIR", str(tmp_path / 'José O\'Núñez "a&b" $x'))
    publish(channel, "noarch", "r-base", {"lib/R/bin/R": LAUNCHER})
    private.build(private_prefix())
    home = private_prefix() / "lib" / "R"
    assert subprocess.check_output([home / "bin" / "R"], text=True) == f"{home}\n"


def test_windows_takes_rpy2_from_pypi_and_keeps_other_programs_off_the_path(monkeypatch, tmp_path):
    monkeypatch.setenv("SYSTEMROOT", "Windows")
    monkeypatch.setattr(private, "sys", SimpleNamespace(platform="win32"))
    assert [spec[:8] for spec in private._specs() if "rpy2" in spec] == ["pip:rpy2"]
    path = private.private_interpreter(tmp_path).variables["PATH"].split(os.pathsep)
    assert path == [str(tmp_path), str(tmp_path / "Library/bin"), "Windows/System32"]


@pytest.mark.live_r
def test_installing_again_does_nothing(monkeypatch):
    monkeypatch.setattr(environment, "build", lambda prefix: pytest.fail("rebuilt"))
    assert "LiblineaR" in repr(install_r())


def test_the_users_own_r_comes_first(no_r, monkeypatch, tmp_path):
    monkeypatch.setenv("R_HOME", str(tmp_path))
    assert 'pip install ".[r]"' in repr(r_status())
    monkeypatch.setattr(environment, "find_spec", lambda name: object())
    monkeypatch.setattr(environment, "own_interpreter", lambda python, *_: Interpreter(python, {}))
    receipt, content = private._receipt(private_prefix())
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
