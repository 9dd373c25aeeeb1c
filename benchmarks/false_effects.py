"""How often `svmstat.infer` finds an effect in noise, and a real one. Prints tables of docs/intervals.md.

    python -m benchmarks.false_effects [sets] [workflows] [designs] [--scale 0.1] [--only NAME ...]

What is noise is known from how the rows were made, so nothing here repeats the arithmetic of a test.
"""

from __future__ import annotations

import argparse
import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm

import svmstat as sv
from benchmarks.real_data import SETS, load

AIMS = {0.05: 7, 0.001: 0.3}
BUILT_ON = "ames attrition credit_data Glass hotel_rates lending_club meats Sonar spam".split()  # noqa: SIM905
COSTS = (2**-10, 2**-5, 1, 32)
MOST_ROWS, DECOYS, PLANTED = 3000, 10, 3


class Flow(NamedTuple):
    """A workflow, less its data. `model` is given each of `COSTS` in turn."""

    model: Callable[[float], Any] = lambda cost: sv.svm_linear(cost=cost)
    steps: Callable[[Any], Any] = lambda recipe: recipe
    weighted: bool = False
    method: str = "auto"

    def table(self, data: pd.DataFrame, run: int, rng: np.random.Generator) -> pd.DataFrame:
        if self.weighted:
            data = data.assign(weight=rng.lognormal(size=len(data)))
        recipe = sv.recipe("y ~ .", data).step_normalize(sv.all_numeric_predictors())
        recipe = self.steps(recipe.step_dummy(sv.all_nominal_predictors()).step_zv(sv.all_predictors()))
        workflow = sv.workflow(recipe, self.model(COSTS[run % len(COSTS)]))
        fit = (workflow.add_case_weights("weight") if self.weighted else workflow).fit(data)
        return sv.infer(fit, method=self.method, times=10, workers=1).tidy().query("term != 'Bias'")


@dataclass
class Tally:
    """The rows of `tidy` that are known to be noise, or known to be real."""

    tables: list[pd.DataFrame] = field(default_factory=list)

    @property
    def p_values(self) -> np.ndarray:
        return np.concatenate([[], *(table["p_value"] for table in self.tables)])

    def false_rates(self) -> list[str]:
        """The percentages, of the p-values that were given, under each level."""
        given = self.p_values[~np.isnan(self.p_values)]
        if not len(given):
            return ["", ""]
        rates = [(100 * np.count_nonzero(given < level) / len(given), aim) for level, aim in AIMS.items()]
        texts = [f"{rate:.{1 if aim > 1 else 2}f}" for rate, aim in rates]
        return [
            text if rate <= aim else f"**{text}**" for text, (rate, aim) in zip(texts, rates, strict=True)
        ]

    def given(self) -> str:
        return f"{np.count_nonzero(~np.isnan(self.p_values)):,}"

    def found(self) -> str:
        return f"{100 * np.mean(self.p_values < 0.05):.0f}" if self.tables else ""

    def add(self, table: pd.DataFrame) -> None:
        shown = table.dropna(subset="conf_low")
        if (((shown["conf_low"] > 0) | (shown["conf_high"] < 0)) != (shown["p_value"] < 0.05)).any():
            raise AssertionError(f"An interval contradicts its test:\n{shown}")
        self.tables.append(table)


class Real:
    """A real set's complete rows, and three ways to know the truth in them."""

    def __init__(self, name: str, most_rows: int) -> None:
        data = load(name).dropna().rename(columns={"y": "y_column", SETS[name].outcome: "y"})
        self.classifies = isinstance(data["y"].dtype, pd.CategoricalDtype)
        data = data.sample(min(len(data), most_rows), random_state=1)
        if self.classifies:  # infer refuses a class of one row
            data = data[data.groupby("y", observed=True)["y"].transform("size") > 1]
            data["y"] = data["y"].cat.remove_unused_categories()
        self.data = data.reset_index(drop=True)
        recipe = sv.recipe("y ~ .", self.data).step_dummy(sv.all_nominal_predictors())
        columns = recipe.step_zv(sv.all_predictors()).prep().bake().drop(columns="y")
        columns = pd.DataFrame(columns.to_numpy(float), columns=columns.columns)
        self.columns = (columns - columns.mean()) / columns.std()
        self.amounts = (self.data["y"].cat.codes > 0 if self.classifies else self.data["y"]).to_numpy(float)

    def shuffled(self, rng: np.random.Generator) -> pd.DataFrame:
        return self.data.assign(y=self.data["y"].array[rng.permutation(len(self.data))])

    def with_decoys(self, rng: np.random.Generator) -> pd.DataFrame:
        """The real outcome, and noisy copies (correlation 0.9) of the three columns that follow it best."""
        best = self.columns.corrwith(pd.Series(self.amounts)).abs().nlargest(3).index
        noise = rng.normal(size=(DECOYS, len(self.data))) / 2
        return self.data.assign(**{f"decoy{k}": self.columns[best[k % 3]] + noise[k] for k in range(DECOYS)})

    def planted(self, rng: np.random.Generator) -> tuple[pd.DataFrame, list[str]]:
        """The real outcome's values, dealt out by the rank of a noisy score in which three columns count."""
        common = [name for name, values in self.columns.items() if (values != values.median()).mean() > 0.1]
        real, n = list(rng.choice(common, PLANTED, replace=False)), len(self.data)
        score = self.columns[real].sum(axis=1) * 7 / np.sqrt(n) + rng.normal(size=n)
        return self.data.assign(y=self.data["y"].sort_values().array[score.argsort().argsort()]), real

    def plain_p_values(self, y: pd.Series, terms: list[str]) -> pd.DataFrame:
        """What statsmodels' glm or lm gives; with classes, for the first against the rest."""
        family = sm.families.Binomial() if self.classifies else sm.families.Gaussian()
        if self.columns.shape[1] >= len(y):
            return pd.DataFrame({"p_value": [np.nan] * len(terms)})
        model = sm.GLM(
            (y.cat.codes > 0 if self.classifies else y) * 1.0, sm.add_constant(self.columns), family
        )
        return model.fit(maxiter=12).pvalues[terms].to_frame("p_value")


def on_real_rows(real: Real, flow: Flow, runs: int, rng: np.random.Generator) -> list[str]:
    shuffled, decoys, planted, plain, plain_shuffled = (Tally() for _ in range(5))
    for run in range(runs):
        shuffled.add(flow.table(real.shuffled(rng), run, rng))
        table = flow.table(real.with_decoys(rng), run, rng)
        decoys.add(table[table["term"].str.contains("decoy")])
        if run % 3 == 0:
            data, terms = real.planted(rng)
            table = flow.table(data, run, rng)
            if "class" in table:
                table = table[table["class"] == table["class"].iloc[0]]
            planted.add(table[table["term"].isin(terms)])
            plain.tables.append(real.plain_p_values(data["y"], terms))
        if run % 6 == 0:
            plain_shuffled.tables.append(real.plain_p_values(real.shuffled(rng)["y"], list(real.columns)))
    tested = f"{100 * np.mean(~np.isnan(shuffled.p_values)):.0f}"
    noise = [shuffled.given(), *shuffled.false_rates(), decoys.given(), *decoys.false_rates()]
    return [f"{runs:,}", tested, *noise, planted.found(), f"{plain.found()} ({plain_shuffled.found()})"]


def svm(**arguments: Any) -> Callable[[float], Any]:
    return lambda cost: sv.svm_linear(**{"cost": cost} | arguments)


WORKFLOWS = {
    "Cost 2^-10": ("wa_churn", Flow(svm(cost=2**-10))),
    "Cost 1,024": ("wa_churn", Flow(svm(cost=1024))),
    "Bootstrap": ("wa_churn", Flow(method="bootstrap")),
    "Class weights": ("stackoverflow", Flow(svm(class_weights="balanced"))),
    "Row weights": ("stackoverflow", Flow(weighted=True)),
    "Downsampled": ("stackoverflow", Flow(steps=lambda recipe: recipe.step_downsample("y"))),
    "Upsampled": ("stackoverflow", Flow(steps=lambda recipe: recipe.step_upsample("y"))),
    "PCA": ("cells", Flow(steps=lambda recipe: recipe.step_pca(sv.all_predictors(), num_comp=5))),
    "L1": ("wa_churn", Flow(svm(penalty="l1", cost=2**-5))),
    "Hinge, in pairs": ("hpc_data", Flow(svm(loss="hinge", intercept="free", cost=2**-5))),
    "`logistic_reg`": ("wa_churn", Flow(lambda _: sv.logistic_reg())),
    "`linear_reg`": ("diamonds", Flow(lambda _: sv.linear_reg())),
    "Regression, row weights": ("deliveries", Flow(weighted=True)),
    "Regression, unsquared loss": ("deliveries", Flow(svm(loss="epsilon_insensitive", cost=2**-5))),
}


def _normal(rng, n):
    return rng.normal(size=(n, 6))


def _skewed(rng, n):
    return rng.lognormal(size=(n, 6))


def _levels(rng, n):
    """Indicators of 1% to 30% of the rows."""
    return (rng.random((n, 6)) < [0.3, 0.01, 0.02, 0.05, 0.1, 0.2]) * 1.0


def _far_rows(rng, n):
    return rng.normal(size=(n, 6)) * np.where(np.arange(n) < 4, 8, 1)[:, None]


def _event(effect, constant):
    return lambda rng, x: (effect * x[:, 0] + constant + rng.logistic(size=len(x)) > 0).astype(int)


DESIGNS = {
    "40 rows": (40, _normal, _event(1.5, 0)),
    "15 events": (300, _normal, _event(1, -3.4)),
    "30 events, skewed columns": (600, _skewed, _event(0.4, -3.9)),
    "Rare levels": (600, _levels, _event(1, -2)),
    "Nearly separated": (200, _normal, _event(8, 0)),
    "Amounts: 25 rows": (25, _normal, lambda rng, x: x[:, 0] + rng.normal(size=len(x))),
    "Amounts: Student's t on 2 df": (300, _normal, lambda rng, x: x[:, 0] + rng.standard_t(2, len(x))),
    "Amounts: skewed, rare levels": (600, _levels, lambda rng, x: x[:, 0] + rng.lognormal(size=len(x))),
    "Amounts: far rows": (300, _far_rows, lambda rng, x: x[:, 0] / 3 + rng.standard_t(4, len(x))),
    "Amounts: uneven noise": (
        300,
        _skewed,
        lambda rng, x: x[:, 0] + x.mean(axis=1) * rng.normal(size=len(x)),
    ),
    "Amounts: noisy, skewed rare levels": (
        600,
        _levels,
        lambda rng, x: x[:, 0] + (1 + 3 * x[:, 1:].max(axis=1)) * (rng.exponential(size=len(x)) - 1),
    ),
}


def on_design(name: str, runs: int, rng: np.random.Generator) -> list[str]:
    """The first of six columns is real. The last is useless, and a copy of it in half of the rows."""
    (n, columns, outcome), noise, real = DESIGNS[name], Tally(), Tally()
    for run in range(runs):
        x = columns(rng, n)
        x[:, -1] = np.where(rng.random(n) < 0.5, x[:, 0], x[:, -1])
        table = Flow().table(pd.DataFrame(x).add_prefix("x").assign(y=outcome(rng, x)), run, rng)
        real.add(table[table["term"] == "x0"])
        noise.add(table[table["term"] != "x0"])
    tested = f"{100 * np.mean(~np.isnan(noise.p_values)):.0f}"
    return [f"{n:,}", f"{runs:,}", tested, noise.given(), *noise.false_rates(), real.found()]


def _set_row(name: str, scale: float, rng: np.random.Generator) -> list[str]:
    real = Real(name, 10_000 if name == "lending_club" else MOST_ROWS)  # its rare class needs them all
    classes = real.data["y"].nunique() if real.classifies else 2
    weights = real.columns.shape[1] * (classes if classes > 2 else 1)
    runs = np.clip(2e7 / (weights * (len(real.data) + 2 * weights)), 24, 120)
    return [f"{len(real.data):,}", *on_real_rows(real, Flow(), max(round(runs * scale), 1), rng)]


def _workflow_row(name: str, scale: float, rng: np.random.Generator) -> list[str]:
    source, flow = WORKFLOWS[name]
    return [source, *on_real_rows(Real(source, 1500), flow, max(round(60 * scale), 1), rng)]


_ON_REAL = "Runs | Tested | Shuffled | < 0.05 | < 0.001 | Decoys | < 0.05 | < 0.001 | Found | By glm"
TABLES = {
    "sets": (
        f"Set | Rows | {_ON_REAL}",
        sorted(SETS, key=lambda name: (name not in BUILT_ON, name.lower())),
        _set_row,
    ),
    "workflows": (f"Workflow | Set | {_ON_REAL}", WORKFLOWS, _workflow_row),
    "designs": (
        "Design | Rows | Runs | Tested | Noise | < 0.05 | < 0.001 | Found",
        DESIGNS,
        lambda name, scale, rng: on_design(name, max(round(600 * scale), 1), rng),
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of runs")
    parser.add_argument("--only", nargs="+", help="the names of some rows")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for table in arguments.tables or TABLES:
        heading, names, row = TABLES[table]
        print(f"\n| {heading} |\n|---{'|--:' * heading.count('|')}|")
        for name in names:
            if name in (arguments.only or names):
                cells = row(name, arguments.scale, np.random.default_rng(zlib.crc32(name.encode())))
                print(f"| {' | '.join([name + ' †' * (name in BUILT_ON), *cells])} |", flush=True)


if __name__ == "__main__":
    main()
