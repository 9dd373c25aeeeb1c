"""Renew locks in a forked child. It has only the forking thread, so a lock that another held is never freed."""

from __future__ import annotations

import os
import sys
import threading
import weakref
from functools import cached_property

_locks: weakref.WeakSet[ForkSafeLock] = weakref.WeakSet()


class ForkSafeLock:
    """A lock that is free in a forked child."""

    def __init__(self) -> None:
        self.renew()
        _locks.add(self)

    def renew(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *exception: object) -> None:
        self._lock.release()


def _renew_locks() -> None:
    for lock in _locks:
        lock.renew()
    if sys.version_info >= (3, 12):
        return
    # Until Python 3.12 a cached property has one lock for all instances, and some hold it while R runs.
    modules = [module for name, module in sys.modules.items() if name.startswith("svmstat.")]
    for cls in {value for module in modules for value in vars(module).values() if isinstance(value, type)}:
        for attribute in vars(cls).values():
            if isinstance(attribute, cached_property):
                vars(attribute)["lock"] = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)
