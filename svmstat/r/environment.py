"""Find a usable R, or install a private one."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import pandas as pd

from svmstat.display import Shown
from svmstat.errors import RError, RNotFoundError, quoted
from svmstat.forking import ForkSafeLock
from svmstat.progress import progress
from svmstat.r.client import Interpreter, RSession

FOLDER_VARIABLE = "SVMSTAT_R_DIR"
_NEEDED = ("tidymodels", "LiblineaR", "kernlab", "jsonlite")
_EXTRA = ("e1071", "janitor", "mlbench")
_REPORTED = (*_NEEDED, "recipes", "parsnip", "workflows", "rsample", "yardstick", "tune")
_SPECS = ("python 3.13.*", "rpy2 >=3.6", "r-base 4.5.*", *(f"r-{name.lower()}" for name in _NEEDED + _EXTRA))
_START_SECONDS = 120.0

Source = Literal["own", "private"]


@dataclass(frozen=True, repr=False)
class RStatus(Shown):
    """Which R svmstat uses.

    Attributes
    ----------
    source : "own", "private" or None
        The user's own R, the one from `install_r`, or neither.
    home : str or None
        R's home folder.
    versions : mapping
        The versions of R and its packages.
    notes : tuple of str
        Why any other R was passed over.
    """

    source: Source | None
    home: str | None = None
    versions: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def available(self) -> bool:
        """Whether R started and has the packages that svmstat needs."""
        return self.source is not None

    def _sections(self) -> list[str | pd.DataFrame]:
        if not self.available:
            remedy = "Run `svmstat r install`, or install_r(), for a private R (450 MB to download)."
            return ["No usable R was found.", *self.notes, remedy]
        owner = "your own R" if self.source == "own" else "svmstat's private R"
        table = pd.DataFrame(self.versions.items(), columns=["package", "version"])
        return [f"R is ready: {owner}, in {self.home}", table, *self.notes]


_found: tuple[RStatus, RSession] | None = None
_search_lock = ForkSafeLock()


def r_status() -> RStatus:
    """Start R, if there is one, and report where it is and the versions of its packages.

    Your own R comes first if rpy2 is installed and R has tidymodels, LiblineaR, kernlab and jsonlite.
    Nothing is downloaded.
    """
    return _search()[0]


def shared_session() -> RSession:
    """The R session that svmstat keeps for reuse. Raises `RNotFoundError` if there is no usable R."""
    status, session = _search()
    if session is None:
        raise RNotFoundError(repr(status))
    return session


def install_r(*, force: bool = False) -> RStatus:
    """Install a private R from conda-forge, unless a usable R is there already.

    It goes in your cache folder, or in the folder that ``SVMSTAT_R_DIR`` names, and takes 1.6 GB.
    An interrupted run is never mistaken for a complete one, and a rerun reuses its downloads.

    Parameters
    ----------
    force : bool
        Build the private R afresh even if there is a usable R.
    """
    from filelock import FileLock

    global _found
    if not force and (status := r_status()).available:
        return status
    prefix = private_prefix()
    if " " in str(prefix):
        raise RError(
            f'R cannot run from "{prefix}", which has a space. Set {FOLDER_VARIABLE} to a folder without one.'
        )
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{prefix}.lock"):
            if force or not r_status().available:  # another process may have installed it while we waited
                if _found is not None:
                    _found[1].close()
                    _found = None
                _build(prefix)
    except OSError as error:
        raise RError(
            f'Cannot install R in "{prefix}": {error.strerror}. Set {FOLDER_VARIABLE} to another folder.'
        ) from error
    shared_session()
    return r_status()


def private_prefix() -> Path:
    """Where the private R lives."""
    from platformdirs import user_cache_dir

    folder = os.environ.get(FOLDER_VARIABLE) or user_cache_dir("svmstat", appauthor=False)
    return Path(folder).expanduser().resolve() / "svmstat-r"


def _receipt(prefix: Path) -> tuple[Path, bytes]:
    """The file that marks a finished install. It holds the path, since conda's R cannot be moved."""
    return prefix / "svmstat-receipt", os.fsencode("\n".join((str(prefix), *_SPECS)))


def _build(prefix: Path) -> None:
    receipt, content = _receipt(prefix)
    receipt.unlink(missing_ok=True)
    if prefix.exists():
        shutil.rmtree(prefix)
    command = [sys.executable, "-P", str(Path(__file__).with_name("installer.py")), str(prefix), *_SPECS]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as child,
    ):
        try:
            assert child.stdout is not None
            with progress("Installing R", int(child.stdout.readline() or 0), "packages") as bar:
                for _ in child.stdout:
                    bar.advance()
            child.wait()
        finally:
            child.kill()
        if child.returncode != 0:
            log.seek(0)
            raise RError(
                f"R could not be installed: {log.read().decode(errors='replace').strip()}\n"
                "Check the connection and the free disk space, then run it again; downloads are kept."
            )
    receipt.write_bytes(content)


def _private_interpreter(prefix: Path) -> Interpreter:
    if sys.platform == "win32":
        python, folders = prefix / "python.exe", ("", "Library/bin", "Scripts", "lib/R/bin/x64")
    else:
        python, folders = prefix / "bin" / "python", ("bin",)
    # Settings meant for the user's own R or Python would bring in packages built for other versions.
    variables = {key: value for key, value in os.environ.items() if not key.startswith(("R_", "PYTHON"))}
    home = prefix / "lib" / "R"
    variables |= {
        "PATH": os.pathsep.join([*(str(prefix / folder) for folder in folders), *os.get_exec_path()]),
        "PYTHONNOUSERSITE": "1",
        "R_HOME": str(home),
        "R_LIBS_USER": str(home / "library"),
        "R_ENVIRON_USER": os.devnull,
        "R_PROFILE_USER": os.devnull,
    }
    return Interpreter(python, variables)


def _candidates(notes: list[str]) -> Iterator[tuple[Source, Interpreter]]:
    if os.environ.get("R_HOME") or shutil.which("R"):
        if find_spec("rpy2"):
            yield "own", Interpreter(Path(sys.executable), dict(os.environ))
        else:
            notes.append('To use your own R, install rpy2: pip install ".[r]" in a clone of svmstat.')
    prefix = private_prefix()
    receipt, content = _receipt(prefix)
    if receipt.is_file() and receipt.read_bytes() == content:
        yield "private", _private_interpreter(prefix)
    elif prefix.exists():
        notes.append(f'The private R in "{prefix}" is unfinished, moved or out of date.')


def _search() -> tuple[RStatus, RSession | None]:
    global _found
    with _search_lock:
        if _found is not None:
            return _found
        notes: list[str] = []
        for source, interpreter in _candidates(notes):
            session = RSession(interpreter)
            owner = "Your own R" if source == "own" else "The private R"
            try:
                report = session.call("versions.R", "versions", packages=_REPORTED, timeout=_START_SECONDS)
            except RError as error:
                notes.append(f"{owner} does not start. {error}")
            else:
                missing = [name for name, version in report["versions"].items() if version is None]
                if not missing:
                    _found = RStatus(source, report["home"], report["versions"], tuple(notes)), session
                    return _found
                notes.append(f"{owner} lacks the packages {quoted(missing, len(missing))}.")
            session.close()
        return RStatus(None, notes=tuple(notes)), None
