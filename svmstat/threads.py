"""Run the pieces of one array computation on several threads.

Callers cut work into pieces by size alone and combine the results in order, so an answer never depends
on the number of threads.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

from svmstat.cores import core_count
from svmstat.forking import ForkSafeLock
from svmstat.progress import progress

Arguments = ParamSpec("Arguments")
Piece = TypeVar("Piece")
Result = TypeVar("Result")

WORTH_THREADS = 1 << 19
"""Array elements below which waking a thread costs more than it saves."""

_serial: ContextVar[bool] = ContextVar("serial", default=False)


@contextmanager
def serial() -> Iterator[None]:
    """Keep to the calling thread, for code that is already one of several parallel tasks."""
    token = _serial.set(True)
    try:
        yield
    finally:
        _serial.reset(token)


@cache
def _pool(process: int, cores: int) -> Any:  # one for each process, since threads do not survive a fork
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(cores, thread_name_prefix="svmstat")


@cache
def _blas(with_scipy: bool) -> Any:  # SciPy brings a BLAS of its own, which must be found once it is loaded
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _BlasLimits:
    """BLAS has one thread count for the whole process, so the lowest limit holds until its user leaves."""

    def __init__(self) -> None:
        self._lock = ForkSafeLock()
        self._limits: list[int] = []
        self._original: dict[str, int] = {}

    @contextmanager
    def at_most(self, threads: int) -> Iterator[None]:
        with self._lock:
            self._limits.append(threads)
            self._apply()
        try:
            yield
        finally:
            with self._lock:
                self._limits.remove(threads)
                self._apply()

    def _apply(self) -> None:
        for library in _blas("scipy.linalg" in sys.modules).lib_controllers:
            now = library.num_threads
            wanted = min([self._original.setdefault(library.filepath, now), *self._limits])
            if wanted != now:
                library.set_num_threads(wanted)
        if not self._limits:
            self._original.clear()


_blas_limits = _BlasLimits()


def one_blas_thread() -> AbstractContextManager[None]:
    """Stop BLAS from starting threads of its own, which would fight ours for the cores."""
    return _blas_limits.at_most(1)


def blas_within_limit(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Hold BLAS to `core_count` in a function. By itself it sees neither a CPU quota nor joblib's threads."""

    # Not contextlib's decorator, whose frame `warn` would take for the user's line.
    @wraps(function)
    def limited(*given: Arguments.args, **options: Arguments.kwargs) -> Result:
        cores = core_count()
        with _blas_limits.at_most(cores) if cores < (os.cpu_count() or 1) else nullcontext():
            return function(*given, **options)

    return limited


def map_threads(work: Callable[[Piece], Result], pieces: Sequence[Piece], elements: int) -> list[Result]:
    """Apply `work` to every piece, on several threads if the job has enough `elements`."""
    if elements < WORTH_THREADS or len(pieces) < 2 or _serial.get():
        return [work(piece) for piece in pieces]
    results: list[Any] = [None] * len(pieces)
    waiting = list(reversed(range(len(pieces))))

    def drain() -> None:
        with serial():
            try:
                while True:
                    try:
                        position = waiting.pop()
                    except IndexError:
                        return
                    results[position] = work(pieces[position])
            finally:
                waiting.clear()  # after an error or Ctrl-C the other threads stop too

    with one_blas_thread():
        cores = core_count()
        helpers = [_pool(os.getpid(), cores).submit(drain) for _ in range(min(cores, len(pieces)) - 1)]
        drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results


def sum_threads(work: Callable[[Piece], Any], pieces: Sequence[Piece], elements: int, name: str) -> Any:
    """The sum of `work` over the pieces, in their order, with only a few large results held at once."""
    total = 0
    with progress(name, len(pieces), "tiles") as bar:
        for group in slices(len(pieces), 8):
            total = sum(map_threads(work, pieces[group], elements), total)
            bar.advance(group.stop - group.start)
    return total


def slices(length: int, step: int) -> list[slice]:
    """Cut ``range(length)`` into runs of `step`."""
    step = max(step, 1)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def interruptible(
    call: Callable[[], Result], on_wait: Callable[[], None], on_stop: Callable[[], None]
) -> Result:
    """Run compiled code on another thread, so that this one still hears Ctrl-C and can show progress."""
    outcome: list[Any] = []
    finished = threading.Event()

    def run() -> None:
        try:
            outcome.append(call())
        except BaseException as error:
            outcome.append(error)
        finished.set()

    threading.Thread(target=run, daemon=True).start()
    try:
        while not finished.wait(0.1):
            on_wait()
    except BaseException:
        on_stop()
        raise
    if isinstance(outcome[0], BaseException):
        raise outcome[0]
    return outcome[0]
