"""The text steps, against scikit-learn's vectorizer and hand calculations."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer

import svmstat as sv
from svmstat.errors import ArgumentError, DataError, LimitError
from svmstat.preprocessing import tokenizer
from svmstat.preprocessing.transforms import expansion
from svmstat.preprocessing.transforms import text as text_transforms

SMALL = ["b a b", "c b", "", "a b c c c"]
COUNTS = np.array([[1, 2, 0], [0, 1, 1], [0, 0, 0], [1, 1, 3]])
SHARES = COUNTS / [[3], [2], [1], [5]]
IDF = np.log(1 + 4 / np.array([2, 3, 2]))


def tokenized(texts):
    return sv.recipe("~ t", pd.DataFrame({"t": texts})).step_tokenize("t")


def words(recipe):
    return [None if row is pd.NA else list(row) for row in recipe.prep().bake()["t"]]


def random_texts(seed, count):
    rng = np.random.default_rng(seed)
    known = [f"w{at}" for at in range(25)]
    return [" ".join(rng.choice(known, rng.integers(0, 9))) for _ in range(count)]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Don't, DON’T; 'dont'", ["don't", "don't", "dont"]),
        ("$29.95 for 1,000 (well-made)", ["29.95", "for", "1,000", "well", "made"]),
        ("cafe\u0301 CAFÉ Größe", ["café", "café", "größe"]),
        ("Привет,мир\r\nΓειά", ["привет", "мир", "γειά"]),
        ("नमस्ते दुनिया।", ["नमस्ते", "दुनिया"]),
        ("東京のホテルwifi", ["東", "京", "の", "ホテルwifi"]),
        ("good❤️\u3000day", ["good", "day"]),
        (" ... ", []),
    ],
)
def test_words(text, wanted):
    assert words(tokenized([text, None, text])) == [wanted, None, wanted]


@pytest.mark.parametrize("lengths", [(1, 1), (1, 2), (2, 3), (3, 3)])
def test_counts_match_scikit_learn(lengths, monkeypatch):
    monkeypatch.setattr(tokenizer, "_TEXTS_AT_ONCE", 17)
    monkeypatch.setattr(tokenizer, "_PIECES_AT_ONCE", 7)
    train, new = random_texts(1, 150), [*random_texts(2, 40), "w1 unseen w2 w3"]
    recipe = tokenized(train).step_ngram("t", min_num_tokens=lengths[0], num_tokens=lengths[1], delim=" ")
    table = recipe.step_tf("t").prep().bake_table(pd.DataFrame({"t": new}))
    theirs = CountVectorizer(ngram_range=lengths).fit(train)
    assert list(table.names) == [f"tf_t_{word}" for word in theirs.get_feature_names_out()]
    assert (table.matrix(table.names) != theirs.transform(new)).nnz == 0


def test_ngrams_keep_their_order_and_stay_inside_a_text():
    recipe = tokenized(["a b c", None, "d", "a_b"]).step_ngram("t", num_tokens=2, min_num_tokens=1)
    assert words(recipe) == [["a", "b", "c", "a_b", "b_c"], None, ["d"], ["a_b"]]
    assert recipe.step_naomit("t").step_tf("t").prep().bake()["tf_t_a_b"].tolist() == [1, 0, 1]
    assert words(tokenized(["a b c"]).step_ngram("t", num_tokens=2)) == [["a_b", "b_c"]]


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({}, COUNTS),
        ({"weight_scheme": "binary"}, COUNTS > 0),
        ({"weight_scheme": "term frequency"}, SHARES),
        ({"weight_scheme": "log normalization"}, np.log(1 + COUNTS)),
        ({"weight_scheme": "double normalization", "weight": 0.4}, 0.4 + 0.4 * COUNTS / [[2], [1], [1], [3]]),
        ({"vocabulary": ["c", "z", "a"]}, np.c_[COUNTS[:, 2], np.zeros(4), COUNTS[:, 0]]),
    ],
)
def test_tf(options, wanted):
    np.testing.assert_allclose(tokenized(SMALL).step_tf("t", **options).prep().bake().to_numpy(), wanted)


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({}, SHARES * IDF),
        ({"norm": "l2"}, COUNTS / np.sqrt([[5], [2], [1], [11]]) * IDF),
        ({"norm": "none", "smooth_idf": False}, COUNTS * np.log([2, 4 / 3, 2])),
        ({"norm": "none", "sublinear_tf": True}, (COUNTS > 0) * (1 + np.log(np.maximum(COUNTS, 1))) * IDF),
        ({"norm": "none", "vocabulary": ["z", "b"]}, np.c_[np.zeros(4), COUNTS[:, 1] * IDF[1]]),
    ],
)
def test_tfidf(options, wanted):
    np.testing.assert_allclose(tokenized(SMALL).step_tfidf("t", **options).prep().bake().to_numpy(), wanted)


def test_new_texts_use_the_training_weights():
    prepared = tokenized(SMALL).step_tfidf("t").prep()
    assert prepared.tidy(2).to_dict("list") == {
        "terms": ["t"] * 3,
        "token": list("abc"),
        "weight": pytest.approx(IDF),
    }
    baked = prepared.bake(pd.DataFrame({"t": ["a unseen c", "unseen", None]}))
    np.testing.assert_allclose(baked.to_numpy(), [IDF * [0.5, 0, 0.5], [0, 0, 0], [np.nan] * 3])


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({"max_tokens": 1}, "b"),  # b and c tie
        ({"max_tokens": np.inf, "max_times": np.inf}, "abc"),
        ({"min_times": 4}, "bc"),
        ({"max_times": 2}, "a"),
        ({"percentage": True, "min_times": 0.3}, "bc"),
    ],
)
def test_tokenfilter(options, wanted):
    prepared = tokenized(SMALL).step_tokenfilter("t", **options).step_tf("t").prep()
    assert list(prepared.bake().columns) == [f"tf_t_{word}" for word in wanted]
    assert prepared.tidy(2)["value"].tolist() == [3]


def test_stopwords():
    recipe = tokenized(["The tea isn't hot, and it's mine"])
    assert words(recipe.step_stopwords("t")) == [["tea", "hot"]]
    assert words(recipe.step_stopwords("t", custom_stopword_source={"Tea", "the"}, keep=True)) == [
        ["the", "tea"]
    ]


def labelled(count=200):
    texts = [f"{text} {'great' if at % 2 else 'awful'}" for at, text in enumerate(random_texts(3, count))]
    return pd.DataFrame({"t": texts, "x": np.cos(np.arange(count)), "y": ["no", "yes"] * (count // 2)})


def test_weights_stay_bound_to_their_words_and_the_design_stays_sparse():
    rows = labelled()
    recipe = sv.recipe("y ~ .", rows).step_tokenize("t").step_tfidf("t").step_rm("tfidf_t_w1")
    fit = sv.workflow(
        recipe.step_sqrt(sv.starts_with("tfidf")).step_scale(sv.all_predictors()), sv.svm_linear()
    ).fit(rows)
    weights = fit.boundary().weights
    assert (weights.idxmax(), weights.idxmin()) == ("sqrt(tfidf_t_great)", "sqrt(tfidf_t_awful)")
    assert fit.design(rows).X.nnz < 0.3 * len(rows) * len(weights)


def test_only_the_training_rows_give_words():
    rows = labelled()
    rows.loc[0, "t"], rows.loc[0, "x"], rows.loc[1, "t"] = "secret", np.nan, None
    for first, second in (("step_naomit", "step_tokenize"), ("step_tokenize", "step_naomit")):
        recipe = sv.recipe("y ~ .", rows)
        for step in (first, second):
            recipe = getattr(recipe, step)("t" if step == "step_tokenize" else ["t", "x"])
        baked = recipe.step_tf("t").prep().bake()
        assert (len(baked), "tf_t_secret" in baked) == (198, False)


def test_many_missing_texts_stay_sparse_and_missing(monkeypatch):
    monkeypatch.setattr(expansion, "_MOST_MISSING_CELLS", 0)
    rows = labelled()
    recipe = sv.recipe("y ~ t", rows).step_tokenize("t").step_tf("t").step_rm("tf_t_awful", "tf_t_great")
    fit = sv.workflow(recipe, sv.svm_linear()).fit(rows)
    new = pd.DataFrame({"t": [None, "", None]})
    assert fit.prepared.bake_table(new).matrix(fit.model.terms).nnz == 2
    assert fit.predict(new)["pred_class"].isna().tolist() == [True, False, True]


def test_a_constant_column_of_tokens_is_removed():
    assert tokenized(["A b", "a, b", None]).step_zv("t").prep().bake().columns.empty
    assert not tokenized(["a b", "b a"]).step_zv("t").prep().bake().columns.empty


def test_mistakes_are_named(monkeypatch):
    with pytest.raises(DataError, match='"t" has 1 missing text'):
        tokenized(["a", None]).step_tfidf("t").prep()
    with pytest.raises(DataError, match="step_tokenize"):
        sv.recipe("y ~ t", labelled()).step_tf("t").prep()
    with pytest.raises(DataError, match='"t" has no tokens left'):
        tokenized(["the", "and"]).step_stopwords("t").step_tf("t").prep()
    with pytest.raises(ArgumentError, match="num_tokens=11"):
        tokenized(SMALL).step_ngram("t", num_tokens=11)
    with pytest.raises(ArgumentError, match="min_times=5"):
        tokenized(SMALL).step_tokenfilter("t", min_times=5, percentage=True)
    monkeypatch.setattr(text_transforms, "MAX_WORDS", 3)
    with pytest.raises(LimitError, match=r"step_ngram.*limit is 3"):
        tokenized(SMALL).step_ngram("t").prep()
