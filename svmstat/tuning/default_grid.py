"""The candidates that are tried when the user lists none, scaled to the data."""

from __future__ import annotations

from dataclasses import replace
from math import log2

import numpy as np
import pandas as pd

from svmstat import ranges
from svmstat.errors import ArgumentError, collect_warnings
from svmstat.models.problem import Posed, pose
from svmstat.models.specs import ModelSpec
from svmstat.ranges import Range
from svmstat.resampling.partitions import Partition
from svmstat.tuning.grids import crossed, grid_space_filling, spaced
from svmstat.tuning.open_arguments import Parameter, filled_steps
from svmstat.workflows.training import Training

_LINEAR_COSTS, _KERNEL_COSTS, _LEVELS, _MIXED_SETTINGS = 10, 6, 6, 12
_FIXED = {
    "degree": ranges.degree(),
    "offset": ranges.kernel_offset(),
    "num_comp": ranges.num_comp(),
    "threshold": Range("threshold", 0.5, 0.99),
    "max_tokens": ranges.value_range("max_tokens", 50, 5000, log=True, whole=True),
    "min_times": Range("min_times", 1, 10, whole=True),
    "num_tokens": Range("num_tokens", 1, 3, whole=True),
    "freq_cut": Range("freq_cut", 5, 25),
    "unique_cut": Range("unique_cut", 0, 100),
    "trim": Range("trim", 0, 0.5),
    "over_ratio": Range("over_ratio", 0.8, 1.2),
    "under_ratio": Range("under_ratio", 0.8, 1.2),
}
_RARE_LEVEL_SHARE = Range("threshold", 0, 0.1)


def default_grid(
    training: Training, parameters: list[Parameter], given: list[Range], first: Partition, size: int | None
) -> pd.DataFrame:
    """`size` space-filling candidates or, with none, a path of costs for each setting of the rest."""
    chosen = _ranges(training, parameters, {one.name: one for one in given}, first)
    if size is not None:
        return grid_space_filling(chosen, size=size)
    costs = {}
    for parameter in parameters:
        if parameter.argument == "cost":
            count = _KERNEL_COSTS if training.spec.is_kernel else _LINEAR_COSTS
            costs[parameter.name] = spaced(chosen.pop(parameter.name), count)
    if not chosen:
        return crossed(costs)
    others = grid_space_filling(chosen, size=_LEVELS if len(chosen) == 1 else _MIXED_SETTINGS)
    return others.merge(crossed(costs), how="cross") if costs else others


def _ranges(
    training: Training, parameters: list[Parameter], chosen: dict[str, Range], first: Partition
) -> dict[str, Range]:
    lacking = [parameter for parameter in parameters if parameter.name not in chosen]
    for name, argument, step in lacking:
        if step is not None and training.recipe.steps[step].name == "other":
            chosen[name] = _RARE_LEVEL_SHARE
        elif argument in _FIXED and (step is None or argument != "offset"):
            chosen[name] = _FIXED[argument]
        elif argument == "cost" and training.spec.squared and not training.spec.is_kernel:
            chosen[name] = ranges.cost()
        elif step is not None or argument not in ("cost", "rbf_sigma", "scale_factor", "margin", "epsilon"):
            raise ArgumentError(f'"{name}" has no default range. List its values: grid={{"{name}": [...]}}.')
    if lacking := [parameter for parameter in lacking if parameter.name not in chosen]:
        posed = _typical_problem(training, parameters, chosen, first)
        chosen |= {name: _scaled_range(argument, posed) for name, argument, _ in lacking}
    return {parameter.name: chosen[parameter.name] for parameter in parameters}


def _typical_problem(
    training: Training, parameters: list[Parameter], chosen: dict[str, Range], first: Partition
) -> Posed:
    """The first resample's analysis rows as the solver would see them, with steps at mid-range."""
    middle = {name: one.at(np.array([0.5]))[0] for name, one in chosen.items()}
    recipe = replace(training.recipe, steps=filled_steps(training.recipe.steps, parameters, middle))
    neutral = ModelSpec(training.spec.family, scale_factor="scale")
    spec = replace(training.spec, **{name: getattr(neutral, name) for name in training.spec.tuned()})
    with collect_warnings():  # the real run will give them
        _, design = training._replace(recipe=recipe, table=training.table.take(first.rows()[0])).prepare()
        return pose(spec, design)


def _scaled_range(argument: str, posed: Posed) -> Range:
    """Ranges are centred on powers of 2, so that small changes in the data leave them as they are."""
    spec = posed.spec
    outcome_sd = 1.0 if posed.design.classes else float(posed.design.y.std())
    solver_sd = 1.0 if spec.scaled else outcome_sd
    if argument in ("margin", "epsilon"):
        return Range(argument, 0, 0.2 * 2 ** round(log2(solver_sd if argument == "margin" else outcome_sd)))
    if argument == "cost":  # an unsquared loss is in the outcome's units, and the penalty in their square
        low, high = {"svm_linear": (-10, 5), "svm_rbf": (-2, 8)}.get(spec.family, (-5, 5))
        centre = round(log2(solver_sd))
    else:
        low, high = (
            (-8, 2) if argument == "rbf_sigma" else (-5, 0) if spec.family == "svm_sigmoid" else (-4, 1)
        )
        centre = round(log2(getattr(spec, argument)))
    return Range(argument, centre + low, centre + high, 2)
