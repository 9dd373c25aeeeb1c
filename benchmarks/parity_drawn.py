"""The parity sweep's drawn cases: data, recipes and models chosen at random, with all that is awkward."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

import svmstat as sv

PLAIN_NAMES = ("x1", "x2", "x3", "x4", "x5", "group", "grade", "flag", "target")
AWKWARD_NAMES = (
    *("cost $10-$20", "größe", "2nd try", "if", "Bias", 'say "hi"', "back\\slash", "a{b}", "日本", "x", "y"),
    *("train", "data", "a:b", "NA", "# items", "it's", "weights", "line\nbreak", "min", "class"),
)
LEVELS = (
    ("a", "b", "c", "d"),
    ("Yes", "no", "_maybe", "NA"),
    ("10", "9", "2", "-1"),
    ("é", "e", "Z", "a b"),
    ('q"uote', "back\\slash", "x)", "50%"),
)
CLASSES = (*LEVELS, (0, 1, 2, 10), (0.2, 0.7, 1e5, -3.5), (False, True))


@dataclass
class Case:
    """One workflow with its data. `features` are the rows of the matrix that it counts in."""

    name: str
    workflow: sv.Workflow
    train: pd.DataFrame
    test: pd.DataFrame
    collation: str
    features: list[str]


class Draw:
    """The choices of one case, each recorded as a feature."""

    def __init__(self, number: int) -> None:
        self.rng = np.random.default_rng([2027, number])
        self.features: list[str] = []

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def maybe(self, chance: float, feature: str = "") -> bool:
        chosen = bool(self.rng.random() < chance)
        if chosen and feature:
            self.features.append(feature)
        return chosen

    def data(self, n_classes: int) -> tuple[pd.DataFrame, list[str], str]:
        """The table, its numeric predictors and its outcome."""
        rng, n, p = self.rng, int(self.rng.integers(80, 200)), int(self.rng.integers(2, 6))
        awkward = self.maybe(0.4, "data: awkward names")
        *names, group, grade, flag, outcome = (
            rng.permutation(AWKWARD_NAMES).tolist() if awkward else PLAIN_NAMES
        )
        latent = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
        shapes = (
            lambda z: z,
            lambda z: np.exp(z / 2),
            lambda z: np.round(2 * z + 12).astype(int),
            lambda z: 2000 + 3 * z,
        )
        columns = {name: self.pick(*shapes)(z) for name, z in zip(names, latent.T, strict=False)}
        numeric = list(columns)
        if self.maybe(0.1, "data: constant column"):
            columns[names[-1] + "_k"] = np.full(n, self.pick(0.0, 3.0))
        if self.maybe(0.4, "data: text predictor"):
            columns[group] = rng.choice(self.pick(*LEVELS), n, p=[0.45, 0.3, 0.2, 0.05])
        if self.maybe(0.15, "data: declared levels"):
            levels = list(self.pick(*LEVELS))
            columns[grade] = pd.Categorical(rng.choice(levels[:3], n), levels, ordered=self.maybe(0.5))
        if self.maybe(0.15, "data: logical predictor"):
            columns[flag] = rng.random(n) < 0.4
        signal = latent @ rng.normal(size=p) + rng.normal(size=n)
        if n_classes:
            labels = self.pick(*(labels for labels in CLASSES if len(labels) >= n_classes))
            cuts = np.quantile(signal, np.linspace(0, 1, n_classes + 1)[1:-1] ** self.pick(1, 1.5))
            columns[outcome] = rng.permutation(labels[:n_classes])[np.searchsorted(cuts, signal)]
        else:
            columns[outcome] = self.pick(signal, signal / 100, 5 * signal + 1000, np.exp(signal / 3))
        return pd.DataFrame(columns), numeric, outcome

    def recipe(
        self, data: pd.DataFrame, numeric: list[str], outcome: str, *, regression: bool, leave_factors: bool
    ) -> sv.Recipe:
        """The steps. Any missing values are put into `data` here, with the step that deals with them."""
        numbers, nominal = sv.all_numeric_predictors(), sv.all_nominal_predictors()
        steps: list[tuple[str, tuple, dict]] = []

        def add(name: str, *columns, **options) -> None:
            steps.append((name, columns, options))

        texts = [name for name in data if name != outcome and data[name].dtype.kind == "O"]
        positive = [name for name in numeric if data[name].min() > 0 and data[name].max() < 1000]
        if self.maybe(0.3, "data: missing values"):
            for name in (numeric[-1], *texts[:1]):
                whole = data[name].dtype.kind == "i"
                data[name] = data[name].astype("Int64" if whole else data[name].dtype)
                data[name] = data[name].mask(self.rng.random(len(data)) < 0.08)
            if self.maybe(0.3):
                add("naomit", sv.all_predictors())
            else:
                add(self.pick("impute_mean", "impute_median"), numbers)
                add(self.pick("impute_mode", "unknown"), nominal)
        if texts:
            if self.maybe(0.3):
                add("novel", nominal)
            if self.maybe(0.3):
                add("other", nominal, threshold=self.pick(0.1, 0.25), other="rare")
            one_hot = self.maybe(0.3)
            if not leave_factors:
                add("dummy", nominal, one_hot=one_hot)
        if positive and self.maybe(0.4):
            self.pick(
                lambda: add("log", positive[0], base=self.pick(np.e, 10), offset=self.pick(0, 1)),
                lambda: add("sqrt", positive[0]),
                lambda: add("BoxCox", positive[0]),
            )()
        elif self.maybe(0.15):
            add("YeoJohnson", numeric[0])
        if self.maybe(0.12):
            add("interact", f"~ `{numeric[0]}`:`{numeric[1]}`")
        elif self.maybe(0.12):
            add("poly", numeric[0], degree=self.pick(2, 3))
        elif self.maybe(0.06):
            add("rm", numeric[0])
        if self.maybe(0.25):
            add(self.pick("zv", "nzv"), sv.all_predictors())
        if self.maybe(0.15):
            add("corr", numbers, threshold=self.pick(0.3, 0.7))
        if scaling := self.pick("normalize", "normalize", "normalize", "range", "center", "scale", None):
            add(
                scaling,
                sv.all_numeric() if regression and self.maybe(0.25, "step on the outcome") else numbers,
            )
        if scaling == "normalize" and self.maybe(0.25):
            add("pca", numbers, **self.pick({"num_comp": 2}, {"threshold": 0.8}))
        if regression and 0 < data[outcome].min() < 100 and self.maybe(0.7, "step on the outcome"):
            steps.insert(0, (self.pick("log", "sqrt"), (outcome,), {}))
        recipe = sv.recipe(f"`{outcome}` ~ .", data)
        for name, columns, options in steps:
            self.features.append(f"step_{name}")
            recipe = getattr(recipe, f"step_{name}")(*columns, **options)
        return recipe

    def model(self, classes: list) -> sv.ModelSpec:
        kinds = ["linear"] * 4 + ["linear, hinge", "linear, kernlab", "rbf", "rbf", "poly", "sigmoid"]
        kinds += ["linear, L1", "linear, Crammer-Singer"] * bool(classes) + ["baseline"] * (len(classes) <= 2)
        kind, options = self.pick(*kinds), {}
        self.features.append(f"model: {kind}")
        if classes and self.maybe(0.3, "class weights"):
            options["class_weights"] = self.pick("balanced", {classes[-1]: 3.0})
        if len(classes) == 2 and self.maybe(0.3, "chosen event"):
            options["event"] = self.pick(*classes)
        if kind == "baseline":
            return sv.logistic_reg(**options) if classes else sv.linear_reg()
        options |= {"mode": "classification" if classes else "regression", "cost": self.pick(0.05, 1, 1, 8)}
        if not classes:
            options |= self.pick({}, {}, {"margin": 0.001}, {"epsilon": 0.0005})
        return {
            "linear": lambda: sv.svm_linear(scaled=self.maybe(0.15), **options),
            "linear, hinge": lambda: sv.svm_linear(loss="hinge", **options),
            "linear, kernlab": lambda: sv.svm_linear(**options).set_engine("kernlab"),
            "linear, L1": lambda: sv.svm_linear(penalty="l1", **options),
            "linear, Crammer-Singer": lambda: sv.svm_linear(multiclass="crammer_singer", **options),
            "rbf": lambda: sv.svm_rbf(
                rbf_sigma=self.pick(None, "scale", 0.2), scaled=self.maybe(0.8), **options
            ),
            "poly": lambda: sv.svm_poly(
                degree=self.pick(1, 2, 3),
                scale_factor=self.pick(0.1, "scale"),
                offset=self.pick(1, 0.5),
                **options,
            ),
            "sigmoid": lambda: sv.svm_sigmoid(
                scale_factor=self.pick(0.01, 0.1), offset=self.pick(0, -1), **options
            ),
        }[kind]()


def draw_case(number: int, *, leave_factors: bool = False) -> Case:
    """In every other case where the model codes factors itself, the recipe leaves them to it."""
    draw = Draw(number)
    n_classes = draw.pick(0, 0, 2, 2, 2, 3, 4)
    draw.features.append({0: "mode: regression", 2: "mode: two classes"}.get(n_classes, "mode: many classes"))
    data, numeric, outcome = draw.data(n_classes)
    recipe = draw.recipe(data, numeric, outcome, regression=not n_classes, leave_factors=leave_factors)
    spec = draw.model(data[outcome].unique().tolist() if n_classes else [])
    if spec.codes_factors and number % 2 and "step_dummy" in draw.features:
        return draw_case(number, leave_factors=True)
    if leave_factors:
        draw.features.append("factors left to kernlab")
    collation = "ASCII" if draw.maybe(0.3, "data: R sorts text by code point") else "default"
    cut = len(data) * 4 // 5
    return Case(
        str(number), sv.workflow(recipe, spec), data[:cut], data[cut:], collation, sorted(set(draw.features))
    )
