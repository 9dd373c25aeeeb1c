"""The confidence intervals that a plot draws."""

from __future__ import annotations

import numpy as np

from svmstat.errors import ArgumentError
from svmstat.inference.intervals import infer
from svmstat.inference.result import Inference
from svmstat.plots.key import BAND, Mark
from svmstat.workflows.fitted import FittedWorkflow


def intervals_for(fit: FittedWorkflow, given: bool | Inference, argument: str) -> Inference | None:
    """None, the given result if it belongs to this fit, or for True the result of ``infer(fit)``."""
    if isinstance(given, bool | None):
        return infer(fit) if given else None
    if not isinstance(given, Inference):
        raise ArgumentError(f"{argument} is a {type(given).__name__}. Give True, or the result of infer().")
    if not fit.is_linear or not np.array_equal(given.boundary.form.weights, fit.boundary().form.weights):
        raise ArgumentError(f"{argument}= holds the intervals of another fit. Give infer(fit), or True.")
    return given


def band_mark(intervals: Inference) -> Mark:
    return BAND.named(f"{intervals.conf_level * 100:g}% band")
