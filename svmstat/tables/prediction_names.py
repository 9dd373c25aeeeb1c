"""The one place that names prediction columns, for those who write them and those who read them."""

from collections.abc import Iterable, Sequence
from typing import Literal

from svmstat.tables.levels import free_name, label_text

PredictionType = Literal["class", "numeric", "prob", "decision"]

PRED, RESID, PRED_CLASS, DECISION = "pred", "resid", "pred_class", "decision"

EVENT_ATTRIBUTE = "svmstat_event"
"""The key in ``DataFrame.attrs`` under which predictions carry their event class to the metrics."""
INPUTS_ATTRIBUTE = "svmstat_inputs"
"""The key under which they list a model's own columns that are named like predictions, and are not."""


def class_columns(prefix: str, labels: Iterable[object], taken: Iterable[object] = ()) -> list[str]:
    """A column name for each class or pair: ``pred_<class>``, say. They differ even if a class is "class"."""
    used, names = {PRED_CLASS, *taken}, []
    for label in labels:
        names.append(free_name(f"{prefix}_{label_text(label)}", used))
        used.add(names[-1])
    return names


def decision_columns(labels: Sequence[object]) -> list[str]:
    """The columns of decision values for some classes or pairs. Two classes share one."""
    return [DECISION] if len(labels) <= 2 else class_columns(DECISION, labels)


def is_prediction_name(name: object) -> bool:
    return str(name).partition("_")[0] in (PRED, DECISION)
