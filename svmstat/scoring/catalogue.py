"""The metrics by name, and the functions that gather several."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeAlias

import pandas as pd

from svmstat.errors import ArgumentError, quoted, suggestion
from svmstat.scoring import formulas
from svmstat.scoring.inputs import Columns
from svmstat.scoring.metric import Metric, MetricSet
from svmstat.tables.frames import FrameLike, as_frame, column_of
from svmstat.tables.levels import Label
from svmstat.tables.prediction_names import PRED, PRED_CLASS

MetricsLike: TypeAlias = Metric | str | Iterable[Metric | str]

_MACRO = ("macro", "macro_weighted")


def _rate(name: str, summary: str, rate: Callable[..., Any], **options: float) -> Metric:
    formula = partial(formulas.from_counts, rate)
    return Metric(name, summary, "class", "maximize", formula, (*_MACRO, "micro"), options)


def _area(name: str, summary: str, area: Callable[..., Any], averages: tuple[str, ...] = _MACRO) -> Metric:
    return Metric(name, summary, "score", "maximize", partial(formulas.from_sweep, area), averages)


accuracy = Metric("accuracy", "The share of rows classed rightly.", "class", "maximize", formulas.accuracy)
kap = Metric("kap", "Cohen's kappa.", "class", "maximize", formulas.kappa, options={"weighting": "none"})
mcc = Metric("mcc", "Matthews' correlation.", "class", "maximize", formulas.matthews_correlation)
bal_accuracy = _rate("bal_accuracy", "The mean of sensitivity and specificity.", formulas.balanced_accuracy)
sens = _rate("sens", "The share of events found.", formulas.sensitivity)
sensitivity = _rate("sensitivity", sens.summary, formulas.sensitivity)
recall = _rate("recall", sens.summary, formulas.sensitivity)
spec = _rate("spec", "The share of non-events cleared.", formulas.specificity)
specificity = _rate("specificity", spec.summary, formulas.specificity)
precision = _rate("precision", "The share of predicted events that are events.", formulas.precision)
ppv = _rate("ppv", precision.summary, formulas.precision)
npv = _rate("npv", "The share of predicted non-events that are right.", formulas.negative_predictive_value)
j_index = _rate("j_index", "Sensitivity plus specificity, less 1.", formulas.youden_index)
f_meas = _rate("f_meas", "The harmonic mean of precision and recall.", formulas.f_measure, beta=1)

roc_auc = _area("roc_auc", "The area under the ROC curve.", formulas.roc_area, ("hand_till", *_MACRO))
pr_auc = _area("pr_auc", "The area under the precision-recall curve.", formulas.pr_area)
average_precision = _area("average_precision", "Precision, averaged over events.", formulas.average_precision)
mn_log_loss = Metric("mn_log_loss", "The mean log loss.", "probability", "minimize", formulas.log_loss)
brier_class = Metric("brier_class", "The Brier score.", "probability", "minimize", formulas.brier_score)

rmse = Metric("rmse", "The root mean squared error.", "numeric", "minimize", formulas.root_mean_squared_error)
mae = Metric("mae", "The mean absolute error.", "numeric", "minimize", formulas.mean_absolute_error)
rsq = Metric("rsq", "The squared correlation.", "numeric", "maximize", formulas.squared_correlation)
rsq_trad = Metric(
    "rsq_trad", "The share of variance explained.", "numeric", "maximize", formulas.explained_variance
)

METRICS = {value.name: value for value in list(globals().values()) if isinstance(value, Metric)}

accuracy_vec = accuracy.vec
kap_vec = kap.vec
mcc_vec = mcc.vec
bal_accuracy_vec = bal_accuracy.vec
sens_vec = sens.vec
sensitivity_vec = sensitivity.vec
recall_vec = recall.vec
spec_vec = spec.vec
specificity_vec = specificity.vec
precision_vec = precision.vec
ppv_vec = ppv.vec
npv_vec = npv.vec
j_index_vec = j_index.vec
f_meas_vec = f_meas.vec
roc_auc_vec = roc_auc.vec
pr_auc_vec = pr_auc.vec
average_precision_vec = average_precision.vec
mn_log_loss_vec = mn_log_loss.vec
brier_class_vec = brier_class.vec
rmse_vec = rmse.vec
mae_vec = mae.vec
rsq_vec = rsq.vec
rsq_trad_vec = rsq_trad.vec


def metric_set(*metrics: MetricsLike) -> MetricSet:
    """Join metrics, given as themselves or by name, into one function, as R's ``metric_set`` does.

    Examples
    --------
    >>> rows = {"y": [1, 1, 0, 0], "pred_class": [1, 0, 0, 0]}
    >>> metric_set(accuracy, "sens")(rows, "y")
         metric estimator  estimate  event
    0  accuracy    binary      0.75      1
    1      sens    binary      0.50      1
    """
    chosen: dict[str, Metric] = {}
    for item in metrics:
        for one in item if isinstance(item, Iterable) and not isinstance(item, str) else [item]:
            metric = METRICS.get(one) if isinstance(one, str) else one
            if not isinstance(metric, Metric):
                raise ArgumentError(f"{one!r} is not a metric. {suggestion(one, METRICS)}")
            if chosen.setdefault(metric.name, metric) != metric:
                raise ArgumentError(f'Two metrics are named "{metric.name}". Rename one with metric_tweak().')
    if not chosen:
        raise ArgumentError('No metric was given. Name at least one, such as "accuracy" or "rmse".')
    numeric = [name for name, metric in chosen.items() if metric.kind == "numeric"]
    if 0 < len(numeric) < len(chosen):
        remedy = "Keep one kind."
        raise ArgumentError(f"Regression metrics ({quoted(numeric)}) cannot join class metrics. {remedy}")
    return MetricSet(tuple(chosen.values()))


def metrics(
    data: FrameLike,
    truth: str,
    estimate: str | None = None,
    *,
    scores: Columns = None,
    event: Label | None = None,
    na_rm: bool = True,
) -> pd.DataFrame:
    """The usual metrics, as R's ``metrics`` gives them.

    Classes get accuracy and kappa, and also log loss and ROC AUC when `scores` names their probabilities.
    Numbers get RMSE, R-squared and MAE. Two numeric columns with only two values between them are classes.

    Returns
    -------
    DataFrame
        ``metric``, ``estimator``, ``estimate``.
    """
    frame = as_frame(data)
    name = estimate or (PRED_CLASS if PRED_CLASS in frame else PRED)
    columns = [column_of(frame, truth), column_of(frame, name)]
    numbers = all(column.dtype.kind in "iuf" for column in columns)
    two_valued = numbers and pd.concat(columns).nunique() <= 2
    if name == PRED or (numbers and name != PRED_CLASS and not two_valued):
        return metric_set(rmse, rsq, mae)(frame, truth, estimate, na_rm=na_rm)
    chosen = metric_set(accuracy, kap, () if scores is None else (mn_log_loss, roc_auc))
    return chosen(frame, truth, estimate, scores=scores, event=event, na_rm=na_rm)
