"""Small data and workflows that the tuning tests share."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import svmstat as sv


@pytest.fixture(scope="session")
def recorded():
    return json.loads((Path(__file__).parent / "recorded" / "tuning.json").read_text())


@pytest.fixture
def rows():
    """Two useful predictors and a useless one, for a two-class, a three-class and a numeric outcome."""
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(120, 3)), columns=["a", "b", "noise"], index=range(500, 620))
    amount = frame["a"] + frame["b"] + 0.5 * random.normal(size=120)
    return frame.assign(
        amount=amount, y=np.where(amount > 0, "yes", "no"), size=pd.qcut(amount, 3, list("sml"))
    )


@pytest.fixture
def folds(rows):
    return sv.vfold_cv(rows, 4, seed=1)


@pytest.fixture
def flow(rows):
    def make(model, formula="y ~ a + b"):
        return sv.workflow(sv.recipe(formula, rows).step_normalize(sv.all_numeric_predictors()), model)

    return make
