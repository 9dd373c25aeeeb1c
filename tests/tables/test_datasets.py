import numpy as np
import pandas as pd
import pytest

import svmstat as sv


@pytest.mark.parametrize(
    ("name", "shape", "outcome", "classes", "missing"),
    [
        ("breast-cancer", (699, 11), "class", 2, 16),
        ("iris", (150, 5), "species", 3, 0),
        ("penguins", (344, 7), "species", 3, 19),
        ("concrete", (1030, 9), "compressive_strength", 845, 0),
        ("landsat", (6435, 4), "class", 6, 0),
        ("food-reviews", (2163, 2), "score", 2, 0),
        ("training-areas", (15, 3), "cl_id", 5, 0),
    ],
)
def test_each_data_set_loads_whole(name, shape, outcome, classes, missing):
    data = sv.load_data(name)
    assert (data.shape, data[outcome].nunique(), data.isna().sum().sum()) == (shape, classes, missing)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(sv.ArgumentError, match="breast-cancer"):
        sv.load_data("cancer")


def test_pixels_follow_the_profile_of_their_class():
    pixels = sv.simulate_pixels(pd.DataFrame({"Cl_Id": [3, 1], "ml_label": [0, 1]}), pixels_per_area=200_000)
    maize = pixels.query("cover == 'maize' and ml_label == 1 and area == 2")[["green", "red", "nir"]]
    assert len(maize) == 200_000
    # Four standard errors of the widest band.
    np.testing.assert_allclose(maize.mean(), [0.16, 0.07, 0.55], atol=0.0005)
    np.testing.assert_allclose(maize.std(), [0.03, 0.02, 0.05], atol=0.0004)
    assert maize["red"].min() == 0


def test_the_seed_decides_the_pixels():
    areas = sv.load_data("training-areas")
    assert len(sv.simulate_pixels(areas)) == 1500
    assert sv.simulate_pixels(areas, seed=1).equals(sv.simulate_pixels(areas, seed=1))
    assert not sv.simulate_pixels(areas, seed=1).equals(sv.simulate_pixels(areas, seed=2))


@pytest.mark.parametrize("class_id", [5, -1, 1.5, None, "rice"])
def test_a_class_without_a_profile_is_named(class_id):
    with pytest.raises(sv.DataError, match="no profile"):
        sv.simulate_pixels({"Cl_Id": [0, class_id]})
