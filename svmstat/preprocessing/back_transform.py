"""Pull a model's weights back through a recipe to the original columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from svmstat.arrays import Floats, Matrix
from svmstat.geometry.linear_form import LinearForm
from svmstat.preprocessing.prepared import PreparedRecipe
from svmstat.preprocessing.transforms import Transform
from svmstat.preprocessing.transforms.custom import Custom
from svmstat.preprocessing.transforms.select import Fill
from svmstat.tables.blocks import Numeric
from svmstat.tables.table import Table


class Place(NamedTuple):
    """A column as it stands after the first `steps` steps."""

    steps: int
    column: str


class Lineage(NamedTuple):
    """A column's expression in the original columns, and which of them it uses."""

    label: str
    sources: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class OriginalForm:
    """A linear form over terms: original columns, and columns that nonlinear steps made."""

    prepared: PreparedRecipe
    form: LinearForm
    places: tuple[Place, ...]
    means: Floats
    sources: dict[str, tuple[str, ...]]

    def term_values(self, frame: pd.DataFrame, complete: bool = True) -> Matrix:
        """Each term's value for raw rows. Unless `complete`, absent columns take their training means."""
        schema = self.prepared.schema
        if not complete:
            typical = dict(zip(schema.predictors, self.prepared.means.tolist(), strict=True))
            absent = {name: mean for name, mean in typical.items() if name not in frame.columns}
            frame = pd.concat([frame, pd.DataFrame(absent, index=frame.index)], axis=1)
        raw = schema.read(frame, ())
        blocks = []
        for steps in {place.steps for place in self.places}:
            places = zip(self.form.names, self.places, strict=True)
            own = {term: at.column for term, at in places if at.steps == steps}
            blocks.append(Numeric(tuple(own), self.prepared.apply(raw, steps).matrix(list(own.values()))))
        return self._imputation.apply(Table.of(blocks, len(frame), {})).matrix(self.form.names)

    @cached_property
    def _imputation(self) -> Fill:
        """What later steps put in the gaps of each term, in the term's own units."""
        fills: dict[str, float] = {}
        for steps, step in enumerate(self.prepared.steps):
            filled = step.transform.filled()
            for term, place in zip(self.form.names, self.places, strict=True) if filled else ():
                if place.steps <= steps and place.column in filled and term not in fills:
                    value = np.array([filled[place.column]])
                    for between in reversed(self.prepared.steps[place.steps : steps]):
                        value = between.transform.invert(place.column, value)
                    fills[term] = value[0]
        return Fill(tuple(fills), np.array(list(fills.values())))


def lineage(prepared: PreparedRecipe, place: Place) -> Lineage:
    for steps in reversed(range(place.steps)):
        if origin := prepared.steps[steps].transform.origin(place.column):
            inputs = [lineage(prepared, Place(steps, name)) for name in origin.inputs]
            sources = tuple(dict.fromkeys(source for item in inputs for source in item.sources))
            return Lineage(origin.label([item.label for item in inputs]), sources)
    return Lineage(place.column, (place.column,))


def back_transform(prepared: PreparedRecipe, form: LinearForm) -> OriginalForm:
    """The same functions as `form` has of the baked columns, by name and in the formula's order.

    The map is linear, so pulling back the rows of an identity matrix gives its Jacobian.
    """
    places: list[Place] = []
    weights: list[Floats] = []
    means: list[Floats] = []
    for steps in range(len(prepared.steps), 0, -1):
        step = prepared.steps[steps - 1]
        outputs = step.transform.nonlinear_outputs
        if used := [index for index, name in enumerate(outputs) if name in form.position]:
            names = [outputs[index] for index in used]
            places[:0] = [Place(steps, name) for name in names]
            weights.insert(0, form.weights_of(names))
            means.insert(0, step.means[used])
            form = form.without(names)
        form = step.transform.pull_back(form)
    rank = {name: index for index, name in enumerate(prepared.schema.predictors)}
    places[:0] = [Place(0, name) for name in form.names]
    weights.insert(0, form.weights)
    means.insert(0, np.append(prepared.means, np.nan)[[rank.get(name, -1) for name in form.names]])

    lineages = [lineage(prepared, place) for place in places]
    last_source = [max(rank.get(name, len(rank)) for name in item.sources) for item in lineages]
    order = sorted(
        range(len(places)), key=lambda index: (len(lineages[index].sources) > 1, last_source[index])
    )
    terms: dict[str, int] = {}
    for index in order:
        label = lineages[index].label
        while label in terms:  # a raw column may be named like a derived one
            label += "'"
        terms[label] = index
    return OriginalForm(
        prepared,
        LinearForm(tuple(terms), np.concatenate(weights, axis=1)[:, order], form.intercepts),
        tuple(places[index] for index in order),
        np.concatenate(means)[order],
        {label: lineages[index].sources for label, index in terms.items() if places[index].steps},
    )


def clipping_ranges(prepared: PreparedRecipe) -> dict[str, tuple[float, float]]:
    """For each clipped predictor, the range in which it passes unclipped: in its own units, or a user's step's."""
    ranges = {}
    for steps, step in enumerate(prepared.steps, 1):
        for column, bounds in step.transform.clipped().items():
            values, first = np.array(bounds), steps
            while first and not _is_custom(earlier := prepared.steps[first - 1].transform, column):
                values, first = earlier.invert(column, values), first - 1
            if column not in prepared.schema.roles:
                ranges[lineage(prepared, Place(first, column)).label] = (float(values[0]), float(values[1]))
    return ranges


def _is_custom(transform: Transform, column: str) -> bool:
    return isinstance(transform, Custom) and column in transform.nonlinear_outputs


def outcome_scale(prepared: PreparedRecipe) -> tuple[str, float, float]:
    """The outcome's label once its trailing affine steps are undone, and the scale and shift that do so."""
    outcome = str(prepared.schema.outcome)
    form = LinearForm((outcome,), np.ones((1, 1)), np.zeros(1))
    steps = len(prepared.steps)
    while steps and outcome not in prepared.steps[steps - 1].transform.nonlinear_outputs:
        steps -= 1
        form = prepared.steps[steps].transform.pull_back(form)
    slope, shift = float(form.weights[0, 0]), float(form.intercepts[0])
    return lineage(prepared, Place(steps, outcome)).label, 1 / slope, -shift / slope
