"""A query computes each expression once, grows in proportion to its recipe, and stays within the limits."""

import math

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.errors import DataWarning, LimitError, UnsupportedError

pytestmark = pytest.mark.filterwarnings("ignore::svmstat.errors.SvmstatWarning")

NUMBERS = sv.all_numeric_predictors()


def make_rows(width, count=60, classes="abc"):
    rng = np.random.default_rng(width)
    rows = pd.DataFrame(rng.lognormal(0, 0.5, (count, width)) - 1).add_prefix("x")
    return rows.assign(y=np.resize(list(classes), count))


def fit_steps(rows, change):
    return sv.workflow(change(sv.recipe("y ~ .", rows)), sv.svm_linear(cost=0.01)).fit(rows)


def layered(recipe):
    powers = recipe.step_impute_mean(NUMBERS).step_YeoJohnson(NUMBERS).step_normalize(NUMBERS)
    return powers.step_pca(NUMBERS, num_comp=5).step_poly(NUMBERS, degree=3)


def clip_often(times):
    def change(recipe):
        for _ in range(times):
            recipe = recipe.step_range("x0")
        return recipe

    return change


def power_often(times):
    def change(recipe):
        for _ in range(times):
            recipe = recipe.step_normalize("x0").step_YeoJohnson("x0")
        return recipe

    return change


def test_postgresqls_plan_has_each_log_once_and_compiles_quickly(postgres):
    rows = make_rows(30)
    fit = fit_steps(rows, layered)
    postgres.check(fit, rows)
    query = sv.to_sql(fit, "rows", dialect="postgres")
    plan = "\n".join(postgres.run(f"EXPLAIN VERBOSE {query}").iloc[:, 0])
    assert (plan.count("ln("), plan.count("COALESCE("), plan.count("numeric")) == (30, 30, 0)
    assert len(query) < 60_000
    # As on a large table. It takes about two seconds; with repeated expressions it took minutes.
    for setting in ["jit_above_cost", "jit_inline_above_cost", "jit_optimize_above_cost"]:
        postgres.connection.execute(f"SET {setting} = 0")
    postgres.connection.execute("SET statement_timeout = '60s'")
    postgres.compare(postgres.score(fit), fit.predict(rows))


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_each_log_is_taken_once_for_each_row(dialect, request):
    database, rows, calls = request.getfixturevalue(dialect), make_rows(30), []

    def counted(x: float) -> float:
        calls.append(x)
        return math.log(x)

    if dialect == "sqlite":
        database.connection.create_function("counted", 1, counted, deterministic=True)
    else:
        database.connection.create_function("counted", counted, ["DOUBLE"], "DOUBLE")
    fit = fit_steps(rows, layered)
    database.load(rows)
    query = sv.to_sql(fit, "rows", dialect=dialect).replace("LN(", "counted(")
    database.compare(database.run(query), fit.predict(rows))
    assert len(calls) == 30 * len(rows)


def clipped_indicators(count):
    rows = pd.DataFrame({"x": [f"c{at}" for at in range(count)], "y": np.resize(["a", "b"], count)})
    return fit_steps(rows, lambda recipe: recipe.step_dummy("x").step_range(NUMBERS))


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "sqlite"])
@pytest.mark.parametrize(
    "fit_of",
    [
        lambda size: fit_steps(make_rows(size), layered),
        lambda size: fit_steps(make_rows(2), clip_often(size)),
        lambda size: fit_steps(make_rows(1), lambda recipe: recipe.step_poly("x0", degree=size // 2)),
        lambda size: clipped_indicators(10 * size),
    ],
    ids=["columns", "steps", "degree", "levels"],
)
def test_size_is_in_proportion(fit_of, dialect):
    small, middle, large = (len(sv.to_sql(fit_of(size), "t", dialect=dialect)) for size in (10, 20, 30))
    assert large - middle < 1.2 * (middle - small)  # the names of columns get a little longer


def test_a_long_chain_of_steps(database):
    rows = make_rows(2)
    database.check(fit_steps(rows, clip_often(60)), rows.assign(x0=rows["x0"] * 2), ["decision"])


def test_a_polynomial_of_high_degree_keeps_its_digits(database):
    rows = make_rows(1, 400)
    database.check(fit_steps(rows, lambda recipe: recipe.step_poly("x0", degree=12)), rows, ["decision"])


def test_more_shared_terms_than_a_select_has_columns(database):
    rows = make_rows(65, 12)
    fit = fit_steps(rows, lambda recipe: recipe.step_interact("~ all_predictors():all_predictors()"))
    assert len(fit.model.terms) > 2000
    if database.dialect == "postgres":
        with pytest.warns(DataWarning, match="SET jit = off"):
            sv.to_sql(fit, "rows", dialect="postgres")
        database.connection.execute("SET jit = off")
    database.check(fit, rows, ["decision"])


def test_past_a_limit_the_query_is_refused():
    with pytest.raises(LimitError, match="more than 60 steps"):
        sv.to_sql(fit_steps(make_rows(2), clip_often(61)), "t")
    with pytest.raises(LimitError, match="1,664 columns"):
        sv.to_sql(fit_steps(make_rows(1700, 6, "ab"), lambda recipe: recipe), "t", dialect="postgres")
    steep = fit_steps(make_rows(1), power_often(60))
    with pytest.raises(LimitError, match="200 stages"):
        sv.to_sql(steep, "t", dialect="postgres")
    with pytest.raises(LimitError, match="10,000,000 characters"):
        sv.to_sql(fit_steps(make_rows(1), lambda recipe: recipe), "t", keep="k" * 10**7)


def test_postgresql_reads_63_bytes_of_a_name(postgres):
    rows = make_rows(2).rename(columns={"x0": "é" * 40})
    postgres.check(fit_steps(rows, lambda recipe: recipe), rows)
    alike = fit_steps(rows.rename(columns={"x1": "é" * 31 + "ж"}), lambda recipe: recipe)
    with pytest.raises(UnsupportedError, match="apart"):
        sv.to_sql(alike, "rows", dialect="postgres")
    with pytest.warns(DataWarning, match="63 bytes"):
        sv.to_sql(
            fit_steps(rows.replace({"y": {"a": "a" * 60}}), lambda r: r),
            "t",
            dialect="postgres",
            type="decision",
        )
