"""What the commands leave on disk when they are redirected, stopped or cannot write."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import svmstat as sv
from svmstat.cli import training

PROGRAM = [sys.executable, "-m", "svmstat"]
FIT = ["fit", "data/iris.csv", "species ~ petal_length + petal_width"]
PREDICT = ["predict", "m.json", "data/iris.csv"]
# predict, held once its output is open until a line arrives
HELD = """
import sys
from svmstat.cli import main, predicting
predictions = predicting.predictions
def held(*arguments, **options):
    yield from predictions(*arguments, **options)
    print("writing", flush=True)
    sys.stdin.readline()
predicting.predictions = held
main()
"""


@pytest.fixture(autouse=True)
def _buffered_as_for_users(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


@pytest.fixture
def model(svmstat):
    svmstat('fit data/iris.csv "species ~ ." --save m.json')


def names():
    return sorted(path.name for path in Path().iterdir())


def run(*arguments, stdout):
    done = subprocess.run([*PROGRAM, *arguments], stdout=stdout, stderr=subprocess.PIPE, text=True)
    return done.returncode, done.stderr


def signalled(number, *before):
    command = [*before, sys.executable, "-c", HELD, *PREDICT, "-o", "new/out.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"writing\n"
        assert len(list(Path("new").iterdir())) == 1
        child.send_signal(number)
    return child.returncode


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_predictions_are_appended_to_a_log(svmstat, model):
    Path("log.txt").write_text("earlier\n")
    with Path("log.txt").open("a") as log:
        assert run(*PREDICT, "-o", "/dev/stdout", stdout=log) == (0, "")
    assert Path("log.txt").read_text() == "earlier\n" + svmstat(" ".join(PREDICT)).out


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_stopped_command_leaves_nothing(model, number):
    assert signalled(number) == 128 + number
    assert names() == ["data", "m.json"]


def test_nohup_is_respected(model):
    assert signalled(signal.SIGHUP, "nohup") == 0
    assert len(Path("new/out.csv").read_text().splitlines()) == 151


def test_signals_are_handled_only_while_a_command_runs(model):
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.parametrize("output", [[], ["-o", "/dev/stdout"]])
def test_a_closed_pipe_is_quiet_and_a_full_disk_is_one_line(model, closed_pipe, output):
    assert run(*PREDICT, *output, stdout=closed_pipe) == (1, "")
    with Path("/dev/full").open("w") as full:
        status, message = run(*PREDICT, *output, stdout=full)
    assert (status, message.count("\n")) == (1, 1)
    assert "No space left" in message


def test_a_closed_pipe_does_not_cost_the_files(svmstat, closed_pipe):
    assert run(*FIT, "--save", "m.json", "--report", "r.html", stdout=closed_pipe) == (1, "")
    assert names() == ["data", "m.json", "r.html"]


def test_a_failed_report_keeps_the_old_model(svmstat, model):
    old = Path("m.json").read_text()
    Path("r.html").symlink_to("/dev/full")
    run = svmstat('fit data/iris.csv "species ~ petal_width" --save m.json --report r.html', status=1)
    assert 'Cannot write "r.html": No space left' in run.err
    assert Path("m.json").read_text() == old
    assert names() == ["data", "m.json", "r.html"]


def test_a_failed_demo_leaves_no_folder(svmstat, monkeypatch):
    def refuse(*arguments, **options):
        raise sv.UnsupportedError("refused")

    monkeypatch.setattr(sv, "check_parity", refuse)
    monkeypatch.setattr(sv, "report", refuse)
    assert svmstat("demo", status=1).err == "Error: refused\n"
    assert names() == ["data"]


def test_an_output_that_cannot_be_written_is_refused_before_the_fit(svmstat, monkeypatch):
    monkeypatch.setattr(training, "train", lambda *_: pytest.fail("fitted"))
    line = 'fit data/iris.csv "species ~ ." --save new/m.json --report data/iris.csv/r.html'
    assert "Not a directory" in svmstat(line, status=1).err
    assert names() == ["data"]
