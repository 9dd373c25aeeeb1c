"""Run a parity check, and turn its outcome into an exit status."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

import svmstat as sv
from svmstat.cli.console import Status, say, say_json
from svmstat.cli.inputs import ModelColumns, hold_out
from svmstat.cli.options import FileOptions, SplitOptions
from svmstat.errors import RError, UnsupportedError, warn
from svmstat.workflows.fitted import FittedWorkflow

if TYPE_CHECKING:
    from svmstat.r.parity.results import Parity
    from svmstat.resampling.splits import Split

_STATUSES = {"passed": Status.OK, "failed": Status.PARITY_FAILED, "not checked": Status.PARITY_NOT_CHECKED}


class Verdict(NamedTuple):
    """The result of a check, or the reason that it could not run."""

    result: Parity | None
    reason: str | None = None

    @property
    def word(self) -> str:
        return "not checked" if self.result is None else self.result.verdict

    @property
    def status(self) -> Status:
        return _STATUSES[self.word]

    def record(self) -> dict[str, Any]:
        table = None if self.result is None else self.result.table()
        return {"verdict": self.word, "reason": self.reason, "table": table}

    def __str__(self) -> str:
        return f"Not checked against R. {self.reason}" if self.result is None else repr(self.result)


def check_against_r(fit: FittedWorkflow, training: pd.DataFrame | Split) -> Verdict:
    try:
        return Verdict(sv.check_parity(fit, training))
    except (RError, UnsupportedError) as error:
        return Verdict(None, str(error))


def run_parity(
    fit: FittedWorkflow, file: Path, split: SplitOptions, reading: FileOptions, *, as_json: bool
) -> Status:
    data = ModelColumns(fit, list(fit.prepared.schema.kinds)).table(file, reading)
    verdict = check_against_r(fit, _training_rows(fit, data, split))
    if as_json:
        say_json(verdict.record())
    else:
        say(verdict)
    return verdict.status


def _training_rows(fit: FittedWorkflow, data: pd.DataFrame, split: SplitOptions) -> pd.DataFrame:
    """The rows that the fit saw, under whichever --missing rule it was made."""
    for needed in ([], [fit.outcome, *fit.prepared.text_columns], list(data.columns)):
        training, _ = hold_out(data.dropna(subset=needed), fit.outcome, split, classifies=bool(fit.classes))
        if fit.saw(training):
            return training
    warn("The model did not see these rows. If the fit held some out, repeat its --test-size and --seed.")
    return training
