"""Call liblinear-official's compiled library on numpy arrays.

Its own Python wrapper imports SciPy and numba and converts dense data cell by cell, so the C structures
are mirrored here instead.
"""

import ctypes
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from svmstat.arrays import Floats, Matrix, is_sparse
from svmstat.errors import UnsupportedError
from svmstat.forking import ForkSafeLock
from svmstat.progress import progress
from svmstat.threads import interruptible, map_threads, slices

_NODE = np.dtype([("index", np.intc), ("value", np.float64)], align=True)
_DETERMINISTIC_SOLVERS = (2, 11)
_INSTANT_CELLS = 20_000
_REINSTALL = 'pip install --force-reinstall --no-deps "liblinear-official==2.50.*"'
_listeners: dict[int, Callable[[bytes], None]] = {}
_printer_lock, _random_state_lock = ForkSafeLock(), ForkSafeLock()


class _Problem(ctypes.Structure):
    _fields_ = (
        ("l", ctypes.c_int),
        ("n", ctypes.c_int),
        ("y", ctypes.c_void_p),
        ("x", ctypes.c_void_p),
        ("bias", ctypes.c_double),
    )


class _Parameter(ctypes.Structure):
    _fields_ = (
        ("solver_type", ctypes.c_int),
        ("eps", ctypes.c_double),
        ("C", ctypes.c_double),
        ("nr_weight", ctypes.c_int),
        ("weight_label", ctypes.c_void_p),
        ("weight", ctypes.c_void_p),
        ("p", ctypes.c_double),
        ("nu", ctypes.c_double),
        ("init_sol", ctypes.c_void_p),
        ("regularize_bias", ctypes.c_int),
        ("w_recalc", ctypes.c_bool),
    )


class _Model(ctypes.Structure):
    _fields_ = (
        ("param", _Parameter),
        ("nr_class", ctypes.c_int),
        ("nr_feature", ctypes.c_int),
        ("w", ctypes.POINTER(ctypes.c_double)),
        ("label", ctypes.POINTER(ctypes.c_int)),
    )


@cache
def _library() -> Any:
    package = find_spec("liblinear")
    path = next(Path(package.origin).parent.glob("clib.cp*"), None) if package and package.origin else None
    if path is None:
        raise UnsupportedError(f"LIBLINEAR's files are missing. Run: {_REINSTALL}")
    # Its extra field would shift the class weights. pip lists both packages, so only the files tell which won.
    if b"nr_thread" in path.with_name("liblinear.py").read_bytes():
        raise UnsupportedError(
            "liblinear-multicore has replaced the files of liblinear-official, and takes its arguments in "
            f"another order. Run: pip uninstall liblinear-multicore, and then: {_REINSTALL}"
        )
    library = ctypes.CDLL(str(path))
    library.train.restype = ctypes.POINTER(_Model)
    return library


@cache
def _c_runtime() -> Any:

    return ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)


@ctypes.CFUNCTYPE(None, ctypes.c_char_p)
def _relay(message: bytes) -> None:
    """The library has one printer for all threads, and any of them may be inside it, so this is never freed."""
    if listener := _listeners.get(threading.get_ident()):
        listener(message)


@contextmanager
def _printing_to(on_message: Callable[[bytes], None] | None) -> Iterator[None]:
    with _printer_lock:
        if on_message:
            _listeners[threading.get_ident()] = on_message
        # A C function as the silent printer, so that the solver never waits for the interpreter.
        _library().set_print_string_function(_relay if _listeners else _c_runtime().strlen)
    try:
        yield
    finally:
        _listeners.pop(threading.get_ident(), None)


class Data:
    """Rows in LIBLINEAR's layout: (index, value) nodes, then a constant for the bias and an end mark."""

    def __init__(self, X: Matrix) -> None:
        self.shape = n, p = X.shape
        if is_sparse(X):
            starts = X.indptr.astype(np.int64) + 2 * np.arange(n + 1)
            self.nodes = np.empty(starts[-1], _NODE)
            stored = np.ones(starts[-1], dtype=bool)
            stored[starts[1:] - 2] = stored[starts[1:] - 1] = False
            self.nodes["index"][stored], self.nodes["value"][stored] = X.indices + 1, X.data
            self.nodes[starts[1:] - 2], self.nodes[starts[1:] - 1] = (p + 1, 1.0), (-1, 0.0)
        else:
            starts = (p + 2) * np.arange(n + 1)
            self.nodes = np.empty((n, p + 2), _NODE)
            template = np.ones(p + 2, _NODE)
            template["index"] = [*range(1, p + 2), -1]

            def fill(rows: slice) -> None:
                self.nodes[rows].view(np.int64)[:] = template.view(np.int64)
                self.nodes["value"][rows, :p] = X[rows]

            map_threads(fill, slices(n, (1 << 15) // p), X.size)
        self.pointers = (self.nodes.ctypes.data + starts[:-1] * _NODE.itemsize).astype(np.uintp)

    def abandon(self) -> None:
        """End a running solve. The library cannot be told to stop, but it finds nothing to do with NaN."""
        self.nodes["value"].fill(np.nan)


def train(
    data: Data,
    y: Floats,
    solver: int,
    cost: float,
    tolerance: float,
    *,
    class_weights: Sequence[tuple[int, float]] = (),
    epsilon: float = 0.0,
    free_intercept: bool = False,
    start: Floats | None = None,
    on_message: Callable[[bytes], None] | None = None,
) -> Floats:
    """Run one solver. Returns (w, b), or for solver 4 a row of those for each of the labels 0, 1, ..."""
    library, (n, p) = _library(), data.shape
    y = np.ascontiguousarray(y, dtype=float)
    labels = np.array([label for label, _ in class_weights], dtype=np.intc)
    factors = np.array([factor for _, factor in class_weights], dtype=float)
    start = np.ascontiguousarray(start) if start is not None and solver in _DETERMINISTIC_SOLVERS else None

    def run() -> Floats:
        problem = _Problem(n, p + 1, y.ctypes.data, data.pointers.ctypes.data, 1.0)
        parameter = _Parameter(
            solver_type=solver,
            eps=tolerance,
            C=cost,
            nr_weight=len(labels),
            weight_label=labels.ctypes.data,
            weight=factors.ctypes.data,
            p=epsilon,
            init_sol=None if start is None else start.ctypes.data,
            regularize_bias=not free_intercept,
        )
        shuffles = solver not in _DETERMINISTIC_SOLVERS
        with _random_state_lock if shuffles else nullcontext(), _printing_to(on_message):
            if shuffles:
                _c_runtime().srand(1)
            model = library.train(ctypes.byref(problem), ctypes.byref(parameter))
        try:
            if solver != 4:
                return np.array(model.contents.w[: p + 1])
            k = model.contents.nr_class
            weights = np.array(model.contents.w[: (p + 1) * k]).reshape(p + 1, k)
            return weights.T[np.argsort(model.contents.label[:k])]
        finally:
            library.free_and_destroy_model(ctypes.byref(model))

    if data.nodes.size <= _INSTANT_CELLS and solver != 4:
        return run()
    with progress("Fitting with LIBLINEAR", unit="ticks") as bar:
        return interruptible(run, bar.advance, data.abandon)
