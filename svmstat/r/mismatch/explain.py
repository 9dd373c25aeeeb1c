"""Name the causes of a difference between an analyst's R fit and a svmstat fit, confirming each by a refit."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmstat.arrays import Floats, rescale_columns
from svmstat.errors import SvmstatError, check_number, collect_warnings, quoted
from svmstat.models.design import Design
from svmstat.models.fitting import fit_model
from svmstat.models.specs import ModelSpec
from svmstat.r.importing.model import mislabelling, r_sign
from svmstat.r.importing.workflow import SCRIPT, Imported, import_fit
from svmstat.r.mismatch.data import data_causes
from svmstat.r.mismatch.result import Cause, Mismatch, unexplained
from svmstat.r.mismatch.settings import HIDDEN_SCALING, sign_cause, suspects
from svmstat.r.script.model import KERNLAB_TOLERANCE, LIBLINEAR_EPSILON, partly_scaled
from svmstat.r.session.client import DEFAULT_TIMEOUT
from svmstat.r.session.environment import shared_session
from svmstat.tables.frames import FrameLike
from svmstat.tables.levels import label_text
from svmstat.tables.summary import summarize
from svmstat.workflows.fitted import FittedWorkflow, check_fitted
from svmstat.workflows.sharing import with_whole_recipe

_TIGHT = 1e-7
_SEEDS = 10


def explain_mismatch(
    fit: FittedWorkflow,
    path: str | os.PathLike[str],
    data: FrameLike | None = None,
    *,
    tolerance: float = 1e-5,
    timeout: float = DEFAULT_TIMEOUT,
) -> Mismatch:
    """Find where a fit first differs from your own R fit, why, and what to change.

    svmstat is refitted with R's choices until it gives R's numbers, and a cause is listed only if that refit
    needs it. Whatever is left is "unexplained". Needs R. **An .rds file can run code, so trust it first.**

    Parameters
    ----------
    fit
        The svmstat fit.
    path
        A fitted tidymodels workflow, as `from_r` reads it.
    data
        The training data of `fit`, needed if it was loaded from a file.
    tolerance
        Decision values agree within this, in margins or standard deviations of the outcome.
    timeout
        The most seconds to wait for each answer from R.
    """
    check_fitted(fit, "explain_mismatch")
    check_number("tolerance", tolerance, above=0)
    frame = fit.training_data(data).rename(columns=str)
    fit = with_whole_recipe(fit, frame)
    theirs = import_fit(path, None, None, timeout)
    if fit.mode != theirs.fit.mode:
        evidence = f"R's fit is a {theirs.fit.mode} and svmstat's a {fit.mode}."
        return Mismatch((unexplained("outcome", evidence),), np.nan)
    theirs = _with_lost_arguments(theirs, fit)
    with collect_warnings():  # the fit itself has given them
        causes, design = data_causes(fit, frame, theirs)
        if fault := mislabelling(theirs.described):
            causes.append(Cause("levels", "unused level", fault, "In R, use droplevels() and fit again."))
        if design is None:
            return Mismatch(tuple(causes), np.nan)
        trial = _Trial(fit, theirs, design, tolerance)
        gap = trial.gap(trial.optimum, trial.r_values)
        causes += _own_solver_causes(fit, fit.design(frame), tolerance) + trial.setting_causes()
        if gap > tolerance:
            causes.append(trial.solver_cause(gap, timeout))
    return Mismatch((*causes, *trial.sign_causes()), gap)


def _with_lost_arguments(theirs: Imported, fit: FittedWorkflow) -> Imported:
    """Where R's call named a variable that is gone, try svmstat's value. The refits then test it."""
    tube = (fit.task.epsilon or 0.0) / fit.task.scale
    guesses = {"cost": ("cost", fit.spec.cost), "svr_eps": ("margin", tube)}
    lost = {name: guesses[name] for name in theirs.described["lost"] if name in guesses}
    spec = theirs.fit.spec.set_args(**dict(lost.values()))
    assumed = {name: value for name, (_, value) in lost.items()}
    described = theirs.described | {"assumed": assumed}
    return theirs._replace(fit=replace(theirs.fit, spec=spec), described=described)


def _tight(spec: ModelSpec) -> ModelSpec:
    return spec.with_tolerance(_TIGHT if spec.kernel else None)


def _gap(design: Design, first: Floats, second: Floats) -> float:
    unit = 1.0 if design.classes else float(design.y.std())
    return float(np.abs(first - second).max()) / unit if first.shape == second.shape else np.inf


def _own_solver_causes(fit: FittedWorkflow, design: Design, tolerance: float) -> list[Cause]:
    """The rest of the search refits the specification, so the fit in hand must be what that gives."""
    held = fit.model.scorer.decision(design.X)
    gap = _gap(design, held, fit_model(_tight(fit.spec), design).scorer.decision(design.X))
    if gap <= tolerance:
        return []
    evidence = f"svmstat's fit is {gap:.1e} from the optimum of its own problem"
    if _gap(design, held, fit_model(fit.spec, design).scorer.decision(design.X)) > tolerance:
        return [unexplained("solver", f"{evidence}, and fitting it again does not give it.")]
    change = f'Give the model set_engine("auto", tolerance={_TIGHT:g}).'
    return [Cause("solver", "solver stopped early", f"{evidence}.", change)]


@dataclass(eq=False)
class _Trial:
    """Refits on `design`, which equals R's. All decision values face the same way."""

    fit: FittedWorkflow
    theirs: Imported
    design: Design
    tolerance: float

    def gap(self, first: Floats, second: Floats) -> float:
        return _gap(self.design, first, second)

    @cached_property
    def r_values(self) -> Floats:
        return self.theirs.fit.model.scorer.decision(self.theirs.design.X)

    @cached_property
    def partly_scaled(self) -> bool:
        return partly_scaled(self.theirs.fit.model, self.design)

    def values(self, spec: ModelSpec, *, r_scaling: bool = True) -> Floats:
        design, r = self.design, self.theirs.fit.model
        if not (r_scaling and self.partly_scaled):
            return fit_model(_tight(spec), design).scorer.decision(design.X)
        X = rescale_columns(design.X, r.center, r.scale)
        y = design.y if design.classes else (design.y - r.task.center) / r.task.scale
        rescaled = replace(design, X=X, summary=summarize(X), y=y)
        model = fit_model(replace(_tight(spec), scaled=False), rescaled)
        return model.scorer.decision(X) * r.task.scale + r.task.center

    @cached_property
    def optimum(self) -> Floats:
        """The answer to R's problem."""
        return self.values(self.theirs.fit.spec)

    def setting_causes(self) -> list[Cause]:
        """Put svmstat's settings back one at a time. Those that move the answer are causes."""
        ours = fit_model(replace(self.fit.spec, event=None), self.design)
        spec, r_scaling, causes = self.theirs.fit.spec, True, []
        for cause, settings in suspects(ours, self.theirs, partly_scaled=self.partly_scaled):
            still_r_scaling = r_scaling and cause.name != HIDDEN_SCALING
            try:
                tried = settings if isinstance(settings, ModelSpec) else spec.set_args(**settings)
                moved = self.gap(self.values(tried, r_scaling=still_r_scaling), self.optimum)
            except SvmstatError:  # the two sides' settings cannot even be combined
                moved = np.inf
            if moved <= self.tolerance:
                spec, r_scaling = tried, still_r_scaling
            else:
                size = f" Left as it is, this moves decision values by {moved:.2g}." if moved < np.inf else ""
                causes.append(cause._replace(evidence=cause.evidence + size))
        return causes

    def solver_cause(self, gap: float, timeout: float) -> Cause:
        """R's solver is blamed only if R, run again, misses by as much, and nears our answer when told to."""
        engine, event = self.theirs.described["engine"], self.theirs.fit.task.event
        settings = {"liblinear_epsilon": LIBLINEAR_EPSILON, "kernlab_tolerance": KERNLAB_TOLERANCE}
        settings["assumed"] = self.theirs.described["assumed"]
        reply = shared_session().call(
            SCRIPT, "solve_again", path=self.theirs.path, seeds=_SEEDS, timeout=timeout, **settings
        )
        sign = r_sign(self.theirs.described, event)
        usual, tight = [sign * values for values in reply["usual"]], sign * reply["tight"]
        scatter = max(self.gap(values, usual[0]) for values in usual)
        nearest = min(self.gap(values, self.r_values) for values in usual)
        repeated = nearest <= 3 * scatter + self.tolerance / 10
        left, near = self.gap(tight, self.optimum), max(self.tolerance, gap / 10)
        found = f"R's fit is {gap:.1e} from the optimum of its own problem"
        if repeated and left <= near:
            is_kernlab = engine == "kernlab"
            tighter = f"tol = {KERNLAB_TOLERANCE:g}" if is_kernlab else f"epsilon = {LIBLINEAR_EPSILON:g}"
            primal = {1: "type = 2, ", 12: "type = 11, "}.get(self.theirs.described["model"].get("type"), "")
            evidence = f"{found}. Solved tightly in R, it is {left:.1e} from it."
            change = f'In R, use set_engine("{engine}", {primal}{tighter}).'
            return Cause("solver", "solver stopped early", evidence, change)
        trimmed = reply["without_zeros"]
        if repeated and trimmed is not None and self.gap(sign * trimmed, self.optimum) <= near:
            last = self.theirs.described["sources"][-1]
            evidence = (
                f'{found}. LiblineaR loses the intercept when the last column, here "{last}", '
                "is all zero. Without such columns, R reaches the optimum."
            )
            return Cause("solver", "all-zero last column", evidence, "In R, end the recipe with step_zv().")
        if repeated and scatter >= gap / 10:
            evidence = (
                f"{found}. Run with {_SEEDS} seeds, R's answers differ from each other by {scatter:.1e}."
            )
            change = "Trust svmstat's fit: LiblineaR ends after 1,000 passes. Normalizing or a lower cost helps it."
            return Cause("solver", "solver stopped early", evidence, change)
        why = "R, run again, does not give that fit"
        if repeated:
            why = "solving it tightly in R does not close the gap"
        assumed = list(self.theirs.described["assumed"])
        lost = f" The file lacks the value of {quoted(assumed)}, and svmstat's was tried." if assumed else ""
        return unexplained("solver", f"{found}, as svmstat reads it, and {why}.{lost}")

    def sign_causes(self) -> list[Cause]:
        """R's own decision values face its positive class, and the refit with that event has their sign."""
        classes, positive = self.fit.classes, self.theirs.described["model"]["positive"]
        if len(classes) != 2 or len(self.design.classes) != 2:
            return []
        label = label_text(self.design.classes[list(self.theirs.described["y"].categories).index(positive)])
        if label == label_text(self.fit.event):
            return []
        as_r_prints = self.r_values * r_sign(self.theirs.described, self.theirs.fit.task.event)
        refit = self.values(replace(self.theirs.fit.spec, event=label))
        if self.gap(refit, as_r_prints) >= self.gap(-refit, as_r_prints):
            return []
        return [sign_cause(self.theirs, classes[1 - self.fit.task.event], self.fit.event)]
