"""Find the fewest changes to rows, levels and recipe that give the columns R's model was trained on."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from svmstat.arrays import Floats, densify
from svmstat.errors import SvmstatError, counted, quoted
from svmstat.models.design import Design
from svmstat.preprocessing.prepared import PreparedStep
from svmstat.r.importing.model import class_labels
from svmstat.r.importing.workflow import Imported, baked_rows, find_rows
from svmstat.r.mismatch.result import Cause, unexplained
from svmstat.tables.blocks import Nominal
from svmstat.tables.levels import label_text
from svmstat.tables.names import NameMatcher
from svmstat.tables.summary import summarize
from svmstat.workflows.fitted import FittedWorkflow

_SAME = 1e-6  # estimated powers agree only this far; n and n - 1 differ by more up to 250,000 rows
_CHANGES = ("divisor", "rows", "levels", "weights", "recipe")


def data_causes(
    fit: FittedWorkflow, frame: pd.DataFrame, theirs: Imported
) -> tuple[list[Cause], Design | None]:
    """The causes, and the design that those changes give; None if nothing gives R's."""
    search = _Search(fit, frame, theirs)
    for size in range(len(_CHANGES) + 1):
        for changes in combinations(search.possible, size):
            try:
                design = search.reproduce(changes)
            except SvmstatError:  # such as our recipe on rows that lack its columns
                continue
            if design is not None:
                return [getattr(search, f"{change}_cause")() for change in changes], design
    if search.r_rows is None and search.shared.any():
        # The file has R's rows only as its recipe left them, so those are what the model is refitted to.
        return [search.rows_cause()], theirs.design
    evidence = "No change of rows, levels or recipe gives the columns that R's model was trained on."
    return [unexplained("recipe", evidence)], None


@dataclass(eq=False)
class _Search:
    fit: FittedWorkflow
    frame: pd.DataFrame
    theirs: Imported
    divisor: float = 1.0

    @cached_property
    def our_name(self) -> dict[str, str]:
        """Our name for each of R's raw columns; only one side may have cleaned them."""
        matcher = NameMatcher(self.frame.columns)
        return {name: matcher.find(name) or name for name in self.theirs.fit.prepared.schema.kinds}

    def baked_by_r(self, frame: pd.DataFrame) -> tuple[Floats, Floats]:
        renamed = frame.rename(columns={ours: name for name, ours in self.our_name.items()})
        return baked_rows(self.theirs.fit.prepared, self.theirs.fit.model, renamed)

    @cached_property
    def _found(self) -> np.ndarray:
        try:
            return find_rows(self.theirs.design, *self.baked_by_r(self.frame))
        except SvmstatError:
            return np.full(len(self.theirs.design.y), -1)

    @property
    def shared(self) -> np.ndarray:
        """Which of R's training rows are among ours."""
        return self._found >= 0

    @cached_property
    def our_factors(self) -> dict[str, Nominal]:
        table = self.fit.prepared.schema.read(self.frame)
        return {name: table.nominal(name) for name in table.names if table.kind(name) == "nominal"}

    @cached_property
    def r_rows(self) -> pd.DataFrame | None:
        """R's raw training rows, with our names and our order of levels."""
        if self.theirs.fit.data is None:
            return self.frame.iloc[self._found] if self.shared.all() else None
        rows = self.theirs.fit.data.rename(columns=self.our_name)
        for name in self.our_factors.keys() & set(rows.columns):
            ours = self.our_factors[name]
            rows[name] = _with_levels(rows[name], ours.levels(), ours.ordered, keep_unused=ours.declared)
        return rows

    @cached_property
    def r_levels(self) -> dict[str, tuple[list[str], bool]]:
        """R's levels, and whether they are ordered, for the columns where ours differ."""
        found = {}
        for r_name, factor in dict(self.theirs.described["recipe"]["factors"] or {}).items():
            if ours := self.our_factors.get(self.our_name[r_name]):
                levels = list(map(label_text, class_labels(factor.categories)))
                if (levels, factor.ordered) != (list(map(label_text, ours.levels())), ours.ordered):
                    found[ours.name] = levels, factor.ordered
        return found

    @property
    def possible(self) -> list[str]:
        absent = {"rows": self.r_rows is None, "levels": not self.r_levels, "weights": not self._weights}
        return [change for change in _CHANGES if not absent.get(change)]

    @property
    def _weights(self) -> list[str]:
        return [name for name, role in self.fit.recipe.roles.items() if role == "case_weights"]

    def reproduce(self, changes: Collection[str]) -> Design | None:
        """Prepare the data again with these changes. The result is None unless it is R's design."""
        target, fit = self.theirs.design, self.fit
        frame: Any = self.r_rows if "rows" in changes else self.frame
        if self._weights and "weights" not in changes:
            return None
        frame = frame.assign(**dict.fromkeys(self._weights, 1.0))
        if "levels" in changes:
            ordered = {name: _with_levels(frame[name], *levels) for name, levels in self.r_levels.items()}
            frame = frame.assign(**ordered)
        if "recipe" in changes:
            X, y = self.baked_by_r(frame)
            complete = np.isfinite(X).all(axis=1) & (y >= 0 if target.classes else np.isfinite(y))
            X, y = X[complete], y[complete]
            outcome = fit.prepared.schema.read(self.frame if "levels" not in changes else frame)
            classes = outcome.nominal(fit.outcome).present() if target.classes else []
        else:
            design = fit.design(frame)
            position = {term: at for at, term in enumerate(design.terms)}
            matched = list(map(NameMatcher(position).find, target.terms))
            if set(matched) != set(position) or len(matched) != len(position):
                return None
            order = [position[str(term)] for term in matched]
            if fit.spec.scaled and (np.broadcast_to(design.coded, len(order))[order] != target.coded).any():
                return None  # the same indicators, but only one side would standardize them
            X = densify(design.X, "Use fewer columns.")[:, order]
            y, classes = design.y, list(design.classes)
        if X.shape != target.X.shape or [*map(label_text, classes)] != [*map(label_text, target.classes)]:
            return None
        if "divisor" in changes:
            X = self._with_r_divisor(X)
        rows = find_rows(target, X, y, _SAME)
        repeats_agree = np.allclose(abs(X[rows]).sum(axis=0), abs(X).sum(axis=0), rtol=1e-9, atol=0)
        if rows.min() < 0 or not repeats_agree or not np.isclose(y[rows].sum(), y.sum()):
            return None
        return replace(target, X=X[rows], summary=summarize(X[rows]), y=y[rows].astype(target.y.dtype))

    def _with_r_divisor(self, X: Floats) -> Floats:
        """Rescale each column whose spread is R's times the root of n / (n - 1), or of its inverse."""
        root, ours, theirs = np.sqrt(len(X) / (len(X) - 1)), summarize(X).sd, self.theirs.design.summary.sd
        factors = np.ones(X.shape[1])
        for divisor in (root, 1 / root):
            if (fits := (ours > 0) & np.isclose(ours, theirs * divisor, rtol=1e-8, atol=0)).any():
                factors[fits], self.divisor = divisor, divisor
        return X / factors

    def divisor_cause(self) -> Cause:
        by_n, other = ("svmstat's", "R's") if self.divisor > 1 else ("R's", "svmstat's")
        return Cause(
            "recipe",
            "n against n - 1",
            f"{by_n} columns were divided by the standard deviation over n, as StandardScaler and numpy.std "
            f"take it, and {other} by that over n - 1.",
            "Give both sides the raw columns, with step_normalize().",
        )

    def rows_cause(self) -> Cause:
        return Cause(
            "rows",
            "other training rows",
            f"R's model was trained on {counted(len(self.shared), 'row')} and svmstat's on "
            f"{self.fit.model.n_rows:,}; {int(self.shared.sum()):,} of R's are among svmstat's.",
            "Split the same table with the same seed: initial_split(data, seed=123) picks the rows that R "
            "picks straight after set.seed(123).",
        )

    def levels_cause(self) -> Cause:
        name, (levels, ordered) = next(iter(self.r_levels.items()))
        others = f" So do {quoted(list(self.r_levels)[1:])}." if len(self.r_levels) > 1 else ""
        ours = self.our_factors[name]
        return Cause(
            "levels",
            "level order",
            f'"{name}" differs: R has the {"ordered " if ordered else ""}levels {quoted(levels)} and svmstat the '
            f"{'ordered ' if ours.ordered else ''}levels {quoted(ours.levels())}.{others}",
            "Spell the levels out on both sides, with pd.Categorical(values, levels) and factor(values, levels).",
        )

    def weights_cause(self) -> Cause:
        evidence = (
            f"svmstat weights the rows by {quoted(self._weights)}, and R's engines take no row weights."
        )
        return Cause("rows", "row weights", evidence, "Remove add_case_weights(), or use class weights.")

    def recipe_cause(self) -> Cause:
        evidence = next(self._recipe_differences())
        return Cause("recipe", "other preprocessing", evidence, "Use the same steps and columns.")

    def _recipe_differences(self) -> Iterator[str]:
        ours, theirs = self.fit, self.theirs.fit
        if odd := set(ours.predictors) ^ {self.our_name[name] for name in theirs.predictors}:
            yield f"Only one side has the predictor {quoted(sorted(odd))}."
        for number, (own, other) in enumerate(zip_longest(ours.prepared.steps, theirs.prepared.steps), 1):
            shown = [repr(one.step) if one else "absent" for one in (own, other)]
            if not (own and other) or _outline(own) != _outline(other):
                yield f"Step {number} is {shown[0]} in svmstat and {shown[1]} in R."
        if len(ours.model.terms) != len(theirs.model.terms):
            yield f"The steps make {quoted(ours.model.terms, 8)} in svmstat and {quoted(theirs.model.terms, 8)} in R."
        yield "The same steps chose other columns or learned other numbers; compare their tidy() tables."


def _outline(prepared: PreparedStep) -> tuple[object, ...]:
    return prepared.step.name, prepared.step.options(), len(prepared.columns)


def _with_levels(
    column: pd.Series, levels: Any, ordered: bool, *, keep_unused: bool = True
) -> pd.Categorical:
    """The column's text as a factor that starts with these levels."""
    texts = column.astype(object).map(label_text, na_action="ignore")
    every = list(dict.fromkeys([*map(label_text, levels), *texts.dropna().unique()]))
    factor = pd.Categorical(texts, every, ordered)
    return factor if keep_unused else factor.remove_unused_categories()
