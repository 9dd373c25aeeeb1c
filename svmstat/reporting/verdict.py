"""R's verdict on the fit."""

import math
from typing import Literal, TypeAlias

import pandas as pd

from svmstat.errors import ArgumentError, RError, RNotFoundError, UnsupportedError
from svmstat.export.model_file.writing import described
from svmstat.r.parity.check import check_parity
from svmstat.r.parity.results import Parity
from svmstat.reporting.blocks import Block, Section, Text, TextTable
from svmstat.reporting.wording import listed, short
from svmstat.workflows.fitted import FittedWorkflow
from svmstat.workflows.sharing import without_data

ParityChoice: TypeAlias = Parity | bool | Literal["auto"] | None

_MOST_CHECKED_ROWS, _MOST_CHECKED_TERMS = 10_000, 200
# Other stages compare values of single rows, which a report does not give away.
_STAGES_WITH_VALUES = ("weights", "original weights", "line", "metrics")
_ORDER = ("failed", "not checked", "tie", "passed")
_NOT_CHECKED = "Not checked against R."


def parity_for(fit: FittedWorkflow, train: pd.DataFrame, choice: ParityChoice) -> Parity | str:
    """A check, or the reason that there is none."""
    if isinstance(choice, Parity):
        if choice.fit is None or not _same_fit(choice.fit, fit):
            raise ArgumentError("parity= holds the check of something else. Give check_parity(fit), or True.")
        return choice
    if not (isinstance(choice, bool | None) or (isinstance(choice, str) and choice == "auto")):
        remedy = 'Give "auto", True, None or the result of check_parity().'
        raise ArgumentError(f"parity={choice!r} cannot be used. {remedy}")
    if not choice:
        return "sv.check_parity(fit) refits it there."
    if choice == "auto" and (len(train) > _MOST_CHECKED_ROWS or len(fit.model.terms) > _MOST_CHECKED_TERMS):
        return "A fit of this size is checked only on request, with parity=True."
    try:
        return check_parity(fit, train)
    except (RError, UnsupportedError) as error:
        if choice is True:
            raise
        if isinstance(error, UnsupportedError):
            return str(error)
        # R's own message can hold paths and data values.
        if isinstance(error, RNotFoundError):
            return "No R was found; svmstat r install adds one."
        return "R stopped with an error, which sv.check_parity(fit) shows."


def _same_fit(first: FittedWorkflow, second: FittedWorkflow) -> bool:
    """A saved and loaded copy is the same fit."""
    if first is second or first.recipe != second.recipe:
        return first is second
    return described(without_data(first)) == described(without_data(second))


def verdict_in_words(parity: Parity | str) -> Text:
    if isinstance(parity, str):
        return Text(f"{_NOT_CHECKED} {parity}", "verdict")
    stages = {
        verdict: list(dict.fromkeys(row.stage for row in parity.rows if row.verdict == verdict))
        for verdict in _ORDER
    }
    if parity.verdict == "failed":
        return Text(f"R disagrees. A refit in R differs at: {listed(stages['failed'])}.", "verdict failed")
    skipped = f" Not checked: {listed(stages['not checked'])}." if stages["not checked"] else ""
    if not parity.passed:
        return Text(f"R could not confirm the result.{skipped}", "verdict")
    if skipped:
        return Text(f"R agrees at every stage that it could check.{skipped}", "verdict passed")
    agreement = "R agrees. A refit from the raw data in R's tidymodels gives the same model."
    return Text(agreement, "verdict passed")


def parity_section(parity: Parity) -> Section:
    """Each stage's worst comparison, and all of those for the line."""
    by_stage: dict[str, list] = {}
    for row in parity.rows:
        by_stage.setdefault(row.stage, []).append(row)
    rows = []
    for stage, own in by_stage.items():
        worst = min(
            own, key=lambda row: (_ORDER.index(row.verdict), -row.gap / row.limit if row.limit > 0 else 0)
        )
        for row in own if stage == "line" else [worst]:
            shown = stage in _STAGES_WITH_VALUES
            values = [_figure(value, 7) if shown else "" for value in (row.svmstat, row.r)]
            name = f"{stage}: {short(row.item)}" if shown else stage
            rows.append([name, row.verdict, *values, _figure(row.gap, 2), _figure(row.limit, 2)])
    explained = " ".join(["Each stage shows the comparison that came nearest to its limit.", *parity.notes])
    remarks = Text(explained, "note")
    blocks: list[Block] = [TextTable(["Stage", "Verdict", "svmstat", "R", "Gap", "Limit"], rows, 2), remarks]
    return Section("The check against R", blocks)


def _figure(value: object, digits: int) -> str:
    is_number = isinstance(value, float) and not math.isnan(value)
    return f"{value:.{digits}g}".replace("-", "−") if is_number else ""
