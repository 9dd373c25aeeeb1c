"""Where steps go beyond R or differ from it: bad values, roles, sampling, sparse blocks and limits."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import svmstat as sv
from svmstat.errors import ArgumentError, DataError, DataWarning, LimitError

ALL = sv.all_predictors()
D = pd.DataFrame({"x1": [1.0, 2, 3, 4, 5, 6], "x2": [2.0, 1, 4, 3, 6, 5], "y": [0, 0, 1, 0, 1, 1]})


def fit(recipe, rows):
    return sv.workflow(recipe, sv.svm_linear()).fit(rows)


@pytest.mark.parametrize("step", ["step_range", "step_normalize"])
def test_a_constant_column_gets_weight_zero_and_a_warning(step):
    rows = D.assign(flat=0.1)
    with pytest.warns(DataWarning, match='"flat"'):
        fitted = fit(getattr(sv.recipe("y ~ .", rows), step)(ALL), rows)
    assert np.isfinite(fitted.prepared.bake(rows).to_numpy(float)).all()
    assert fitted.boundary().weights["flat"] == 0


def test_a_training_value_outside_the_domain_is_an_error():
    recipe = sv.recipe("y ~ x", pd.DataFrame({"x": [0, 1, 2], "y": list("aab")}))
    with pytest.raises(DataError, match=r'step_log \(step 1\): "x" has 1 value <= 0. Set offset=1'):
        recipe.step_log("x").step_normalize("x").prep()
    with pytest.raises(DataError, match=r'step_sqrt \(step 2\): "x" has 1 value < 0'):
        recipe.step_center("x").step_sqrt("x").prep()


@pytest.mark.parametrize("step", ["step_log", "step_sqrt", "step_BoxCox"])
def test_a_new_value_outside_the_domain_costs_only_its_row(step):
    fitted = fit(getattr(sv.recipe("y ~ .", D), step)("x1"), D)
    with pytest.warns(DataWarning, match='"x1": values such as -1'):
        assert fitted.predict(D.iloc[:2].assign(x1=[-1, 3]))["pred_class"].isna().tolist() == [True, False]


def test_box_cox_names_the_columns_that_it_leaves():
    with pytest.warns(DataWarning, match='leaves "x1" unchanged'):
        assert sv.recipe("y ~ .", D).step_center("x1").step_BoxCox("x1").prep().tidy(2).empty


@pytest.mark.parametrize("step", ["step_BoxCox", "step_YeoJohnson"])
def test_a_power_that_rounding_would_swallow_is_not_used(step):
    rows = pd.DataFrame(
        {"x": 2000 * (1 - np.random.default_rng(1).normal(0, 0.3, 200).clip(max=0.9)) ** (-1 / 4)}
    )
    with pytest.warns(DataWarning, match='"x" unchanged, since rounding'):
        pd.testing.assert_frame_equal(getattr(sv.recipe("~ x", rows), step)("x").prep().bake(), rows)
    assert len(getattr(sv.recipe("~ x", rows).step_scale("x"), step)("x").prep().tidy(2)) == 1


def test_powers_are_found_for_huge_values():
    rows = pd.DataFrame({"x": np.random.default_rng(1).lognormal(0, 1, 500)})
    rows["huge"] = rows["x"] * 1e15
    powers = sv.recipe("~ .", rows).step_BoxCox(ALL).step_rm("x").prep().tidy(1)["value"]
    assert powers[1] == pytest.approx(powers[0], abs=1e-4)  # the best power does not depend on the unit
    assert sv.recipe("~ huge", rows).step_YeoJohnson(ALL).prep().tidy(1)["value"][0] == pytest.approx(
        powers[0], abs=1e-3
    )


@pytest.mark.parametrize("levels", [3, 60])
def test_an_unseen_level_is_named_and_gives_a_missing_prediction(levels):
    rows = pd.DataFrame({"g": [f"l{at % levels}" for at in range(120)], "y": list("abb") * 40})
    new = pd.DataFrame({"g": ["l0", "moon", None]})
    with pytest.warns(DataWarning, match='"g".*"moon".*step_novel'):
        predicted = fit(sv.recipe("y ~ g", rows).step_dummy("g"), rows).predict(new)
    assert predicted["pred_class"].isna().tolist() == [False, True, True]
    handled = fit(sv.recipe("y ~ g", rows).step_novel("g").step_dummy("g"), rows)
    assert handled.predict(new)["pred_class"].isna().tolist() == [False, False, True]
    assert sparse.issparse(handled.design(rows).X) == (levels == 60)


def test_levels_that_r_would_merge_keep_their_text():
    rows = pd.DataFrame({"blood": ["A+", "A-", "B+"]})
    baked = sv.recipe("~ blood", rows).step_dummy("blood", one_hot=True).prep().bake()
    assert baked.idxmax(axis=1).tolist() == ["blood_A+", "blood_A-", "blood_B."]


def test_name_clashes_are_errors():
    rows = pd.DataFrame({"g": ["a", "new", "other"], "g_new": [1, 2, 3], "one": "k"})
    recipe = sv.recipe("~ .", rows)
    for bad, message in [
        (recipe.step_dummy("g"), '"g_new" are already in use'),
        (recipe.step_novel("g"), 'already has the level "new"'),
        (recipe.step_dummy("one"), '"one" has the one level "k"'),
    ]:
        with pytest.raises(DataError, match=message):
            bad.prep()


def test_imputing_keeps_types_and_unseen_levels():
    rows = pd.DataFrame(
        {
            "whole": pd.array([2, 3, None, None], "Int64"),
            "flag": pd.array([True, True, False, None], "boolean"),
            "g": ["b", "a", None, None],
            "y": [1, 1, 0, None],
        }
    )
    with pytest.warns(sv.DataWarning, match="makes up the outcome"):
        prepared = (
            sv.recipe("y ~ .", rows).step_impute_mean("whole", "flag").step_impute_mode("g", "y").prep()
        )
    assert prepared.bake().iloc[3].tolist() == [2, True, "a", 1]
    assert prepared.bake()["flag"].dtype == bool
    assert prepared.bake(rows.assign(g=["z", None, "b", "z"]))["g"].tolist() == ["z", "a", "b", "z"]


def test_an_id_rides_along_unseen():
    rows = D.assign(key=2**60 + np.arange(6), site=list("aabbcc"), score=np.arange(6.0))
    recipe = sv.recipe("y ~ .", rows).update_role("key", "site", "score", new_role="id").step_normalize(ALL)
    assert recipe.prep().bake()["key"].tolist() == rows["key"].tolist()
    plain = fit(sv.recipe("y ~ .", D).step_normalize(ALL), D)
    with_ids = fit(recipe.step_center("score"), rows)
    pd.testing.assert_frame_equal(with_ids.tidy(), plain.tidy())
    pd.testing.assert_frame_equal(with_ids.predict(D[["x1", "x2"]]), plain.predict(D))
    with pytest.raises(DataError, match='predictors from the id "site"'):
        recipe.step_dummy("site").prep()


def test_row_weights_change_only_when_they_are_named():
    recipe = sv.recipe("~ x1 + x2", D).update_role("x2", new_role="case_weights")
    assert recipe.step_scale(sv.everything()).prep().bake()["x2"].equals(D["x2"])
    assert recipe.step_sqrt("x2").prep().bake()["x2"].equals(np.sqrt(D["x2"]))


def test_a_dot_in_an_interaction_is_every_predictor():
    assert sv.recipe("y ~ .", D).step_interact("~ .^2").prep().tidy(1)["terms"].tolist() == ["x1:x2"]


def test_the_outcome_cannot_leak_into_predictors():
    recipe = sv.recipe("x1 ~ x2", D.assign(x1=D["x1"] / 7))
    for leaky in (recipe.step_pca(sv.all_numeric()), recipe.step_interact("~ x1:x2"), recipe.step_poly("x1")):
        with pytest.raises(DataError, match='predictors from the outcome "x1"'):
            leaky.prep()


@pytest.mark.parametrize(
    ("step", "options", "wanted"),
    [
        ("step_downsample", {}, [4, 4, 4]),
        ("step_downsample", {"under_ratio": 2.6}, [10, 6, 4]),
        ("step_upsample", {}, [20, 20, 20]),
        ("step_upsample", {"over_ratio": 0.25}, [20, 6, 5]),
    ],
)
def test_sampling_acts_on_training_rows_only(step, options, wanted):
    labels = pd.Categorical(["a"] * 20 + ["b"] * 6 + ["c"] * 4, ["a", "unused", "b", "c"])
    rows = pd.DataFrame({"x": np.arange(30.0), "y": labels})

    def prepared(seed):
        return getattr(sv.recipe("y ~ x", rows), step)("y", seed=seed, **options).prep()

    baked = prepared(1).bake()
    assert [int((baked["y"] == label).sum()) for label in "abc"] == wanted
    pd.testing.assert_frame_equal(baked, rows.loc[baked.index])
    assert baked["x"].nunique() == (30 if step == "step_upsample" else len(baked))
    assert baked.equals(prepared(1).bake())
    assert not all(baked.equals(prepared(seed).bake()) for seed in range(2, 6))
    pd.testing.assert_frame_equal(prepared(1).bake(rows), rows)


def sparse_rows(rows=60, columns=8):
    rng = np.random.default_rng(5)
    values = rng.integers(1, 5, (rows, columns)) * (
        rng.random((rows, columns)) < np.linspace(0.02, 0.7, columns)
    )
    dense = pd.DataFrame(values.astype(float)).add_prefix("v")
    dense.iloc[3, 4], dense["v1"] = np.nan, 0.0
    return dense, dense.astype(pd.SparseDtype(float, 0.0))


@pytest.mark.filterwarnings("ignore::svmstat.errors.DataWarning")
@pytest.mark.parametrize(
    ("change", "stays_sparse"),
    [
        (lambda r: r.step_scale(ALL).step_range(ALL), True),
        (lambda r: r.step_log(ALL, offset=1).step_sqrt(ALL).step_log(ALL, signed=True), True),
        (lambda r: r.step_YeoJohnson(ALL), True),
        (lambda r: r.step_impute_mean("v4", "v2"), True),
        (lambda r: r.step_impute_median(ALL), True),
        (lambda r: r.step_naomit(ALL).step_zv(ALL), True),
        (lambda r: r.step_nzv(ALL, freq_cut=8).step_corr(ALL, threshold=0.2), True),
        (lambda r: r.step_interact("~ v4*v5*v7"), True),
        (lambda r: r.step_log(ALL, offset=2), False),
        (lambda r: r.step_naomit(ALL).step_pca(ALL), False),
    ],
)
def test_sparse_columns_give_the_dense_answer(change, stays_sparse):
    dense, thin = (change(sv.recipe("~ .", rows)).prep().bake() for rows in sparse_rows())
    assert list(thin.columns) == list(dense.columns)
    np.testing.assert_allclose(thin.to_numpy(), dense.to_numpy(), atol=1e-12)
    assert {isinstance(dtype, pd.SparseDtype) for dtype in thin.dtypes} == {stays_sparse}


def test_components_of_a_large_sparse_block():
    codes = np.repeat(np.arange(160), np.arange(160)).astype(str)
    recipe = sv.recipe("~ g", pd.DataFrame({"g": codes})).step_dummy("g", one_hot=True)
    prepared = recipe.step_pca(ALL, num_comp=3).prep()
    commonest = pd.Series(codes).value_counts().iloc[:3]  # indicators are orthogonal, so each is a component
    np.testing.assert_allclose(prepared.bake(), codes[:, None] == commonest.index.to_numpy(), atol=1e-9)
    shares = prepared.tidy(2, type="variance").query("terms == 'percent variance'")["value"]
    np.testing.assert_allclose(shares, commonest / len(codes) * 100)


def test_limits_are_refused_by_name():
    wide = sv.recipe("~ .", pd.DataFrame(np.eye(3, 11_000)).add_prefix("v"))
    keys = pd.DataFrame({"g": np.arange(50_002).astype(str)})
    some = sv.recipe("~ g", keys.iloc[:11_000]).step_dummy("g")
    for recipe, message in [
        (wide.step_poly(ALL, degree=5), r"step_poly.*55,000 terms"),
        (wide.step_interact("~ all_predictors()^3"), r"step_interact.*limit is 50,000"),
        (wide.step_corr(ALL), r"step_corr.*limit is 10,000"),
        (sv.recipe("~ g", keys).step_dummy("g"), r'step_dummy.*"g" has 50,002 levels'),
        (some.step_normalize(ALL), r"step_normalize.*dense.*step_scale"),
        (some.step_log(ALL, offset=2), r"step_log.*dense.*offset=1"),
        (sv.recipe("y ~ .", D).step_upsample("y", over_ratio=1e9), "step_upsample.*class_weights"),
    ]:
        with pytest.raises(LimitError, match=message):
            recipe.prep()
    for formula in ("*".join("abcdefghijklmnopqrstuvwxyz"), "(a + b)^999999", "a:b + " * 20_000):
        with pytest.raises(LimitError):
            wide.step_interact(formula)


@pytest.mark.parametrize(
    "formula", ["", "~ a", "y ~ a:b", "a:", "(a:b", "a:b)", "log(a):b", "(a+b)^x", "(" * 5000, "`a:b"]
)
def test_bad_interaction_formulas(formula):
    with pytest.raises(ArgumentError, match="a:b"):
        sv.recipe("y ~ .", D).step_interact(formula)


def test_awkward_names_in_interactions():
    rows = pd.DataFrame({"cost ($)": [2.0], "unit price": [3.0], "Sepal.Length": [5.0]})
    baked = sv.recipe("~ .", rows).step_interact("`cost ($)`:unit price : Sepal.Length").prep().bake()
    assert baked["cost ($)_x_unit price_x_Sepal.Length"].tolist() == [30]


@pytest.mark.parametrize(
    ("step", "options"),
    [
        ("step_dummy", {"one_hot": "no"}),
        ("step_novel", {"new_level": 3}),
        ("step_other", {"threshold": 1.5}),
        ("step_poly", {"degree": 2.5}),
        ("step_pca", {"threshold": 90}),
        ("step_log", {"base": 1}),
        ("step_corr", {"method": "rank"}),
        ("step_BoxCox", {"limits": 5}),
        ("step_downsample", {"seed": None}),
    ],
)
def test_bad_options_are_named(step, options):
    with pytest.raises(ArgumentError, match=next(iter(options))):
        getattr(sv.recipe("y ~ .", D), step)("x1", **options)


def test_a_step_needs_a_selection():
    with pytest.raises(ArgumentError, match="selects no columns"):
        sv.recipe("y ~ .", D).step_normalize()


def test_steps_are_tuned():
    iris = sv.load_data("iris")
    recipe = sv.recipe("species ~ .", iris).step_normalize(ALL).step_pca(ALL, num_comp=sv.tune())
    folds = sv.vfold_cv(iris, v=3, seed=1)
    tuned = sv.tune_grid(
        sv.workflow(recipe, sv.svm_linear()), folds, grid={"num_comp": [1, 4]}, metrics=["accuracy"]
    )
    assert tuned.show_best()["num_comp"].tolist() == [4, 1]


def test_pca_of_tall_data_in_tiles_has_lapacks_signs():
    values = np.random.default_rng(0).normal(size=(30_000, 6)) * np.arange(1, 7) + 1
    data = pd.DataFrame(values).add_prefix("x")
    baked = sv.recipe("~ .", data).step_pca(sv.all_predictors(), num_comp=6).prep().bake()
    np.testing.assert_allclose(baked, values @ np.linalg.svd(values, full_matrices=False)[2].T, atol=1e-10)


def test_a_fraction_survives_in_a_column_that_had_none_in_training():
    prepared = sv.recipe("~ .", {"count": [1, 2, 3], "flag": [True, False, True]}).prep()
    assert prepared.bake({"count": [2.5, 4], "flag": [0.5, 1]}).to_numpy().tolist() == [[2.5, 0.5], [4, 1]]
    assert prepared.bake({"count": [2.0], "flag": [1.0]}).dtypes.tolist() == [np.int64, bool]
