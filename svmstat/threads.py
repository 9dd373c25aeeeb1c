"""Spread the pieces of one array computation over the cores.

Callers cut work into pieces by size alone and combine the results in order, so an answer never depends
on the number of threads.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from svmstat.forking import ForkSafeLock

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


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> Any:  # one for each process, since threads do not survive a fork
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(core_count(), thread_name_prefix="svmstat")


@cache
def _blas(with_scipy: bool) -> Any:  # SciPy brings a BLAS of its own, which must be found once it is loaded
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _OneBlasThread:
    """BLAS has one thread count for the whole process, so the last user to leave restores it."""

    def __init__(self) -> None:
        self._lock = ForkSafeLock()
        self._users = 0
        self._limits: dict[bool, Any] = {}

    def __enter__(self) -> None:
        with self._lock:
            if (with_scipy := "scipy.linalg" in sys.modules) not in self._limits:
                self._limits[with_scipy] = _blas(with_scipy).limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            while self._users == 0 and self._limits:
                self._limits.popitem()[1].restore_original_limits()


_one_blas_thread = _OneBlasThread()


def one_blas_thread() -> AbstractContextManager[None]:
    """Stop BLAS from starting threads of its own, which would fight ours for the cores."""
    return _one_blas_thread


def spread(work: Callable[[Piece], Result], pieces: Sequence[Piece], elements: int) -> list[Result]:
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
        helpers = [_pool(os.getpid()).submit(drain) for _ in range(min(core_count(), len(pieces)) - 1)]
        drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results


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
