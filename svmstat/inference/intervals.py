"""`infer`: check the request, choose a method and say when its intervals are doubtful."""

from __future__ import annotations

from typing import Literal

from svmstat.errors import UnsupportedError
from svmstat.inference.result import Inference, checked_level
from svmstat.inference.sandwich import sandwich
from svmstat.tables.frames import FrameLike
from svmstat.workflows.fitted import FittedWorkflow


def expected_seconds(fit: FittedWorkflow) -> float:
    """A rough guess at how long `infer` takes."""
    width = (len(fit.model.terms) + 1) * max(len(fit.model.contrasts), 1)
    return 0.2 + fit.model.n_rows * width * (3e-8 + 3e-10 * width) + 5e-10 * width**3


def infer(
    fit: FittedWorkflow,
    data: FrameLike | None = None,
    *,
    method: Literal["auto", "sandwich"] = "auto",
    conf_level: float = 0.95,
) -> Inference:
    """Standard errors and confidence intervals for a linear fit's weights, slope and intercept."""
    boundary, spec = fit.boundary(), fit.model.spec
    if not (spec.is_baseline or (spec.squared and spec.penalty == "l2")):
        raise UnsupportedError("The sandwich needs a smooth loss.")
    spread = sandwich(fit, fit.design(fit.training_data(data)))
    return Inference(boundary, "sandwich", spread, checked_level(conf_level), spec.call(), fit.model.n_rows)
