"""What is timed, against which peers, and the ratio that each must reach."""

from typing import NamedTuple

SKLEARN, MULTICORE, INTELEX, FLOAT32, LIBSVM, R = (
    "scikit-learn",
    "liblinear-multicore",
    "intelex",
    "intelex float32",
    "libsvm",
    "R",
)


class Case(NamedTuple):
    """`work` names a function in `ours` and `peers`. `targets` gives each peer's ratio, or None to just show it."""

    title: str
    work: str
    arguments: dict
    targets: dict
    memory: bool = False
    seconds: float | None = None
    """A time to stay under, for work that has no peer."""


def _linear(n, p, targets, **shape):
    kind = "SVR" if shape.get("regression") else "SVC"
    title = f"Linear {kind}, {n:,} x {p}{', correlated' if shape.get('correlated') else ''}"
    return Case(title, "linear", {"n": n, "p": p, **shape}, targets, memory=True)


def _rbf(p, cost, regression):
    title = f"RBF {'SVR' if regression else 'SVC'}, 20,000 x {p}, cost {cost}"
    return Case(
        title, "rbf", {"n": 20_000, "p": p, "cost": cost, "regression": regression}, {FLOAT32: 2, LIBSVM: 6}
    )


def _feature(title, name, n, seconds=None, targets=None):
    return Case(title, "feature", {"group": "outputs", "n": n, "name": name}, targets or {}, seconds=seconds)


PANDAS, TRAINING = "pandas.read_csv", "LIBLINEAR's training"
_TALL, _WIDE = {SKLEARN: 10, MULTICORE: 5}, {SKLEARN: 2, MULTICORE: 2}

CASES = [
    Case("The main job, as a whole process", "main_job", {}, {R: 3}),
    _feature("Start Python and import svmstat", "import svmstat", 500, 0.05),
    _feature("`svmstat --help`", "svmstat --help", 500, 0.3),
    _feature("A warm parity check, 500 x 2", "check_parity", 500, 1),
    _feature("A report without R, 500 x 2", "report, without R", 500, 5),
    _feature("Draw 200 x 200 kernel regions", "plot_boundary, 200 x 200 regions", 500, 1),
    _feature(
        "Read a CSV file, 1,000,000 x 9", "read_table, five times the rows", 200_000, None, {PANDAS: 0.67}
    ),
    Case("Feed LIBLINEAR 200,000 x 50", "feed_liblinear", {"n": 200_000, "p": 50}, {TRAINING: 10}),
    Case("Fit the main job, 524 x 2", "small_fit", {}, {SKLEARN: 2}),
    Case("Predict one row of 10 columns", "predict_row", {"p": 10}, {SKLEARN: 2}),
    Case("1,000 bootstrap refits of the main job", "bootstrap", {"times": 1000}, {SKLEARN: 10}),
    _linear(200_000, 50, _TALL),
    _linear(200_000, 50, _TALL, correlated=True),
    _linear(200_000, 50, _TALL, regression=True),
    _linear(1_000_000, 20, _TALL),
    _linear(1_000_000, 20, _TALL, regression=True),
    _linear(50_000, 500, _WIDE),
    _linear(50_000, 500, _WIDE, correlated=True),
    Case(
        "Sparse, 200,000 x 50,000, 8.5M values",
        "sparse",
        {"n": 200_000, "p": 50_000, "per_row": 43},
        {f"{MULTICORE}, tight": 2, f"{SKLEARN}, tight": 2, MULTICORE: None, SKLEARN: None},
    ),
    Case("Text to a fit, 200,000 texts", "text", {"n": 200_000}, {SKLEARN: 1}, memory=True),
    Case(
        "Hinge, free intercept, 20,000 x 30",
        "linear",
        {"n": 20_000, "p": 30, "hinge": True},
        {LIBSVM: 20, FLOAT32: None},
    ),
    Case(
        "Tuning, 10 folds x 20 costs, 20,000 x 30",
        "tune_linear",
        {"n": 20_000, "p": 30},
        {SKLEARN: 12, R: 300},
    ),
    *(_rbf(p, cost, regression) for regression in (False, True) for p in (20, 100) for cost in (1, 10)),
    Case("RBF SVC, Landsat, 6 classes, cost 10", "landsat", {"cost": 10}, {LIBSVM: None, FLOAT32: None}),
    Case(
        "Predict 5,000 rows on 8,000 support vectors",
        "rbf_predict",
        {"n": 15_300, "p": 20, "rows": 5000},
        {LIBSVM: 20, INTELEX: 1},
    ),
    Case(
        "Kernel tuning, 5 folds x 6 costs x 4 widths, 5,000 x 20",
        "tune_rbf",
        {"n": 5000, "p": 20},
        {SKLEARN: 10},
    ),
]

GROWTH = [
    _linear(2_000_000, 50, {}),
    _linear(10_000_000, 20, {}),
    _linear(500_000, 500, {}),
    Case(
        "Sparse, 2,000,000 x 50,000", "sparse", {"n": 2_000_000, "p": 50_000, "per_row": 43}, {}, memory=True
    ),
    Case("Text to a fit, 2,000,000 texts", "text", {"n": 2_000_000}, {}, memory=True),
    Case(
        "Hinge, free intercept, 200,000 x 30",
        "linear",
        {"n": 200_000, "p": 30, "hinge": True},
        {},
        memory=True,
    ),
    Case(
        "Tuning, 10 folds x 20 costs, 200,000 x 30", "tune_linear", {"n": 200_000, "p": 30}, {}, memory=True
    ),
    Case("RBF SVC, 100,000 x 20, cost 1", "rbf", {"n": 100_000, "p": 20, "cost": 1}, {}, memory=True),
    Case("RBF SVC, 200,000 x 20, cost 1", "rbf", {"n": 200_000, "p": 20, "cost": 1}, {}, memory=True),
    Case(
        "Predict 500,000 rows on 8,000 support vectors",
        "rbf_predict",
        {"n": 15_300, "p": 20, "rows": 500_000},
        {},
        memory=True,
    ),
]
