"""A fitted workflow: predictions, weights, the boundary and a summary."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from svmstat.arrays import Floats, stored, with_stored
from svmstat.display import Shown
from svmstat.errors import (
    ArgumentError,
    DataError,
    UnsupportedError,
    check_choice,
    collect_warnings,
    counted,
    quoted,
    warn_again,
)
from svmstat.geometry.boundary import Boundary, weights_frame
from svmstat.geometry.linear_form import LinearForm
from svmstat.models.design import Design
from svmstat.models.fitted import FittedModel, LinearScorer
from svmstat.models.specs import ModelSpec
from svmstat.models.tasks import AnyTask, Scores
from svmstat.preprocessing.back_transform import back_transform, clipping_ranges, outcome_scale
from svmstat.preprocessing.prepared import PreparedRecipe
from svmstat.preprocessing.recipes import Recipe
from svmstat.tables.blocks import NUMBER_KINDS
from svmstat.tables.fingerprint import DeferredFingerprint, recognizes
from svmstat.tables.frames import FrameLike, as_frame, has_column, snapshot
from svmstat.tables.levels import Label, label_text
from svmstat.tables.prediction_names import (
    EVENT_ATTRIBUTE,
    INPUTS_ATTRIBUTE,
    PRED,
    PRED_CLASS,
    RESID,
    PredictionType,
    is_prediction_name,
)
from svmstat.tables.schema import Mode
from svmstat.tables.table import Table
from svmstat.threads import blas_within_limit, slices
from svmstat.workflows.sharing import without_data
from svmstat.workflows.support import support_frame
from svmstat.workflows.training import Training

_BATCH_ROWS, _BATCH_SCORES = 1 << 17, 1 << 21


@dataclass(frozen=True, eq=False, repr=False)
class FittedWorkflow(Shown):
    """The result of `Workflow.fit`.

    Attributes
    ----------
    spec
        What was asked for. ``workflow(fit.recipe, fit.spec)`` fits it again.
    prepared, model
        What was learned.
    fingerprint
        A few sums by which the training data are recognized.
    notes
        The warnings given while fitting.
    data
        The training data. They are never saved or pickled with the fit.
    """

    spec: ModelSpec
    prepared: PreparedRecipe
    model: FittedModel
    fingerprint: Floats | DeferredFingerprint
    notes: tuple[str, ...] = ()
    data: pd.DataFrame | None = None

    @property
    def recipe(self) -> Recipe:
        schema = self.prepared.schema
        return Recipe(tuple(schema.kinds), schema.roles, tuple(one.step for one in self.prepared.steps))

    @property
    def task(self) -> AnyTask:
        return self.model.task

    @property
    def mode(self) -> Mode:
        return self.task.mode

    @property
    def outcome(self) -> str:
        return str(self.prepared.schema.outcome)

    @property
    def predictors(self) -> tuple[str, ...]:
        """The columns that new data must have."""
        return self.prepared.schema.predictors

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.task.classes

    @property
    def event(self) -> Label | None:
        """The class for which a binary decision value is positive."""
        return self.classes[self.task.event] if len(self.classes) == 2 else None

    @property
    def is_linear(self) -> bool:
        return isinstance(self.model.scorer, LinearScorer)

    @blas_within_limit
    def scores(self, data: FrameLike) -> Scores:
        """Predictions as plain arrays, in the outcome's own units."""
        return Scores(**self._in_batches(as_frame(data), Scores._asdict))

    def _in_batches(self, frame: pd.DataFrame, kept: Callable[[Scores], dict[str, Any]]) -> dict[str, Any]:
        """The arrays that are `kept` of each batch's scores, joined. A score for every pair of classes is large."""
        table = self.prepared.schema.read(frame, ())
        batches = slices(len(table), min(_BATCH_ROWS, _BATCH_SCORES // (len(self.task.contrasts) or 1)))
        if len(batches) <= 1:
            return kept(self._scores(table))
        joined: dict[str, Any] = {}
        with collect_warnings() as notes:
            for run in batches:
                for name, part in kept(self._scores(table.take(np.arange(run.start, run.stop)))).items():
                    if run.start == 0:
                        joined[name] = (
                            part if part is None else np.empty((len(table), *part.shape[1:]), part.dtype)
                        )
                    if part is not None:
                        joined[name][run] = part
        warn_again(notes)
        return joined

    def _scores(self, table: Table) -> Scores:
        X = self.prepared.apply(table).matrix(self.model.terms)
        scores = self.model.scores(X)
        spoiled, names = np.isnan(scores.decision[:, 0]), []
        # A kernel can turn infinity into an ordinary number; weights cannot.
        if (not self.is_linear or spoiled.any()) and (infinite := np.isinf(stored(X))).any():
            rows, columns = with_stored(X, infinite).nonzero()
            spoiled[rows], names = True, [self.model.terms[at] for at in np.unique(columns)]
        if spoiled.any() and self.prepared.steps:  # steps rename a column, and can turn its infinity to NaN
            names = _infinite(table.take(np.flatnonzero(spoiled))) or names
        if names:
            raise DataError(f"{quoted(names)} holds infinity. Correct those cells or make them missing.")
        return in_own_units(scores, self.prepared)

    def predict(self, new_data: FrameLike, type: PredictionType | None = None) -> pd.DataFrame:
        """One row for each row of `new_data`, on its index. A missing predictor gives a missing prediction.

        Parameters
        ----------
        type
            "class" gives ``pred_class`` and "numeric" gives ``pred``; these are the defaults. "prob" gives
            ``pred_<class>`` after `calibrate`. "decision" gives ``decision``, or a column for each class or pair.
        """
        check_choice("type", type, (None, *self.task.prediction_types))
        return self._predictions(as_frame(new_data, "new_data"), type or self.task.prediction_types[0])

    def all_predictions(self, frame: pd.DataFrame) -> pd.DataFrame:
        # The columns of `augment`, apart from the data's own, which may have the same names.
        return self._predictions(frame, "all")

    def _predictions(self, frame: pd.DataFrame, type: PredictionType | Literal["all"]) -> pd.DataFrame:
        columns = self._in_batches(frame, partial(self.task.columns, type=type))
        if PRED_CLASS in columns:
            columns[PRED_CLASS] = pd.Categorical.from_codes(
                columns[PRED_CLASS], dtype=self._class_dtype, validate=False
            )
        return self._marked(pd.DataFrame(columns, index=frame.index.view(), copy=False))

    def augment(self, new_data: FrameLike, *, prefix: str = "") -> pd.DataFrame:
        """The data with predictions beside them.

        Classification adds ``pred_class``, ``decision`` (``decision_<class>`` for more than two classes) and
        any probabilities. Regression adds ``pred``, and ``resid`` if the outcome is there. `prefix` goes before
        each new name, for data that already have such a column.
        """
        frame = as_frame(new_data, "new_data")
        added, truth = self.all_predictions(frame), frame.dtypes.get(self.outcome)
        if self.mode == "regression" and has_column(frame, self.outcome):
            observed = self.prepared.schema.read(frame, [self.outcome]).vector(self.outcome)
            added[RESID] = observed - added[PRED].to_numpy()
        # pandas compares only categoricals of one dtype.
        elif isinstance(truth, pd.CategoricalDtype) and _texts(truth.categories) == _texts(self.classes):
            added[PRED_CLASS] = pd.Categorical.from_codes(added[PRED_CLASS].cat.codes, dtype=truth)
        added.columns = pd.Index([prefix + name for name in added.columns], name=frame.columns.name)
        if taken := [name for name in added.columns if name in frame.columns]:
            remedy = f'Keep both with augment(data, prefix="{prefix}svm_").'
            raise DataError(f"The data already have {quoted(taken)}. {remedy}")
        augmented = pd.concat([frame, added], axis="columns").set_axis(frame.index.view())
        augmented.attrs = dict(frame.attrs)
        if alike := [name for name in self.prepared.schema.kinds if is_prediction_name(name)]:
            augmented.attrs[INPUTS_ATTRIBUTE] = alike
        return self._marked(augmented)

    def tidy(self, scale: Literal["model", "original"] = "model") -> pd.DataFrame:
        """The weights: ``term`` and ``estimate``, with "Bias" last, and ``class`` for more than two classes.

        "model" is the scale of the baked columns, as in R; "original" is the data's own units.
        """
        check_choice("scale", scale, ["model", "original"])
        if scale == "model":
            return weights_frame(self.linear_form(), self.task.contrasts)
        return self.boundary().tidy()

    def glance(self) -> pd.DataFrame:
        """One row: the model, its size, the engine that ran, and how near the optimum it came.

        ``n_at_bound`` counts rows whose dual weight equals their cost. Where it is 0, a higher cost or class
        weight changes nothing. It is missing for squared losses, which have no bound.
        """
        model, spec = self.model, self.model.spec
        row: dict[str, Any] = {"model": spec.name, "mode": self.mode, "n": model.n_rows}
        row["n_terms"] = len(model.terms)
        if self.classes:
            row |= {"n_classes": len(self.classes), "event": self.event}
        shown = ("cost", "loss", "penalty", "intercept", *(spec.kernel.arguments if spec.kernel else ()))
        row |= {name: value for name, value in spec.arguments().items() if name in shown}
        if model.task.epsilon is not None:
            row["epsilon"] = model.task.epsilon * abs(outcome_scale(self.prepared)[1])
        return pd.DataFrame([row | model.report._asdict()])

    def linear_form(self) -> LinearForm:
        """The weights on the baked columns."""
        scorer = self.model.scorer
        if not isinstance(scorer, LinearScorer):
            raise UnsupportedError(
                f"{self.spec.name}() has no weights, since its boundary is not a plane. Use plot_boundary(), "
                "support_vectors() or permutation_importance(), or fit svm_linear()."
            )
        return LinearForm(self.model.terms, scorer.weights, scorer.intercepts)

    def boundary(self) -> Boundary:
        """The rule of a linear fit in the data's own units: weights, slope, intercept and margins."""
        task, form = self.task, self.linear_form()
        label, half_width = self.outcome, 1.0 if self.spec.loss.has_margin else None
        if self.mode == "regression":
            label, stretch, shift = outcome_scale(self.prepared)
            form = LinearForm(form.names, form.weights * stretch, form.intercepts * stretch + shift)
            half_width = None if task.epsilon is None else task.epsilon * abs(stretch)
        original = back_transform(self.prepared, form)
        return Boundary(
            form=original.form,
            contrasts=task.contrasts,
            outcome=label,
            means=original.means,
            sources=original.sources,
            half_width=half_width,
            threshold=task.threshold,
            holds_within=clipping_ranges(self.prepared),
            term_values=original.term_values,
        )

    def support_vectors(self, data: FrameLike | None = None) -> pd.DataFrame:
        """The training rows that shape the fit, in their own units, with their signed dual weights.

        The weights are in ``dual_weight``, or ``dual_weight_<class or pair>``. `data` are the training rows,
        which a fit that was loaded from a file no longer holds.
        """
        frame = self.training_data(data)
        return support_frame(self.model, frame, self.design(frame), in_order=frame is self.data)

    def saw(self, data: FrameLike) -> bool:
        """Whether these are the training data, in any row order."""
        return recognizes(self.fingerprint, self.prepared.schema.read(as_frame(data)))

    def training_data(self, data: FrameLike | None = None) -> pd.DataFrame:
        """The given data if they are what the fit was trained on; with none, the data that it holds."""
        if data is None and self.data is None:
            raise DataError("A saved fit does not hold its training data. Give them as an argument.")
        frame: Any = self.data if data is None or data is self.data else snapshot(data)
        if not self.saw(frame):
            raise DataError(
                f"These {counted(len(frame), 'row')} are not the {counted(self.prepared.n_rows, 'row')} that the "
                "model was trained on. Give the training data, unchanged."
            )
        return frame

    def design(self, training: pd.DataFrame) -> Design:
        """The arrays that the model was fitted to, rebuilt from the training data."""
        return self.bound_to(self.prepared.schema.read(training)).design()

    def bound_to(self, table: Table) -> Training:
        return Training(self.recipe, self.spec, self.prepared.schema, table)

    def extract_recipe(self) -> PreparedRecipe:
        """The trained recipe."""
        return self.prepared

    @cached_property
    def _class_dtype(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype(list(self.classes))

    def _marked(self, frame: pd.DataFrame) -> pd.DataFrame:
        if self.event is not None:
            frame.attrs[EVENT_ATTRIBUTE] = self.event
        return frame

    def __getstate__(self) -> dict[str, Any]:
        return vars(without_data(self))

    def _sections(self) -> list[str | pd.DataFrame]:
        model, report = self.model, self.model.report
        sections: list[str | pd.DataFrame] = [f"Fitted {model.spec.call()}"]
        task = f"{self.outcome} from {counted(len(self.predictors), 'predictor')}, on {counted(model.n_rows, 'row')}"
        if self.classes:
            task += f"; classes {quoted(map(label_text, self.classes))}"
        sections.append(task + ("" if self.event is None else f'; event "{label_text(self.event)}"'))
        sections += self.prepared._sections()[1:]
        state = "optimal to" if report.converged else "NOT CONVERGED at"
        support = "" if report.n_support is None else f"; {counted(report.n_support, 'support vector')}"
        solved = f"Engine {report.engine}, {state} {report.optimality:.1e}"
        sections.append((f"Fitted in R by {report.engine}" if model.imported else solved) + support)
        return sections + (self.boundary()._sections()[1:] if self.is_linear else [])


def check_fitted(fit: object, caller: str, modes: Sequence[Mode] = ("classification", "regression")) -> None:
    """The gate of every function that takes a fit. One that has not been taught a task refuses it by name."""
    if not isinstance(fit, FittedWorkflow):
        remedy = "Call workflow.fit(data) first."
        raise ArgumentError(f"{caller}() needs a fit, not a {type(fit).__name__}. {remedy}")
    if fit.mode not in modes:
        raise UnsupportedError(f"{caller}() is for {' and '.join(modes)}, and this fit is for {fit.mode}.")


def in_own_units(scores: Scores, prepared: PreparedRecipe) -> Scores:
    """Undo what steps did to a numeric outcome. They leave a class outcome's decision values as they are."""
    return scores._replace(decision=prepared.invert(str(prepared.schema.outcome), scores.decision))


def _texts(labels: Iterable[object]) -> list[str]:
    return list(map(label_text, labels))


def _infinite(table: Table) -> list[str]:
    """The predictors that hold infinity."""
    names = [name for name in table.predictors if table.kind(name) in NUMBER_KINDS]
    summary = table.summary(names)
    return [names[at] for at in np.flatnonzero(np.isinf(summary.low) | np.isinf(summary.high))]
