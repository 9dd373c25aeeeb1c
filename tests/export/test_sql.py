"""Run `to_sql` queries in real databases, and compare them with `predict`.

PostgreSQL joins in when SVMSTAT_TEST_POSTGRES holds a connection string for psql. Only temporary tables are made.
"""

import io
import os
import sqlite3
import subprocess
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.errors import ArgumentError, LimitError, UnsupportedError

pytestmark = pytest.mark.filterwarnings("ignore::svmstat.errors.DataWarning")

POSTGRES = os.environ.get("SVMSTAT_TEST_POSTGRES")
NUMBERS, CATEGORIES = sv.all_numeric_predictors(), sv.all_nominal_predictors()


@pytest.fixture(params=["duckdb", "sqlite", *["postgres"] * bool(POSTGRES)])
def dialect(request):
    return request.param


def quote(name):
    return '"' + name.replace('"', '""') + '"'


def run(query, frame, dialect, table="rows"):
    if dialect == "duckdb":
        with duckdb.connect(config={"threads": 1}) as database:
            database.register(table, frame)
            return database.execute(query).df()
    if dialect == "sqlite":
        with closing(sqlite3.connect(":memory:")) as database:
            frame.to_sql(table, database, index=False)
            return pd.read_sql(query, database)
    types = {"f": "float8", "i": "integer", "b": "boolean"}
    columns = ", ".join(
        f"{quote(name)} {types.get(dtype.kind, 'text')}" for name, dtype in frame.dtypes.items()
    )
    script = (
        f"CREATE TEMP TABLE {quote(table)} ({columns});\nCOPY {quote(table)} FROM STDIN (FORMAT csv, NULL 'null');\n"
        f"{frame.to_csv(index=False, header=False, na_rep='null')}\\.\n{query};"
    )
    command = ["psql", "-Xq", "--csv", "-v", "ON_ERROR_STOP=1", POSTGRES]
    done = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return pd.read_csv(io.StringIO(done.stdout), true_values=["t"], false_values=["f"])


def check(fit, frame, dialect, types=None, table="rows"):
    """Every type of prediction agrees, row by row. The tolerance covers a different order of summing."""
    frame = frame.reset_index(drop=True).assign(key=np.arange(len(frame)))
    for type in types or (["class", "decision"] if fit.classes else [None]):
        query = sv.to_sql(fit, table, dialect=dialect, type=type, keep="key")
        theirs = run(query, frame, dialect, table).sort_values("key").drop(columns="key")
        ours = fit.predict(frame, type)
        assert list(theirs.columns) == list(ours.columns)
        assert ours.notna().any(axis=None)
        if type == "class":
            got, wanted = (own["pred_class"].astype(object) for own in (theirs, ours))
            assert got.where(got.notna(), None).tolist() == wanted.where(wanted.notna(), None).tolist()
        else:
            np.testing.assert_allclose(theirs.to_numpy(float, na_value=np.nan), ours, rtol=1e-9, atol=1e-9)


def make_rows(seed, count=120):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": rng.lognormal(1, 0.6, count),
            "change": rng.normal(0, 3, count) + rng.exponential(2, count),
            "year": rng.integers(1990, 2020, count),
            "flag": rng.random(count) < 0.4,
            "place": rng.choice(["north", "south", "east", "west"], count, p=[0.5, 0.3, 0.15, 0.05]),
            "grade": pd.Categorical(rng.choice(list("cba"), count), list("cba"), ordered=True),
        }
    )
    signal = (
        np.log(frame["size"]) + frame["change"] / 5 + (frame["place"] == "south") + rng.normal(0, 0.4, count)
    )
    return frame.assign(
        amount=np.exp(signal / 2), kind=np.array(["low", "mid", "top"])[np.digitize(signal, [1, 2])]
    )


TRAIN, NEW = make_rows(1), make_rows(2, 40)
NEW.loc[0, "size"], NEW.loc[1, "change"], NEW.loc[2, "place"], NEW.loc[3, "grade"] = (
    np.nan,
    np.nan,
    None,
    None,
)
NEW.loc[4, "place"], NEW.loc[5, "size"], NEW.loc[6, "size"], NEW.loc[7, "change"] = "moon", 0, -2, 60

RECIPES = {
    "none": lambda r: r,
    "normalize": lambda r: r.step_normalize(NUMBERS),
    "center and scale": lambda r: r.step_center("size").step_scale(NUMBERS, factor=2),
    "range": lambda r: r.step_range(NUMBERS, min=-1),
    "unclipped range": lambda r: r.step_range(NUMBERS, clipping=False),
    "impute": lambda r: r.step_log("size").step_impute_mean("size").step_impute_median("change"),
    "mode": lambda r: r.step_impute_mode(CATEGORIES),
    "novel": lambda r: r.step_novel("place").step_unknown(CATEGORIES),
    "unknown first": lambda r: r.step_unknown("place").step_novel("place"),
    "other": lambda r: r.step_other("place", threshold=0.2).step_impute_mode("place"),
    "one hot": lambda r: r.step_dummy(CATEGORIES, one_hot=True).step_rm("place_east").step_normalize(NUMBERS),
    "imputed dummies": lambda r: r.step_dummy(CATEGORIES).step_impute_mean(NUMBERS),
    "filters": lambda r: (
        r.step_rm("size").step_zv(NUMBERS).step_nzv(NUMBERS).step_corr(NUMBERS, threshold=0.01)
    ),
    "logs": lambda r: r.step_log("size", base=10, offset=1).step_log("change", signed=True, base=2),
    "sqrt": lambda r: r.step_sqrt("size"),
    "powers": lambda r: r.step_BoxCox("size").step_YeoJohnson("change"),
    "poly": lambda r: (
        r.step_poly("year", degree=8).step_poly("size", degree=3, raw=True).step_rm("year_poly_8")
    ),
    "interact": lambda r: (
        r.step_center("year").step_dummy("place").step_interact("~ size*year*starts_with('pl')")
    ),
    "pca": lambda r: (
        r.step_dummy(CATEGORIES).step_normalize(NUMBERS).step_pca(NUMBERS).step_YeoJohnson("PC1")
    ),
    "rows": lambda r: r.step_naomit("size").step_upsample("kind").step_downsample("kind"),
}


def fit_kind(change=RECIPES["normalize"], spec=None, train=TRAIN):
    recipe = change(sv.recipe("kind ~ . - amount", train)).step_dummy(CATEGORIES)
    return sv.workflow(recipe, spec or sv.svm_linear()).fit(train)


@pytest.mark.parametrize("name", RECIPES)
def test_each_step(name, dialect):
    check(fit_kind(RECIPES[name]), NEW, dialect)


def test_missing_and_unseen_values_give_null(dialect):
    result = run(sv.to_sql(fit_kind(), "rows", dialect=dialect, keep="year"), NEW, dialect)
    assert result["pred_class"].isna().tolist() == [True] * 5 + [False] * 35


@pytest.mark.parametrize(
    "change",
    [
        lambda r: r,
        lambda r: r.step_log("amount", base=2, offset=1).step_normalize("amount"),
        lambda r: r.step_center("amount").step_scale("amount", factor=0.1).step_log("amount", signed=True),
        lambda r: r.step_sqrt("amount").step_range("amount"),
        lambda r: r.step_BoxCox("amount", limits=(0.2, 2)).step_BoxCox("amount"),
        lambda r: r.step_normalize("amount").step_YeoJohnson("amount"),
    ],
)
def test_regression_comes_back_in_the_outcomes_units(change, dialect):
    recipe = change(sv.recipe("amount ~ size + change", TRAIN))
    check(sv.workflow(recipe, sv.svm_linear()).fit(TRAIN), NEW.drop(index=7), dialect)


@pytest.mark.parametrize("spec", [sv.svm_linear(), sv.svm_linear().set_engine("kernlab")], ids=["ovr", "ovo"])
@pytest.mark.parametrize("classes", [2, 3])
def test_votes_and_probabilities(spec, classes, dialect):
    train = TRAIN if classes == 3 else TRAIN[TRAIN["kind"] != "top"]
    fit = fit_kind(spec=spec, train=train)
    far = pd.concat([NEW, NEW.assign(change=NEW["change"] * 1e4)])
    check(fit, far, dialect)
    check(sv.calibrate(fit, train), far, dialect, ["class", "prob", "decision"])


def test_logistic_regression(dialect):
    check(
        fit_kind(spec=sv.logistic_reg(), train=TRAIN[TRAIN["kind"] != "top"]), NEW, dialect, ["class", "prob"]
    )


@pytest.mark.parametrize("labels", [(0, 1), (False, True), (0.2, 0.7), (-1, 1)])
def test_labels_keep_their_type(labels, dialect):
    train = TRAIN.assign(kind=np.where(TRAIN["kind"] == "low", *labels))
    check(fit_kind(train=train), NEW.iloc[8:], dialect)


def test_awkward_names_and_labels_stay_text(dialect):
    names = {
        "size": 'a "b"; --',
        "change": "select",
        "year": "größe $1 ?:x",
        "place": "it's\\",
        "flag": "score_0",
    }
    texts = {
        "north": "x'); DROP TABLE rows; --",
        "south": "back\\",
        "east": "東京\n/* two */",
        "west": '%s "q"',
    }
    classes = {"low": "o'clock", "mid": '<b>"\\', "top": "=1+1\n  é"}
    train, new = (
        own.replace({"place": texts, "kind": classes}).rename(columns=names) for own in (TRAIN, NEW)
    )
    check(fit_kind(train=train), new, dialect, table='my.table"; --')


def test_levels_stored_as_numbers_and_booleans(dialect):
    train = TRAIN.assign(year=(TRAIN["year"] % 3).astype("category"), flag=TRAIN["flag"].astype("category"))
    fit = fit_kind(lambda r: r.step_novel("year", "flag"), train=train)
    check(fit, NEW.assign(year=(NEW["year"] % 4).astype(float)), dialect)


def test_wide_models_stay_within_depth_limits(dialect):
    rng = np.random.default_rng(3)
    wide = pd.DataFrame(rng.integers(0, 9, (30, 1200))).add_prefix("x").assign(y=list("ab") * 15)
    fit = sv.workflow(sv.recipe("y ~ .", wide).step_normalize(NUMBERS), sv.svm_linear()).fit(wide)
    check(fit, wide.head(3), dialect, ["decision"])


def test_thousands_of_levels(dialect):
    many = pd.DataFrame({"code": [f"c{at}" for at in range(2500)], "y": list("abbab") * 500})
    new = pd.DataFrame({"code": ["c0", "c1", "c2499", "other", None]})
    recipe = sv.recipe("y ~ code", many).step_dummy("code")
    check(sv.workflow(recipe, sv.svm_linear()).fit(many), new, dialect, ["decision"])


def test_more_classes_than_a_call_has_arguments(dialect):
    rows = pd.DataFrame(
        {"x": np.cos(np.arange(130)), "z": np.sin(np.arange(130)), "y": [f"k{at}" for at in range(130)]}
    )
    check(sv.workflow("y ~ .", sv.svm_linear()).fit(rows), rows, dialect, ["class"])


def test_nan_infinity_and_text_are_not_numbers():
    fit = sv.workflow("kind ~ size", sv.svm_linear()).fit(TRAIN)
    wanted = [fit.predict(pd.DataFrame({"size": [9.5]}))["pred_class"][0], None, None]
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("CREATE TABLE t (size TEXT); INSERT INTO t VALUES ('9.5'), (''), ('NA');")
        assert [row[0] for row in database.execute(sv.to_sql(fit, ("main", "t"), dialect="sqlite"))] == wanted
    with duckdb.connect() as database:
        database.execute("CREATE TABLE t (size DOUBLE); INSERT INTO t VALUES (9.5), ('NaN'), ('inf');")
        assert [row[0] for row in database.execute(sv.to_sql(fit, "t")).fetchall()] == wanted


def test_an_absent_column_is_an_error_in_sqlite():
    with pytest.raises(pd.errors.DatabaseError, match="no such column"):
        run(sv.to_sql(fit_kind(), "rows", dialect="sqlite"), NEW.drop(columns="place"), "sqlite")


def test_what_cannot_be_written_is_refused_by_name():
    with pytest.raises(UnsupportedError, match="svm_rbf"):
        sv.to_sql(fit_kind(spec=sv.svm_rbf()), "rows")
    with pytest.raises(UnsupportedError, match=r"step_tfidf \(step 2\)"):
        sv.to_sql(fit_kind(lambda r: r.step_tokenize("place").step_tfidf("place")), "rows")
    with pytest.raises(UnsupportedError, match="calibrate"):
        sv.to_sql(fit_kind(), "rows", type="prob")
    with pytest.raises(UnsupportedError, match='"size", "Size"'):
        sv.to_sql(fit_kind(train=TRAIN.rename(columns={"change": "Size"})), "rows")
    with pytest.raises(UnsupportedError, match="NUL"):
        sv.to_sql(fit_kind(), "a\0b")
    with pytest.raises(ArgumentError, match="oracle"):
        sv.to_sql(fit_kind(), "rows", dialect="oracle")
    with pytest.raises(ArgumentError, match="name of a table"):
        sv.to_sql(fit_kind(), NEW)
    with pytest.raises(LimitError, match="1,600"):
        sv.to_sql(fit_kind(), "rows", keep=map(str, range(1600)))


def test_a_query_that_would_explode_is_refused():
    def clip_often(recipe):
        for _ in range(30):
            recipe = recipe.step_range("size")
        return recipe

    with pytest.raises(LimitError, match="parts"):
        sv.to_sql(fit_kind(clip_often), "rows")


@pytest.mark.parametrize("outcome", ["kind", "amount"])
@pytest.mark.parametrize("factors", ["flag + place + grade", "place + flag", "grade + place", "flag"])
def test_factors_that_the_model_codes_as_kernlab_does(outcome, factors, dialect, tmp_path):
    formula = f"{outcome} ~ change + {factors}"
    for steps, doubled in [
        (formula, "flag" in factors),
        (sv.recipe(formula, TRAIN), factors.startswith("flag")),
    ]:
        fit = sv.workflow(steps, sv.svm_linear().set_engine("kernlab")).fit(TRAIN)
        assert ("flag_FALSE" in fit.model.terms) == doubled
        sv.save(fit, tmp_path / "model.json")
        check(sv.load(tmp_path / "model.json"), NEW, dialect)
