"""What a report works from: the fit, the rows to judge it on, and the analyses that it can afford."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from svmstat.arrays import Floats
from svmstat.errors import DataError, SvmstatError, counted, warn
from svmstat.inference.importance import permutation_importance
from svmstat.inference.intervals import expected_seconds, infer
from svmstat.inference.result import Inference
from svmstat.plots import inputs
from svmstat.plots.slices import digits_for, numeric_predictors, term_strengths
from svmstat.plots.terms import word_prefix
from svmstat.workflows.fitted import FittedWorkflow
from svmstat.workflows.overlap import trained_rows

_SECONDS_FOR_INTERVALS = 5
_RESAMPLES = (1000, 200)
_IMPORTANCE_ROWS, _SHUFFLES, _MOST_SHUFFLED = 2_000, 5, 100
_MOST_KERNEL_VALUES = 1e9
_MOST_READ = 50


@dataclass(frozen=True, eq=False)
class Study:
    """`rows` are the test rows, or the training rows if the fit is not judged on `held_out` ones."""

    fit: FittedWorkflow
    train: pd.DataFrame
    rows: pd.DataFrame
    held_out: bool
    intervals: Inference | None

    @classmethod
    def of(
        cls, fit: FittedWorkflow, train: pd.DataFrame, test: pd.DataFrame | None, intervals: Inference | None
    ) -> Study:
        if test is None:
            return cls(fit, train, train, False, intervals)
        seen = trained_rows(fit, test, train)
        if seen.any() and np.count_nonzero(~seen) < 2:
            warn(
                "The rows given as the test set were used in training, so they are reported as training rows."
            )
            return cls(fit, train, test, False, intervals)
        if seen.any():
            warn(
                f"Left out of the scores: {counted(int(seen.sum()), 'row')} of the test set that the model was "
                "trained on. Split the data so that no row is in both sets."
            )
        return cls(fit, train, test[~seen], True, intervals)

    @property
    def rows_name(self) -> str:
        return "test" if self.held_out else "training"

    @cached_property
    def scored(self) -> pd.DataFrame:
        """``truth`` and the predictions, for the rows that have both."""
        table = inputs.scored(self.fit, self.rows)
        complete = table.dropna()
        if len(complete) < 2:
            raise DataError(
                f'Under two {self.rows_name} rows have both "{self.fit.outcome}" and a prediction. Give more.'
            )
        if left_out := len(table) - len(complete):
            warn(
                f"{counted(left_out, self.rows_name + ' row')} with a missing outcome or predictor went unscored."
            )
        return complete

    @cached_property
    def prefix(self) -> str:
        """What starts every term's name if all the terms are words."""
        return word_prefix(self.fit)

    @cached_property
    def digits(self) -> int:
        """How many digits the weights need for a reader to apply the rule by hand."""
        names = numeric_predictors(self.fit)[:_MOST_READ]
        columns = [inputs.numbers(self.fit, self.train, name) for name in names]
        return max((digits_for(column[:, None]) for column in columns), default=4)

    @cached_property
    def strengths(self) -> Floats:
        """What a linear fit's terms are ranked by, with a row for each class or pair."""
        return (
            np.abs(self.fit.boundary().form.weights) if self.prefix else term_strengths(self.fit, self.train)
        )

    @cached_property
    def importance(self) -> pd.DataFrame | None:
        """Permutation importance, for a kernel fit with several predictors that is not too large."""
        fit, rows = self.fit, self.rows.iloc[inputs.sample_rows(len(self.rows), _IMPORTANCE_ROWS)]
        work = len(rows) * _SHUFFLES * len(fit.predictors) * (fit.model.report.n_support or 0)
        if fit.is_linear or not 2 < len(fit.predictors) <= _MOST_SHUFFLED or work > _MOST_KERNEL_VALUES:
            return None
        try:
            return permutation_importance(fit, rows, times=_SHUFFLES)
        except DataError as error:
            warn(f"Importance was not measured. {error}")
            return None


def quick_intervals(fit: FittedWorkflow, train: pd.DataFrame) -> Inference | None:
    """Intervals for a linear fit, if they take only a few seconds."""
    for times in _RESAMPLES:
        if expected_seconds(fit, times=times) <= _SECONDS_FOR_INTERVALS:
            try:
                return infer(fit, train, times=times)
            except SvmstatError as error:
                warn(f"The weights have no intervals. {error}")
                break
    return None
