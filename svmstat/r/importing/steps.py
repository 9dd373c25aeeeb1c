"""Rebuild a trained R recipe from the numbers that its steps learned."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from svmstat.errors import SvmstatError, UnsupportedError, collect_warnings, quoted
from svmstat.preprocessing.prepared import PreparedRecipe, prepare
from svmstat.preprocessing.steps import categories, features, filters, imputing, powers, rows, scaling
from svmstat.preprocessing.steps.base import Learned, Step, Trained
from svmstat.preprocessing.transforms import Identity, Transform
from svmstat.preprocessing.transforms.elementwise import Elementwise
from svmstat.preprocessing.transforms.levels import Coding, Encode, LevelRule, Relevel
from svmstat.preprocessing.transforms.products import Polynomial, Powers, Product
from svmstat.preprocessing.transforms.project import Project
from svmstat.preprocessing.transforms.rescale import Rescale
from svmstat.preprocessing.transforms.select import Drop, Fill
from svmstat.tables.schema import Schema
from svmstat.tables.selectors import Selector, as_selectors, select
from svmstat.tables.table import Table

Described = dict[str, Any]
"""Plain values from ``r_scripts/describe_workflow.R``."""


def _rescale(step: Any, learned: Described) -> Transform:
    columns = tuple(learned["columns"])
    if isinstance(step, scaling.MinMax):
        scale = (learned["high"] - learned["low"]) / (step.max - step.min)
        if not scale.all():
            raise UnsupportedError(f"R cannot scale the constant {quoted(np.array(columns)[scale == 0])}.")
        clip = (float(step.min), float(step.max)) if step.clipping else None
        return Rescale(columns, learned["low"] - step.min * scale, scale, clip)
    if isinstance(step, scaling.Scale):
        return Rescale(columns, np.zeros(len(columns)), learned["values"])
    return Rescale(columns, learned["values"], learned.get("scale", np.ones(len(columns))))


def _elementwise(step: Any, learned: Described) -> Transform:
    columns = tuple(learned["columns"])
    if isinstance(step, powers.Log | powers.Sqrt):
        return step.transform(columns)
    return Elementwise(columns, step.function, learned["values"]) if columns else Identity()


def _relevel(step: Any, learned: Described) -> Transform:
    def targets(rule: Described) -> dict[str, Any]:
        if step.imputes:
            return {"missing": rule["mode"], "closed": False}
        return {"missing" if isinstance(step, categories.Unknown) else "unseen": rule["levels"][-1]}

    rules = learned["rules"]
    return Relevel(
        tuple(LevelRule(one["column"], tuple(one["levels"]), one["ordered"], **targets(one)) for one in rules)
    )


def _encode(step: Any, learned: Described) -> Transform:
    parts = (
        Coding(**one | {"levels": tuple(one["levels"]), "columns": tuple(one["columns"])})
        for one in learned["codings"]
    )
    return Encode(tuple(parts), step.keep_original_cols)


def _polynomial(step: Any, learned: Described) -> Transform:
    def powers_of(part: Described) -> Powers:
        squares = part["squares"]  # of the lengths of R's monic polynomials, after a leading 1
        norms = None if squares is None else np.sqrt(squares[1:] / squares[:-1])
        return Powers(column=part["column"], degree=int(step.degree), shifts=part["shifts"], norms=norms)

    return Polynomial(tuple(map(powers_of, learned["parts"])), step.keep_original_cols)


def _product(step: Any, learned: Described) -> Transform:
    factors = tuple(map(tuple, learned["factors"]))
    if len(factors) != len(learned["names"]):
        raise UnsupportedError("It multiplies factors. In R, put step_dummy() first.")
    return Product(tuple(learned["names"]), factors, step.keep_original_cols)


def _project(step: Any, learned: Described) -> Transform:
    if learned["shifted"]:
        raise UnsupportedError("Its options centre or scale. In R, use step_normalize() before it instead.")
    columns, names, variances = tuple(learned["columns"]), tuple(learned["names"]), learned["variances"]
    total = float(variances.sum())
    return Project(columns, names, learned["rotation"], variances, total, step.keep_original_cols)


_FAMILIES: list[tuple[Callable[[Any, Described], Transform], list[type[Step]]]] = [
    (_rescale, [scaling.Normalize, scaling.Center, scaling.Scale, scaling.MinMax]),
    (_elementwise, [powers.Log, powers.Sqrt, powers.BoxCox, powers.YeoJohnson]),
    (_relevel, [categories.Novel, categories.Unknown, categories.Other, imputing.ImputeMode]),
    (_encode, [categories.Dummy]),
    (_polynomial, [features.Poly]),
    (_product, [features.Interact]),
    (_project, [features.Pca]),
    (
        lambda _, learned: Fill(tuple(learned["columns"]), learned["values"]),
        [imputing.ImputeMean, imputing.ImputeMedian],
    ),
    (
        lambda _, learned: Drop(tuple(learned["columns"])),
        [filters.Remove, filters.ZeroVariance, filters.NearZeroVariance, filters.Correlated],
    ),
    (lambda _, learned: Identity(), [rows.NaOmit]),
]
STEPS = {cls.name: (cls, build) for build, classes in _FAMILIES for cls in classes}


@dataclass
class _Replay:
    """Stands in for a step in `prepare`, and answers with what R learned."""

    described: Described
    closed: set[str]

    @property
    def name(self) -> str:
        return self.described["name"]

    def train(self, table: Table) -> Trained:
        learned, chosen = self.described["learned"] or {}, self.described.get("chosen")
        parts = [*learned.get("rules", []), *learned.get("codings", []), *learned.get("parts", [])]
        factors = learned.get("factors") or []
        found = [*(learned.get("columns") or []), *(part["column"] for part in parts)]
        columns = tuple(dict.fromkeys(chosen or [*found, *(name for own in factors for name in own)]))
        cls, build = STEPS[self.name]
        if self.described.get("skip") and not cls.drops_rows and (skipped := set(columns) - set(table.roles)):
            raise UnsupportedError(
                f"With skip = TRUE, R trains on a changed {quoted(sorted(skipped))} and predicts from the raw "
                "values. Fit it in R without skip."
            )
        names = {item.name for item in fields(cls)} - {"terms"}
        given = (self.described.get("options") or {}).items()
        options: dict[str, Any] = {
            name: tuple(value.tolist()) if np.ndim(value) else value for name, value in given if name in names
        }
        if options.get("signed"):
            options["offset"] = 0  # R ignores it
        if factors:
            options["terms"] = tuple(map(as_selectors, factors))
        step = cls(selectors=_selectors(self.described.get("selectors"), columns, table), **options)
        if not columns:
            return Trained(step, (), Learned(Identity(), {"terms": ()}))
        transform, frame = build(step, learned) if learned else Identity(), self.described.get("statistics")
        if isinstance(transform, Relevel) and not isinstance(step, categories.Other):
            transform = Relevel(tuple(map(self._after_forging, transform.rules)))
        statistics = (
            {name: tuple(frame[name].tolist()) for name in frame} if frame is not None else {"terms": columns}
        )
        return Trained(step, columns, Learned(transform, statistics))

    def _after_forging(self, rule: LevelRule) -> LevelRule:
        """A workflow makes a factor's unseen levels missing before its first step sees them."""
        if rule.column not in self.closed:
            return rule
        self.closed.remove(rule.column)
        return replace(rule, unseen=rule.missing, closed=True)


def _selector(tree: Described) -> Selector:
    return Selector(tree["kind"], tree.get("text"), tuple(map(_selector, tree.get("parts", ()))))


def _selectors(trees: list[Any] | None, columns: tuple[str, ...], table: Table) -> tuple[Selector, ...]:
    """R's own selectors where they choose the same columns here, so that a refit follows its data."""
    if trees and all(trees) and not set(columns) & set(table.roles):
        try:
            selectors = tuple(map(_selector, trees))
            if select(selectors, table) == columns:
                return selectors
        except (SvmstatError, ValueError):
            pass
    return as_selectors(columns)


def import_steps(
    steps: list[Described], later: list[Trained], closed: Collection[str], schema: Schema, table: Table
) -> tuple[PreparedRecipe, tuple[str, ...]]:
    """The trained recipe and its terms. `table` gives only the means at which plots hold the other columns."""
    still_closed = set(closed)
    replays = [_Replay(described, still_closed) for described in steps]
    with collect_warnings(), np.errstate(invalid="ignore"):
        prepared, baked = prepare([*replays, *later], schema, table)
    return prepared, tuple(baked.predictors)
