"""What class weights do for a rare class: python examples/rare_classes.py [FOLDER]"""

import argparse
from pathlib import Path

import plotnine as p9

import svmstat as sv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", type=Path, default=Path("reports"))
folder = parser.parse_args().folder


def with_and_without_weights(formula, train, rare):
    """scikit-learn's SVC(kernel="linear") on standardized predictors, with class_weight None and "balanced"."""
    rec = sv.recipe(formula, train).step_normalize(sv.all_numeric_predictors())
    model = sv.svm_linear(loss="hinge", intercept="free", event=rare)
    models = {"Unweighted": model, "Balanced": model.set_args(class_weights="balanced")}
    return {name: sv.workflow(rec, spec).fit(train) for name, spec in models.items()}


# 10 setosa against 50 versicolor. They lie far apart, so no row reaches its cost and weights change nothing.
flowers = sv.load_data("iris").iloc[40:100]
separable = with_and_without_weights("species ~ .", flowers, "setosa")
for name, fit in separable.items():
    print(f"{name}: {fit.boundary().equation}; rows at their cost bound: {fit.glance()['n_at_bound'].item()}")
plot = sv.plot_boundary(separable, flowers, "petal_length", "petal_width", overlay=True)
sv.save_plot(
    plot + p9.ggtitle("Separable classes: the lines coincide"), folder / "rare-separable.png", dpi=150
)

# One concrete sample in seven is stronger than 55 MPa, and weaker ones have much the same mix.
concrete = sv.load_data("concrete")
concrete["strength"] = concrete["compressive_strength"].gt(55).map({True: "high", False: "ordinary"})
split = sv.initial_split(concrete, prop=0.7, strata="strength", seed=1)
train, test = split.training(), split.testing()
overlapping = with_and_without_weights("strength ~ cement + water", train, "high")
labelled = {}
for name, fit in overlapping.items():
    scores = sv.metric_set(sv.recall, sv.precision, sv.bal_accuracy)(fit.augment(test), "strength")
    print(f"\n{name}, on the test rows:\n{scores}")
    labelled[f"{name} (recall {scores['estimate'][0]:.0%})"] = fit
plot = sv.plot_boundary(labelled, test, overlay=True)
sv.save_plot(
    plot + p9.ggtitle("Overlapping classes: weights move the line"), folder / "rare-overlapping.png", dpi=150
)
