"""Permutation importance: how much worse any fit predicts once a predictor is shuffled."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from svmstat.arrays import Floats
from svmstat.errors import (
    ArgumentError,
    DataError,
    check_number,
    collect_warnings,
    counted,
    missing_column,
    warn,
)
from svmstat.models.tasks import Scores
from svmstat.parallel import parallel_map
from svmstat.resampling.partitions import Draw
from svmstat.resampling.plan import check_count
from svmstat.rng import Seed, as_stream
from svmstat.scoring.batch import Batch
from svmstat.scoring.metric import Metric
from svmstat.tables.blocks import Numeric
from svmstat.tables.frames import FrameLike, as_frame
from svmstat.tables.table import Table
from svmstat.tuning.outcome import chosen_metrics
from svmstat.workflows.fitted import FittedWorkflow, check_fitted, in_own_units


class _Trial(NamedTuple):
    fit: FittedWorkflow
    table: Table
    truth: np.ndarray
    metric: Metric
    shuffles: list[Draw]

    def value(self, table: Table) -> float:
        task = self.fit.task
        decision, codes, chances = in_own_units(_scores(self.fit, table), self.fit.prepared)
        if codes is None:
            return float(self.metric.compute(Batch(self.truth, decision.T))[0])
        k = len(task.classes)
        ranks = decision if k == 2 else task.class_scores(decision) if chances is None else chances
        probabilities = None if chances is None else chances[None]
        batch = Batch(self.truth, codes[None], ranks[None], probabilities, k, task.event)
        return float(self.metric.compute(batch)[0])


def permutation_importance(
    fit: FittedWorkflow,
    data: FrameLike | None = None,
    *,
    metric: Metric | str | None = None,
    times: int = 10,
    seed: Seed = 1,
    workers: int | None = None,
) -> pd.DataFrame:
    """How much a metric worsens when each raw predictor is shuffled, as R's ``vip::vi_permute``.

    Parameters
    ----------
    data : DataFrame, optional
        Rows with their outcome. Give test rows: on the training rows, which are the default, whatever the
        model has memorized looks important.
    metric : Metric or str, optional
        By default `roc_auc`, which also sees a rare class, or `rmse`.
    times : int
        The number of shuffles.

    Returns
    -------
    DataFrame
        ``term``, ``importance`` and ``std_error``, the most important first. The standard error is that of the
        shuffling alone. Predictors that stand in for each other can each look unimportant.

    Examples
    --------
    >>> import svmstat as sv
    >>> fit = sv.workflow("species ~ sepal_width + petal_width", sv.svm_rbf()).fit(sv.load_data("iris"))
    >>> sv.permutation_importance(fit)["term"].tolist()
    ['petal_width', 'sepal_width']
    """
    check_fitted(fit, "permutation_importance")
    check_number("times", times, least=2, whole=True)
    check_count("times", times)
    usual = "roc_auc" if fit.classes else "rmse"
    asked = usual if metric is None else metric
    chosen, *others = chosen_metrics(asked, fit.spec, calibrated=fit.model.is_calibrated)
    if others:
        raise ArgumentError(f"metric names {len(others) + 1} metrics. Give one.")
    table, truth = _scorable(fit, fit.training_data() if data is None else as_frame(data))
    stream, n = as_stream(seed), len(table)
    trial = _Trial(fit, table, truth, chosen, [Draw(stream, n, n, False) for _ in range(int(times))])
    with collect_warnings():
        intact = trial.value(table)
    if np.isnan(intact):
        remedy = "Give rows of every class, or another metric."
        raise DataError(f"{chosen.name} is undefined on these rows. {remedy}")
    size = n * len(fit.model.terms) * int(times)
    values = np.array(
        parallel_map(_shuffled, trial, fit.predictors, workers=workers, size=size, description="Shuffling")
    )
    losses = intact - values if chosen.direction == "maximize" else values - intact
    result = {"term": fit.predictors, "importance": losses.mean(axis=1)}
    result["std_error"] = losses.std(axis=1, ddof=1) / np.sqrt(times)
    return pd.DataFrame(result).sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def _scorable(fit: FittedWorkflow, frame: pd.DataFrame) -> tuple[Table, np.ndarray]:
    """The predictors and outcome of the rows that have both a prediction and an outcome that the fit knows."""
    table = fit.prepared.schema.read(frame, [fit.outcome])
    if fit.outcome not in table:
        raise missing_column(fit.outcome, frame.columns)
    truth = table.nominal(fit.outcome).codes_in(fit.classes) if fit.classes else table.vector(fit.outcome)
    table = table.drop([fit.outcome]).compact()
    known = truth >= 0 if fit.classes else np.isfinite(truth)
    rows = np.flatnonzero(known & np.isfinite(_scores(fit, table).decision[:, 0]))
    if len(rows) < 2:
        remedy = "Give at least two complete rows."
        raise DataError(f"{counted(len(rows), 'row')} of {len(frame):,} can be scored. {remedy}")
    if len(rows) == len(frame):
        return table, truth
    warn(f"Left out {counted(len(frame) - len(rows), 'row')} without a prediction or a known outcome.")
    return table.take(rows), truth[rows]


def _scores(fit: FittedWorkflow, table: Table) -> Scores:
    return fit.model.scores(fit.prepared.apply(table).matrix(fit.model.terms))


def _shuffled(trial: _Trial, name: str) -> Floats:
    table, block = trial.table, trial.table.block(name)
    if isinstance(block, Numeric):
        block = Numeric((name,), table.matrix([name]), block.kind)
    with collect_warnings():  # the intact rows have given them
        return np.array([trial.value(table.replace(block.take(draw.positions()))) for draw in trial.shuffles])
