"""Values cross the bridge unchanged, and no failure of R's takes Python with it."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat import cores
from svmstat.errors import ArgumentError, RError
from svmstat.r.session import client
from svmstat.r.session.client import Interpreter, RSession


@pytest.fixture(scope="module")
def own_session(r_session):
    """A session that may be killed without making other tests reload their packages."""
    with closing(RSession(r_session.interpreter)) as session:
        yield session


def test_a_data_frame_arrives_with_r_types_and_missing_values(r_session):
    frame = pd.DataFrame(
        {
            "cost $10": [0.1, np.nan, np.inf],
            "count": pd.array([1, None, -3], "Int64"),
            "huge": [2**40, 1, -(2**31)],
            "flag": [True, None, False],
            "größe": ["NA", None, '日本 "語"\\'],
            "grade": pd.Categorical(["b", None, "a"], ["b", "a", "z"], ordered=True),
        },
        index=[7, 7, 2],
    )
    reply = r_session.evaluate(
        """list(types = unname(sapply(d, function(x) class(x)[1])), missing = unname(colSums(is.na(d))),
                nan = is.nan(d[[1]]), characters = nchar(d[[5]][3]), rows = nrow(d), back = d)""",
        d=frame,
    )
    assert reply["types"] == ["numeric", "integer", "numeric", "logical", "character", "ordered"]
    assert reply["missing"].tolist() == [1, 1, 0, 1, 1, 1]
    assert not reply["nan"].any()
    assert (reply["characters"], reply["rows"]) == (7, 3)
    expected = frame.reset_index(drop=True).astype({"count": float, "huge": float})
    pd.testing.assert_frame_equal(reply["back"], expected)


def test_a_matrix_keeps_its_orientation(r_session):
    matrix = np.arange(6.0).reshape(2, 3)
    reply = r_session.evaluate("list(corner = m[1, 3], turned = t(m), big = m > 2)", m=matrix)
    assert reply["corner"] == 2
    np.testing.assert_array_equal(reply["turned"], matrix.T)
    np.testing.assert_array_equal(reply["big"], matrix > 2)


def test_small_shapes(r_session):
    reply = r_session.evaluate(
        "list(one = I(1), none = numeric(), null = nothing, named = c(a = 1), nested = nested, empty = d)",
        nothing=None,
        nested={"a": [{"b": True}, "c"]},
        d=pd.DataFrame({"x": np.empty(0)}),
    )
    assert reply["one"].tolist() == [1]
    assert reply["none"].shape == (0,)
    assert reply["null"] is None
    assert reply["named"].to_dict() == {"a": 1}
    assert reply["nested"] == {"a": [{"b": True}, "c"]}
    assert reply["empty"].shape == (0, 1)


def test_printing_does_not_reach_the_reply_or_the_terminal(own_session, capfd):
    assert own_session.evaluate("cat(strrep('x', 1e6)); message('m'); warning('w'); 1 + 1") == 2
    assert capfd.readouterr() == ("", "")


def test_an_r_error_keeps_the_process(r_session):
    before = r_session.evaluate("Sys.getpid()")
    for code, message in [("stop('no größe')", "no größe"), ("1 +", "unexpected"), ("sum", "type builtin")]:
        with pytest.raises(RError, match=message):
            r_session.evaluate(code)
    assert r_session.evaluate("Sys.getpid()") == before


def test_values_that_r_cannot_hold_are_refused(r_session):
    with pytest.raises(ArgumentError, match="NUL"):
        r_session.evaluate("x", x="a\0b")
    with pytest.raises(ArgumentError, match="cannot be sent"):
        r_session.evaluate("x", x=object())


@pytest.mark.parametrize(
    ("code", "timeout", "message"),
    [
        ("cat('goodbye'); quit(status = 0)", 60, "(?s)quit with status 0.*goodbye"),
        ("tools::pskill(Sys.getpid(), 11L); Sys.sleep(30)", 60, r"crashed \(Segmentation"),
        ("repeat Sys.sleep(1)", 0.2, "did not answer within 0.2 seconds"),
    ],
)
def test_r_starts_again_after_it_quits_crashes_or_hangs(own_session, code, timeout, message):
    scratch = Path(own_session.evaluate("tempdir()"))
    with pytest.raises(RError, match=message):
        own_session.evaluate(code, timeout=timeout)
    assert not scratch.exists()
    assert own_session.evaluate("6 * 7") == 42


def test_ctrl_c_stops_r(own_session):
    process = own_session.evaluate("Sys.getpid()")
    threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt, match="R was stopped"):
        own_session.evaluate("Sys.sleep(60); 'late'")
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)
    assert own_session.evaluate("'fresh'") == "fresh"


def test_threads_get_their_own_answers(r_session):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: r_session.evaluate("-n", n=n), range(20))) == [-n for n in range(20)]


def test_a_missing_interpreter_is_named(tmp_path):
    with pytest.raises(RError, match=r"could not start.*absent"):
        RSession(Interpreter(tmp_path / "absent", {})).evaluate("1")


@pytest.mark.live_r
def test_python_never_loads_rpy2_and_leaves_no_worker_behind():
    code = (
        "import sys; from svmstat.r.session.environment import shared_session;"
        "print(shared_session().evaluate('Sys.getpid()')); assert 'rpy2' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stderr == ""
    with pytest.raises(ProcessLookupError):
        os.kill(int(done.stdout), 0)


@pytest.mark.live_r
def test_a_killed_python_leaves_no_scratch_folder():
    code = (
        "import os; from svmstat.r.session.environment import shared_session; session = shared_session();"
        "print(session.evaluate('tempdir()'), flush=True); os.kill(os.getpid(), 9)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, "svmstat-r-" in done.stdout) == (-9, True)
    scratch = Path(done.stdout.strip()).parent
    for _ in range(600):  # the worker is nobody's child now, so it cannot be waited for
        if scratch.exists():
            time.sleep(0.1)
    assert not scratch.exists()


def test_r_starts_among_spaces_and_accents_and_keeps_the_cpu_limit(r_session, monkeypatch, tmp_path):
    folder = tmp_path / "José Núñez"
    folder.mkdir()
    (folder / "größe.txt").write_text("ñ\n", encoding="utf-8")
    monkeypatch.chdir(folder)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    monkeypatch.setattr(cores, "_quotas", lambda: [1])
    with closing(RSession(r_session.interpreter)) as session:
        assert session.evaluate("toupper(readLines('größe.txt'))") == "Ñ"
        assert session.evaluate("Sys.getenv('OMP_NUM_THREADS')") == "1"


@pytest.mark.parametrize(("platform", "locale"), [("linux", "C"), ("darwin", "en_US"), ("win32", "en_US")])
def test_each_system_gets_a_utf8_locale_that_it_has(monkeypatch, tmp_path, platform, locale):
    monkeypatch.setattr(client, "sys", SimpleNamespace(platform=platform))
    variables = client.start_variables({"LC_CTYPE": "C", "LC_ALL": "C"}, tmp_path)
    assert {name: variables[name] for name in variables if "LC_" in name} == {"LC_ALL": f"{locale}.UTF-8"}


def test_run_r_is_the_public_way_in(r_session):
    means = sv.run_r("colMeans(rows) * times", rows=pd.DataFrame({"a": [1, 2], "b": [3, 5]}), times=2)
    assert means.to_dict() == {"a": 3, "b": 8}
    assert sv.run_r("code", code='stop("text stays text")') == 'stop("text stays text")'
    assert sv.run_r('exists("rows")') is False
    with pytest.raises(RError, match="no such thing"):
        sv.run_r('stop("no such thing")')
    with pytest.raises(ArgumentError, match="Give R code as text"):
        sv.run_r(Path("script.R"))
