"""Compare workflows on the same resamples, or fitted workflows on the same test rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from svmstat.comparison import paired
from svmstat.comparison.result import BASELINE, Comparison, tables
from svmstat.errors import (
    ArgumentError,
    DataError,
    check_number,
    collect_warnings,
    counted,
    prefixing_errors,
    quoted,
    warn,
)
from svmstat.models.specs import ModelSpec
from svmstat.resampling.by_group import group_vfold_cv
from svmstat.resampling.by_row import vfold_cv
from svmstat.resampling.splits import Resamples, Split
from svmstat.scoring.batch import Array, Batch
from svmstat.scoring.inputs import read
from svmstat.scoring.metric import Metric
from svmstat.tables.frames import FrameLike, column_of, snapshot
from svmstat.tuning.evaluation import evaluate, report
from svmstat.tuning.open_arguments import finalize_workflow, parameters_of
from svmstat.tuning.outcome import Outcome, chosen_metrics
from svmstat.tuning.results import TuneResults
from svmstat.tuning.search import fixed_job, tune_grid
from svmstat.workflows.fitted import FittedWorkflow
from svmstat.workflows.overlap import trained_rows
from svmstat.workflows.specification import Workflow

_Chosen = str | Metric | None
_INNER_FOLDS, _INNER_SEED = 5, 1


def compare(
    models: Mapping[str, Workflow | TuneResults | FittedWorkflow],
    data: Resamples | FrameLike,
    *,
    train: FrameLike | None = None,
    metric: str | Metric | None = None,
    level: float = 0.95,
    workers: int | None = None,
) -> Comparison:
    """Score several models on the same rows, and say whether the best is better by more than noise.

    Parameters
    ----------
    models : dict
        By name. On resamples: workflows. One with ``tune()`` marks, or a result of `tune_grid`, is tuned
        afresh inside each resample, so that its score is not flattered. On a test set: fitted workflows.
    data : Resamples or DataFrame
        The resamples, or test rows that no model has seen.
    train : DataFrame, optional
        The training rows of any fits that were loaded from files, to check that no test row is among them.
    metric : metric or its name, optional
        Accuracy or RMSE by default. A test set takes only those, or MAE.
    level : float
        The confidence level.
    workers : int, optional
        As in `tune_grid`.

    Examples
    --------
    >>> import svmstat as sv
    >>> iris = sv.load_data("iris")
    >>> linear = sv.workflow("species ~ .", sv.svm_linear())
    >>> flows = {"linear": linear, "rbf": linear.add_model(sv.svm_rbf())}
    >>> sv.compare(flows, sv.vfold_cv(iris, seed=1)).winner is None
    True
    """
    check_number("level", level, least=0.5, most=0.9999)
    if not isinstance(models, Mapping) or not models:
        raise ArgumentError('Give the models in a dict, by name: {"linear": first, "rbf": second}.')
    named = {str(name): model for name, model in models.items()}
    if BASELINE in named or len(named) < len(models):
        raise ArgumentError(
            f'Give each model a name of its own, other than "{BASELINE}", which compare adds.'
        )
    if isinstance(data, Resamples):
        return _on_resamples(named, data, metric, level, workers)
    if not all(isinstance(model, FittedWorkflow) for model in named.values()):
        raise ArgumentError("A test set needs fitted workflows. Fit them first, or give vfold_cv(train).")
    test = data.testing() if isinstance(data, Split) else snapshot(data)
    return _on_test_rows(named, test, train, metric, level)


def _one_metric(metric: str | Metric | None, spec: ModelSpec) -> Metric:
    first, *more = chosen_metrics(metric, spec)
    if more and metric is not None:
        raise ArgumentError("compare ranks by one metric. Give one, and call it again for another.")
    return first


def _check_alike(tasks: Mapping[str, str]) -> None:
    if len(set(tasks.values())) > 1:
        listed = "; ".join(f'"{name}": {task}' for name, task in tasks.items())
        raise ArgumentError(f"The models do not predict the same thing ({listed}). Make them agree.")


def _on_resamples(
    models: dict[str, Any], resamples: Resamples, metric: _Chosen, level: float, workers: int | None
) -> Comparison:
    if len(resamples) < 2:
        remedy = "Fit the workflows, and compare them on its rows."
        raise ArgumentError(f"One resample gives no interval. {remedy}")
    flows = {name: _workflow_of(model) for name, model in models.items()}
    tasks = {}
    for name, flow in flows.items():
        parameters_of(flow)
        training = flow.bind(resamples.data)
        outcome, measure = Outcome.of(training), _one_metric(metric, training.spec)
        has_event = outcome.classes and measure.has_event(len(outcome.classes))
        event = outcome.classes[outcome.event] if has_event else None
        tasks[name] = f"{training.spec.mode} of {outcome.name}" + (f", event {event}" if has_event else "")
    _check_alike(tasks)
    said = {name: _named_batches(name, model, resamples, measure, workers) for name, model in models.items()}
    values = {name: np.full(len(resamples), np.nan) for name in (*models, BASELINE)}
    held_out = lost = 0
    for place, partition in enumerate(resamples.partitions):
        analysis, assessment = partition.rows()
        held_out += len(assessment)
        batches = {name: batch for name in models if (batch := said[name][place]) is not None}
        batches[BASELINE] = outcome.baseline(analysis, assessment)
        # A model must not gain by having no answer for the hard rows.
        shared = np.all([batch.is_complete() for batch in batches.values()], axis=0)
        lost += int((~shared).sum())
        if shared.any():
            for name, batch in batches.items():
                values[name][place] = measure.compute(batch.where(shared))[0]
    if lost:
        warn(
            f"Left out for all models: {counted(lost, 'assessment row')} that one had no prediction for. "
            "Impute, or add step_novel()."
        )
    ratio = held_out / (len(resamples) * len(resamples.data) - held_out)
    usable = ~np.isnan([values[name] for name in models]).any(axis=0)
    if usable.sum() < 2:
        remedy = "Use strata, or another metric."
        raise DataError(f"Under two resamples give every model a {measure.name}. {remedy}")
    if not usable.all():
        warn(f"Left out: {counted(int((~usable).sum()), 'resample')} where a model has no {measure.name}.")
    scores, differences = tables(
        {name: each[usable] for name, each in values.items()},
        measure,
        level,
        lambda each, alpha: paired.resampled_mean(each, ratio, alpha),
        lambda first, second, alpha: paired.resampled_mean(first - second, ratio, alpha),
    )
    estimates = values.items()
    parts = [pd.DataFrame({"model": name, "id": resamples.ids, "estimate": each}) for name, each in estimates]
    long = pd.concat(parts, ignore_index=True)
    method = f"Paired t intervals on {counted(int(usable.sum()), 'resample')}, widened for their shared rows."
    return Comparison(measure.name, measure.direction, level, method, scores, differences, long, event)


def _workflow_of(model: Any) -> Workflow:
    if isinstance(model, FittedWorkflow) and model.model.is_calibrated:
        raise ArgumentError("A calibrated fit cannot be refitted on resamples. Compare it on a test set.")
    if isinstance(model, FittedWorkflow):
        return Workflow(model.recipe, model.spec)
    return model.workflow if isinstance(model, TuneResults) else model


def _named_batches(
    name: str, model: Any, resamples: Resamples, metric: Metric, workers: int | None
) -> list[Batch | None]:
    """A model's predictions in each resample, with its name on any error or warning."""
    flow = _workflow_of(model)
    with collect_warnings() as notes, prefixing_errors(f'"{name}": '):
        if parameters_of(flow):
            grid = model.candidates if isinstance(model, TuneResults) else None
            batches = [_nested_batch(flow, grid, split, metric, workers) for split in resamples]
        else:
            batches = _batches(flow, resamples, metric, workers)
    for note in {type(note): note for note in reversed(notes)}.values():
        warn(f'"{name}": {note}', type(note))
    return batches


def _batches(flow: Workflow, resamples: Resamples, metric: Metric, workers: int | None) -> list[Batch | None]:
    """The predictions for each resample's assessment rows, or None where the fit failed."""
    job = replace(fixed_job(flow, resamples, metric), keep_predictions=True)
    results = evaluate(job, workers)[1]
    report([note for result in results for note in result.notes], job)
    return [result.predictions[0][2] if result.predictions else None for result in results]


def _nested_batch(
    flow: Workflow, grid: pd.DataFrame | None, split: Split, metric: Metric, workers: int | None
) -> Batch | None:
    """Choose the parameters on the analysis rows alone, then let that choice predict the assessment rows."""
    rows, asked = split.data.take(np.unique(split.training_rows)), split.origin.arguments
    if "group" in asked:
        folds = min(_INNER_FOLDS, max(column_of(rows, asked["group"]).nunique(), 2))
        inner = group_vfold_cv(rows, asked["group"], folds, seed=_INNER_SEED)
    else:
        strata = {name: asked[name] for name in ("strata", "breaks", "pool")}
        inner = vfold_cv(rows, _INNER_FOLDS, seed=_INNER_SEED, **strata)
    best = tune_grid(flow, inner, grid, metrics=metric, workers=workers).show_best(n=1)
    outer = Resamples(split.data, (split.partition,), (split.id,), split.origin)
    return _batches(finalize_workflow(flow, best), outer, metric, workers)[0]


def _on_test_rows(
    fits: dict[str, Any], test: pd.DataFrame, train: FrameLike | None, metric: _Chosen, level: float
) -> Comparison:
    _check_alike({name: f"{fit.mode} of {fit.outcome}" for name, fit in fits.items()})
    first = next(iter(fits.values()))
    measure = _one_metric(metric, first.spec)
    if measure.name not in ("accuracy", "rmse", "mae"):
        remedy = f"For {measure.name}, use resamples."
        raise ArgumentError(f"A test set is compared by accuracy, rmse or mae. {remedy}")
    truth = column_of(test, first.outcome)
    unchecked = _check_unseen(fits, test, train)
    said = {name: fit.predict(test).iloc[:, 0].array for name, fit in fits.items()}
    usable = ~np.any([pd.isna(column) for column in (truth.array, *said.values())], axis=0)
    if usable.sum() < 2:
        raise DataError("Under two test rows have an outcome and a prediction from every model. Give more.")
    if not usable.all():
        warn(f"Left out: {counted(int((~usable).sum()), 'test row')} with a missing outcome or prediction.")
    truth = truth[usable]
    values = {name: _row_terms(measure, truth, column[usable]) for name, column in said.items()}
    usual = truth.value_counts().index[0] if first.classes else truth.astype(float).mean()
    values[BASELINE] = _row_terms(measure, truth, [usual] * len(truth))
    if first.classes:
        method = "Wilson intervals and McNemar's exact test"
        scores, differences = tables(values, measure, level, paired.wilson, paired.mcnemar)
    else:
        method = "Paired t intervals"
        scores, differences = tables(values, measure, level, paired.row_mean, paired.row_gap)
    method += f" on {counted(len(truth), 'test row')}."
    if unchecked:
        method += f" Without train=, they were not searched for training rows of {quoted(unchecked)}."
    return Comparison(measure.name, measure.direction, level, method, scores, differences)


def _check_unseen(
    fits: Mapping[str, FittedWorkflow], test: pd.DataFrame, train: FrameLike | None
) -> list[str]:
    """Refuse test rows that a fit was trained on. Return the fits whose training rows are not at hand."""
    unchecked = []
    for name, fit in fits.items():
        rows = fit.training_data(train) if fit.data is None and train is not None else fit.data
        if (seen := trained_rows(fit, test, rows)).any():
            raise DataError(
                f'"{name}" trained on these rows, or some of them: {seen.sum():,} of {len(test):,}, labelled '
                f"{quoted(test.index[seen], 3)}. Leave those out, or use vfold_cv()."
            )
        if rows is None:
            unchecked.append(name)
    return unchecked


def _row_terms(metric: Metric, truth: pd.Series, predicted: Any) -> Array:
    """One term per row, whose mean is the metric."""
    rows = {"outcome": truth.array, "prediction": predicted}
    batch = read(metric.kind, rows, "outcome", "prediction").batch
    assert batch.predicted is not None
    if metric.kind == "class":
        return batch.predicted[0] == batch.truth
    errors = batch.predicted[0] - batch.truth
    return paired.rmse_terms(errors) if metric.name == "rmse" else np.abs(errors)
