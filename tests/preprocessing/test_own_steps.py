"""Steps that a user writes, held against the same work done by hand in pandas."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV

import svmstat as sv
from svmstat.reporting.reproduction import python_code
from svmstat.sklearn import WorkflowRegressor

CONCRETE = sv.load_data("concrete").sample(300, random_state=1)
OUTCOME = "compressive_strength"
NUMBERS = sv.all_numeric_predictors()
START = sv.recipe(f"{OUTCOME} ~ .", CONCRETE)
PENGUINS = sv.load_data("penguins").dropna()


class Winsorize(sv.Step):
    name = "winsorize"
    ranges = {"share": sv.value_range("share", 0, 0.2)}

    share: float = 0.05

    def prep(self, data, outcome):
        return data.quantile(self.share), data.quantile(1 - self.share)

    def bake(self, data, learned):
        return data.clip(*learned, axis="columns")


class MeanOutcome(sv.Step):
    name = "mean_outcome"
    accepts = {"nominal"}

    def prep(self, data, outcome):
        return {name: outcome.groupby(data[name], observed=True).mean().to_dict() for name in data}

    def bake(self, data, learned):
        return pd.DataFrame({f"{name}_mean": data[name].astype(object).map(learned[name]) for name in data})


def workflow(share=0.1):
    return sv.workflow(START.add_step(Winsorize.on(NUMBERS, share=share)), sv.svm_linear(cost=0.01))


def by_hand(train, new, share):
    """The predictions of a plain workflow on columns that pandas has clipped."""
    limits = train.drop(columns=OUTCOME).quantile([share, 1 - share])
    train, new = (rows.assign(**{n: rows[n].clip(*limits[n]) for n in limits}) for rows in (train, new))
    return sv.workflow(f"{OUTCOME} ~ .", sv.svm_linear(cost=0.01)).fit(train).predict(new)["pred"]


@pytest.fixture(scope="module")
def fit():
    return workflow().fit(CONCRETE[:200])


def test_new_rows_are_baked_with_what_training_learned(fit):
    expected = by_hand(CONCRETE[:200], CONCRETE[200:], 0.1)
    np.testing.assert_allclose(fit.predict(CONCRETE[200:])["pred"], expected, rtol=1e-7)
    np.testing.assert_allclose(fit.predict(CONCRETE[200:201])["pred"], expected[:1], rtol=1e-7)
    assert fit.predict(CONCRETE[:0]).shape == (0, 1)


def test_the_boundary_is_in_the_steps_own_terms(fit):
    assert fit.boundary().terms[0] == "winsorize(cement)"
    np.testing.assert_allclose(fit.boundary().decision(CONCRETE), fit.predict(CONCRETE)["pred"], rtol=1e-10)


def test_tuning_takes_its_range_and_learns_inside_each_fold():
    folds = sv.vfold_cv(CONCRETE, v=3, seed=1)
    tuned = sv.tune_grid(workflow(sv.tune()), folds, 3, metrics="rmse")
    scores = tuned.collect_metrics().set_index("share")["mean"]
    np.testing.assert_allclose(scores.index, [0, 0.1, 0.2])
    for share, score in scores.items():
        errors = [by_hand(s.analysis(), s.assessment(), share) - s.assessment()[OUTCOME] for s in folds]
        assert score == pytest.approx(np.mean([np.sqrt((one**2).mean()) for one in errors]), rel=1e-6)


def test_a_scikit_learn_search_reaches_its_options():
    grid = {"workflow__winsorize__share": [0.01, 0.49]}
    search = GridSearchCV(WorkflowRegressor(workflow()), grid, cv=3)
    search.fit(CONCRETE.drop(columns=OUTCOME), CONCRETE[OUTCOME])
    assert search.best_params_ == {"workflow__winsorize__share": 0.01}


def test_it_may_read_the_outcome_and_turn_categories_into_new_columns():
    rec = sv.recipe("body_mass_g ~ species + bill_length_mm", PENGUINS).add_step(MeanOutcome.on("species"))
    baked = rec.prep().bake(PENGUINS.drop(columns="body_mass_g"))
    assert list(baked) == ["bill_length_mm", "species_mean"]
    expected = PENGUINS.groupby("species", observed=True)["body_mass_g"].transform("mean")
    np.testing.assert_allclose(baked["species_mean"], expected, rtol=1e-12)


@pytest.mark.filterwarnings("ignore::svmstat.errors.DataWarning")
def test_intervals_are_by_the_bootstrap(fit):
    assert sv.infer(fit, times=20).method == "bootstrap"


def test_a_pickle_keeps_it(fit):
    assert pickle.loads(pickle.dumps(fit)).predict(CONCRETE).equals(fit.predict(CONCRETE))


def test_the_reports_script_adds_it(fit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CONCRETE[:200].to_csv("train.csv", index=False)
    namespace = {"Winsorize": Winsorize}
    exec(python_code(fit, CONCRETE[:200]), namespace)
    np.testing.assert_allclose(namespace["fit"].predict(CONCRETE), fit.predict(CONCRETE), rtol=1e-7)


@pytest.mark.parametrize(
    "export",
    [lambda fit, path: sv.to_sql(fit, "mixes"), lambda fit, path: sv.to_r(fit, path=path), sv.save],
    ids=["sql", "r", "save"],
)
def test_what_cannot_hold_code_refuses_it_by_name(fit, export, tmp_path):
    with pytest.raises(sv.UnsupportedError, match=r"(?i)winsorize"):
        export(fit, tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


def test_the_parity_check_refuses_it_by_name(fit, r_session):
    with pytest.raises(sv.UnsupportedError, match="Winsorize"):
        sv.check_parity(fit)


def test_the_name_of_a_built_in_step_does_not_make_it_one(tmp_path):
    class Impostor(Winsorize):
        name = "normalize"

    fit = sv.workflow(START.add_step(Impostor.on(NUMBERS)), sv.svm_linear()).fit(CONCRETE)
    for export in (lambda: sv.save(fit, tmp_path / "model.json"), lambda: sv.to_r(fit)):
        with pytest.raises(sv.UnsupportedError, match="Impostor"):
            export()


def test_it_cannot_change_the_callers_data():
    class InPlace(sv.Step):
        name = "in_place"

        def bake(self, data, learned):
            data.iloc[:, 0] = 0.0
            return data

    before = CONCRETE.copy()
    assert (START.add_step(InPlace.on("cement")).prep().bake(CONCRETE)["cement"] == 0).all()
    pd.testing.assert_frame_equal(CONCRETE, before)


@pytest.mark.parametrize(
    ("bake", "message"),
    [
        (lambda data: data[1:], "dropped, added or reordered rows"),
        (lambda data: data.sort_values("cement"), "dropped, added or reordered rows"),
        (lambda data: data.to_numpy(), "not a table with named columns"),
        (lambda data: data.rename(columns={"cement": "water"}), '"water" are already in use'),
        (lambda data: data.rename(columns={"cement": OUTCOME}), "already in use"),
    ],
)
def test_a_bad_result_is_named_with_its_step(bake, message):
    class Faulty(sv.Step):
        name = "faulty"

        def bake(self, data, learned):
            return bake(data)

    with pytest.raises(sv.DataError, match=rf"step_faulty \(step 1\): .*{message}"):
        START.add_step(Faulty.on("cement")).prep()


def test_slips_in_writing_or_adding_one_are_named():
    class Nameless(sv.Step):
        pass

    class Idle(sv.Step):
        name = "idle"

    with pytest.raises(sv.ArgumentError, match="Nameless has no name"):
        Nameless.on("cement")
    with pytest.raises(sv.UnsupportedError, match="Idle has no bake"):
        START.add_step(Idle.on("cement")).prep()
    with pytest.raises(sv.ArgumentError, match=r"MyStep\.on\(columns\)"):
        START.add_step(Winsorize)
    with pytest.raises(TypeError, match="shares"):
        Winsorize.on("cement", shares=0.1)
    with pytest.raises(sv.DataError, match="changes predictors only"):
        START.add_step(Winsorize.on(OUTCOME)).prep()
