"""`infer`: check the request, choose a method and say when its intervals are doubtful."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from svmstat.errors import DataError, LimitError, UnsupportedError, check_choice, counted, quoted, warn
from svmstat.inference.bootstrap import bootstrap
from svmstat.inference.columns import two_valued
from svmstat.inference.reasons import MOST_TESTED_TERMS
from svmstat.inference.refits import Refitter, check_times
from svmstat.inference.result import Inference, checked_level
from svmstat.inference.sandwich import sandwich
from svmstat.inference.significance import term_tests
from svmstat.inference.spread import Spread, residual_df
from svmstat.inference.stacked import can_stack
from svmstat.models.design import Design
from svmstat.rng import Seed
from svmstat.tables.frames import FrameLike
from svmstat.tables.wild import ordinary_ranges
from svmstat.threads import blas_within_limit
from svmstat.workflows.fitted import FittedWorkflow
from svmstat.workflows.refitting import check_repeatable, rebind

Method = Literal["auto", "sandwich", "bootstrap"]

MOST_SANDWICH_WEIGHTS = 4_000
MOST_BOOTSTRAP_WEIGHTS = 50_000_000
_FEW_ROWS = 20  # on each side; with fewer, benchmarks/interval_coverage.py finds intervals too short
_ROWS_PER_WEIGHT, _RARE_ROWS = 5, 10


@blas_within_limit
def infer(
    fit: FittedWorkflow,
    data: FrameLike | None = None,
    *,
    method: Method = "auto",
    conf_level: float = 0.95,
    times: int = 1000,
    seed: Seed = 1,
    workers: int | None = None,
) -> Inference:
    """Confidence intervals for a linear fit's weights, slope and intercept, and a test of each term.

    They are intervals for the boundary that this workflow would find in the whole population, with the same
    penalty for each row. R has no counterpart for an SVM; for the baselines it is ``sandwich::vcovHC``.

    A term's p-value says whether it matters, given the others. It comes from a regression on the same terms
    with no penalty, so it is the same at every cost and for every `method`.

    Parameters
    ----------
    data : DataFrame, optional
        The training rows, which a fit that was loaded from a file no longer holds.
    method : {"auto", "sandwich", "bootstrap"}
        The sandwich needs no refit, but a smooth loss. The bootstrap repeats the whole recipe and fit.
        "auto" takes the sandwich wherever it allows for everything that the workflow learns.
    times, seed
        The bootstrap's resamples: those of ``bootstraps(data, times, seed=seed)``.
    workers : int, optional
        How many refits run at once. The result does not depend on it.

    Returns
    -------
    Inference
        With ``tidy()``, ``line()``, ``band()``, ``decision()`` and ``summary()``.

    Examples
    --------
    >>> import svmstat as sv
    >>> fit = sv.workflow("sepal_length ~ petal_width", sv.svm_linear()).fit(sv.load_data("iris"))
    >>> sv.infer(fit).line()[["term", "estimate", "conf_low", "conf_high"]].round(2)
            term  estimate  conf_low  conf_high
    0      slope      0.89      0.77       1.01
    1  intercept      4.78      4.65       4.92
    """
    check_repeatable(fit, "infer")
    check_choice("method", method, ["auto", "sandwich", "bootstrap"])
    check_times(times)
    level, boundary = checked_level(conf_level), fit.boundary()
    chosen = _choose(fit, method, times)
    frame = fit.training_data(data)
    design = fit.design(frame)
    _check_spread_can_be_seen(fit, design)
    notes, resampled = _cautions(fit, design), None
    if chosen == "sandwich":
        spread = sandwich(fit, design)
        if steps := _unfollowed_steps(fit):
            notes.append(
                f"The sandwich ignores what {quoted(steps)} learned or drew, so the intervals may be too narrow. "
                'method="bootstrap" allows for it.'
            )
    else:
        refitter = Refitter(fit, rebind(fit, frame))
        resampled, thresholds, remarks = bootstrap(refitter, boundary, frame, times, seed, workers)
        root = np.dstack([resampled, np.broadcast_to(thresholds[:, None], resampled.shape[:2])])
        root -= root.mean(axis=0)
        root /= math.sqrt(len(root) - 1)
        df = min(len(root) - 1, residual_df(fit.prepared.n_rows, len(design.terms) + 1))
        spread, notes = Spread(root, root[:0], df), notes + remarks
    tests, left_out = term_tests(fit, boundary, frame, design)
    cautions = (*notes, *left_out)
    n_rows = fit.model.n_rows
    result = Inference(boundary, chosen, spread, tests, level, fit.spec.call(), n_rows, cautions, resampled)
    for note in result.notes:
        warn(note)
    return result


def expected_seconds(fit: FittedWorkflow, *, times: int = 1000) -> float:
    """A rough guess, from sizes alone, at how long ``infer(fit, times=times)`` takes; inf if it would refuse."""
    try:
        check_repeatable(fit, "infer")
        method = _choose(fit, "auto", times) if fit.is_linear else None
    except (LimitError, UnsupportedError):
        method = None
    if method is None:
        return math.inf
    n, weights, terms = fit.prepared.n_rows, _weight_count(fit), len(fit.model.terms) + 1
    recipe = 5e-4 * (1 + len(fit.prepared.steps)) + n * (3e-8 * len(fit.predictors))
    if fit.prepared.text_columns:
        recipe += 1e-5 * n
    tested = max(terms, len(fit.predictors))
    fixed = 0.2
    if tested <= min(n, MOST_TESTED_TERMS):
        fixed += n * weights / terms * (1e-7 + tested * (2e-8 + 3e-11 * tested))
    if method == "sandwich":
        rows = n + 2 * min(n, 2000)
        by_row = 1e-7 + weights * (3e-8 + 1e-10 * weights)
        return fixed + recipe + rows * by_row + 1e-10 * weights * terms**2
    solve = n * weights * (5e-8 + 3e-10 * min(terms, n, 2000))
    if can_stack(fit):
        return fixed + times * 2 * solve
    return fixed + times * (recipe + (1 if _is_smooth(fit) else 4) * (solve + 1e-3 * weights / terms))


def _choose(fit: FittedWorkflow, method: Method, times: int) -> Literal["sandwich", "bootstrap"]:
    if fit.spec.loss.gives_probabilities and not fit.model.report.converged:
        raise UnsupportedError(
            "The classes are separated, so logistic_reg() has no finite weights to put intervals on. Use svm_linear()."
        )
    weights = _weight_count(fit)
    obstacle = None if _is_smooth(fit) else 'a squared loss and penalty="l2"'
    if fit.task.threshold:
        obstacle = obstacle or "a threshold that calibrate() has not moved"
    if method == "sandwich" and obstacle:
        raise UnsupportedError(f'The sandwich needs {obstacle}. Use method="bootstrap".')
    if method == "sandwich" and weights > MOST_SANDWICH_WEIGHTS:
        raise LimitError(
            f"The fit has {weights:,} weights, and the sandwich's limit is {MOST_SANDWICH_WEIGHTS:,}. "
            'Use method="bootstrap".'
        )
    suits = not (obstacle or weights > MOST_SANDWICH_WEIGHTS or _unfollowed_steps(fit))
    if method == "sandwich" or (method == "auto" and suits):
        return "sandwich"
    if weights * times > MOST_BOOTSTRAP_WEIGHTS:
        raise LimitError(
            f"{times:,} resamples of {weights:,} weights are past the limit of {MOST_BOOTSTRAP_WEIGHTS:,} numbers. "
            "Lower times, keep fewer terms, or use term_stability()."
        )
    return "bootstrap"


def _weight_count(fit: FittedWorkflow) -> int:
    return (len(fit.model.terms) + 1) * max(len(fit.task.contrasts), 1)


def _is_smooth(fit: FittedWorkflow) -> bool:
    return fit.spec.loss.smooth and fit.spec.penalty.smooth


def _unfollowed_steps(fit: FittedWorkflow) -> list[str]:
    steps = (one.step for one in fit.prepared.steps if one.columns)
    return list(dict.fromkeys(f"step_{step.name}" for step in steps if not step.sandwich_allows))


def _check_spread_can_be_seen(fit: FittedWorkflow, design: Design) -> None:
    if lone := [label for code, label in enumerate(fit.classes) if _distinct(design, design.y == code) < 2]:
        raise DataError(
            f"The class {quoted(lone)} has one training row, which cannot show how its rows vary. "
            "Give more rows of it, or merge rare classes."
        )
    if not fit.spec.penalty.norm and len(design.y) <= np.count_nonzero(fit.linear_form().weights) + 1:
        raise DataError(
            f"{fit.spec.name}() passes through all {len(design.y):,} rows, so no error is left to measure. "
            "Give more rows than weights."
        )


def _rare_indicators(design: Design) -> list[str]:
    """Columns of two values, one of which is rare."""
    n, mean, _, low, high = design.summary
    rare = n * np.minimum(mean - low, high - mean) < (_RARE_ROWS - 0.5) * (high - low)
    rare &= two_valued(design.summary)
    wild = ordinary_ranges(design.X, design.summary, rare)  # by their moments, those look the same
    return [design.terms[column] for column in np.flatnonzero(rare) if column not in wild]


def _cautions(fit: FittedWorkflow, design: Design) -> list[str]:
    """Intervals rest on the rows that shape the fit: for an SVM, those on or past their margin."""
    model, notes = fit.model, []
    decision, slack = model.scorer.decision(design.X), 1e-6
    if fit.classes:
        sides = []
        for scores, (positive, negative) in zip(decision.T, fit.task.sides, strict=True):
            other = design.y != positive if negative is None else design.y == negative
            margin = 1 + slack if model.spec.loss.has_margin else np.inf
            masks = ((design.y == positive) & (scores < margin), other & (-scores < margin))
            sides.append([_distinct(design, mask) for mask in masks])
        fewest, total = int(np.min(sides)), int(np.sum(sides, axis=1).min())
        where = "on one side of the boundary"
    else:
        outside = np.abs(design.y - decision[:, 0]) >= (model.task.epsilon or 0) * (1 - slack)
        fewest = total = _distinct(design, outside)
        where = "in all"
    if fewest < _FEW_ROWS:
        notes.append(
            f"The fit rests on only {counted(fewest, 'row')} {where}. With fewer than {_FEW_ROWS}, intervals "
            "may cover less often than they claim. Treat them as rough, or give more rows."
        )
    elif total < _ROWS_PER_WEIGHT * len(model.terms):
        notes.append(
            f"Only {total:,} rows shape {len(model.terms):,} weights. The intervals show how the weights would "
            "vary in samples of this size, but may miss those of the whole population."
        )
    if rare := _rare_indicators(design):
        notes.append(
            f"Fewer than {_RARE_ROWS} rows stand out in {quoted(rare)}, too few for a reliable interval there. "
            "step_other() merges rare levels."
        )
    if model.spec.penalty.norm == "l1":
        notes.append('penalty="l1" holds weak weights at exactly 0, so intervals near 0 are unreliable.')
    if not model.report.converged:
        notes.append("The fit did not converge, so its intervals mean little.")
    return notes


def _distinct(design: Design, mask: np.ndarray) -> int:
    """Upsampled copies of a row count once."""
    return int(np.count_nonzero(np.bincount(design.rows[mask])))
