"""The confusion matrix."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from svmstat.display import Shown
from svmstat.errors import DataError
from svmstat.scoring.catalogue import METRICS
from svmstat.scoring.inputs import Labelled, read
from svmstat.scoring.metric import score_table
from svmstat.tables.frames import FrameLike, as_frame
from svmstat.tables.levels import Label, label_text
from svmstat.tables.prediction_names import PRED_CLASS

_SUMMARY = "accuracy kap sens spec ppv npv mcc j_index bal_accuracy precision recall f_meas"


@dataclass(frozen=True, repr=False, eq=False)
class ConfusionMatrix(Shown):
    """Counts of rows by predicted and true class. `conf_mat` makes one."""

    _given: Labelled
    n_missing: int
    """The rows left out, for a missing value or a weight of 0."""

    @property
    def classes(self) -> list[Label]:
        return list(self._given.classes)

    @property
    def event(self) -> Label | None:
        """The class that counts as positive, when there are two."""
        return self._given.event if len(self.classes) == 2 else None

    @property
    def table(self) -> pd.DataFrame:
        """The counts, with predictions in rows and the truth in columns, as in R."""
        batch = self._given.batch
        counts = batch.confusion[0].astype(int if batch.weights is None else float)
        predictions = pd.Index(self.classes, name="prediction")
        return pd.DataFrame(counts, predictions, pd.Index(self.classes, name="truth"))

    def tidy(self) -> pd.DataFrame:
        """One row per cell: ``prediction``, ``truth``, ``n``."""
        return pd.Series(self.table.stack(), name="n").reset_index()

    def summary(self) -> pd.DataFrame:
        """Every class metric: ``metric``, ``estimator``, ``estimate`` and, with two classes, ``event``."""
        return score_table([(METRICS[name], self._given) for name in _SUMMARY.split()])

    def _sections(self) -> list[str | pd.DataFrame]:
        event = "" if self.event is None else f' (the event is "{self.event}")'
        shown = self.table.rename(columns=label_text).rename_axis(columns=None)
        shown.insert(0, "prediction \\ truth", self.classes, allow_duplicates=True)
        left_out = [f"Rows left out: {self.n_missing:,}"] if self.n_missing else []
        return [f"Confusion matrix{event}", shown, *left_out]


def conf_mat(
    data: FrameLike,
    truth: str,
    estimate: str | None = None,
    *,
    event: Label | None = None,
    case_weights: str | None = None,
) -> ConfusionMatrix:
    """Count the rows by predicted and true class, as ``yardstick::conf_mat`` does.

    Examples
    --------
    >>> conf_mat({"y": [1, 1, 0, 0], "pred_class": [1, 0, 0, 0]}, "y").table.to_numpy().tolist()
    [[2, 1], [0, 1]]
    """
    frame = as_frame(data)
    given = read("class", frame, truth, estimate, event=event, case_weights=case_weights)
    if not len(given.batch.truth):
        said = estimate or PRED_CLASS
        remedy = "Give rows with an outcome and a prediction."
        raise DataError(f'No row has both "{truth}" and "{said}". {remedy}')
    return ConfusionMatrix(given, len(frame) - len(given.batch.truth))
