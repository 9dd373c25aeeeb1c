"""A query gives `predict`'s values whatever types the table's columns have."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import svmstat as sv

pytestmark = pytest.mark.filterwarnings("ignore::svmstat.errors.DataWarning")

DAYS = ["2020-01-02", "2020-02-01", "1999-12-31", "2021-01-02"]
TIMES = ["2020-01-02 00:00:00", "2020-01-02 10:30:00.5", "2020-07-01 23:59:59", "2020-01-02 00:00:01"]
# A column type, then its values in Python, the last of which is not in the training data.
CATEGORIES = [
    ("NUMERIC(5,2)", [1.5, 2.0, 10.0, 0.25, -100.0, 0.0, 1.0]),
    ("NUMERIC(5,2)", [1, 10, 100, 0]),
    ("NUMERIC(5,2)", ["1.50", "2.00", "0.10", "1.00"]),
    ("NUMERIC(30,12)", [1e-5, 1e15, 0.1, 1e-6]),
    ("SMALLINT", [-1, 0, 7, 8]),
    ("INTEGER", [1, 20, 300, 2]),
    ("BIGINT", [2**53, 2**53 + 1, 2**62 + 1, 2**62]),
    ("REAL", [0.1, 2.0, 1e6, 0.2]),
    ("REAL", np.float32([0.1, 2.7, 1e-5, 0.2])),
    ("FLOAT8", [0.1 + 0.2, 1 / 3, 1e15, 1e20, 1e-7, -0.0, np.inf, 0.3]),
    ("FLOAT8", [0.3, 1.0, 0.1 + 0.2]),
    ("BOOLEAN", [False, True, True]),
    ("TEXT", ["1", "1.5", "01", "NaN", "1.0"]),
    ("TEXT", ["True", "False", "true"]),
    ("TEXT", ["a", "", " ", "a "]),
    ("VARCHAR(8)", ["a ", "é", "A", "a"]),
    ("CHAR(4)", ["a", "bc", "defg", "b"]),
    ("CHAR(4)", ["a   ", "bc  ", "defg", "b   "]),
    ("TEXT COLLATE NOCASE", ["a", "B", "A"]),
    ("mood", ["sad", "ok", "1", "happy"]),
    ("rate", [1.5, 2.0, 3.0]),
    ("DATE", DAYS),
    ("DATE", list(map(date.fromisoformat, DAYS))),
    ("DATE", pd.to_datetime(DAYS)),
    ("TIMESTAMP", pd.to_datetime(TIMES, format="ISO8601")),
    ("TIMESTAMPTZ", pd.to_datetime(TIMES, format="ISO8601").tz_localize("Europe/Paris")),
]
ENUM = "CREATE TYPE mood AS ENUM ('happy', 'ok', 'sad', '1')"
SETUP = {
    "duckdb": [ENUM, "CREATE TYPE rate AS DECIMAL(5,2)"],
    "postgres": [
        ENUM,
        "CREATE DOMAIN rate AS NUMERIC(5,2)",
        "CREATE COLLATION nocase (provider = icu, locale = '@colStrength=secondary', deterministic = false)",
        "SET DateStyle = 'SQL, DMY'",
        "SET TimeZone = 'Asia/Kolkata'",
    ],
    "sqlite": [],
}


def fit_levels(levels):
    """A fit in which each level, a new one and a missing one all have different predictions."""
    train = pd.DataFrame({"x": pd.Categorical([*levels, None] * 3), "y": [*range(len(levels)), -9.0] * 3})
    recipe = sv.recipe("y ~ x", train).step_novel("x").step_unknown("x").step_dummy("x", one_hot=True)
    return sv.workflow(recipe, sv.svm_linear(mode="regression")).fit(train)


@pytest.mark.parametrize(("type", "values"), CATEGORIES, ids=[type for type, _ in CATEGORIES])
def test_categories(type, values, database):
    for statement in SETUP[database.dialect]:
        database.connection.execute(statement)
    values = pd.Series(values).tolist()
    fit, new = fit_levels(values[:-1]), pd.DataFrame({"x": [*values, None]}, dtype=object)
    assert fit.predict(new)["pred"].nunique() == len(set(values)) + 1
    stored = new.map(str, na_action="ignore") if isinstance(values[0], date) else new
    database.check(fit, new, stored=stored, stored_as={"x": type})


@pytest.mark.parametrize("type", ["FLOAT8", "REAL"])
def test_nan_is_a_missing_category(type, database):
    stored = pd.DataFrame({"x": ["1.5", None if database.dialect == "sqlite" else "NaN"]})
    database.check(
        fit_levels([1.5, 2]), pd.DataFrame({"x": [1.5, None]}), stored=stored, stored_as={"x": type}
    )


def test_a_number_takes_the_level_that_is_spelled_as_predict_spells_it(database):
    database.check(fit_levels(["01", "1", "1.0", "2.5", "2.50"]), pd.DataFrame({"x": [1, 2.5]}))


@pytest.mark.parametrize(
    ("type", "levels", "stored"),
    [
        ("NUMERIC", [0, 1.5], ["1e400", "-1e-20", "Infinity"]),
        ("DATE", DAYS, ["5874897-12-31", "4713-01-01 BC", "infinity"]),
        ("TEXT", [1, 2, *DAYS], ["1e999999", "2020-13-45", "--"]),
    ],
)
def test_values_that_python_has_no_type_for_are_new_levels(type, levels, stored, postgres):
    new = pd.DataFrame({"x": ["never seen"] * 3})
    postgres.check(fit_levels(levels), new, stored=pd.DataFrame({"x": stored}), stored_as={"x": type})


def fit_numbers(logical=False):
    rng = np.random.default_rng(1)
    train = pd.DataFrame(rng.integers(1, 50, (40, 2)), columns=["a", "b"]).assign(y=rng.normal(size=40))
    train = train.assign(a=train["a"] > 25) if logical else train
    recipe = sv.recipe("y ~ .", train).step_interact("~ a:b").step_poly("b", raw=True)
    return sv.workflow(recipe, sv.linear_reg()).fit(train)


@pytest.mark.parametrize(
    ("type", "values"),
    [
        ("SMALLINT", [0, 1, 32767, -32768]),
        ("INTEGER", [0, 3, 2**31 - 1, -(2**31)]),
        ("BIGINT", [0, 3, 2**63 - 1, -(2**63)]),
        ("REAL", [0.5, 3.0, 2.0**127, 2.0**-126]),
        ("NUMERIC(20,2)", [0.1, 3.0, 1e17, -0.01]),
        ("TEXT", ["1", " 2.5", "-1E3", ".5"]),
    ],
)
def test_numbers(type, values, database):
    new = pd.DataFrame({"a": [*values, None], "b": [*values, None]}, dtype=object)
    database.check(fit_numbers(), new, stored_as={"a": type, "b": type})


@pytest.mark.parametrize("type", ["BOOLEAN", "BIGINT", "REAL", "NUMERIC(12,1)"])
def test_logical_predictors(type, database):
    values = [False, True, None] if type == "BOOLEAN" else [0, 1, 10**10, None]
    new = pd.DataFrame({"a": values, "b": 3}, dtype=object)
    database.check(fit_numbers(logical=True), new, stored_as={"a": type})


@pytest.mark.parametrize("type", ["NUMERIC", "TEXT"])
def test_decimals_beyond_the_range_of_a_double(type, postgres):
    stored = pd.DataFrame({"a": ["1e-400", "1e400", "-1e400", "NaN", "Infinity", "1e300", "2e-324"], "b": 2})
    values = [float(Decimal(text)) for text in stored["a"]]
    new = stored.assign(a=np.where(np.isinf(values), np.nan, values))
    postgres.check(fit_numbers(), new, stored=stored, stored_as={"a": type})
