"""Format version 2 of the model file. Nothing here is imported from the rest of svmstat, so no rename reaches it.

Files that users hold must always load: change no tag or field, and give a new field a default.
"""

from __future__ import annotations

from typing import Literal, TypeAlias

from msgspec import Struct

Names: TypeAlias = tuple[str, ...]
NotFinite: TypeAlias = Literal["NaN", "Infinity", "-Infinity"]
Numbers: TypeAlias = list[float | NotFinite]


class Record(Struct, forbid_unknown_fields=True):
    pass


class Number(Record):
    """A number that JSON lacks, where text would be taken for text."""

    number: NotFinite


Label: TypeAlias = str | bool | int | float | Number


class Dense(Record, tag="dense"):
    """A list for each row. Memory `by_columns` changes the order of sums, and so the last bit."""

    shape: tuple[int, int]
    values: list[Numbers]
    by_columns: bool = False


class Sparse(Record, tag="sparse"):
    """Compressed rows, counted from 0."""

    shape: tuple[int, int]
    row_starts: list[int]
    columns: list[int]
    values: Numbers


class Identity(Record, tag="identity"):
    pass


class Drop(Record, tag="drop"):
    columns: Names


class Fill(Record, tag="fill"):
    columns: Names
    values: Numbers


class Rescale(Record, tag="rescale"):
    columns: Names
    center: Numbers
    scale: Numbers
    clip: tuple[float, float] | None


class Elementwise(Record, tag="elementwise"):
    columns: Names
    function: Literal["log", "signed_log", "sqrt", "box_cox", "yeo_johnson"]
    parameters: Numbers
    offset: float


class Product(Record, tag="product"):
    names: Names
    factors: tuple[Names, ...]
    keep_original_cols: bool


class Project(Record, tag="project"):
    columns: Names
    names: Names
    rotation: Dense
    variances: Numbers
    total_variance: float
    keep_original_cols: bool


class Powers(Record):
    column: str
    names: Names
    shifts: Numbers | None
    norms: Numbers | None


class Polynomial(Record, tag="polynomial"):
    parts: list[Powers]
    keep_original_cols: bool


class LevelRule(Record):
    column: str
    levels: Names
    ordered: bool
    missing: str | None
    unseen: str | None
    closed: bool


class Relevel(Record, tag="relevel"):
    rules: list[LevelRule]


class Coding(Record):
    column: str
    levels: Names
    columns: Names
    contrasts: Dense | None
    witness: int = 0
    stays_sparse: bool = False


class Encode(Record, tag="encode"):
    parts: list[Coding]
    keep_original_cols: bool
    complement: tuple[str, str] | None = None


class Split(Record, tag="split"):
    columns: Names


class FilterWords(Record, tag="filter_words"):
    words: dict[str, Names]
    keep: bool


class JoinWords(Record, tag="join_words"):
    columns: Names
    fewest: int
    most: int
    delimiter: str


class WordCounts(Record):
    column: str
    prefix: str
    words: Names
    scheme: Literal["binary", "raw count", "term frequency", "log normalization", "double normalization"]
    weight: float
    norm: Literal["l1", "l2", "none"]
    sublinear: bool
    idf: Numbers | None
    witness: int = 0


class Count(Record, tag="count"):
    parts: list[WordCounts]
    keep_original_cols: bool


_OfNumbers: TypeAlias = Rescale | Elementwise | Fill | Polynomial | Product | Project
Transform: TypeAlias = (
    Identity | Drop | _OfNumbers | Relevel | Encode | Split | FilterWords | JoinWords | Count
)


class LinearScorer(Record, tag="linear"):
    weights: Dense
    intercepts: Numbers


class Kernel(Record):
    name: Literal["rbf", "poly", "sigmoid"]
    scale: float
    offset: float
    degree: int


class KernelScorer(Record, tag="kernel"):
    kernel: Kernel
    center: Numbers
    scale: Numbers
    vectors: Dense | Sparse
    duals: Dense | Sparse
    intercepts: Numbers


class Calibration(Record):
    slopes: Dense
    intercepts: Numbers


class Classification(Record, tag="classification"):
    classes: list[Label]
    event: int
    multiclass: Literal["binary", "pairs", "rest"]
    calibration: Calibration | None


class Regression(Record, tag="regression"):
    pass


class Prediction(Record):
    """All that it takes to predict. A column with none of the `roles` is a predictor."""

    columns: Names
    kinds: list[Literal["double", "integer", "logical", "nominal", "other"]]
    roles: dict[str, str]
    transforms: list[Transform]
    terms: Names
    scorer: LinearScorer | KernelScorer
    task: Classification | Regression


class Selector(Record):
    kind: str
    text: str | None
    parts: list[Selector]


Option: TypeAlias = Label | list[Label | list[Selector]] | None


class Statistic(Record):
    """One column of a step's ``tidy()``: of `numbers`, or else of any `values`."""

    name: str
    numbers: Numbers | None = None
    values: list[Label | None] | None = None


class Step(Record):
    """The step that left the transform in the same place. Its name and options are the public ones."""

    name: str
    selectors: list[Selector]
    id: str | None
    options: dict[str, Option]
    columns: Names
    statistics: list[Statistic]
    means: Numbers


class Specification(Record):
    """A call of the public function `name`, and of ``set_engine``."""

    name: str
    mode: str
    arguments: dict[str, Label | None]
    class_weights: Literal["balanced"] | dict[str, int | float] | None
    engine: str
    engine_options: dict[str, bool | int | float]


class Solve(Record):
    engine: str
    optimality: float | NotFinite
    converged: bool
    iterations: int
    n_support: int | None
    n_at_bound: int | None


class Provenance(Record):
    """What was `asked` for, what the data `settled`, and what refits, intervals and checks need."""

    steps: list[Step]
    asked: Specification
    settled: Specification
    imported: bool
    solve: Solve
    center: Numbers
    scale: Numbers
    outcome_center: float
    outcome_scale: float
    epsilon: float | None
    class_weights: Numbers | None
    support_rows: list[int]
    training_rows: int
    fitted_rows: int
    means: Numbers
    fingerprint: Numbers
    notes: Names


class Fit(Record):
    prediction: Prediction
    provenance: Provenance


class ModelFile(Struct):
    """A fitted svmstat workflow. `svmstat` is the release that wrote it."""

    format: Literal["svmstat model"]
    version: Literal[2]
    svmstat: str
    checksum: str
    fit: Fit
