"""A metric as a value: callable on a table, on vectors or on a batch, alone or in a set."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from svmstat.errors import ArgumentError, DataError, check_choice, check_number, quoted, warn
from svmstat.scoring.batch import Array, Batch
from svmstat.scoring.inputs import Columns, Kind, Labelled, read, vectors_as_frame
from svmstat.tables.frames import FrameLike, as_frame
from svmstat.tables.levels import Label

Estimator: TypeAlias = Literal["binary", "macro", "macro_weighted", "micro", "hand_till"]
Weighting: TypeAlias = Literal["none", "linear", "quadratic"]


@dataclass(frozen=True, repr=False)
class Metric:
    """One of yardstick's metrics. Call it on a table, or give it to `metric_set` or `tune_grid`."""

    name: str
    summary: str
    kind: Kind
    direction: Literal["maximize", "minimize"]
    formula: Callable[..., Array]
    averages: tuple[str, ...] = ()
    """The ways to average over classes, the default first. A metric without any has no event class."""
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    estimator: str | None = None

    def __repr__(self) -> str:
        return f"{self.name}: {self.summary} To {self.direction}."

    def __call__(
        self,
        data: FrameLike,
        truth: str,
        estimate: Columns = None,
        *,
        estimator: Estimator | None = None,
        event: Label | None = None,
        case_weights: str | None = None,
        na_rm: bool = True,
        beta: float | None = None,
        weighting: Weighting | None = None,
    ) -> pd.DataFrame:
        """Score the predictions in a table.

        Parameters
        ----------
        truth : str
            The column of observed outcomes.
        estimate : str or list of str, optional
            The predictions. By default, the columns that ``fit.augment`` adds.
        estimator : str, optional
            How to average over more than two classes.
        event : optional
            The class that counts as positive. By default the model's, else the first level,
            but 1, true or yes in such a pair.
        case_weights : str, optional
            A column of row weights.
        na_rm : bool
            Whether to leave out rows with a missing value. If not, any such row makes the result NaN.
        beta : float, optional
            For `f_meas`: how many times more recall matters than precision.
        weighting : {"none", "linear", "quadratic"}, optional
            For `kap`: how the cost of a mistake grows with the distance between ordered classes.

        Returns
        -------
        DataFrame
            ``metric``, ``estimator``, ``estimate``, and ``event`` when the value depends on it.
        """
        metric = metric_tweak(self.name, self, estimator=estimator, beta=beta, weighting=weighting)
        given = read(self.kind, data, truth, estimate, event=event, case_weights=case_weights, na_rm=na_rm)
        return score_table([(metric, given)])

    def vec(
        self,
        truth: Any,
        estimate: Any,
        *,
        estimator: Estimator | None = None,
        event: Label | None = None,
        case_weights: Any = None,
        na_rm: bool = True,
        beta: float | None = None,
        weighting: Weighting | None = None,
    ) -> float:
        """The metric of two vectors, paired by position. Scores for many classes are a matrix."""
        metric = metric_tweak(self.name, self, estimator=estimator, beta=beta, weighting=weighting)
        frame, names = vectors_as_frame(truth, estimate, case_weights)
        weights = None if case_weights is None else "case_weights"
        given = read(self.kind, frame, "truth", names, event=event, case_weights=weights, na_rm=na_rm)
        return metric.value(given)

    def estimator_for(self, n_classes: int) -> str:
        """The name, in yardstick, of the way this metric treats so many classes."""
        if self.kind == "numeric":
            return "standard"
        if self.estimator == "binary" and n_classes > 2:
            remedy = f"Choose from {quoted(self.averages)}."
            raise ArgumentError(f'estimator="binary" needs two classes, not {n_classes}. {remedy}')
        return self.estimator or ("binary" if n_classes <= 2 else (*self.averages, "multiclass")[0])

    def has_event(self, n_classes: int) -> bool:
        """Whether the value is about one class, the event."""
        either_way = "hand_till" in self.averages  # an ROC area is the same for both classes
        return bool(self.averages) and not either_way and self.estimator_for(n_classes) == "binary"

    def compute(self, batch: Batch) -> Array:
        """One value for each model in a batch that has rows; NaN where the metric is undefined."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.formula(batch, self.estimator_for(batch.n_classes), **self.options)

    def value(self, given: Labelled) -> float:
        """The value for one model, with a warning if there is none."""
        if not len(given.batch.truth):
            warn(f"{self.name} is undefined: values are missing, or there are no rows.")
            return np.nan
        if self.averages and len(given.classes) == 1:
            raise DataError(
                f"{self.name} needs two classes, but truth and estimate hold only {quoted(given.classes)}. "
                "Make the truth a Categorical that lists every class."
            )
        value = float(self.compute(given.batch)[0])
        if np.isnan(value):
            cause = (
                "the values do not vary" if self.kind == "numeric" else "a class is never seen or predicted"
            )
            warn(f"{self.name} is undefined, because {cause}.")
        return value


def metric_tweak(
    name: str,
    metric: Metric,
    *,
    estimator: Estimator | None = None,
    beta: float | None = None,
    weighting: Weighting | None = None,
) -> Metric:
    """A metric with its options fixed, under a new name: ``metric_tweak("f2", f_meas, beta=2)``."""
    if not isinstance(metric, Metric):
        raise ArgumentError(f"metric={metric!r} is not a metric. Give one such as svmstat.f_meas.")
    given = {"beta": beta, "weighting": weighting}.items()
    options = {key: value for key, value in given if value is not None}
    foreign = [key for key in options if key not in metric.options]
    if foreign or (estimator and not metric.averages):
        raise ArgumentError(f"{metric.name} has no option {(*foreign, 'estimator')[0]}=. Leave it out.")
    if estimator is not None:
        check_choice("estimator", estimator, ("binary", *metric.averages))
    if beta is not None:
        check_number("beta", beta, above=0)
    if weighting is not None:
        check_choice("weighting", weighting, ("none", "linear", "quadratic"))
    options = {**metric.options, **options}
    return replace(metric, name=name, options=options, estimator=estimator or metric.estimator)


@dataclass(frozen=True, repr=False)
class MetricSet:
    """Several metrics that are computed together. `metric_set` makes one."""

    metrics: tuple[Metric, ...]

    def __iter__(self) -> Iterator[Metric]:
        return iter(self.metrics)

    def __repr__(self) -> str:
        return "\n".join(["A metric set", *(f"  {metric!r}" for metric in self)])

    def __call__(
        self,
        data: FrameLike,
        truth: str,
        estimate: str | None = None,
        *,
        scores: Columns = None,
        event: Label | None = None,
        case_weights: str | None = None,
        na_rm: bool = True,
    ) -> pd.DataFrame:
        """One row per metric. `estimate` names predicted classes or numbers, and `scores` their scores."""
        frame, kinds = as_frame(data), dict.fromkeys(metric.kind for metric in self)
        if scores is None and kinds.keys() <= {"score", "probability"}:
            scores = estimate
        given = {}
        for kind in kinds:
            columns = estimate if kind in ("class", "numeric") else scores
            given[kind] = read(
                kind, frame, truth, columns, event=event, case_weights=case_weights, na_rm=na_rm
            )
        return score_table([(metric, given[metric.kind]) for metric in self])


def score_table(pairs: list[tuple[Metric, Labelled]]) -> pd.DataFrame:
    rows = [(metric.name, metric.estimator_for(len(on.classes)), metric.value(on)) for metric, on in pairs]
    table = pd.DataFrame(rows, columns=["metric", "estimator", "estimate"])
    events = [on.event for metric, on in pairs if on.classes and metric.has_event(len(on.classes))]
    return table.assign(event=events[0]) if events else table
