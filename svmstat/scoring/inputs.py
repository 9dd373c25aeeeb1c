"""Turn columns of truth and predictions into a checked batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from svmstat.errors import ArgumentError, DataError, LimitError, counted, quoted
from svmstat.scoring.batch import Array, Batch
from svmstat.tables.columns import as_column
from svmstat.tables.frames import FrameLike, any_frame, as_frame, column_of
from svmstat.tables.levels import Label, event_index, label_text, plain, sort_levels
from svmstat.tables.prediction_names import (
    DECISION,
    EVENT_ATTRIBUTE,
    INPUTS_ATTRIBUTE,
    PRED,
    PRED_CLASS,
    class_columns,
)

Kind: TypeAlias = Literal["class", "score", "probability", "numeric"]
Columns: TypeAlias = str | Sequence[str] | None

MOST_CLASSES = 2000
_PROBABILITY_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Labelled:
    """A batch of one model's predictions, with the classes that its codes stand for."""

    batch: Batch
    classes: list[Label]

    @property
    def event(self) -> Label:
        return self.classes[self.batch.event]


def vectors_as_frame(truth: Any, estimate: Any, case_weights: Any) -> tuple[pd.DataFrame, list[str]]:
    """A table of vectors, paired by position, and the names of the estimate's columns."""
    truth, estimate, case_weights = map(as_column, (truth, estimate, case_weights))
    if not all(pd.api.types.is_list_like(vector) for vector in (truth, estimate)):
        raise ArgumentError("truth and estimate must hold values, one per row. To name columns, drop _vec.")
    estimates = any_frame(estimate) if hasattr(estimate, "columns") else pd.DataFrame(estimate)
    names = [
        name if isinstance(name, str) and name not in ("truth", "case_weights") else f"estimate {place + 1}"
        for place, name in enumerate(estimates.columns)
    ]
    frame = estimates.set_axis(names, axis=1).reset_index(drop=True)
    for name, vector in (("truth", truth), ("case_weights", case_weights)):
        if vector is not None:
            if np.shape(vector) != (len(frame),):
                raise DataError(
                    f"{name} has shape {np.shape(vector)}, but estimate has {counted(len(frame), 'row')}. "
                    "Give one value for each row."
                )
            frame[name] = pd.Series(vector).array
    frame.attrs = dict(getattr(estimate, "attrs", {}))
    return frame, names


def read(
    kind: Kind,
    data: FrameLike,
    truth: str,
    estimate: Columns,
    *,
    event: Label | None = None,
    case_weights: str | None = None,
    na_rm: bool = True,
) -> Labelled:
    """The rows that can be scored. With `na_rm` off there are none if any value is missing."""
    frame = as_frame(data)
    observed = column_of(frame, truth)
    names: list[Any] | None = None
    if estimate is not None:
        names = list(estimate) if isinstance(estimate, list | tuple) else [estimate]
    weights = None if case_weights is None else _weights(column_of(frame, case_weights))
    if kind in ("class", "numeric"):
        if names is not None and len(names) != 1:
            raise ArgumentError(f"estimate has {counted(len(names), 'column')}. Give one, of predictions.")
        names = names or _unnamed(frame, truth, [PRED_CLASS if kind == "class" else PRED])
        said = column_of(frame, names[0])
    if kind == "numeric":
        whole = Labelled(Batch(_numbers(observed), _numbers(said)[None], weights=weights), [])
    elif kind == "class":
        classes, actual, predicted = _encode(observed, said)
        chosen = _event(frame, classes, event)
        whole = Labelled(Batch(actual, predicted[None], None, None, len(classes), chosen, weights), classes)
    else:
        whole = _read_scores(kind, frame, observed, names, event, weights)
    return Labelled(whole.batch.complete_rows(na_rm), whole.classes)


def _unnamed(frame: pd.DataFrame, truth: str, names: list[str]) -> list[str]:
    """The columns that are read when none is named, unless they only have the names of predictions."""
    if alike := [name for name in names if name in (truth, *frame.attrs.get(INPUTS_ATTRIBUTE, ()))]:
        remedy = "Name the predictions with estimate=."
        raise ArgumentError(f"{quoted(alike)} is the outcome or a predictor here. {remedy}")
    return names


def _numbers(column: pd.Series) -> Array:
    if column.dtype.kind not in "iufb" and column.notna().any():
        column = column.infer_objects()
        if column.dtype.kind not in "iufb":
            raise DataError(
                f'"{column.name}" holds {quoted(column.dropna()[:1])}, but this metric needs numbers there. '
                "For predicted classes use a class metric, such as accuracy."
            )
    values = column.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(values).any():
        raise DataError(f'"{column.name}" has infinite values. Remove those rows, or make them missing.')
    return values


def _weights(column: pd.Series) -> Array:
    weights = _numbers(column)
    if (weights < 0).any():
        raise DataError(f'The weights in "{column.name}" go down to {np.nanmin(weights):g}. Give 0 or more.')
    return weights


def _levels(column: pd.Series) -> tuple[Array, list[Label], bool]:
    """A column's codes, its labels, and whether it declares them as categories."""
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    codes, labels = (column.cat.codes.to_numpy(), column.cat.categories) if declared else pd.factorize(column)
    if len(labels) > MOST_CLASSES:
        raise LimitError(
            f'"{column.name}" has {len(labels):,} distinct values; the limit is {MOST_CLASSES:,} classes. '
            "For a numeric outcome use a metric such as rmse; for scores, one such as roc_auc."
        )
    return codes, [plain(label) for label in labels], declared


def _encode(truth: pd.Series, predicted: pd.Series) -> tuple[list[Label], Array, Array]:
    """The classes of both columns, and each column's codes, with -1 for a missing value."""
    actual_codes, actual, actual_declared = _levels(truth)
    said_codes, said, said_declared = _levels(predicted)
    if any(isinstance(label, bool) for label in actual + said) and set(actual + said) <= {0, 1}:
        kind = type(actual[0]) if actual else bool  # True and 1 are one class
        actual, said = [kind(label) for label in actual], [kind(label) for label in said]
    by_text = {label_text(label): label for label in said + actual}
    said_texts = set(map(label_text, said))
    are_codes = set(map(type, actual)) in ({int}, {bool})
    scores_for_codes = are_codes and not said_declared and float in map(type, said)
    if scores_for_codes or _mismatched(actual, said):
        raise DataError(
            f'"{truth.name}" holds {quoted(actual, 3)}, but "{predicted.name}" holds {quoted(said, 3)}. '
            "Give the truth and the predictions the same class labels."
        )
    if said_declared:  # a category that the model lacks and no row has is left over from a filter
        for code in np.flatnonzero(np.bincount(actual_codes + 1, minlength=len(actual) + 1)[1:] == 0):
            if label_text(actual[code]) not in said_texts:
                by_text.pop(label_text(actual[code]), None)
    declared = (actual if actual_declared else []) + (said if said_declared else [])
    texts = dict.fromkeys(map(label_text, declared + sort_levels(by_text.values())))
    place = {text: code for code, text in enumerate(text for text in texts if text in by_text)}

    def recoded(codes: Array, labels: list[Label]) -> Array:
        return np.array([*(place.get(label_text(label), -1) for label in labels), -1])[codes]

    return [by_text[text] for text in place], recoded(actual_codes, actual), recoded(said_codes, said)


def _mismatched(actual: list[Label], said: list[Label]) -> bool:
    """Whether the labels cannot be of one set: they are all unlike, or one is spelled in two ways."""
    ours, theirs = set(map(label_text, actual)), set(map(label_text, said))
    if not ours or not theirs:
        return False
    if ours.isdisjoint(theirs) and len(ours | theirs) > 2:
        return True
    only_ours = {text.strip().casefold() for text in ours - theirs}
    return bool(only_ours & {text.strip().casefold() for text in theirs - ours})


def _decision_class(frame: pd.DataFrame) -> Label | None:
    """The class for which the model's decision value is positive, where the table tells."""
    if EVENT_ATTRIBUTE in frame.attrs:
        return frame.attrs[EVENT_ATTRIBUTE]
    # A merge or a trip through a file loses the attribute, but the predictions still show the direction.
    if {DECISION, PRED_CLASS} <= set(frame.columns) and column_of(frame, DECISION).dtype.kind == "f":
        said = column_of(frame, PRED_CLASS)
        means = column_of(frame, DECISION).groupby(said, observed=True).mean().dropna()
        if len(means) == 2 or (len(means) == 1 and means.iloc[0] > 0):
            return plain(means.idxmax())
        others = set(_levels(said)[1]) - set(means.index)
        if len(means) == len(others) == 1:
            return others.pop()
    return None


def _event(frame: pd.DataFrame, classes: list[Label], event: Label | None) -> int:
    if event is not None and len(classes) > 2:
        raise ArgumentError(
            f"event={event!r} needs two classes, but there are {len(classes)}. Leave it out to average over "
            "them, or recode the columns as that class against the rest."
        )
    if event is None and len(classes) == 2:
        recorded = _decision_class(frame)
        if recorded in classes or label_text(recorded) in map(label_text, classes):
            event = recorded
    return event_index(classes, event)


def _read_scores(
    kind: Kind,
    frame: pd.DataFrame,
    truth: pd.Series,
    names: list[Any] | None,
    event: Label | None,
    weights: Array | None,
) -> Labelled:
    # The predicted classes name the model's classes, of which the truth may lack some.
    from_model = (
        PRED_CLASS in frame
        and PRED_CLASS not in frame.attrs.get(INPUTS_ATTRIBUTE, ())
        and all(str(name).startswith((f"{PRED}_", DECISION)) for name in names or [])
    )
    if names and len(names) == 1 and isinstance(truth.dtype, pd.CategoricalDtype) and truth.nunique() == 2:
        truth = truth.cat.remove_unused_categories()
    classes, actual, _ = _encode(truth, column_of(frame, PRED_CLASS) if from_model else truth)
    if len(classes) < 2:
        raise DataError(f'"{truth.name}" has {counted(len(classes), "class", "classes")}. Give two or more.')
    chosen = _event(frame, classes, event)
    per_class = [class_columns(prefix, classes) for prefix in (PRED, DECISION)]
    names = names or _unnamed(frame, str(truth.name), _default_scores(kind, frame, per_class))
    names = next((ordered for ordered in per_class if sorted(ordered) == sorted(map(str, names))), names)
    values = np.column_stack([_numbers(column_of(frame, name)) for name in names])
    if kind == "probability" and (np.abs(values - 0.5) > 0.5 + _PROBABILITY_ROUNDING).any():
        raise DataError(f"{quoted(names)} must lie from 0 to 1 for this metric. Calibrate the model first.")
    if len(names) == 1 and len(classes) == 2:
        # A column whose name tells which class it speaks for is believed; any other speaks for the event.
        name = str(names[0])
        named = [code for code, ending in enumerate(per_class[0]) if name.endswith(ending)]
        code = named[0] if named else chosen
        if name.endswith(DECISION) and _decision_class(frame) is not None:
            code = _event(frame, classes, None)
        other = 1 - values if kind == "probability" or named else -values
        values = np.hstack([other, values] if code else [values, other])
    elif len(names) != len(classes):
        raise ArgumentError(
            f'estimate has {counted(len(names), "column")}, but "{truth.name}" has {len(classes)} classes. '
            f"Give one column for each, in the order {quoted(classes)}."
        )
    return Labelled(Batch(actual, None, values[None], values[None], len(classes), chosen, weights), classes)


def _default_scores(kind: Kind, frame: pd.DataFrame, per_class: list[list[str]]) -> list[str]:
    probabilities, decisions = per_class
    choices = [probabilities]
    if kind == "score":
        # Probabilities round to 0 and 1 far from the boundary, which ties rows that the model tells apart.
        choices = [[DECISION], probabilities] if len(decisions) == 2 else [probabilities, decisions]
    for names in choices:
        if all(name in frame for name in names):
            return names
    remedy = "Calibrate the model" if kind == "probability" else "Use fit.augment(data)"
    raise DataError(
        f"This metric reads {' or '.join(quoted(names) for names in choices)}, which the data lacks. "
        f"{remedy}, or name the columns with estimate=."
    )
