import pickle

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("sklearn")

from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from bayeszoo.sklearn import BayesianClassifier, BayesianMixture, BayesianRegressor


@pytest.mark.parametrize(
    "estimator",
    [BayesianRegressor(), BayesianClassifier(), pytest.param(BayesianMixture(), marks=pytest.mark.full)],
    ids=repr,
)
def test_scikit_learns_own_checks_pass(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 30
    assert "check_sample_weight_equivalence_on_dense_data" in {row["check_name"] for row in results}
    assert {row["check_name"]: row["exception"] for row in results if row["status"] == "failed"} == {}


def test_regressor_with_a_given_prior_is_ridge():
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(30, 3)), rng.normal(size=(5, 3))
    y = x @ [1, -2, 0.5] + rng.normal(size=30)
    fitted = BayesianRegressor(settings={"alpha": 2.5, "intercept": False}).fit(x, y)
    mean, sd = pickle.loads(pickle.dumps(fitted)).predict(new, return_std=True)
    np.testing.assert_allclose(mean, Ridge(2.5, fit_intercept=False).fit(x, y).predict(new))
    assert np.all((sd > 0.7) & (sd < 1.6))


def test_classifier_nears_logistic_regression_on_many_rows():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(1000, 2))
    y = np.where(x @ [1, -1] + rng.logistic(size=1000) > 0, "yes", "no")
    ours, theirs = BayesianClassifier().fit(x, y), LogisticRegression().fit(x, y)
    np.testing.assert_allclose(ours.predict_proba(x[:50]), theirs.predict_proba(x[:50]), atol=0.01)
    assert ours.predict([[3, -3], [-3, 3]]).tolist() == ["yes", "no"]


def test_mixture_finds_clusters_and_its_density_sums_to_one():
    rng = np.random.default_rng(2)
    truth = rng.random(120) < 0.3
    x = rng.normal(12 * truth, 1)[:, None]
    fitted, grid = BayesianMixture().fit(x), np.linspace(-20, 32, 521)
    assert adjusted_rand_score(truth, fitted.predict(x)) == 1
    assert np.trapezoid(np.exp(fitted.score_samples(grid[:, None])), grid) == pytest.approx(1, abs=1e-4)


def test_a_model_of_another_kind_is_refused():
    with pytest.raises(ValueError, match="not a model for BayesianRegressor"):
        BayesianRegressor("beta-bernoulli").fit([[0.0], [1.0]], [0.0, 1.0])


def test_several_classes_near_multinomial_regression_on_many_rows():
    rng = np.random.default_rng(3)
    x = rng.normal(size=(3000, 2))
    y = np.array(["c", "a", "b", "d"])[(x @ rng.normal(size=(2, 4)) + rng.gumbel(size=(3000, 4))).argmax(axis=1)]
    ours, theirs = pickle.loads(pickle.dumps(BayesianClassifier().fit(x, y))), LogisticRegression(alpha=0).fit(x, y)
    assert (ours.model_, ours.classes_.tolist()) == ("softmax-regression", ["a", "b", "c", "d"])
    np.testing.assert_allclose(ours.predict_proba(x[:50]), theirs.predict_proba(x[:50]), atol=0.01)


def test_the_quick_fit_of_nearly_separated_classes_predicts_as_the_reference_does():
    """Laplace's approximation is off by over 0.1 here."""
    x, y = load_iris(return_X_y=True)
    quick, exact = (BayesianClassifier(method=method, check=False).fit(x, y) for method in (None, "exact"))
    np.testing.assert_allclose(quick.predict_proba(x), exact.predict_proba(x), atol=0.03)


def test_fractional_weights_give_weighted_ridge():
    rng = np.random.default_rng(4)
    x, weights = rng.normal(size=(30, 3)), rng.uniform(0, 3, 30) * (np.arange(30) > 2)
    y = x @ [1, -2, 0.5] + rng.normal(size=30)
    ours = BayesianRegressor(settings={"alpha": 2.5, "intercept": False}).fit(x, y, weights)
    np.testing.assert_allclose(ours.predict(x[5:]), Ridge(2.5, fit_intercept=False).fit(x, y, weights).predict(x[5:]))


@pytest.mark.parametrize("classes", [2, 3])
def test_fractional_weights_near_weighted_logistic_regression_on_many_rows(classes):
    rng = np.random.default_rng(5)
    x = rng.normal(size=(3000, 2))
    y = (x @ rng.normal(size=(2, classes)) + rng.gumbel(size=(3000, classes))).argmax(axis=1)
    weights = rng.uniform(0.1, 1, 3000) * np.where(y == 0, 4, 1)
    ours, theirs = (each.fit(x, y, weights) for each in (BayesianClassifier(), LogisticRegression(alpha=0)))
    np.testing.assert_allclose(ours.predict_proba(x[:50]), theirs.predict_proba(x[:50]), atol=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_whole_weights_of_two_classes_are_repeated_rows_and_are_paired_by_label(seed):
    rng = np.random.default_rng(seed)
    x, weights = pd.DataFrame({"a": rng.normal(size=40)}), pd.Series(rng.integers(0, 4, 40))
    y = (x["a"] + rng.logistic(size=40) > 0).to_numpy()
    weighted = BayesianClassifier().fit(x, y, weights[::-1])
    repeated = BayesianClassifier().fit(x.loc[x.index.repeat(weights)], y.repeat(weights))
    assert weighted.model_ == "logistic-regression"
    np.testing.assert_allclose(weighted.predict_proba(x), repeated.predict_proba(x), rtol=1e-9)


def test_the_estimators_take_priors_by_name():
    x, y = pd.DataFrame({"dose": [0.0, 10, 20, 30]}), [0, 0, 1, 1]
    priors = {"Intercept": "normal(1, 0.001)", "dose": "normal(-0.1, 0.00001)"}
    found = BayesianClassifier(settings={"priors": priors}).fit(x, y).predict_proba(x)[:, 1]
    np.testing.assert_allclose(found, 1 / (1 + np.exp(x["dose"] / 10 - 1)), atol=1e-3)


@pytest.mark.parametrize(
    ("estimator", "y", "weights", "message"),
    [
        (BayesianRegressor(), [0, 1, 2, 4], [1, -2, 1, 1], r"sample_weight\[1\] is -2"),
        (BayesianRegressor("lasso"), [0, 1, 2, 4], [1, 0.5, 1, 1], "whole numbers.*linear-regression"),
        (BayesianClassifier("logistic-regression"), [0, 1, 0, 1], [1, 0.5, 1, 1], "whole numbers.*binomial-regression"),
        (BayesianClassifier("logistic-regression"), [0, 1, 2, 1], None, "use softmax-regression"),
        (BayesianClassifier(), [0, 1, 0, 1], [1, 0, 1, 0], "one class"),
    ],
)
def test_classes_and_weights_that_a_model_cannot_take_are_refused(estimator, y, weights, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit([[0.0], [1.0], [2.0], [3.0]], y, weights)
