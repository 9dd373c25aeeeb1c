"""A fit as it leaves the process, in a file or a pickle; and its whole recipe again, given the training data."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from svmstat.arrays import Matrix, stored
from svmstat.errors import SvmstatError, collect_warnings, quoted
from svmstat.preprocessing.prepared import PreparedRecipe, prepare
from svmstat.preprocessing.trimming import can_trim
from svmstat.tables.fingerprint import settled
from svmstat.tables.levels import label_text
from svmstat.tables.wild import without_cell

if TYPE_CHECKING:
    from svmstat.workflows.fitted import FittedWorkflow

# Quoted text, but not code, as in mode="regression".
_QUOTATION = re.compile(r'(?<!\S)".*?"(?=[,:;.)]?(?:\s|$))', re.DOTALL)


def without_data(fit: FittedWorkflow) -> FittedWorkflow:
    """The fit without its training rows, or any level or word of theirs that prediction can do without."""
    roles = fit.prepared.schema.roles
    prepared = fit.prepared.trimmed(unwanted=[name for name in roles if name != fit.outcome])
    notes = _without_quoted_data(fit, prepared) if fit.notes else ()
    return replace(fit, prepared=prepared, fingerprint=settled(fit.fingerprint), notes=notes, data=None)


def _without_quoted_data(fit: FittedWorkflow, prepared: PreparedRecipe) -> tuple[str, ...]:
    """The notes, quoting only the names and classes that the fit holds in any case."""
    names = [*prepared.schema.kinds, *fit.model.terms, *map(label_text, fit.classes)]
    for step in prepared.steps:
        names += [*step.columns, *step.transform.nonlinear_outputs]
    held = {quoted([name]) for name in names}
    return tuple(
        _QUOTATION.sub(lambda found: found[0] if found[0] in held else '"..."', without_cell(note))
        for note in fit.notes
    )


def with_whole_recipe(fit: FittedWorkflow, training: pd.DataFrame) -> FittedWorkflow:
    """A loaded fit with its steps as they were learned, for comparing with R's or writing as R code.

    The fit stays as it is unless the steps, learned again, bake the training rows to the same terms.
    """
    if fit.data is not None or not can_trim(fit.prepared.steps):
        return fit
    schema = fit.prepared.schema
    try:
        with collect_warnings():
            table = schema.read(training)
            whole = prepare(fit.recipe.steps, schema, table)[0]
            baked = whole.apply(table)
            if not set(fit.model.terms) <= set(baked.predictors):
                return fit
            first, second = (own.matrix(fit.model.terms) for own in (fit.prepared.apply(table), baked))
    except SvmstatError:
        return fit
    size, gap = (np.nanmax(np.abs(stored(one)), initial=0) for one in (first, cast(Matrix, first - second)))
    return replace(fit, prepared=whole) if gap <= 1e-12 * size else fit
