"""Files of format version 1 must always load, in Python and in the R script."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat._resources import bundled
from svmstat.errors import RError
from svmstat.export.model_file.records import records
from svmstat.preprocessing.steps.base import Step
from svmstat.preprocessing.transforms.base import Transform
from tests.export.saved_models import FOLDER, make_fits, predictions, read_new_rows

pytestmark = pytest.mark.filterwarnings("ignore::svmstat.errors.DataWarning")  # one row has an unseen level

FILES = sorted(FOLDER.glob("*.json"))
TEXT_FILES = [path for path in FILES if "step_tokenize" in path.read_text(encoding="utf-8")]
SCRIPT = bundled("r_scripts", "predict_saved_model.R").as_posix()


@pytest.fixture(scope="module")
def fits():
    return make_fits()


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_an_old_file_predicts_what_it_did(path):
    expected = pd.DataFrame(json.loads(path.with_suffix(".expected").read_text(encoding="utf-8")))
    found = pd.DataFrame(predictions(sv.load(path), read_new_rows()))
    pd.testing.assert_frame_equal(
        found, expected, rtol=1e-11, atol=1e-12
    )  # processors differ in the last bits
    assert expected.notna().all(axis=1).sum() >= 6


def test_the_files_hold_every_step_and_transform():
    held = {name for path in FILES for name in re.findall(r'"is": "(\w+)"', path.read_text(encoding="utf-8"))}
    wanted = {name for name, record in records().items() if issubclass(record.cls, Step | Transform)}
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
    types = ["decision", *["prob"] * (fit.model.calibration is not None)] if fit.classes else ["numeric"]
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
    assert (tmp_path / "m.json").read_text().count('"sparse"') == 2
    assert_r_agrees(r_session, tmp_path / "m.json", data.astype({"id": int}))


def test_r_names_what_it_cannot_do(r_session, tmp_path):
    with pytest.raises(RError, match="cannot apply step_tokenize"):
        predict_in_r(r_session, TEXT_FILES[0], read_new_rows())
    with pytest.raises(RError, match='no column "b"'):
        predict_in_r(r_session, FOLDER / "logistic.json", read_new_rows().drop(columns="b"))
    (tmp_path / "new.json").write_text('{"format": "svmstat model", "version": 2}')
    with pytest.raises(RError, match="format version 2"):
        predict_in_r(r_session, tmp_path / "new.json", read_new_rows())


def test_the_r_script_runs_as_a_command(r_session):
    arguments = [SCRIPT, str(FOLDER / "rbf_multiclass.json"), str(FOLDER / "new_rows.csv")]
    code = 'system2(file.path(R.home("bin"), "Rscript"), shQuote(arguments), stdout = TRUE, stderr = FALSE)'
    labels = sv.load(arguments[1]).predict(read_new_rows())["pred_class"]
    expected = ["NA" if pd.isna(label) else f'"{label}"'.replace('"=', "\"'=") for label in labels]
    assert r_session.evaluate(code, arguments=arguments) == ['"pred_class"', *expected]
    assert '"\'=high"' in expected
