"""Fit a fit's workflow again, to some of its training rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from svmstat.arrays import Integers
from svmstat.errors import UnsupportedError
from svmstat.preprocessing.transforms.levels import Encode
from svmstat.tables.blocks import Nominal
from svmstat.tables.table import CASE_WEIGHTS
from svmstat.workflows.fitted import FittedWorkflow, check_fitted
from svmstat.workflows.training import Training


def check_repeatable(fit: FittedWorkflow, caller: str) -> None:
    """Refuse a fit whose refits would not be its like: R may have stopped far from the optimum."""
    check_fitted(fit, caller)
    if fit.model.imported:
        raise UnsupportedError(
            f"{caller}() needs a fit at the optimum, and one imported from R may be far from it. "
            "Fit it again first: workflow(fit.recipe, fit.spec).fit(data)."
        )


def rebind(fit: FittedWorkflow, frame: pd.DataFrame) -> Training:
    """The fit's workflow bound to its training rows again, ready to be fitted to some of them.

    Categories keep the levels of all the rows, so that each indicator keeps its meaning.
    """
    schema = fit.prepared.schema
    table = schema.read(frame).compact()
    steps = fit.prepared.steps
    encoded = {name for step in steps if isinstance(step.transform, Encode) for name in step.columns}
    for name in encoded & set(table.names):
        if isinstance(block := table.block(name), Nominal):
            levels = tuple(block.levels())
            table = table.replace(replace(block, codes=block.codes_in(levels), labels=levels, declared=True))
    return Training(fit.recipe, fit.model.spec, schema, table)


def class_codes(fit: FittedWorkflow, training: Training) -> Integers:
    """Each raw row's position in the fit's classes; negative if it has no class, or no weight."""
    table = training.table
    codes = table.nominal(fit.outcome).codes_in(fit.classes)
    weights = table.named(CASE_WEIGHTS)
    return codes if weights is None else np.where(table.vector(weights) > 0, codes, -1)
