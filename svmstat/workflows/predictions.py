"""The one place that names prediction columns."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import pandas as pd

from svmstat.errors import UnsupportedError
from svmstat.models.fitted import FittedModel, Scores
from svmstat.tables.levels import class_columns, label_text

PredictionType = Literal["class", "numeric", "prob", "decision"]


def class_dtype(model: FittedModel) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(list(model.classes))


def comparable(own: pd.CategoricalDtype, truth: Any) -> pd.CategoricalDtype:
    """The outcome's dtype if it has the same levels, since pandas compares only categoricals of one dtype."""
    if not isinstance(truth, pd.CategoricalDtype):
        return own
    return truth if list(map(label_text, truth.categories)) == list(map(label_text, own.categories)) else own


def class_codes(scores: Scores) -> dict[str, Any]:
    return {"pred_class": scores.codes}


def every_class_column(model: FittedModel, scores: Scores) -> dict[str, Any]:
    """The class codes, a decision value for each class, and any probabilities."""
    columns = class_codes(scores) | decision_columns(model, scores, by_class=True)
    return columns if scores.probabilities is None else columns | probability_columns(model, scores)


def with_class_labels(columns: dict[str, Any], dtype: pd.CategoricalDtype) -> dict[str, Any]:
    """The columns, with any `class_codes` turned into classes."""
    if "pred_class" not in columns:
        return columns
    return columns | {
        "pred_class": pd.Categorical.from_codes(columns["pred_class"], dtype=dtype, validate=False)
    }


def probability_columns(model: FittedModel, scores: Scores) -> dict[str, Any]:
    if scores.probabilities is None:
        raise UnsupportedError(
            'An SVM has no probabilities until calibrate() learns them. Or use type="decision".'
        )
    return dict(zip(class_columns("pred", model.classes), scores.probabilities.T, strict=True))


def decision_columns(model: FittedModel, scores: Scores, *, by_class: bool) -> dict[str, Any]:
    """``decision``, or with more than two classes a column for each class or for each contrast."""
    if len(model.classes) == 2:
        return {"decision": scores.decision[:, 0]}
    names = class_columns("decision", model.classes if by_class else contrast_names(model))
    values = model.class_scores(scores.decision) if by_class else scores.decision
    return {name: np.ascontiguousarray(column) for name, column in zip(names, values.T, strict=True)}


def contrast_names(model: FittedModel) -> list[str]:
    """Each class, or ``<class>_vs_<class>`` for each pair."""
    return ["_vs_".join(label_text(label) for label in pair if label is not None) for pair in model.contrasts]
