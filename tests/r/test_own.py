"""The user's own R has the libraries that their profile sets, and nothing else from it."""

import os
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from svmstat.r.session import environment, private
from svmstat.r.session.client import RSession
from svmstat.r.session.own import own_interpreter

LIBRARY = "mes paquets é"
CHOOSE = f'.libPaths("{LIBRARY}")\n'


@pytest.fixture
def project(r_session, monkeypatch, tmp_path):
    """A project with a kernlab of its own. Whichever R the tests use stands for the user's."""
    folder = tmp_path / "José Núñez"
    (folder / LIBRARY / "kernlab").mkdir(parents=True)
    (folder / LIBRARY / "kernlab" / "DESCRIPTION").write_text("Package: kernlab\nVersion: 0.0.7\n")
    monkeypatch.chdir(folder)
    for name, value in r_session.interpreter.variables.items():
        monkeypatch.setenv(name, value)
    for name in ("R_PROFILE_USER", "R_ENVIRON_USER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(environment, "_found", None)
    monkeypatch.setattr(environment, "find_spec", lambda name: object())
    monkeypatch.setattr(environment, "sys", SimpleNamespace(executable=r_session.interpreter.python))
    yield folder
    if environment._found:
        environment._found[1].close()


def write(path, text):
    Path(path).expanduser().write_text(text, encoding="utf-8")


def test_a_profile_chooses_the_libraries_and_changes_nothing_else(project):
    rest = "cat('hello'); message('hi'); options(contrasts = c('contr.sum', 'contr.poly'), OutDec = ',')\n"
    write(".Rprofile", CHOOSE + rest + "sum <- writeLines <- function(...) 0; library(tools); setwd('..')\n")
    status = environment.r_status()
    assert (status.source, status.versions["kernlab"], status.notes) == ("own", "0.0.7", ())
    assert status.libraries[0] == str(project / LIBRARY)
    session = environment.shared_session()
    code = "paste(sum(1, 0.5), getOption('contrasts')[[1]], 'package:tools' %in% search())"
    assert session.evaluate(code) == "1.5 contr.treatment FALSE"
    session.close()
    os.chdir(project.parent)
    assert session.evaluate("format(packageVersion('kernlab'))") == "0.0.7"  # after a restart too


@pytest.mark.parametrize(
    ("ending", "reason"), [("library(absent)", "absent"), ("quit(status = 4)", "status 4")]
)
def test_a_profile_that_fails_counts_up_to_there_and_is_noted(project, ending, reason):
    write(".Rprofile", f"{CHOOSE}{ending}\n")
    status = environment.r_status()
    assert (status.source, status.versions["kernlab"]) == ("own", "0.0.7")
    assert "did not finish your R profile" in status.notes[0]
    assert reason in status.notes[0]


def test_a_profile_that_hangs_is_stopped(project, r_session):
    write(".Rprofile", "Sys.sleep(600)\n")
    notes = []
    with closing(RSession(own_interpreter(r_session.interpreter.python, notes, timeout=3))) as session:
        assert session.evaluate("6 * 7") == 42
    assert "stopped after 3 seconds" in notes[0]


@pytest.mark.parametrize(
    ("files", "variables"),
    [
        ({"~/.Rprofile": CHOOSE}, {}),
        ({"~/.Rprofile": "stop()", ".Rprofile": f".First <- function() {CHOOSE}"}, {}),
        ({".Rprofile": "stop()", "my profile": CHOOSE}, {"R_PROFILE_USER": "my profile"}),
        ({".Renviron": "R_PROFILE_USER=other\n", "other": CHOOSE}, {}),
        ({".Renviron": f'R_LIBS="{LIBRARY}"\n'}, {}),
    ],
)
def test_the_profile_is_found_as_r_finds_it(project, r_session, monkeypatch, files, variables):
    for name, text in files.items():
        write(name, text)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    notes = []
    assert own_interpreter(r_session.interpreter.python, notes, 120).libraries[0] == str(project / LIBRARY)
    assert notes == []


def test_the_private_r_is_kept_from_the_users_libraries(monkeypatch, tmp_path):
    for name in ("R_LIBS", "R_LIBS_SITE", "R_LIBS_USER", "R_PROFILE_USER", "R_ENVIRON_USER"):
        monkeypatch.setenv(name, "the user's")
    interpreter = private.private_interpreter(tmp_path)
    assert "the user's" not in interpreter.variables.values()
    assert (interpreter.variables["R_PROFILE_USER"], interpreter.libraries) == (os.devnull, ())
