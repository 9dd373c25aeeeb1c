"""Files of every format version must always load. The R script reads the latest."""

import json
import pickle
import re
from pathlib import Path
from typing import get_args

import jsonschema
import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat._resources import bundled
from svmstat.errors import RError
from svmstat.export.model_file import schema
from svmstat.preprocessing.steps.base import BUILT_IN_STEPS
from svmstat.solvers.kernel.functions import KERNELS
from tests.export.saved_models import (
    FOLDER,
    NEW_ROWS,
    SAVED,
    make_fits,
    make_rows,
    predictions,
    read_new_rows,
)

pytestmark = pytest.mark.filterwarnings("ignore::svmstat.errors.DataWarning")  # one row has an unseen level

FILES = sorted(FOLDER.glob("*.json"))
EVERY_FILE = sorted(SAVED.glob("*/*.json"))
PUBLISHED = json.loads(
    (Path(__file__).parents[2] / "docs/model-file.schema.json").read_text(encoding="utf-8")
)
TEXT_FILES = [path for path in FILES if '"tokenize"' in path.read_text(encoding="utf-8")]
SCRIPT = bundled("r_scripts", "predict_saved_model.R").as_posix()


@pytest.fixture(scope="module")
def fits():
    return make_fits()


@pytest.mark.parametrize("path", EVERY_FILE, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_an_old_file_predicts_what_it_did_and_is_saved_again_whole(path, tmp_path):
    expected = pd.DataFrame(json.loads(path.with_suffix(".expected").read_text(encoding="utf-8")))
    old = sv.load(path)
    sv.save(old, tmp_path / "again.json")
    jsonschema.validate(json.loads((tmp_path / "again.json").read_text(encoding="utf-8")), PUBLISHED)
    again = sv.load(tmp_path / "again.json")
    for fit in (old, again):
        found = pd.DataFrame(predictions(fit, read_new_rows()))
        # Processors differ in the last bits.
        pd.testing.assert_frame_equal(found, expected, rtol=1e-11, atol=1e-12)
        assert fit.saw(make_rows(40, 1))
    assert expected.notna().all(axis=1).sum() >= 6
    assert (repr(again), again.recipe, again.spec) == (repr(old), old.recipe, old.spec)
    pd.testing.assert_frame_equal(again.glance(), old.glance())


@pytest.mark.parametrize("name", [path.stem for path in (SAVED / "version_1").glob("*.json")])
def test_version_1_gives_back_the_recipe_and_model_that_were_asked_for(fits, name):
    old = sv.load(SAVED / "version_1" / f"{name}.json")
    assert old.spec == fits[name].spec
    saved = json.loads((SAVED / "version_1" / f"{name}.json").read_text(encoding="utf-8"))["fit"]["recipe"]
    assert list(old.recipe.columns) == saved["columns"]
    assert [f"step_{step.name}" for step in old.recipe.steps] == [step["is"] for step in saved["steps"]]
    assert set(old.recipe.steps) <= set(fits[name].recipe.steps)


def test_a_damaged_version_1_file_is_refused(tmp_path):
    text = (SAVED / "version_1" / "logistic.json").read_text(encoding="utf-8")
    for old, new in [('"n_rows": 40', '"n_rows": 41'), ('"scorer"', '"scorers"'), ('"floats"', '"doubles"')]:
        (tmp_path / "model.json").write_text(text.replace(old, new), encoding="utf-8")
        with pytest.raises(sv.FileError, match="is damaged"):
            sv.load(tmp_path / "model.json")


def test_the_files_hold_every_step_transform_and_kernel():
    texts = (path.read_text(encoding="utf-8") for path in FILES)
    held = {name for text in texts for name in re.findall(r'"(?:name|type)": "(\w+)"', text)}
    wanted = {*BUILT_IN_STEPS, *KERNELS, *(one.__struct_config__.tag for one in get_args(schema.Transform))}
    assert wanted - held == set(), "add a fit to saved_models.py and run it"
    assert len(wanted) > 40


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_fresh_fit_survives_a_file_and_a_pickle(fits, path, tmp_path):
    fit, rows = fits[path.stem], read_new_rows()
    sv.save(fit, tmp_path / "model.json")
    for copy in (sv.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit))):
        assert predictions(copy, rows) == predictions(fit, rows)
        assert (repr(copy), copy.recipe, copy.spec) == (repr(fit), fit.recipe, fit.spec)
        for number in range(1, len(fit.recipe.steps) + 1):
            pd.testing.assert_frame_equal(copy.prepared.tidy(number), fit.prepared.tidy(number))


def predict_in_r(r_session, path, rows, type=None):
    code = "source(script, local = TRUE); predict.svmstat_fit(read_svmstat(path), rows, type)"
    return r_session.evaluate(code, script=SCRIPT, path=str(path), rows=rows, type=type)


def assert_r_agrees(r_session, path, rows):
    fit = sv.load(path)
    types = ["decision", *["prob"] * (fit.task.calibration is not None)] if fit.classes else ["numeric"]
    for type in types:
        found = predict_in_r(r_session, path, rows, type)
        pd.testing.assert_frame_equal(found, fit.predict(rows, type), rtol=1e-11, atol=1e-12)
    if fit.classes:
        expected = fit.predict(rows)["pred_class"].cat.rename_categories(str)
        pd.testing.assert_series_equal(predict_in_r(r_session, path, rows)["pred_class"], expected)


@pytest.mark.parametrize("path", sorted(set(FILES) - set(TEXT_FILES)), ids=lambda path: path.stem)
def test_r_predicts_from_the_file(r_session, path):
    assert_r_agrees(r_session, path, read_new_rows())
    assert_r_agrees(r_session, path, read_new_rows()[:1])


def test_r_reads_sparse_arrays_and_many_classes(r_session, tmp_path):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"id": np.arange(240) % 120, "x": random.normal(size=240), "y": np.arange(240) % 12})
    data = data.astype({"id": "category"})
    sv.save(sv.workflow("y ~ .", sv.svm_rbf("classification", scaled=False)).fit(data), tmp_path / "m.json")
    assert (tmp_path / "m.json").read_text().count('"type": "sparse"') == 2
    assert_r_agrees(r_session, tmp_path / "m.json", data.astype({"id": int}))


def test_r_names_what_it_cannot_do(r_session, tmp_path):
    with pytest.raises(RError, match="cannot apply step_tokenize"):
        predict_in_r(r_session, TEXT_FILES[0], read_new_rows())
    with pytest.raises(RError, match='no column "b"'):
        predict_in_r(r_session, FOLDER / "logistic.json", read_new_rows().drop(columns="b"))
    (tmp_path / "new.json").write_text('{"format": "svmstat model", "version": 3}')
    with pytest.raises(RError, match=r"format version 1.*Convert it in Python: sv.save\(sv.load"):
        predict_in_r(r_session, SAVED / "version_1" / "logistic.json", read_new_rows())
    with pytest.raises(RError, match="format version 3"):
        predict_in_r(r_session, tmp_path / "new.json", read_new_rows())


def test_the_r_script_runs_as_a_command(r_session):
    arguments = [SCRIPT, str(FOLDER / "rbf_multiclass.json"), str(NEW_ROWS)]
    code = 'system2(file.path(R.home("bin"), "Rscript"), shQuote(arguments), stdout = TRUE, stderr = FALSE)'
    labels = sv.load(arguments[1]).predict(read_new_rows())["pred_class"]
    expected = ["NA" if pd.isna(label) else f'"{label}"'.replace('"=', "\"'=") for label in labels]
    assert r_session.evaluate(code, arguments=arguments) == ['"pred_class"', *expected]
    assert '"\'=high"' in expected
