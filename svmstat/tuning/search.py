"""Score a workflow, or a grid of its candidates, on resamples."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from svmstat.errors import ArgumentError, LimitError, check_number, check_type, quoted, warn
from svmstat.parameters import Range
from svmstat.resampling.splits import Resamples
from svmstat.scoring.catalogue import MetricsLike
from svmstat.tables.frames import as_frame
from svmstat.tuning.default_grid import default_grid
from svmstat.tuning.evaluation import Job, evaluate, report
from svmstat.tuning.grids import Ranges, as_ranges, check_candidates, crossed
from svmstat.tuning.open_arguments import check_names, opened, parameters_of
from svmstat.tuning.outcome import Outcome, chosen_metrics
from svmstat.tuning.results import TuneResults, ranks
from svmstat.workflows.specification import Workflow

Grid: TypeAlias = int | Mapping[str, Any] | pd.DataFrame | None

MOST_FITS = 10_000_000
_MAKE_RESAMPLES = "Make them from the training rows: vfold_cv(train)."


def tune_grid(
    workflow: Workflow,
    resamples: Resamples,
    grid: Grid = None,
    *,
    metrics: MetricsLike | None = None,
    param_info: Ranges | None = None,
    workers: int | None = None,
) -> TuneResults:
    """Score every candidate on every resample, as R's ``tune_grid`` does.

    Parameters
    ----------
    workflow : Workflow
        With ``tune()`` on model or step arguments. If it has none, the model's arguments that the grid
        names are tuned or, without a grid, its cost and kernel parameters.
    resamples : Resamples
        From `vfold_cv` or its kin.
    grid : dict, DataFrame or int, optional
        A dict of lists gives every combination, a table one candidate a row, and a number that many
        space-filling candidates. By default, a path of costs for each of a few settings that suit the data.
    metrics : metrics or their names, optional
        By default accuracy and ROC AUC, or RMSE and R-squared. The first is the one that ranks.
    param_info : ranges, optional
        Ranges to use in place of the defaults, when `grid` is a number or absent.
    workers : int, optional
        By default every core, if the job is big enough to gain. The results do not depend on it.

    Examples
    --------
    >>> import svmstat as sv
    >>> iris = sv.load_data("iris")
    >>> flow = sv.workflow("species ~ .", sv.svm_linear(cost=sv.tune()))
    >>> tuned = sv.tune_grid(flow, sv.vfold_cv(iris, v=5, seed=1), {"cost": [0.001, 1]})
    >>> tuned.select_best()
    {'cost': 1.0}
    """
    check_type("resamples", resamples, Resamples, _MAKE_RESAMPLES)
    given = [] if param_info is None else as_ranges(param_info)
    table = size = None
    if any(isinstance(one, Range) for one in (grid.values() if isinstance(grid, Mapping) else [grid])):
        remedy = "Pick values from it with grid_regular(), or give it as param_info=."
        raise ArgumentError(f"grid holds a range. {remedy}")
    if isinstance(grid, int | float | np.number):
        check_number("grid", grid, least=1, whole=True)
        size = int(grid)
    elif grid is not None:
        if not isinstance(grid, Mapping) and not hasattr(grid, "columns"):
            remedy = 'Name its parameter: grid={"cost": [0.1, 1]}.'
            raise ArgumentError(f"grid is a {type(grid).__name__}. {remedy}")
        table = crossed(grid) if isinstance(grid, Mapping) else as_frame(grid, "grid")
        if table.empty or given:
            raise ArgumentError("grid must list at least one candidate, and then takes no param_info.")
    workflow = opened(workflow, [one.name for one in given] or None if table is None else table.columns)
    parameters = parameters_of(workflow)
    check_names(parameters, [one.name for one in given], "param_info", complete=False)
    training = workflow.bind(resamples.data)
    if table is None:
        first = resamples.partitions[0]
        table = (
            default_grid(training, parameters, given, first, size) if parameters else pd.DataFrame(index=[0])
        )
    check_names(parameters, table.columns, "grid")
    candidates = _in_order(table[[parameter.name for parameter in parameters]])
    if len(candidates) * len(resamples) > MOST_FITS:
        raise LimitError(
            f"{len(candidates):,} candidates on {len(resamples):,} resamples are over the limit of "
            f"{MOST_FITS:,} fits. Use fewer of either."
        )
    settings: list[dict[Any, Any]] = candidates.to_dict("records") if parameters else [{}]
    if metrics is None and training.spec.class_weights is not None and training.spec.mode == "classification":
        metrics = ("bal_accuracy", "accuracy", "roc_auc")  # accuracy would choose what undoes the weights
    measures = chosen_metrics(metrics, training.spec)
    job = Job(training, Outcome.of(training), resamples.partitions, parameters, settings, measures)
    return _run(workflow, resamples, candidates, job, workers)


def fit_resamples(
    workflow: Workflow,
    resamples: Resamples,
    *,
    metrics: MetricsLike | None = None,
    workers: int | None = None,
) -> TuneResults:
    """Fit the workflow on each resample's analysis rows and score it on the others, as in R.

    The arguments are those of `tune_grid`.
    """
    job = fixed_job(workflow, resamples, metrics)
    return _run(workflow, resamples, pd.DataFrame(index=[0]), job, workers)


def fixed_job(workflow: Workflow, resamples: Resamples, metrics: MetricsLike | None) -> Job:
    """The job of one workflow that has nothing to tune."""
    check_type("resamples", resamples, Resamples, _MAKE_RESAMPLES)
    if marked := parameters_of(workflow):
        names = quoted(parameter.name for parameter in marked)
        raise ArgumentError(f"{names} is marked tune(). Use tune_grid() or finalize_workflow().")
    training = workflow.bind(resamples.data)
    measures = chosen_metrics(metrics, training.spec)
    return Job(training, Outcome.of(training), resamples.partitions, [], [{}], measures)


def _in_order(table: pd.DataFrame) -> pd.DataFrame:
    """The distinct candidates in ascending order, as R numbers them, so that ties go to the smallest."""
    check_candidates(len(table))
    if table.empty:
        return table
    keys = np.column_stack([ranks(column) for _, column in table.items()])
    return table.take(np.unique(keys, axis=0, return_index=True)[1]).reset_index(drop=True)


def _run(
    workflow: Workflow, resamples: Resamples, candidates: pd.DataFrame, job: Job, workers: int | None
) -> TuneResults:
    for metric in job.metrics:
        metric.estimator_for(len(job.outcome.classes))  # refuses "binary" for many classes before any fit
    values = np.empty((len(resamples), len(candidates), len(job.metrics.metrics)))
    n_rows, notes = np.zeros(len(candidates), dtype=int), []
    for task, scored in zip(*evaluate(job, workers), strict=True):
        values[task.resample, task.candidates] = scored.values
        n_rows[list(task.candidates)] += scored.n_rows
        notes += scored.notes
    report(notes, job)
    for place, metric in enumerate(job.metrics):
        if np.isnan(values[:, :, place]).all():
            warn(f"{metric.name} is undefined in every resample. Use fewer folds, strata, or another metric.")
    return TuneResults(workflow, resamples, candidates, values, tuple(notes), job, n_rows)
