"""Compare what each step learned, and the baked data, with R's."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from svmstat.errors import quoted
from svmstat.preprocessing.prepared import PreparedStep
from svmstat.preprocessing.steps.powers import EstimatedPower, YeoJohnson
from svmstat.preprocessing.transforms.elementwise import NEAR_ZERO
from svmstat.preprocessing.transforms.project import Project
from svmstat.r.parity.refit import Refit, r_frame
from svmstat.r.parity.results import Row, compare, different_names, same
from svmstat.r.script.recipe import RecipeText
from svmstat.r.script.translate import recipe_script
from svmstat.tables.blocks import NUMBER_KINDS
from svmstat.tables.levels import label_text
from svmstat.tables.table import Table

# Looser than rounding, because the power transforms' searches agree to about 1e-9.
RECIPE_LIMIT = 1e-8
_LEAST_SPREAD = 0.01


def recipe_rows(refit: Refit, *, with_model: bool) -> Iterator[Row]:
    """The rows of every step. `with_model` reads the last run's results from the fitted workflow."""
    steps = refit.fit.prepared.steps
    for run in refit.runs():
        is_last = run.stop == len(steps)
        if is_last and with_model:
            yield from _run_rows(refit.script.recipe, run, refit.reply["statistics"])
            yield from _model_input_rows(refit)
        elif run:
            yield from _rows_without_model(refit, run)
        if not is_last:
            step = steps[run.stop].step
            note = (
                f"step_{step.name} belongs to R's {step.r_package}, which the check does not use, so R carries on "
                "from svmstat's data after it."
            )
            yield Row(_stage(run.stop, steps[run.stop]), "", note=note)


def _rows_without_model(refit: Refit, run: range) -> Iterator[Row]:
    steps, source = refit.fit.prepared.steps, refit.trained_through(run.start)
    recipe = RecipeText.of(source, steps[run.start : run.stop], refit.fit.classes)
    reply = refit.ask("prepare", script=recipe_script(recipe).text, train=r_frame(source, recipe))
    yield from _run_rows(recipe, run, reply["statistics"])
    stage = "baked data" if run.stop == len(steps) else f"data after step {run.stop}"
    yield from _table_rows(stage, refit.trained_through(run.stop), reply["baked"])


def first_difference(refit: Refit) -> list[Row]:
    """The rows up to the first step that differs, or none if all agree. An error in R may follow from one."""
    for stop in range(refit.first_step + 1, len(refit.fit.recipe.steps) + 1):
        rows = list(_rows_without_model(refit, range(refit.first_step, stop)))
        if any(row.verdict == "failed" for row in rows):
            return rows
    return []


def allowing_for_powers(refit: Refit, rows: list[Row]) -> list[Row]:
    """A gap of d in a power, though within its limit, stretches the column by up to d * log(x) from there on."""
    stages = _power_stages(refit)
    stretch, pending, stage, result = 0.0, 0.0, "", []
    for row in rows:
        if row.stage != stage:
            stretch, pending, stage = stretch + pending, 0.0, row.stage
        if row.verdict == "failed" and row.gap <= (limit := row.limit * (1 + stretch / RECIPE_LIMIT)):
            note = "A limit after a power step allows for the measured gap in the power."
            row = row._replace(limit=limit, verdict="passed", note=note)
        elif row.verdict == "passed" and row.gap and stage in stages:
            prepared = refit.fit.prepared.steps[stages[stage]]
            values = refit.trained_through(stages[stage]).dense(list(prepared.statistics["terms"]))
            logs = np.log(np.abs(values) + (1 if isinstance(prepared.step, YeoJohnson) else 0))
            pending = max(pending, row.gap * float(np.nanmax(np.abs(logs))))
        result.append(row)
    return result


def allowing_for_flat_searches(refit: Refit, rows: list[Row]) -> list[Row]:
    """If the first failure is a power that rounding decides, R can confirm nothing from there on."""
    failed = next((row.stage for row in rows if row.verdict == "failed"), None)
    if (position := _power_stages(refit).get(failed or "")) is None:
        return rows
    names = refit.fit.prepared.steps[position].columns
    columns = refit.trained_through(position).summary(names)
    flat = list(compress(names, columns.sd < _LEAST_SPREAD * abs(columns.mean)))
    items = [row.item for row in rows if row.stage == failed and row.verdict == "failed"]
    if not all(item.split(" (worst of")[0] in flat for item in items):
        return rows
    note = (
        f"Rounding decides the power: {quoted(flat)} varies too little for its size, so the "
        "likelihood is flat. Centre the column and use step_YeoJohnson()."
    )
    return [
        row._replace(verdict="not checked", note=note) if row.verdict == "failed" else row for row in rows
    ]


def _power_stages(refit: Refit) -> dict[str, int]:
    steps = enumerate(refit.fit.prepared.steps)
    return {
        _stage(position, one): position for position, one in steps if isinstance(one.step, EstimatedPower)
    }


def _stage(position: int, prepared: PreparedStep) -> str:
    return f"step {position + 1}: {prepared.step.name}"


def _run_rows(recipe: RecipeText, run: range, statistics: list[pd.DataFrame]) -> Iterator[Row]:
    for position, step, numbers in zip(run, recipe.steps, recipe.numbers, strict=True):
        calls = {number: recipe.calls[number - 1].stands_for for number in numbers}
        tables = [statistics[number - 1] for number, stands_for in calls.items() if stands_for is None]
        if not tables:  # the baked data show what the stand-ins did
            continue
        ours, theirs = pd.DataFrame(step.statistics), pd.concat(tables, ignore_index=True)
        ours = ours[~ours["terms"].isin([name for names in calls.values() for name in names or ()])]
        if isinstance(step.transform, Project):
            ours, theirs = _components(ours, theirs, len(step.transform.names))
        if isinstance(step.step, EstimatedPower) and len(ours):  # both take the log for a power this small
            ours, theirs = (
                table.assign(value=table["value"].mask(table["value"].abs() < NEAR_ZERO, 0))
                for table in (ours, theirs)
            )
        yield from _step_rows(_stage(position, step), ours, theirs)


def _components(ours: pd.DataFrame, theirs: pd.DataFrame, count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The loadings of the components that are kept, with R's turned as the script turns them."""
    kept = ours["component"].unique()[:count]
    ours, theirs = (table[table["component"].isin(kept)] for table in (ours, theirs))
    both = ours.merge(theirs, on=["terms", "component"])
    signs = np.sign((both["value_x"] * both["value_y"]).groupby(both["component"]).sum())
    return ours, theirs.assign(value=theirs["value"] * theirs["component"].map(signs))


def _step_rows(stage: str, ours: pd.DataFrame, theirs: pd.DataFrame) -> list[Row]:
    shared = [name for name in ours.columns if name in theirs]
    numeric = [name for name in shared if len(ours) and ours[name].dtype.kind in "fiu"]
    mine, other = (_by_key(table, shared, numeric) for table in (ours, theirs))
    if differing := different_names(stage, list(mine), list(other)):
        return differing
    if not numeric or not mine:
        return [same(stage, "entries", len(mine), len(other))]
    names = [key if len(numeric) == 1 else f"{key} {name}" for key in mine for name in numeric]
    values = np.ravel(list(mine.values()))
    limits = RECIPE_LIMIT * np.fmax(1, np.abs(values))
    return compare(stage, names, values, np.ravel([other[key] for key in mine]), limits)


def _by_key(table: pd.DataFrame, shared: list[str], numeric: list[str]) -> dict[str, Any]:
    """The numbers in each row of a step's ``tidy()``, under the text in that row."""
    labels = table[[name for name in shared if name not in numeric]].to_numpy().tolist()
    keys = (" ".join(map(label_text, row)) for row in labels)
    return dict(zip(keys, table[numeric].to_numpy(dtype=float), strict=True))


def _model_input_rows(refit: Refit) -> list[Row]:
    fit, theirs = refit.fit, refit.reply["baked"]
    center, scale, outcome_center, outcome_scale = refit.shifts
    names, ours = list(fit.model.terms), (refit.baked.dense(fit.model.terms) - center) / scale
    if not fit.classes:
        names.append(fit.outcome)
        ours = np.c_[ours, (refit.baked.vector(fit.outcome) - outcome_center) / outcome_scale]
    # The script removes columns of zeros, which LiblineaR mishandles.
    spreads = dict(zip(refit.design.terms, refit.design.summary.sd, strict=True))
    varies = np.array([spreads.get(name) != 0 for name in names])
    kept = [index for index, name in enumerate(names) if name in theirs or varies[index]]
    names = [names[index] for index in kept]
    rows = different_names("baked data", [*names, fit.outcome], theirs.columns)
    return rows or _number_rows("baked data", names, ours[:, kept], ~varies[kept], theirs)


def _table_rows(stage: str, table: Table, theirs: pd.DataFrame) -> list[Row]:
    expected = [name for name in table.predictors if table.kind(name) != "tokens"]
    if rows := different_names(stage, expected, [name for name in theirs.columns if name not in table.roles]):
        return rows
    numeric = [name for name in theirs.columns if table.kind(name) in NUMBER_KINDS]
    if numeric:
        rows = _number_rows(stage, numeric, table.dense(numeric), table.summary(numeric).sd == 0, theirs)
    for name in expected:
        if table.kind(name) == "nominal" and len(table) == len(theirs):
            block = table.nominal(name)
            ours = block.codes_in(theirs[name].cat.categories.tolist())
            equal = int(sum(ours == theirs[name].cat.codes))
            rows.append(same(stage, f"{name}: equal rows", len(ours), equal))
    return rows


def _number_rows(
    stage: str, names: list[str], ours: np.ndarray, is_constant: np.ndarray, theirs: pd.DataFrame
) -> list[Row]:
    limits = RECIPE_LIMIT * np.fmax.reduce(np.abs(np.nan_to_num(ours, posinf=0, neginf=0)), axis=0)
    limits[is_constant] += RECIPE_LIMIT  # a centred constant is nothing but rounding
    values = theirs[names].to_numpy(dtype=float)
    return compare(stage, lambda row, column: f"{names[column]}, row {row + 1}", ours, values, limits)
