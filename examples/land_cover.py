"""Land cover from green, red and near-infrared bands: python examples/land_cover.py [FOLDER] [--areas FILE]"""

import argparse
from pathlib import Path

import plotnine as p9

import svmstat as sv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", type=Path, default=Path("reports"))
parser.add_argument(
    "--areas", type=Path, help="GeoJSON training areas with the properties Cl_Id and ml_label"
)
parser.add_argument("--pixels", type=int, help="use only this many pixels of each set, for a quick run")
options = parser.parse_args()

COSTS = [10, 100]
KERNELS = {  # as scikit-learn's SVC defines them
    "Linear": sv.svm_linear(loss="hinge", intercept="free"),
    "Cubic": sv.svm_poly(degree=3, scale_factor="scale", offset=0, scaled=False),
    "RBF": sv.svm_rbf(rbf_sigma="scale", scaled=False),
    "Sigmoid": sv.svm_sigmoid(scale_factor="scale", offset=0, scaled=False),
}


def flow(formula, train, model, cost):
    rec = sv.recipe(formula, train).step_range(sv.all_numeric_predictors(), clipping=False)
    return sv.workflow(rec, model.set_args(cost=cost))


def study(pixels, outcome, name, title, drawn):
    pixels = pixels.sample(min(options.pixels or len(pixels), len(pixels)), random_state=1).sort_index()
    split = sv.initial_split(pixels, prop=0.7, strata=outcome, pool=0.05, seed=42)
    train, test = split.training(), split.testing()

    def candidates(bands):
        return {
            f"{kernel}, cost {cost}": flow(f"{outcome} ~ {bands}", train, model, cost)
            for cost in COSTS
            for kernel, model in KERNELS.items()
        }

    # All eight are compared on the training rows alone, and the intervals allow for picking the best of them.
    flows = candidates("green + red + nir")
    comparison = sv.compare(flows, sv.vfold_cv(train, v=5, strata=outcome, pool=0.05, seed=1))
    fit = flows[comparison.best].fit(train)
    accuracy = sv.accuracy(fit.augment(test), outcome)["estimate"].item()
    print(f"\n{title}\n{comparison}\n{comparison.best} is right for {accuracy:.1%} of the test rows.")

    # A plane has room for two bands, so the pictures are of fits to those alone.
    flat = {label: one.fit(train) for label, one in candidates(drawn).items()}
    plot = sv.plot_boundary(flat, test, margins=False, errors=False, ncol=4) + p9.ggtitle(
        f"{title} (two-band fits, test rows)"
    )
    sv.save_plot(plot, options.folder / f"{name}.png", dpi=110)
    return fit, test, comparison


landsat = sv.load_data("landsat")
landsat["crop"] = landsat["class"].where(landsat["class"] == "cotton crop", "other")
study(landsat, "crop", "landsat-cotton", "Landsat: cotton against the rest", "red + nir")
fit, test, comparison = study(landsat, "class", "landsat-all", "Landsat: all classes", "red + nir")
source = "Data: A. Srinivasan, Statlog (Landsat Satellite)."
path = options.folder / "land-cover.html"
sv.report(
    fit, test=test, path=path, title="Land cover from three bands", description=source, comparison=comparison
)

areas = sv.read_table(options.areas) if options.areas else sv.load_data("training-areas")
simulated = sv.simulate_pixels(areas, pixels_per_area=100)
study(simulated, "ml_label", "simulated-maize", "Simulated pixels: maize against the rest", "green + nir")
study(simulated, "cover", "simulated-all", "Simulated pixels: all classes", "green + nir")
