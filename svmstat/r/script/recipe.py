"""Write a recipe's columns and steps as R source."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from svmstat.errors import UnsupportedError, quoted
from svmstat.preprocessing.prepared import PreparedStep
from svmstat.preprocessing.steps.base import Step
from svmstat.preprocessing.steps.categories import ModelMatrix
from svmstat.preprocessing.steps.powers import BoxCox
from svmstat.r.script.steps import Call, column, inverse, mutate, step_call, step_calls
from svmstat.r.script.syntax import Code, call, pipeline, symbol
from svmstat.tables.levels import Label, label_text
from svmstat.tables.selectors import Selector
from svmstat.tables.table import CASE_WEIGHTS, OUTCOME, Table

_FORBIDDEN_NAME = re.compile(r"|\.|\.\.(\.|y|\d+)")
_OPERATORS = {"and": "&", "or": "|", "without": "& !"}
_LONGEST_FORMULA = 8


def r_has(step: Step) -> bool:
    """Whether a script can do this step's work. Text and sampling steps belong to packages that it does not use."""
    if step.r_package is None or not step.is_built_in:
        raise UnsupportedError(
            f"The step {type(step).__name__} has no known counterpart in R, so R cannot repeat this fit. Use svmstat's "
            "own steps, or bake the data in Python and fit the model to those."
        )
    return step.r_package in ("recipes", "kernlab")


@dataclass
class RecipeText:
    """A recipe as R calls, built up step by step."""

    source: Table
    """The columns as they are before the first step."""
    columns: tuple[str, ...]
    """Those that R needs. An id that no step uses is left out."""
    classes: tuple[Label, ...]
    steps: Sequence[PreparedStep]
    left_to_engine: PreparedStep | None = None
    """The last step, if it codes factors that R's engine is given as they are."""
    as_typed: bool = False
    """Whether this is what an R user would type, with none of svmstat's choices."""
    calls: list[Call] = field(default_factory=list)
    numbers: list[list[int]] = field(default_factory=list)
    """For each of svmstat's steps, the numbers of the R steps that do its work."""
    undo: list[str] = field(default_factory=list)
    """For each step that changes the outcome, the R code that turns ``y`` back."""

    @classmethod
    def of(
        cls,
        source: Table,
        steps: Sequence[PreparedStep],
        classes: tuple[Label, ...],
        *,
        codes_factors: bool = False,
        as_typed: bool = False,
    ) -> RecipeText:
        used = {name for step in steps for name in step.columns}
        used |= {name for name in source.names if source.role(name) in ("predictor", OUTCOME, CASE_WEIGHTS)}
        columns = tuple(name for name in source.names if name in used and source.kind(name) != "tokens")
        if forbidden := [name for name in columns if _FORBIDDEN_NAME.fullmatch(name)]:
            remedy = "Call clean_names() first."
            raise UnsupportedError(f"R cannot use the column name {quoted(forbidden)}. {remedy}")
        left = codes_factors and steps and isinstance(steps[-1].step, ModelMatrix)
        text = cls(source, columns, classes, steps, steps[-1] if left else None, as_typed)
        for step in steps:
            first = len(text.calls)
            text._translate(step)
            text.numbers.append(list(range(first + 1, len(text.calls) + 1)))
        return text

    @property
    def outcome(self) -> str:
        return str(self.source.named(OUTCOME))

    @property
    def factors(self) -> tuple[str, ...]:
        """The factors and logicals that reach the engine."""
        return self.left_to_engine.columns if self.left_to_engine else ()

    def stays_logical(self, name: str) -> bool:
        """R's steps for numbers refuse a logical, so any that a step uses is a number until the last."""
        used = any(name in step.columns for step in self.steps[:-1])
        untouched = self.as_typed and all(step is self.left_to_engine for step in self.steps)
        return self.source.kind(name) == "logical" and not used and (name in self.factors or untouched)

    def add(self, code: str) -> None:
        self.calls.append(Call(Code(code)))

    def add_on_outcome(self, step: Step) -> None:
        """R skips such a step for new data, which have no outcome."""
        self.calls.append(step_call(step, [column(self.outcome)], skip=True))
        self.undo.append(inverse(step, f"tidy(learned, {len(self.calls)})"))

    def _translate(self, prepared: PreparedStep) -> None:
        step, columns = prepared.step, prepared.columns
        if prepared is self.left_to_engine:
            logical = [name for name in columns if self.source.kind(name) == "logical"]
            again = {name: f"as.logical({symbol(name)})" for name in logical if not self.stays_logical(name)}
            if again:
                self.calls.append(mutate(again, ()))
            return
        if not step.changes_values or self.outcome not in columns:
            portable = all(map(self._is_portable, step.selectors))
            selection = list(map(_selector, step.selectors) if portable else map(column, columns))
            self.calls += step_calls(prepared, selection, columns, self.source, as_typed=self.as_typed)
            return
        if self.classes:
            raise UnsupportedError(
                f'step_{step.name} changes the classes of "{self.outcome}", which R cannot do inside a '
                "workflow. Change them in the data."
            )
        if others := [name for name in columns if name != self.outcome]:
            selected = list(map(column, others))
            self.calls += step_calls(prepared, selected, others, self.source, as_typed=self.as_typed)
        if self.outcome in prepared.statistics["terms"]:
            self.add_on_outcome(step)

    def _is_portable(self, selector: Selector) -> bool:
        """Whether R would choose the same columns. If not, the script names them."""
        if selector.kind == "matches":  # the two languages' regular expressions differ
            return False
        kinds = {self.source.kind(name) for name in self.source.names}
        if selector.kind != "name" and (
            kinds & {"logical", "tokens"} or self.source.roles.keys() - {self.outcome}
        ):
            return selector.kind.endswith("predictors") and not kinds & {"logical", "tokens"}
        return all(map(self._is_portable, selector.parts))

    @property
    def is_formula(self) -> bool:
        """Whether an R user would give the workflow a bare formula, as there is nothing for a recipe to do."""
        return self.as_typed and not self.calls

    def formula(self, row_weights: str | None = None) -> Code:
        inputs = [name for name in self.columns if name != self.outcome]
        terms = inputs if row_weights in (None, *inputs) else [*inputs, str(row_weights)]
        right = " + ".join(map(symbol, terms)) if 0 < len(terms) <= _LONGEST_FORMULA else "."
        return Code(f"{symbol(self.outcome)} ~ {right}")

    def definition(self, steps: int, row_weights: str | None) -> Code:
        """The recipe with its first few R steps."""
        start = [Code(f"recipe({self.formula(row_weights)}, data = train)")]
        for name in self.columns:
            if self.source.role(name) not in ("predictor", OUTCOME, CASE_WEIGHTS):
                start.append(call("update_role", column(name), new_role=self.source.role(name)))
        return pipeline([*start, *(one.code for one in self.calls[:steps])])

    def csv_types(self) -> dict[str, str]:
        types = {"double": "numeric", "integer": "numeric", "logical": "logical"}
        found = {name: types.get(self.source.kind(name), "character") for name in self.columns}
        if self.classes and not isinstance(self.classes[0], str):
            found[self.outcome] = "logical" if isinstance(self.classes[0], bool) else "numeric"
        return found

    def missing_marks(self) -> list[str]:
        nominal = [name for name in self.columns if self.source.kind(name) == "nominal"]
        labels = {label for name in nominal for label in self.source.nominal(name).labels}
        return [""] if "NA" in labels.union(self.classes) else ["", "NA"]

    def conversions(self) -> list[tuple[Code, Code]]:
        """For each input that R must see as another type: the column of ``data``, and its new value."""
        found = []
        for name in self.columns:
            values, kind = Code(f"data${symbol(name)}"), self.source.kind(name)
            if name == self.outcome:
                continue
            if kind == "nominal" and self.as_typed and not self.source.nominal(name).declared:
                found.append((values, call("factor", values)))
            elif kind == "nominal":
                block = self.source.nominal(name)
                levels = call("union", block.levels(), values)
                found.append((values, call("ordered" if block.ordered else "factor", values, levels=levels)))
            elif kind == "logical":
                convert = "as.logical" if self.stays_logical(name) else "as.numeric"
                found.append((values, call(convert, values)))
        return found

    def whole_numbers(self) -> list[str]:
        """The columns that R must see as integers: it rounds what it fills those with."""
        imputed = {name for one in self.steps if one.step.imputes for name in one.columns}
        whole = (name for name in self.columns if self.source.kind(name) in ("integer", "logical"))
        return [name for name in whole if name in imputed]

    def refusing_gaps(self) -> list[str]:
        """The predictors whose missing values would reach ``step_BoxCox``."""
        filled: set[str] = set()
        found = []
        for prepared in self.steps:
            if prepared.step.imputes:
                filled.update(prepared.columns)
            elif isinstance(prepared.step, BoxCox):
                found += [name for name in prepared.statistics["terms"] if name not in filled]
        return [name for name in self.source.predictors if name in found]

    def outcome_factor(self) -> Code:
        texts = [label_text(label) for label in self.classes]
        # R's own text for a label may differ: 1e+05, TRUE.
        same = all(type(one) is str or (type(one) is int and abs(one) < 10**5) for one in self.classes)
        values = Code(f"train${symbol(self.outcome)}")
        return call("factor", values, levels=self.classes, **{} if same else {"labels": texts})


def _selector(selector: Selector) -> Code:
    if selector.kind == "name":
        return column(str(selector.text))
    if selector.kind in _OPERATORS:
        parts = [_operand(part) for part in selector.parts]
        return Code(f"({f' {_OPERATORS[selector.kind]} '.join(parts)})" if parts else "c()")
    if selector.parts:
        return Code(("!" if selector.kind == "not" else "-") + _operand(selector.parts[0]))
    return call(selector.kind, *([] if selector.text is None else [selector.text]))


def _operand(selector: Selector) -> str:
    return f"(!{_operand(selector.parts[0])})" if selector.kind in ("not", "minus") else _selector(selector)
