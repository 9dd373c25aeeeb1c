"""Fits that the plot tests share, and ways to read a plot."""

import warnings

import pandas as pd
import pytest
from matplotlib.text import Text

import svmstat as sv


@pytest.fixture(scope="session")
def fitted():
    def fit(formula, data, model=None):
        rec = sv.recipe(formula, data).step_normalize(sv.all_numeric_predictors())
        return sv.workflow(rec, model or sv.svm_linear()).fit(data)

    return fit


@pytest.fixture(scope="session")
def biopsies():
    return sv.initial_split(sv.load_data("breast-cancer"), seed=123)


@pytest.fixture(scope="session")
def main_fit(fitted, biopsies):
    return fitted("class ~ bland_chromatin + single_epithelial_cell_size", biopsies.training())


@pytest.fixture(scope="session")
def iris():
    return sv.load_data("iris")


@pytest.fixture(scope="session")
def layer():
    """The rows of a plot's layers of one geom, and with these fixed looks."""

    def rows(plot, geom, **look):
        tables = [
            one.geom.data
            for one in plot.layers
            if type(one.geom).__name__ == geom
            and all(one.geom.aes_params.get(k) == v for k, v in look.items())
        ]
        return pd.concat(tables) if tables else pd.DataFrame(columns=["x", "y", "piece"])

    return rows


@pytest.fixture(scope="session")
def drawn_text():
    """Draw a plot, allowing no warning. Returns its texts as they read, none of them set as mathematics."""

    def texts(plot):
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            figure = plot.draw()
        shown = [item._preprocess_math(item.get_text()) for item in figure.findobj(Text) if item.get_text()]
        assert not any(is_math for _, is_math in shown)
        return [text.replace("\n", " ") for text, _ in shown]

    return texts
