"""Talk to R in a worker process, so that nothing R does can end or freeze Python."""

import errno
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svmstat._resources import bundled
from svmstat.cores import thread_variables
from svmstat.errors import RError, check_number
from svmstat.forking import ForkSafeLock
from svmstat.r.session import worker
from svmstat.r.session.values import Wire, decode, encode
from svmstat.threads import interruptible

DEFAULT_TIMEOUT = 600.0
_LOG_TAIL = 1500
_LONGEST_WINDOWS_PATH = 32_768


@dataclass(frozen=True)
class Interpreter:
    """A Python that has rpy2, the environment variables under which it finds its R, and libraries to try first."""

    python: Path
    variables: Mapping[str, str]
    libraries: tuple[str, ...] = ()


class RSession:
    """One R process, started on first use and again after any failure that ends it."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter = interpreter
        self._process: _Process | None = None
        self._lock = ForkSafeLock()

    def call(self, script: str, name: str, /, *, timeout: float = DEFAULT_TIMEOUT, **arguments: Any) -> Any:
        """Call a function that a file in ``r_scripts/`` defines."""
        path = bundled("r_scripts", script).as_posix()
        return self._ask({"script": path, "name": name, "arguments": arguments}, timeout)

    def evaluate(self, code: str, /, *, timeout: float = DEFAULT_TIMEOUT, **variables: Any) -> Any:
        """Run R code in a fresh environment that holds the variables, and return its last value."""
        return self._ask({"code": code, "arguments": variables}, timeout)

    def close(self) -> None:
        """Stop R. The next call starts it again."""
        if self._process is not None:
            self._process.stop()
            self._process = None

    def _ask(self, request: dict[str, Any], timeout: float) -> Any:
        check_number("timeout", timeout, above=0)
        message = encode(request)
        with self._lock:
            if self._process is None or not self._process.is_ready():
                self.close()
                self._process = _Process(self.interpreter)
            try:
                answer = self._process.exchange(message, timeout)
            except BaseException as error:
                self.close()  # a late reply must never be taken for the next call's
                if isinstance(error, KeyboardInterrupt):
                    error.add_note("R was stopped. The next call starts it again.")
                raise
        reply = decode(answer)
        if "error" in reply:
            raise RError(f"R reported an error: {reply['error']}")
        return reply["value"]


def plain_path(path: Path) -> Path:
    """On Windows, the short form of a path. It lacks the spaces and accents that R misreads as it starts."""
    if sys.platform == "win32":
        import ctypes

        short = ctypes.create_unicode_buffer(_LONGEST_WINDOWS_PATH)
        if ctypes.windll.kernel32.GetShortPathNameW(str(path), short, len(short)):
            return Path(short.value)
    return path


def scratch_folder() -> Path:
    """A folder for R's temporary files. R refuses to start if their path holds a space."""
    parent = plain_path(Path(tempfile.gettempdir()))
    if " " in str(parent):
        parent = Path(os.environ["SYSTEMROOT"], "Temp") if sys.platform == "win32" else Path("/tmp")
    return Path(tempfile.mkdtemp(prefix="svmstat-r-", dir=parent))


def start_variables(variables: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """The variables with R's locale, temporary folder and CPU limit."""
    # R mangles names outside a UTF-8 locale. On Windows, LC_CTYPE and its like would overrule LC_ALL.
    locale = "en_US.UTF-8" if sys.platform in ("darwin", "win32") else "C.UTF-8"
    kept = {name: value for name, value in variables.items() if not name.startswith("LC_")}
    return kept | thread_variables() | {"TMPDIR": str(scratch), "LC_ALL": locale, "NO_COLOR": "1"}


class _Process:
    """A running worker, with a scratch folder for its log and R's temporary files."""

    def __init__(self, interpreter: Interpreter) -> None:
        scratch = scratch_folder()
        self._log = scratch / "log"
        self._owner = os.getpid()
        # -P keeps this folder's modules from hiding the standard library's. Without -X utf8, rpy2 on
        # Windows garbles the accents in R's environment variables.
        bridge = bundled("r_scripts", "bridge.R")
        command: list[str | Path] = [interpreter.python, "-PXutf8", worker.__file__, bridge]
        try:
            with self._log.open("ab") as log:
                self._child = subprocess.Popen(
                    [*command, scratch, *interpreter.libraries],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=start_variables(interpreter.variables, scratch),
                    # Away from our terminal, so that Ctrl-C reaches Python alone, which then stops R.
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
        except OSError as error:
            shutil.rmtree(scratch)
            needs_rosetta = sys.platform == "darwin" and error.errno == errno.EBADARCH
            remedy = " Run: softwareupdate --install-rosetta" if needs_rosetta else ""
            raise RError(f'R could not start: "{interpreter.python}": {error.strerror}.{remedy}') from error
        self.stop = weakref.finalize(self, _stop, self._child, scratch, self._owner)

    def is_ready(self) -> bool:
        return self._owner == os.getpid() and self._child.poll() is None

    def exchange(self, message: Wire, timeout: float) -> Wire:
        self._log.write_bytes(b"")
        deadline = time.monotonic() + timeout

        def check_time() -> None:
            if time.monotonic() > deadline:
                remedy = "Give a longer timeout=."
                raise RError(f"R did not answer within {timeout:g} seconds and was stopped. {remedy}")

        # One long wait would be deaf to Ctrl-C on Windows.
        reply = interruptible(lambda: _converse(self._child, message), check_time, on_stop=lambda: None)
        if reply is None:
            raise RError(self._describe_exit())
        return reply

    def _describe_exit(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(5)
        status = self._child.returncode or 0
        what = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"quit with status {status}"
        # On Windows the worker writes on from where it was, so an emptied log fills with zeros.
        printed = self._log.read_bytes().lstrip(b"\0")[-_LOG_TAIL:].decode(errors="replace").strip()
        text = f"R {what} before it answered. The next call starts it again."
        return text + (f" It last printed:\n{printed}" if printed else "")


def _converse(child: Any, message: Wire) -> Wire:
    with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
        pickle.dump(message, child.stdin, worker.PICKLE_PROTOCOL)
        child.stdin.flush()
        return pickle.load(child.stdout)
    return None


def _stop(child: Any, scratch: Path, owner: int) -> None:
    if owner != os.getpid():  # a forked copy of Python must leave its parent's R alone
        return
    if child.poll() is None and sys.platform != "win32":
        os.killpg(child.pid, signal.SIGKILL)  # with anything that R started
    child.kill()
    child.wait()
    for pipe in (child.stdin, child.stdout):
        with suppress(OSError):
            pipe.close()
    shutil.rmtree(scratch, ignore_errors=True)
