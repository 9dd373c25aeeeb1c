"""Check that the parts of a loaded fit agree with one another."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstat.arrays import is_sparse
from svmstat.errors import collect_warnings, quoted
from svmstat.export.model_file.decoding import Damage
from svmstat.models.fitted import FittedModel, KernelScorer
from svmstat.models.problem import MAX_CLASSES, MAX_PAIRWISE_CLASSES
from svmstat.preprocessing.prepared import PreparedRecipe
from svmstat.tables.blocks import NUMBER_KINDS
from svmstat.tables.table import Table
from svmstat.workflows.fitted import FittedWorkflow


def check_fit(fit: FittedWorkflow) -> None:
    """Raise `Damage` unless the recipe makes the columns that the model scores, and all sizes agree."""
    _check_model(fit.model)
    baked = _bake_blanks(fit.prepared)
    if absent := [
        name for name in fit.model.terms if name not in baked or baked.kind(name) not in NUMBER_KINDS
    ]:
        raise Damage(f"fit.model.terms has {quoted(absent)}, which the recipe does not make as numbers")


def _check_model(model: FittedModel) -> None:
    spec, scorer, k, p = model.spec, model.scorer, len(model.classes), len(model.terms)
    if p == 0 or len(set(model.terms)) < p:
        raise Damage("fit.model.terms is empty or repeats a name")
    most = MAX_PAIRWISE_CLASSES if spec.one_vs_one else MAX_CLASSES
    counts = range(2, most + 1) if spec.mode == "classification" else range(1)
    if len(set(model.classes)) < k or k not in counts or model.event not in range(max(k, 1)):
        raise Damage(f"fit.model.classes and event do not suit {spec.mode}")
    contrasts = len(model.contrasts) or 1
    shapes: dict[str, tuple[Any, tuple[int, ...]]] = {
        "center": (model.center, (p,)),
        "scale": (model.scale, (p,)),
        "scorer.intercepts": (scorer.intercepts, (contrasts,)),
    }
    if isinstance(scorer, KernelScorer):
        if spec.family != f"svm_{scorer.kernel.kind}" or scorer.kernel.degree != spec.degree:
            raise Damage(f"fit.model.scorer.kernel is not the kernel of {spec.call()}")
        n = scorer.rows.size
        shapes |= {"scorer.center": (scorer.center, (p,)), "scorer.scale": (scorer.scale, (p,))}
        shapes |= {"scorer.vectors": (scorer.vectors, (n, p)), "scorer.duals": (scorer.duals, (n, contrasts))}
    else:
        shapes["scorer.weights"] = scorer.weights, (contrasts, p)
    if model.calibration is not None:
        shapes["calibration.slopes"] = model.calibration.slopes, (contrasts, k)
        shapes["calibration.intercepts"] = model.calibration.intercepts, (k,)
    for name, (array, shape) in shapes.items():
        _check_shape(f"fit.model.{name}", array, shape)
        values = array.data if is_sparse(array) else array
        if not np.isfinite(values).all() or (name.endswith("scale") and not values.all()):
            raise Damage(f"fit.model.{name} holds a number that cannot be used")


def _check_shape(place: str, array: Any, shape: tuple[int, ...]) -> None:
    if getattr(array, "shape", None) != shape:
        raise Damage(f"{place} should have the shape {list(shape)}")


def _bake_blanks(prepared: PreparedRecipe) -> Table:
    """Run every transform on rows of missing values, which tries its names and sizes whatever its type."""
    schema = prepared.schema
    if schema.outcome not in schema.kinds or not schema.roles.keys() <= schema.kinds.keys():
        raise Damage("fit.prepared.schema lacks its outcome or another column that has a role")
    _check_shape("fit.prepared.means", prepared.means, (len(schema.predictors),))
    table = Table.of([schema.blank(name, 2) for name in schema.kinds], 2, schema.roles)
    for number, step in enumerate(prepared.steps):
        place = f"fit.prepared.steps[{number}]"
        try:
            with collect_warnings(), np.errstate(all="ignore"):
                table = step.transform.apply(table)
            outputs = step.transform.nonlinear_outputs
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Damage(f"{place} (step_{step.step.name}) cannot be applied ({error})") from error
        _check_shape(f"{place}.means", step.means, (len(outputs),))
    return table
