"""Every pool keeps to the CPU limit, on a machine that is made to show eight cores."""

import os
import threading
import time
from functools import partial

import joblib
import pytest
import scipy.linalg  # noqa: F401  (loads every BLAS)
from threadpoolctl import threadpool_info, threadpool_limits

import svmstat as sv
from svmstat import cores, threads
from svmstat.cli import main
from svmstat.cores import core_count
from svmstat.parallel import parallel_map
from svmstat.workflows import specification

QUOTAS = cores._quotas


@pytest.fixture(autouse=True)
def _eight_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(8), raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    monkeypatch.setattr(cores, "_quotas", list)
    for name in cores._LIMIT_VARIABLES:
        monkeypatch.setenv(name, "")  # so that it is restored even if the code sets it
        monkeypatch.delenv(name)


def whose(*task):
    time.sleep(0.01)  # long enough for every idle worker to take a task
    return os.getpid(), threading.get_ident()


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize("name", ["OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "LOKY_MAX_CPU_COUNT"])
def test_a_variable_only_lowers_the_count(monkeypatch, name):
    for setting, expected in {"3": 3, " 4,2": 4, "64": 8, "0": 8, "-1": 8, "": 8, "many": 8}.items():
        monkeypatch.setenv(name, setting)
        assert core_count() == expected, setting


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("", {}, 8),
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "5000 100000"}, 1),
        ("0::/", {"cpu.max": "1600000 100000"}, 8),
        ("0::/jobs/a:b", {"jobs/cpu.max": "200000 100000", "jobs/a:b/cpu.max": "400000 100000"}, 2),
        ("2:cpu,cpuacct:/docker/1f", {"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "50000"}, 2),
        ("3:cpuset:/\n1:cpu:/\n0::/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
    ],
)
def test_a_quota_is_kept(monkeypatch, tmp_path, groups, files, expected):
    for name, text in {"../../../proc/self/cgroup": groups, **files}.items():
        path = (tmp_path / "sys/fs/cgroup" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text and text + "\n")
    monkeypatch.setattr(cores, "_quotas", partial(QUOTAS, tmp_path))
    assert core_count() == expected


def test_a_joblib_worker_keeps_to_its_share():
    def counts(**options):
        return joblib.Parallel(**options)(joblib.delayed(core_count)() for _ in range(2))

    assert counts(n_jobs=1) == [8, 8]
    assert counts(n_jobs=2, backend="threading") == [1, 1]
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert core_count() == 8
        assert counts(n_jobs=2) == [1, 1]


@pytest.mark.parametrize("limit", [1, 2])
def test_our_pools_keep_to_the_limit(monkeypatch, limit):
    threads.map_threads(whose, range(20), threads.WORTH_THREADS)  # a larger pool from before the limit
    monkeypatch.setenv("OMP_NUM_THREADS", str(limit))
    assert len(set(threads.map_threads(whose, range(20), threads.WORTH_THREADS))) <= limit
    for backend in ("threading", "loky"):
        with joblib.parallel_config(backend):
            assert len(set(parallel_map(whose, None, range(20), size=10**9))) <= limit


def test_workers_that_are_asked_for_are_given(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    meeting = threading.Barrier(3, timeout=60)
    assert sorted(parallel_map(lambda *_: meeting.wait(), None, range(3), workers=3)) == [0, 1, 2]


def test_blas_has_the_lowest_limit_in_force_and_then_its_own(monkeypatch):
    monkeypatch.setattr(cores, "_quotas", lambda: [2])
    limited = threads.blas_within_limit(blas_threads)

    @threads.blas_within_limit
    def nested():
        with threads.one_blas_thread():
            inner = limited()
        return inner, blas_threads()

    with threadpool_limits(3):
        assert nested() == ({1}, {2})
        assert blas_threads() == {3}
    with threadpool_limits(1):
        assert limited() == {1}


def test_a_fit_holds_blas_to_a_quota(monkeypatch):
    monkeypatch.setattr(cores, "_quotas", lambda: [2])
    seen, fit_model = [], specification.fit_model
    monkeypatch.setattr(
        specification, "fit_model", lambda *given: seen.append(blas_threads()) or fit_model(*given)
    )
    with threadpool_limits(3):
        sv.workflow("species ~ .", sv.svm_linear()).fit(sv.load_data("iris"))
    assert seen == [{2}]


def test_the_command_line_passes_a_quota_to_the_libraries(monkeypatch):
    for quotas, expected in (([], None), ([2], "2")):
        monkeypatch.setattr(cores, "_quotas", quotas.copy)
        with pytest.raises(SystemExit):
            main(["--version"])
        assert os.environ.get("OMP_NUM_THREADS") == expected
