"""Pairwise voting: the scores agree with the class, and prediction keeps only what was asked for."""

import tracemalloc

import numpy as np
import pandas as pd
from sklearn.svm import SVC

import svmstat as sv


def test_the_largest_score_is_the_predicted_class_where_votes_tie():
    points = pd.DataFrame({"a": [2, -3, -1, 0, -1, 2], "b": [-2, -1, 2, -3, 1, 2], "y": list("pqrpqr")})
    fit = sv.workflow("y ~ .", sv.svm_linear(loss="hinge", intercept="free")).fit(points)
    a, b = np.meshgrid(*[np.linspace(-9, 9, 101)] * 2)
    found = fit.augment(pd.DataFrame({"a": a.ravel(), "b": b.ravel()}))
    scores = found[["decision_p", "decision_q", "decision_r"]].to_numpy()
    tied = (scores.round() == 1).all(axis=1)
    assert tied.sum() > 100
    assert (found["pred_class"][tied] == "p").all()
    assert (scores.argmax(axis=1) == found["pred_class"].cat.codes).all()


def test_many_pairs_are_scored_a_batch_at_a_time():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(26, 2)) * 5
    train = pd.DataFrame(np.repeat(centres, 4, axis=0) + rng.normal(size=(104, 2)) / 3, columns=["a", "b"])
    labels = np.repeat(np.arange(26), 4)
    spec = sv.svm_rbf("classification", rbf_sigma=0.1, scaled=False)
    fit = sv.workflow("y ~ .", spec).fit(train.assign(y=labels))
    new = pd.DataFrame(rng.normal(size=(100_000, 2)) * 5, columns=["a", "b"])
    tracemalloc.start()
    found = fit.predict(new)["pred_class"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000 * 325 * 8 / 3  # a third of every pair's scores
    expected = SVC(gamma=0.1, tol=1e-9).fit(train, labels).predict(new[::50])
    assert (found[::50] == expected).mean() > 0.999
    pd.testing.assert_frame_equal(fit.augment(new[:20_000])[-5:], fit.augment(new[19_995:20_000]))
