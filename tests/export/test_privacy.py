"""Marked ids and texts go through every step, and must not come out in a file or a pickle."""

import pickle
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.errors import collect_warnings
from svmstat.export.model_file import files
from svmstat.preprocessing.recipes import Recipe
from svmstat.sklearn import RecipeTransformer, WorkflowClassifier
from svmstat.workflows.sharing import with_whole_recipe
from tests.export.test_saved_models import assert_r_agrees

pytestmark = pytest.mark.filterwarnings("ignore::svmstat.errors.DataWarning")

NUMBERS, CATEGORIES, IDS = sv.all_numeric_predictors(), sv.all_nominal_predictors(), sv.starts_with("id_")
WORDS = ["good", "bad", "tea", "milk"]


def make_rows(seed, n=80):
    """Each row has secrets of its own: in its label, `id`, `key`, `text`, and for a third of them `shop`."""
    random = np.random.default_rng(seed)
    secrets = [f"secret{seed}n{at}" for at in range(n)]
    shops = np.resize(["north", "south", "?"], n)
    a = random.lognormal(0, 0.6, n)
    return pd.DataFrame(
        {
            "a": a,
            "b": random.normal(size=n),
            "id": secrets,
            "key": secrets,
            "shop": np.where(shops == "?", secrets, shops),
            "text": [
                " ".join([*random.choice(WORDS, 3), own, "the", *random.choice(WORDS, 3)]) for own in secrets
            ],
            "y": np.where(a + random.normal(0, 0.4, n) > 1.2, "yes", "no"),
        },
        index=secrets,
    )


TRAIN = make_rows(1)
ROWS = pd.concat([TRAIN, make_rows(2, 12)], ignore_index=True)
ROWS.loc[[3, 85], ["id", "key", "shop", "text"]] = None


def start(columns):
    return sv.recipe(f"y ~ a + b + {columns}", TRAIN).update_role("key", new_role="id")


def fitted(recipe, spec=None):
    return sv.workflow(recipe, spec or sv.svm_linear()).fit(TRAIN)


def secrets_in(content):
    return set(re.findall(rb"secret\d+n\d+", content))


def assert_private(fit, path):
    """Neither copy holds a secret, and both predict and bake as the fit does, for old, new and missing values."""
    expected, baked = fit.augment(ROWS), fit.prepared.bake(ROWS)  # which also fills every cache
    assert expected["decision"].notna().sum() >= 79
    sv.save(fit, path)
    assert secrets_in(path.read_bytes()) == secrets_in(pickle.dumps(fit)) == set()
    for copy in (sv.load(path), pickle.loads(pickle.dumps(fit))):
        # Without the forgotten columns, sums can run in another order.
        pd.testing.assert_frame_equal(copy.augment(ROWS), expected, rtol=1e-12, atol=1e-13)
        assert list(copy.prepared.bake(ROWS)) == list(baked)
        assert repr(copy) and all(
            "terms" in copy.prepared.tidy(at + 1) for at in range(len(copy.prepared.steps))
        )
        if fit.is_linear:
            pd.testing.assert_frame_equal(copy.tidy("original"), fit.tidy("original"))
    first = path.read_bytes()
    sv.save(sv.load(path), path)
    assert path.read_bytes() == first
    pd.testing.assert_frame_equal(fit.prepared.bake(ROWS), baked)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


ON_NUMBERS = {
    **dict.fromkeys(["normalize", "center", "scale", "range", "impute_mean", "impute_median"], (NUMBERS, {})),
    **dict.fromkeys(["naomit", "zv", "nzv", "YeoJohnson", "BoxCox"], (NUMBERS, {})),
    "corr": (IDS, {"threshold": 0.01}),
    "log": (IDS, {"offset": 1}),
    "sqrt": (IDS, {}),
    "poly": (IDS, {"raw": True}),
    "pca": (IDS, {"prefix": "id_pc"}),
    "interact": ('~ starts_with("id_"):a', {}),
    "rm": (sv.ends_with("1"), {}),
    "downsample": ("y", {}),
    "upsample": ("y", {}),
}
ON_LEVELS = {
    "novel": {},
    "unknown": {},
    "other": {"threshold": 0},
    "impute_mode": {},
    "dummy": {"keep_original_cols": True},
}
ON_WORDS = {
    "stopwords": {},
    "ngram": {"num_tokens": 2, "min_num_tokens": 1},
    "tokenfilter": {"max_tokens": 500},
    "tf": {"keep_original_cols": True, "prefix": "early"},
    "tfidf": {"keep_original_cols": True, "prefix": "early"},
}


def step(recipe, name, columns, options):
    return getattr(recipe, f"step_{name}")(columns, **options)


def test_every_step_has_a_case():
    steps = {name.removeprefix("step_") for name in dir(Recipe) if name.startswith("step_")}
    assert steps == {*ON_NUMBERS, *ON_LEVELS, *ON_WORDS, "tokenize"}


@pytest.mark.parametrize("name", ON_NUMBERS)
def test_indicators_that_pass_a_step_and_are_removed(name, path):
    recipe = step(start("id").step_dummy("id"), name, *ON_NUMBERS[name])
    assert_private(fitted(recipe.step_rm(sv.contains("id_"))), path)


@pytest.mark.parametrize("second", ON_LEVELS)
@pytest.mark.parametrize("first", ON_LEVELS)
def test_an_id_that_passes_steps_and_is_removed(first, second, path):
    recipe = step(start("id"), first, "id", ON_LEVELS[first])
    if first != second:
        recipe = step(recipe, second, "id", ON_LEVELS[second])
    assert_private(fitted(recipe.step_rm(sv.starts_with("id"))), path)


@pytest.mark.parametrize("name", ["novel", "unknown", "other", "impute_mode"])
def test_an_id_that_only_rides_along(name, path):
    assert_private(fitted(step(start("key"), name, "key", ON_LEVELS[name])), path)


def count_common_words(recipe):
    return recipe.step_tokenfilter("text", min_times=3).step_tfidf("text")


@pytest.mark.parametrize("name", ["novel", "unknown", "other", "impute_mode"])
@pytest.mark.parametrize("pairs", [False, True])
def test_a_text_that_is_taken_for_a_category_first(name, pairs, path):
    recipe = (
        step(start("text"), name, CATEGORIES, ON_LEVELS[name]).step_tokenize("text").step_stopwords("text")
    )
    fit = fitted(count_common_words(recipe.step_ngram("text", num_tokens=2) if pairs else recipe))
    assert_private(fit, path)
    assert fit.predict(make_rows(3), "decision").notna().all(axis=None)
    assert (fit.prepared.bake(make_rows(3)).filter(like="tfidf").to_numpy().sum(axis=1) > 0).all()


@pytest.mark.parametrize("name", ON_WORDS)
def test_words_that_a_later_step_drops(name, path):
    recipe = step(start("text").step_tokenize("text"), name, "text", ON_WORDS[name])
    assert_private(fitted(count_common_words(recipe).step_rm(sv.starts_with("early"))), path)


def words():
    return start("text").step_tokenize("text")


COMBINATIONS = {
    "rare levels pooled": start("shop").step_novel("shop").step_other("shop").step_dummy("shop"),
    "filled, then pooled": start("shop").step_impute_mode("shop").step_other("shop").step_dummy("shop"),
    "three rules": start("shop")
    .step_novel("shop")
    .step_unknown("shop")
    .step_other("shop")
    .step_dummy("shop"),
    "rare indicators filtered": start("shop").step_novel("shop").step_dummy("shop").step_nzv(NUMBERS),
    "all indicators filtered": start("id").step_dummy("id").step_normalize(NUMBERS).step_nzv(NUMBERS),
    "named in a warning": start("id").step_dummy("id").step_downsample("y").step_scale(NUMBERS).step_rm(IDS),
    "rare counts filtered": words().step_tf("text").step_scale(NUMBERS).step_nzv(NUMBERS),
    "rare weights filtered": words().step_tfidf("text", norm="none").step_nzv(NUMBERS, unique_cut=20),
    "tokens removed": words().step_tokenfilter("text").step_rm("text"),
}
WITHOUT_TEXT = [name for name, recipe in COMBINATIONS.items() if "text" not in recipe.columns]


@pytest.mark.parametrize("name", COMBINATIONS)
@pytest.mark.parametrize("spec", [sv.svm_linear(), sv.svm_rbf()], ids=["linear", "rbf"])
def test_combinations(name, spec, path):
    assert_private(fitted(COMBINATIONS[name], spec), path)


def test_a_calibrated_fit(path):
    assert_private(sv.calibrate(fitted(COMBINATIONS["rare levels pooled"])), path)


@pytest.mark.parametrize(
    "recipe",
    [
        start("shop")
        .step_dummy("shop")
        .step_nzv(NUMBERS),  # a rare level is scored, and an unseen one is not
        start("shop").step_unknown("shop").step_other("shop").step_dummy("shop"),
        words().step_tfidf("text").step_nzv(NUMBERS, unique_cut=20),  # every word is in its row's total
        count_common_words(words().step_tokenfilter("text").step_ngram("text", num_tokens=2)),
    ],
)
def test_what_changes_a_prediction_is_kept(recipe, path):
    fit = fitted(recipe)
    sv.save(fit, path)
    assert secrets_in(path.read_bytes())
    pd.testing.assert_frame_equal(sv.load(path).augment(ROWS), fit.augment(ROWS), check_exact=True)


def test_a_wide_category_that_is_narrowed_predicts_to_the_last_bit(path):
    rows = make_rows(1, 300)
    recipe = start("shop").step_novel("shop").step_dummy("shop").step_nzv(NUMBERS).step_normalize(NUMBERS)
    fit = sv.workflow(recipe, sv.svm_linear()).fit(rows)
    sv.save(fit, path)
    assert not secrets_in(path.read_bytes()) and sv.load(path).augment(rows).equals(fit.augment(rows))


def test_random_recipes_predict_the_same_once_saved(path):
    random, tried = np.random.default_rng(0), 0
    for _ in range(40):
        recipe = start("shop + text")
        for column in ("shop", "text"):
            for name in random.permutation(["novel", "unknown", "other", "impute_mode"])[
                : random.integers(4)
            ]:
                recipe = step(recipe, name, column, {})
        recipe = recipe.step_dummy("shop", one_hot=bool(random.integers(2))).step_tokenize("text")
        for name in random.permutation(["stopwords", "ngram", "tokenfilter"])[: random.integers(4)]:
            recipe = step(recipe, name, "text", ON_WORDS[name])
        recipe = step(recipe, random.choice(["tf", "tfidf"]), "text", {})
        recipe = recipe.step_rm(sv.matches(f"_.*[{''.join(random.choice(list('123456hwdk'), 4))}]$"))
        fit = fitted(recipe)
        sv.save(fit, path)
        pd.testing.assert_frame_equal(sv.load(path).augment(ROWS), fit.augment(ROWS), rtol=1e-12, atol=1e-13)
        tried += fit.predict(ROWS).notna().any(axis=None)
    assert tried == 40


def test_notes_quote_only_what_the_file_holds_anyway(path):
    note = 'Row "secret1n3" of "a" is odd: "secret1n4", "yes" and "secret1n5". Set mode="regression".'
    sv.save(replace(fitted("y ~ a"), notes=(note,)), path)
    assert sv.load(path).notes == ('Row "..." of "a" is odd: "...", "yes" and "...". Set mode="regression".',)


def test_saving_an_old_file_again_cleans_it(path, monkeypatch):
    fit = fitted(start("id").step_novel("id").step_rm("id"))
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(files, "without_data", lambda fit: fit)
        sv.save(fit, path)
    assert len(secrets_in(path.read_bytes())) == len(TRAIN)
    assert_private(sv.load(path), path)


@pytest.mark.parametrize("name", COMBINATIONS)
def test_pickles_of_recipes_and_of_scikit_learn_wrappers(name):
    recipe, X = COMBINATIONS[name], TRAIN.drop(columns="y")
    workflow, prepared = sv.workflow(recipe, sv.svm_linear()), recipe.prep()
    with_key = recipe.step_novel("key")
    transformer = RecipeTransformer(with_key).fit(X, TRAIN["y"])
    classifier = WorkflowClassifier(workflow.add_recipe(with_key)).fit(X, TRAIN["y"])
    content = pickle.dumps((prepared, transformer, classifier, recipe, workflow))
    assert secrets_in(content) == set()
    copies = pickle.loads(content)
    for ours, theirs in zip(copies[0].bake(ROWS).items(), prepared.bake(ROWS).items(), strict=True):
        assert ours[0] == theirs[0]
        pd.testing.assert_series_equal(*(pd.Series(np.asarray(own[1])) for own in (ours, theirs)))
    assert abs(copies[1].transform(X) - transformer.transform(X)).max() < 1e-12
    assert (copies[2].predict(X) == classifier.predict(X)).all()
    assert len(prepared.bake()) > 0  # the original keeps its rows


@pytest.mark.parametrize("name", WITHOUT_TEXT)
def test_sql_and_r_predict_from_what_is_left(r_session, sqlite, name, path):
    sv.save(fitted(COMBINATIONS[name]), path)
    sqlite.check(sv.load(path), ROWS)
    assert_r_agrees(r_session, path, ROWS)


@pytest.mark.parametrize("name", [name for name in WITHOUT_TEXT if name != "named in a warning"])
def test_the_training_data_bring_back_what_was_forgotten(name, path):
    fit = fitted(COMBINATIONS[name])
    sv.save(fit, path)
    assert sv.to_r(with_whole_recipe(sv.load(path), TRAIN), TRAIN) == sv.to_r(fit)


def test_steps_that_learn_something_else_do_not_replace_those_of_the_file(path):
    sv.save(fitted(COMBINATIONS["all indicators filtered"]), path)
    loaded = sv.load(path)
    assert with_whole_recipe(loaded, make_rows(5)) is loaded


def test_a_fit_imported_from_r(r_session, tmp_path, path):
    code = """
        suppressMessages({library(recipes); library(parsnip); library(workflows)})
        rows$y <- factor(rows$y)
        steps <- recipe(y ~ a + b + id + shop, rows) |> step_novel(id, shop) |> step_other(shop) |>
          step_dummy(all_nominal_predictors()) |> step_nzv(all_predictors())
        saveRDS(fit(workflow(steps, svm_linear(mode = "classification")), rows), file)
    """
    r_session.evaluate(code, rows=TRAIN.reset_index(drop=True), file=str(tmp_path / "fit.rds"))
    with collect_warnings():
        assert_private(sv.from_r(tmp_path / "fit.rds", TRAIN), path)
