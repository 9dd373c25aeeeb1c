"""How well the fit predicts, against a baseline that ignores the predictors."""

from typing import NamedTuple

import numpy as np

from svmstat.comparison import paired
from svmstat.comparison.paired import Interval
from svmstat.errors import counted
from svmstat.plots import inputs, performance
from svmstat.plots.regression import plot_residuals, tube_table
from svmstat.reporting.blocks import Block, Figure, Section, Text, TextTable
from svmstat.reporting.study import Study
from svmstat.reporting.wording import Style, number, percent, quote, span
from svmstat.scoring.catalogue import roc_auc, rsq_trad
from svmstat.tables.prediction_names import PRED, PRED_CLASS

_ALPHA = 0.05
_MOST_RECALLS = 30
_MOST_CURVES = 10


class Assessment(NamedTuple):
    finding: Text
    section: Section


def assess(study: Study) -> Assessment:
    sentence, rows, figures, method = _classes(study) if study.fit.classes else _numbers(study)
    header = ["Measure", "Value", "95% interval"]
    if study.held_out:
        blocks: list[Block] = [TextTable(header, rows), Text(method, "note")]
    else:  # an interval would vouch for a score that is too good
        sentence += " These rows were used in fitting, so expect worse on new ones. No test rows were scored."
        blocks = [TextTable(header[:2], [row[:2] for row in rows])]
    heading = f"Performance on {counted(len(study.scored), study.rows_name + ' row')}"
    return Assessment(Text(sentence), Section(heading, blocks + figures))


def _row(name: str, interval: Interval, style: Style = percent) -> list[str]:
    return [name, style(interval.estimate), span(interval.conf_low, interval.conf_high, style)]


def _bracket(study: Study, interval: Interval, style: Style) -> str:
    return f" (95% interval {span(interval.conf_low, interval.conf_high, style)})" if study.held_out else ""


def _verdict(study: Study, gain: Interval) -> str:
    if not study.held_out:
        return ""
    if gain.p_value < _ALPHA:
        return f" By this measure the model is clearly {'better' if gain.estimate > 0 else 'worse'}."
    return " By this measure the model is not clearly better."


def _classes(study: Study) -> tuple[str, list[list[str]], list[Block], str]:
    fit, table = study.fit, study.scored
    truth = inputs.true_classes(fit, table[["truth"]].set_axis([fit.outcome], axis=1))
    actual, said = truth.codes, table[PRED_CLASS].cat.codes.to_numpy()
    names = list(map(quote, truth.categories))
    sizes = np.bincount(actual, minlength=len(names))
    right, usual = said == actual, int(sizes.argmax())
    accuracy, baseline = paired.wilson(right, _ALPHA), paired.wilson(actual == usual, _ALPHA)
    sentence = (
        f"On {counted(len(table), study.rows_name + ' row')} it is right {percent(accuracy.estimate)} of the time"
        f"{_bracket(study, accuracy, percent)}. Always predicting the commonest class, {names[usual]}, would be "
        f"right {percent(baseline.estimate)} of the time."
    )
    sentence += _verdict(study, paired.mcnemar(right, actual == usual, _ALPHA))
    rows = [_row("Accuracy", accuracy), _row(f"Baseline: always {names[usual]}", baseline)]
    if fit.event is not None:
        event = fit.task.event
        rates = {
            f"Sensitivity (true {names[event]} found)": actual == event,
            f"Specificity (true {names[1 - event]} found)": actual == 1 - event,
            f"Precision (right when it says {names[event]})": said == event,
        }
        if sizes[event]:
            found = int(right[actual == event].sum())
            sentence += f" It finds {found:,} of the {counted(int(sizes[event]), 'row')} that are truly {names[event]}."
    else:
        rates = {f"Recall of {name}": actual == code for code, name in enumerate(names[:_MOST_RECALLS])}
    rows += [_row(name, paired.wilson(right[among], _ALPHA)) for name, among in rates.items() if among.any()]

    recalls = np.bincount(actual, right)[np.flatnonzero(sizes)] / sizes[sizes > 0]
    rows.append(["Mean recall of the classes", percent(recalls.mean()), ""])

    figures: list[Block] = []
    if len(names) <= performance.MOST_CLASSES:
        plot = performance.plot_conf_mat(fit, study.rows)
        about = "Rows by true and predicted class. The diagonal is right."
        figures.append(Figure("confusion", plot, about, half=len(names) == 2))
    if np.count_nonzero(sizes) > 1 and len(names) == len(fit.classes):
        rows.append(["Area under the ROC curve", f"{roc_auc(table, 'truth')['estimate'].iloc[0]:.3f}", ""])
        if len(names) <= _MOST_CURVES:
            about = (
                "The ROC curve: cases found against false alarms, at every threshold. The diagonal is chance."
            )
            figures.append(Figure("roc", performance.plot_roc(fit, study.rows), about, half=len(names) == 2))
    if fit.event is not None and len(fit.model.terms) > 2:
        about = "The model's score for each row, from all its predictors."
        figures.append(Figure("decision", performance.plot_decision(fit, study.rows), about))
    method = "The intervals are Wilson's. The model and the baseline are compared by McNemar's exact test."
    return sentence, rows, figures, method


def _numbers(study: Study) -> tuple[str, list[list[str]], list[Block], str]:
    fit, table = study.fit, study.scored
    truth = table["truth"].to_numpy()
    errors = truth - table[PRED].to_numpy()
    own, usual = paired.rmse_terms(errors), paired.rmse_terms(truth - truth.mean())
    rmse, baseline, mae = (_positive_mean(terms) for terms in (own, usual, np.abs(errors)))
    sentence = (
        f"On {counted(len(table), study.rows_name + ' row')} its root mean squared error is {number(rmse.estimate)}"
        f"{_bracket(study, rmse, number)}. Always predicting the mean would give {number(baseline.estimate)}."
        f"{_verdict(study, paired.row_gap(usual, own, _ALPHA))}"
    )
    rows = [
        _row("Root mean squared error", rmse, number),
        _row("Baseline: always the mean", baseline, number),
        _row("Mean absolute error", mae, number),
        ["Share of variance explained", number(rsq_trad(table, "truth")["estimate"].iloc[0]), ""],
    ]
    if fit.task.epsilon is not None:
        inside = ~tube_table(fit, study.rows).dropna()["outside"].to_numpy()
        rows.append(_row("Rows inside the tube", paired.wilson(inside, _ALPHA)))
    about = "Residuals against predictions. A curve or a funnel here is a pattern that the model misses."
    method = "The errors have t intervals, and a paired t test compares the model with the baseline."
    return sentence, rows, [Figure("residuals", plot_residuals(fit, study.rows), about)], method


def _positive_mean(terms: np.ndarray) -> Interval:
    interval = paired.row_mean(terms, _ALPHA)
    return interval._replace(conf_low=max(interval.conf_low, 0))
