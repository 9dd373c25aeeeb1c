"""Every metric and curve equals the answer recorded from yardstick."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.scoring.catalogue import METRICS

RECORDED = json.loads((Path(__file__).parent / "recorded" / "yardstick.json").read_text())
TABLES = {name: pd.DataFrame(columns) for name, columns in RECORDED["tables"].items()}
for table in TABLES.values():
    if "pred_class" in table:
        classes = [name[-1] for name in table if len(name) == len("pred_a") and name.startswith("pred_")]
        table["pred_class"] = pd.Categorical(table["pred_class"], classes)


@pytest.mark.filterwarnings("ignore::svmstat.errors.DataWarning")
@pytest.mark.parametrize("case", RECORDED["cases"], ids=lambda c: f"{c['name']} {c['table']} {c['options']}")
def test_recorded_answers(case):
    options = {name: value for name, value in case["options"].items() if name != "na_rm"}
    result = getattr(sv, case["name"])(TABLES[case["table"]], "truth", **options)
    for name, expected in case["answer"].items():
        if name in ("metric", "estimator", "level"):
            assert result[name].tolist() == expected
        else:  # JSON has no infinity, and R wrote 15 digits
            ours = result[name].replace([np.inf, -np.inf], np.nan)
            np.testing.assert_allclose(ours, np.array(expected, dtype=float), rtol=1e-12, atol=1e-14)


def test_every_metric_has_a_recorded_answer_and_a_vector_form():
    assert set(METRICS) <= {case["name"] for case in RECORDED["cases"]}
    for name, metric in METRICS.items():
        assert getattr(sv, name) is metric
        assert getattr(sv, f"{name}_vec").__self__ is metric


def test_confusion_matrix():
    matrix = sv.conf_mat(TABLES["four"], "truth")
    assert matrix.table.to_numpy().tolist() == RECORDED["confusion"]
    assert matrix.n_missing == 1
