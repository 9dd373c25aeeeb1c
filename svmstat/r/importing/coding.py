"""Rebuild, as steps, the numbers that R made of factors and logicals after its recipe or formula."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from svmstat.preprocessing.steps.base import Learned, Step, Trained
from svmstat.preprocessing.steps.categories import Dummy, ModelMatrix
from svmstat.preprocessing.steps.scaling import MinMax, Normalize
from svmstat.preprocessing.transforms.rescale import Rescale
from svmstat.r.importing.steps import Described
from svmstat.r.script.syntax import symbol
from svmstat.tables.schema import Schema
from svmstat.workflows.coding import MODEL_MATRIX, coded_names


def import_coding(described: Described) -> tuple[list[Trained], Described]:
    """The steps that follow R's own, and the description with its columns as those steps leave them."""
    renamed = dict(described["recipe"].get("renamed") or {})
    described = described | {"terms": [renamed.get(term, term) for term in described["terms"]]}
    first, described = _formula_logicals(described)
    later, described = _kernlab_factors(described)
    return [*first, *later], described


def in_order(described: Described, terms: tuple[str, ...]) -> Described:
    """The description with its columns in the order that a refit has them."""
    if set(terms) != set(described["terms"]):
        return described
    order = pd.Index(described["terms"]).get_indexer(pd.Index(terms))
    parts = ("weights", "vectors", "center", "scale", "standardized")
    parts_of_model = described["model"].items()
    model = {name: value[..., order] if name in parts else value for name, value in parts_of_model}
    return _with_rows(described, lambda x: x[:, order]) | {"terms": list(terms), "model": model}


def _with_rows(described: Described, change: Any) -> Described:
    """Change the columns of each set of rows that R gave."""
    rows = described["baked_rows"]
    changed = {name: change(described[name]) for name in ("x", "sample")}
    return described | changed | {"baked_rows": rows and rows | {"x": change(rows["x"])}}


def _learn_levels(step: Step, columns: pd.DataFrame) -> Trained:
    """A coding step learns from levels alone, so `columns` need no rows."""
    dtypes = columns.dtypes.items()
    kinds: Any = {name: "logical" if dtype.kind == "b" else "nominal" for name, dtype in dtypes}
    return Trained(step, tuple(kinds), step.learn(Schema(kinds, {}).read(columns), tuple(kinds)))


def _formula_logicals(described: Described) -> tuple[list[Trained], Described]:
    """A workflow's formula makes plain numbers of logicals, with a second column for the first of them."""
    kinds, steps = described["recipe"]["kinds"], []
    renamed: dict[str, str] = {}
    for name in (name for name, kind in kinds.items() if kind == "logical"):
        for written in {name, str(symbol(name))}:
            false, true = f"{written}FALSE", f"{written}TRUE"
            if true not in described["sources"] or true in kinds:
                continue
            renamed[true] = name
            if false in described["sources"]:
                step = ModelMatrix.on(name)
                steps.append(_learn_levels(step, pd.DataFrame({name: np.zeros(0, bool)})))
                renamed[false] = coded_names(steps[-1].learned.transform, [name])[name][0]
    is_logical = np.isin(described["sources"], list(renamed))
    pairs = zip(described["sources"], described["terms"], strict=True)
    described = described | {"terms": [renamed.get(source, term) for source, term in pairs]}
    if not renamed or described["engine"] != "kernlab":
        return steps, described
    # Left as logicals, a refit would code them as factors. Scaling them is what kernlab did, or changes nothing.
    model, columns = described["model"], tuple(np.array(described["terms"])[is_logical].tolist())
    center, scale = np.where(is_logical, model["center"], 0), np.where(is_logical, model["scale"], 1)
    transform = Rescale(columns, center[is_logical], scale[is_logical])
    scaling: Step = MinMax.on(columns, clipping=False)
    learned = Learned(transform, {"terms": columns, "min": transform.center, "max": transform.scale})
    if model["scaled"]:
        scaling, learned = Normalize.on(columns), Normalize.learned(transform)
    steps.append(Trained(scaling, columns, learned))
    model = model | {"center": model["center"] - center, "scale": model["scale"] / scale}
    return steps, _with_rows(described, lambda x: (x - center) / scale) | {"model": model}


def _kernlab_factors(described: Described) -> tuple[list[Trained], Described]:
    """kernlab standardizes the indicators of a factor whose name needs backticks, which is `Dummy`'s model."""
    factors, sources = described["factors"], np.array(described["sources"])
    if factors is None:
        return [], described
    standardized = set(sources[described["model"]["standardized"]])
    dummied = [name for name in factors if name in standardized and factors[name].dtype.kind != "b"]
    others = [name for name in factors if name not in dummied]
    if others and factors.columns[0] in dummied:  # the next factor would be given every level
        dummied, others = [], list(factors)
    steps = [
        _learn_levels(Dummy.on(name, one_hot=name == factors.columns[0]), factors[[name]]) for name in dummied
    ]
    if others:
        steps.append(_learn_levels(MODEL_MATRIX, factors[others]))
    terms = np.array(described["terms"], dtype=object)
    for position, known in enumerate(steps):
        transform: Any = known.learned.transform
        for name, made in coded_names(transform, known.columns).items():
            terms[sources == name] = made
        # R's own contrasts, so that predictions are R's whatever it was told to use.
        contrasts = described["contrasts"]
        parts = tuple(replace(part, contrasts=contrasts[part.column]) for part in transform.parts)
        learned = known.learned._replace(transform=replace(transform, parts=parts))
        steps[position] = known._replace(learned=learned)
    return steps, described | {"terms": terms.tolist()}
