"""Describe a fit in the model file's terms."""

import json
import math
from typing import Any, assert_never

import numpy as np

from svmstat.arrays import Floats, Matrix, is_sparse
from svmstat.errors import UnsupportedError
from svmstat.export.model_file import schema
from svmstat.models.fitted import KernelScorer, LinearScorer
from svmstat.models.specs import ModelSpec
from svmstat.models.tasks import AnyTask, Classification, Regression
from svmstat.preprocessing import transforms
from svmstat.preprocessing.prepared import PreparedStep
from svmstat.preprocessing.transforms.levels import Coding
from svmstat.preprocessing.transforms.text import WordCounts
from svmstat.solvers.problem import Options
from svmstat.tables.fingerprint import settled
from svmstat.tables.selectors import Selector
from svmstat.workflows.fitted import FittedWorkflow


def described(fit: FittedWorkflow) -> schema.Fit:
    prepared, model, task, report = fit.prepared, fit.model, fit.task, fit.model.report
    steps, kinds = [_step(one) for one in prepared.steps], prepared.schema.kinds
    prediction = schema.Prediction(
        columns=tuple(kinds),
        kinds=list(kinds.values()),
        roles=prepared.schema.roles,
        transforms=[_transform(one.transform) for one in prepared.steps],
        terms=model.terms,
        scorer=_scorer(model.scorer),
        task=_task(task),
    )
    optimality, counts = _numbers(np.array([report.optimality]))[0], (report.n_support, report.n_at_bound)
    solve = schema.Solve(report.engine, optimality, bool(report.converged), int(report.iterations), *counts)
    provenance = schema.Provenance(
        steps=steps,
        asked=_specification(fit.spec),
        settled=_specification(model.spec),
        imported=model.imported,
        solve=solve,
        center=_numbers(model.center),
        scale=_numbers(model.scale),
        outcome_center=float(task.center),
        outcome_scale=float(task.scale),
        epsilon=None if task.epsilon is None else float(task.epsilon),
        class_weights=_optional(task.class_weights),
        support_rows=model.scorer.rows.tolist() if isinstance(model.scorer, KernelScorer) else [],
        training_rows=prepared.n_rows,
        fitted_rows=model.n_rows,
        means=_numbers(prepared.means),
        fingerprint=_numbers(settled(fit.fingerprint)),
        notes=fit.notes,
    )
    return schema.Fit(prediction, provenance)


def _transform(one: transforms.Transform) -> schema.Transform:
    match one:
        case transforms.Identity():
            return schema.Identity()
        case transforms.Drop():
            return schema.Drop(one.columns)
        case transforms.Fill():
            return schema.Fill(one.columns, _numbers(one.values))
        case transforms.Rescale():
            return schema.Rescale(one.columns, _numbers(one.center), _numbers(one.scale), one.clip)
        case transforms.Elementwise():
            return schema.Elementwise(one.columns, one.function, _numbers(one.parameters), one.offset)
        case transforms.Product():
            return schema.Product(one.names, one.factors, one.keep_original_cols)
        case transforms.Project():
            rotation, variances, total = _dense(one.rotation), _numbers(one.variances), one.total_variance
            return schema.Project(one.columns, one.names, rotation, variances, total, one.keep_original_cols)
        case transforms.Polynomial():
            powers = [
                schema.Powers(p.column, p.names, _optional(p.shifts), _optional(p.norms)) for p in one.parts
            ]
            return schema.Polynomial(powers, one.keep_original_cols)
        case transforms.Relevel():
            rules = [
                schema.LevelRule(r.column, r.levels, r.ordered, r.missing, r.unseen, r.closed)
                for r in one.rules
            ]
            return schema.Relevel(rules)
        case transforms.Encode():
            return schema.Encode(list(map(_coding, one.parts)), one.keep_original_cols, one.complement)
        case transforms.Split():
            return schema.Split(one.columns)
        case transforms.FilterWords():
            return schema.FilterWords(one.words, one.keep)
        case transforms.JoinWords():
            return schema.JoinWords(one.columns, one.fewest, one.most, one.delimiter)
        case transforms.Count():
            return schema.Count(list(map(_word_counts, one.parts)), one.keep_original_cols)
        case transforms.Custom():
            raise _not_built_in(one.name)
    assert_never(one)


def _coding(part: Coding) -> schema.Coding:
    contrasts = None if part.contrasts is None else _dense(part.contrasts)
    return schema.Coding(part.column, part.levels, part.columns, contrasts, part.witness, part.stays_sparse)


def _word_counts(part: WordCounts) -> schema.WordCounts:
    weighing = (part.scheme, part.weight, part.norm, part.sublinear, _optional(part.idf))
    return schema.WordCounts(part.column, part.prefix, part.words, *weighing, part.witness)


def _scorer(scorer: LinearScorer | KernelScorer) -> schema.LinearScorer | schema.KernelScorer:
    if isinstance(scorer, LinearScorer):
        return schema.LinearScorer(_dense(scorer.weights), _numbers(scorer.intercepts))
    kernel = scorer.kernel
    return schema.KernelScorer(
        kernel=schema.Kernel(kernel.name, kernel.scale, kernel.offset, kernel.degree),
        center=_numbers(scorer.center),
        scale=_numbers(scorer.scale),
        vectors=_matrix(scorer.vectors),
        duals=_matrix(scorer.duals),
        intercepts=_numbers(scorer.intercepts),
    )


def _task(task: AnyTask) -> schema.Classification | schema.Regression:
    match task:
        case Classification(calibration=own):
            calibration = (
                None if own is None else schema.Calibration(_dense(own.slopes), _numbers(own.intercepts))
            )
            return schema.Classification(_value(task.classes), task.event, task.multiclass, calibration)
        case Regression():
            return schema.Regression()
    assert_never(task)


def _step(prepared: PreparedStep) -> schema.Step:
    step = prepared.step
    if not step.is_built_in:
        raise _not_built_in(f"{step.name} ({type(step).__name__})")
    statistics = [
        schema.Statistic(name, _numbers(own))
        if isinstance(own, np.ndarray)
        else schema.Statistic(name, values=_value(own))
        for name, own in prepared.statistics.items()
    ]
    selectors, options, means = _value(step.selectors), _value(step.options()), _numbers(prepared.means)
    return schema.Step(step.name, selectors, step.id, options, prepared.columns, statistics, means)


def _not_built_in(name: str) -> UnsupportedError:
    return UnsupportedError(
        f"A model file holds no code, so it cannot hold your step_{name}. Use pickle for this fit."
    )


def _specification(spec: ModelSpec) -> schema.Specification:
    arguments, defaults = _value(spec.arguments()), Options._field_defaults
    class_weights = arguments.pop("class_weights", None)
    options = {name: value for name, value in spec.options._asdict().items() if value != defaults[name]}
    return schema.Specification(
        spec.name, spec.task.mode, arguments, class_weights, spec.engine, _value(options)
    )


def _value(value: object) -> Any:
    """An argument or a label, or a collection of them."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return schema.Number(_numbers(np.array([value]))[0])
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Selector):
        return schema.Selector(value.kind, value.text, _value(value.parts))
    if isinstance(value, dict):
        return {name: _value(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [item if type(item) is str else _value(item) for item in value]
    remedy = "Give a number or text."
    raise UnsupportedError(f"A model file cannot hold {value!r}, a {type(value).__name__}. {remedy}")


def _numbers(array: Floats) -> list[Any]:
    finite = np.isfinite(array)
    if finite.all():
        return array.tolist()
    cells = array.astype(object)
    cells[~finite] = [json.dumps(value) for value in array[~finite].tolist()]
    return cells.tolist()


def _optional(array: Floats | None) -> schema.Numbers | None:
    return None if array is None else _numbers(array)


def _dense(array: Floats) -> schema.Dense:
    return schema.Dense((len(array), array.shape[1]), _numbers(array), bool(np.isfortran(array)))


def _matrix(matrix: Matrix) -> schema.Dense | schema.Sparse:
    if not is_sparse(matrix):
        return _dense(matrix)
    shape = (int(matrix.shape[0]), int(matrix.shape[1]))
    return schema.Sparse(shape, matrix.indptr.tolist(), matrix.indices.tolist(), _numbers(matrix.data))
