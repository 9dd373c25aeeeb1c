"""Find a usable R, or install a private one."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from svmstat.display import Shown
from svmstat.errors import RError, RNotFoundError, check_type, quoted
from svmstat.forking import ForkSafeLock
from svmstat.r.session.client import DEFAULT_TIMEOUT, Interpreter, RSession
from svmstat.r.session.own import own_interpreter
from svmstat.r.session.private import (
    FOLDER_VARIABLE,
    NEEDED,
    build,
    is_built,
    private_interpreter,
    private_prefix,
)

_REPORTED = (*NEEDED, "recipes", "parsnip", "workflows", "rsample", "yardstick", "tune")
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
        Why any other R was passed over, and any fault in your R profile.
    libraries : tuple of str
        The folders in which R looks for packages, in order.
    """

    source: Source | None
    home: str | None = None
    versions: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()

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
        libraries = f"Libraries: {', '.join(self.libraries)}"
        return [f"R is ready: {owner}, in {self.home}", libraries, table, *self.notes]


_found: tuple[RStatus, RSession] | None = None
_search_lock = ForkSafeLock()


def r_status() -> RStatus:
    """Start R, if there is one, and report where it is and the versions of its packages.

    Your own R comes first if rpy2 is installed and R has tidymodels, LiblineaR, kernlab and jsonlite.
    It has the libraries that your ``.Rprofile`` sets. Nothing is downloaded.
    """
    return _search()[0]


def shared_session() -> RSession:
    """The R session that svmstat keeps for reuse. Raises `RNotFoundError` if there is no usable R."""
    status, session = _search()
    if session is None:
        raise RNotFoundError(repr(status))
    return session


def run_r(code: str, /, *, timeout: float = DEFAULT_TIMEOUT, **values: Any) -> Any:
    """Run R code in a fresh environment that holds the `values`, and return its last value.

    Values may be scalars, sequences, arrays, mappings and DataFrames. Back come scalars (length one, unless
    wrapped in ``I()``), arrays (a list for text), Series (named vectors), Categoricals, DataFrames, dicts
    (named lists) and lists. An error in R raises `RError`, and so does a run longer than `timeout` seconds.
    """
    check_type("code", code, str, "Give R code as text.")
    return shared_session().evaluate(code, timeout=timeout, **values)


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
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{prefix}.lock"):
            if force or not r_status().available:  # another process may have installed it while we waited
                if _found is not None:
                    _found[1].close()
                    _found = None
                build(prefix)
    except OSError as error:
        remedy = f"Set {FOLDER_VARIABLE} to another folder."
        raise RError(f'Cannot install R in "{prefix}": {error.strerror}. {remedy}') from error
    shared_session()
    return r_status()


def _candidates(notes: list[str]) -> Iterator[tuple[Source, Interpreter]]:
    is_named = os.environ.get("R_HOME") or shutil.which("R")
    # R's installer for Windows leaves the PATH alone, and writes to the registry.
    if find_spec("rpy2") and (is_named or sys.platform == "win32"):
        try:
            yield "own", own_interpreter(Path(sys.executable), notes, _START_SECONDS)
        except RError as error:
            notes.append(f"Your own R does not start. {error}")
    elif is_named:
        notes.append('To use your own R, install rpy2: pip install ".[r]" in a clone of svmstat.')
    prefix = private_prefix()
    if is_built(prefix):
        yield "private", private_interpreter(prefix)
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
                    libraries = tuple(report["libraries"])
                    status = RStatus(source, report["home"], report["versions"], tuple(notes), libraries)
                    _found = status, session
                    return _found
                notes.append(f"{owner} lacks the packages {quoted(missing, len(missing))}.")
            session.close()
        return RStatus(None, notes=tuple(notes)), None
