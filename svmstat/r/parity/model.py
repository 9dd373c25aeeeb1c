"""Compare a model's settings, weights, boundary and predictions with R's."""

from collections.abc import Iterator

import numpy as np

from svmstat.arrays import Floats
from svmstat.errors import counted
from svmstat.geometry.boundary import bias_name
from svmstat.models.fitting import fit_model
from svmstat.preprocessing.back_transform import outcome_scale
from svmstat.r.parity.recipe import RECIPE_LIMIT
from svmstat.r.parity.refit import TIGHT_LIMIT, TIGHT_TOLERANCE, Refit
from svmstat.r.parity.results import Row, compare
from svmstat.tables.summary import Summary

TIGHT_REFIT = "tight refit"


def model_rows(refit: Refit) -> tuple[Refit, list[Row]]:
    """The R answer that was compared, and the rows. It is the engine's, unless that is known to be inexact."""
    rows = list(_answer_rows(refit))
    if not any(row.is_unconfirmed for row in rows) or not (finished := refit.finished()):
        return refit, rows
    engine, moved = refit.script.engine, np.nanmax(np.abs(finished.decision - refit.decision), initial=0)
    note = (
        f"{finished.finish_note} The script from to_r() stops where {engine} does, "
        f"with decision values up to {moved:.2g} away."
    )
    again = [row._replace(note=row.note or note) for row in _answer_rows(finished)]
    if any(row.is_unconfirmed and row.stage != TIGHT_REFIT for row in rows):
        return finished, again
    # The engine has confirmed the fit in hand, so only the tight refit needs the other answer.
    tight = (row for row in again if row.stage == TIGHT_REFIT)
    return refit, [next(tight) if row.stage == TIGHT_REFIT else row for row in rows]


def _answer_rows(refit: Refit) -> Iterator[Row]:
    fit = refit.fit
    decision = fit.model.scores(refit.new_rows).decision
    shortfall = refit.r_shortfall(decision)
    limits = refit.limits(refit.tolerance)
    values = compare("decision values", _row_name, decision, refit.decision, limits, shortfall=shortfall)
    if fit.is_linear:
        weights = _weight_rows(refit, shortfall)
        yield from weights
        yield from _boundary_rows(refit, _if_needed(shortfall, weights + values))
    yield from values
    shortfall = _if_needed(shortfall, values)
    if refit.script.engine == "kernlab":
        yield from _tight_rows(refit)
    if fit.model.is_calibrated:
        note = "R has no such calibration, so the script copies svmstat's."
        yield Row("calibration", "", note=note)
    if fit.classes:
        yield from _class_rows(refit, decision, shortfall)
    else:
        ours = fit.prepared.invert(fit.outcome, decision)
        own_limits = np.abs(fit.prepared.invert(fit.outcome, decision + limits) - ours)
        # Steps before R's first are undone here; the script undoes the rest.
        theirs = fit.prepared.invert(fit.outcome, refit.reply["predictions"][:, None], refit.first_step)
        allowed = own_limits + 1e-12 * np.abs(ours)
        yield from compare("predictions", _row_name, ours, theirs, allowed, shortfall=shortfall)


def _if_needed(shortfall: str, earlier: list[Row]) -> str:
    """R's solver cannot be blamed for a later stage if the stages that it produced agree."""
    return shortfall if any(row.verdict != "passed" for row in earlier) else ""


def _row_name(row: int, column: int) -> str:
    return f"row {row + 1}"


def setting_rows(refit: Refit) -> Iterator[Row]:
    """The settings that each side works out from the data."""
    model = refit.fit.model
    tube = (model.task.epsilon or 0) / model.task.scale
    for key, name, ours in (("width", "kernel width", model.spec.width), ("tube", "tube", tube)):
        if key in refit.reply:
            yield from compare(
                "settings", [name], [ours], [refit.reply[key]], RECIPE_LIMIT * refit.reply[key]
            )


def _weight_limits(weights: Floats, columns: Summary, unit: float, tolerance: float) -> Floats:
    """Relative to each weight, or to the weight at which its column would move the score by one unit."""
    slopes = np.fmax(np.abs(weights[:, :-1]), unit / np.where(columns.sd > 0, columns.sd, 1.0))
    bias = np.fmax(np.abs(weights[:, -1]), np.fmax(unit, slopes @ np.abs(columns.mean)))
    return tolerance * np.c_[slopes, bias]


def _weight_names(refit: Refit, terms: tuple[str, ...], bias_note: str = "") -> list[str]:
    contrasts = refit.fit.task.contrasts
    prefixes = [f"{contrast}: " for contrast in contrasts] if len(contrasts) > 1 else [""]
    return [prefix + term for prefix in prefixes for term in (*terms, bias_name(terms) + bias_note)]


def _weight_rows(refit: Refit, shortfall: str) -> list[Row]:
    terms, (center, scale, outcome_center, outcome_spread) = refit.fit.model.terms, refit.shifts
    place = {name: index for index, name in enumerate(refit.reply["baked"].columns[:-1])}
    theirs = np.c_[refit.reply["weights"], np.zeros(len(refit.weights))]  # zero for a removed column
    theirs = theirs[:, [*(place.get(name, -1) for name in terms), -2]]
    columns = refit.baked.summary(terms)
    columns = columns._replace(mean=(columns.mean - center) / scale, sd=columns.sd / scale)
    limits = _weight_limits(refit.weights, columns, refit.unit / outcome_spread, refit.tolerance)
    names = _weight_names(refit, terms, " (centred)" if center.any() or outcome_center else "")
    return compare("weights", names, refit.weights, theirs, limits, shortfall=shortfall)


def _boundary_rows(refit: Refit, shortfall: str) -> Iterator[Row]:
    fit, reply, boundary = refit.fit, refit.reply, refit.fit.boundary()
    stretch, shift = (1.0, 0.0) if fit.classes else outcome_scale(fit.prepared)[1:]
    if "original" not in reply:
        yield from _equation_rows(refit, stretch, shift, shortfall)
        return
    ours = np.c_[boundary.form.weights, boundary.form.intercepts]
    columns = refit.training.summary(boundary.terms)
    limits = _weight_limits(ours, columns, refit.unit * abs(stretch), refit.tolerance)
    names = _weight_names(refit, boundary.terms)
    yield from compare("original weights", names, ours, reply["original"], limits, shortfall=shortfall)
    if "line" in reply and not (line := boundary.line()).is_vertical:
        values = np.array([line.slope, line.intercept])
        if fit.classes:  # both are ratios to y's weight, and lose accuracy as it nears zero
            allowed = np.fmax(limits[0, [0, 2]], limits[0, 1] * np.abs(values)) / abs(2 * line.y_weight)
        else:
            allowed = limits[0]
        yield from compare(
            "line", ["slope", "intercept"], values, reply["line"], allowed, shortfall=shortfall
        )


def _equation_rows(refit: Refit, stretch: float, shift: float, shortfall: str) -> list[Row]:
    """Where R cannot read off original weights, the equation must still give R's decision values."""
    rows = np.unique(refit.baked.rows)  # the rows to predict begin with the training rows
    ours = refit.fit.boundary().decision(refit.training.take(rows).to_frame()).reshape(len(rows), -1)
    theirs = np.where(np.isnan(ours), np.nan, refit.decision[rows] * stretch + shift)  # imputed rows
    limits = refit.limits(refit.tolerance)[rows] * abs(stretch)
    return compare(
        "equation", lambda row, _: f"row {rows[row] + 1}", ours, theirs, limits, shortfall=shortfall
    )


def _tight_rows(refit: Refit) -> list[Row]:
    """Both solvers near the optimum, so that the limit need not allow for the tolerance in hand."""
    fit = refit.fit
    model = fit_model(fit.spec.with_tolerance(TIGHT_TOLERANCE), refit.design)
    decision = model.scores(refit.new_rows).decision
    limits, shortfall = refit.limits(TIGHT_LIMIT), refit.r_shortfall(decision, TIGHT_LIMIT)
    return compare(TIGHT_REFIT, _row_name, decision, refit.decision, limits, shortfall=shortfall)


def _class_rows(refit: Refit, decision: Floats, shortfall: str) -> Iterator[Row]:
    model, theirs = refit.fit.model, refit.codes
    ours = model.scores_from(decision).codes
    assert ours is not None
    # A row is a tie if a change within the limit could give it another class.
    towards, away = (
        model.scores_from(refit.moved_by_limits(theirs, direction)).codes for direction in (1, -1)
    )
    tied = np.asarray(towards) != np.asarray(away)
    count, wrong = int((~tied).sum()), int((~tied & (ours != theirs)).sum())
    row = Row("predictions", "rows with the same class", count, count - wrong, float(wrong), 0.0, "passed")
    yield row._replace(verdict="not checked" if shortfall else "failed", note=shortfall) if wrong else row
    if ties := int(tied.sum()):
        differing = int((tied & (ours != theirs)).sum())
        note = f"The class of {counted(ties, 'row')} on the boundary is decided by the last digits."
        yield Row("predictions", "rows on the boundary", ties, ties - differing, differing, ties, "tie", note)
