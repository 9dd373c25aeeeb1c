"""The result of tuning: metrics by candidate, the best of them, and what went wrong."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from svmstat.arrays import Floats, Integers
from svmstat.display import Shown
from svmstat.errors import ArgumentError, DataError, SvmstatWarning, check_number, counted, quoted, warn
from svmstat.resampling.splits import Resamples
from svmstat.scoring.metric import Metric, MetricSet
from svmstat.tables.levels import Label
from svmstat.tuning.evaluation import Job, Note
from svmstat.tuning.held_out import held_out_predictions
from svmstat.tuning.open_arguments import as_values, check_names
from svmstat.workflows.specification import Workflow

_SIMPLER_WHEN_LARGER = ("margin", "epsilon")
# Means of equal scores can differ in their last bits, as the folds' scores come in another order.
_TIE = 1e-12


@dataclass(frozen=True, repr=False, eq=False)
class TuneResults(Shown):
    """What `tune_grid` and `fit_resamples` return.

    Attributes
    ----------
    candidates
        One row for each, in ascending order of the parameters.
    values
        Every score, by resample, candidate and metric. NaN marks a failure or an undefined metric.
    """

    workflow: Workflow
    resamples: Resamples
    candidates: pd.DataFrame
    values: Floats
    notes: tuple[Note, ...]
    _job: Job
    _n_rows: Integers

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(self.candidates.columns)

    @property
    def metrics(self) -> MetricSet:
        return self._job.metrics

    @property
    def event(self) -> Label | None:
        """The class that counts as positive, when there are two."""
        outcome = self._job.outcome
        return outcome.classes[outcome.event] if len(outcome.classes) == 2 else None

    def collect_metrics(self, summarize: bool = True) -> pd.DataFrame:
        """The parameters, ``metric``, ``mean``, ``n`` (resamples with a value) and ``std_err``.

        With `summarize` off: the parameters, ``id``, ``metric`` and ``estimate``, for every resample.
        ``event`` is added when a metric depends on it.
        """
        names = [metric.name for metric in self.metrics]
        resamples, candidates, _ = self.values.shape
        if summarize:
            mean, n, std_err = (part.ravel() for part in summarized(self.values))
            columns = {"metric": names * candidates, "mean": mean, "n": n, "std_err": std_err}
        else:
            columns = {
                "id": np.tile(np.repeat(self.resamples.ids, len(names)), candidates),
                "metric": names * candidates * resamples,
                "estimate": self.values.transpose(1, 0, 2).ravel(),
            }
        each = len(columns["metric"]) // candidates
        table = self._rows(np.repeat(np.arange(candidates), each)).assign(**columns)
        named = self.event is not None and any(metric.has_event(2) for metric in self.metrics)
        return table.assign(event=self.event) if named else table

    def collect_predictions(self, parameters: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Each assessment row's prediction, for every candidate or for the one with these `parameters`.

        Predictions are not stored, so this fits those candidates again.

        Returns
        -------
        DataFrame
            On the data's index: ``id``, ``row`` (the position, from 0), the parameters, the outcome, and
            the prediction columns of ``augment``.
        """
        job = self._job
        if parameters is not None:
            values = as_values(parameters)
            check_names(job.parameters, values, "parameters")
            job = replace(job, candidates=[values])
        return held_out_predictions(job, self.resamples)

    def collect_notes(self) -> pd.DataFrame:
        """Every error and warning: the parameters, ``id``, ``type`` and ``note``."""
        rows = [
            (self.resamples.ids[note.resample], "error" if note.failed else "warning", note.text)
            for note in self.notes
            for _ in note.candidates
        ]
        owners = np.array([candidate for note in self.notes for candidate in note.candidates], dtype=int)
        return self._rows(owners).join(pd.DataFrame(rows, columns=["id", "type", "note"]))

    def show_best(self, metric: str | Metric | None = None, n: int = 5) -> pd.DataFrame:
        """The `n` best rows of `collect_metrics` for a metric, by default the first.

        A candidate that has no value in some resamples, or no prediction for some rows, ranks below those
        that have more.
        """
        check_number("n", n, least=1, whole=True)
        place, count = self._place(metric), len(self.metrics.metrics)
        best = self._ranking(place)[: int(n)]
        return self.collect_metrics().take(best * count + place).reset_index(drop=True)

    def select_best(self, metric: str | Metric | None = None) -> dict[str, Any]:
        """The best candidate's values, for `finalize_workflow`. Of equals, the one with the smallest.

        Warns if the best value lies on the grid's edge, since a better one may lie beyond.
        """
        place = self._place(metric)
        for remark in self._edges(place):
            warn(remark, SvmstatWarning)
        return dict(self._job.candidates[self._ranking(place)[0]])

    def select_by_one_std_err(self, *order: str, metric: str | Metric | None = None) -> dict[str, Any]:
        """The simplest candidate within one standard error of the best.

        `order` names parameters from simple to complex; ``"-margin"`` is R's ``desc(margin)``. By default,
        wider tubes and lower values of all else are simpler.
        """
        place, parameters = self._place(metric), self._job.parameters
        order = order or tuple(
            f"-{one.name}" if one.argument in _SIMPLER_WHEN_LARGER else one.name for one in parameters
        )
        names = [str(name).removeprefix("-") for name in order]
        check_names(parameters, names, "The order", complete=False)
        best, std_err = self._ranking(place)[0], summarized(self.values[:, :, place])[2]
        if np.isnan(std_err[best]):
            raise DataError("A standard error needs two or more resamples. Use select_best(), or vfold_cv().")
        near = self._within(place, std_err[best])
        directions = zip(names, order, strict=True)
        keys = [ranks(self.candidates[name])[near] * (1 if name == key else -1) for name, key in directions]
        return dict(self._job.candidates[near[np.lexsort([near, *keys[::-1]])[0]]])

    def _rows(self, positions: Integers) -> pd.DataFrame:
        return self.candidates.take(positions).reset_index(drop=True)

    def _place(self, metric: str | Metric | None) -> int:
        names = [one.name for one in self.metrics]
        name = metric.name if isinstance(metric, Metric) else metric or names[0]
        if name not in names:
            remedy = f"Choose from {quoted(names)}, or add it to metrics=."
            raise ArgumentError(f'"{name}" was not measured. {remedy}')
        return names.index(name)

    def _losses(self, place: int) -> tuple[Floats, Integers]:
        """Each candidate's mean, signed so that less is better, and a rank for how much it was scored on."""
        metric = self.metrics.metrics[place]
        mean, n, _ = summarized(self.values[:, :, place])
        if not n.any():
            raise DataError(f"{metric.name} is undefined in every resample. Use strata, or another metric.")
        cover = n * (self._n_rows.max() + 1) + self._n_rows
        return -mean if metric.direction == "maximize" else mean, cover

    def _within(self, place: int, margin: float) -> Integers:
        """The candidates, of those scored on the most resamples and rows, that are within a margin of the best."""
        loss, cover = self._losses(place)
        least = loss[cover == cover.max()].min()
        return np.flatnonzero((cover == cover.max()) & (loss <= least + margin + _TIE * abs(least)))

    def _ranking(self, place: int) -> Integers:
        loss, cover = self._losses(place)
        loss[self._within(place, 0)] = -np.inf
        return np.lexsort([loss, -cover])

    def _edges(self, place: int) -> list[str]:
        best, remarks = self._within(place, 0), []
        for name, _, _, usual in self._job.parameters:
            least = 1 if usual and usual.whole and usual.low == 1 else 0
            tried = self.candidates[name]
            if tried.dtype.kind not in "if" or tried.nunique() < 3 or tried.iloc[best].nunique() > 1:
                continue
            value = tried.iloc[best[0]]
            if value == tried.max() or tried.min() == value != least:
                side = "largest" if value == tried.max() else "smallest"
                remark = f"The best {name}, {value:.4g}, is the {side} tried. A wider grid may do better."
                remarks.append(remark)
        return remarks

    def _sections(self) -> list[str | pd.DataFrame]:
        event = "" if self.event is None else f'; the event is "{self.event}"'
        heading = counted(len(self.candidates), "candidate")
        heading += f" on {counted(len(self.resamples), 'resample')}{event}"
        noted = [f"{counted(len(self.notes), 'note')} of trouble: see collect_notes()."] if self.notes else []
        if not self.parameters or np.isnan(self.values[:, :, 0]).all():
            return [heading, self.collect_metrics(), *noted]
        return [heading, self.show_best(), *self._edges(0), *noted]


def summarized(values: Floats) -> tuple[Floats, Integers, Floats]:
    """The mean, count and standard error along the first axis, leaving out NaN."""
    n = (~np.isnan(values)).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.nansum(values, axis=0) / n
        return mean, n, np.sqrt(np.nansum((values - mean) ** 2, axis=0) / (n - 1) / n)


def ranks(column: pd.Series) -> Integers:
    """Each value's place among the distinct values: by size for numbers, otherwise as first listed."""
    if column.dtype.kind in "iufb":
        return np.unique(column.to_numpy(), return_inverse=True)[1]
    return pd.factorize(column.map(repr))[0]
