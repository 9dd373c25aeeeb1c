"""Seeded inputs. Only numpy, SciPy and pandas are used, so that the peers' environment can make them too."""

from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parent.parent
MAIN_PREDICTORS = ["bland_chromatin", "single_epithelial_cell_size"]


def table(n, p, *, regression=False, correlated=False, curved=False, seed=0):
    """Predictors with their own means and scales, and a noisy outcome `y`."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    if correlated:
        X = 0.4 * X + rng.standard_normal((n, 5)) @ rng.standard_normal((5, p)) / 5**0.5
    signal = X @ rng.standard_normal(p)
    signal /= signal.std()
    if curved:
        signal = signal + 0.7 * X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2])
    signal += 0.5 * rng.standard_normal(n)
    X *= rng.uniform(0.5, 20, p)
    X += rng.uniform(-50, 50, p)
    frame = pd.DataFrame(X, columns=[f"x{j}" for j in range(p)])
    frame["y"] = signal if regression else (signal > 0).astype(int)
    return frame


def more_rows(frame, n):
    """New predictors with the means and scales of a table's."""
    X = frame.drop(columns="y")
    values = np.random.default_rng(1).normal(X.mean(), X.std(), (n, X.shape[1]))
    return pd.DataFrame(values, columns=X.columns)


def _word_ids(rng, vocabulary, size):
    """Word frequencies that fall as one over the rank."""
    shares = 1 / (np.arange(vocabulary) + 10.0)
    return rng.choice(vocabulary, size, p=shares / shares.sum())


def sparse_counts(n, p, per_row, seed=0):
    """Rows of unit length, like tf-idf, and their labels."""
    from scipy import sparse

    rng = np.random.default_rng(seed)
    columns, starts = (
        _word_ids(rng, p, n * per_row).astype(np.int32),
        np.arange(n + 1, dtype=np.int32) * per_row,
    )
    X = sparse.csr_matrix((np.log(columns + 10.0), columns, starts), shape=(n, p))
    X.sum_duplicates()
    X.data /= np.repeat(np.sqrt(np.add.reduceat(X.data**2, X.indptr[:-1])), np.diff(X.indptr))
    signal = X @ rng.standard_normal(p)
    return X, (signal + 0.5 * rng.standard_normal(n) > 0).astype(int)


def texts(n, words=14, vocabulary=40_000, seed=0):
    rng = np.random.default_rng(seed)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    lexicon = np.array(
        ["".join(rng.choice(letters, rng.integers(3, 10))) for _ in range(vocabulary)], dtype=object
    )
    ids = _word_ids(rng, vocabulary, (n, words))
    signal = rng.standard_normal(vocabulary)[ids].sum(axis=1) + 2 * rng.standard_normal(n)
    lines = [" ".join(lexicon[row]).capitalize() + "." for row in ids]
    return pd.DataFrame({"text": lines, "y": (signal > 0).astype(int)})


def main_job():
    frame = pd.read_csv(ROOT / "data" / "breast-cancer.csv").rename(
        columns=lambda name: name.lower().replace(" ", "_")
    )
    return frame[[*MAIN_PREDICTORS, "class"]].rename(columns={"class": "y"}).iloc[:524]


def landsat():
    frame = pd.read_csv(ROOT / "data" / "landsat.csv")
    return frame.rename(columns={frame.columns[-1]: "y"})
