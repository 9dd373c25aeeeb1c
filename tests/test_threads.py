import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

import svmstat as sv
from svmstat import threads


def test_results_keep_their_order_and_errors_reach_the_caller():
    assert threads.map_threads(lambda piece: piece * 2, range(50), threads.WORTH_THREADS) == list(
        range(0, 100, 2)
    )
    with pytest.raises(ZeroDivisionError):
        threads.map_threads(lambda piece: 1 / (piece - 30), range(50), threads.WORTH_THREADS)


@pytest.mark.parametrize(("spec", "rows"), [(sv.svm_linear(), 60_000), (sv.svm_rbf(), 4_000)])
def test_a_fit_is_the_same_on_one_thread_and_leaves_blas_as_it_was(spec, rows):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(rows, 20))).add_prefix("x")
    data["y"] = data["x0"] + rng.normal(size=rows) > 0
    flow = sv.workflow(sv.recipe("y ~ .", data).step_normalize(sv.all_predictors()), spec)
    with threads.serial(), threads.one_blas_thread():
        alone = flow.fit(data).scores(data[:500]).decision
    before = threadpool_info()
    np.testing.assert_array_equal(flow.fit(data).scores(data[:500]).decision, alone)
    assert threadpool_info() == before
