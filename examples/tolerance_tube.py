"""Regression that ignores errors within a tolerance: python examples/tolerance_tube.py [FOLDER]"""

import argparse
from pathlib import Path

import plotnine as p9

import svmstat as sv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", type=Path, default=Path("reports"))
folder = parser.parse_args().folder

TOLERANCE = 10  # in the outcome's units, megapascals
concrete = sv.load_data("concrete").query("age == 28")
split = sv.initial_split(concrete, prop=0.7, seed=1)
train, test = split.training(), split.testing()

rec = sv.recipe("compressive_strength ~ cement", train).step_normalize("cement")
models = {
    "Linear": sv.svm_linear(cost=sv.tune(), epsilon=TOLERANCE, loss="epsilon_insensitive", intercept="free"),
    "RBF": sv.svm_rbf(cost=sv.tune(), epsilon=TOLERANCE, rbf_sigma=0.5),
}
flows = {name: sv.workflow(rec, model) for name, model in models.items()}
folds, grid = sv.vfold_cv(train, v=5, seed=1), {"cost": [0.01, 0.1, 1, 10, 100, 1_000]}
tuned = {name: sv.tune_grid(flow, folds, grid, metrics="rmse") for name, flow in flows.items()}
comparison = sv.compare(tuned, folds)  # tunes afresh inside each fold
fits = {
    name: sv.finalize_workflow(flows[name], tuned[name].select_by_one_std_err()).fit(train) for name in flows
}
print(comparison, fits["Linear"].boundary(), sep="\n\n")

scored = fits["Linear"].augment(test)[["cement", "compressive_strength", "pred", "resid"]]
outside = scored[scored["resid"].abs() > TOLERANCE]
print(
    f"\n{1 - len(outside) / len(test):.0%} of the test rows are inside the linear tube. The furthest outside:"
)
print(outside.sort_values("resid", key=abs, ascending=False).head())

names = p9.labs(x="Cement (kg/m³)", y="Strength at 28 days (MPa)")
sv.save_plot(sv.plot_tube(fits) + names, folder / "tube.png", dpi=150)
source = "Strength in MPa at 28 days, and cement in kg/m³. Data: I. Yeh (2006)."
sv.report(
    fits["Linear"],
    train,
    test,
    path=folder / "tube.html",
    title="Concrete strength from cement",
    description=source,
    tuning=tuned["Linear"],
    comparison=comparison,
)
