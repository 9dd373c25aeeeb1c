"""The fits behind ``saved/``. Run this file to add any that have no file yet; it never replaces one.

Those files stand for models that users have saved, so every later release must load them as they are.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import svmstat as sv
from svmstat.export.model_file.files import FORMAT_VERSION

SAVED = Path(__file__).with_name("saved")
FOLDER = SAVED / f"version_{FORMAT_VERSION}"
NEW_ROWS = SAVED / "version_1" / "new_rows.csv"
WORDS = ["the", "good", "bad", "very", "film", "not", "süß", "plot"]


def make_rows(n, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "a": random.lognormal(size=n).round(2) + 0.01,
            "b": random.normal(1, 2, n).round(2),
            "c": random.uniform(1, 9, n).round(2),
            "gappy": np.where(np.arange(n) % 7 == 3, np.nan, random.normal(size=n).round(2)),
            "constant": 1.0,
            "flag": random.random(n) < 0.5,
            "group": random.choice(["x y", "007", "é", "rare", None], n, p=[0.3, 0.3, 0.2, 0.05, 0.15]),
            "size": pd.Categorical(random.choice(["S", "M", "L"], n), ["S", "M", "L"], ordered=True),
            "text": [" ".join(random.choice(WORDS, 5)) for _ in range(n)],
        }
    )
    score = np.log(frame["a"]) + frame["b"] / 2 + random.normal(size=n)
    return frame.assign(
        amount=np.exp(score / 3).round(2),
        two=(score > 0.8).astype(int),
        three=pd.cut(score, [-99, 0, 1.3, 99], labels=["low", "Mid", "=high"]).astype(str),
    )


def new_rows():
    """Rows to predict, with a missing number and an unseen level. The file keeps them fixed."""
    rows = make_rows(10, 2).drop(columns=["amount", "two", "three"])
    return rows.assign(b=rows["b"].mask(rows.index == 1), group=rows["group"].mask(rows.index == 2, "unseen"))


def make_fits():
    data = make_rows(40, 1)
    numeric, nominal = sv.all_numeric_predictors(), sv.all_nominal_predictors()

    def recipe(formula):
        return sv.recipe(formula, data)

    def fit(preprocessor, spec):
        return sv.workflow(preprocessor, spec).fit(data)

    categories = (
        recipe("two ~ a + gappy + group + size")
        .step_impute_mean("gappy")
        .step_novel("group")
        .step_unknown("group")
        .step_dummy(nominal)
        .step_zv(numeric)
        .step_normalize(numeric)
    )
    features = (
        recipe("three ~ a + b + c + flag")
        .step_BoxCox("a")
        .step_YeoJohnson("b")
        .step_interact("~ a:b + a:b:c")
        .step_poly("c", degree=3)
        .step_poly("b", raw=True)
        .step_center(numeric)
        .step_scale(numeric, factor=2)
        .step_pca(sv.starts_with("c_") | sv.contains("_x_"), num_comp=2)
    )
    filtered = (
        recipe("three ~ a + b + c + gappy + constant + group")
        .step_naomit("gappy")
        .step_rm("gappy")
        .step_nzv(sv.all_predictors())
        .step_corr(numeric, threshold=0.5)
        .step_impute_mode("group")
        .step_other("group", threshold=0.2)
        .step_dummy("group", one_hot=True)
    )
    outcome = (
        recipe("amount ~ a + b + c + gappy")
        .step_impute_median("gappy")
        .step_log("a", "amount", base=2, offset=1)
        .step_log("b", signed=True)
        .step_sqrt("c")
        .step_range(sv.all_numeric(), min=-1)
    )
    factors = recipe("three ~ flag + a + group + size").step_unknown("group")  # the first factor is logical
    words = recipe("two ~ text").step_tokenize("text").step_stopwords("text")
    pairs = words.step_ngram("text", num_tokens=2, min_num_tokens=1).step_tokenfilter("text", max_tokens=12)
    rare_words = words.step_tf("text", vocabulary=["good", "bad", *(f"absent{at}" for at in range(100))])
    return {
        "linear_binary": fit(categories, sv.svm_linear(class_weights={1: 2})),
        "linear_multiclass": fit(features, sv.svm_linear(cost=0.5)),
        "linear_pairwise": fit("three ~ a + b", sv.svm_linear().set_engine("kernlab")),
        "linear_crammer_singer": fit("three ~ a + b", sv.svm_linear(multiclass="crammer_singer")),
        "linear_regression": fit(outcome, sv.svm_linear()),
        "linear_calibrated": sv.calibrate(fit(recipe("two ~ a + b").step_upsample("two"), sv.svm_linear())),
        "linear_text": fit(pairs.step_tfidf("text"), sv.svm_linear(penalty="l1", cost=10)),
        "rbf_multiclass": fit(filtered, sv.svm_rbf()),
        "rbf_calibrated": sv.calibrate(fit("three ~ a + b", sv.svm_rbf()), v=3),
        "rbf_sparse": fit(rare_words, sv.svm_rbf(scaled=False)),
        "poly_regression": fit(recipe("amount ~ a + b").step_YeoJohnson("amount"), sv.svm_poly(degree=2)),
        "sigmoid_binary": fit(recipe("two ~ a + b").step_downsample("two"), sv.svm_sigmoid(scale_factor=0.2)),
        "logistic": fit("two ~ a + b + size", sv.logistic_reg()),
        "linear_factors": fit(factors, sv.svm_linear().set_engine("kernlab")),
        "rbf_factors": fit("amount ~ size + a + flag", sv.svm_rbf()),
        "least_squares": fit(recipe("amount ~ a + b").step_BoxCox("amount"), sv.linear_reg()),
    }


def read_new_rows():
    return pd.read_csv(NEW_ROWS, dtype={"group": str})


def predictions(fit, rows):
    """Every column that a fit adds, as JSON values."""
    added = fit.augment(rows).drop(columns=rows.columns).astype(object)
    return added.where(added.notna(), None).to_dict("list")


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    if not NEW_ROWS.exists():
        new_rows().to_csv(NEW_ROWS, index=False)
    for name, one in make_fits().items():
        if not (path := FOLDER / f"{name}.json").exists():
            sv.save(one, path)
            expected = json.dumps(predictions(one, read_new_rows()))
            path.with_suffix(".expected").write_text(expected + "\n", encoding="utf-8")
