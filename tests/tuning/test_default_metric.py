import numpy as np
import pandas as pd

import svmstat as sv


def test_tuning_does_not_undo_class_weights():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(900, 3))).add_prefix("x").assign(y=rng.random(900) < 0.08)
    data["x0"] += 1.5 * data["y"]
    train, test = data[:500], data[500:]
    flow = sv.workflow("y ~ .", sv.svm_rbf(cost=10, rbf_sigma=sv.tune(), class_weights="balanced"))
    tuned = sv.tune_grid(flow, sv.vfold_cv(train, v=4, seed=1), {"rbf_sigma": [0.001, 0.01, 30]})
    found = {}
    for metric in (None, "accuracy"):
        best = tuned.show_best(metric, n=1)[["rbf_sigma"]].iloc[0].to_dict()
        scored = sv.finalize_workflow(flow, best).fit(train).augment(test)
        found[metric] = sv.sens_vec(scored["y"], scored["pred_class"])
    assert found[None] > 0.6 > 0.2 > found["accuracy"]
