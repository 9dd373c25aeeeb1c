"""Fit and score candidates on resamples. Each fold is prepared once, and its costs are solved as paths."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from svmstat.arrays import Floats, Integers, Matrix
from svmstat.errors import SvmstatError, SvmstatWarning, collect_warnings, counted, warn
from svmstat.models.design import Design
from svmstat.models.fitted import path_scores
from svmstat.models.fitting import fit_path
from svmstat.parallel import parallel_map
from svmstat.preprocessing.prepared import PreparedRecipe
from svmstat.resampling.partitions import Partition, Positions
from svmstat.scoring.batch import Batch
from svmstat.scoring.metric import MetricSet
from svmstat.tuning.open_arguments import Parameter, filled_model, filled_steps
from svmstat.tuning.outcome import Outcome
from svmstat.workflows.fitted import in_own_units
from svmstat.workflows.training import Training

# A path's models are in memory together, so a longer run of costs is cut into several.
_LONGEST_PATH = 32
_KEPT_FOLDS = 2


class Note(NamedTuple):
    """An error, or a warning of some category, that befell some candidates in one resample."""

    resample: int
    candidates: tuple[int, ...]
    category: type[Exception]
    text: str

    @property
    def failed(self) -> bool:
        return not issubclass(self.category, Warning)


class Task(NamedTuple):
    """Candidates that differ only in cost, in one resample. Equal `recipe` numbers mean equal steps."""

    resample: int
    recipe: int
    candidates: tuple[int, ...]


class Scored(NamedTuple):
    """Candidates by metrics, with NaN for a failure, and the predictions if they were asked for."""

    values: Floats
    n_rows: Integers
    """How many assessment rows each candidate was scored on."""
    notes: list[Note]
    predictions: list[tuple[tuple[int, ...], Positions, Batch]]


class Fold(NamedTuple):
    prepared: PreparedRecipe
    design: Design
    rows: Positions
    """The assessment rows whose outcome is known."""
    X: Matrix


class _RecentFolds:
    """Tasks start in the order of their folds, so the last few prepared folds serve them all."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._slots: dict[Any, tuple[threading.Lock, list[Any]]] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _RecentFolds, ()

    @contextmanager
    def slot(self, key: Any) -> Iterator[list[Any]]:
        """A list for one thread at a time. It is empty if the fold has yet to be prepared."""
        with self._lock:
            lock, content = self._slots.setdefault(key, (threading.Lock(), []))
            if len(self._slots) > _KEPT_FOLDS:
                del self._slots[next(iter(self._slots))]
        with lock:
            yield content


@dataclass(frozen=True, eq=False)
class Job:
    """All that tasks need. A cluster is sent it once."""

    training: Training
    outcome: Outcome
    partitions: Sequence[Partition]
    parameters: list[Parameter]
    candidates: list[dict[str, Any]]
    metrics: MetricSet
    keep_predictions: bool = False
    recent: _RecentFolds = field(default_factory=_RecentFolds, init=False)


def evaluate(job: Job, workers: int | None) -> tuple[list[Task], list[Scored]]:
    table = job.training.table
    job = replace(job, training=job.training._replace(table=table.compact()))
    paths = _paths(job)
    tasks = [Task(resample, *path) for resample in range(len(job.partitions)) for path in paths]
    size = len(table) * (len(table) if job.training.spec.kernel else len(table.predictors))
    return tasks, parallel_map(
        _score, job, tasks, workers=workers, size=size, description="Tuning", unit="fits"
    )


def _paths(job: Job) -> list[tuple[int, tuple[int, ...]]]:
    of_steps = [parameter.name for parameter in job.parameters if parameter.step is not None]
    of_model = [one.name for one in job.parameters if one.step is None and one.argument != "cost"]
    recipes: dict[str, dict[str, list[int]]] = {}
    for position, values in enumerate(job.candidates):
        steps, model = (repr([values[name] for name in names]) for names in (of_steps, of_model))
        recipes.setdefault(steps, {}).setdefault(model, []).append(position)
    return [
        (number, tuple(path[start : start + _LONGEST_PATH]))
        for number, models in enumerate(recipes.values())
        for path in models.values()
        for start in range(0, len(path), _LONGEST_PATH)
    ]


@contextmanager
def _noting(notes: list[tuple[type[Exception], str]]) -> Iterator[None]:
    """Turn warnings, and an error, into notes."""
    with collect_warnings() as warnings:
        try:
            yield
        except Exception as error:
            text = str(error) if isinstance(error, SvmstatError) else f"{type(error).__name__}: {error}"
            notes.append((type(error) if isinstance(error, SvmstatError) else SvmstatError, text))
    notes += [(type(warning), str(warning)) for warning in warnings]


def _score(job: Job, task: Task) -> Scored:
    with job.recent.slot((task.resample, task.recipe)) as slot:
        if not slot:
            prepared = None
            remarks: list[tuple[type[Exception], str]] = []
            with _noting(remarks):
                prepared = _prepare(job, task)
            slot += [prepared, remarks]
        fold, remarks = slot
    values = np.full((len(task.candidates), len(job.metrics.metrics)), np.nan)
    notes = [Note(task.resample, task.candidates, *remark) for remark in remarks]
    scored = Scored(values, np.zeros(len(values), dtype=int), notes, [])
    if fold is not None:
        _score_path(job, fold, task, slice(0, len(values)), scored)
    return scored


def _prepare(job: Job, task: Task) -> Fold:
    """Learn the steps from the analysis rows alone, and bake the assessment rows with them."""
    recipe, table = job.training.recipe, job.training.table
    analysis, assessment = job.partitions[task.resample].rows()
    steps = filled_steps(recipe.steps, job.parameters, job.candidates[task.candidates[0]])
    prepared, design = job.training._replace(recipe=replace(recipe, steps=steps)).on_rows(analysis).prepare()
    rows = job.outcome.known(assessment)
    return Fold(prepared, design, rows, prepared.apply(table.take(rows)).matrix(design.terms))


def _score_path(job: Job, fold: Fold, task: Task, run: slice, scored: Scored) -> None:
    candidates, finished = task.candidates[run], False
    remarks: list[tuple[type[Exception], str]] = []
    with _noting(remarks):
        rows, batch = _predict(job, fold, [job.candidates[position] for position in candidates])
        if job.keep_predictions:
            scored.predictions.append((candidates, rows, batch))
        elif len((batch := _without_gaps(batch)).truth):
            scored.values[run] = np.column_stack([metric.compute(batch) for metric in job.metrics])
            scored.n_rows[run] = len(batch.truth)
        finished = True
    if finished or len(candidates) == 1:
        scored.notes.extend(Note(task.resample, candidates, *remark) for remark in remarks)
        return
    for place in range(run.start, run.stop):  # so that one bad cost does not take the others with it
        _score_path(job, fold, task, slice(place, place + 1), scored)


def _predict(job: Job, fold: Fold, path: list[dict[str, Any]]) -> tuple[Positions, Batch]:
    spec = filled_model(job.training.spec, job.parameters, path[0])
    name = next((one.name for one in job.parameters if (one.argument, one.step) == ("cost", None)), None)
    models = fit_path(spec, fold.design, [values[name] if name else spec.cost for values in path])
    scores = [in_own_units(one, fold.prepared) for one in path_scores(models, fold.X)]
    return fold.rows, job.outcome.batch(fold.rows, models, scores)


def _without_gaps(batch: Batch) -> Batch:
    complete = batch.complete_rows()
    if lost := len(batch.truth) - len(complete.truth):
        warn(f"{counted(lost, 'assessment row')} had no prediction to score. Impute, or add step_novel().")
    return complete


def report(notes: Sequence[Note], job: Job) -> None:
    """Raise the first error if nothing could be fitted. Otherwise warn once for each kind of note."""
    failures = [note for note in notes if note.failed]
    failed, fits = sum(len(note.candidates) for note in failures), len(job.candidates) * len(job.partitions)
    if failed == fits:
        raise failures[0].category(f"Every fit failed. The first: {failures[0].text}")
    if failures:
        warn(f"{failed:,} of {counted(fits, 'fit')} failed. The first: {failures[0].text}", SvmstatWarning)
    by_category: dict[Any, dict[str, None]] = {}
    for note in notes:
        if not note.failed:
            by_category.setdefault(note.category, {})[note.text] = None
    for category, texts in by_category.items():
        more = f" ({len(texts) - 1:,} more in collect_notes().)" if len(texts) > 1 else ""
        warn(f"While resampling: {next(iter(texts))}{more}", category)
