"""Run a fit's script in R, and decide how closely R's answer can be expected to agree."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from svmstat.arrays import Floats, Integers
from svmstat.errors import LimitError, collect_warnings
from svmstat.models.design import Design
from svmstat.models.problem import kernel_of
from svmstat.preprocessing.prepared import prepare
from svmstat.r.script.model import KERNLAB_TOLERANCE
from svmstat.r.script.recipe import RecipeText, r_has
from svmstat.r.script.translate import Script, fit_script
from svmstat.r.session.environment import shared_session
from svmstat.solvers.kernel.duality import DEFAULT_TOLERANCE
from svmstat.solvers.kernel.functions import Rbf
from svmstat.tables.table import Table
from svmstat.workflows.coding import coded_names
from svmstat.workflows.fitted import FittedWorkflow

LINEAR_LIMIT, TIGHT_LIMIT = 1e-6, 1e-5
# The default tolerance can leave a kernel fit's decision values a few thousandths off. libsvm goes on to
# single precision, which is much nearer where the cost and the kernel's values are small.
WIDE_KERNEL_LIMIT, KERNEL_LIMIT, _LOW_COST = 5e-3, 2e-4, 10
TIGHT_TOLERANCE = 1e-7
MOST_CELLS = 50_000_000
# The most error in a decision value that is put down to R, as a multiple of its violation of the optimality
# conditions. It takes a nearly singular kernel matrix to reach that.
_MOST_ERROR_PER_VIOLATION = 500
_OBJECTIVE_ROUNDING = 1e-13


def r_frame(table: Table, recipe: RecipeText) -> pd.DataFrame:
    """The recipe's columns as R would read them from a file: numbers, and text with no level order."""
    check_size(len(table), len(recipe.columns))
    columns: dict[str, Any] = {}
    for name in recipe.columns:
        if name not in table:
            columns[name] = np.full(len(table), np.nan)
        elif (kind := table.kind(name)) == "nominal":
            block = table.nominal(name)
            columns[name] = pd.array([*block.labels, None]).take(block.codes)
        else:
            columns[name] = table.block(name).values if kind == "other" else table.vector(name)
    return pd.DataFrame(columns)


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise LimitError(
            f"R would need a dense table of {rows:,} by {columns:,}, and the limit is {MOST_CELLS:,} cells. "
            "Check a fit on fewer rows or columns."
        )


@dataclass(frozen=True, eq=False)
class Refit:
    """A fit beside its refit in R. R starts after the last step that it lacks, from svmstat's data there.

    If `finishes`, R's side is the optimum that r_scripts/finish.R finds, in place of the engine's answer.
    """

    fit: FittedWorkflow
    training: Table
    new: Table
    timeout: float
    finishes: bool = False

    def ask(self, function: str, **arguments: Any) -> Any:
        return shared_session().call("parity.R", function, timeout=self.timeout, **arguments)

    def runs(self) -> Iterator[range]:
        """The runs of steps that R has, between those it lacks. The last ends at the model."""
        start = 0
        for position, step in enumerate(self.fit.recipe.steps):
            if not r_has(step):
                yield range(start, position)
                start = position + 1
        yield range(start, len(self.fit.recipe.steps))

    def trained_through(self, steps: int) -> Table:
        """The training rows after the first few steps, baked with what the fit in hand learned."""
        prepared, earlier = self.fit.prepared, self.fit.recipe.steps[:steps]
        last = max((number for number, step in enumerate(earlier, 1) if step.drops_rows), default=0)
        with collect_warnings():  # they were given when the model was fitted
            rows = prepare(earlier[:last], prepared.schema, self.training)[1].rows
            return prepared.apply(self.training.take(rows), steps)

    @cached_property
    def first_step(self) -> int:
        return list(self.runs())[-1].start

    @cached_property
    def source(self) -> Table:
        return self.trained_through(self.first_step)

    @cached_property
    def baked(self) -> Table:
        return self.trained_through(len(self.fit.recipe.steps))

    @cached_property
    def design(self) -> Design:
        """What the model was fitted to."""
        return self.fit.bound_to(self.training).design()

    @cached_property
    def new_rows(self) -> Any:
        """The model's inputs for the rows to predict."""
        return self.fit.prepared.apply(self.new).matrix(self.fit.model.terms)

    @cached_property
    def script(self) -> Script:
        check_size(max(len(self.baked), len(self.new)), len(self.fit.model.terms))
        return fit_script(self.fit, self.source, self.design, self.first_step)

    @cached_property
    def frames(self) -> dict[str, pd.DataFrame]:
        recipe, new = self.script.recipe, self.fit.prepared.apply(self.new, self.first_step)
        return {"train": r_frame(self.source, recipe), "new_data": r_frame(new, recipe)}

    @cached_property
    def reply(self) -> dict[str, Any]:
        terms, renamed = self.fit.model.terms, self.script.renamed
        ours = None
        if self.fit.is_linear:
            ours = {"terms": [renamed.get(name, name) for name in terms], "weights": self.weights}
        reply = self.ask("refit", script=self.script.text, ours=ours, finish=self.finishes, **self.frames)
        if reply is None:
            return {}
        names = [*self._our_names(reply["sources"]), reply["baked"].columns[-1]]
        return reply | {"baked": reply["baked"].set_axis(names, axis=1)}

    def _our_names(self, sources: list[str]) -> Iterator[str]:
        """Name each of the engine's columns from the baked column that R made it of."""
        known: dict[str, tuple[str, ...]] = {new: (old,) for old, new in self.script.renamed.items()}
        if coding := self.script.recipe.left_to_engine:
            known |= coded_names(coding.transform, coding.columns)
        for source, group in groupby(sources):
            names, count = known.get(source, (source,)), len(list(group))
            numbered = (f"{source} {at + 1} of {count}" for at in range(count))
            yield from names if len(names) == count else numbered

    def finished(self) -> Refit | None:
        """This refit with R's answer taken to the optimum, if R has a way to do that."""
        if self.script.engine not in ("LiblineaR", "kernlab") or not self._is_convex:
            return None
        finished = replace(self, finishes=True)
        return finished if finished.reply else None

    @property
    def finish_note(self) -> str:
        spec = self.fit.spec
        method = "Newton's method" if spec.loss.smooth and spec.penalty.smooth else "an interior-point method"
        return (
            f"{self.script.engine} did not reach the optimum, so R solved the same problem again from its own "
            f"baked data, by {method}. That is the answer compared with svmstat's."
        )

    @property
    def _is_convex(self) -> bool:
        kernel = kernel_of(self.fit.model.spec)
        return kernel is None or kernel.convex

    @cached_property
    def shifts(self) -> tuple[Floats, Floats, float, float]:
        """What the script's added steps subtract from and divide into the predictors, and the outcome."""
        model = self.fit.model
        if self.script.engine != "kernlab":
            return model.center, model.scale, model.task.center, model.task.scale
        # kernlab codes factors, and standardizes what varies, inside.
        centred = np.logical_not(self.design.coded | (model.spec.scaled & (self.design.summary.sd > 0)))
        center, scale = np.where(centred, model.center, 0.0), np.ones(len(model.terms))
        if model.spec.scaled and "outcome" not in self.script.reasons:
            return center, scale, 0.0, 1.0
        return center, scale, model.task.center, model.task.scale

    @cached_property
    def weights(self) -> Floats:
        """svmstat's weights and bias, on the columns that R's engine is given."""
        form, (center, scale, outcome_center, outcome_scale) = self.fit.linear_form(), self.shifts
        bias = form.intercepts + form.weights @ center - outcome_center
        return np.c_[form.weights * scale, bias] / outcome_scale

    @cached_property
    def decision(self) -> Floats:
        """R's decision values. In regression they are in the baked outcome's units."""
        return self.reply["decision"] * self.shifts[3] + self.shifts[2]

    @cached_property
    def codes(self) -> Integers:
        """The position of the class that R predicts for each row, or -1."""
        return np.asarray(self.reply["predictions"].codes, dtype=np.intp)

    @cached_property
    def unit(self) -> float:
        """The size against which scores are judged: the margin, or the outcome's standard deviation."""
        return 1.0 if self.fit.classes else float(self.baked.summary([self.fit.outcome]).sd[0])

    @cached_property
    def tolerance(self) -> float:
        """The relative gap allowed to the fit in hand. Nothing that it got wrong, or a looser tolerance, widens it."""
        if self.script.engine != "kernlab":
            return LINEAR_LIMIT
        model, spec = self.fit.model, self.fit.spec
        asked = spec.options.tolerance or DEFAULT_TOLERANCE
        if model.report.engine == "newton" or asked <= TIGHT_TOLERANCE:
            return TIGHT_LIMIT
        cost = spec.cost * (1 if model.task.class_weights is None else model.task.class_weights.max())
        is_easy = model.report.engine == "libsvm" and spec.kernel is Rbf and cost <= _LOW_COST
        # The wide limit is an allowance for the default tolerance, and no shelter for a looser one.
        return KERNEL_LIMIT if is_easy or asked > DEFAULT_TOLERANCE else WIDE_KERNEL_LIMIT

    def limits(self, tolerance: float) -> Floats:
        """The gap allowed to each decision value."""
        centre = 0.0 if self.fit.classes else self.baked.summary([self.fit.outcome]).mean[0]
        return tolerance * np.fmax(self.unit, np.abs(self.decision - centre))

    def r_shortfall(self, decision: Floats, tolerance: float | None = None) -> str:
        """Why R, and not svmstat, is to blame if these decision values are too far from R's; else empty."""
        model, reply = self.fit.model, self.reply
        if self.script.engine == "LiblineaR":
            ours, theirs = reply["objectives"]["svmstat"], reply["objectives"]["r"]
            is_unique = model.spec.penalty.norm == "l2"  # the objective is then strictly convex
            # Once R has found the one optimum, nothing allows other weights.
            if ours <= theirs * (1 + _OBJECTIVE_ROUNDING) and not (is_unique and self.finishes):
                solver = "R" if self.finishes else "LiblineaR"
                or_else = "" if is_unique else ", or the optimum is not unique"
                return (
                    f"{solver} stopped short of the optimum{or_else}: by R's own "
                    f"arithmetic its objective is {theirs:.12g} and svmstat's is {ours:.12g}."
                )
        elif self.script.engine == "kernlab" and model.report.optimality <= DEFAULT_TOLERANCE:
            violation = reply["violation"]
            gap = np.nanmax(np.abs(decision - self.decision) / self.limits(1.0), initial=0)
            explained = (tolerance or self.tolerance) + _MOST_ERROR_PER_VIOLATION * violation
            if violation > KERNLAB_TOLERANCE and gap <= explained:
                return (
                    f"kernlab's answer misses its own optimality conditions by {violation:.2g}, "
                    "because it keeps kernel values in single precision."
                )
            if not self._is_convex:
                return (
                    "This kernel's problem is not convex, so two solvers can stop at different local optima."
                )
        elif reply.get("separated") and np.ptp(list(reply["objectives"].values())) <= LINEAR_LIMIT:
            return "Some rows are perfectly separated, so logistic regression has no optimum to agree on."
        return ""

    def moved_by_limits(self, towards: Integers, direction: float = 1.0) -> Floats:
        """R's decision values, each moved by its limit towards (or away from) a class for each row."""
        classes = self.fit.classes
        signs = np.empty_like(self.decision)
        for column, (positive, negative) in enumerate(self.fit.task.contrasts):
            against = True if negative is None else towards == classes.index(negative)
            signs[:, column] = np.where(towards == classes.index(positive), 1, np.where(against, -1, 0))
        return self.decision + direction * signs * self.limits(self.tolerance)
