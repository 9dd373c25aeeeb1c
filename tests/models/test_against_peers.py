"""Each model against scikit-learn, statsmodels or live R."""

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

import svmstat as sv

IRIS = sv.load_data("iris")
NAMES = list(IRIS.columns[:4])
IRIS[NAMES] = (IRIS[NAMES] - IRIS[NAMES].mean()) / IRIS[NAMES].std()
TWO = IRIS[IRIS["species"] != "setosa"].iloc[20:]
CONCRETE = sv.load_data("concrete").iloc[::4]
TIGHT = {"tol": 1e-10, "max_iter": 1_000_000, "random_state": 0}


def weights(fit):
    return fit.tidy()["estimate"].to_numpy().reshape(-1, len(fit.predictors) + 1)


@pytest.mark.parametrize("data", [IRIS, pd.concat([TWO, IRIS.iloc[:1].assign(species="versicolor")])])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"loss": "hinge"}, {"loss": "hinge"}),
        ({"penalty": "l1"}, {"penalty": "l1"}),
        ({"class_weights": "balanced"}, {"class_weight": "balanced"}),
        (
            {"class_weights": {"virginica": 4}, "loss": "hinge"},
            {"class_weight": {"virginica": 4}, "loss": "hinge"},
        ),
    ],
)
def test_linear_classifiers_equal_linear_svc(data, ours, theirs):
    fit = sv.workflow("species ~ .", sv.svm_linear(cost=0.5, event="virginica", **ours)).fit(data)
    peer = LinearSVC(C=0.5, **theirs, **TIGHT).fit(data[NAMES], data["species"])
    np.testing.assert_allclose(weights(fit), np.c_[peer.coef_, peer.intercept_], atol=1e-6)
    assert fit.predict(data)["pred_class"].tolist() == peer.predict(data[NAMES]).tolist()


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
def test_linear_regression_equals_linear_svr(loss):
    fit = sv.workflow("petal_width ~ . - species", sv.svm_linear(epsilon=0.2, loss=loss)).fit(IRIS)
    peer = LinearSVR(epsilon=0.2, loss=loss, **TIGHT).fit(IRIS[NAMES[:3]], IRIS["petal_width"])
    np.testing.assert_allclose(weights(fit)[0], np.append(peer.coef_, peer.intercept_), atol=1e-6)


@pytest.mark.parametrize("engine", ["auto", "libsvm", "smo"])
def test_the_free_hinge_with_balanced_weights_equals_svc(engine):
    spec = sv.svm_linear(loss="hinge", intercept="free", class_weights="balanced", event="virginica")
    fit = sv.workflow("species ~ .", spec.set_engine(engine)).fit(TWO)
    peer = SVC(kernel="linear", class_weight="balanced", tol=1e-10).fit(TWO[NAMES], TWO["species"])
    np.testing.assert_allclose(weights(fit), np.c_[peer.coef_, peer.intercept_], atol=1e-5)
    support = fit.support_vectors()
    expected = pd.Series(peer.dual_coef_[0], TWO.index[peer.support_]).sort_index()
    np.testing.assert_allclose(support["dual_weight"], expected, atol=1e-4)
    assert support[NAMES].equals(TWO.loc[expected.index, NAMES])


def test_an_intercept_with_a_range_of_optima_is_libsvms():
    data = pd.DataFrame({"x": [-3.0, -1, 0.5, 4], "y": [0, 0, 1, 1]})
    fit = sv.workflow("y ~ x", sv.svm_linear(cost=1e-3, loss="hinge", intercept="free")).fit(data)
    assert fit.boundary().bias == pytest.approx(
        SVC(kernel="linear", C=1e-3).fit(data[["x"]], data["y"]).intercept_[0]
    )


@pytest.mark.parametrize("engine", ["libsvm", "smo"])
@pytest.mark.parametrize(
    ("spec", "theirs"),
    [
        (
            sv.svm_rbf(rbf_sigma="scale", scaled=False, class_weights={"setosa": 0.1}),
            {"class_weight": {"setosa": 0.1}},
        ),
        (sv.svm_poly(degree=3, scale_factor="scale", offset=0, scaled=False), {"kernel": "poly"}),
    ],
)
def test_pairwise_kernel_fits_with_row_weights_equal_svc(spec, theirs, engine):
    data = IRIS.assign(w=np.random.default_rng(0).uniform(0.5, 2, 150))
    fit = sv.workflow("species ~ .", spec.set_engine(engine, tolerance=1e-6)).add_case_weights("w").fit(data)
    peer = SVC(tol=1e-9, decision_function_shape="ovo", **theirs).fit(data[NAMES], data["species"], data["w"])
    np.testing.assert_allclose(fit.predict(data, "decision"), peer.decision_function(data[NAMES]), atol=2e-5)
    assert fit.predict(data)["pred_class"].tolist() == peer.predict(data[NAMES]).tolist()


def test_a_kernel_tube_is_in_outcome_sds_as_margin_and_in_outcome_units_as_epsilon():
    X, y = CONCRETE.iloc[:, :-1], CONCRETE.iloc[:, -1]
    Z = (X - X.mean()) / X.std()
    expected = (
        SVR(gamma=0.2, epsilon=0.25, tol=1e-9).fit(Z, (y - y.mean()) / y.std()).predict(Z) * y.std()
        + y.mean()
    )
    for tube in ({"margin": 0.25}, {"epsilon": 0.25 * y.std()}):
        fit = sv.workflow(f"{y.name} ~ .", sv.svm_rbf(rbf_sigma=0.2, **tube)).fit(CONCRETE)
        np.testing.assert_allclose(fit.predict(CONCRETE)["pred"], expected, atol=1e-5 * y.std())


@pytest.mark.parametrize(
    ("spec", "kernel", "parameters"),
    [
        (sv.svm_rbf(cost=3, rbf_sigma=0.4), "rbfdot", "list(sigma = 0.4)"),
        (
            sv.svm_poly(cost=3, degree=2, scale_factor=0.5, offset=2),
            "polydot",
            "list(degree = 2, scale = 0.5, offset = 2)",
        ),
        (sv.svm_sigmoid(cost=3), "tanhdot", "list(scale = 1, offset = 1)"),
        (sv.svm_linear(cost=3).set_engine("kernlab"), "vanilladot", "list()"),
    ],
)
def test_kernels_mean_what_they_do_in_kernlab(r_session, spec, kernel, parameters):
    raw = sv.load_data("iris")
    code = f"""{{
      x <- as.matrix(x)
      model <- kernlab::ksvm(x, factor(y), kernel = "{kernel}", kpar = {parameters}, C = 3, tol = 1e-7)
      as.vector(kernlab::predict(model, x, type = "decision"))
    }}"""
    in_r = r_session.evaluate(
        code,
        x=raw[NAMES],
        y=raw["species"].to_numpy(str),
    )
    ours = sv.workflow("species ~ .", spec).fit(raw).predict(raw, "decision").to_numpy()
    np.testing.assert_allclose(-ours.T.ravel(), in_r, atol=1e-4)  # kernlab is positive for the later class


@pytest.mark.parametrize("solver", [1, 2, 3, 4, 5, 11, 12, 13])
def test_every_liblinear_solver_equals_r(r_session, solver):
    outcome, data = ("species", TWO) if solver < 10 else ("petal_width", IRIS[NAMES])
    data = IRIS if solver == 4 else data
    spec = sv.svm_linear(cost=0.05, center=False, margin=0.1).set_engine("LiblineaR", type=solver)
    fit = sv.workflow(f"{outcome} ~ .", spec).fit(data)
    code = """as.vector(t(
      LiblineaR::LiblineaR(as.matrix(x), y, type = solver, cost = 0.05, epsilon = 1e-9, svr_eps = 0.1)$W
    ))"""
    y = data[outcome].to_numpy(str if solver < 10 else float)
    in_r = r_session.evaluate(code, x=data.drop(columns=outcome), y=y, solver=solver)
    np.testing.assert_allclose(weights(fit).ravel(), in_r, atol=1e-6)


def test_baselines_equal_glm_and_lm_even_with_an_aliased_column(r_session):
    data = TWO.assign(twice=2 * TWO["sepal_width"], y=TWO["species"] == "virginica").drop(
        columns=["species", "petal_length"]
    )
    for spec, formula, call in (
        (sv.logistic_reg(), "y ~ .", "glm(y ~ ., binomial, data, epsilon = 1e-12)"),
        (sv.linear_reg(), "petal_width ~ . - y", "lm(petal_width ~ . - y, data)"),
    ):
        in_r = np.nan_to_num(np.array(r_session.evaluate(f"unname(coef({call}))", data=data), dtype=float))
        np.testing.assert_allclose(
            weights(sv.workflow(formula, spec).fit(data))[0], np.roll(in_r, -1), atol=1e-8
        )


def test_two_class_crammer_singer_equals_scikit_learns():
    spec = sv.svm_linear(cost=0.5, multiclass="crammer_singer", event="virginica", center=False)
    peer = LinearSVC(C=0.5, multi_class="crammer_singer", **TIGHT).fit(TWO[NAMES], TWO["species"])
    fit = sv.workflow("species ~ .", spec).fit(TWO)
    np.testing.assert_allclose(weights(fit), np.c_[peer.coef_, peer.intercept_], atol=1e-6)
