"""ROC and precision-recall curves."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from svmstat.errors import DataError, quoted, warn
from svmstat.scoring.batch import Array
from svmstat.scoring.formulas import class_sweep
from svmstat.scoring.inputs import Columns, Labelled, read
from svmstat.tables.frames import FrameLike, factor_of
from svmstat.tables.levels import Label


def roc_curve(
    data: FrameLike,
    truth: str,
    estimate: Columns = None,
    *,
    event: Label | None = None,
    case_weights: str | None = None,
) -> pd.DataFrame:
    """Sensitivity and specificity at every threshold, as ``yardstick::roc_curve`` gives them.

    The arguments are those of `roc_auc`. Decision values serve as well as probabilities.

    Returns
    -------
    DataFrame
        ``level``, ``threshold``, ``specificity``, ``sensitivity``. ``level`` is the event class or,
        with more than two classes, each class in turn against the rest.
    """
    return _curves(_roc, read("score", data, truth, estimate, event=event, case_weights=case_weights))


def pr_curve(
    data: FrameLike,
    truth: str,
    estimate: Columns = None,
    *,
    event: Label | None = None,
    case_weights: str | None = None,
) -> pd.DataFrame:
    """Recall and precision at every threshold, as ``yardstick::pr_curve`` gives them.

    Returns
    -------
    DataFrame
        ``level``, ``threshold``, ``recall``, ``precision``, with ``level`` as in `roc_curve`.
    """
    return _curves(_pr, read("score", data, truth, estimate, event=event, case_weights=case_weights))


def _roc(threshold: Array, tp: Array, fp: Array) -> dict[str, Array]:
    return {
        "threshold": np.r_[-np.inf, threshold[::-1], np.inf],
        "specificity": np.r_[0, 1 - fp[::-1] / fp[-1], 1],
        "sensitivity": np.r_[1, tp[::-1] / tp[-1], 0],
    }


def _pr(threshold: Array, tp: Array, fp: Array) -> dict[str, Array]:
    thresholds = np.r_[np.inf, threshold]
    return {"threshold": thresholds, "recall": np.r_[0, tp / tp[-1]], "precision": np.r_[1, tp / (tp + fp)]}


def _curves(columns: Callable[[Array, Array, Array], dict[str, Array]], given: Labelled) -> pd.DataFrame:
    batch, classes = given.batch, given.classes
    present = np.flatnonzero(batch.class_sizes()).tolist()
    absent = quoted(label for code, label in enumerate(classes) if code not in present)
    if len(present) < 2:
        raise DataError(f"A curve needs rows of two classes, but there are none of {absent}.")
    if absent:
        warn(f"There are no rows, and so no curve, for {absent}.")
    tables = []
    for code in [batch.event] if len(classes) == 2 else present:
        threshold, tp, fp = (values[0] for values in class_sweep(batch, code))
        distinct = np.r_[True, threshold[1:] != threshold[:-1]]
        table = pd.DataFrame(columns(threshold[distinct], tp[distinct], fp[distinct]))
        table.insert(0, "level", factor_of(np.full(len(table), code), classes))
        tables.append(table)
    return pd.concat(tables, ignore_index=True)
