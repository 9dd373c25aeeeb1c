"""The line that separates malignant from benign biopsies: python examples/breast_cancer.py [FOLDER]"""

import argparse
from pathlib import Path

import plotnine as p9

import svmstat as sv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", type=Path, default=Path("reports"))
folder = parser.parse_args().folder

patients = sv.load_data("breast-cancer")
split = sv.initial_split(patients, seed=123)
train, test = split.training(), split.testing()

rec = sv.recipe("class ~ bland_chromatin + single_epithelial_cell_size", train)
rec = rec.step_normalize(sv.all_numeric_predictors())
fit = sv.workflow().add_recipe(rec).add_model(sv.svm_linear(cost=1)).fit(train)
intervals = sv.infer(fit)
print(fit.boundary(), intervals.line(), sv.conf_mat(fit.augment(test), "class"), sep="\n\n")

names = p9.labs(x="Bland chromatin", y="Single epithelial cell size")
plot = sv.plot_boundary(fit, test, band=intervals, labels={0: "Benign", 1: "Malignant"}) + names
sv.save_plot(plot, folder / "breast-cancer-boundary.png", dpi=200)

source = "Class 1 is malignant. Data: W. Wolberg (1990), Breast Cancer Wisconsin (Original)."
sv.report(
    fit,
    train,
    test,
    path=folder / "breast-cancer.html",
    title="Breast-cancer biopsies",
    description=source,
    intervals=intervals,
)
