"""The outcome that resampled predictions are held against, as plain arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstat.errors import ArgumentError, DataError, check_choice, quoted
from svmstat.models.fitted import FittedModel
from svmstat.models.specs import ModelSpec
from svmstat.models.tasks import Scores
from svmstat.parameters import Tune
from svmstat.resampling.partitions import Positions
from svmstat.scoring.batch import Array, Batch
from svmstat.scoring.catalogue import MetricsLike, metric_set
from svmstat.scoring.metric import MetricSet
from svmstat.tables.blocks import Nominal
from svmstat.tables.levels import Label, event_index
from svmstat.workflows.training import Training


@dataclass(frozen=True, eq=False)
class Outcome:
    """Every row's number (NaN if missing), or its position in `classes` (-1 if missing)."""

    name: str
    values: Array
    classes: tuple[Label, ...] = ()
    event: int = 0

    @classmethod
    def of(cls, training: Training) -> Outcome:
        name, mode = training.schema.outcome, training.spec.mode
        check_choice("mode", mode, ("classification", "regression"))  # the tasks that have metrics
        if name is None:
            raise ArgumentError('The recipe has no outcome. Name one in its formula: "outcome ~ ...".')
        block = training.table.block(name)
        if not isinstance(block, Nominal):
            return cls(name, training.table.vector(name))
        classes = tuple(block.present())
        if len(classes) < 2:
            remedy = "Give rows of two or more."
            raise DataError(f'The outcome "{name}" has only the class {quoted(classes)}. {remedy}')
        if isinstance(training.spec.event, Tune):
            raise ArgumentError("event cannot be tuned: it only names the positive class. Give one class.")
        return cls(name, block.codes_in(classes), classes, event_index(classes, training.spec.event))

    def known(self, rows: Positions) -> Positions:
        """Those of the rows whose outcome is not missing."""
        values = self.values[rows]
        return rows[values >= 0 if self.classes else ~np.isnan(values)]

    def batch(self, rows: Positions, models: Sequence[FittedModel], scores: Sequence[Scores]) -> Batch:
        """The scores of one path's models, coded by all the classes, of which a fold may lack some."""
        truth, k = self.values[rows], len(self.classes)
        if not k:
            return Batch(truth, np.stack([one.decision[:, 0] for one in scores]))
        if made := [label for label in models[0].task.classes if label not in self.classes]:
            raise DataError(
                f'A step gives the outcome "{self.name}" the class {quoted(made)}, which no assessment row can '
                "have. Select predictors only, or recode the outcome in the data."
            )
        own = np.array([self.classes.index(label) for label in models[0].task.classes])

        def widened(parts: list[Any], absent: float) -> Array:
            whole = np.full((len(parts), len(rows), k), absent)
            whole[:, :, own] = parts
            return whole

        if k == 2:
            ranks = np.stack([one.decision for one in scores])
        else:
            pairs = zip(models, scores, strict=True)
            by_class = [model.task.class_scores(one.decision) for model, one in pairs]
            ranks = widened(by_class, np.finfo(float).min)
        chances = [one.probabilities for one in scores]
        codes = np.array([one.codes for one in scores])
        codes = codes if len(own) == k else np.append(own, -1)[codes]
        probabilities = None if chances[0] is None else widened(chances, 0.0)
        return Batch(truth, codes, ranks, probabilities, k, self.event)

    def baseline(self, analysis: Positions, assessment: Positions) -> Batch:
        """What is predicted without predictors: the analysis rows' commonest class, or their mean."""
        seen, truth = self.values[self.known(analysis)], self.values[self.known(assessment)]
        k = len(self.classes)
        if not k:
            return Batch(truth, np.full((1, len(truth)), seen.mean()))
        shares = np.bincount(seen, minlength=k) / len(seen)
        chances = np.broadcast_to(shares, (1, len(truth), k))
        return Batch(truth, np.full((1, len(truth)), shares.argmax()), chances, chances, k, self.event)


def chosen_metrics(metrics: MetricsLike | None, spec: ModelSpec, *, calibrated: bool = False) -> MetricSet:
    """The metrics asked for, if the model can supply what they read, or else tidymodels' usual two."""
    usual = metric_set(spec.task.default_metrics)
    chosen, first = usual if metrics is None else metric_set(metrics), usual.metrics[0]
    for metric in chosen:
        if (metric.kind == "numeric") != (first.kind == "numeric"):
            raise ArgumentError(f"{metric.name} does not measure {spec.mode}. Use {first.name}, for example.")
        if metric.kind == "probability" and not (calibrated or spec.loss.gives_probabilities):
            raise ArgumentError(
                f"{metric.name} needs probabilities, which {spec.name}() lacks until it is calibrated. "
                "Use roc_auc, which reads decision values."
            )
    return chosen
