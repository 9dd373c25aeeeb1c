"""Check a fit, a split or a tuning result against live R."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from svmstat.errors import ArgumentError, RError, UnsupportedError, check_number, collect_warnings
from svmstat.r.parity.default_run import default_notes
from svmstat.r.parity.model import TIGHT_REFIT, model_rows, setting_rows
from svmstat.r.parity.recipe import (
    allowing_for_flat_searches,
    allowing_for_powers,
    first_difference,
    recipe_rows,
)
from svmstat.r.parity.refit import Refit
from svmstat.r.parity.resampling import Drawn, metric_rows, split_rows, tuning_rows
from svmstat.r.parity.results import Parity, Row
from svmstat.r.script.model import r_engine
from svmstat.r.session.client import DEFAULT_TIMEOUT
from svmstat.r.session.environment import r_status, shared_session
from svmstat.resampling.splits import Split
from svmstat.tables.frames import FrameLike, snapshot
from svmstat.tables.table import CASE_WEIGHTS
from svmstat.tuning.final_fit import LastFit
from svmstat.tuning.results import TuneResults
from svmstat.workflows.fitted import FittedWorkflow, check_fitted
from svmstat.workflows.sharing import with_whole_recipe


def check_parity(
    subject: FittedWorkflow | LastFit | TuneResults | Drawn,
    data: FrameLike | Split | None = None,
    *,
    new_data: FrameLike | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Parity:
    """Repeat the work in live R, from the raw data, and compare it stage by stage.

    For a fit, R runs the script that `to_r` writes. The stages are each step's statistics, the baked data,
    the weights, the line, the decision values, the predictions and the metrics. R is started on first use
    and kept; without one this raises `RNotFoundError`.

    Parameters
    ----------
    subject
        A fitted workflow, a split, a set of resamples, or the result of `tune_grid`, `fit_resamples` or
        `last_fit`.
    data : DataFrame or Split, optional
        For a fit: its training data, by default those that it holds. Other data fail the check. A split
        supplies the training and the new data, and its rows are checked too.
    new_data : DataFrame, optional
        Rows to predict on both sides, after the training rows.
    timeout : float
        The seconds that R may take over any one request.

    Returns
    -------
    Parity
        With ``passed``, ``verdict``, ``table()`` and ``script``. A stage that R cannot run is "not checked".
    """
    check_number("timeout", timeout, above=0)
    if not isinstance(subject, FittedWorkflow | LastFit | TuneResults | Drawn):
        remedy = "Give a fitted workflow, a split or tuning results."
        raise ArgumentError(f"A {type(subject).__name__} cannot be checked. {remedy}")
    if not isinstance(subject, FittedWorkflow) and (data is not None or new_data is not None):
        raise ArgumentError(f"A {type(subject).__name__} holds its own data. Leave out data and new_data.")
    shared_session()
    with collect_warnings():  # fitting and predicting give them; the check need not repeat them
        if isinstance(subject, FittedWorkflow):
            result = replace(_check_fit(subject, data, new_data, timeout), fit=subject)
        elif isinstance(subject, LastFit):
            result = _check_fit(subject.fit, None, subject.split.testing(), timeout)
            rows = (*split_rows(subject.split, timeout), *result.rows)
            result = replace(result, rows=rows, fit=subject.fit)
        elif isinstance(subject, TuneResults):
            rows = tuple(tuning_rows(subject, timeout))
            result = Parity(rows, all(row.verdict != "not checked" for row in rows if row.stage != "split"))
        else:
            rows = tuple(split_rows(subject, timeout))
            result = Parity(rows, rows[0].verdict != "not checked")
    return replace(result, versions=dict(r_status().versions))


def _check_fit(
    fit: FittedWorkflow, data: FrameLike | Split | None, new_data: FrameLike | None, timeout: float
) -> Parity:
    check_fitted(fit, "check_parity")
    split = data if isinstance(data, Split) else None
    rows = split_rows(split, timeout) if split else []
    train = data.training() if isinstance(data, Split) else data
    train = fit.training_data() if train is None else snapshot(train)
    sizes = (fit.prepared.n_rows, len(train), float(abs(fit.prepared.n_rows - len(train))), 0.0)
    if not fit.saw(train):
        note = "These are not the data that the model was fitted to. Give the training rows, unchanged."
        return Parity((*rows, Row("data", "training rows", *sizes, "failed", note)), False)
    rows.append(Row("data", "training rows", *sizes, "passed"))
    fit = with_whole_recipe(fit, train)
    read = fit.prepared.schema.read
    training = predicted = read(train)
    if split and new_data is None:
        new_data = split.testing()
    if new_data is not None:
        extra = snapshot(new_data, "new_data")
        read(extra)  # names a missing column, which joining the rows would hide
        predicted = read(pd.concat([train, extra], ignore_index=True))
    return _compare(Refit(fit, training, predicted, timeout), rows, split)


def _compare(refit: Refit, rows: list[Row], split: Split | None) -> Parity:
    try:
        r_engine(refit.fit.spec, weighted=refit.training.named(CASE_WEIGHTS) is not None)
    except UnsupportedError as error:
        rows += allowing_for_powers(refit, list(recipe_rows(refit, with_model=False)))
        rows.append(Row("model", "", note=str(error)))
        return Parity(tuple(allowing_for_flat_searches(refit, rows)), False)
    try:
        rows += recipe_rows(refit, with_model=True)
    except RError as error:
        if not (earlier := first_difference(refit)):
            raise
        rows = allowing_for_flat_searches(refit, [*earlier, Row("model", "", note=str(error))])
        return Parity(tuple(rows), False, script=refit.script.text)
    rows = allowing_for_powers(refit, [*rows, *setting_rows(refit)])
    refit, of_model = model_rows(refit)
    rows = allowing_for_flat_searches(refit, [*rows, *of_model, *metric_rows(refit)])
    # The tight refit is only a second opinion on the fit in hand.
    conclusive = not any(row.is_unconfirmed for row in rows if row.stage != TIGHT_REFIT)
    return Parity(tuple(rows), conclusive, default_notes(refit, split), refit.script.text)
