"""Score a linear fit inside a database."""

import sys
from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from typing import get_args

import numpy as np

from svmstat.errors import ArgumentError, LimitError, UnsupportedError, check_choice, quoted, warn
from svmstat.export.sql.arithmetic import Arithmetic
from svmstat.export.sql.query import MAX_WIDTH, Query
from svmstat.export.sql.steps import Writer, inverse
from svmstat.export.sql.syntax import Dialect, Sql, too_large
from svmstat.geometry.linear_form import LinearForm
from svmstat.models.tasks import Classification
from svmstat.tables.prediction_names import PRED, PRED_CLASS, PredictionType
from svmstat.workflows.fitted import FittedWorkflow, check_fitted

MAX_COLUMNS = 1600
"""Scores and kept columns in one SELECT. PostgreSQL allows 1,664."""
# A stage holds only the terms that are about to be added, so smaller batches give more but narrower stages.
_BATCHES = (sys.maxsize, 400, 50, 10)
_SLOW_TO_COMPILE = 5000  # expressions; PostgreSQL's JIT takes over ten seconds on so many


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
        One statement. A row with a missing predictor, an unseen level or an overflow gets NULL.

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
    check_fitted(fit, "to_sql")
    check_choice("dialect", dialect, get_args(Dialect))
    check_choice("type", type, (None, *fit.task.prediction_types))
    if not fit.is_linear:
        raise UnsupportedError(
            f"{fit.spec.name}() cannot be written in SQL, since it scores by its support vectors. Fit "
            "svm_linear(), with step_poly() or step_interact() for a curved boundary."
        )
    form = fit.linear_form()
    if fit.task.calibration is not None and type != "decision":
        slopes, intercepts = fit.task.calibration.slopes, fit.task.calibration.intercepts
        form = LinearForm(form.names, slopes.T @ form.weights, form.intercepts @ slopes + intercepts)
    kept = list(dict.fromkeys([keep] if isinstance(keep, str) else keep))
    if len(form.weights) + len(kept) > MAX_COLUMNS:
        raise LimitError(
            f"The query would hold {len(form.weights):,} scores and {len(kept):,} kept columns; the limit is "
            f"{MAX_COLUMNS:,} together. Use fewer classes, or keep only a key."
        )
    table = _table(table)
    for batch in _BATCHES:
        sql = Arithmetic(dialect, batch)
        columns = {name: sql.column(name) for name in kept}
        scores = sql.finite(Writer(fit.prepared, sql).linear(form, len(fit.prepared.steps)))
        outputs = _outputs(sql, fit, type, scores)
        _check_names([*kept, *outputs], dialect)
        _check_names(sql.columns, dialect)
        query = Query(sql, columns | outputs)
        if not query.too_wide:
            text = query.text(table)
            if dialect == "postgres":
                _warn_about_postgres(outputs, len(sql.made))
            return text
    raise too_large(
        f"need more than {MAX_WIDTH[dialect]:,} columns at once in {dialect}", "fewer predictors or classes"
    )


def _table(table: str | tuple[str, ...]) -> tuple[str, ...]:
    parts = tuple(table) if isinstance(table, tuple | list) else (table,)
    if not 1 <= len(parts) <= 3 or not all(isinstance(part, str) and part for part in parts):
        raise ArgumentError(
            "table= needs the name of a table in the database, or a tuple of schema and name."
        )
    return parts


def _as_read(name: str, dialect: Dialect) -> str:
    """PostgreSQL reads the whole characters in 63 bytes of a name; the others ignore the case of ASCII letters."""
    return (name.encode()[:63] if dialect == "postgres" else name.encode().lower()).decode(errors="ignore")


def _check_names(names: Iterable[str], dialect: Dialect) -> None:
    keys = [(name, _as_read(name, dialect)) for name in names]
    uses = Counter(key for _, key in keys)
    if same := [name for name, key in keys if uses[key] > 1]:
        remedy = "Rename the columns or classes."
        raise UnsupportedError(f"{dialect} cannot tell the columns {quoted(same)} apart. {remedy}")


def _warn_about_postgres(names: Iterable[str], expressions: int) -> None:
    if cut := [name for name in names if _as_read(name, "postgres") != name]:
        warn(f"PostgreSQL will cut the names {quoted(cut)} to 63 bytes. Give the classes shorter names.")
    if expressions > _SLOW_TO_COMPILE:
        warn(
            f"The query has {expressions:,} expressions, which PostgreSQL's JIT may need minutes and "
            "gigabytes to compile. Run `SET jit = off` before it."
        )


def _outputs(
    sql: Arithmetic, fit: FittedWorkflow, type: PredictionType | None, scores: list[Sql]
) -> dict[str, Sql]:
    task = fit.task
    if not isinstance(task, Classification):
        (value,) = scores
        for step in reversed(fit.prepared.steps):
            value = inverse(sql, step.transform, fit.outcome, value)
        return {PRED: value if value is scores[0] else sql.finite([value])[0]}
    if type in (None, "class"):
        return {PRED_CLASS: _predicted_class(sql, task, scores)}
    names = task.columns(task.scores(np.empty((0, len(task.contrasts)))), type)
    return dict(zip(names, _softmax(sql, scores) if type == "prob" else scores, strict=True))


def _softmax(sql: Arithmetic, logits: list[Sql]) -> list[Sql]:
    top = sql.greatest(logits)
    odds = [sql.exp(sql.weighted_sum([1, -1], [logit, top])) for logit in logits]
    total = sql.total(odds)
    return [sql.make("({0} / {1})", own, total) for own in odds]


def _predicted_class(sql: Arithmetic, task: Classification, scores: list[Sql]) -> Sql:
    labels = [sql.literal(label) for label in task.classes]
    if len(scores) == 1:
        template = "CASE WHEN {0} > 0 THEN {1} WHEN {0} <= 0 THEN {2} END"
        return sql.make(template, scores[0], labels[task.event], labels[1 - task.event])
    if task.calibration is None and task.multiclass == "pairs":
        votes: list[list[Sql]] = [[] for _ in labels]
        for (first, second), score in zip(combinations(range(len(labels)), 2), scores, strict=True):
            won = sql.make("CAST({0} > 0 AS INT)", score)
            votes[first].append(won)
            votes[second].append(sql.make("(1 - {0})", won))
        scores = [sql.total(own) for own in votes]
    highest = sql.make("{0}", sql.greatest(scores), staged=True)  # DuckDB repeats the subject of a CASE
    return sql.case(highest, list(zip(scores, labels, strict=True)))
