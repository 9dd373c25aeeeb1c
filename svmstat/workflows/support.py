"""The support vectors of a fit, as rows of its training data."""

import numpy as np
import pandas as pd

from svmstat.arrays import densify
from svmstat.errors import UnsupportedError
from svmstat.models.design import Design
from svmstat.models.fitted import FittedModel, KernelScorer
from svmstat.models.fitting import dual_matrix, solve_contrasts
from svmstat.models.problem import scale_again
from svmstat.tables.levels import free_name
from svmstat.tables.prediction_names import class_columns


def support_frame(model: FittedModel, frame: pd.DataFrame, design: Design, *, in_order: bool) -> pd.DataFrame:
    """`in_order` says that the frame's rows stand as they did in training, so stored positions hold."""
    if not model.spec.loss.has_margin:
        raise UnsupportedError(f"{model.spec.name}() has no support vectors. Fit an SVM.")
    if isinstance(model.scorer, KernelScorer) and in_order:
        rows, duals = model.scorer.rows, model.scorer.duals
    else:  # a linear fit keeps only its weights, and solving again gives the same answer
        parts = [part for (part,) in solve_contrasts(scale_again(model, design), [model.spec.cost])]
        support = np.unique(np.concatenate([part.support for part in parts]))
        rows, duals = design.rows[support], dual_matrix(parts, support) * model.task.scale
    names = [free_name("dual_weight", frame.columns)]
    if len(model.task.contrasts) > 1:
        names = class_columns("dual_weight", [one.column_name for one in model.task.contrasts], frame.columns)
    chosen = frame.iloc[rows]
    weights = pd.DataFrame(densify(duals, "Use fewer classes."), index=chosen.index, columns=names)
    return pd.concat([chosen, weights], axis=1)
