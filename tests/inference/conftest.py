"""Simulated rows and a short way to fit them."""

import numpy as np
import pandas as pd
import pytest

import svmstat as sv


@pytest.fixture(scope="session")
def make_rows():
    def make(n=240, seed=0):
        rng = np.random.default_rng(seed)
        a, b = rng.normal(size=n), rng.gamma(4, size=n) / 2 - 2
        score = a + 0.8 * b + rng.normal(size=n)
        columns = {
            "a": 50 + 8 * a,
            "b": 3 * b + 1,
            "sick": (score > 0.9).astype(int),
            "amount": 20 + 2 * score,
        }
        columns |= {"grade": np.array(["x", "y", "z"])[(score > 0.3) + (b > 0.4).astype(int)]}
        return pd.DataFrame(columns | {"weight": rng.uniform(0.3, 2, n), "site": rng.choice(list("pqr"), n)})

    return make


@pytest.fixture(scope="session")
def rows(make_rows):
    return make_rows()


@pytest.fixture(scope="session")
def flow(rows):
    def make(spec=None, outcome="sick", steps=("normalize",), weighted=False):
        recipe = sv.recipe(f"{outcome} ~ a + b", rows)
        for step in steps:
            recipe = step(recipe) if callable(step) else getattr(recipe, f"step_{step}")("a", "b")
        workflow = sv.workflow(recipe, spec or sv.svm_linear())
        return workflow.add_case_weights("weight") if weighted else workflow

    return make
