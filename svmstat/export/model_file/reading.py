"""Rebuild a fit from its description in a model file."""

from dataclasses import replace
from typing import Any, assert_never

import numpy as np

from svmstat.arrays import Floats, Matrix
from svmstat.errors import check_choice
from svmstat.export.model_file import schema
from svmstat.models.families import FAMILIES
from svmstat.models.fitted import FittedModel, KernelScorer, LinearScorer, SolverReport
from svmstat.models.specs import ModelSpec
from svmstat.models.tasks import AnyTask, Calibration, Classification, Regression
from svmstat.preprocessing import transforms
from svmstat.preprocessing.prepared import PreparedRecipe, PreparedStep
from svmstat.preprocessing.steps.base import BUILT_IN_STEPS
from svmstat.preprocessing.transforms.levels import Coding, LevelRule
from svmstat.preprocessing.transforms.products import Powers
from svmstat.preprocessing.transforms.text import WordCounts
from svmstat.solvers.kernel.functions import KERNELS
from svmstat.solvers.problem import Options
from svmstat.tables.schema import Schema
from svmstat.tables.selectors import Selector
from svmstat.workflows.fitted import FittedWorkflow


def rebuilt(saved: schema.Fit) -> FittedWorkflow:
    """Raises `ValueError` or `TypeError` where values of the right types make no step or model."""
    prediction, origin, solve = saved.prediction, saved.provenance, saved.provenance.solve
    columns = Schema(dict(zip(prediction.columns, prediction.kinds, strict=True)), prediction.roles)
    steps = tuple(_step(*pair) for pair in zip(origin.steps, prediction.transforms, strict=True))
    counts = (solve.iterations, solve.n_support, solve.n_at_bound)
    model = FittedModel(
        spec=_specification(origin.settled),
        terms=prediction.terms,
        task=_task(prediction.task, origin),
        scorer=_scorer(prediction.scorer, origin),
        center=_floats(origin.center),
        scale=_floats(origin.scale),
        n_rows=origin.fitted_rows,
        report=SolverReport(solve.engine, float(solve.optimality), solve.converged, *counts),
        imported=origin.imported,
    )
    prepared = PreparedRecipe(columns, steps, _floats(origin.means), origin.training_rows)
    asked = _specification(origin.asked)
    return FittedWorkflow(asked, prepared, model, _floats(origin.fingerprint), origin.notes)


def _transform(one: schema.Transform) -> transforms.Transform:
    match one:
        case schema.Identity():
            return transforms.Identity()
        case schema.Drop():
            return transforms.Drop(one.columns)
        case schema.Fill():
            return transforms.Fill(one.columns, _floats(one.values))
        case schema.Rescale():
            return transforms.Rescale(one.columns, _floats(one.center), _floats(one.scale), one.clip)
        case schema.Elementwise():
            return transforms.Elementwise(one.columns, one.function, _floats(one.parameters), one.offset)
        case schema.Product():
            return transforms.Product(one.names, one.factors, one.keep_original_cols)
        case schema.Project():
            rotation, variances, total = _dense(one.rotation), _floats(one.variances), one.total_variance
            return transforms.Project(
                one.columns, one.names, rotation, variances, total, one.keep_original_cols
            )
        case schema.Polynomial():
            return transforms.Polynomial(tuple(map(_powers, one.parts)), one.keep_original_cols)
        case schema.Relevel():
            rules = (
                LevelRule(r.column, r.levels, r.ordered, r.missing, r.unseen, r.closed) for r in one.rules
            )
            return transforms.Relevel(tuple(rules))
        case schema.Encode():
            return transforms.Encode(tuple(map(_coding, one.parts)), one.keep_original_cols, one.complement)
        case schema.Split():
            return transforms.Split(one.columns)
        case schema.FilterWords():
            return transforms.FilterWords(one.words, one.keep)
        case schema.JoinWords():
            return transforms.JoinWords(one.columns, one.fewest, one.most, one.delimiter)
        case schema.Count():
            return transforms.Count(tuple(map(_word_counts, one.parts)), one.keep_original_cols)
    assert_never(one)


def _powers(part: schema.Powers) -> Powers:
    powers = Powers(part.column, len(part.names), _optional(part.shifts), _optional(part.norms))
    if powers.names != part.names:
        raise ValueError(f'the powers of "{part.column}" are misnamed')
    return powers


def _coding(part: schema.Coding) -> Coding:
    contrasts = None if part.contrasts is None else _dense(part.contrasts)
    return Coding(part.column, part.levels, part.columns, contrasts, part.stays_sparse, witness=part.witness)


def _word_counts(part: schema.WordCounts) -> WordCounts:
    weighing = (part.scheme, part.weight, part.norm, part.sublinear, _optional(part.idf))
    return WordCounts(part.column, part.prefix, part.words, *weighing, witness=part.witness)


def _scorer(
    one: schema.LinearScorer | schema.KernelScorer, origin: schema.Provenance
) -> LinearScorer | KernelScorer:
    if isinstance(one, schema.LinearScorer):
        return LinearScorer(_dense(one.weights), _floats(one.intercepts))
    return KernelScorer(
        kernel=KERNELS[one.kernel.name](one.kernel.scale, one.kernel.offset, one.kernel.degree),
        center=_floats(one.center),
        scale=_floats(one.scale),
        vectors=_matrix(one.vectors),
        duals=_matrix(one.duals),
        intercepts=_floats(one.intercepts),
        rows=np.array(origin.support_rows, dtype=np.intp),
    )


def _task(task: schema.Classification | schema.Regression, origin: schema.Provenance) -> AnyTask:
    match task:
        case schema.Classification(calibration=own):
            return Classification(
                classes=_value(task.classes),
                event=task.event,
                multiclass=task.multiclass,
                class_weights=_optional(origin.class_weights),
                calibration=None if own is None else Calibration(_dense(own.slopes), _floats(own.intercepts)),
            )
        case schema.Regression():
            return Regression(
                center=origin.outcome_center, scale=origin.outcome_scale, epsilon=origin.epsilon
            )
    assert_never(task)


def _step(saved: schema.Step, transform: schema.Transform) -> PreparedStep:
    check_choice("step", saved.name, sorted(BUILT_IN_STEPS))
    step = BUILT_IN_STEPS[saved.name](selectors=_value(saved.selectors), id=saved.id, **_value(saved.options))
    statistics = {
        one.name: _value(one.values or []) if one.numbers is None else _floats(one.numbers)
        for one in saved.statistics
    }
    return PreparedStep(step, saved.columns, _transform(transform), statistics, _floats(saved.means))


def _specification(saved: schema.Specification) -> ModelSpec:
    check_choice("model", saved.name, list(FAMILIES))
    weights = {} if saved.class_weights is None else {"class_weights": saved.class_weights}
    spec = FAMILIES[saved.name].constructor(**_value(saved.arguments), **weights).set_mode(_value(saved.mode))
    return replace(spec.set_engine(saved.engine), options=Options(**_value(saved.engine_options)))


def _value(value: object) -> Any:
    if isinstance(value, schema.Number):
        return float(value.number)
    if isinstance(value, schema.Selector):
        return Selector(value.kind, value.text, _value(value.parts))
    if isinstance(value, dict):
        return {name: _value(item) for name, item in value.items()}
    return tuple(map(_value, value)) if isinstance(value, list) else value


def _floats(numbers: schema.Numbers) -> Floats:
    return np.array(numbers, dtype=float)


def _optional(numbers: schema.Numbers | None) -> Floats | None:
    return None if numbers is None else _floats(numbers)


def _dense(saved: schema.Dense) -> Floats:
    if len(saved.values) != saved.shape[0] or any(len(row) != saved.shape[1] for row in saved.values):
        raise ValueError(f"a matrix does not have the shape {list(saved.shape)} that it states")
    return np.array(saved.values, dtype=float, order="F" if saved.by_columns else "C").reshape(saved.shape)


def _matrix(saved: schema.Dense | schema.Sparse) -> Matrix:
    if isinstance(saved, schema.Dense):
        return _dense(saved)
    from scipy import sparse

    columns, starts = np.array(saved.columns, dtype=np.intp), np.array(saved.row_starts, dtype=np.intp)
    parts: Any = (_floats(saved.values), columns, starts)
    matrix = sparse.csr_array(parts, shape=saved.shape)
    matrix.check_format(full_check=True)  # SciPy's compiled loops trust these positions
    return matrix
