"""The table of predictions for assessment rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from svmstat.errors import LimitError
from svmstat.resampling.splits import Resamples
from svmstat.scoring.batch import Batch
from svmstat.tables.frames import factor_of
from svmstat.tables.levels import free_name
from svmstat.tables.prediction_names import (
    EVENT_ATTRIBUTE,
    PRED,
    PRED_CLASS,
    RESID,
    class_columns,
    decision_columns,
)
from svmstat.tuning.evaluation import Job, evaluate, report
from svmstat.tuning.outcome import Outcome

MOST_PREDICTIONS = 50_000_000


def held_out_predictions(job: Job, resamples: Resamples) -> pd.DataFrame:
    expected = len(job.partitions[0].rows()[1]) * len(job.partitions) * len(job.candidates)
    if expected > MOST_PREDICTIONS:
        raise LimitError(
            f"That is about {expected:,} predictions, and the limit is {MOST_PREDICTIONS:,}. "
            "Ask for one candidate's: collect_predictions(select_best())."
        )
    tasks, results = evaluate(replace(job, keep_predictions=True), None)
    report([note for result in results for note in result.notes if note.failed], job)
    outcome = job.outcome
    parts = [
        {
            "id": np.full(len(candidates) * len(rows), task.resample),
            "row": np.tile(rows, len(candidates)),
            "candidate": np.repeat(candidates, len(rows)),
            **_prediction_columns(outcome, batch),
        }
        for task, result in zip(tasks, results, strict=True)
        for candidates, rows, batch in result.predictions
    ]
    joined: dict[str, Any] = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    rows = joined.pop("row")
    settings = pd.DataFrame(job.candidates).take(joined.pop("candidate"))
    ids = factor_of(joined.pop("id"), resamples.ids)
    labels: dict[Any, Any] = {"id": ids, "row": rows}
    labels |= {name: column.array for name, column in settings.items()}
    if outcome.classes:
        joined[PRED_CLASS] = factor_of(joined[PRED_CLASS], outcome.classes)
    # The outcome keeps its name, even if that is "cost".
    every = labels | joined
    columns = {free_name(name, every) if name == outcome.name else name: every[name] for name in every}
    table = pd.DataFrame(columns, index=resamples.data.index[rows])
    truth = outcome.values[rows]
    observed = factor_of(truth, outcome.classes) if outcome.classes else truth
    table.insert(len(labels), outcome.name, observed)
    if len(outcome.classes) == 2:
        table.attrs[EVENT_ATTRIBUTE] = outcome.classes[outcome.event]
    return table


def _prediction_columns(outcome: Outcome, batch: Batch) -> dict[str, Any]:
    assert batch.predicted is not None
    if batch.scores is None:
        return {PRED: batch.predicted.ravel(), RESID: (batch.truth - batch.predicted).ravel()}
    columns = {PRED_CLASS: batch.predicted.ravel()}
    names = decision_columns(outcome.classes)
    columns |= {name: batch.scores[:, :, code].ravel() for code, name in enumerate(names)}
    if batch.probabilities is not None:
        names = class_columns(PRED, outcome.classes)
        columns |= {name: batch.probabilities[:, :, code].ravel() for code, name in enumerate(names)}
    return columns
