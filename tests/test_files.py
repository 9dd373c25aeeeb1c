"""Outputs appear whole, and a failure leaves the folder as it was."""

import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

import svmstat as sv
from svmstat.files import all_or_none, check_writable, open_output

IRIS = sv.load_data("iris")
WRITERS = {
    "model.json": sv.save,
    "model.R": lambda fit, path: sv.to_r(fit, path=path),
    "plot.svg": lambda fit, path: sv.save_plot(sv.plot_boundary(fit, IRIS), path),
    "report.html": lambda fit, path: sv.report(fit, IRIS, path=path, parity=None),
}


@pytest.fixture(scope="module")
def fit():
    return sv.workflow("species ~ petal_length + petal_width", sv.svm_linear()).fit(IRIS)


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents():
    return {str(path): path.read_text() if path.is_file() else None for path in Path().rglob("*")}


def write(path, text="new"):
    with open_output(path, "w") as file:
        file.write(text)


@contextmanager
def room_for(size):
    """The system refuses to let a file grow, as it does on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("name", WRITERS)
def test_a_write_that_fails_half_way_is_a_file_error_and_changes_nothing(fit, name):
    WRITERS[name](fit, Path("José Núñez") / name)
    before = contents()
    assert set(before) == {"José Núñez", f"José Núñez/{name}"}
    for folder in ("José Núñez", "new/newer"):
        with pytest.raises(sv.FileError, match=f'Cannot write "{folder}/{name}"'), room_for(100):
            WRITERS[name](fit, f"{folder}/{name}")
    assert contents() == before


def test_a_full_disk_is_named(fit):
    with pytest.raises(sv.FileError, match=r"No space left on device\. Make room"):
        sv.save(fit, "/dev/full")


def test_a_report_waits_for_its_figures(fit):
    Path("figures").write_text("a file")
    with pytest.raises(sv.FileError, match='Cannot write "figures/'):
        sv.report(fit, IRIS, path="new/report.html", parity=None, figures="figures")
    assert contents() == {"figures": "a file"}


def test_files_written_together_appear_together():
    with all_or_none():
        write("a")
        write("new/b")
        assert not Path("a").exists()
    assert contents() == {"a": "new", "new": None, "new/b": "new"}
    with pytest.raises(KeyboardInterrupt), all_or_none():
        write("a", "newer")
        write("other/c")
        raise KeyboardInterrupt
    assert contents() == {"a": "new", "new": None, "new/b": "new"}


def test_a_symbolic_link_stays_and_its_file_is_written():
    Path("link").symlink_to("real")
    for text in ("first", "second"):  # dangling, and then not
        write("link", text)
        assert Path("link").is_symlink()
        assert contents() == {"link": text, "real": text}


def test_another_hard_link_keeps_the_old_content():
    write("file", "old")
    Path("backup").hardlink_to("file")
    write("file")
    assert contents() == {"file": "new", "backup": "old"}


def test_a_replaced_file_keeps_its_permissions_and_owner():
    write("file")
    owner = (1234, 5678) if os.geteuid() == 0 else (os.getuid(), os.getgroups()[-1])
    os.chown("file", *owner)
    Path("file").chmod(0o640)
    write("file")
    found = Path("file").stat()
    assert (found.st_mode & 0o777, found.st_uid, found.st_gid) == (0o640, *owner)


@pytest.mark.parametrize("attempt", [write, check_writable])
@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("locked", "is read-only. Make it writable"),
        (".", "is a folder"),
        ("locked/file", "Not a directory"),
        ("loop", "symbolic links"),
        ("new/" + "x" * 300, "too long"),
    ],
)
def test_a_path_that_cannot_be_written_is_refused(attempt, path, message):
    write("locked", "old")
    Path("locked").chmod(0o444)
    Path("loop").symlink_to("loop")
    with pytest.raises(sv.FileError, match=message):
        attempt(Path(path))
    assert contents() == {"locked": "old", "loop": None}


def test_a_check_leaves_nothing_and_the_longest_name_is_written():
    path = Path("new", "é" * 127)
    check_writable(path)
    assert contents() == {}
    write(path)
    assert path.read_text() == "new"


def test_an_error_in_reading_is_not_blamed_on_the_output():
    with pytest.raises(FileNotFoundError, match="absent"), open_output("file") as file:
        file.write(Path("absent").read_bytes())
    assert contents() == {}


def test_a_named_pipe_is_written_and_not_replaced():
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(Path("pipe").read_text)
        write("pipe")
        assert received.result() == "new"
    assert Path("pipe").is_fifo()


@pytest.mark.parametrize(
    ("path", "redirection"),
    [("/dev/stdout", ""), ("/dev/stderr", "2>&1"), ("/dev/fd/7", "7>>log >/dev/null"), ("log", "")],
)
def test_a_file_that_the_shell_appends_to_is_appended_to(path, redirection):
    write("log", "old\n")
    code = f"from svmstat.files import open_output\nwith open_output('{path}') as file: file.write(b'new\\n')"
    script = f'{{ "$0" -c "$1" {redirection}; echo last; }} >>log'
    subprocess.run(["sh", "-c", script, sys.executable, code], check=True)
    assert contents() == {"log": "old\nnew\nlast\n"}
