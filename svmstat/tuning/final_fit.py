"""The last step of an analysis: fit on the training rows, and score once on the test rows."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from svmstat.display import Shown
from svmstat.errors import ArgumentError, check_type, counted, warn
from svmstat.resampling.splits import Split, ValidationSplit
from svmstat.scoring.catalogue import MetricsLike
from svmstat.tables.frames import column_of
from svmstat.tables.levels import free_name
from svmstat.tuning.open_arguments import model_of
from svmstat.tuning.outcome import chosen_metrics
from svmstat.workflows.fitted import FittedWorkflow
from svmstat.workflows.specification import Workflow


@dataclass(frozen=True, repr=False, eq=False)
class LastFit(Shown):
    """What `last_fit` returns."""

    fit: FittedWorkflow
    split: Split | ValidationSplit
    _scores: pd.DataFrame

    def collect_metrics(self) -> pd.DataFrame:
        """The test set's ``metric``, ``estimator`` and ``estimate``."""
        return self._scores.copy()

    def collect_predictions(self) -> pd.DataFrame:
        """The test rows with their predictions, as ``augment`` gives them."""
        return self.fit.augment(self.split.testing())

    def extract_workflow(self) -> FittedWorkflow:
        """The fit on the training rows."""
        return self.fit

    def _sections(self) -> list[str | pd.DataFrame]:
        heading = f"{self.fit.spec.call()} on {counted(len(self.split.testing_rows), 'test row')}"
        return [heading, self._scores]


def last_fit(
    workflow: Workflow,
    split: Split | ValidationSplit,
    *,
    metrics: MetricsLike | None = None,
    add_validation_set: bool = False,
) -> LastFit:
    """Fit on the split's training rows and score on its test rows, as R's ``last_fit`` does.

    `add_validation_set` trains on the validation rows of a three-way split too.
    """
    model_of(workflow)
    check_type("split", split, Split | ValidationSplit, "Give the result of initial_split().")
    training, testing = split.training(), split.testing()
    if add_validation_set:
        if not isinstance(split, ValidationSplit):
            raise ArgumentError("add_validation_set needs a split from initial_validation_split().")
        training = pd.concat([training, split.validation()])
    fit = workflow.fit(training)
    predicted = fit.all_predictions(testing)
    if lost := int(predicted.iloc[:, 0].isna().sum()):
        warn(f"{counted(lost, 'test row')} had no prediction to score. Impute, or add step_novel().")
    truth = free_name(fit.outcome, predicted.columns)
    predicted[truth] = column_of(testing, fit.outcome).array
    return LastFit(fit, split, chosen_metrics(metrics, fit.spec)(predicted, truth))
