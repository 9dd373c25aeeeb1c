"""The support vectors of a fit, as rows of its training data."""

from __future__ import annotations

import numpy as np
import pandas as pd

from svmstat.arrays import densify
from svmstat.errors import UnsupportedError
from svmstat.models.design import Design
from svmstat.models.fitted import FittedModel, KernelScorer
from svmstat.models.fitting import dual_matrix, solve_contrasts
from svmstat.models.problem import pose_again
from svmstat.tables.levels import class_columns, free_name
from svmstat.workflows.predictions import contrast_names


def support_frame(model: FittedModel, frame: pd.DataFrame, design: Design, *, in_order: bool) -> pd.DataFrame:
    """`in_order` says that the frame's rows stand as they did in training, so stored positions hold."""
    if model.spec.is_baseline:
        raise UnsupportedError(f"{model.spec.family}() has no support vectors. Fit an SVM.")
    if isinstance(model.scorer, KernelScorer) and in_order:
        rows, duals = model.scorer.rows, model.scorer.duals
    else:  # a linear fit keeps only its weights, and solving again gives the same answer
        parts = [part for (part,) in solve_contrasts(pose_again(model, design), [model.spec.cost])]
        support = np.unique(np.concatenate([part.support for part in parts]))
        rows, duals = design.rows[support], dual_matrix(parts, support) * model.outcome_scale
    names = [free_name("dual_weight", frame.columns)]
    if len(model.contrasts) > 1:
        names = class_columns("dual_weight", contrast_names(model), frame.columns)
    chosen = frame.iloc[rows]
    weights = pd.DataFrame(densify(duals, "Use fewer classes."), index=chosen.index, columns=names)
    return pd.concat([chosen, weights], axis=1)
