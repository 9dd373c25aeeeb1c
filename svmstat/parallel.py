"""One parallel map, through joblib, whose results do not depend on the number of workers."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import uuid4

from svmstat.cores import core_count
from svmstat.errors import SvmstatWarning, check_number, collect_warnings, warn_again
from svmstat.progress import progress
from svmstat.threads import one_blas_thread, serial

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

# Smaller and quicker tasks spend their time in Python, where threads only get in each other's way.
_LARGE_TASK_VALUES = 100_000
_LONG_TASK_SECONDS = 0.03
_MOST_WORKERS = 1024


def parallel_map(
    function: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    *,
    workers: int | None = None,
    size: int = 0,
    description: str = "Working",
    unit: str = "tasks",
) -> list[Result]:
    """``[function(shared, task) for task in tasks]``, on threads or on the active joblib backend.

    Each task computes on one thread, so its rounding is the same wherever it runs. The tasks' svmstat
    warnings are given afterwards, each text once.

    Parameters
    ----------
    function : callable
        Defined at the top of a module, so that other processes can import it.
    shared : object
        What all tasks read and none changes. A Dask cluster is sent it once.
    workers : int, optional
        By default, what ``joblib.parallel_config`` says, or else `core_count` if the tasks are big enough.
    size : int
        About how many numbers one task works on. Large tasks go parallel at once; others are first tried.
    """
    if workers is not None:
        check_number("workers", workers, least=1, most=_MOST_WORKERS, whole=True)
    results: list[Result] = []
    warnings: list[SvmstatWarning] = []
    with progress(description, len(tasks), unit) as bar, _one_thread():
        for result, given in _outcomes(function, shared, tasks, workers, size):
            results.append(result)
            warnings += given
            bar.advance()
    warn_again(warnings)
    return results


def _outcomes(
    function: Callable[..., Any], shared: Any, tasks: Sequence[Any], workers: int | None, size: int
) -> Iterator[tuple[Any, list[SvmstatWarning]]]:
    import joblib

    backend, _ = joblib.parallel.get_active_backend(prefer="threads")
    threaded = getattr(backend, "uses_threads", False)
    workers = workers or joblib.parallel.get_active_backend()[1]
    # This machine's limit says nothing of a cluster, where -1 means every worker.
    is_local = threaded or isinstance(
        backend, joblib.parallel.LokyBackend | joblib.parallel.MultiprocessingBackend
    )
    allowed = core_count() if is_local else -1
    done = 0
    if threaded and (workers == 1 or (workers is None and size < _LARGE_TASK_VALUES)):
        long_tasks = 0
        # One long task proves little: the first also pays for imports.
        while done < len(tasks) and (workers == 1 or long_tasks < 2):
            started = time.perf_counter()
            yield _run(function, shared, tasks[done])
            long_tasks += time.perf_counter() - started > _LONG_TASK_SECONDS
            done += 1
    if done < len(tasks):
        with _sent_once(shared, getattr(backend, "client", None)) as reference:
            pool = joblib.Parallel(n_jobs=int(workers or allowed), prefer="threads", return_as="generator")
            yield from pool(joblib.delayed(_run)(function, reference, task) for task in tasks[done:])


def _one_thread() -> AbstractContextManager[None]:
    import scipy.linalg  # noqa: F401  (its own BLAS would escape the limit if a task were first to load it)

    return one_blas_thread()


def _run(function: Callable[..., Any], shared: Any, task: Any) -> tuple[Any, list[SvmstatWarning]]:
    with _one_thread(), serial(), collect_warnings() as warnings:
        return function(shared.fetch() if isinstance(shared, _OnWorkers) else shared, task), warnings


@dataclass(frozen=True)
class _OnWorkers:
    """Stands for an object that every Dask worker already holds."""

    name: str

    def fetch(self) -> Any:
        from distributed import get_worker

        return get_worker().plugins[self.name].shared  # type: ignore[attr-defined]


@contextmanager
def _sent_once(shared: Any, dask_client: Any) -> Iterator[Any]:
    if dask_client is None:
        yield shared
        return
    from distributed import WorkerPlugin

    # Scattered data dies with its worker. The scheduler keeps a plugin, and hands it to replacements too.
    class Holder(WorkerPlugin):
        def __init__(self, shared: Any) -> None:
            self.shared = shared

    name = f"svmstat-{uuid4().hex}"
    dask_client.register_plugin(Holder(shared), name=name)
    try:
        yield _OnWorkers(name)
    finally:
        dask_client.unregister_worker_plugin(name)
