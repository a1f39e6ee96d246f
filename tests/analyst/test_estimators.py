import pickle

import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from bayeszoo.sklearn import BayesianClassifier, BayesianMixture, BayesianRegressor


@pytest.mark.parametrize("estimator", [BayesianRegressor(), BayesianClassifier(), BayesianMixture()], ids=repr)
def test_scikit_learns_own_checks_pass(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 30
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
