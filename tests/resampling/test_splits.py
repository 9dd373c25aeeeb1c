"""What splits promise apart from R's rows: safety, small size and clear refusals."""

import pickle

import numpy as np
import pandas as pd
import pytest

import svmstat as sv


@pytest.fixture
def rows():
    return pd.DataFrame({"x": range(100), "class": ["a", "b"] * 50, "patient": np.arange(100) // 5})


def test_the_main_split():
    split = sv.initial_split(sv.load_data("breast-cancer"), seed=123)
    assert (split.training().index[:3] + 1).tolist() == [415, 463, 179]
    assert "524 training and 175 testing rows of 699" in repr(split)


def test_a_split_without_a_seed_can_be_made_again(rows):
    first, second = sv.initial_split(rows), sv.initial_split(rows)
    assert first.training_rows.tolist() != second.training_rows.tolist()
    assert sv.initial_split(rows, seed=first.origin.seed).training().equals(first.training())


@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_sorting_the_data_in_place_does_not_move_test_rows_into_training(rows):
    split = sv.initial_split(rows, seed=1)
    before = split.training()
    rows.sort_values("x", ascending=False, inplace=True)
    split.training_rows[:] = 0
    assert split.training().equals(before)


def test_repeated_index_labels_do_not_repeat_rows(rows):
    split = sv.initial_split(rows.set_axis([7] * 100), seed=1)
    assert sorted([*split.training()["x"], *split.testing()["x"]]) == list(range(100))


def test_a_validation_set_holds_no_test_row(rows):
    split = sv.initial_validation_split(rows, seed=1)
    (only,) = sv.validation_set(split)
    assert only.analysis().equals(split.training())
    assert only.assessment().equals(split.validation())
    assert set(only.data["x"]) == set(range(100)) - set(split.testing()["x"])


def test_groups_stay_whole_when_their_class_is_pooled(rows):
    rows["class"] = np.where(rows["patient"] == 0, "rare", np.where(rows["patient"] % 2, "a", "b"))
    with pytest.warns(sv.DataWarning, match='"rare" fell below 10%.*pool=0'):
        folds = sv.group_vfold_cv(rows, "patient", v=4, repeats=5, strata="class", seed=1)
    for fold in folds:
        assert set(fold.analysis()["patient"]).isdisjoint(fold.assessment()["patient"])


def test_many_resamples_take_little_room():
    data = pd.DataFrame({"x": np.zeros(50_000)})
    assert len(pickle.dumps(sv.bootstraps(data, 100, seed=1).partitions)) < 100 * 5_000
    assert len(pickle.dumps(sv.vfold_cv(data, 100, seed=1).partitions)) < 2 * len(data)


def test_dates_are_cut_into_quartiles(rows):
    rows["day"] = pd.date_range("2020-01-01", periods=100)
    by_day, by_number = (sv.initial_split(rows, strata=name, seed=1) for name in ("day", "x"))
    assert by_day.training().equals(by_number.training())


def test_resamples_print_their_sizes(rows):
    folds = sv.vfold_cv(rows, v=4, repeats=3, seed=1)
    assert "Repeat1_Fold1        75          25" in repr(folds)
    assert "and 2 more" in folds._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rows: sv.initial_split(rows, 75), "prop=75"),
        (lambda rows: sv.initial_split(rows, 1), "parts of 100 and 0"),
        (lambda rows: sv.initial_split(rows, 0.001), "parts of 0 and 100"),
        (lambda rows: sv.initial_split(rows.head(0)), "at least 2 rows"),
        (lambda rows: sv.initial_split(rows, strata="Class"), 'Did you mean "class"'),
        (lambda rows: sv.initial_split(rows, strata=rows["class"]), "name"),
        (lambda rows: sv.initial_split(rows.assign(x=np.nan), strata="x"), "only missing"),
        (lambda rows: sv.initial_split(rows, seed=1.5), "seed=1.5"),
        (lambda rows: sv.initial_split(rows, seed=2**31), "at most 2,147,483,647"),
        (lambda rows: sv.initial_validation_split(rows, 0.5), "two shares"),
        (lambda rows: sv.initial_validation_split(rows, (0.8, 0.2)), "no test rows"),
        (lambda rows: sv.validation_set(sv.initial_split(rows)), "initial_validation_split"),
        (lambda rows: sv.vfold_cv(rows, 1), "v=1"),
        (lambda rows: sv.vfold_cv(rows, 101), "more folds"),
        (lambda rows: sv.vfold_cv(rows, repeats=10**6), "limit is 100,000"),
        (lambda rows: sv.bootstraps(rows, 10**9), "limit is 100,000"),
        (lambda rows: sv.mc_cv(rows, times=0), "times=0"),
        (lambda rows: sv.group_vfold_cv(rows, "patient", 21), "20 groups, too few for 21"),
        (lambda rows: sv.group_vfold_cv(rows.assign(patient=1), "patient"), "1 group, too few"),
        (lambda rows: sv.group_vfold_cv(rows, "patient", strata="class"), 'varies within the group "0"'),
    ],
)
def test_bad_input_is_named(rows, call, message):
    with pytest.raises(sv.SvmstatError, match=message):
        call(rows)
