"""Score a linear fit inside a database."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import get_args

import numpy as np
from sqlglot import exp

from svmstat.errors import ArgumentError, LimitError, UnsupportedError, check_choice, quoted
from svmstat.export import sql_syntax as sql
from svmstat.export.sql_steps import SOURCE, Writer, inverse
from svmstat.export.sql_syntax import Dialect, Sql
from svmstat.geometry.linear_form import LinearForm
from svmstat.models.fitted import FittedModel
from svmstat.workflows import predictions
from svmstat.workflows.fitted import FittedWorkflow
from svmstat.workflows.predictions import PredictionType

MAX_COLUMNS = 1600
"""Scores and kept columns in one SELECT. PostgreSQL allows 1,664."""
_LEAST_EXPONENT = -700  # PostgreSQL treats underflow as an error
_INNER = "scores"


def to_sql(
    fit: FittedWorkflow,
    table: str | tuple[str, ...],
    *,
    dialect: Dialect = "duckdb",
    type: PredictionType | None = None,
    keep: str | Iterable[str] = (),
) -> str:
    """A SELECT that gives the same predictions as ``fit.predict``, steps included.

    Parameters
    ----------
    fit
        A linear fit. Kernel models and text steps are refused.
    table
        The table or view that has the predictors. Give a qualified name as a tuple: ``("clinic", "patients")``.
    dialect
        "duckdb", "postgres" or "sqlite".
    type
        As in `FittedWorkflow.predict`, with the same columns: by default ``pred_class``, or ``pred``.
    keep
        Columns of the table, such as its key, to return before the predictions.

    Returns
    -------
    str
        One statement. A row with a missing predictor or an unseen level gets NULL.

    Examples
    --------
    >>> import sqlite3, pandas as pd, svmstat as sv
    >>> data = pd.DataFrame({"year": [2000, 2001, 2002, 2003], "late": ["no", "no", "yes", "yes"]})
    >>> fit = sv.workflow("late ~ year", sv.svm_linear()).fit(data)
    >>> database = sqlite3.connect(":memory:")
    >>> _ = data.to_sql("orders", database)
    >>> database.execute(sv.to_sql(fit, "orders", dialect="sqlite", keep="year")).fetchall()
    [(2000, 'no'), (2001, 'no'), (2002, 'yes'), (2003, 'yes')]
    """
    if not isinstance(fit, FittedWorkflow):
        raise ArgumentError(
            f"to_sql() needs a fit, not a {fit.__class__.__name__}. Call the workflow's fit()."
        )
    check_choice("dialect", dialect, get_args(Dialect))
    check_choice("type", type, (None, "class", "prob", "decision") if fit.classes else (None, "numeric"))
    if not fit.is_linear:
        raise UnsupportedError(
            f"{fit.spec.family}() cannot be written in SQL, since it scores by its support vectors. Fit "
            "svm_linear(), with step_poly() or step_interact() for a curved boundary."
        )
    form, model = fit.linear_form(), fit.model
    if model.calibration is not None and type != "decision":
        slopes, intercepts = model.calibration.slopes, model.calibration.intercepts
        form = LinearForm(form.names, slopes.T @ form.weights, form.intercepts @ slopes + intercepts)
    kept = list(dict.fromkeys([keep] if isinstance(keep, str) else keep))
    if len(form.weights) + len(kept) > MAX_COLUMNS:
        raise LimitError(
            f"The query would hold {len(form.weights):,} scores and {len(kept):,} kept columns; the limit is "
            f"{MAX_COLUMNS:,} together. Use fewer classes, or keep only a key."
        )
    writer = Writer(fit.prepared, dialect)
    query = _Query(_table(table), [sql.column(name, SOURCE) for name in kept], dialect)
    sums = writer.linear(form, len(fit.prepared.steps))
    scores = query.stage([sql.cast(score, "DOUBLE") for score in sums])
    scores = query.stage([sql.finite(score) for score in scores])
    outputs = _outputs(fit, type, scores, query)
    _check_names([*kept, *outputs], dialect)
    _check_names(dict.fromkeys([*kept, *writer.used]), dialect)
    return query.select([*kept, *outputs], list(outputs.values())).sql(dialect=dialect, pretty=True)


class _Query:
    """Nested SELECTs, each of which computes some values once and passes the kept columns on."""

    def __init__(self, source: Sql, kept: list[Sql], dialect: Dialect) -> None:
        self.source, self.kept, self.dialect = source, kept, dialect

    def select(self, names: Sequence[str], values: Sequence[Sql]) -> Sql:
        pairs = zip(names, [*self.kept, *values], strict=True)
        aliases = [exp.Alias(this=value, alias=sql.identifier(name)) for name, value in pairs]
        return exp.Select(expressions=aliases).from_(self.source, copy=False)

    def stage(self, values: Sequence[Sql]) -> list[Sql]:
        """Compute the values in a subquery, and return references to them."""
        count = len(self.kept)
        names = [f"kept_{at}" for at in range(count)] + [f"score_{at}" for at in range(len(values))]
        select = self.select(names, values)
        if self.dialect != "duckdb":  # or the planner would repeat a whole sum wherever it is used
            select = select.offset(0, copy=False)
        if self.dialect == "sqlite":  # which has no OFFSET without a LIMIT
            select = select.limit(-1, copy=False)
        self.source = exp.Subquery(this=select, alias=exp.TableAlias(this=sql.identifier(_INNER)))
        references = [sql.column(name, _INNER) for name in names]
        self.kept = references[:count]
        return references[count:]


def _table(table: str | tuple[str, ...]) -> Sql:
    parts = tuple(table) if isinstance(table, tuple | list) else (table,)
    if not 1 <= len(parts) <= 3 or not all(isinstance(part, str) and part for part in parts):
        raise ArgumentError(
            "table= needs the name of a table in the database, or a tuple of schema and name."
        )
    named = dict(zip(("this", "db", "catalog"), map(sql.identifier, reversed(parts)), strict=False))
    return exp.Table(**named, alias=exp.TableAlias(this=sql.identifier(SOURCE)))


def _check_names(names: Iterable[str], dialect: Dialect) -> None:
    """PostgreSQL reads 63 bytes of a name; the others ignore the case of ASCII letters."""
    keys = [(name, name.encode()[:63] if dialect == "postgres" else name.encode().lower()) for name in names]
    uses = Counter(key for _, key in keys)
    if same := [name for name, key in keys if uses[key] > 1]:
        raise UnsupportedError(
            f"{dialect} cannot tell the columns {quoted(same)} apart. Rename the columns or classes."
        )


def _outputs(
    fit: FittedWorkflow, type: PredictionType | None, scores: list[Sql], query: _Query
) -> dict[str, Sql]:
    model = fit.model
    if not model.classes:
        for step in reversed(fit.prepared.steps):
            if (value := inverse(step.transform, fit.outcome, scores[0])) is not scores[0]:
                scores = query.stage([value])
        return {"pred": scores[0]}
    no_rows = model.scores_from(np.empty((0, len(model.contrasts))))
    if type == "decision":
        names = predictions.decision_columns(model, no_rows, by_class=False)
        return dict(zip(names, scores, strict=True))
    if type == "prob":
        return dict(
            zip(predictions.probability_columns(model, no_rows), _softmax(scores, query), strict=True)
        )
    return {"pred_class": _predicted_class(model, scores, query)}


def _softmax(logits: list[Sql], query: _Query) -> list[Sql]:
    *logits, top = query.stage([*logits, sql.greatest(logits, query.dialect)])
    gaps = (exp.Sub(this=logit, expression=top) for logit in logits)
    odds = query.stage([sql.call("EXP", sql.at_least(gap, _LEAST_EXPONENT)) for gap in gaps])
    *odds, total = query.stage([*odds, sql.total(*odds)])
    return [exp.Div(this=own, expression=total, typed=True) for own in odds]


def _predicted_class(model: FittedModel, scores: list[Sql], query: _Query) -> Sql:
    labels = [sql.literal(label) for label in model.classes]
    if len(scores) == 1:
        sides = (sql.compare(scores[0], ">", 0), sql.compare(scores[0], "<=", 0))
        return sql.case(*zip(sides, (labels[model.event], labels[1 - model.event]), strict=True))
    if model.calibration is None and model.spec.one_vs_one:
        votes: list[list[Sql]] = [[] for _ in labels]
        for (first, second), score in zip(combinations(range(len(labels)), 2), scores, strict=True):
            votes[first].append(sql.cast(sql.compare(score, ">", 0), "INT"))
            votes[second].append(sql.cast(sql.compare(score, "<=", 0), "INT"))
        scores = query.stage([sql.total(*own) for own in votes])
    return sql.case(*zip(scores, labels, strict=True), subject=sql.greatest(scores, query.dialect))
