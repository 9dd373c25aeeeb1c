"""The fitted rule: in words, as a picture and as a table of weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from svmstat.errors import counted
from svmstat.inference.reasons import ADJUSTED_NOTE, LABELS, UNTESTED_SLOPE_NOTE, Reason
from svmstat.plots import style
from svmstat.plots.boundary import plot_boundary
from svmstat.plots.regression import plot_tube
from svmstat.plots.slices import line_text, numeric_predictors
from svmstat.plots.terms import plot_importance, plot_weights
from svmstat.reporting.blocks import Block, Figure, Section, Text, TextTable
from svmstat.reporting.study import Study
from svmstat.reporting.wording import listed, number, p_value, quote, short, span

_WRITTEN_TERMS = 6
_TABLE_TERMS, _TABLE_ROWS = 25, 72
_NAMED_CLASSES = 8


def rule_in_words(study: Study) -> list[Block]:
    fit = study.fit
    if not fit.is_linear:
        return [Text(_kernel_rule(study))]
    if study.prefix:
        return [Text(_word_rule(study))]
    boundary, outcome = fit.boundary(), short(fit.outcome)
    if len(fit.classes) > 2:
        how = "Each pair of classes has a linear score, and the class that wins most pairs is predicted."
        if not fit.model.spec.one_vs_one:
            how = "Each class has a linear score, and the class with the highest is predicted."
        if fit.task.calibration is not None:
            how = "Linear scores are turned into probabilities, and the most probable class is predicted."
        strongest = np.argsort(-study.strengths.max(axis=0), kind="stable")[:3]
        leading = [boundary.terms[term] for term in strongest]
        return [Text(f"{how} The most weight is on {listed(leading)}.")]
    blocks: list[Block]
    event, other = map(quote, boundary.contrasts[0]) if fit.classes else ("", "")
    weights, bias = boundary.form.weights[0], float(boundary.form.intercepts[0])
    where = f"The model predicts that {outcome} is {event}, and not {other}, where:"
    if boundary.is_line:
        line = boundary.line()
        opening = f"The fitted line for {outcome} is:"
        if fit.classes:
            sides = ("to the left of", "to the right of") if line.is_vertical else ("below", "above")
            side = sides[(line.y_weight or line.x_weight) > 0]
            opening = f"The model predicts that {outcome} is {event} {side} this line, and otherwise {other}:"
        blocks = [Text(opening), Text(line_text(line, study.digits), "equation"), *_slope_interval(study)]
    elif fit.classes and len(weights) == 1 and weights[0]:
        point = number((boundary.threshold - bias) / weights[0], study.digits)
        cut = f"{short(boundary.terms[0])} {'>' if weights[0] > 0 else '<'} {point}"
        blocks = [Text(where), Text(cut, "equation")]
    elif fit.classes:
        blocks = [Text(where), Text(f"{_sum(study)} > {number(boundary.threshold)}", "equation")]
    else:
        equation = Text(f"{short(boundary.outcome)} = {_sum(study)}", "equation")
        blocks = [Text("The fitted equation is:"), equation]
    if not fit.classes and boundary.half_width:
        blocks.append(Text(f"The tolerance tube reaches {number(boundary.half_width)} to each side of it."))
    if boundary.holds_within:
        ranges = (f"{name} {span(*limits)}" for name, limits in boundary.holds_within.items())
        blocks.append(Text(f"Values are first clipped to these ranges: {listed(ranges, 3)}."))
    return blocks


def _sum(study: Study) -> str:
    """The strongest terms, in the formula's order, and the constant."""
    form = study.fit.boundary().form
    chosen = np.sort(np.argsort(-study.strengths[0], kind="stable")[:_WRITTEN_TERMS])
    parts = [f"{number(form.weights[0, term], study.digits)} × {short(form.names[term])}" for term in chosen]
    if more := len(form.names) - len(chosen):
        parts.append(f"({counted(more, 'weaker term')})")
    text = parts[0]
    for part in [*parts[1:], number(form.intercepts[0], study.digits)]:
        text += f" − {part[1:]}" if part.startswith("−") else f" + {part}"
    return text


def _slope_interval(study: Study) -> list[Block]:
    if study.intervals is None:
        return []
    line = study.intervals.line()
    slope, intercept = line[["conf_low", "conf_high"]].to_numpy()
    if not np.isfinite(slope).all():
        return [Text("The data do not pin down the slope: the true line may be vertical.")]
    level = f"{study.intervals.conf_level * 100:g}%"
    text = (
        f"The {level} confidence interval is {span(*slope)} for the slope, "
        f"and {span(*intercept)} for the intercept."
    )
    if np.isnan(line["p_value"][0]):
        text += f" {UNTESTED_SLOPE_NOTE}"
    return [Text(text)]


def _word_rule(study: Study) -> str:
    fit, form = study.fit, study.fit.linear_form()
    sides = [("a higher prediction", form.weights[0]), ("a lower one", -form.weights[0])]
    if fit.classes:  # a pair's weight counts for one class and against the other
        totals = {label: np.zeros(len(form.names)) for label in fit.classes}
        for weights, (positive, negative) in zip(form.weights, fit.task.contrasts, strict=True):
            totals[positive] += weights
            if negative is not None:
                totals[negative] -= weights
        sides = [(quote(label), weights) for label, weights in totals.items()][:_NAMED_CLASSES]
    sentences = ["The model adds up a weight for each word of the text."]
    for name, weights in sides:
        strongest = [term for term in np.argsort(-weights, kind="stable")[:5] if weights[term] > 0]
        words = (quote(form.names[term].removeprefix(study.prefix)) for term in strongest)
        sentences += [f"The strongest for {name}: {listed(words)}."] if strongest else []
    return " ".join(sentences)


def _kernel_rule(study: Study) -> str:
    fit = study.fit
    support = f"It rests on {counted(fit.model.report.n_support or 0, 'support vector')}"
    text = f"A kernel model has no equation in the data's own units. {support}, of {fit.model.n_rows:,} rows fitted."
    if study.importance is not None:
        useful = study.importance.loc[study.importance["importance"] > 0, "term"][:3]
        text += f" It relies most on {listed(useful)}." if len(useful) else ""
    return text


def picture_section(study: Study, view: Mapping[str, Any]) -> list[Section]:
    """`view` holds the user's `x`, `y` and `at`."""
    fit, rows, numeric = study.fit, study.rows, numeric_predictors(study.fit)
    if not fit.classes:
        along = view["x"] is not None or numeric == [*fit.predictors] == numeric[:1]
        plot = plot_tube(fit, rows, view["x"], at=view["at"], band=along and (study.intervals or False))
        tube = "" if fit.task.epsilon is None else " and its tube"
        about = f"The {study.rows_name} rows, with the fit" + tube
        return [Section("The fit", [Figure("fit", plot, f"{about}.")])]
    if not numeric:
        return []
    x, y = view["x"], view["y"]
    if x is None and y is None and study.importance is not None and len(numeric) > 2:
        leading = [name for name in study.importance["term"] if name in numeric][:2]
        x, y = (name for name in numeric if name in leading)
    band = study.intervals if len(fit.classes) == 2 and study.intervals else False
    plot = plot_boundary(fit, rows, x, y, at=view["at"], band=band)
    about = f"The {study.rows_name} rows by their true class. Shading shows the predicted class."
    if len(fit.predictors) > min(len(numeric), 2):
        about += " It is drawn with the other predictors held fixed, so a row's own prediction can differ."
    if band:
        about += " The grey band shows where the boundary of the whole population may lie."
    return [Section("The boundary", [Figure("boundary", plot, about)])]


def terms_section(study: Study) -> list[Section]:
    fit = study.fit
    if not fit.is_linear:
        if study.importance is None:
            return []
        metric = "ROC area falls" if fit.classes else "RMSE rises"
        about = f"How far the {metric} on {study.rows_name} rows when one predictor is shuffled."
        figure = Figure("importance", plot_importance(study.importance), about)
        return [Section("What the model relies on", [figure])]
    blocks: list[Block] = []
    if study.prefix and study.strengths.any() and len(fit.task.contrasts) <= style.MOST_PANELS:
        blocks.append(Figure("words", plot_weights(fit, ncol=2), "The words with the largest weights."))
    return [Section("Words" if study.prefix else "Weights", blocks + _weights_table(study))]


def _weights_table(study: Study) -> list[Block]:
    fit, intervals, boundary = study.fit, study.intervals, study.fit.boundary()
    table = boundary.tidy() if intervals is None else intervals.tidy(reasons=True)
    n_rows, n_terms = study.strengths.shape
    most = min(_TABLE_TERMS, max(_TABLE_ROWS // n_rows - 1, 2))
    rows, reasons = [], set()
    for row, strengths in enumerate(study.strengths[: _TABLE_ROWS // 3]):
        chosen = np.arange(n_terms) if n_terms <= most else np.argsort(-strengths, kind="stable")[:most]
        for place, term in enumerate(table.iloc[row * (n_terms + 1) + np.r_[chosen, n_terms]].itertuples()):
            cells = ["" if place else short(boundary.contrasts[row])] if n_rows > 1 else []
            cells += [short(str(term.term).removeprefix(study.prefix)), number(term.estimate, study.digits)]
            if intervals is not None:
                cells += _test_cells(term)
                reasons.add(term.reason)
            rows.append(cells)
    header = ["Class", "Term", "Weight"] if n_rows > 1 else ["Term", "Weight"]
    effect = short(boundary.outcome)
    if fit.classes:
        favoured = "the class named first" if fit.event is None else f"{quote(fit.event)} when it is high"
        effect = "a score, which favours " + favoured
    constant = table["term"].iloc[-1]
    notes = [f"A weight is what one more unit of its term adds to {effect}. {constant} is the constant."]
    if len(rows) < len(table):
        measure = "weight" if study.prefix else "weight times standard deviation"
        shown = f'Shown are {len(rows):,} of {len(table):,}, the strongest by {measure}; fit.tidy("original") has all.'
        notes.append(shown)
    if intervals is None:
        notes.append("Intervals were not computed; sv.infer(fit) gives them.")
    else:
        header += [f"{intervals.conf_level * 100:g}% interval", "p"]
        notes.append(
            f"The intervals, by the {intervals.method} method, are for the weights that this workflow would find "
            "in the whole population. A term's p tests whether it matters, given all the others. Neither shows "
            "cause and effect."
        )
        if LABELS[Reason.ADJUSTED] in reasons:
            notes.append(ADJUSTED_NOTE)
        if reasons - {"", LABELS[Reason.ADJUSTED]}:
            notes.append("Where an interval is missing, the warnings above say why.")
    return [TextTable(header, rows, 2 if n_rows > 1 else 1), Text(" ".join(notes), "note")]


def _test_cells(term: Any) -> list[str]:
    interval = span(term.conf_low, term.conf_high)
    if term.reason:
        interval = f"{interval} ({term.reason})" if interval else f"none: {term.reason}"
    return [interval, p_value(term.p_value)]
