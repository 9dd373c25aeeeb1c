"""What LIBLINEAR itself returns. Newton's method finishes from any start, so a fit would hide a lost argument."""

import numpy as np
import pytest
from sklearn.svm import LinearSVC, LinearSVR

from svmstat.errors import UnsupportedError
from svmstat.solvers.linear import liblinear, liblinear_api
from svmstat.solvers.objective import LOSSES
from svmstat.solvers.problem import Options, Problem

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 3))
AMOUNTS = X @ [1, -0.5, 0.2] + RANDOM.exponential(size=200)  # skewed, so that the tube's width matters
SIDES = np.where(AMOUNTS > 1.5, 1.0, -1.0)
EXACT = {"tol": 1e-9, "max_iter": 1_000_000, "random_state": 0}


@pytest.fixture
def own_answer(monkeypatch):
    train, answers = liblinear.train, []

    def watched(*given, **options):
        answers.append(train(*given, **options))
        return answers[-1].copy()

    def solve(problem, dual):
        list(liblinear.solve(problem, [0.5], Options(dual=dual)))
        return answers[0]

    monkeypatch.setattr(liblinear, "train", watched)
    monkeypatch.setattr(liblinear, "_DUAL_TOLERANCE", 1e-6)  # it is loose, since Newton takes over
    return solve


def assert_near(found, with_argument, without):
    """LIBLINEAR's dual solvers stop after 300 passes, but far nearer than the argument moves the answer."""
    right, wrong = (np.append(peer.coef_, peer.intercept_) for peer in (with_argument, without))
    assert np.abs(found - right).max() < 0.01
    assert np.abs(wrong - right).max() > 0.1


@pytest.mark.parametrize(
    ("loss", "penalty", "dual"),
    [
        ("squared_hinge", "l2", False),
        ("squared_hinge", "l2", True),
        ("hinge", "l2", True),
        ("squared_hinge", "l1", False),
    ],
)
def test_class_weights_reach_it(own_answer, loss, penalty, dual):
    weights = np.where(SIDES > 0, 4.0, 0.5)
    problem = Problem(X, SIDES, weights=weights, loss=LOSSES[loss], l1=penalty == "l1")
    peers = (
        LinearSVC(C=0.5, loss=loss, penalty=penalty, dual=dual, class_weight=own, **EXACT).fit(X, SIDES)
        for own in ({1: 4, -1: 0.5}, None)
    )
    assert_near(own_answer(problem, dual), *peers)


@pytest.mark.parametrize(("squared", "dual"), [(True, False), (True, True), (False, True)])
def test_epsilon_reaches_it(own_answer, squared, dual):
    loss = "squared_epsilon_insensitive" if squared else "epsilon_insensitive"
    peers = (LinearSVR(C=0.5, loss=loss, dual=dual, epsilon=own, **EXACT).fit(X, AMOUNTS) for own in (1.2, 0))
    assert_near(own_answer(Problem(X, AMOUNTS, epsilon=1.2, loss=LOSSES[loss]), dual), *peers)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"clib.cpython.so": "", "liblinear.py": '_names = ["C", "nr_thread"]'},
            "liblinear-multicore has replaced",
        ),
        ({}, "files are missing"),  # as after liblinear-multicore is removed again
    ],
)
def test_another_package_in_its_place_is_refused_by_name(monkeypatch, tmp_path, files, message):
    (tmp_path / "liblinear").mkdir()
    for name, text in {"__init__.py": "", **files}.items():
        (tmp_path / "liblinear" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(liblinear_api, "_library", liblinear_api._library.__wrapped__)
    with pytest.raises(UnsupportedError, match=f"{message}.*--force-reinstall.*liblinear-official"):
        list(liblinear.solve(Problem(X, SIDES), [0.5], Options()))
