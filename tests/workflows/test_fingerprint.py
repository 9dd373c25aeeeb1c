"""A fit knows its training data however they are stored or ordered, and knows any change to them."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from tests.export.saved_models import FOLDER, make_rows

NUMBERS = ["a", "b", "c", "d", "tiny", "wild", "count", "stamp", "halves", "gappy"]


def make_data(n):
    random = np.random.default_rng(n)
    data = pd.DataFrame(random.normal(size=(n, 4)), columns=list("abcd"))
    return data.assign(
        tiny=random.uniform(1e-4, 1.001e-4, n),
        wild=np.append(1e20, random.normal(size=n - 1)),
        count=random.integers(5, size=n),
        stamp=1_700_000_000_000 + random.permutation(n),
        halves=random.integers(-4, 5, size=n) / 2,
        gappy=np.where(np.arange(n) % 9 == 4, np.nan, random.normal(size=n)),
        text=[f"note {at:06}" for at in random.permutation(n)],
        weight=random.uniform(1, 2, n),
        y=np.where(data["a"] + random.normal(size=n) > 0, "yes", "no"),
    )


def fit_to(data):
    recipe = sv.recipe("y ~ . - weight", data).step_rm("text", "wild", "stamp", "gappy")
    return sv.workflow(recipe, sv.svm_linear()).add_case_weights("weight").fit(data)


@pytest.fixture(scope="module", params=[60, 12_000], ids=["small", "large"])
def data(request):
    return make_data(request.param)


@pytest.fixture(scope="module", params=["held", "pickled"])
def fit(request, data):
    return fit_to(data) if request.param == "held" else pickle.loads(pickle.dumps(fit_to(data)))


def test_the_same_values_match_in_any_order_type_or_file(fit, data):
    forms = {
        "shuffled": data.sample(frac=1, random_state=1).reset_index(drop=True),
        "columns reversed": data[data.columns[::-1]],
        "csv": pd.read_csv(io.StringIO(data.to_csv(index=False))),
        "fifteen digits": pd.read_csv(io.StringIO(data.to_csv(index=False, float_format="%.15g"))),
        "last bit": data.assign(a=np.nextafter(data["a"], 9), wild=np.nextafter(data["wild"], 0)),
        "cut short": data.assign(tiny=np.floor(data["tiny"] * 1e16) / 1e16),  # as some of pandas' parsers do
        "parquet": pd.read_parquet(io.BytesIO(data.to_parquet())),
        "types": data.astype({"count": float, "text": "category", "y": object, "gappy": "Float64"}),
        "sparse": data.astype(dict.fromkeys(["count", "halves", "a"], pd.SparseDtype(float, 0.0))),
        "negative zero": data.assign(halves=data["halves"].where(data["halves"] != 0, -0.0)),
    }
    assert [name for name, form in forms.items() if not fit.saw(form)] == []


def test_rounding_errors_that_every_row_shares_are_allowed_for():
    data = pd.DataFrame({"x": np.resize([0.00012345678901234567, 0.1 + 0.2], 50_000)})
    data["y"] = data["x"] > 0.1
    assert (
        sv.workflow("y ~ x", sv.svm_linear()).fit(data).saw(data.assign(x=np.floor(data["x"] * 1e16) / 1e16))
    )


@pytest.mark.parametrize("name", [*NUMBERS, "text", "weight", "y"])
def test_two_cells_that_trade_places_are_seen(fit, data, name):
    values = data[name].to_numpy(copy=True)
    other = 2 + int(np.argmax(values[2:] != values[1]))
    values[[1, other]] = values[[other, 1]]
    assert not fit.saw(data.assign(**{name: values}))


def test_any_changed_cell_is_seen(fit, data):
    changes = [(name, data[name][7] * (1 + 1e-7)) for name in ("a", "d", "tiny", "wild", "weight")]
    changes += [("stamp", data["stamp"][7] + 1), ("text", "nope" + data["text"][7][4:]), ("text", None)]
    changes += [("b", -data["b"][7]), ("c", 2 * data["c"][7]), ("gappy", np.nan), ("gappy", 0.0)]
    for name, value in changes:
        assert not fit.saw(data.assign(**{name: data[name].mask(data.index == 7, value)})), name
    assert not fit.saw(data.assign(a=-data["a"], b=-data["b"]))
    assert not fit.saw(data.rename(columns={"c": "d", "d": "c"}))
    assert not fit.saw(data.drop(columns="y"))


def test_infer_refuses_a_reordered_fourth_column():
    data = make_data(60)[[*"abcd", "y"]]
    with pytest.raises(sv.DataError, match="Give the training data, unchanged"):
        sv.infer(sv.workflow("y ~ .", sv.svm_linear()).fit(data), data.assign(d=data["d"].to_numpy()[::-1]))


@pytest.mark.parametrize("n", [100, 20_000])
@pytest.mark.parametrize("order", ["C", "F"])
def test_an_array_that_is_edited_after_the_fit_does_not_pass_for_the_training_data(n, order):
    values = np.array(np.random.default_rng(0).normal(size=(n, 5)), order=order)
    data, original = (pd.DataFrame(values, columns=[*"abcd", "y"], copy=copy) for copy in (False, True))
    fit = sv.workflow("y ~ .", sv.linear_reg()).fit(data)
    values[[0, 1], 3] = values[[1, 0], 3]
    assert (fit.saw(original), fit.saw(data), pickle.loads(pickle.dumps(fit)).saw(data)) == (
        True,
        False,
        False,
    )
    if np.shares_memory(fit.data["d"].to_numpy(), values):
        with pytest.raises(sv.DataError, match="unchanged"):
            fit.training_data()
    else:  # without copy-on-write, the fit has a copy of its own
        pd.testing.assert_frame_equal(fit.training_data(), original)


def test_editing_the_frame_leaves_the_fit_its_own_rows():
    data = make_data(12_000)
    fit, original = fit_to(data), data.copy()
    data.loc[3, "d"] = 0.5
    assert (fit.saw(original[::-1]), fit.saw(data), fit.saw(fit.training_data())) == (True, False, True)


@pytest.mark.parametrize(
    "name", ["linear_binary", "linear_text", "rbf_multiclass", "linear_factors", "rbf_factors"]
)
def test_an_old_file_still_knows_its_training_data(name):
    fit, data = sv.load(FOLDER / f"{name}.json"), make_rows(40, 1)
    assert (fit.saw(data[::-1]), fit.saw(make_rows(40, 2))) == (True, False)
