import json

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

import svmstat as sv


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize(("value", "text"), [(9999, "9999"), (-3.4e38, "-3.4e+38")])
def test_a_fill_value_stops_the_fit_and_both_remedies_work(svmstat, suffix, value, text):
    iris = sv.load_data("iris").iloc[50:].reset_index(drop=True)
    iris.loc[70, "petal_width"] = value
    write = {"csv": iris.to_csv, "parquet": iris.to_parquet, "xlsx": iris.to_excel}[suffix]
    write(f"rows.{suffix}", index=False)
    command = f'fit rows.{suffix} "species ~ petal_width" --json'

    error = svmstat(command, status=1).err
    assert f'"petal_width" holds {text} in data row 71' in error
    assert f"--na {text} with --missing drop" in error

    svmstat(f"{command} --na {text} --missing drop --save model.json")
    rest = iris.drop(index=70)
    predicted = sv.load("model.json").predict(rest)["pred_class"].astype(str)
    assert (predicted == rest["species"].astype(str)).sum() == 93

    kept = svmstat(f"{command} --keep-wild")
    assert json.loads(kept.out)["weights"]
    assert f"--na {text}" in kept.err


def test_a_kernel_sees_every_level_of_the_first_category_and_no_indicator_is_scaled(svmstat):
    penguins = sv.load_data("penguins").dropna()[["species", "island", "body_mass_g", "sex"]]
    penguins.to_csv("rows.csv", index=False)
    svmstat('fit rows.csv "sex ~ ." --kernel rbf --rbf-sigma 0.3 --cost 4 --save model.json')
    mass = penguins["body_mass_g"]
    X = np.column_stack(
        [
            pd.get_dummies(penguins["species"]),
            pd.get_dummies(penguins["island"], drop_first=True),
            (mass - mass.mean()) / mass.std(),
        ]
    )
    expected = SVC(C=4, gamma=0.3, tol=1e-9).fit(X, penguins["sex"] == "female").decision_function(X)
    np.testing.assert_allclose(
        sv.load("model.json").predict(penguins, "decision")["decision"], expected, atol=1e-4
    )
