"""How often the strongest terms, such as a text model's top words, stay on top in other samples."""

from __future__ import annotations

import numpy as np
import pandas as pd

from svmstat.arrays import Floats, Integers
from svmstat.errors import check_number, warn
from svmstat.geometry.boundary import Contrast
from svmstat.inference.refits import Refitter, check_times, failure_notes
from svmstat.parallel import parallel_map
from svmstat.resampling.partitions import Draw
from svmstat.rng import Seed
from svmstat.tables.frames import FrameLike
from svmstat.workflows.fitted import FittedWorkflow
from svmstat.workflows.refitting import check_repeatable, rebind


def term_stability(
    fit: FittedWorkflow,
    data: FrameLike | None = None,
    *,
    top: int = 10,
    times: int = 200,
    seed: Seed = 1,
    workers: int | None = None,
) -> pd.DataFrame:
    """For each class's `top` terms, the share of bootstrap refits in which they are again among its `top`.

    Terms are ranked by the weights of ``fit.tidy()``. Each refit repeats the whole recipe, so a word that
    falls out of the vocabulary is not on top. The other arguments are those of `infer`.

    Returns
    -------
    DataFrame
        ``class`` (in regression ``direction``: "up" or "down"), ``term``, ``estimate``, ``rank`` and
        ``share_on_top``. Only terms that count towards the class are listed.
    """
    check_number("top", top, least=1, whole=True)
    check_times(times)
    check_repeatable(fit, "term_stability")
    form, refitter = fit.linear_form(), Refitter(fit, rebind(fit, fit.training_data(data)))
    shared, draws = (refitter, int(top)), refitter.draws(times, seed, 1)
    size = refitter.cells
    outcomes = parallel_map(_top_names, shared, draws, workers=workers, size=size, description="Refitting")
    for note in failure_notes([outcome for outcome in outcomes if isinstance(outcome, str)], times):
        warn(note)
    refits = [outcome for outcome in outcomes if not isinstance(outcome, str)]
    rows = []
    for side, (label, row, sign) in enumerate(_sides(fit)):
        for rank, column in enumerate(_strongest(sign * form.weights[row], int(top)), 1):
            share = sum(form.names[column] in names[side] for names in refits) / len(refits)
            rows.append((label, form.names[column], form.weights[row, column], rank, share))
    label_name = "class" if fit.classes else "direction"
    return pd.DataFrame(rows, columns=[label_name, "term", "estimate", "rank", "share_on_top"])


def _sides(fit: FittedWorkflow) -> list[tuple[object, int, int]]:
    """Each list of top terms: its label, its row of the weights and the sign that favours it."""
    contrasts = fit.task.contrasts
    if not contrasts:
        return [("up", 0, 1), ("down", 0, -1)]
    sides: list[tuple[object, int, int]] = []
    for row, (positive, negative) in enumerate(contrasts):
        if negative is None:
            sides.append((positive, row, 1))
        elif len(contrasts) == 1:
            sides += [(positive, row, 1), (negative, row, -1)]
        else:
            sides.append((str(Contrast(positive, negative)), row, 1))
            sides.append((str(Contrast(negative, positive)), row, -1))
    return sides


def _strongest(weights: Floats, top: int) -> Integers:
    order = np.argsort(-weights, kind="stable")[:top]
    return order[weights[order] > 0]


def _top_names(shared: tuple[Refitter, int], draw: Draw) -> list[set[str]] | str:
    refitter, top = shared
    refit = refitter.refit(refitter.rows(draw)[0])
    if isinstance(refit, str):
        return refit
    form = refit.linear_form()
    return [
        {form.names[column] for column in _strongest(sign * form.weights[row], top)}
        for _, row, sign in _sides(refit)
    ]
