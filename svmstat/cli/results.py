"""Print an analysis, check it against R and write its files."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

import svmstat as sv
from svmstat.cli.checking import Verdict, check_against_r
from svmstat.cli.console import Status, say, say_json
from svmstat.cli.training import Analysis
from svmstat.display import Sections, Shown
from svmstat.errors import counted
from svmstat.files import all_or_none
from svmstat.scoring.confusion import ConfusionMatrix


@dataclass(frozen=True, repr=False)
class Performance(Shown):
    """How the fit does on the test rows or, with none, on the training rows."""

    held_out: bool
    n_rows: int
    metrics: pd.DataFrame
    confusion: ConfusionMatrix | None

    @classmethod
    def of(cls, analysis: Analysis) -> Performance:
        fit = analysis.fit
        data = analysis.train if analysis.test is None else analysis.test
        scored = fit.predict(data).assign(truth=data[fit.outcome].array)
        estimate = scored.columns[0]
        if fit.classes:
            confusion = sv.conf_mat(scored, "truth", event=fit.event)
            metrics = sv.metric_set(sv.accuracy, sv.sens, sv.spec, sv.bal_accuracy)(
                scored, "truth", estimate, event=fit.event
            )
        else:
            confusion, metrics = None, sv.metric_set(sv.rmse, sv.rsq, sv.mae)(scored, "truth", estimate)
        n_scored = int(scored[estimate].count())
        return cls(analysis.test is not None, n_scored, metrics[["metric", "estimate"]], confusion)

    def record(self) -> dict[str, Any]:
        return {
            "rows": "test" if self.held_out else "training",
            "n": self.n_rows,
            **dict(self.metrics.itertuples(index=False)),
            "confusion": None if self.confusion is None else self.confusion.tidy(),
        }

    def _sections(self) -> list[str | pd.DataFrame]:
        heading = f"On {counted(self.n_rows, 'test row')}"
        if not self.held_out:
            heading = f"On its own {counted(self.n_rows, 'training row')} (--test-size gives a fairer score)"
        scores = ", ".join(f"{name} {value:.4g}" for name, value in self.metrics.itertuples(index=False))
        return [f"{heading}:", scores, *([] if self.confusion is None else self.confusion._sections())]


def show_analysis(
    analysis: Analysis, *, save: Path | None, report: Path | None, check_r: bool, as_json: bool
) -> Status:
    """The model and its report appear together, so that a failure cannot pair a new one with an old one."""
    with all_or_none():
        if save:
            sv.save(analysis.fit, save)
        performance = Performance.of(analysis)
        if not as_json:
            if analysis.tuning is not None:
                heading = "The best settings in cross-validation on the training rows"
                say_meanwhile(Sections((heading, analysis.tuning.show_best())))
            say_meanwhile(analysis.fit, performance)
        verdict = check_against_r(analysis.fit, analysis.train) if check_r else None
        if verdict and not as_json:
            say_meanwhile(verdict)
        if report:
            write_report(analysis, verdict, report)
    if as_json:
        checks = {"performance": performance.record(), "parity": verdict and verdict.record()}
        say_json(_record(analysis) | checks)
    else:
        say(*(f"Wrote {path}" for path in (save, report) if path))
    return verdict.status if verdict else Status.OK


def say_meanwhile(*parts: object) -> None:
    """Print while files are still to be written, which a reader that leaves early, as head does, must not stop."""
    with suppress(BrokenPipeError):
        say(*parts)


def write_report(
    analysis: Analysis, verdict: Verdict | None, path: Path, description: str | None = None
) -> None:
    parity = verdict.result if verdict else None
    fit, train, test, tuning = analysis
    sv.report(fit, train, test, path=path, tuning=tuning, parity=parity, description=description)


def _record(analysis: Analysis) -> dict[str, Any]:
    fit = analysis.fit
    boundary = fit.boundary() if fit.is_linear else None
    line = boundary.line() if boundary is not None and boundary.is_line else None
    return {
        "outcome": fit.outcome,
        "predictors": fit.predictors,
        "classes": fit.classes,
        "model": fit.glance().to_dict("records")[0],
        "weights": None if boundary is None else boundary.tidy(),
        "line": line and {"equation": line.equation, "slope": line.slope, "intercept": line.intercept},
        "tuning": None if analysis.tuning is None else analysis.tuning.collect_metrics(),
    }
