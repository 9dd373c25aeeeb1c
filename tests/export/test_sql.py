"""Run `to_sql` queries in real databases, and compare them with `predict`."""

import sqlite3

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.errors import ArgumentError, DataError, LimitError, UnsupportedError

pytestmark = pytest.mark.filterwarnings("ignore::svmstat.errors.DataWarning")

NUMBERS, CATEGORIES = sv.all_numeric_predictors(), sv.all_nominal_predictors()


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
def test_each_step(name, database):
    database.check(fit_kind(RECIPES[name]), NEW)


def test_missing_and_unseen_values_give_null(database):
    database.load(NEW.assign(key=NEW.index))
    result = database.score(fit_kind())
    assert result["pred_class"].isna().tolist() == [True] * 5 + [False] * 35


@pytest.mark.parametrize(
    "change",
    [
        lambda r: r,
        lambda r: r.step_log("amount"),
        lambda r: r.step_BoxCox("amount", limits=(-2, -0.5)),
        lambda r: r.step_log("amount", base=2, offset=1).step_normalize("amount"),
        lambda r: r.step_center("amount").step_scale("amount", factor=0.1).step_log("amount", signed=True),
        lambda r: r.step_sqrt("amount").step_range("amount"),
        lambda r: r.step_BoxCox("amount", limits=(0.2, 2)).step_BoxCox("amount"),
        lambda r: r.step_normalize("amount").step_YeoJohnson("amount"),
    ],
)
def test_regression_comes_back_in_the_outcomes_units(change, database):
    recipe = change(sv.recipe("amount ~ size + change", TRAIN))
    fit = sv.workflow(recipe, sv.svm_linear()).fit(TRAIN)
    database.check(fit, NEW)
    check_extremes(database, fit, None)


@pytest.mark.parametrize("spec", [sv.svm_linear(), sv.svm_linear().set_engine("kernlab")], ids=["ovr", "ovo"])
@pytest.mark.parametrize("classes", [2, 3])
def test_votes_and_probabilities(spec, classes, database):
    train = TRAIN if classes == 3 else TRAIN[TRAIN["kind"] != "top"]
    fit = fit_kind(spec=spec, train=train)
    far = pd.concat([NEW, NEW.assign(change=NEW["change"] * 1e4)])
    database.check(fit, far)
    database.check(sv.calibrate(fit, train), far, ["class", "prob", "decision"])


def test_logistic_regression(database):
    database.check(
        fit_kind(spec=sv.logistic_reg(), train=TRAIN[TRAIN["kind"] != "top"]), NEW, ["class", "prob"]
    )


@pytest.mark.parametrize("labels", [(0, 1), (False, True), (0.2, 0.7), (-1, 1)])
def test_labels_keep_their_type(labels, database):
    train = TRAIN.assign(kind=np.where(TRAIN["kind"] == "low", *labels))
    database.check(fit_kind(train=train), NEW.iloc[8:])


def test_awkward_names_and_labels_stay_text(database):
    names = {
        "size": 'a "b"; --',
        "change": "select {1}\n",
        "year": "größe $1 ?:x",
        "place": "it's\\",
        "flag": "v1",
    }
    texts = {
        "north": "x'); DROP TABLE rows; --",
        "south": "back\\",
        "east": "東京\n/* two */",
        "west": '%s "q" {0} __SQLGLOT__LB__\r',
    }
    classes = {"low": "o'clock", "mid": '<b>"\\', "top": "=1+1\n  é"}
    train, new = (
        own.replace({"place": texts, "kind": classes}).rename(columns=names) for own in (TRAIN, NEW)
    )
    database.check(fit_kind(train=train), new, table='my.table"; --')


def test_levels_stored_as_numbers_and_booleans(database):
    train = TRAIN.assign(year=(TRAIN["year"] % 3).astype("category"), flag=TRAIN["flag"].astype("category"))
    fit = fit_kind(lambda r: r.step_novel("year", "flag"), train=train)
    database.check(fit, NEW.assign(year=(NEW["year"] % 4).astype(float)))


def test_wide_models_stay_within_depth_limits(database):
    rng = np.random.default_rng(3)
    wide = pd.DataFrame(rng.integers(0, 9, (30, 1200))).add_prefix("x").assign(y=list("ab") * 15)
    fit = sv.workflow(sv.recipe("y ~ .", wide).step_normalize(NUMBERS), sv.svm_linear()).fit(wide)
    database.check(fit, wide.head(3), ["decision"], stored_as=dict.fromkeys(wide.columns[:-1], "INTEGER"))


def test_thousands_of_levels(database):
    many = pd.DataFrame({"code": [f"c{at}" for at in range(2500)], "y": list("abbab") * 500})
    new = pd.DataFrame({"code": ["c0", "c1", "c2499", "other", None]})
    recipe = sv.recipe("y ~ code", many).step_dummy("code")
    database.check(sv.workflow(recipe, sv.svm_linear()).fit(many), new, ["decision"])


def test_more_classes_than_a_call_has_arguments(database):
    rows = pd.DataFrame(
        {"x": np.cos(np.arange(130)), "z": np.sin(np.arange(130)), "y": [f"k{at}" for at in range(130)]}
    )
    database.check(sv.workflow("y ~ .", sv.svm_linear()).fit(rows), rows, ["class"])


def test_nan_infinity_and_text_are_not_numbers(database):
    fit = sv.workflow("kind ~ size", sv.svm_linear()).fit(TRAIN)
    for type, stored in [("TEXT", ["9.5", "", "NA"]), ("FLOAT8", [9.5, "NaN", np.inf])]:
        new = pd.DataFrame({"size": [9.5, np.nan, np.nan]})
        database.check(fit, new, stored=pd.DataFrame({"size": stored}), stored_as={"size": type})


def test_an_absent_column_is_an_error_in_sqlite(sqlite):
    sqlite.load(NEW.drop(columns="place").assign(key=0))
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        sqlite.score(fit_kind())


def test_the_query_can_be_part_of_another(database):
    fit, schema = fit_kind(), "public" if database.dialect == "postgres" else "main"
    database.load(NEW.assign(key=NEW.index), table="Stage_1")
    query = sv.to_sql(fit, (schema, "Stage_1"), dialect=database.dialect, keep="key")
    database.connection.execute(f"CREATE VIEW scored AS {query}")
    on_rows = sv.to_sql(fit, "stage_2", dialect=database.dialect, keep="key")
    for whole in [
        "SELECT * FROM scored",
        f"SELECT * FROM ({query}) AS own",
        f"{query} UNION {query}",
        f'WITH stage_2 AS (SELECT * FROM "Stage_1") {on_rows}',
    ]:
        database.compare(database.run(f'{whole} ORDER BY "key"').drop(columns="key"), fit.predict(NEW))


def test_backslashes_stay_text_under_postgresqls_old_setting(postgres):
    postgres.connection.execute("SET standard_conforming_strings = off")
    texts = {"place": {"north": "a\\", "south": "\\'); --", "east": "\\n"}, "kind": {"low": "\\"}}
    postgres.check(fit_kind(train=TRAIN.replace(texts)), NEW.replace(texts))


EXTREMES = [9999, 1e20, 1e100, 1e150, 1e200, 1e300, np.inf, 1e-20, 1e-160, 1e-200, 1e-300, 5e-324, 0]


def check_extremes(database, fit, type, sizes=EXTREMES):
    """Each value in either column and in both. `predict` refuses a row that reaches infinity; SQL gives NULL."""
    values, row = [sign * size for size in sizes for sign in (1, -1)], NEW.iloc[[8] * 2 * len(sizes)]
    changes = [{"size": values}, {"change": values}, {"size": values, "change": values[::-1]}]
    new = pd.concat([row.assign(**own) for own in [*changes, changes[0] | changes[1]]], ignore_index=True)

    def predict(rows):
        try:
            return [fit.predict(rows, type)]
        except DataError:
            half = len(rows) // 2
            return predict(rows[:half]) + predict(rows[half:]) if half else []

    with np.errstate(all="ignore"):
        wanted = pd.concat(predict(new)).reindex(new.index)
    database.load(new.assign(key=new.index))
    database.compare(database.score(fit, type), wanted)


EXTREME_RECIPES = {
    **{name: RECIPES[name] for name in ("none", "range", "impute", "logs", "sqrt", "powers", "pca")},
    "poly": lambda r: r.step_poly("change", degree=3).step_poly("size", degree=2, raw=True),
    "interact": lambda r: r.step_interact("~ size:change"),
    "steep powers": lambda r: r.step_BoxCox("size", limits=(-3, -2)).step_YeoJohnson("change", limits=(3, 4)),
    "clipped overflow": lambda r: r.step_interact("~ size:change").step_range(NUMBERS),
    "filled overflow": lambda r: r.step_interact("~ size:change").step_impute_mean(NUMBERS),
}


@pytest.mark.parametrize("name", EXTREME_RECIPES)
def test_extreme_rows(name, database):
    check_extremes(database, fit_kind(EXTREME_RECIPES[name]), "decision")


@pytest.mark.parametrize("type", ["class", "prob"])
def test_extreme_rows_have_classes_and_probabilities(type, database):
    check_extremes(database, sv.calibrate(fit_kind(), TRAIN), type, [*EXTREMES, *range(100, 2000, 50)])


def test_a_power_of_a_tiny_value_keeps_its_digits(database):
    fit = fit_kind(lambda r: r.step_YeoJohnson("size").step_log("size"))
    check_extremes(database, fit, "decision", [1e-3, 1e-5, 4e-6, 1e-9, 1e-20, 1e-300, 0])


def test_the_largest_double_is_scored_unless_the_sum_overflows(database):
    train = TRAIN.assign(amount=TRAIN["size"] / 2 + 3 * TRAIN["change"])
    fit = sv.workflow("amount ~ size + change", sv.linear_reg()).fit(train)
    check_extremes(database, fit, None, [1.7976931348623157e308, 1e308, 1e307])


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


@pytest.mark.parametrize("outcome", ["kind", "amount"])
@pytest.mark.parametrize("factors", ["flag + place + grade", "place + flag", "grade + place", "flag"])
def test_factors_that_the_model_codes_as_kernlab_does(outcome, factors, database, tmp_path):
    formula = f"{outcome} ~ change + {factors}"
    for steps, doubled in [
        (formula, "flag" in factors),
        (sv.recipe(formula, TRAIN), factors.startswith("flag")),
    ]:
        fit = sv.workflow(steps, sv.svm_linear().set_engine("kernlab")).fit(TRAIN)
        assert ("flag_FALSE" in fit.model.terms) == doubled
        sv.save(fit, tmp_path / "model.json")
        database.check(sv.load(tmp_path / "model.json"), NEW)
