"""Which words separate kinds of short text: python examples/words.py [FOLDER] [--file F --text C --label C]"""

import argparse
from pathlib import Path

import plotnine as p9

import svmstat as sv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", type=Path, default=Path("reports"))
parser.add_argument("--file", type=Path, help="any table with texts and labels; by default, food reviews")
parser.add_argument("--text", default="review", help="the column of texts")
parser.add_argument("--label", default="score", help="the column of labels")
parser.add_argument("--words", type=int, default=100, help="how many of the commonest words to keep")
options = parser.parse_args()

table = sv.read_table(options.file) if options.file else sv.load_data("food-reviews")
if absent := [name for name in (options.text, options.label) if name not in table]:
    parser.error(f"There is no column {absent[0]!r}. Choose --text and --label from {list(table)}.")
texts = table[[options.text, options.label]].set_axis(["text", "label"], axis=1).dropna()
print(f"{len(texts):,} of {len(table):,} rows have a text and a label.")
split = sv.initial_split(texts, prop=0.7, strata="label", seed=1)
train, test = split.training(), split.testing()

rec = sv.recipe("label ~ text", train).step_tokenize("text").step_stopwords("text")
rec = rec.step_tokenfilter("text", max_tokens=options.words).step_tfidf("text", norm="l2")
kernels = {
    "Linear": sv.svm_linear(),
    "RBF": sv.svm_rbf(rbf_sigma="scale", scaled=False),
    "Degree 2": sv.svm_poly(degree=2, scale_factor="scale", scaled=False),
    "Degree 3": sv.svm_poly(degree=3, scale_factor="scale", scaled=False),
}
flows = {
    name: sv.workflow(rec, model.set_mode("classification").set_args(cost=sv.tune()))
    for name, model in kernels.items()
}

# Costs and kernels are judged on the training rows alone. The test rows are scored once, at the end.
folds = sv.vfold_cv(train, v=5, strata="label", seed=1)
grid = {"cost": [0.001, 0.01, 0.1, 1, 10, 100, 1_000, 10_000]}
tuned = {name: sv.tune_grid(flow, folds, grid, metrics="accuracy") for name, flow in flows.items()}
chosen = {name: sv.finalize_workflow(flows[name], tuned[name].select_best()) for name in flows}
comparison = sv.compare(tuned, folds)  # tunes again inside each fold, so that no score is flattered
fits = {name: flow.fit(train) for name, flow in chosen.items()}
print(comparison, sv.compare(fits, test), sep="\n\n")

plots = {
    "words-tuning": sv.plot_tuning(tuned),
    "words-confusion": sv.plot_conf_mat(fits, test) + p9.ggtitle("Test rows, at each kernel's chosen cost"),
    "words-strongest": sv.plot_weights(fits["Linear"], top=12),
}
for name, plot in plots.items():
    sv.save_plot(plot, options.folder / f"{name}.png", dpi=150)
source = (
    None if options.file else "Amazon food reviews from the Stanford SNAP collection; “great” is five stars."
)
sv.report(
    fits["Linear"],
    train,
    test,
    path=options.folder / "words.html",
    title="The words that separate the texts",
    description=source,
    tuning=tuned["Linear"],
    comparison=comparison,
)
