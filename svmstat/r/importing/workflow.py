"""Turn a fitted tidymodels workflow into a svmstat fit that needs no R."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from svmstat.arrays import Floats, Integers, as_array, densify
from svmstat.errors import (
    ArgumentError,
    DataError,
    FileError,
    UnsupportedError,
    check_choice,
    collect_warnings,
    warn,
)
from svmstat.models.design import Design
from svmstat.models.fitted import FittedModel, KernelScorer
from svmstat.preprocessing.back_transform import Place, lineage
from svmstat.preprocessing.prepared import PreparedRecipe
from svmstat.r.importing.coding import import_coding, in_order
from svmstat.r.importing.model import class_labels, import_model, mislabelling, r_sign
from svmstat.r.importing.steps import STEPS, Described, import_steps
from svmstat.r.script.model import partly_scaled
from svmstat.r.session.client import DEFAULT_TIMEOUT
from svmstat.r.session.environment import shared_session
from svmstat.solvers.kernel.functions import KERNELS
from svmstat.tables.fingerprint import fingerprint
from svmstat.tables.frames import FrameLike, as_frame
from svmstat.tables.levels import Label, label_text
from svmstat.tables.schema import Schema
from svmstat.tables.summary import summarize
from svmstat.tables.table import OUTCOME
from svmstat.workflows.coding import coded_terms
from svmstat.workflows.fitted import FittedWorkflow

SCRIPT = "describe_workflow.R"
_AGREEMENT = 1e-8  # as a share of the values' size: far above rounding, far below any real difference


class Imported(NamedTuple):
    """An R fit, the baked rows that its model was trained on, and R's own account of it."""

    fit: FittedWorkflow
    design: Design
    described: Described
    path: str


def from_r(
    path: str | os.PathLike[str],
    data: FrameLike | None = None,
    *,
    event: Label | None = None,
    outcome_units: Literal["r", "original"] = "r",
    timeout: float = DEFAULT_TIMEOUT,
) -> FittedWorkflow:
    """Read a fitted tidymodels workflow, with the LiblineaR or kernlab engine, from an ``.rds`` file.

    Nothing is fitted again: the result holds R's numbers and predicts R's values. Reading needs R, and using
    the result does not. **An .rds file can run code, so read only files that you trust.**

    Parameters
    ----------
    path
        Written by ``saveRDS()`` from a fitted workflow, or from the result of ``last_fit()``.
    data
        The training data, or any table that contains them. Needed only for support vectors and plots, and
        only if R's recipe was defined on other rows.
    event
        The class for which decision values are positive. The default is svmstat's, whatever R's sign was.
    outcome_units
        If a step transforms the outcome, "r" predicts on that scale as R does, and names the outcome to say so:
        ``log(price)``. "original" undoes the steps, as svmstat's own fits do.
    timeout
        The most seconds to wait for R.
    """
    check_choice("outcome_units", outcome_units, ["r", "original"])
    fit = import_fit(path, None if data is None else as_frame(data), event, timeout).fit
    if data is not None and fit.data is None:
        remedy = "Give those, or no data."
        raise DataError(f'The data lack rows that the fit in "{path}" was trained on. {remedy}')
    return _in_r_units(fit) if outcome_units == "r" and not fit.classes else fit


def import_fit(
    path: str | os.PathLike[str], data: pd.DataFrame | None, event: Label | None, timeout: float
) -> Imported:
    """The fit holds its training rows if `data`, or else the file, has them."""
    location, described = _describe(path, timeout)
    recipe, y = described["recipe"], described["y"]
    schema = Schema(dict(recipe["kinds"]), dict(recipe["roles"]))
    outcome = str(schema.outcome)
    schema.kinds[outcome] = "nominal" if hasattr(y, "categories") else "double"
    own_rows = recipe["rows"] if recipe["rows"] is not None and len(recipe["rows"]) else None
    if own_rows is not None and isinstance(own_rows[outcome].dtype, pd.CategoricalDtype):
        levels = own_rows[outcome].cat
        own_rows[outcome] = levels.rename_categories(class_labels(levels.categories))
    coding, described = import_coding(described)

    def trained(frame: pd.DataFrame | None) -> tuple[PreparedRecipe, tuple[str, ...]]:
        table = schema.blank_table(1) if frame is None else schema.read(frame)
        return import_steps(recipe["steps"], coding, described["closed"], schema, table)

    prepared, terms = trained(own_rows)
    prepared, described = replace(prepared, n_rows=recipe["n_rows"]), in_order(described, terms)
    model = import_model(described, event)
    if own_rows is not None and (expected := described["baked_rows"]) is not None:
        ours, _ = baked_rows(prepared, model, own_rows.iloc[expected["rows"] - 1])
        _check(path, "recipe", ours, expected["x"])
    scores = model.scorer.decision(described["sample"])
    _check(path, "model", scores, described["scores"] * r_sign(described, model.task.event))

    X, codes = described["x"], np.asarray(getattr(y, "codes", y))
    complete = np.flatnonzero(~np.isnan(X).any(axis=1) & ~pd.isna(y))  # kernlab drops the others
    X, codes = X[complete], codes[complete].astype(np.intp if model.task.classes else float)
    is_coded = np.isin(model.terms, list(coded_terms(prepared.steps)))
    classes, positions = model.task.classes, np.arange(len(X))
    design = Design(model.terms, X, summarize(X), outcome, codes, classes, None, positions, coded=is_coded)
    if partly_scaled(model, design):
        warn(
            "kernlab standardized other columns than svmstat would, as it does if a factor's name needs backticks "
            "or scaled is a vector. Predictions are R's; a refit will differ. In R, give factors plain names."
        )
    training, source = None, own_rows if data is None else data
    if source is not None and (rows := find_rows(design, *baked_rows(prepared, model, source))).min() >= 0:
        whole = len(source) == recipe["n_rows"]  # with any rows that step_naomit() dropped
        training = source if whole else source.iloc[rows]
        if isinstance(model.scorer, KernelScorer) and whole:
            model = replace(model, scorer=replace(model.scorer, rows=rows[model.scorer.rows]))
        if source is not own_rows or not whole:
            prepared = replace(trained(training)[0], n_rows=len(training))
    marks = np.zeros(0) if training is None else fingerprint(schema.read(training))
    fit = FittedWorkflow(model.spec, prepared, replace(model, n_rows=len(X)), marks, (), training)
    return Imported(fit, design, described, location)


def _describe(path: str | os.PathLike[str], timeout: float) -> tuple[str, Described]:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"Give the name of an .rds file, not a {type(path).__name__}.")
    source = Path(path).expanduser().resolve()
    if not source.is_file():
        raise FileError(f'There is no file "{path}". In R, write one with saveRDS(fit, "fit.rds").')
    kernels = [kernel.kernlab_class for kernel in KERNELS.values()]
    known = {"known_steps": [f"step_{name}" for name in STEPS], "known_kernels": kernels}
    described = shared_session().call(
        SCRIPT, "describe_workflow", path=source.as_posix(), timeout=timeout, **known
    )
    if found := described.get("found"):
        what = "is not a whole .rds file" if found == "NULL" else f"holds an R {found}, not a fitted workflow"
        raise FileError(f'"{path}" {what}. In R, write one with saveRDS(fit(workflow, train), "fit.rds").')
    if refused := described.get("refused"):
        raise UnsupportedError(
            f'The workflow in "{path}" has {refused}, which svmstat cannot import. It takes LiblineaR and kernlab '
            f"SVMs, with a formula or the steps {', '.join(sorted(STEPS, key=str.lower))}."
        )
    if described["model"].get("bias", 1) != 1:
        warn(
            f"R's bias = {described['model']['bias']:g} has no counterpart. Predictions are R's; a refit will differ."
        )
    if fault := mislabelling(described):
        warn(f"{fault} The imported fit gives the right classes. In R, use droplevels() and fit again.")
    return source.as_posix(), described


def baked_rows(prepared: PreparedRecipe, model: FittedModel, frame: pd.DataFrame) -> tuple[Floats, Floats]:
    """Raw rows as the model sees them, with the outcome as numbers or positions in its classes."""
    outcome = str(prepared.schema.outcome)
    with collect_warnings():
        table = prepared.bake_table(frame)
    X = densify(table.matrix(model.terms), "Give fewer rows.")
    if outcome not in table:
        raise DataError(f'The data lack the outcome "{outcome}". Give the training data.')
    if not model.task.classes:
        return X, table.vector(outcome)
    block = table.nominal(outcome)
    texts = replace(block, labels=tuple(map(label_text, block.labels)))
    return X, texts.codes_in(map(label_text, model.task.classes)).astype(float)


def find_rows(design: Design, X: Floats, y: Floats, within: float = _AGREEMENT) -> Integers:
    """For each row of the design, a row of `X` and `y` that equals it but for rounding, or else -1."""
    wanted, offered = np.column_stack([as_array(design.X), design.y]), np.column_stack([X, y])
    size = np.abs(wanted).max(axis=0) + np.finfo(float).tiny
    direction = np.cos(np.arange(1.0, len(size) + 1) ** 2) / size  # equal rows are neighbours along any line
    keys, marks = np.nan_to_num(offered @ direction, nan=np.inf), wanted @ direction
    order = np.argsort(keys, kind="stable")
    after = np.searchsorted(keys[order], marks)
    earlier, later = (order[np.clip(place, 0, len(order) - 1)] for place in (after - 1, after))
    nearest = np.where(abs(keys[earlier] - marks) < abs(keys[later] - marks), earlier, later)
    if wanted.shape == offered.shape:  # among equal rows, prefer the one in the same place
        nearest = np.where(abs(keys - marks) <= within, np.arange(len(keys)), nearest)
    return np.where((abs(offered[nearest] - wanted) <= within * size).all(axis=1), nearest, -1)


def _check(path: Any, part: str, ours: Floats, theirs: Floats) -> None:
    known = np.isfinite(theirs)
    gaps, size = np.where(known, ours - theirs, 0), np.where(known, abs(theirs), 0).max(axis=0, initial=0)
    if not (abs(gaps) <= _AGREEMENT * size + 1e-12).all():
        raise UnsupportedError(
            f'The {part} in "{path}" uses an option that svmstat does not have: once imported, it is '
            f"{abs(gaps).max():.2g} from R's own values. Fit the workflow in svmstat instead."
        )


def _in_r_units(fit: FittedWorkflow) -> FittedWorkflow:
    """Make the baked outcome the outcome. The raw one rides along, so the steps keep their columns."""
    prepared, raw = fit.prepared, fit.outcome
    label = lineage(prepared, Place(len(prepared.steps), raw)).label
    if label == raw:
        return fit
    roles = prepared.schema.roles | {raw: "raw outcome", label: OUTCOME}
    schema, data, marks = Schema(prepared.schema.kinds | {label: "double"}, roles), fit.data, fit.fingerprint
    if data is not None:
        data = data.assign(**{label: baked_rows(prepared, fit.model, data)[1]})
        marks = fingerprint(schema.read(data))
    return replace(fit, prepared=replace(prepared, schema=schema), fingerprint=marks, data=data)
