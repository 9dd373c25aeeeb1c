"""Lay a graph of expressions out as one SELECT that computes each of them once.

An expression with several uses becomes a column of a stage, as late as its uses allow, and later stages
pass it on until its last use. Stages are counted back from the final SELECT, which is 0.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from svmstat.export.sql.syntax import Sql, Syntax, too_large

MAX_STAGES = 200
MAX_WIDTH = {"postgres": 1664, "sqlite": 2000, "duckdb": 10_000}
"""Columns in one stage."""
_MAX_NESTING = 8  # before version 3.46, SQLite's parser has a stack of 100 symbols
# Without these, the planner would merge the stages and repeat each expression wherever it is used.
_FENCE = {"postgres": " OFFSET 0", "sqlite": " LIMIT -1 OFFSET 0", "duckdb": ""}


class Query:
    """The stages that lead to the `outputs`. The first one only reads the table's columns."""

    def __init__(self, sql: Syntax, outputs: Mapping[str, Sql]) -> None:
        self.sql, self.outputs = sql, outputs
        self._names: dict[Sql, str] = {}
        self._computed_in: dict[Sql, int] = {}
        last_use = self._schedule()
        depth = max(self._computed_in.values(), default=0) + 1
        if depth > MAX_STAGES:
            raise too_large(f"have more than {MAX_STAGES} stages", "fewer steps or terms")
        self._computed_in |= {own: depth for own in sql.columns.values() if own in last_use}
        self.stages: list[list[Sql]] = [[] for _ in range(depth)]
        for value in sql.made.values():
            if value in self._computed_in:
                self._names[value] = f"v{len(self._names) + 1}"
                for stage in range(last_use[value], self._computed_in[value]):
                    self.stages[stage].append(value)

    def _schedule(self) -> dict[Sql, int]:
        """Choose what becomes a column, and where. Return the last stage that uses each expression."""
        uses, columns = Counter(self.outputs.values()), set(self.sql.columns.values())
        first_use, last_use, nesting = (dict.fromkeys(uses, 0) for _ in range(3))
        for value in reversed(self.sql.made.values()):  # each comes after all that use it
            if not uses[value] or value in columns:
                continue
            stage, depth = first_use[value], nesting[value]
            if value.operands and (uses[value] > 1 or value.staged or depth > _MAX_NESTING):
                stage, depth = stage + 1, 0
                self._computed_in[value] = stage
            for operand in value.operands:
                uses[operand] += 1
                nesting[operand] = depth + 1
                first_use[operand] = max(stage, first_use.get(operand, stage))
                last_use[operand] = min(stage, last_use.get(operand, stage))
        return last_use

    @property
    def too_wide(self) -> bool:
        return max(map(len, self.stages)) > MAX_WIDTH[self.sql.dialect]

    def text(self, table: Sequence[str]) -> str:
        """The statement, for a table with this qualified name."""
        source = ".".join(map(self.sql.identifier, table)) + " AS source"
        prefix = "part" if table[-1].lower().startswith("stage") else "stage"  # or it could hide the table
        stages: list[str] = []
        for stage, values in reversed(list(enumerate(self.stages, 1))):
            lines = [
                f"{self._written(value)} AS {self._names[value]}"
                for value in values
                if self._computed_in[value] == stage
            ]
            if passed := [self._names[value] for value in values if self._computed_in[value] > stage]:
                lines.insert(0, ", ".join(passed))
                self.sql.count(len(lines[0]))
            name, listed = f"{prefix}_{len(stages) + 1}", ",\n      ".join(lines or ["1"])
            stages.append(
                f"{name} AS (\n    SELECT\n      {listed}\n    FROM {source}{_FENCE[self.sql.dialect]}\n  )"
            )
            source = name
        listed = ",\n  ".join(
            f"{self._used(value)} AS {self.sql.identifier(name)}" for name, value in self.outputs.items()
        )
        return (
            f"SELECT\n  {listed}\nFROM (\n  WITH {', '.join(stages)}\n  SELECT * FROM {source}\n) AS scores"
        )

    def _written(self, value: Sql) -> str:
        return "".join(part if isinstance(part, str) else self._used(part) for part in value.parts)

    def _used(self, value: Sql) -> str:
        return self._names.get(value) or self._written(value)
