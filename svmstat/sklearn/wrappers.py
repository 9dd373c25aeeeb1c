"""Any svmstat workflow as a scikit-learn estimator, and any recipe as a transformer."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from svmstat.arrays import Floats
from svmstat.errors import ArgumentError, DataError, counted, suggestion
from svmstat.models.families import svm_linear
from svmstat.models.specs import ModelSpec
from svmstat.models.tasks import Scores
from svmstat.preprocessing.recipes import Recipe
from svmstat.tables.blocks import NUMBER_KINDS
from svmstat.tables.columns import as_column
from svmstat.tables.fingerprint import settled
from svmstat.tables.formula import backtick, left_side
from svmstat.tables.frames import as_frame
from svmstat.tables.levels import free_name, label_text
from svmstat.tables.schema import Mode
from svmstat.workflows.specification import Workflow


class _Wrapper(BaseEstimator):
    """Holds one frozen specification, in the attribute that `_held` names, and opens its options to a search."""

    _held: ClassVar[str]

    def _recipe(self) -> Recipe | None:
        held = getattr(self, self._held)
        recipe = held.preprocessor if isinstance(held, Workflow) else held
        return recipe if isinstance(recipe, Recipe) else None

    def _steps(self) -> dict[str, Any]:
        """Each step by its id, or else its name, which is numbered as in ``tidy()`` if it is repeated."""
        steps = recipe.steps if (recipe := self._recipe()) else ()
        names = [step.name for step in steps]
        return {
            step.id or (step.name if names.count(step.name) == 1 else f"{step.name}_{number}"): step
            for number, step in enumerate(steps, 1)
        }

    def _options(self) -> dict[str, Any]:
        steps = self._steps().items()
        return {f"{key}__{name}": value for key, step in steps for name, value in step.options().items()}

    def _changed(self, options: dict[str, Any]) -> Any:
        """The recipe with these options of its steps."""
        steps = []
        for key, step in self._steps().items():
            own = {name: options.get(f"{key}__{name}", old) for name, old in step.options().items()}
            steps.append(replace(step, **own))
        return replace(recipe, steps=tuple(steps)) if (recipe := self._recipe()) else None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        options = self._options() if deep else {}
        return super().get_params(False) | {f"{self._held}__{name}": value for name, value in options.items()}

    def set_params(self, **params: Any) -> Self:
        prefix = f"{self._held}__"
        super().set_params(**{name: value for name, value in params.items() if not name.startswith(prefix)})
        known = self.get_params()
        for name in params.keys() - known.keys():
            raise ArgumentError(f'{type(self).__name__} has no parameter "{name}". {suggestion(name, known)}')
        options = {name.removeprefix(prefix): params[name] for name in params if name.startswith(prefix)}
        if options:
            setattr(self, self._held, self._changed(options))
        return self

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """A table keeps its names and types. An array's columns take the recipe's names if they are as many."""
        if not reset:
            check_is_fitted(self)
        if hasattr(X, "columns"):
            frame = as_frame(validate_data(self, X, skip_check_array=True, reset=reset))
        else:
            finite = "allow-nan" if self.__sklearn_tags__().input_tags.allow_nan else True
            checked = validate_data(
                self, X, reset=reset, ensure_all_finite=finite, ensure_min_samples=1 + reset
            )
            frame = pd.DataFrame(checked, copy=False)
        if reset:
            names = list(recipe.predictors) if (recipe := self._recipe()) else []
            if len(names) != frame.shape[1]:
                names = [f"x{position}" for position in range(frame.shape[1])]
            self._names = list(getattr(self, "feature_names_in_", names))
        return frame.set_axis(self._names, axis=1)

    def _recipe_for(self, recipe: Recipe, outcome: str | None) -> Recipe:
        """The recipe on the columns in hand: with an array, all of them; and the outcome only if it was given."""
        named = hasattr(self, "feature_names_in_")
        columns = [name for name in recipe.columns if name != recipe.outcome] if named else self._names
        columns = [*columns, outcome] if outcome else columns
        roles = {name: role for name, role in recipe.roles.items() if name in columns}
        return replace(recipe, columns=tuple(columns), roles=roles)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = any(step.imputes for step in self._steps().values())
        return tags


class _WorkflowEstimator(_Wrapper):
    _held = "workflow"
    _mode: ClassVar[Mode]

    def __init__(self, workflow: Workflow | ModelSpec | None = None) -> None:
        self.workflow = workflow

    def _whole(self) -> Workflow:
        if isinstance(self.workflow, Workflow):
            return self.workflow
        return Workflow(None, svm_linear() if self.workflow is None else self.workflow)

    def _options(self) -> dict[str, Any]:
        spec = getattr(self.workflow, "spec", self.workflow)
        return (spec.arguments() if isinstance(spec, ModelSpec) else {}) | super()._options()

    def _changed(self, options: dict[str, Any]) -> Workflow:
        whole: Any = self._whole()
        spec = whole.spec.set_args(**{name: value for name, value in options.items() if "__" not in name})
        return replace(whole, spec=spec, preprocessor=super()._changed(options) or whole.preprocessor)

    def _fit(self, X: Any, y: Any) -> None:
        frame, workflow = self._frame(X, reset=True), self._whole()
        check_consistent_length(frame, y)
        if isinstance(recipe := workflow.preprocessor, Recipe):
            outcome = recipe.outcome
            workflow = workflow.add_recipe(self._recipe_for(recipe, outcome))
        elif recipe is None:
            outcome = free_name("y", self._names)
            workflow = workflow.add_formula(f"{backtick(outcome)} ~ .")
        else:
            outcome = left_side(recipe)
        if not outcome:
            raise ArgumentError('The workflow has no outcome. Name one in its formula: "outcome ~ ...".')
        if workflow.spec is not None:
            if workflow.spec.mode not in (None, self._mode):
                raise ArgumentError(
                    f"The model is for {workflow.spec.mode}, and {type(self).__name__} is for {self._mode}."
                )
            workflow = workflow.add_model(workflow.spec.set_mode(self._mode))
        frame[outcome] = y
        fit = workflow.fit(frame)
        self.fit_ = replace(fit, fingerprint=settled(fit.fingerprint), data=None)

    def _target(self, y: Any) -> np.ndarray:
        if y is None:
            raise ArgumentError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        return column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)

    def _scores(self, X: Any) -> Scores:
        frame = self._frame(X, reset=False)
        scores = self.fit_.scores(frame)
        if missing := int(np.isnan(scores.decision[:, 0]).sum()):
            raise DataError(
                f"{counted(missing, 'row')} cannot be scored, for a missing value (NaN) or a new level, and "
                "scikit-learn has no missing prediction. Add step_impute_mean(), step_unknown() or step_novel()."
            )
        return scores


class WorkflowClassifier(ClassifierMixin, _WorkflowEstimator):
    """A svmstat workflow, or a model alone, as a scikit-learn classifier.

    `y` fills the outcome that the formula names. A search reaches the model's arguments as ``workflow__cost``
    and a step's as ``workflow__pca__num_comp``. Binary scores are positive for ``classes_[1]``.

    Attributes
    ----------
    fit_
        The `FittedWorkflow`, for its boundary, plots, intervals and files.

    Examples
    --------
    >>> import svmstat as sv
    >>> from svmstat.sklearn import WorkflowClassifier
    >>> model = WorkflowClassifier(sv.svm_linear()).fit([[100], [101], [102], [103]], [0, 0, 1, 1])
    >>> model.predict([[100], [103]]).tolist()
    [0, 1]
    """

    _mode = "classification"

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the recipe and fit the model."""
        y = as_column(y)
        labels = self._target(y)
        check_classification_targets(labels)
        declared = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
        self._fit(X, pd.Categorical(y) if declared else labels)
        ours = [label_text(label) for label in self.fit_.classes]
        known = [label for label in np.unique(labels) if label_text(label) in ours]
        self.classes_ = np.array(known, labels.dtype)
        self._order = np.array([ours.index(label_text(label)) for label in self.classes_])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row."""
        codes = self._scores(X).codes
        return self.classes_[np.argsort(self._order)[codes]]

    def decision_function(self, X: Any) -> Floats:
        """A score for each of ``classes_``; with two classes, for the second only."""
        decision = self._scores(X).decision
        scores = self.fit_.task.class_scores(decision)[:, self._order]
        return scores[:, 1] if len(self.classes_) == 2 else scores

    @available_if(lambda self: bool((spec := self._whole().spec) and spec.loss.gives_probabilities))
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of ``classes_``. For an SVM, wrap it in ``CalibratedClassifierCV``."""
        return np.asarray(self._scores(X).probabilities)[:, self._order]


class WorkflowRegressor(RegressorMixin, _WorkflowEstimator):
    """A svmstat workflow, or a model alone, as a scikit-learn regressor; see `WorkflowClassifier`."""

    _mode = "regression"

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the recipe and fit the model."""
        self._fit(X, self._target(y).astype(float))
        return self

    def predict(self, X: Any) -> Floats:
        """The predicted value of each row, in the outcome's own units."""
        return self._scores(X).decision[:, 0]


class RecipeTransformer(TransformerMixin, _Wrapper):
    """A recipe as a scikit-learn transformer, which returns the baked predictors.

    The result is an array, a sparse matrix for text, or a DataFrame while any column is not numeric. No row is
    dropped or repeated. A search reaches a step's options as ``recipe__pca__num_comp``.

    Attributes
    ----------
    prepared_
        The trained recipe.
    """

    _held = "recipe"

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the steps. `y` fills the recipe's outcome, for steps that need it."""
        if not isinstance(self.recipe, Recipe):
            raise ArgumentError(f"A {type(self.recipe).__name__} is not a recipe. Give one before prep().")
        frame = self._frame(X, reset=True)
        outcome = None if y is None else self.recipe.outcome
        if outcome is not None:
            frame[outcome] = column_or_1d(y)
        prepared: Any = self._recipe_for(self.recipe, outcome).prep(frame)
        self._outputs = prepared.retained[0].predictors
        self.prepared_ = replace(prepared, retained=None)
        return self

    def transform(self, X: Any) -> Any:
        """Apply the steps."""
        frame = self._frame(X, reset=False)
        baked = self.prepared_.bake_table(frame, ())
        if not self._outputs or any(baked.kind(name) not in NUMBER_KINDS for name in self._outputs):
            return baked.to_frame(frame.index)[list(self._outputs)]
        matrix = baked.matrix(self._outputs)
        return matrix.copy() if isinstance(matrix, np.ndarray) and not matrix.flags.owndata else matrix

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the baked predictors."""
        check_is_fitted(self)
        return np.array(self._outputs, dtype=object)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "prepared_" in state:  # only the predictors are ever returned
            state["prepared_"] = self.prepared_.trimmed(unwanted=self.prepared_.schema.roles)
        return state
