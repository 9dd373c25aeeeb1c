"""Talk to R in a worker process, so that nothing R does can end or freeze Python."""

from __future__ import annotations

import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from svmstat._resources import bundled
from svmstat.errors import RError, check_number
from svmstat.forking import ForkSafeLock
from svmstat.r import worker
from svmstat.r.values import Wire, decode, encode

DEFAULT_TIMEOUT = 600.0
_LOG_TAIL = 1500


@dataclass(frozen=True)
class Interpreter:
    """A Python that has rpy2, and the environment variables under which it finds its R."""

    python: Path
    variables: Mapping[str, str]


class RSession:
    """One R process, started on first use and again after any failure that ends it.

    Arguments may be scalars, sequences, arrays, mappings and DataFrames. Back come scalars (length one,
    unless wrapped in ``I()``), arrays (a list for text), Series (named vectors), Categoricals,
    DataFrames, dicts (named lists) and lists. ``timeout`` is in seconds.
    """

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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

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


class _Process:
    """A running worker, with a scratch folder for its log and R's temporary files."""

    def __init__(self, interpreter: Interpreter) -> None:
        scratch = Path(tempfile.mkdtemp(prefix="svmstat-r-"))
        self._log = scratch / "log"
        self._owner = os.getpid()
        # R mangles names outside a UTF-8 locale.
        locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        variables = {**interpreter.variables, "TMPDIR": str(scratch), "LC_ALL": locale, "NO_COLOR": "1"}
        try:
            with self._log.open("ab") as log:
                self._child = subprocess.Popen(
                    # -P keeps this folder's modules from hiding the standard library's.
                    [interpreter.python, "-P", worker.__file__, bundled("r_scripts", "bridge.R")],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=variables,
                    start_new_session=True,  # Ctrl-C reaches Python alone, which then stops R
                )
        except OSError as error:
            shutil.rmtree(scratch)
            raise RError(f'R could not start: "{interpreter.python}": {error.strerror}.') from error
        self.stop = weakref.finalize(self, _stop, self._child, scratch, self._owner)

    def is_ready(self) -> bool:
        return self._owner == os.getpid() and self._child.poll() is None

    def exchange(self, message: Wire, timeout: float) -> Wire:
        self._log.write_bytes(b"")
        replies: queue.SimpleQueue[Wire] = queue.SimpleQueue()
        threading.Thread(target=_converse, args=(self._child, message, replies), daemon=True).start()
        try:
            reply = replies.get(timeout=min(timeout, threading.TIMEOUT_MAX))
        except queue.Empty:
            raise RError(
                f"R did not answer within {timeout:g} seconds and was stopped. Give a longer timeout=."
            ) from None
        if reply is None:
            raise RError(self._describe_exit())
        return reply

    def _describe_exit(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(5)
        status = self._child.returncode or 0
        what = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"quit with status {status}"
        printed = self._log.read_bytes()[-_LOG_TAIL:].decode(errors="replace").strip()
        return f"R {what} before it answered. The next call starts it again." + (
            f" It last printed:\n{printed}" if printed else ""
        )


def _converse(child: Any, message: Wire, replies: queue.SimpleQueue[Wire]) -> None:
    reply = None
    with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
        pickle.dump(message, child.stdin, worker.PICKLE_PROTOCOL)
        child.stdin.flush()
        reply = pickle.load(child.stdout)
    replies.put(reply)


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
