"""How often `compare` names a winner between models that are equally good.

Each model sees its own predictors, and all sets of predictors are alike, so any winner is false. The last
design gives one model a real edge, to show that `compare` can still find one.

    python benchmarks/false_winners.py [RUNS]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.stats import ttest_1samp

import svmstat as sv

SCHEMES = {
    "10 folds": lambda data, seed: sv.vfold_cv(data, 10, seed=seed),
    "5 folds": lambda data, seed: sv.vfold_cv(data, 5, seed=seed),
    "5 folds x 4": lambda data, seed: sv.vfold_cv(data, 5, repeats=4, seed=seed),
    "10 folds x 10": lambda data, seed: sv.vfold_cv(data, 10, repeats=10, seed=seed),
    "25 bootstraps": lambda data, seed: sv.bootstraps(data, 25, seed=seed),
}
# Rows, each model's signal, the metric and the scheme.
DESIGNS = [
    (200, (1, 1), "accuracy", "10 folds"),
    (50, (1, 1), "accuracy", "5 folds"),
    (1000, (1, 1), "accuracy", "10 folds"),
    (200, (0, 0), "accuracy", "10 folds"),
    (200, (1, 1, 1, 1), "accuracy", "10 folds"),
    (200, (1, 1), "roc_auc", "10 folds"),
    (200, (1, 1), "rmse", "10 folds"),
    (200, (1, 1), "accuracy", "5 folds x 4"),
    (200, (1, 1), "accuracy", "10 folds x 10"),
    (200, (1, 1), "accuracy", "25 bootstraps"),
    (200, (1, 1), "accuracy", "test set"),
    (200, (1, 1), "rmse", "test set"),
    (1000, (1, 0.6), "accuracy", "10 folds"),
]


def simulate(random, rows, signals, metric):
    predictors = random.normal(size=(rows, len(signals), 2))
    outcome = predictors.sum(axis=2) @ np.array(signals, dtype=float) + random.normal(size=rows)
    names = [f"x{model}_{column}" for model in range(len(signals)) for column in range(2)]
    data = pd.DataFrame(predictors.reshape(rows, -1), columns=names)
    return data.assign(y=outcome if metric == "rmse" else outcome > 0)


def one_run(seed, rows, signals, metric, scheme):
    """Whether compare names a winner, whether it separates the top two, and whether a plain t-test does."""
    random = np.random.default_rng(seed)
    data = simulate(random, rows, signals, metric)
    models = {f"m{at}": sv.workflow(f"y ~ x{at}_0 + x{at}_1", sv.svm_linear()) for at in range(len(signals))}
    if scheme == "test set":
        fits = {name: model.fit(data) for name, model in models.items()}
        result, plain = sv.compare(fits, simulate(random, rows, signals, metric), metric=metric), np.nan
    else:
        result = sv.compare(models, SCHEMES[scheme](data, seed), metric=metric, workers=1)
        by_model = result.per_resample.pivot(index="id", columns="model", values="estimate")
        gaps = by_model[result.best] - by_model[result.scores["model"][1]]
        plain = ttest_1samp(gaps, 0, nan_policy="omit").pvalue < 0.05
    return result.winner is not None, result.differences["p_value"][0] < 0.05, plain


def main(runs):
    warnings.simplefilter("ignore")
    print("| Rows | Signals | Metric | Scored on | Winner named | Top two told apart | By a plain t-test |")
    print("|---|---|---|---|---|---|---|")
    for design in DESIGNS:
        shares = np.mean([one_run(seed, *design) for seed in range(runs)], axis=0)
        rows, signals, metric, scheme = design
        cells = [f"{rows:,}", ", ".join(map(str, signals)), metric, scheme]
        cells += ["" if np.isnan(share) else f"{share:.1%}" for share in shares]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
