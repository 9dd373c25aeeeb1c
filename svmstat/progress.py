"""Progress bars that appear only on long runs, and only where a person is watching."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

QUIET_SECONDS = 2.0


class Progress:
    """Counts steps, and opens a bar once the run has proved long."""

    def __init__(self, description: str, total: int | None, unit: str) -> None:
        self._options = {"desc": description, "total": total, "unit": f" {unit}"}
        self._started = time.monotonic()
        self._done = 0
        self._bar: Any = None

    def advance(self, steps: int = 1, status: str = "") -> None:
        if self._bar is None and time.monotonic() - self._started > QUIET_SECONDS and _watched():
            from tqdm import tqdm

            self._bar = tqdm(initial=self._done, leave=False, **self._options)
        self._done += steps
        if self._bar is not None:
            self._bar.set_postfix_str(status, refresh=False)
            self._bar.update(steps)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _watched() -> bool:
    interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return interactive and threading.current_thread() is threading.main_thread()


@contextmanager
def progress(description: str, total: int | None = None, unit: str = "steps") -> Iterator[Progress]:
    bar = Progress(description, total, unit)
    try:
        yield bar
    finally:
        bar.close()
