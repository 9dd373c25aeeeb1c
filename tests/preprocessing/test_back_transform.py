"""The boundary in the data's own units, through every kind of step."""

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.errors import ArgumentError, UnsupportedError

NUMBERS = sv.all_numeric_predictors()


def make_rows(seed, count=80):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.lognormal(0, 0.5, (count, 3)) * [1, 30, 0.01], columns=["area", "mass", "dose"])
    rows["site"] = rng.permutation(np.resize(["east", "north", "west"], count))
    rows["amount"] = (
        20 + 3 * rows["area"] + rows["mass"] / 10 + (rows["site"] == "west") + rng.normal(0, 1, count)
    )
    rows["pair"] = np.where(rows["amount"] > 27, "yes", "no")
    rows["three"] = pd.qcut(rows["amount"], 3, ["low", "mid", "top"])
    return rows


TRAIN, NEW = make_rows(1), make_rows(2, 20)


def random_chain(rng, recipe, outcome):
    dummy_at = rng.integers(6)
    for number in range(6):
        if number == dummy_at:
            recipe = recipe.step_dummy("site", one_hot=bool(rng.integers(2)))
        baked = recipe.prep().bake()
        numeric = [name for name in baked.columns if baked[name].dtype.kind == "f"]
        kind = rng.integers(6)
        pool = [name for name in numeric if name != outcome] if kind >= 4 else numeric
        chosen = rng.permutation(pool)[: rng.integers(1, len(pool) + 1)].tolist()
        if kind == 0:
            recipe = recipe.step_normalize(chosen)
        elif kind == 1:
            recipe = recipe.step_center(chosen)
        elif kind == 2:
            recipe = recipe.step_scale(chosen, factor=rng.uniform(0.5, 3))
        elif kind == 3:
            recipe = recipe.step_range(chosen, min=-1, max=rng.uniform(0, 3), clipping=False)
        else:
            count = rng.integers(1, max(len(chosen), 2))
            recipe = recipe.step_pca(
                chosen, num_comp=count, prefix=f"p{number}_", keep_original_cols=kind == 5
            )
    return recipe


@pytest.mark.parametrize("seed", range(45))
def test_the_equation_on_raw_data_is_the_fit(seed):
    """The equation is worked out here from tidy() and the raw columns, without any of the recipe's code."""
    outcome = ["pair", "three", "amount"][seed % 3]
    recipe = sv.recipe(f"{outcome} ~ dose + site + area + mass", TRAIN)
    fit = sv.workflow(random_chain(np.random.default_rng(seed), recipe, outcome), sv.svm_linear()).fit(TRAIN)
    raw = pd.get_dummies(NEW, columns=["site"], dtype=float).assign(Bias=1.0)
    weights = fit.tidy(scale="original")
    rows = [own for _, own in weights.groupby("class", sort=False)] if outcome == "three" else [weights]
    by_hand = np.column_stack([raw[own["term"]].to_numpy() @ own["estimate"].to_numpy() for own in rows])
    wanted = fit.predict(NEW, None if outcome == "amount" else "decision")
    np.testing.assert_allclose(by_hand, wanted, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(
        fit.boundary().decision(NEW).reshape(len(NEW), -1), wanted, rtol=1e-9, atol=1e-9
    )


def fit_with(change, formula="pair ~ area + mass + dose + site", train=TRAIN):
    recipe = change(sv.recipe(formula, train)).step_dummy(sv.all_nominal_predictors())
    return sv.workflow(recipe.step_normalize(NUMBERS), sv.svm_linear()).fit(train)


def decision(fit, **columns):
    return fit.predict(pd.DataFrame(columns), "decision")["decision"].to_numpy()


def test_the_order_of_a_steps_columns_does_not_move_the_line():
    lines = [
        sv.workflow(sv.recipe("pair ~ area + mass", TRAIN).step_normalize(order), sv.svm_linear())
        .fit(TRAIN)
        .boundary()
        for order in (["area", "mass"], ["mass", "area"])
    ]
    assert lines[0].slope == pytest.approx(lines[1].slope, rel=1e-12)
    assert lines[0].intercept == pytest.approx(lines[1].intercept, rel=1e-12)


@pytest.mark.parametrize(
    ("change", "terms"),
    [
        (lambda r: r.step_log("area"), {"log(area)": lambda d: np.log(d.area)}),
        (
            lambda r: r.step_log("area", base=10, offset=1),
            {"log10(area + 1)": lambda d: np.log10(d.area + 1)},
        ),
        (lambda r: r.step_log("area", base=3), {"log(area, 3)": lambda d: np.log(d.area) / np.log(3)}),
        (
            lambda r: r.step_log("area", offset=2).step_sqrt("area"),
            {"sqrt(log(area + 2))": lambda d: np.log(d.area + 2) ** 0.5},
        ),
        (
            lambda r: r.step_poly("area", raw=True),
            {"area^1": lambda d: d.area, "area^2": lambda d: d.area**2},
        ),
        (
            lambda r: r.step_sqrt("area").step_interact("~ area:mass"),
            {"sqrt(area)": lambda d: d.area**0.5, "sqrt(area):mass": lambda d: d.area**0.5 * d.mass},
        ),
    ],
)
def test_terms_are_what_their_labels_say(change, terms):
    fit = fit_with(change, "pair ~ area + mass")
    boundary, terms = fit.boundary(), terms | {"mass": lambda d: d.mass}
    assert set(boundary.terms) == set(terms)
    by_hand = boundary.bias + sum(boundary.weights[term] * value(NEW) for term, value in terms.items())
    np.testing.assert_allclose(by_hand, fit.augment(NEW)["decision"], atol=1e-10)
    np.testing.assert_allclose(boundary.decision(NEW), by_hand, atol=1e-10)


def test_a_slice_at_raw_values_lies_on_the_boundary():
    fit = fit_with(lambda r: r.step_log("area").step_poly("dose"))
    line = fit.boundary().line("log(area)", "mass", at={"dose": 0.02, "site": "west"})
    x = np.array([-1.0, 0.5])
    on_line = decision(fit, area=np.exp(x), mass=line.slope * x + line.intercept, dose=0.02, site="west")
    np.testing.assert_allclose(on_line, 0, atol=1e-10)


def test_a_slice_holds_other_terms_at_their_means():
    held = fit_with(lambda r: r.step_log("dose")).boundary().held_values(("area", "mass"))
    shares = TRAIN["site"].value_counts(normalize=True)
    wanted = {
        "log(dose)": np.log(TRAIN["dose"]).mean(),
        "site_north": shares["north"],
        "site_west": shares["west"],
    }
    assert held == pytest.approx(wanted)


def test_slices_that_do_not_exist_are_refused():
    with pytest.raises(UnsupportedError, match="curved"):
        fit_with(lambda r: r.step_interact("~ area:mass")).boundary().line("area", "mass")
    with pytest.raises(ArgumentError, match="site"), pytest.warns(UserWarning, match="moon"):
        fit_with(lambda r: r).boundary().line("area", "mass", at={"site": "moon"})


def test_the_boundary_fills_gaps_as_the_fit_does():
    fit = fit_with(
        lambda r: (
            r.step_normalize("mass").step_log("area").step_impute_median(NUMBERS).step_impute_mode("site")
        )
    )
    new = NEW.mask(np.eye(*NEW.shape, dtype=bool))
    np.testing.assert_allclose(
        fit.boundary().decision(new), fit.augment(new)["decision"], atol=1e-10, equal_nan=False
    )


def test_clipping_ranges_are_in_raw_units():
    boundary = fit_with(lambda r: r.step_log("area").step_range("area")).boundary()
    assert boundary.holds_within["area"] == pytest.approx((TRAIN["area"].min(), TRAIN["area"].max()))


@pytest.mark.parametrize(
    "change",
    [
        lambda r: r.step_log("amount", base=2, offset=-3),
        lambda r: r.step_log("amount", signed=True),
        lambda r: r.step_sqrt("amount").step_normalize("amount"),
        lambda r: r.step_BoxCox("amount"),
        lambda r: r.step_normalize("amount").step_YeoJohnson("amount"),
    ],
)
def test_outcome_steps_are_undone(change):
    recipe = change(sv.recipe("amount ~ area + mass", TRAIN))
    prepared = recipe.prep()
    baked = prepared.bake()["amount"].to_numpy()
    assert not np.allclose(baked, TRAIN["amount"])
    np.testing.assert_allclose(prepared.invert("amount", baked), TRAIN["amount"], rtol=1e-9)
    predicted = sv.workflow(recipe, sv.linear_reg()).fit(TRAIN).predict(NEW.drop(columns="amount"))["pred"]
    assert np.abs(predicted - NEW["amount"]).mean() < 1.5  # the noise has sd 1
