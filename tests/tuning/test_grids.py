"""Ranges and grids, against those recorded from dials."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import svmstat as sv


def test_regular_and_random_grids_are_those_of_dials(recorded):
    grids = {
        "regular": sv.grid_regular(sv.cost(), sv.rbf_sigma(), sv.degree(), levels=[4, 3, 2]),
        "others": sv.grid_regular(sv.scale_factor(), sv.kernel_offset(), sv.threshold(), levels=2),
        "random": sv.grid_random(sv.cost(), sv.degree(), sv.svm_margin(), size=6, seed=7),
    }
    for name, grid in grids.items():
        np.testing.assert_allclose(grid, recorded[name], rtol=1e-13)
    assert grids["random"].dtypes.map(lambda dtype: dtype.kind).to_dict() == {
        "cost": "f",
        "degree": "i",
        "margin": "f",
    }


def test_a_dict_names_ranges_and_plain_ends_are_kept():
    grid = sv.grid_regular(
        {"c": sv.cost((0, 1))}, sv.value_range("k", 1, 100, log=True, whole=True), levels={"c": 1, "k": 3}
    )
    assert grid.to_dict("list") == {"c": [1, 1, 1], "k": [1, 10, 100]}


@pytest.mark.parametrize("dimensions", [2, 3, 4])
def test_space_filling_grids_are_latin_and_better_spread_than_chance(dimensions):
    ranges = [sv.value_range(f"x{axis}", 0, 1) for axis in range(dimensions)]
    grid = sv.grid_space_filling(ranges, size=20).to_numpy()
    np.testing.assert_allclose(np.sort(grid, axis=0).T, [np.linspace(0, 1, 20)] * dimensions)
    random = np.random.default_rng(1)
    by_chance = [pdist(random.permuted(grid, axis=0)).min() for _ in range(50)]
    assert pdist(grid).min() > np.median(by_chance)


def test_whole_values_get_equal_turns():
    assert sv.grid_space_filling(sv.cost(), sv.degree(), size=9)["degree"].value_counts().tolist() == [
        3,
        3,
        3,
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sv.cost((0.1, 100)), "exponents.*value_range"),
        (lambda: sv.cost((2, 1)), "greater than 2"),
        (lambda: sv.cost(3), "two numbers"),
        (lambda: sv.value_range("cost", 0, 1, log=True), "greater than 0"),
        (lambda: sv.grid_regular(sv.cost), "ranges, such as cost"),
        (lambda: sv.grid_regular(sv.cost(), sv.cost()), "two ranges"),
        (lambda: sv.grid_regular(sv.cost(), levels=[2, 3]), "one for each"),
        (lambda: sv.grid_regular(sv.cost(), sv.rbf_sigma(), levels=10_000), "limit is 100,000"),
        (lambda: sv.grid_random(sv.cost(), size=10**9), "limit is 100,000"),
        (lambda: sv.tune([1, 2]), "is a name"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(sv.SvmstatError, match=message):
        call()
