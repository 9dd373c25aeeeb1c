"""The user's own R, with the libraries that it has when they start it themselves."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from svmstat._resources import bundled
from svmstat.errors import RError
from svmstat.r.session.client import Interpreter, plain_path, scratch_folder, start_variables

# rpy2 looks at R_HOME, then the PATH, then the Windows registry.
_FIND_HOME = "from rpy2.situation import get_r_home; print(get_r_home() or '')"
_MESSAGE_TAIL = 300


def own_interpreter(python: Path, notes: list[str], timeout: float) -> Interpreter:
    """Raises `RError` if rpy2 finds no R. A profile that fails is added to the `notes`.

    The profile runs in an R of its own. So it can choose the libraries, but its options, functions and
    attached packages cannot change a check.
    """
    found = _run([python, "-PXutf8", "-c", _FIND_HOME], dict(os.environ), timeout).strip()
    if not found:
        raise RError("rpy2 finds no R. Set R_HOME to the folder that R.home() gives.")
    home = plain_path(Path(found))
    variables = {**os.environ, "R_HOME": str(home)}
    scratch = scratch_folder()
    listing = scratch / "libraries"
    command = [home / "bin" / "Rscript", "--no-init-file", plain_path(bundled("r_scripts", "libraries.R"))]
    given = {"SVMSTAT_LISTING": str(listing), "SVMSTAT_PROFILE": variables.get("R_PROFILE_USER", "")}
    try:
        _run(command, start_variables(variables, scratch) | given, timeout)
    except RError as error:
        notes.append(f"Rscript did not finish your R profile, so its libraries may be left out. {error}")
    finally:
        libraries = listing.read_text(encoding="utf-8").splitlines() if listing.exists() else []
        shutil.rmtree(scratch, ignore_errors=True)
    return Interpreter(python, variables | {"R_PROFILE_USER": os.devnull}, tuple(libraries))


def _run(command: Sequence[object], variables: dict[str, str], timeout: float) -> str:
    try:
        done = subprocess.run(
            list(map(str, command)),
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise RError(f"It was stopped after {timeout:g} seconds.") from None
    except OSError as error:
        raise RError(f'"{command[0]}": {error.strerror}.') from error
    if done.returncode != 0:
        raise RError(done.stderr[-_MESSAGE_TAIL:].strip() or f"It quit with status {done.returncode}.")
    return done.stdout
