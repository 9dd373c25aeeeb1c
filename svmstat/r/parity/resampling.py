"""Compare splits, metrics and tuning results with rsample's and yardstick's."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from svmstat.arrays import Floats, Integers, densify
from svmstat.errors import LimitError, SvmstatError, UnsupportedError, collect_warnings, counted
from svmstat.models.tasks import Scores
from svmstat.progress import progress
from svmstat.r.parity.refit import Refit
from svmstat.r.parity.results import Row, compare, same
from svmstat.r.session.environment import shared_session
from svmstat.resampling.partitions import Positions
from svmstat.resampling.splits import Resamples, Split, ValidationSplit
from svmstat.scoring.batch import Batch
from svmstat.scoring.catalogue import METRICS, metric_set
from svmstat.scoring.metric import MetricSet
from svmstat.tables.columns import holds_times
from svmstat.tables.frames import column_of, factor_of
from svmstat.tables.levels import label_text
from svmstat.tuning.open_arguments import finalize_workflow, model_of
from svmstat.tuning.outcome import Outcome
from svmstat.tuning.results import TuneResults
from svmstat.workflows.fitted import in_own_units

METRIC_LIMIT = 1e-10
MOST_TUNING_FITS = 5000

Drawn = Split | ValidationSplit | Resamples


def drawing(drawn: Drawn) -> dict[str, Any]:
    """The arguments with which R draws the same rows. Only the columns that decide them are sent."""
    origin = drawn.origin
    arguments = {name: value for name, value in origin.arguments.items() if value is not None}
    columns: dict[str, Any] = {"row": np.arange(len(drawn.data))}
    for name in {"strata", "group"} & arguments.keys():
        column = column_of(drawn.data, arguments[name])
        if name == "strata" and holds_times(column):
            column = column.rank(method="dense")  # R would get text, and make classes where we make bins
        columns[name], arguments[name] = column.array, name
    call = {"name": origin.function, "arguments": arguments, "seed": origin.seed, "skipped": origin.skipped}
    return {"data": pd.DataFrame(columns), "origin": call}


def split_rows(drawn: Drawn, timeout: float) -> list[Row]:
    """Whether rsample puts the same rows, in the same order, in every part."""
    function = drawn.origin.function
    if isinstance(drawn, Resamples) and function == "initial_validation_split":
        return [Row("split", function, note="Check the three-way split that this validation set came from.")]
    theirs = shared_session().call("parity.R", "draw", timeout=timeout, **drawing(drawn))
    ours: list[tuple[Integers, ...]]
    if isinstance(drawn, ValidationSplit):
        ours = [(drawn.training_rows, drawn.validation_rows, drawn.testing_rows)]
    elif isinstance(drawn, Resamples):
        ours = [partition.rows() for partition in drawn.partitions]
    elif function.endswith("initial_split"):
        ours = [drawn.partition.rows()]
    else:
        return [Row("split", drawn.id, note="Check the whole set of resamples that this one came from.")]
    sizes = [[len(part) for parts in side for part in parts] for side in (ours, theirs)]
    if sizes[0] != sizes[1]:
        row = same("split", f"{function}: sizes", str(sizes[0][:6]), str(sizes[1][:6]))
        return [row._replace(verdict="failed")]
    mine, other = (np.concatenate([part for parts in side for part in parts]) for side in (ours, theirs))
    return [same("split", f"{function}: rows in place", len(mine), int((mine + 1 == other).sum()))]


def yardstick(metrics: MetricSet, batch: Batch, timeout: float) -> Floats:
    """R's value of each metric for the first model in a batch."""
    if not len(batch.truth):
        return np.full(len(metrics.metrics), np.nan)
    k = batch.n_classes
    by_formula = {metric.formula: name for name, metric in METRICS.items()}
    described = []
    for metric in metrics:
        options = {**metric.options, **({"estimator": metric.estimator} if metric.estimator else {})}
        described.append({"name": by_formula[metric.formula], "kind": metric.kind, "options": options})

    def column(values: Any) -> Any:
        return factor_of(values, [f"class{code}" for code in range(k)]) if k else values

    scores = {}
    if batch.scores is not None:
        scores["score"] = np.broadcast_to(batch.scores[0], (len(batch.truth), k))
    if batch.probabilities is not None:
        scores["probability"] = batch.probabilities[0]
    assert batch.predicted is not None
    arguments = {"truth": column(batch.truth), "predicted": column(batch.predicted[0]), "scores": scores}
    values = shared_session().call(
        "parity.R", "score", timeout=timeout, metrics=described, event=batch.event + 1, **arguments
    )
    return np.array(values, dtype=float)


def metric_rows(refit: Refit) -> list[Row]:
    """Both sides score svmstat's predictions, since those have been compared already."""
    fit, name = refit.fit, refit.fit.outcome
    if name not in refit.new:
        return []
    scores = fit.model.scores(refit.new_rows)
    if fit.classes:
        truth = refit.new.nominal(name).codes_in(fit.classes, unknown=-1)
        outcome = Outcome(name, truth, fit.classes, fit.task.event)
        metrics = metric_set("accuracy", "kap", "sens", "spec", "roc_auc")
    else:
        outcome, metrics = Outcome(name, refit.new.vector(name)), metric_set("rmse", "mae", "rsq")
    batch = _batch(refit, outcome, outcome.known(np.arange(len(refit.new))), scores)
    ours = np.array([metric.compute(batch)[0] for metric in metrics])
    theirs = yardstick(metrics, batch, refit.timeout)
    return compare("metrics", [metric.name for metric in metrics], ours, theirs, _rounding(ours))


def _rounding(values: Floats) -> Floats:
    return METRIC_LIMIT * np.fmax(1, np.abs(values))


def _batch(refit: Refit, outcome: Outcome, rows: Positions, scores: Scores) -> Batch:
    in_units = in_own_units(scores, refit.fit.prepared)
    taken: list[Any] = [None if part is None else part[rows] for part in in_units]
    return outcome.batch(rows, [refit.fit.model], [Scores(*taken)]).complete_rows()


def tuning_rows(tuned: TuneResults, timeout: float) -> Iterator[Row]:
    """Fit every candidate on every resample in R. A loop, since ``tune_grid`` cannot tune LiblineaR's cost."""
    fits = len(tuned.resamples) * len(tuned.candidates)
    if fits > MOST_TUNING_FITS:
        remedy = "Use a smaller grid."
        raise LimitError(f"That is {fits:,} fits in R, and the limit is {MOST_TUNING_FITS:,}. {remedy}")
    yield from split_rows(tuned.resamples, timeout)
    theirs, slack = np.full((2, *tuned.values.shape), np.nan)
    shortfalls = np.full(tuned.values.shape, "", dtype=object)
    notes = np.full(tuned.values.shape[:2], "", dtype=object)
    outcome = Outcome.of(tuned.workflow.bind(tuned.resamples.data))
    with progress("Refitting in R", fits, "fits") as bar, collect_warnings():
        for place in np.ndindex(tuned.values.shape[:2]):
            try:
                theirs[place], slack[place], shortfalls[place], notes[place] = _rescore(
                    tuned, outcome, place[0], place[1], timeout
                )
            except UnsupportedError as error:
                yield Row("resample metrics", "", note=str(error))
                return
            bar.advance()
    finished = notes[notes != ""]
    note = f"In {len(finished):,} of {counted(fits, 'fit')}, {finished[0]}" if len(finished) else ""
    for row in _score_rows(tuned, theirs, np.nan_to_num(slack), shortfalls):
        yield row._replace(note=row.note or note)


def _rescore(
    tuned: TuneResults, outcome: Outcome, resample: int, candidate: int, timeout: float
) -> tuple[Any, Any, str, str]:
    """R's metrics for one fit, how far ties could move each, any shortfall of R's, and any note."""
    split, metrics = tuned.resamples[resample], tuned.metrics
    values = tuned.candidates.iloc[[candidate]]
    workflow = finalize_workflow(tuned.workflow, values) if tuned.parameters else tuned.workflow
    spec = model_of(workflow).set_mode("classification" if outcome.classes else "regression")
    try:
        fit = workflow.add_model(spec).fit(split.analysis(), event=tuned.event)
    except SvmstatError:
        return np.nan, 0.0, "", ""
    read = fit.prepared.schema.read
    refit = Refit(fit, read(split.analysis()), read(split.assessment()), timeout)
    ours = fit.model.scores(refit.new_rows).decision
    if _r_shortfall(refit, ours):
        refit = refit.finished() or refit
    outcome = replace(outcome, values=outcome.values[split.testing_rows])
    rows, model = outcome.known(np.arange(len(refit.new))), fit.model
    scores = model.scores_from(refit.decision)
    if outcome.classes:
        scores = scores._replace(codes=refit.codes)
        own = np.array([fit.classes.index(one) if one in fit.classes else -1 for one in outcome.classes])
        # Equal rows get equal scores on both sides, so they move together.
        inputs = densify(refit.new_rows, "Check fewer rows.")
        _, first, group = np.unique(inputs, axis=0, return_index=True, return_inverse=True)
        extremes = [
            refit.moved_by_limits(own[outcome.values][first[group]], direction) for direction in (1, -1)
        ]
    else:
        limits = refit.limits(refit.tolerance)
        errors = outcome.values[:, None] - fit.prepared.invert(outcome.name, refit.decision)
        extremes = [refit.decision + direction * np.sign(errors) * limits for direction in (1, -1)]
    batch = _batch(refit, outcome, rows, scores)
    if not len(batch.truth):
        return np.nan, 0.0, "", ""
    best, worst = (_batch(refit, outcome, rows, model.scores_from(decision)) for decision in extremes)
    slack = [abs(metric.compute(best)[0] - metric.compute(worst)[0]) for metric in metrics]
    note = refit.finish_note if refit.finishes else ""
    return yardstick(metrics, batch, timeout), slack, _r_shortfall(refit, ours), note


def _r_shortfall(refit: Refit, ours: Floats) -> str:
    differs = (np.abs(ours - refit.decision) > refit.limits(refit.tolerance)).any()
    return refit.r_shortfall(ours) if differs else ""


def _score_rows(tuned: TuneResults, theirs: Floats, slack: Floats, shortfalls: np.ndarray) -> Iterator[Row]:
    def label(candidate: int) -> str:
        values = tuned.candidates.iloc[[candidate]].to_dict("list").items()
        return ", ".join(f"{name}={label_text(value[0])[:12]}" for name, value in values) or "the model"

    def fit_label(resample: int, candidate: int) -> str:
        return f"{tuned.resamples.ids[resample]}, {label(candidate)}"

    summary = tuned.collect_metrics()
    for place, metric in enumerate(tuned.metrics):
        ours, other = tuned.values[:, :, place], theirs[:, :, place]
        limits = _rounding(ours) + slack[:, :, place]
        blamed = set(shortfalls[:, :, place][np.abs(ours - other) > limits])
        shortfall = min(blamed, default="")  # empty if any gap is not R's doing
        rows = compare(f"{metric.name} by resample", fit_label, ours, other, limits, shortfall=shortfall)
        own = summary[summary["metric"] == metric.name]
        reply = shared_session().call("parity.R", "summarize_scores", scores=other)
        for column, allowed in (("mean", limits.mean(axis=0)), ("std_err", limits.max(axis=0))):
            stage = f"{metric.name} {column}"
            rows += compare(stage, label, own[column], reply[column], allowed, shortfall=shortfall)
        for row in rows:
            tied = row.verdict == "passed" and metric.kind in ("class", "score") and row.gap > METRIC_LIMIT
            note = "Some assessment rows lie on the boundary, or level with each other."
            yield row._replace(verdict="tie", note=note) if tied else row
        if place == 0 and tuned.parameters and own["n"].any():
            chosen = tuned.show_best(n=1)["mean"].iloc[0]
            means = np.where(own["n"] == own["n"].max(), reply["mean"], np.nan)
            best = np.nanmax(means) if metric.direction == "maximize" else np.nanmin(means)
            allowed = limits.mean(axis=0).max()
            item = [f"mean {metric.name}"]
            yield from compare("best candidate", item, [chosen], [best], allowed, shortfall=shortfall)
