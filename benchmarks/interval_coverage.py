"""How often the 95% intervals of `svmstat.infer` cover the truth. Prints the tables of docs/intervals.md.

    python benchmarks/interval_coverage.py [main] [bootstrap] [hard] [--scale 0.1]

The truth is the same workflow fitted to two million rows, with the same penalty for each row.
"""

from __future__ import annotations

import argparse
import warnings
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import svmstat as sv

POPULATION = 2_000_000
LEAST, MOST = 93, 97
MEANS, SDS = np.array([50.0, 10.0]), np.array([8.0, 2.0])


def classes(rng, n, share=0.5, correlation=0.0, distance=2.0):
    """Two normal clouds whose means are `distance` standard deviations apart."""
    y = rng.random(n) < share
    X = _normal_pair(rng, n, correlation) + y[:, None] * distance * np.sqrt((1 + correlation) / 2)
    return _frame(X, y.astype(int))


def amounts(rng, n, rare=None, correlation=0.0):
    """A plane plus noise. A `rare` group is twice as noisy; with a correlation the noise is skewed and uneven."""
    X, noise = _normal_pair(rng, n, correlation), rng.normal(size=n)
    if rare:
        X[:, 0] = rng.random(n) < rare
        noise *= 1 + X[:, 0]
    if correlation:
        noise = (rng.gamma(4, size=n) - 4) / 2 * (0.5 + np.abs(X[:, 0]) / 2)
    return _frame(X, 100 + X @ [3.0, 2.0] + 2 * noise)


def _normal_pair(rng, n, correlation):
    return rng.normal(size=(n, 2)) @ np.linalg.cholesky([[1, correlation], [correlation, 1]]).T


def _frame(X, y):
    X = MEANS + SDS * X
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y})


class Cell(NamedTuple):
    name: str
    draw: Callable[..., pd.DataFrame]
    model: dict[str, Any]
    n: int
    runs: int
    options: dict[str, Any] = {}


BALANCED = {"class_weights": "balanced"}
DESIGNS = [
    ("Classes: balanced", classes, {}),
    ("Classes: 10% rare", partial(classes, share=0.1), {}),
    ("Classes: 10% rare, weighted", partial(classes, share=0.1), BALANCED),
    ("Classes: correlated", partial(classes, correlation=0.8), {}),
    ("Regression: balanced", amounts, {}),
    ("Regression: 10% rare group", partial(amounts, rare=0.1), {}),
    ("Regression: correlated", partial(amounts, correlation=0.8), {}),
]
HARD = [
    ("Classes: 5% rare", partial(classes, share=0.05), {}),
    ("Classes: 5% rare, weighted", partial(classes, share=0.05), BALANCED),
    ("Classes: nearly separated", partial(classes, distance=4.0), {}),
]
HINGE = {"loss": "hinge", "intercept": "free"}
BOOTSTRAP = {"method": "bootstrap", "times": 200}
TABLES = {
    "main": [Cell(*design, n, 3000) for design in DESIGNS for n in (200, 1000, 5000)],
    "bootstrap": [
        *(Cell(*design, 200, 1000, BOOTSTRAP) for design in DESIGNS[:4]),
        *(Cell("Classes: balanced, hinge", classes, HINGE, n, 400, {"times": 40}) for n in (200, 1000)),
    ],
    "hard": [
        Cell(name + suffix, draw, model, 200, 500, options)
        for name, draw, model in HARD
        for suffix, options in (("", {}), (", bootstrap", BOOTSTRAP))
    ],
}


def fitted(data, cost, model):
    recipe = sv.recipe("y ~ a + b", data).step_normalize(sv.all_numeric_predictors())
    return sv.workflow(recipe, sv.svm_linear(cost=cost, **model)).fit(data)


def simulate(cell: Cell, runs: int, population: int = POPULATION) -> tuple[np.ndarray, list[float]]:
    """Coverage of both weights, the bias, the slope and the intercept; the shares withheld, unbounded and warned of.

    A weight's coverage is among the intervals that were given. The other three always have one.
    """
    rng = np.random.default_rng(zlib.crc32(f"{cell.name} {cell.n}".encode()))
    whole = fitted(cell.draw(rng, population), cell.n / population, cell.model).boundary()
    plane = {} if whole.contrasts else {"x": "a", "at": {"b": MEANS[1]}}
    line = whole.line(**plane)
    truth = np.r_[whole.tidy()["estimate"], line.slope, line.intercept]
    covered, flags = [], []
    while len(covered) < runs:
        data = cell.draw(rng, cell.n)
        if whole.contrasts and data["y"].sum() < 2:  # infer refuses a class of one row
            continue
        result = sv.infer(fitted(data, 1, cell.model), seed=len(covered), workers=1, **cell.options)
        weights, ratios = result.tidy(), result.line(**plane, gaps=True)
        low, high = (np.r_[weights[end], ratios[end]] for end in ("conf_low", "conf_high"))
        in_gap = (ratios["gap_low"].to_numpy() < truth[3:]) & (truth[3:] < ratios["gap_high"].to_numpy())
        held = (low <= truth) & (truth <= high) & ~np.r_[[False] * 3, in_gap]
        withheld = np.isnan(low[:2])
        covered.append(np.where(np.r_[withheld, [False] * 3], np.nan, held))
        flags.append([withheld.mean(), np.isinf(high[3]), bool(result.notes)])
    return 100 * np.nanmean(covered, axis=0), list(100 * np.mean(flags, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of runs")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", sv.DataWarning)
    for table in arguments.tables or TABLES:
        names = "Weight a | Weight b | Bias | Slope | Intercept | Withheld | Unbounded | Warned"
        print(f"\n| Design | n | Runs | Error | {names} |\n|---{'|--:' * 11}|")
        for cell in TABLES[table]:
            runs = max(round(cell.runs * arguments.scale), 1)
            coverage, shares = simulate(cell, runs)
            shown = [f"{value:.1f}" if LEAST <= value <= MOST else f"**{value:.1f}**" for value in coverage]
            error = 100 * (0.95 * 0.05 / runs) ** 0.5
            row = [
                cell.name,
                f"{cell.n:,}",
                f"{runs:,}",
                f"{error:.1f}",
                *shown,
                *(f"{share:.0f}" for share in shares),
            ]
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
