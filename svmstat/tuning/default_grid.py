"""The candidates that are tried when the user lists none, scaled to the data."""

from dataclasses import replace
from math import log2

import numpy as np
import pandas as pd

from svmstat.errors import ArgumentError
from svmstat.models.problem import ScaledProblem, scale_problem
from svmstat.parameters import Range
from svmstat.resampling.partitions import Partition
from svmstat.tuning.grids import crossed, grid_space_filling, spaced
from svmstat.tuning.open_arguments import Parameter, filled_steps
from svmstat.workflows.training import Training

_LINEAR_COSTS, _KERNEL_COSTS, _LEVELS, _MIXED_SETTINGS = 10, 6, 6, 12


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
            count = _KERNEL_COSTS if training.spec.kernel else _LINEAR_COSTS
            costs[parameter.name] = spaced(chosen.pop(parameter.name), count)
    if not chosen:
        return crossed(costs)
    others = grid_space_filling(chosen, size=_LEVELS if len(chosen) == 1 else _MIXED_SETTINGS)
    return others.merge(crossed(costs), how="cross") if costs else others


def _ranges(
    training: Training, parameters: list[Parameter], chosen: dict[str, Range], first: Partition
) -> dict[str, Range]:
    chosen = {one.name: one.range for one in parameters if one.range} | chosen
    lacking, kernel = [one for one in parameters if one.name not in chosen], training.spec.kernel
    scalable = ("cost", "margin", "epsilon", kernel and kernel.width_argument)
    for name, argument, step, _ in lacking:
        if step is not None or argument not in scalable:
            raise ArgumentError(f'"{name}" has no default range. List its values: grid={{"{name}": [...]}}.')
    if lacking:
        scaled = _typical_problem(training, parameters, chosen, first)
        chosen |= {one.name: _scaled_range(one.argument, scaled) for one in lacking}
    return {parameter.name: chosen[parameter.name] for parameter in parameters}


def _typical_problem(
    training: Training, parameters: list[Parameter], chosen: dict[str, Range], first: Partition
) -> ScaledProblem:
    """The first resample's analysis rows as the solver would see them, with steps at mid-range."""
    middle = {name: one.at(np.array([0.5]))[0] for name, one in chosen.items()}
    recipe = replace(training.recipe, steps=filled_steps(training.recipe.steps, parameters, middle))
    neutral = training.spec.family.defaults | {"scale_factor": "scale"}
    spec = training.spec.set_args(**{name: neutral[name] for name in training.spec.tuned()})
    return scale_problem(spec, training._replace(recipe=recipe).on_rows(first.rows()[0]).design())


def _scaled_range(argument: str, scaled: ScaledProblem) -> Range:
    """Ranges are centred on powers of 2, so that small changes in the data leave them as they are."""
    spec = scaled.spec
    outcome_sd = float(scaled.design.y.std()) if spec.mode == "regression" else 1.0
    solver_sd = 1.0 if spec.scaled else outcome_sd
    if argument in ("margin", "epsilon"):
        return Range(argument, 0, 0.2 * 2 ** round(log2(solver_sd if argument == "margin" else outcome_sd)))
    if argument == "cost":  # an unsquared loss is in the outcome's units, and the penalty in their square
        low, high = spec.kernel.cost_powers if spec.kernel else (-10, 5)
        centre = round(log2(solver_sd))
    else:
        assert scaled.kernel is not None
        (low, high), centre = scaled.kernel.width_powers, round(log2(scaled.kernel.scale))
    return Range(argument, centre + low, centre + high, 2)
