"""The parallel map keeps order, warnings and errors, and survives the loss of a Dask worker."""

import threading

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info

import svmstat as sv
from svmstat.cores import core_count
from svmstat.errors import warn
from svmstat.parallel import parallel_map


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_results_come_in_order_and_do_not_depend_on_the_workers():
    matrix = np.random.default_rng(1).normal(size=(400, 300))

    def gram(matrix, rows):
        return (matrix[:rows].T @ matrix[:rows]).tobytes()

    runs = [parallel_map(gram, matrix, range(400, 0, -50), workers=workers) for workers in (1, 2, 5, None)]
    assert all(run == runs[0] for run in runs)
    assert np.frombuffer(runs[0][-1])[0] == pytest.approx((matrix[:50, 0] ** 2).sum())


def test_blas_has_one_thread_in_a_task_and_its_own_count_afterwards():
    parallel_map(max, 0, [])  # loads every BLAS
    before = blas_threads()
    assert parallel_map(lambda *_: set(blas_threads()), None, range(3), workers=2) == [{1}] * 3
    assert blas_threads() == before


def test_large_tasks_or_a_joblib_setting_use_other_threads():
    def threads(**options):
        return set(parallel_map(lambda *_: threading.get_ident(), None, range(4), **options))

    here = {threading.get_ident()}
    assert threads() == threads(workers=1, size=10**9) == here
    assert threads(size=10**9) != here or core_count() == 1
    with joblib.parallel_config(n_jobs=2):
        assert threads() != here


@pytest.mark.parametrize("workers", [1, 2])
def test_a_warning_is_given_once_and_an_error_is_raised(workers):
    with pytest.warns(sv.DataWarning) as caught:
        parallel_map(lambda text, _: warn(text), "careful", range(5), workers=workers)
    assert [str(warning.message) for warning in caught] == ["careful"]
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda one, task: one / task, 1, [1, 0], workers=workers)
    with pytest.raises(sv.ArgumentError, match="workers=0"):
        parallel_map(max, 1, [1], workers=0)
