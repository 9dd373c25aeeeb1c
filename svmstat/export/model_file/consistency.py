"""Check that the parts of a loaded fit agree with one another."""

from typing import Any

import numpy as np

from svmstat.arrays import stored
from svmstat.errors import collect_warnings, quoted
from svmstat.models.fitted import FittedModel, KernelScorer
from svmstat.models.problem import kernel_of
from svmstat.models.tasks import MAX_CLASSES, Classification, multiclass_of
from svmstat.preprocessing.prepared import PreparedRecipe
from svmstat.tables.blocks import NUMBER_KINDS
from svmstat.tables.table import Table
from svmstat.workflows.fitted import FittedWorkflow


class Damage(Exception):
    """What is wrong with a saved fit."""


def check_fit(fit: FittedWorkflow) -> None:
    """Raise `Damage` unless the recipe makes the columns that the model scores, and all sizes agree."""
    _check_model(fit.model)
    baked = _bake_blanks(fit.prepared)
    numbers = {name for name in baked.names if baked.kind(name) in NUMBER_KINDS}
    if absent := [name for name in fit.model.terms if name not in numbers]:
        raise Damage(f"prediction.terms has {quoted(absent)}, which the recipe does not make as numbers")


def _check_model(model: FittedModel) -> None:
    spec, scorer, k, p = model.spec, model.scorer, len(model.task.classes), len(model.terms)
    if p == 0 or len(set(model.terms)) < p:
        raise Damage("prediction.terms is empty or repeats a name")
    if spec.mode != model.task.mode:
        raise Damage(f"prediction.task is not {spec.mode}")
    if isinstance(task := model.task, Classification):
        suits = task.multiclass == multiclass_of(spec, k) and 2 <= k <= MAX_CLASSES[task.multiclass]
        if not suits or len(set(task.classes)) < k or task.event not in range(k):
            raise Damage(f"the classes and event in prediction.task do not suit {spec.call()}")
    contrasts = len(model.task.contrasts) or 1
    shapes: dict[str, tuple[Any, tuple[int, ...]]] = {
        "provenance.center": (model.center, (p,)),
        "provenance.scale": (model.scale, (p,)),
        "prediction.scorer.intercepts": (scorer.intercepts, (contrasts,)),
    }
    is_settled = not (spec.kernel and spec.width in (None, "scale"))
    if not is_settled or (scorer.kernel if isinstance(scorer, KernelScorer) else None) != kernel_of(spec):
        raise Damage(f"prediction.scorer.kernel is not the kernel of {spec.call()}")
    if isinstance(scorer, KernelScorer):
        n = scorer.rows.size
        own = {"center": (p,), "scale": (p,), "vectors": (n, p), "duals": (n, contrasts)}
        shapes |= {f"prediction.scorer.{name}": (getattr(scorer, name), size) for name, size in own.items()}
    else:
        shapes["prediction.scorer.weights"] = scorer.weights, (contrasts, p)
    if model.task.calibration is not None:
        shapes["prediction.task.calibration.slopes"] = model.task.calibration.slopes, (contrasts, k)
        shapes["prediction.task.calibration.intercepts"] = model.task.calibration.intercepts, (k,)
    for name, (array, shape) in shapes.items():
        _check_shape(name, array, shape)
        values = stored(array)
        if not np.isfinite(values).all() or (name.endswith("scale") and not values.all()):
            raise Damage(f"{name} holds a number that cannot be used")


def _check_shape(place: str, array: Any, shape: tuple[int, ...]) -> None:
    if getattr(array, "shape", None) != shape:
        raise Damage(f"{place} should have the shape {list(shape)}")


def _bake_blanks(prepared: PreparedRecipe) -> Table:
    """Run every transform on rows of missing values, which tries its names and sizes whatever its type."""
    schema = prepared.schema
    if schema.outcome not in schema.kinds or not schema.roles.keys() <= schema.kinds.keys():
        raise Damage("prediction.columns lacks its outcome or another column that has a role")
    _check_shape("provenance.means", prepared.means, (len(schema.predictors),))
    table = schema.blank_table(2)
    for number, step in enumerate(prepared.steps):
        place = f"prediction.transforms[{number}]"
        try:
            with collect_warnings(), np.errstate(all="ignore"):
                table = step.transform.apply(table)
            outputs = step.transform.nonlinear_outputs
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Damage(f"{place} (step_{step.step.name}) cannot be applied ({error})") from error
        _check_shape(f"provenance.steps[{number}].means", step.means, (len(outputs),))
    return table
