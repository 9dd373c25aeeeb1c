"""The private R: where it lives, what it holds, and how it is built and started."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from svmstat.errors import RError
from svmstat.progress import progress
from svmstat.r.session import installer
from svmstat.r.session.client import Interpreter, plain_path
from svmstat.threads import interruptible

FOLDER_VARIABLE = "SVMSTAT_R_DIR"
NEEDED = ("tidymodels", "LiblineaR", "kernlab", "jsonlite")
_EXTRA = ("e1071", "janitor", "mlbench")
_CHANNEL = "conda-forge"


def private_prefix() -> Path:
    """Where the private R lives."""
    from platformdirs import user_cache_dir

    folder = os.environ.get(FOLDER_VARIABLE) or user_cache_dir("svmstat", appauthor=False)
    return Path(folder).expanduser().resolve() / "svmstat-r"


def _specs() -> list[str]:
    # conda-forge's rpy2 cannot be counted on for Windows. PyPI's wheel starts there without Rtools.
    rpy2 = ["pip", "pip:rpy2-rinterface>=3.6.6,<3.7"] if sys.platform == "win32" else ["rpy2 >=3.6"]
    return ["python 3.13.*", *rpy2, "r-base 4.5.*", *(f"r-{name.lower()}" for name in NEEDED + _EXTRA)]


def _receipt(prefix: Path) -> tuple[Path, bytes]:
    """The file that marks a finished install. It holds the path, since conda's R cannot be moved."""
    return prefix / installer.RECEIPT, os.fsencode("\n".join((str(prefix), *_specs())))


def is_built(prefix: Path) -> bool:
    receipt, content = _receipt(prefix)
    return receipt.is_file() and receipt.read_bytes() == content


def build(prefix: Path) -> None:
    command = [sys.executable, "-PXutf8", installer.__file__, str(prefix), _CHANNEL, *_specs()]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as child,
    ):
        try:
            with progress("Installing R", int(_next_line(child) or 0), "packages") as bar:
                while _next_line(child):
                    bar.advance()
            child.wait()
        finally:
            child.kill()
        log.seek(0)
        reason = log.read().decode(errors="replace").strip()
    if child.returncode == installer.NOT_BUILT:
        packages = ", ".join(f'"{name}"' for name in NEEDED)
        raise RError(
            f"conda-forge lacks a package that the private R needs on this kind of computer. {reason}\n"
            f"Use your own R: install it from CRAN, run install.packages(c({packages})) in it, and run "
            'pip install ".[r]" in a clone of svmstat.'
        )
    if child.returncode != 0:
        raise RError(
            f"R could not be installed: {reason}\n"
            "Check the connection and the free disk space, then run it again; downloads are kept."
        )
    receipt, content = _receipt(prefix)
    receipt.write_bytes(content)


def _next_line(child: subprocess.Popen[bytes]) -> bytes:
    """A plain read would be deaf to Ctrl-C once Polars is imported, whose handler restarts it."""
    assert child.stdout is not None
    return interruptible(child.stdout.readline, on_wait=lambda: None, on_stop=child.kill)


def private_interpreter(prefix: Path) -> Interpreter:
    """The user's libraries and profile are kept out, since their packages were built for another R."""
    prefix = plain_path(prefix)
    if sys.platform == "win32":
        # The rest of the PATH may hold other builds of R's DLLs, or Git's sh, with which rpy2 fails to start.
        folders = [prefix, prefix / "Library/bin", Path(os.environ["SYSTEMROOT"], "System32")]
    else:
        folders = [prefix / "bin", *map(Path, os.get_exec_path())]
    variables = {key: value for key, value in os.environ.items() if not key.startswith(("R_", "PYTHON"))}
    home = prefix / "lib" / "R"
    variables |= {
        "PATH": os.pathsep.join(map(str, folders)),
        "PYTHONNOUSERSITE": "1",
        "R_HOME": str(home),
        "R_LIBS_USER": str(home / "library"),
        "R_ENVIRON_USER": os.devnull,
        "R_PROFILE_USER": os.devnull,
    }
    return Interpreter(installer.python_in(prefix), variables)
