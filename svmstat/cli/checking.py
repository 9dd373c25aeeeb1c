"""Run a parity check, and turn its outcome into an exit status."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import svmstat as sv
from svmstat.cli.console import Status, say, say_json
from svmstat.cli.inputs import ModelColumns, hold_out
from svmstat.cli.options import FileOptions, SplitOptions
from svmstat.errors import RError, UnsupportedError, warn
from svmstat.workflows.fitted import FittedWorkflow

_WORDS = {Status.OK: "passed", Status.PARITY_FAILED: "failed", Status.PARITY_NOT_CHECKED: "not checked"}


class Verdict(NamedTuple):
    status: Status
    result: Any
    reason: str | None = None

    def record(self) -> dict[str, Any]:
        table = None if self.result is None else self.result.table()
        return {"verdict": _WORDS[self.status], "reason": self.reason, "table": table}

    def __str__(self) -> str:
        return f"Not checked against R. {self.reason}" if self.result is None else repr(self.result)


def check_against_r(fit: FittedWorkflow, training: pd.DataFrame) -> Verdict:
    try:
        result = sv.check_parity(fit, training)
    except (RError, UnsupportedError) as error:
        return Verdict(Status.PARITY_NOT_CHECKED, None, str(error))
    return Verdict(Status.OK if result.passed else Status.PARITY_FAILED, result)


def run_parity(
    fit: FittedWorkflow, file: Path, split: SplitOptions, reading: FileOptions, *, as_json: bool
) -> Status:
    schema = fit.prepared.schema
    data = ModelColumns(schema, list(schema.kinds)).table(file, reading)
    verdict = check_against_r(fit, _training_rows(fit, data, split))
    if as_json:
        say_json(verdict.record())
    else:
        say(verdict)
    return verdict.status


def _training_rows(fit: FittedWorkflow, data: pd.DataFrame, split: SplitOptions) -> pd.DataFrame:
    """The rows that the fit saw, under whichever --missing rule it was made."""
    for needed in ([], [fit.outcome], list(data.columns)):
        training, _ = hold_out(data.dropna(subset=needed), fit.outcome, split)
        if fit.saw(training):
            return training
    warn("The model did not see these rows. If the fit held some out, repeat its --test-size and --seed.")
    return training
