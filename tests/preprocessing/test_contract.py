"""What every step must do. A new step fails here until it has a case."""

import inspect
import pickle
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.errors import ArgumentError, ColumnError, DataError, collect_warnings
from svmstat.preprocessing.recipes import Recipe

pytestmark = pytest.mark.filterwarnings("error")


def make_rows(seed, count):
    rng = np.random.default_rng(seed)
    a = rng.lognormal(0, 0.6, count)
    words = ["the", "good", "bad", "tea", "and", "milk"]
    return pd.DataFrame(
        {
            "key": [f"private{seed}x{at}" for at in range(count)],
            "a": a,
            "b": a + rng.lognormal(0, 0.3, count),
            "c": rng.normal(size=count),
            "g": rng.permutation(np.resize(list("ppppqqqrrs"), count)),
            "text": [" ".join(rng.choice(words, 7)) for _ in range(count)],
            "y": np.where(a + rng.normal(0, 0.4, count) > 1.3, "yes", "no"),
        },
        index=np.arange(count)[::-1] * 10,
    )


TRAIN, NEW = make_rows(1, 60), make_rows(2, 10)


class Case(NamedTuple):
    columns: tuple
    tidy: str
    options: dict | None = None
    tokens: bool = False


CASES = {
    "normalize": Case(("a", "b"), "terms statistic value"),
    "center": Case(("a",), "terms value"),
    "scale": Case(("a",), "terms value", {"factor": 2}),
    "range": Case(("a",), "terms min max", {"min": -1, "max": 2, "clipping": False}),
    "dummy": Case(("g",), "terms columns", {"one_hot": True}),
    "novel": Case(("g",), "terms value", {"new_level": "fresh"}),
    "unknown": Case(("g",), "terms value", {"new_level": "none"}),
    "other": Case(("g",), "terms retained", {"threshold": 0.25, "other": "rest"}),
    "impute_mean": Case(("a",), "terms value", {"trim": 0.1}),
    "impute_median": Case(("a",), "terms value"),
    "impute_mode": Case(("g",), "terms value"),
    "naomit": Case(("a", "g"), "terms"),
    "zv": Case(("a", "g"), "terms"),
    "nzv": Case(("a", "g"), "terms", {"freq_cut": 1.1, "unique_cut": 20}),
    "corr": Case(("a", "b", "c"), "terms", {"threshold": 0.5, "method": "spearman"}),
    "rm": Case(("a",), "terms"),
    "log": Case(("a",), "terms base", {"base": 2, "offset": 1}),
    "sqrt": Case(("a",), "terms"),
    "BoxCox": Case(("a",), "terms value", {"limits": (-2, 2)}),
    "YeoJohnson": Case(("a", "c"), "terms value", {"num_unique": 6}),
    "poly": Case(("a",), "terms degree", {"degree": 3}),
    "interact": Case(("~ a:(b + c)",), "terms", {"sep": "_by_"}),
    "pca": Case(("a", "b", "c"), "terms value component", {"num_comp": 2}),
    "downsample": Case(("y",), "terms", {"under_ratio": 1.2, "seed": 3}),
    "upsample": Case(("y",), "terms", {"over_ratio": 0.9, "seed": 3}),
    "tokenize": Case(("text",), "terms value"),
    "stopwords": Case(("text",), "terms value keep", {"custom_stopword_source": ["tea"]}, True),
    "ngram": Case(("text",), "terms", {"num_tokens": 2, "min_num_tokens": 1}, True),
    "tokenfilter": Case(("text",), "terms value", {"max_tokens": 4}, True),
    "tf": Case(("text",), "terms value", {"weight_scheme": "binary"}, True),
    "tfidf": Case(("text",), "terms token weight", {"norm": "l2"}, True),
}
STEPS = sorted(name.removeprefix("step_") for name in dir(Recipe) if name.startswith("step_"))
every_step = pytest.mark.parametrize("name", STEPS)


def start(name):
    is_text = CASES[name].tokens or name == "tokenize"
    recipe = sv.recipe("y ~ . - g" if is_text else "y ~ . - text", TRAIN).update_role("key", new_role="id")
    return recipe.step_tokenize("text") if CASES[name].tokens else recipe


def with_step(name, *columns, **options):
    case = CASES[name]
    return getattr(start(name), f"step_{name}")(*columns or case.columns, **(case.options or {}) | options)


def fitted(name):
    recipe = with_step(name)
    if "text" in recipe.prep().bake().columns:
        recipe = recipe.step_tf("text")
    return sv.workflow(recipe.step_dummy(sv.all_nominal_predictors()), sv.svm_linear()).fit(TRAIN)


def assert_same(left, right):
    assert list(left.columns) == list(right.columns)
    assert left.index.equals(right.index)
    for name in left.columns:
        if left[name].dtype.kind == "f":  # BLAS may sum one row in another order than many
            np.testing.assert_allclose(
                np.asarray(left[name]), np.asarray(right[name]), rtol=1e-13, atol=1e-15
            )
        else:
            assert left[name].tolist() == right[name].tolist()


def test_every_step_has_a_case():
    assert sorted(CASES) == STEPS


@every_step
def test_options_are_the_methods_arguments(name):
    step, method = with_step(name, id="mine").steps[-1], getattr(Recipe, f"step_{name}")
    arguments = set(inspect.signature(method).parameters) - {"self", "columns", "id"}
    assert (step.name, step.id, set(step.options())) == (name, "mine", arguments)
    for option, value in (CASES[name].options or {}).items():
        assert step.options()[option] == (tuple(value) if isinstance(value, list) else value)
    assert method.__doc__
    assert repr(step).startswith(f"step_{name}(")


@every_step
def test_tidy_and_printing(name):
    recipe = with_step(name, id="mine")
    prepared = recipe.prep()
    assert list(prepared.tidy(id="mine").columns) == CASES[name].tidy.split()
    assert f"step_{name}" in repr(prepared)
    assert f"step_{name}" in repr(recipe)


@every_step
def test_an_empty_selection_changes_nothing(name):
    nothing = "~ starts_with('zz'):a" if name == "interact" else sv.starts_with("zz")
    prepared = with_step(name, nothing).prep()
    assert_same(prepared.bake(NEW), start(name).prep().bake(NEW))
    assert prepared.tidy(len(prepared.steps)).empty


@every_step
def test_each_row_is_baked_alone(name):
    before = TRAIN.copy(), NEW.copy()
    prepared = with_step(name).prep()
    whole = prepared.bake(NEW)
    assert whole.index.equals(NEW.index)
    for rows in (slice(3, 4), slice(0, 0)):
        assert_same(prepared.bake(NEW.iloc[rows]), whole.iloc[rows])
    assert_same(
        prepared.bake(NEW[NEW.columns[::-1]].drop(columns=["y", "key"])), whole.drop(columns=["y", "key"])
    )
    pd.testing.assert_frame_equal(TRAIN, before[0])
    pd.testing.assert_frame_equal(NEW, before[1])


@every_step
def test_one_training_row_works_or_is_explained(name):
    with collect_warnings():
        try:
            assert len(with_step(name).prep(TRAIN.iloc[:1]).bake(NEW)) == len(NEW)
        except DataError as error:
            assert name == "poly"
            assert "Lower the degree" in str(error)


@every_step
def test_absent_columns_are_named(name):
    with pytest.raises(ColumnError, match=rf'step_{name} \(step \d\).*"absent"'):
        with_step(name, "~ a:absent" if name == "interact" else "absent").prep()
    with pytest.raises(ColumnError, match='"a"'):
        with_step(name).prep().bake(NEW.drop(columns="a"))


@every_step
def test_the_wrong_kind_of_column_is_named(name):
    accepts = with_step(name).steps[-1].accepts
    if accepts is None:
        assert len(with_step(name, "a", "y", "key").prep().bake()) == len(TRAIN)
        return
    wrong = "g" if "double" in accepts else "a"
    with pytest.raises(DataError, match=f'step_{name}.*"{wrong}"'):
        with_step(name, "~ a:g" if name == "interact" else wrong).prep()


@every_step
def test_any_option_may_be_tuned(name):
    recipe = with_step(name)
    for option in recipe.steps[-1].options():
        step = replace(recipe.steps[-1], **{option: sv.tune()})
        with pytest.raises(ArgumentError, match=f'"{option}" is marked tune'):
            start(name).add_step(step).prep()
        if option != "terms":
            assert with_step(name, **{option: sv.tune()}).steps[-1] == step


@every_step
def test_saved_fits_predict_the_same_and_hold_no_rows(name, tmp_path):
    fit = fitted(name)
    sv.save(fit, tmp_path / "fit.json")
    pickled = pickle.dumps(fit)
    for copy in (sv.load(tmp_path / "fit.json"), pickle.loads(pickled)):
        pd.testing.assert_frame_equal(copy.augment(NEW), fit.augment(NEW), check_exact=True)
        assert copy.recipe.steps == fit.recipe.steps
    for saved in (pickled, (tmp_path / "fit.json").read_bytes()):
        assert b"private" not in saved
        assert TRAIN["text"].iloc[0].encode() not in saved


@every_step
def test_the_boundary_is_the_fit(name):
    fit = fitted(name)
    np.testing.assert_allclose(fit.boundary().decision(NEW), fit.augment(NEW)["decision"], atol=1e-10)


@every_step
def test_a_missing_value_gives_a_missing_prediction_unless_it_is_filled(name):
    column = next((own for own in ("text", "g") if own in CASES[name].columns), "a")
    new = NEW.assign(**{column: NEW[column].where(NEW.index != 20)})
    handled = name.startswith("impute") or name in ("unknown", "rm", "nzv")
    if name == "corr":
        handled = "a" in with_step(name).prep().tidy(1)["terms"].tolist()
    assert fitted(name).predict(new)["pred_class"].isna().tolist() == [
        at == 20 and not handled for at in NEW.index
    ]


@every_step
def test_r_agrees_with_the_translated_step(name, r_session):
    result = sv.check_parity(fitted(name), TRAIN)
    assert result.passed, result
