"""The inner loops of large kernel problems, compiled by numba and written so that they vectorize."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
import scipy.linalg.cython_blas  # noqa: F401  # np.dot calls it, so it must be loaded before its threads are limited
from numba.core.caching import FunctionCache

from svmstat.solvers.kernel.functions import SmoForm

PACKED_ONE = 65535
_INDEX_MASK = 1023  # enough for a position in the working set
_LOG2_E, _LN_2 = 1 / math.log(2), math.log(2)
# Taylor coefficients, highest first. On |r| <= ln(2) / 2 they leave an error below the type's rounding.
_SERIES_32 = tuple(np.float32(1 / math.factorial(k)) for k in range(6, -1, -1))
_SERIES_64 = tuple(1 / math.factorial(k) for k in range(12, -1, -1))


class _ForgivingCache(FunctionCache):
    """Compiled code is kept only to save time, so a damaged file or a full disk must not stop a fit."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def _compiled(function: Callable[..., Any]) -> Any:
    compiled: Any = numba.njit(nogil=True, error_model="numpy", fastmath={"contract", "nsz"})(function)
    with suppress(RuntimeError):  # no cache folder is writable
        compiled._cache = _ForgivingCache(function)
    return compiled


@_compiled
def _exponentiate(values: Any) -> None:
    """exp in place, for arguments up to about zero. The C library's exp would not vectorize."""
    if values.itemsize == 4:
        for j in range(len(values)):
            x = np.float32(values[j])
            x = np.float32(-60) if x < np.float32(-60) else x  # keeps products clear of slow denormal numbers
            shifted = x * np.float32(_LOG2_E) + np.float32(12583039)  # 1.5 * 2^23 + 127 rounds to an exponent
            r = x - (shifted - np.float32(12583039)) * np.float32(_LN_2)
            series = np.float32(0)
            for coefficient in _SERIES_32:
                series = series * r + coefficient
            values[j] = series * np.int32(np.float32(shifted).view(np.int32) << 23).view(np.float32)
    else:
        for j in range(len(values)):
            y = float(values[j])
            y = -600.0 if y < -600.0 else y
            moved = y * _LOG2_E + 6755399441056767.0  # 1.5 * 2^52 + 1023
            s = y - (moved - 6755399441056767.0) * _LN_2
            total = 0.0
            for factor in _SERIES_64:
                total = total * s + factor
            values[j] = total * np.int64(np.float64(moved).view(np.int64) << 52).view(np.float64)


@_compiled
def kernel_block(first: Any, second: Any, form: SmoForm, scratch: Any) -> Any:
    """The kernel between two sets of prepared rows, in `scratch`."""
    values = scratch[: len(first) * len(second)]
    block = values.reshape(len(first), len(second))
    np.dot(first, second.T, block)
    if form.exponential:
        _exponentiate(values)
    elif form.degree > 1:
        for j in range(len(values)):
            power = values[j]
            for _ in range(form.degree - 1):
                power *= values[j]
            values[j] = power
    return block


@_compiled
def add_rows(f: Any, rows: Any, chosen: Any, weights: Any, start: int) -> None:
    """``f += weights @ rows[chosen, start:start + len(f)]``, four rows at a time. Their number divides by 4."""
    stop, real = start + len(f), weights.dtype.type
    for k in range(0, len(chosen), 4):
        a, b = rows[chosen[k], start:stop], rows[chosen[k + 1], start:stop]
        c, d = rows[chosen[k + 2], start:stop], rows[chosen[k + 3], start:stop]
        wa, wb, wc, wd = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for j in range(len(f)):
            f[j] += wa * real(a[j]) + wb * real(b[j]) + wc * real(c[j]) + wd * real(d[j])


@_compiled
def add_new_rows(
    f: Any,
    left: Any,
    right: Any,
    weights: Any,
    form: SmoForm,
    cache: Any,
    slots: Any,
    start: int,
    scratch: Any,
) -> None:
    """``f += K(left, right) @ weights`` in tiles, keeping each kernel row that has a slot in the cache."""
    height = min(len(right), 256)
    width = min(len(scratch) // height, 2048)
    order = np.arange(height)
    for column in range(0, len(f), width):
        part = f[column : column + width]
        for top in range(0, len(right), height):
            block = kernel_block(right[top : top + height], left[column : column + width], form, scratch)
            add_rows(part, block, order[: len(block)], weights[top : top + height], np.int64(0))
            for k in range(len(block)):
                if slots[top + k] >= 0:
                    source, first = block[k], start + column
                    target = cache[slots[top + k], first : first + len(part)]
                    for j in range(len(part)):
                        if cache.itemsize == 2:
                            target[j] = np.int32(
                                min(source[j], np.float32(1)) * np.float32(PACKED_ONE) + np.float32(0.5)
                            )
                        else:
                            target[j] = source[j]


@_compiled
def _intercept_bounds(box: Any, i: int, beta: float) -> tuple[float, float]:
    """`Box.intercept_bounds` for one row whose score is zero."""
    least = (box[0, i] if beta >= 0 else box[1, i]) if beta < box[3, i] else -np.inf
    greatest = (box[0, i] if beta > 0 else box[1, i]) if beta > box[2, i] else np.inf
    return least, greatest


@_compiled
def _tagged(value: Any, index: int) -> Any:
    """A non-negative value with its index in the low bits, so that an integer maximum finds both."""
    return np.int32((np.float32(value).view(np.int32) & ~_INDEX_MASK) | index)


@_compiled
def optimize_pairs(
    K: Any, box: Any, f: Any, beta: Any, share: float, target: float, most: int
) -> tuple[int, Any]:
    """SMO with second-order selection on one working set, until its gap is `share` of what it was.

    Changes `beta` in place, and returns the number of steps and each row's intercept bounds at a score of zero.
    Selection runs in float32 on values relative to the starting gap; the steps are float64.
    """
    size = len(beta)
    bounds = np.empty((2, size))
    top, bottom, largest = -np.inf, np.inf, 1e-300
    for k in range(size):
        bounds[0, k], bounds[1, k] = _intercept_bounds(box, k, beta[k])
        top, bottom = max(top, bounds[0, k] - f[k]), min(bottom, bounds[1, k] - f[k])
        largest = max(largest, K[k, k])
    gap = top - bottom
    if not gap > target:
        return 0, bounds
    local = np.zeros((4, size), np.float32)
    least, greatest, moved, diagonal = local[0], local[1], local[2], np.empty(size, K.dtype)
    for k in range(size):
        least[k], greatest[k] = (bounds[0, k] - f[k] - bottom) / gap, (bounds[1, k] - f[k] - bottom) / gap
        diagonal[k] = K[k, k]
    flat = (1e-6 if K.itemsize == 4 else 1e-14) * largest
    flat32, inverse = np.float32(flat / largest), K.dtype.type(1 / largest)
    enough = np.float32(max(share, target / gap))
    zero, lift = np.float32(0), np.float32(1)
    i, j, change = 0, 0, K.dtype.type(0)
    for step in range(most):
        rise, fall, best = K[i], K[j], np.int32(0)
        for k in range(size):
            moved[k] += np.float32(change * (rise[k] - fall[k]))
            bound = least[k] - moved[k] + lift
            best = max(best, _tagged(bound if bound > zero else zero, k))
        i = int(best & _INDEX_MASK)
        row, own, highest = K[i], diagonal[i], least[i] - moved[i]
        best, widest = np.int32(0), np.int32(0)
        for k in range(size):
            excess = highest - greatest[k] + moved[k]
            excess = excess if excess > zero else zero
            curvature = np.float32((own + diagonal[k] - row[k] - row[k]) * inverse)
            best = max(best, _tagged(excess * excess / (curvature if curvature > flat32 else flat32), k))
            widest = max(widest, np.float32(excess).view(np.int32))
        violation = np.int32(widest).view(np.float32)
        if violation <= enough:
            return step, bounds
        lift = violation + violation - highest
        j = int(best & _INDEX_MASK)
        # A step ends at a bound, or at zero, where a regression row changes sides of the tube.
        up_to = box[3, i] if beta[i] >= 0 else 0.0
        down_to = box[2, j] if beta[j] <= 0 else 0.0
        ideal = (highest - greatest[j] + moved[j]) * gap / max(np.float64(own) + K[j, j] - 2.0 * row[j], flat)
        length = min(ideal, up_to - beta[i], beta[j] - down_to)
        beta[i] = up_to if length >= (up_to - beta[i]) * (1 - 1e-12) else beta[i] + length
        beta[j] = down_to if length >= (beta[j] - down_to) * (1 - 1e-12) else beta[j] - length
        change = K.dtype.type(length / gap)
        for k in (i, j):
            bounds[0, k], bounds[1, k] = _intercept_bounds(box, k, beta[k])
            least[k], greatest[k] = (bounds[0, k] - f[k] - bottom) / gap, (bounds[1, k] - f[k] - bottom) / gap
    return most, bounds
