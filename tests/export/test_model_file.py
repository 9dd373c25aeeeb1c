"""Saving and loading: identical predictions, and a clear error for every bad file."""

import copy
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.errors import ArgumentError, FileError, LimitError, UnsupportedError
from svmstat.export.model_file import files
from svmstat.export.model_file.text import checksum
from svmstat.preprocessing.steps.scaling import Center

IRIS = sv.load_data("iris")
RECIPE = sv.recipe("species ~ .", IRIS).step_normalize(sv.all_numeric_predictors())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.fixture(scope="module")
def fit():
    return sv.workflow(RECIPE, sv.svm_linear()).fit(IRIS)


@pytest.fixture(scope="module")
def kernel_fit():
    return sv.workflow(RECIPE, sv.svm_poly(degree=2)).fit(IRIS)


def saved_document(fit, path):
    sv.save(fit, path)
    return json.loads(path.read_text(encoding="utf-8"))


def assert_same_predictions(first, second, data):
    pd.testing.assert_frame_equal(first.augment(data), second.augment(data), check_exact=True)


@pytest.mark.parametrize("n_classes", [0, 2, 12])
@pytest.mark.parametrize("storage", ["rows", "columns", "sparse"])
@pytest.mark.parametrize("spec", [sv.svm_linear(), sv.svm_rbf(scaled=False)], ids=["linear", "rbf"])
def test_predictions_are_identical_to_the_last_bit(spec, storage, n_classes, path):
    values = np.random.default_rng(1).normal(size=(120, 90))
    data = pd.DataFrame(np.array(values, order="F" if storage == "columns" else "C"), copy=False)
    if storage == "sparse":
        data = data.where(values > 2.3, 0).astype(pd.SparseDtype(float, 0))
    data["y"] = (np.arange(120) % n_classes).astype(str) if n_classes else values[:, 0]
    fit = sv.workflow("y ~ .", spec).fit(data)
    sv.save(fit, path)
    loaded, text = sv.load(path), path.read_bytes()
    assert_same_predictions(loaded, fit, data)
    assert_same_predictions(pickle.loads(pickle.dumps(fit)), fit, data)
    assert (repr(loaded), loaded.saw(data)) == (repr(fit), True)
    sv.save(loaded, path)
    assert path.read_bytes() == text


@pytest.mark.parametrize(
    "labels",
    [[False, True], [0.2, 0.7], [1, 2**60 + 1], [-np.inf, np.inf], ["NaN", 'a"\\\n</script>'], ["1", "是"]],
    ids=repr,
)
def test_labels_and_names_keep_their_values_and_types(labels, path):
    data = pd.DataFrame({"is": [1.0, 2, 3, 4], '`$ü"': [1.0, 0, 1, 0], "y": np.repeat(labels, 2)})
    sv.save(sv.workflow("y ~ .", sv.svm_linear("classification")).fit(data), path)
    loaded = sv.load(path)
    assert {(label, type(label)) for label in loaded.classes} == {(label, type(label)) for label in labels}
    assert loaded.predictors == tuple(data.columns[:2])


def test_no_training_row_is_kept(path):
    random = np.random.default_rng(2)
    data = pd.DataFrame({"x": random.normal(size=2000), "name": [f"person {i}" for i in range(2000)]})
    data["y"] = data["x"] > 0
    recipe = sv.recipe("y ~ .", data).update_role("name", new_role="id").step_normalize("x")
    fit = sv.workflow(recipe, sv.svm_linear()).fit(data)
    sv.save(fit, path)
    for content in (path.read_bytes(), pickle.dumps(fit)):
        assert b"person" not in content
        assert len(content) < 6000


def test_the_format_names_no_module(kernel_fit, path):
    sv.save(kernel_fit, path)
    assert "svmstat." not in path.read_text()


def test_reformatting_is_harmless(kernel_fit, path):
    sv.save(kernel_fit, path)

    def as_other_tools_write(text):
        return int(float(text)) if float(text).is_integer() else float(text)

    document = json.loads(path.read_text(), parse_float=as_other_tools_write)
    path.write_text(json.dumps(document, sort_keys=True, indent="\t"), encoding="utf-8-sig", newline="\r\n")
    assert_same_predictions(sv.load(path), kernel_fit, IRIS)


def places(value, place=()):
    keys = value if isinstance(value, dict) else range(len(value))[:2] if isinstance(value, list) else ()
    for key in keys:
        yield (*place, key)
        yield from places(value[key], (*place, key))


def edited(document, place, change):
    parent = document = copy.deepcopy(document)
    for key in ("fit", *place[:-1]):
        parent = parent[key]
    if change is None:
        del parent[place[-1]]
    else:
        parent[place[-1]] = change(parent[place[-1]])
    return document


def nudged(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, float):
        return float(np.nextafter(value, np.inf))
    return value + 1 if isinstance(value, int) else value + "x" if isinstance(value, str) else 7


def test_any_edit_fails_at_load(fit, path):
    document = saved_document(fit, path)
    for place in places(document["fit"]):
        for change in (None, nudged, lambda value: [value]):
            path.write_text(json.dumps(edited(document, place, change)))
            with pytest.raises(FileError, match="is damaged"):
                sv.load(path)


def test_an_edit_with_a_fresh_checksum_is_refused_or_still_a_working_fit(path):
    rows = IRIS.iloc[::15]
    document = saved_document(sv.workflow(RECIPE, sv.svm_rbf()).fit(rows), path)
    refused = 0
    for place in places(document["fit"]):
        for change in (None, lambda _: "text", lambda _: {"type": ["dense"]}):
            changed = edited(document, place, change)
            path.write_text(json.dumps(changed | {"checksum": checksum(changed["fit"])}))
            try:
                loaded = sv.load(path)
            except FileError:
                refused += 1
            else:
                assert np.isfinite(loaded.scores(rows).decision).all(), place
    assert refused > 300


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (("scorer", "intercepts"), [1], r"scorer.intercepts should have the shape \[3\]"),
        (("scorer", "intercepts"), [1, 2, "NaN"], "holds a number that cannot be used"),
        (("scorer", "intercepts"), [1, 2, "3"], r"prediction.scorer.intercepts\[2\]"),
        (("scorer", "vectors", "by_columns"), 1, "Expected `bool`.*by_columns"),
        (("task", "event"), "0", "Expected `int`, got `str`.*event"),
        (("task", "event"), 0.5, "Expected `int`, got `float`.*event"),
        (("transforms", 0, "clip"), "null", "got `str`.*clip"),
        (("scorer", "intercepts"), [1, 2, "three"], r"prediction.scorer.intercepts\[2\]"),
        (("scorer", "duals", "values", 0), [1], "does not have the shape"),
        (("scorer", "kernel", "degree"), 10**9, "is not the kernel of svm_poly"),
        (("scorer", "kernel", "name"), "laplace", "'laplace' - at `prediction.scorer.kernel.name"),
        (("scorer", "type"), "os.system", "'os.system' - at `prediction.scorer.type"),
        (("scorer", "type"), "rescale", "'rescale' - at `prediction.scorer.type"),
        (("terms", 0), "other", '"other", which the recipe does not make'),
        (("task", "event"), 3, "classes and event"),
        (("task", "multiclass"), "rest", "classes and event"),
        (("task",), {"type": "regression"}, "prediction.task is not classification"),
        (("transforms", 0, "center"), [1, 2], "step_normalize"),
        (("transforms", 0, "center"), [1], "step_normalize"),
        (("settled", "arguments", "cost"), -1, "cost=-1 cannot be used"),
        (("asked", "name"), "load", "model='load' is not known"),
    ],
)
def test_an_inconsistent_file_is_refused_by_place(kernel_fit, path, place, value, message):
    document = saved_document(kernel_fit, path)
    part = "prediction" if place[0] in document["fit"]["prediction"] else "provenance"
    changed = edited(document, (part, *place), lambda _: value)
    path.write_text(json.dumps(changed | {"checksum": checksum(changed["fit"])}))
    with pytest.raises(FileError, match=message):
        sv.load(path)


def test_a_truncated_file(fit, path):
    sv.save(fit, path)
    whole = path.read_bytes()
    for length in (0, 40, len(whole) // 2, len(whole) - 2):
        path.write_bytes(whole[:length])
        with pytest.raises(FileError, match="cut short"):
            sv.load(path)


@pytest.mark.parametrize(
    "content", [b"a,b\n1,2\n", b"[1]", b'{"version": 1}', pickle.dumps({}), b"{\xff\xfe"]
)
def test_a_foreign_file(content, path):
    path.write_bytes(content)
    with pytest.raises(FileError, match="is not a svmstat model file"):
        sv.load(path)


def test_an_absent_file_and_a_folder(path):
    for source in (path, path.parent):
        with pytest.raises(FileError, match="Cannot read"):
            sv.load(source)


def test_a_newer_file(fit, path):
    document = saved_document(fit, path)
    path.write_text(json.dumps(document | {"version": 3}))
    with pytest.raises(FileError, match=r"format version 3.*Upgrade"):
        sv.load(path)
    later = edited(document, ("provenance", "steps", 0, "name"), lambda _: "future") | {"svmstat": "9.0"}
    path.write_text(json.dumps(later))
    with pytest.raises(FileError, match=r"future.*svmstat 9\.0.*upgrade"):
        sv.load(path)


@pytest.mark.parametrize("depth", [200, 100_000])
def test_the_limit_on_nesting(depth, path):
    path.write_text(f'{{"format": "svmstat model", "version": 1, "fit": {"[" * depth}{"]" * depth}}}')
    with pytest.raises(LimitError, match="150 levels"):
        sv.load(path)


def test_the_limit_on_size_leaves_the_old_file(fit, kernel_fit, path, monkeypatch):
    sv.save(fit, path)
    before = path.read_bytes()
    monkeypatch.setattr(files, "MAX_FILE_BYTES", len(before) - 1)
    with pytest.raises(LimitError, match="bytes for a model file"):
        sv.save(kernel_fit, path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])
    with pytest.raises(LimitError, match="bytes for a model file"):
        sv.load(path)


def test_only_a_fit_of_known_parts_is_saved(fit, path):
    class Homemade(Center):
        pass

    with pytest.raises(ArgumentError, match="not a Workflow"):
        sv.save(sv.workflow(RECIPE, sv.svm_linear()), path)
    with pytest.raises(UnsupportedError, match="Homemade"):
        sv.save(sv.workflow(RECIPE.add_step(Homemade.on(sv.all_predictors())), fit.spec).fit(IRIS), path)
    assert not path.exists()
