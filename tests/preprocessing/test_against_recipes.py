"""Each step beside R's recipes: the baked training rows, baked new rows, and tidy()."""

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.preprocessing.steps.categories import syntactic

pytestmark = pytest.mark.filterwarnings("ignore::svmstat.errors.DataWarning")

NUMBERS, CATEGORIES, ALL = sv.all_numeric_predictors(), sv.all_nominal_predictors(), sv.all_predictors()
LEVELS = ["b b", "Alpha", "alpha", "1st", "TRUE", "été", "_z"]


def make_rows(seed, count):
    rng = np.random.default_rng(seed)
    a, b = rng.lognormal(1, 0.7, count), rng.normal(0, 2, count) + rng.exponential(2, count)
    gappy = np.where(np.arange(count) % 7 == 3, np.nan, a + rng.normal(0, 0.5, count))
    return pd.DataFrame(
        {
            "a": a,
            "b": b,
            "c": rng.normal(2000, 10, count),
            "near": b + rng.normal(0, 1, count),
            "gappy": gappy,
            "whole": pd.array(np.where(np.isnan(gappy), None, rng.integers(0, 9, count)), dtype="Int64"),
            "rare": (np.arange(count) < 4) * 1.0,
            "edge": (np.arange(count) < 5) * 1.0,
            "flat": 0.1,
            "g": rng.choice(LEVELS, count, p=[0.4, 0.2, 0.15, 0.1, 0.07, 0.04, 0.04]),
            "h": pd.Categorical(rng.choice(["v", "u", None], count, p=[0.2, 0.7, 0.1]), ["v", "unused", "u"]),
            "o": pd.Categorical(
                rng.integers(0, 12, count).astype(str), list(map(str, range(12))), ordered=True
            ),
            "wide": pd.Categorical(rng.integers(0, 40, count).astype(str), list(map(str, range(40)))),
            "y": rng.lognormal(0, 1, count),
        }
    )


TRAIN, NEW = make_rows(1, 100), make_rows(2, 15)
NEW.loc[0, "g"], NEW.loc[1, "g"], NEW.loc[2, "b"], NEW.loc[4, "wide"] = "unseen", None, 40.0, None
FOUR = ("a", "b", "c", "near")

CASES = {
    "step_normalize(b, gappy, a, y)": lambda r: r.step_normalize("b", "gappy", "a", "y"),
    "step_center(all_numeric())": lambda r: r.step_center(sv.all_numeric()),
    "step_scale(a, whole, factor = 2)": lambda r: r.step_scale("a", "whole", factor=2),
    "step_range(a, b, min = -1, max = 3)": lambda r: r.step_range("a", "b", min=-1, max=3),
    "step_range(b, clipping = FALSE)": lambda r: r.step_range("b", clipping=False),
    "step_dummy(all_nominal_predictors())": lambda r: r.step_dummy(CATEGORIES),
    "step_dummy(wide, o, g, one_hot = TRUE)": lambda r: r.step_dummy("wide", "o", "g", one_hot=True),
    "step_dummy(h, keep_original_cols = TRUE) |> step_rm(h)": lambda r: r.step_dummy(
        "h", keep_original_cols=True
    ).step_rm("h"),
    "step_novel(g, o) |> step_dummy(g, o)": lambda r: r.step_novel("g", "o").step_dummy("g", "o"),
    "step_unknown(g, h, new_level = 'none') |> step_dummy(g, h)": lambda r: r.step_unknown(
        "g", "h", new_level="none"
    ).step_dummy("g", "h"),
    "step_unknown(g) |> step_novel(g) |> step_dummy(g)": lambda r: (
        r.step_unknown("g").step_novel("g").step_dummy("g")
    ),
    "step_other(g, h, o) |> step_dummy(g, h, o)": lambda r: r.step_other("g", "h", "o").step_dummy(
        "g", "h", "o"
    ),
    "step_other(g, threshold = 12, other = 'rest')": lambda r: r.step_other("g", threshold=12, other="rest"),
    "step_other(g, threshold = 0.9)": lambda r: r.step_other("g", threshold=0.9),
    "step_other(g, threshold = 0) |> step_dummy(g)": lambda r: r.step_other("g", threshold=0).step_dummy("g"),
    "step_impute_mean(gappy, whole, a)": lambda r: r.step_impute_mean("gappy", "whole", "a"),
    "step_impute_mean(gappy, trim = 0.2)": lambda r: r.step_impute_mean("gappy", trim=0.2),
    "step_impute_mean(gappy, trim = 0.5)": lambda r: r.step_impute_mean("gappy", trim=0.5),
    "step_impute_median(whole, gappy)": lambda r: r.step_impute_median("whole", "gappy"),
    "step_impute_mode(h)": lambda r: r.step_impute_mode("h"),
    "step_naomit(gappy, h) |> step_center(a)": lambda r: r.step_naomit("gappy", "h").step_center("a"),
    "step_rm(starts_with('g'), a)": lambda r: r.step_rm(sv.starts_with("g"), "a"),
    "step_zv(all_predictors())": lambda r: r.step_zv(ALL),
    "step_nzv(all_predictors())": lambda r: r.step_nzv(ALL),
    "step_nzv(all_predictors(), freq_cut = 2, unique_cut = 3)": lambda r: r.step_nzv(
        ALL, freq_cut=2, unique_cut=3
    ),
    "step_dummy(wide) |> step_nzv(all_predictors())": lambda r: r.step_dummy("wide").step_nzv(ALL),
    "step_corr(all_numeric_predictors(), threshold = 0.8)": lambda r: r.step_corr(NUMBERS, threshold=0.8),
    "step_corr(a, b, c, near, flat, threshold = 0.05)": lambda r: r.step_corr(*FOUR, "flat", threshold=0.05),
    "step_corr(b, near, threshold = 0.5)": lambda r: r.step_corr("b", "near", threshold=0.5),
    "step_corr(all_numeric(), threshold = 0.15, method = 'spearman')": lambda r: r.step_corr(
        sv.all_numeric(), threshold=0.15, method="spearman"
    ),
    "step_corr(all_numeric(), threshold = 0.1, method = 'kendall')": lambda r: r.step_corr(
        sv.all_numeric(), threshold=0.1, method="kendall"
    ),
    "step_corr(all_numeric(), threshold = 0.15, use = 'complete.obs')": lambda r: r.step_corr(
        sv.all_numeric(), threshold=0.15, use="complete.obs"
    ),
    "step_corr(all_numeric(), threshold = 0.15, use = 'everything')": lambda r: r.step_corr(
        sv.all_numeric(), threshold=0.15, use="everything"
    ),
    "step_log(a, y)": lambda r: r.step_log("a", "y"),
    "step_log(whole, base = 10, offset = 1)": lambda r: r.step_log("whole", base=10, offset=1),
    "step_log(b, base = 2, signed = TRUE)": lambda r: r.step_log("b", base=2, signed=True),
    "step_sqrt(whole, a)": lambda r: r.step_sqrt("whole", "a"),
    "step_BoxCox(a, b, c, y, flat)": lambda r: r.step_BoxCox("a", "b", "c", "y", "flat"),
    "step_BoxCox(a, y, limits = c(-1, 2))": lambda r: r.step_BoxCox("a", "y", limits=(-1, 2)),
    "step_YeoJohnson(a, b, gappy, whole, rare)": lambda r: r.step_YeoJohnson(
        "a", "b", "gappy", "whole", "rare"
    ),
    "step_poly(b, a)": lambda r: r.step_poly("b", "a"),
    "step_poly(c, degree = 10, keep_original_cols = TRUE)": lambda r: r.step_poly(
        "c", degree=10, keep_original_cols=True
    ),
    "step_poly(a, degree = 3, options = list(raw = TRUE))": lambda r: r.step_poly("a", degree=3, raw=True),
    "step_interact(~ b:a + gappy:b, sep = '.', keep_original_cols = FALSE)": lambda r: r.step_interact(
        "~ b:a + gappy:b", sep=".", keep_original_cols=False
    ),
    "step_dummy(g, wide) |> step_interact(~ starts_with('wide'):(a + gappy) + a:starts_with('g_'))": lambda r: (
        r.step_dummy("g", "wide").step_interact("~ starts_with('wide'):(a + gappy) + a:starts_with('g_')")
    ),
    "step_pca(a, b, c, near, num_comp = 2)": lambda r: r.step_pca(*FOUR, num_comp=2),
    "step_pca(near, a, prefix = 'k', keep_original_cols = TRUE)": lambda r: r.step_pca(
        "near", "a", prefix="k", keep_original_cols=True
    ),
    "step_normalize(a, b, c, near) |> step_pca(a, b, c, near, threshold = 0.7)": lambda r: r.step_normalize(
        *FOUR
    ).step_pca(*FOUR, threshold=0.7),
    "step_dummy(o) |> step_pca(starts_with('o_'), a, b, num_comp = 10)": lambda r: r.step_dummy("o").step_pca(
        sv.starts_with("o_"), "a", "b", num_comp=10
    ),
}
FORMULAS = [
    "~ (a + b + c + near)^2",
    "~ (near + b + c + a)^3",
    "~ c*a*b*near",
    "~ (a + b):(c + near)",
    "~ a:b:c + c:a",
    "~ (a + b)*c + b:a",
    "~ a:(b*c)",
    "~ contains('ar'):contains('a')",
]
CASES |= {f"step_interact({text})": lambda r, text=text: r.step_interact(text) for text in FORMULAS}


def in_r(r_session, steps, wanted):
    code = f"""
    suppressPackageStartupMessages(library(recipes))
    train$whole <- as.integer(train$whole)
    new$whole <- as.integer(new$whole)
    simple <- function(x) if (is.numeric(x)) x + 0 else as.character(x)
    plain <- function(rows) as.data.frame(lapply(rows, simple), check.names = FALSE)
    suppressWarnings({{
      trained <- recipe(y ~ ., train) |> {steps} |> prep()
      {wanted}
    }})"""
    return r_session.evaluate(code, train=TRAIN, new=NEW)


def assert_same(ours, theirs, tolerance):
    assert list(ours.columns) == list(theirs.columns)
    for name in ours.columns:
        if len(theirs) and theirs[name].dtype.kind in "fiu":
            np.testing.assert_allclose(
                np.asarray(ours[name], float), theirs[name], tolerance, tolerance, err_msg=name
            )
        else:
            texts = [
                [None if pd.isna(value) else str(value) for value in own[name]] for own in (ours, theirs)
            ]
            assert texts[0] == texts[1], name


@pytest.mark.parametrize("steps", CASES)
def test_step_matches_recipes(steps, r_session):
    ours = CASES[steps](sv.recipe("y ~ .", TRAIN)).prep()
    wanted = """list(train = plain(bake(trained, NULL)), new = plain(bake(trained, new)),
                     tidy = lapply(seq_along(trained$steps),
                                   function(i) plain(subset(tidy(trained, i), select = -id))))"""
    theirs = in_r(r_session, steps, wanted)
    # An estimated power ends a search that stops at 1e-4, so rounding reaches further there.
    tolerance = 1e-6 if "BoxCox" in steps or "YeoJohnson" in steps else 1e-9
    assert_same(ours.bake(), theirs["train"], tolerance)
    # R's bake() makes unseen text missing even where no step uses it; svmstat leaves it as it is.
    baked = ours.bake(NEW)
    untouched = (
        ["g"]
        if "g" in baked and not any("g" in step.columns and step.step.name == "other" for step in ours.steps)
        else []
    )
    assert_same(baked.drop(columns=untouched), theirs["new"].drop(columns=untouched), tolerance)
    for number, table in enumerate(theirs["tidy"], 1):
        assert_same(ours.tidy(number), table, tolerance)


def test_pca_variances(r_session):
    ours = sv.recipe("y ~ .", TRAIN).step_pca(*FOUR, num_comp=2).prep().tidy(1, type="variance")
    theirs = in_r(
        r_session, "step_pca(a, b, c, near, num_comp = 2)", "plain(tidy(trained, 1, type = 'variance'))"
    )
    assert_same(ours, theirs.drop(columns="id"), 1e-9)


def test_level_names_match_make_names(r_session):
    levels = [
        *LEVELS,
        "",
        ".5",
        ".a",
        "a-b",
        "if",
        "NA_real_",
        "東京",
        "<=50K",
        "a_b",
        "x²",
        "½",
        "हिंदी",
        "٣",
        "😀",
    ]
    assert [syntactic(level) for level in levels] == r_session.evaluate("make.names(x)", x=levels)


def test_sampling_draws_from_rs_stream(r_session):
    rows = pd.DataFrame({"x": np.arange(30.0), "y": list("bbbaabbcbc") * 3})
    ours = sv.recipe("y ~ x", rows).step_downsample("y", under_ratio=1.5, seed=7).prep().bake()
    code = "set.seed(7); unname(unlist(lapply(split(d$x, d$y), function(x) if (length(x) > 9) sample(x, 9) else x)))"
    assert ours["x"].tolist() == r_session.evaluate(code, d=rows).tolist()


def test_words_match_icu(r_session):
    """R's tokenizers package lower-cases the text and keeps ICU's words, which is what this asks of stringi."""
    texts = [
        *sv.load_data("food-reviews")["review"],
        "Don't pay $29.95, or 1,000.50 at U.S.A. shops... 'quoted' dogs' rock'n'roll a_b 3rd x.1 1.x e-mail _ m² ½",
        "Größe ÉTÉ l'été Привет, мир! ΟΔΟΣ مرحبا، بالعالم שלום 안녕 하세요 नमस्ते दुनिया, हिंदी। a\u00a0b\tc",
    ]
    code = """lower <- stringi::stri_trans_tolower(x)
    words <- stringi::stri_split_boundaries(lower, type = "word", skip_word_none = TRUE, locale = "en_US")
    vapply(words, paste, "", collapse = " ")"""
    ours = sv.recipe("~ text", pd.DataFrame({"text": texts})).step_tokenize("text").prep().bake()["text"]
    assert [" ".join(words) for words in ours] == r_session.evaluate(code, x=texts)
