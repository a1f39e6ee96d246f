"""Logistic regression and the relevance vector classifier, against published answers and other routes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats
from shorthand import fit

import bayeszoo as bz
from bayeszoo.analytic.classification import irls, sigmoid
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data.dataset import Dataset

SEPARABLE = pd.DataFrame({"x": [-2, -1, 1, 2], "t": [0, 0, 1, 1]})
compiles = pytest.mark.xdist_group("logistic-regression")


def posed(table, name="logistic-regression", **settings):
    return problem_for(name, table, y="t", settings=settings)


def noisy(rows, inputs, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(1, 2, (rows, inputs))
    t = rng.random(rows) < special.expit(x[:, 0] - 0.5)
    return pd.DataFrame(x).add_prefix("x").assign(t=t.astype(int))


@given(mean=st.floats(-60, 60), sd=st.floats(0.01, 30))
def test_the_sigmoid_is_averaged_accurately_even_far_into_its_tail(mean, sd):
    z = np.linspace(-14, 14 + sd, 40_001)
    terms = special.log_expit(mean + sd * z) + stats.norm.logpdf(z)
    tilted = special.softmax(terms)
    value, slope, bend = sigmoid.log_average(np.array(mean), np.array(sd**2))
    assert value == pytest.approx(special.logsumexp(terms) + np.log(z[1] - z[0]), abs=1e-9)
    assert sd * slope == pytest.approx(tilted @ z, abs=1e-8)
    assert 1 - sd**2 * bend == pytest.approx(tilted @ (z - tilted @ z) ** 2, abs=1e-8)


def test_separable_classes_have_a_posterior_and_no_maximum_likelihood():
    problem = posed(SEPARABLE, alpha=1, intercept=False)
    reference, law = problem.reference, problem.reference.quantities["w"].law
    found = [reference.mode["w"].item(), law.mean.item(), law.sd.item(), reference.log_evidence]
    assert found == pytest.approx([1.00659, 1.13200, 0.69000, -1.76978], abs=5e-6)
    ml = fit(problem, "ml")
    assert ml.verdict == "skipped" and "does not exist" in ml.reason


@compiles
def test_laplace_on_separable_classes_is_centred_on_the_mode():
    problem = posed(SEPARABLE, alpha=1, intercept=False)
    assert fit(problem, "map").parameters["w[x]"]["estimate"] == pytest.approx(1.00659, abs=5e-6)
    assert fit(problem, "laplace").parameters["w[x]"]["sd"] == pytest.approx(0.67062, abs=1e-4)


@pytest.mark.parametrize(
    ("x", "t", "separable"),
    [
        ([-1, 0, 0, 1], [0, 0, 1, 1], True),
        ([1, 2, 3], [1, 1, 1], True),
        ([-1, 1e-4, 0, 1], [0, 0, 1, 1], False),
    ],
    ids=["touching", "one class", "barely overlapping"],
)
def test_separation_is_told_from_a_slight_overlap(x, t, separable):
    signed = np.column_stack([np.ones(len(x)), x]) * (2 * np.array(t) - 1)[:, None]
    assert irls.separable(signed) == separable


@pytest.mark.parametrize("tau", [0.01, 1])
@pytest.mark.parametrize("model", ["model1", "model2"])
def test_pima(published, model, tau):
    path, expected = published("pima_logistic_evidence")
    table, truth = pd.read_csv(path), expected["recomputed"][f"{model}_tau{tau}"]
    x = table[expected["model"][model]]
    problem = posed(((x - x.mean()) / x.std()).assign(t=table["type"]), alpha=tau)
    reference, weights = problem.reference, problem.companion.weights
    assert reference.grade == "numerical"
    assert reference.log_evidence == pytest.approx(truth["log_evidence"], abs=1e-3)
    np.testing.assert_allclose(reference.mode["w"][0], truth["map"], atol=1e-7)
    np.testing.assert_allclose(reference.quantities["w"].law.mean, truth["posterior_mean"], atol=2e-4)
    np.testing.assert_allclose(reference.quantities["w"].law.sd, truth["posterior_sd"], atol=2e-4)
    laplace = irls.laplace_evidence(weights.signed, weights.alpha, weights.laplace)
    assert laplace == pytest.approx(truth["laplace_log_evidence"], abs=1e-6)
    assert fit(problem, "ep").verdict == "agrees"


@compiles
def test_irls_and_the_mode_match_scikit_learn():
    from sklearn.linear_model import LogisticRegression

    table = noisy(60, 2)
    x, problem = np.column_stack([np.ones(60), table[["x0", "x1"]]]), posed(table, alpha=0.7)
    ml, mode = (
        LogisticRegression(alpha=alpha, fit_intercept=False, solver="newton-cholesky", tol=1e-12).fit(x, table.t)
        for alpha in (0, 0.7)
    )
    np.testing.assert_allclose(problem.reference.mode["w"], mode.coef_, rtol=1e-7)
    found, information = fit(problem, "ml"), x.T * ml.predict_proba(x).prod(axis=1) @ x
    assert found.verdict == "agrees"
    rows = pd.DataFrame(found.parameters).T
    np.testing.assert_allclose(rows["estimate"], ml.coef_[0], rtol=1e-7)
    np.testing.assert_allclose(rows["se"], np.sqrt(np.diag(np.linalg.inv(information))), rtol=1e-6)


@compiles
def test_two_steps_of_irls_are_not_taken_for_convergence():
    assert bz.fit("logistic-regression", method="ml", max_iterations=2).verdicts == {"ml": "inconclusive"}


def test_with_one_row_ep_is_exact_and_the_variational_bound_is_below():
    problem = posed(pd.DataFrame({"x": [1.7], "t": [1]}), alpha=0.3, intercept=False)
    mass, first, second = (
        integrate.quad(lambda w, k=k: w**k * special.expit(1.7 * w) * stats.norm.pdf(w, 0, 0.3**-0.5), -30, 30)[0]
        for k in range(3)
    )
    ep = fit(problem, "ep")
    assert ep.estimate.figures["log_evidence"] == pytest.approx(np.log(mass), abs=1e-8)
    moments = [ep.parameters["w[x]"]["mean"], ep.parameters["w[x]"]["sd"] ** 2]
    assert moments == pytest.approx([first / mass, second / mass - (first / mass) ** 2], rel=1e-7)
    assert np.log(mass) - 0.3 < fit(problem, "vb").estimate.figures["log_evidence"] < np.log(mass)


def test_many_weights_are_simulated_and_match_sampling_from_the_prior():
    table = noisy(6, 8)
    problem = posed(table, alpha=9.0, intercept=False)
    w = np.random.default_rng(1).normal(0, 1 / 3, (400_000, 8))
    chances = special.expit(w @ table.drop(columns="t").to_numpy().T * (2 * table.t.to_numpy() - 1)).prod(axis=1)
    reference = problem.reference
    assert reference.grade == "simulated"
    error = np.hypot(reference.log_evidence_error, stats.sem(chances) / chances.mean())
    assert abs(reference.log_evidence - np.log(chances.mean())) < 4 * error
    np.testing.assert_allclose(reference.quantities["w"].law.mean, chances @ w / chances.sum(), atol=0.015)


@pytest.mark.parametrize(
    ("name", "table", "settings", "words"),
    [
        ("logistic-regression", noisy(5, 600), {}, "601 weights"),
        ("logistic-regression", SEPARABLE, {"alpha": 1e-40}, "Raise alpha"),
        ("logistic-regression", SEPARABLE, {"alpha": [1, 2, 3]}, "alpha has 3 values"),
        ("rvm-classification", noisy(10_001, 1), {}, "limit is 10,000"),
        ("rvm-classification", SEPARABLE, {"kernel": "none", "lengthscale": 2}, "no effect"),
        ("rvm-classification", SEPARABLE, {"vectors": [[1, 2]]}, "a value for each of x"),
    ],
)
def test_what_cannot_be_fitted_is_refused(name, table, settings, words):
    with pytest.raises(bz.InputError, match=words):
        posed(table, name, **settings)


def test_ripley(published):
    path, expected = published("rvm_ripley")
    table = pd.read_csv(path).rename(columns={"yc": "t"})
    train, test = (table[table.split == part].drop(columns="split") for part in ("train", "test"))

    def error_and_vectors(rows):
        problem = posed(rows, "rvm-classification", lengthscale=0.5 / np.sqrt(2))
        chances = problem.companion.predictive(Dataset(test[["xs", "ys"]].to_numpy())).outcome.probabilities
        return np.mean(chances.argmax(axis=1) != test.t), len(problem.settings["vectors"])

    whole = expected["recomputed"]["all_250"]
    assert error_and_vectors(train) == pytest.approx((whole["test_error"], whole["vectors"]), abs=0.005)
    # The published subsets are not specified, and one subset's error depends on its local peak, so only a mean is held.
    error, vectors = np.mean([error_and_vectors(train.sample(100, random_state=k)) for k in range(6)], axis=0)
    assert 0.082 <= error <= 0.113 and 4 <= round(vectors) <= 8


def test_the_precisions_solve_the_re_estimation_equation():
    weights = problem_for("rvm-classification").companion.weights
    features, w = weights.design.features(weights.data.x), weights.laplace.mean
    y = special.expit(features @ w)
    gamma = 1 - weights.alpha * np.diag(np.linalg.inv(features.T * y * (1 - y) @ features + np.diag(weights.alpha)))
    np.testing.assert_allclose(weights.alpha[1:], (gamma / w**2)[1:], rtol=1e-3)  # (7.116)


def test_with_no_kernel_it_prunes_inputs_that_say_nothing():
    half = noisy(100, 2)
    problem = posed(pd.concat([half, half.assign(x1=-half.x1)]), "rvm-classification", kernel="none")
    assert problem.settings["alpha"][0] > 0 and problem.settings["alpha"][1] is None
    found = fit(problem, "evidence").parameters
    assert found["w[x1]"]["sd"] == 0 and found["w[x0]"]["mean"] == pytest.approx(1, abs=0.4)


def test_a_relevance_classifier_takes_draws_of_its_raw_weights_alone():
    """As another sampler would give them, with a zero for each weight that is pruned."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(3, 2, 30), "b": rng.normal(size=30), "t": rng.integers(2, size=30)})
    reference = problem_for(
        "rvm-classification", table, y="t", settings={"kernel": "none", "alpha": [2, None]}
    ).reference
    draws = reference.draw(rng, 5)
    np.testing.assert_allclose(reference.canonical({"w": draws["w"]})["w_scaled"], draws["w_scaled"])
