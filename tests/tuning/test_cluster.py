"""Tuning on a real Dask cluster on loopback: the data travel once, and a killed worker costs nothing."""

import os

import joblib
from distributed import Client, LocalCluster

import svmstat as sv
from svmstat.tuning.evaluation import Job


def test_tuning_survives_a_killed_worker(flow, rows, tmp_path, monkeypatch):
    workflow, folds, grid = flow(sv.svm_linear()), sv.vfold_cv(rows, 12, seed=1), {"cost": [0.1, 1, 10]}
    expected = sv.tune_grid(workflow, folds, grid, workers=1).values
    killed = tmp_path / "killed"

    def die_once_in_the_sixth_fold():
        from svmstat.tuning import evaluation

        prepare = evaluation._prepare

        def fatal(job, task):
            if task.resample == 5 and not killed.exists():
                killed.write_text(str(os.getpid()))
                os._exit(1)
            return prepare(job, task)

        evaluation._prepare = fatal
        return os.getpid()

    sent = []
    monkeypatch.setattr(Job, "__getstate__", lambda job: sent.append(1) or vars(job), raising=False)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        workers = client.run(die_once_in_the_sixth_fold).values()
        with joblib.parallel_config(backend="dask"):
            tuned = sv.tune_grid(workflow, folds, grid)
        assert not [name for name in cluster.scheduler.worker_plugins if name.startswith("svmstat")]
    assert int(killed.read_text()) in workers
    assert tuned.values.tobytes() == expected.tobytes()
    assert len(sent) == 1
