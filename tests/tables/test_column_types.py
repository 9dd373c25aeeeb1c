"""A column of any type does what its plain pandas twin does, or is refused by name."""

import datetime as dt
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import svmstat as sv
from svmstat.sklearn import WorkflowClassifier

N = 80
RANDOM = np.random.default_rng(0)
A, B, NOISE = RANDOM.normal(size=(3, N))
BASE = {"a": A, "b": B, "y": np.where(A + B + NOISE > 0, "up", "down").tolist()}
CODES = RANDOM.integers(0, 12, N).tolist()
START = dt.datetime(2024, 1, 1)


def cells(make):
    return [None if row == 5 else make(code) for row, code in enumerate(CODES)]


WHOLE, QUARTERS, FLAGS = cells(int), cells(lambda code: code / 4), cells(lambda code: code > 5)
DECIMALS = cells(lambda code: Decimal(code) * Decimal("0.25"))
WORDS, BYTES = cells(lambda code: "rqp"[code % 3]), cells(lambda code: "rqp"[code % 3].encode())
MOMENTS = cells(lambda code: START + dt.timedelta(code))
DATES = cells(lambda code: START.date() + dt.timedelta(code))


def beside(column):
    return pd.DataFrame(BASE | {"v": column})


def arrow(values, kind=None):
    """The column in an Arrow table, and in a pandas one."""
    array = pa.array(values, kind)
    yield f"arrow {array.type}", pa.table(BASE | {"v": array})
    yield f"pandas arrow {array.type}", beside(pd.arrays.ArrowExtensionArray(array))


def polars(values, kind):
    yield f"polars {kind}", pl.DataFrame(BASE | {"v": pl.Series(values, dtype=kind)})


def pandas(values, dtype=object):
    yield f"pandas {dtype} of {type(values[0]).__name__}", beside(pd.Series(values, dtype=dtype))


def cases(tables, *others):
    return [pytest.param(table, *others, id=name) for made in tables for name, table in made]


WHOLE_TABLES = [
    *(arrow(WHOLE, kind) for kind in (pa.int8(), pa.uint64(), pa.decimal128(38, 0), pa.decimal128(4, 0))),
    arrow(WHOLE, pa.run_end_encoded(pa.int32(), pa.int64())),
    *(polars(WHOLE, kind) for kind in (pl.Int64, pl.UInt8, pl.Int128, pl.UInt128)),
    *(pandas(WHOLE, dtype) for dtype in (object, "Int64", "UInt8")),
]
FRACTION_TABLES = [
    arrow(QUARTERS, pa.float32()),
    *(arrow(DECIMALS, kind) for kind in (pa.decimal128(5, 2), pa.decimal256(50, 10))),
    *(polars(QUARTERS, kind) for kind in (pl.Float16, pl.Float32)),
    polars(DECIMALS, pl.Decimal(5, 2)),
    *(pandas(QUARTERS, dtype) for dtype in (object, "float16", "Float32")),
    pandas(DECIMALS),
]
WORD_TABLES = [
    *(arrow(WORDS, kind) for kind in (pa.string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string()))),
    *(arrow(BYTES, kind) for kind in (pa.binary(), pa.binary_view())),
    *(polars(WORDS, kind) for kind in (pl.String, pl.Categorical, pl.Object)),
    *(pandas(WORDS, dtype) for dtype in ("string[python]", "string[pyarrow]")),
]
FLAG_TABLES = [arrow(FLAGS), polars(FLAGS, pl.Boolean), pandas(FLAGS)]
NUMBERS = [
    *cases(WHOLE_TABLES, beside(np.array(WHOLE, float))),
    *cases(FRACTION_TABLES, beside(np.array(QUARTERS, float))),
]
CLASSES = [*cases(WORD_TABLES, beside(WORDS)), *cases(FLAG_TABLES, beside(pd.array(FLAGS)))]
TIMES = cases(
    [
        *(arrow(values) for values in (DATES, MOMENTS, cells(dt.time), cells(dt.timedelta))),
        arrow(MOMENTS, pa.timestamp("ns", "Asia/Tokyo")),
        polars(DATES, pl.Date),
        polars(cells(dt.time), pl.Time),
        polars(cells(dt.timedelta), pl.Duration),
        *(pandas(values) for values in (DATES, MOMENTS, cells(dt.time), cells(dt.timedelta))),
        pandas(cells(lambda code: pd.Period("2024-01") + code)),
        pandas(DATES, "period[D]"),
    ]
)
ODD_TIMES = cases(
    [
        arrow(cells(lambda code: (code, 0, 0)), pa.month_day_nano_interval()),
        pandas(cells(lambda code: START + dt.timedelta(code) if code else "n/a")),
    ]
)
COLLECTIONS = cases(
    [
        arrow(cells(lambda code: [code, 1])),
        arrow(cells(lambda code: ["a"]), pa.list_(pa.string_view())),
        arrow(cells(lambda code: {"p": code})),
        arrow(cells(lambda code: [("p", code)]), pa.map_(pa.string(), pa.int8())),
        polars(cells(lambda code: [code, 1]), pl.Array(pl.Int8, 2)),
        pandas(cells(lambda code: memoryview(b"blob"))),
    ]
)
OTHERS = cases([arrow([None] * N), arrow(cells(lambda code: uuid.UUID(int=code).bytes), pa.uuid())])


def fitted(formula, data):
    recipe = sv.recipe(formula, data).step_naomit("v").step_dummy(sv.all_nominal_predictors())
    return sv.workflow(recipe, sv.svm_linear()).fit(data)


def strata_rows(data):
    return sv.initial_split(data, strata="v", pool=0, seed=1).training_rows.tolist()


@pytest.mark.parametrize(("table", "twin"), NUMBERS + CLASSES)
def test_a_predictor_gives_its_twins_fit_predictions_and_plot(table, twin):
    fit, expected = fitted("y ~ .", table), fitted("y ~ .", twin)
    assert_frame_equal(fit.tidy(), expected.tidy())
    assert_frame_equal(expected.predict(table, "decision"), expected.predict(twin, "decision"))
    assert fit.support_vectors().index.equals(expected.support_vectors().index)
    assert_frame_equal(*(sv.plot_boundary(expected, data, x="a", y="b").data for data in (table, twin)))


@pytest.mark.parametrize(("table", "twin"), NUMBERS + CLASSES)
def test_an_outcome_gives_its_twins_fit_and_metrics(table, twin):
    fit, expected = fitted("v ~ a + b", table), fitted("v ~ a + b", twin)
    assert (fit.mode, fit.classes, fit.event) == (expected.mode, expected.classes, expected.event)
    assert_frame_equal(fit.tidy(), expected.tidy())
    assert_frame_equal(sv.metrics(fit.augment(table), "v"), sv.metrics(expected.augment(twin), "v"))
    metric, said = sv.accuracy_vec if fit.classes else sv.rmse_vec, expected.predict(twin).iloc[:, 0]
    assert metric(table["v"], said) == metric(twin["v"], said)
    plot = sv.plot_conf_mat if fit.classes else sv.plot_residuals
    assert_frame_equal(plot(fit, table).data, plot(expected, twin).data)


@pytest.mark.parametrize(("table", "twin"), NUMBERS + CLASSES)
def test_strata_and_groups_are_the_twins(table, twin):
    assert strata_rows(table) == strata_rows(twin)
    found, expected = (sv.group_vfold_cv(data, "v", v=2, seed=1)[0].testing() for data in (table, twin))
    assert found.index.equals(expected.index)


@pytest.mark.parametrize("table", TIMES + ODD_TIMES)
def test_a_time_is_never_a_category_unasked(table):
    recipe = sv.recipe("y ~ .", table).step_dummy(sv.all_nominal_predictors())
    assert list(recipe.prep().bake()) == ["a", "b", "v", "y"]
    assert list(sv.recipe("v ~ a", table).step_rm(sv.all_nominal()).prep().bake()) == ["a", "v"]
    for spec in (sv.svm_linear(), sv.svm_rbf()):
        with pytest.raises(sv.DataError, match=r'"v" has the type (?!object)'):
            sv.workflow("y ~ .", spec).fit(table)
    with pytest.raises(sv.ArgumentError, match='"v" holds dates or durations'):
        sv.workflow("v ~ a", sv.svm_linear()).fit(table)
    with pytest.raises(sv.DataError, match='"v" has the type'):
        fitted("y ~ .", beside(np.array(WHOLE, float))).predict(table)


def test_dates_are_categories_when_asked():
    data = beside(pd.Categorical(DATES))
    assert len(fitted("y ~ v", data).model.terms) == len(set(CODES)) - 1


@pytest.mark.parametrize("table", TIMES)
def test_times_are_stratified_as_numbers_are(table):
    assert strata_rows(table) == strata_rows(beside(np.array(WHOLE, float)))


@pytest.mark.parametrize("table", ODD_TIMES)
def test_times_with_no_order_are_no_strata(table):
    with pytest.raises(sv.DataError, match='"v" have no order'):
        strata_rows(table)


@pytest.mark.live_r
@pytest.mark.parametrize("values", [DATES, DECIMALS], ids=["dates", "decimals"])
def test_r_draws_the_same_strata(values):
    assert sv.check_parity(sv.initial_split(beside(values), strata="v", seed=1)).passed


@pytest.mark.parametrize("table", COLLECTIONS)
def test_lists_and_records_are_refused_by_name(table):
    for use in (
        lambda: sv.workflow("y ~ .", sv.svm_linear()).fit(table),
        lambda: sv.workflow("v ~ a", sv.svm_linear()).fit(table),
        lambda: sv.workflow("v ~ a", sv.svm_linear(mode="regression")).fit(table),
        lambda: strata_rows(table),
        lambda: sv.group_vfold_cv(table, "v"),
        lambda: sv.accuracy(table, "y", "v"),
    ):
        with pytest.raises(sv.DataError, match='"v" has cells that are not single values'):
            use()


@pytest.mark.parametrize("table", TIMES + ODD_TIMES + COLLECTIONS + OTHERS)
def test_any_column_can_ride_along(table):
    flow = sv.workflow(sv.recipe("y ~ .", table).update_role("v", new_role="id"), sv.svm_linear())
    plain = sv.workflow("y ~ a + b", sv.svm_linear())
    found = sv.last_fit(flow, sv.initial_split(table, seed=1))
    expected = sv.last_fit(plain, sv.initial_split(BASE, seed=1))
    assert_frame_equal(found.collect_predictions().drop(columns="v"), expected.collect_predictions())
    assert found.fit.extract_recipe().bake(table)["v"].isna()[5]
    assert_frame_equal(sv.plot_boundary(found.fit, table).data, sv.plot_boundary(expected.fit, BASE).data)


@pytest.mark.parametrize("start", [2**53, 2**63 - 100])
def test_long_ids_stay_exact(start):
    ids = cells(lambda code: start + code)
    decimals = cells(lambda code: Decimal(start + code))
    tables = [
        polars(ids, pl.Int64),
        polars(ids, pl.Int128),
        arrow(ids, pa.decimal128(38, 2)),
        pandas(decimals),
    ]
    for table in (table for made in tables for _, table in made):
        recipe = sv.recipe("y ~ .", table).update_role("v", new_role="id")
        fit = sv.workflow(recipe, sv.svm_linear()).fit(table)
        for result in (fit.augment(table), recipe.prep().bake()):
            assert [None if pd.isna(cell) else int(cell) for cell in result["v"].tolist()] == ids
        assert len(sv.group_vfold_cv(table, "v")) == len(set(ids))


def test_a_polars_categorical_outcome_gives_one_fit_in_any_row_order():
    flow = sv.workflow("y ~ .", sv.svm_linear())
    expected = flow.fit(BASE)
    for first in ("down", "up"):
        rows = pl.DataFrame(BASE).sort("y", descending=first == "up")
        table = rows.with_columns(pl.col("y").cast(pl.Categorical(f"first {first}")))
        fit = flow.fit(table)
        assert fit.event == expected.event == "down"
        assert_frame_equal(fit.tidy(), expected.tidy(), rtol=1e-6)  # the solver's tolerance
        assert sv.recall(fit.augment(table), "y")["event"][0] == "down"


def test_a_polars_enum_sets_the_event():
    table = pl.DataFrame(BASE).with_columns(pl.col("y").cast(pl.Enum(["up", "down"])))
    assert sv.workflow("y ~ .", sv.svm_linear()).fit(table).event == "up"
    assert WorkflowClassifier().fit(table.drop("y"), table["y"]).fit_.event == "up"


def test_a_decimal_from_a_database_matches_the_level_that_it_equals():
    data = beside(pd.Categorical(QUARTERS))
    fit = fitted("y ~ a + v", data)
    for column in (DECIMALS, pd.Categorical(DECIMALS)):
        assert_frame_equal(fit.predict(beside(column), "decision"), fit.predict(data, "decision"))


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: pl.from_arrow(table).lazy(),
        lambda table: table.to_batches()[0],
        lambda table: table.to_reader(max_chunksize=7),
        lambda table: duckdb.from_arrow(table),
        lambda table: {name: table[name] for name in table.column_names},
        lambda table: pl.from_arrow(table).to_dict(),
    ],
    ids=["lazy", "batch", "reader", "duckdb", "arrow columns", "polars columns"],
)
def test_every_container_is_read_alike(convert):
    table, twin = pa.table(BASE | {"v": DECIMALS}), beside(np.array(QUARTERS, float))
    flow = sv.workflow(sv.recipe("y ~ .", twin).step_impute_mean("v"), sv.svm_linear())
    assert_frame_equal(flow.fit(convert(table)).augment(convert(table)), flow.fit(twin).augment(twin))


def test_polars_columns_of_two_lengths_are_refused():
    with pytest.raises(sv.DataError, match="columns of one length"):
        sv.initial_split({"a": pl.Series([1, 2]), "b": pl.Series([1, 2, 3])})


@pytest.mark.filterwarnings("error")
def test_a_table_of_many_separate_columns_is_augmented_quietly():
    wide = pd.concat([pd.DataFrame(BASE), *(pd.Series(A, name=f"x{place}") for place in range(200))], axis=1)
    wide.attrs["source"] = "survey"
    augmented = sv.workflow("y ~ a + b", sv.svm_linear()).fit(wide).augment(wide)
    assert (list(augmented), augmented.attrs["source"]) == ([*wide, "pred_class", "decision"], "survey")


def test_scores_may_be_a_polars_table():
    scores = pl.DataFrame({"down": 1 / (1 + np.exp(A)), "up": 1 / (1 + np.exp(-A))})
    expected = np.mean(np.log1p(np.exp(np.where(np.array(BASE["y"]) == "up", -A, A))))
    assert sv.mn_log_loss_vec(pl.Series(BASE["y"], dtype=pl.Categorical), scores) == pytest.approx(expected)
