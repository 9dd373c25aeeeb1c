"""Rows of the kernel matrix for SMO: computed in tiles on demand, and kept within a memory budget."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np

from svmstat.arrays import Floats, Integers
from svmstat.solvers.kernel import compiled
from svmstat.solvers.kernel.functions import SmoForm
from svmstat.threads import map_threads, slices

_TILE_BYTES = 1 << 18
_COLUMN_GROUPS = 8
_local = threading.local()


def scratch(name: str, size: int, dtype: Any) -> Any:
    """A buffer that this thread reuses, which spares the page faults of a new one."""
    buffers = vars(_local)
    size_bytes = size * np.dtype(dtype).itemsize
    if len(buffers.get(name, ())) < size_bytes + 64:
        buffers[name] = np.empty(size_bytes + 64, np.uint8)
    aligned = -buffers[name].ctypes.data % 64
    return buffers[name][aligned : aligned + size_bytes].view(dtype)


def _padded(values: Any, filler: Any) -> Any:
    return np.concatenate([values, np.full(-len(values) % 4, filler, values.dtype)])


def add_kernel(
    f: Floats,
    left: Any,
    right: Any,
    rows: Integers,
    weights: Floats,
    form: SmoForm,
    cache: Any = None,
    slots: Any = None,
) -> None:
    """``f += K(left, right[rows]) @ weights``, in the precision of `left`."""
    if len(rows) == 0:
        return
    if cache is None:
        cache, slots = np.empty((0, 0), left.dtype), np.full(len(rows), -1)
    others, factors = right[_padded(rows, rows[0])], _padded(weights.astype(left.dtype), 0)
    slots = _padded(slots, -1)

    def add(part: slice) -> None:
        buffer = scratch("tile", _TILE_BYTES // left.itemsize, left.dtype)
        compiled.add_new_rows(f[part], left[part], others, factors, form, cache, slots, part.start, buffer)

    map_threads(add, _column_groups(len(f), len(rows)), len(f) * len(rows))


def _column_groups(n: int, rows: int) -> list[slice]:
    """Few enough to call cheaply, and small enough that Ctrl-C is heard between them."""
    groups = max(2, min(n * rows >> 21, _COLUMN_GROUPS), n * rows >> 27)
    return slices(n, -(-n // groups // 256) * 256 or 256)


class KernelRows:
    """The kernel matrix of some rows. When the cache is full, the rows unused for longest give way.

    A `packed` cache holds RBF values, which lie between 0 and 1, as 16-bit fractions.
    """

    def __init__(self, left: Any, right: Any, form: SmoForm, budget: float, packed: bool) -> None:
        n = len(left)
        self.left, self.right, self.form = left, right, form
        self.packed, stored = packed, np.dtype(np.uint16) if packed else left.dtype
        row_bytes = n * stored.itemsize
        capacity = min(n, int(0.8 * budget / row_bytes))
        self._spare_budget = budget - capacity * row_bytes
        self._cache = np.empty((capacity, n), stored)  # pages are claimed only when written
        self._slot = np.full(n, -1)
        self._owner = np.zeros(capacity, np.intp)
        self._last_use = np.zeros(capacity, np.intp)
        self._filled = self._clock = 0
        # In a large problem most rows go straight to their bound and are never needed again.
        self._wanted_before = np.full(n, n * row_bytes <= 1 << 27 or left.shape[1] > 64)

    def subset(self, rows: Integers) -> KernelRows:
        return KernelRows(self.left[rows], self.right[rows], self.form, self._spare_budget, self.packed)

    def block(self, rows: Integers) -> Any:
        size, left, right = len(rows), self.left[rows], self.right[rows]
        buffer = scratch("block", size**2, left.dtype)
        map_threads(
            lambda part: compiled.kernel_block(right[part], left, self.form, buffer[part.start * size :]),
            slices(size, 128),
            size**2,
        )
        return buffer.reshape(size, size)

    def add(self, f: Floats, rows: Integers, weights: Floats) -> None:
        """``f += K[:, rows] @ weights``."""
        self._clock += 1
        slots = self._slot[rows]
        held = slots >= 0
        if held.any():
            self._last_use[slots[held]] = self._clock
            unpacked = weights[held] / (compiled.PACKED_ONE if self.packed else 1)
            chosen = _padded(slots[held], slots[held][0])
            factors = _padded(unpacked.astype(self.left.dtype), 0)
            halves = slices(len(f), -(-len(f) // max(2, len(f) >> 14)) if len(f) > 6000 else len(f))
            map_threads(
                lambda part: compiled.add_rows(f[part], self._cache, chosen, factors, part.start),
                halves,
                len(f) * len(chosen) // 4,
            )
        if not held.all():
            new = rows[~held]
            new_slots = self._admit(new)
            add_kernel(f, self.left, self.right, new, weights[~held], self.form, self._cache, new_slots)

    def _admit(self, rows: Integers) -> Integers:
        """A slot for each row that is worth keeping and has room; -1 for the others."""
        wanted = np.flatnonzero(self._wanted_before[rows])
        self._wanted_before[rows] = True
        granted = np.arange(self._filled, min(self._filled + len(wanted), len(self._cache)))
        if len(granted) < len(wanted):
            oldest = np.argsort(self._last_use[: self._filled], kind="stable")[: len(wanted) - len(granted)]
            oldest = oldest[self._last_use[oldest] < self._clock]
            self._slot[self._owner[oldest]] = -1
            granted = np.concatenate([granted, oldest])
        self._filled = min(self._filled + len(wanted), len(self._cache))
        wanted = wanted[: len(granted)]
        self._owner[granted], self._slot[rows[wanted]] = rows[wanted], granted
        self._last_use[granted] = self._clock
        return self._slot[rows]
