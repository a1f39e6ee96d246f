"""A PyMC model with no table and no companion, against posteriors that are worked out here."""

from functools import cache

import numpy as np
import pymc as pm
import pytensor
import pytest
from bare import fitted
from pymc.pytensorf import find_rng_nodes
from scipy import special, stats

from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.reference import Quantity, Reference, numbered
from bayeszoo.inference.density.compiled import Density
from bayeszoo.inference.density.structure import is_hierarchical

pytestmark = pytest.mark.xdist_group("bare-models")
X = np.array([[1, -1.5], [1, 0.2], [1, 0.9], [1, 2.4], [1, -0.7]])
T, COUNTS, VOTES = np.array([0.4, 1.9, 3.3, 5.0, 1.1]), np.array([13, 9, 17, 12]), np.array([40, 25, 60])
SCHOOLS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12]), np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


@cache
def conjugate():
    """Three independent parts: a regression, a rate and a simplex."""
    with pm.Model(coords={"term": ["intercept", "slope"], "party": ["red", "green", "blue"]}) as model:
        w = pm.Normal("w", 0, 3, dims="term")
        pm.Normal("t", pm.Data("X", X) @ w, 0.7, observed=pm.Data("t_data", T))
        rate = pm.Gamma("rate", 3, 0.5, initval=2)
        pm.Poisson("n", rate, observed=COUNTS)
        share = pm.Dirichlet("share", [2, 3, 4], dims="party")
        pm.Multinomial("votes", VOTES.sum(), share, observed=VOTES)
        pm.Deterministic("scaled", pm.math.stack([2 * rate, 7.0]))
    return Density(model)


def conjugate_truth():
    """The mean, sd and mode of each element."""
    covariance = np.linalg.inv(X.T @ X / 0.49 + np.eye(2) / 9)
    w, alpha = covariance @ X.T @ T / 0.49, VOTES + np.array([2, 3, 4])
    a, b, share = 3 + COUNTS.sum(), 0.5 + len(COUNTS), stats.dirichlet(alpha)
    rate = np.array([a, np.sqrt(a), a - 1]) / b
    rows = [*zip(w, np.sqrt(np.diag(covariance)), w, strict=True), rate]
    rows += [*zip(share.mean(), np.sqrt(share.var()), (alpha - 1) / (alpha - 1).sum(), strict=True), 2 * rate]
    names = ["w[intercept]", "w[slope]", "rate", "share[red]", "share[green]", "share[blue]", "scaled[0]"]
    return dict(zip(names, rows, strict=True))


@pytest.mark.parametrize("method", ["nuts", "advi", "fullrank-advi", "importance"])
def test_it_gets_a_summary_and_is_unverified(method):
    fit, truth = fitted(conjugate(), method), conjugate_truth()
    assert fit.verdict == "unverified", fit.reason
    assert list(fit.parameters) == [*truth, "scaled[1]"]
    for name, (mean, sd, _) in truth.items():
        assert fit.parameters[name]["mean"] == pytest.approx(mean, abs=0.07 * sd)
        if method != "advi" or name == "rate":  # mean-field is narrow wherever there is a correlation
            assert fit.parameters[name]["sd"] == pytest.approx(sd, rel=0.06)
    assert fit.parameters["scaled[1]"]["q50"] == 7
    assert list(fit.idata.posterior["share"].party) == ["red", "green", "blue"]


def test_map_is_the_mode_in_the_models_own_parameters():
    fit = fitted(conjugate(), "map")
    assert fit.verdict == "unverified"
    for name, (_, sd, mode) in conjugate_truth().items():
        assert fit.parameters[name]["estimate"] == pytest.approx(mode, abs=1e-5 * sd)


def test_the_model_is_left_as_it_was():
    model = conjugate().model

    def state():
        generators = [each.get_value().bit_generator.state for each in find_rng_nodes(model.basic_RVs)]
        graph = pytensor.dprint([*model.basic_RVs, *model.deterministics], file="str", id_type="id")
        return graph, generators, [each.get_value().tolist() for each in model.data_vars], dict(model.named_vars)

    before, density = state(), Density(model)
    for method in ("nuts", "advi", "map", "smc"):
        assert fitted(density, method, draws=30, max_iterations=30).estimate
    assert state() == before


def test_what_it_cannot_take_is_said():
    assert fitted(conjugate(), "gibbs").verdict == "skipped"
    with pm.Model() as model:
        pm.Normal("x", pm.Poisson("k", 3))
    with pytest.raises(NoAnswerError, match="k is discrete"):
        Density(model)


def groups(y, sigma, centred):
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        if centred:
            theta = pm.Normal("theta", mu, tau, shape=pm.Data("count", np.array(len(y))))
        else:
            theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=len(y)))
        pm.Normal("y", theta, pm.Data("sigma", sigma), observed=pm.Data("y_data", y))
    return model


def groups_truth(y, sigma):
    """The mean and sd of mu, tau and the first group: exact given tau, and by quadrature over that."""
    tau = np.exp(np.linspace(-12, 7, 4000))
    variances = sigma**2 + tau[:, None] ** 2
    precision = 1 / 25 + np.sum(1 / variances, axis=1)
    mu = np.sum(y / variances, axis=1) / precision
    evidence = (precision * mu**2 - np.log(precision) - np.sum(y**2 / variances + np.log(variances), axis=1)) / 2
    mass, shrunk = special.softmax(evidence + np.log(tau / (25 + tau**2))), sigma[0] ** 2 / variances[:, 0]
    given_tau = {
        "mu": (mu, 1 / precision),
        "tau": (tau, 0),
        "theta[0]": (y[0] + shrunk * (mu - y[0]), shrunk * tau**2 + shrunk**2 / precision),
    }
    return {name: (mass @ m, np.sqrt(mass @ (m**2 + v) - (mass @ m) ** 2)) for name, (m, v) in given_tau.items()}


def assert_meets(fit, truth):
    assert fit.verdict == "unverified", fit.reason
    for name, (mean, sd) in truth.items():
        found = fit.parameters[name]
        assert found["mean"] == pytest.approx(mean, abs=4 * sd / np.sqrt(found["ess"]))
        assert found["sd"] == pytest.approx(sd, rel=0.1)


@pytest.fixture
def no_search(monkeypatch):
    monkeypatch.setattr("bayeszoo.inference.optimize.starts.find_mode", lambda *_: pytest.fail("it sought a mode"))


def test_nuts_meets_the_eight_schools(no_search):
    assert_meets(fitted(Density(groups(*SCHOOLS, centred=False)), "nuts"), groups_truth(*SCHOOLS))


def test_nuts_is_not_trusted_in_the_neck_of_the_centred_eight_schools(no_search):
    assert fitted(Density(groups(*SCHOOLS, centred=True)), "nuts").verdict == "inconclusive"


@cache
def informative_groups():
    """The joint density rises without bound as tau falls, but next to no mass is there."""
    rng = np.random.default_rng(0)
    sigma = rng.uniform(0.5, 2, 40)
    return rng.normal(rng.normal(2, 4, 40), sigma), sigma


def test_nuts_meets_a_funnel_that_has_no_mode(no_search):
    density = Density(groups(*informative_groups(), centred=True))
    down_the_neck = [density(np.array([2, log_tau, *[2] * 40]))[0] for log_tau in (-20, -40, -80)]
    assert np.all(np.diff(down_the_neck) > 700)
    assert_meets(fitted(density, "nuts"), groups_truth(*informative_groups()))


def test_a_funnel_that_the_graph_hides_is_found_by_the_failure_of_the_search():
    y, sigma = informative_groups()
    with pm.Model() as model:
        mu, tau, theta = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5), pm.Flat("theta", shape=len(y))
        pm.Potential("groups", pm.logp(pm.Normal.dist(mu, tau), theta))
        pm.Normal("y", theta, sigma, observed=y)
    assert_meets(fitted(Density(model), "nuts"), groups_truth(y, sigma))


@pytest.mark.full
def test_nuts_alone_goes_past_the_size_of_a_dense_hessian(no_search):
    rng = np.random.default_rng(0)
    sigma, y = 10 ** rng.uniform(-2, 1, 2501), rng.normal(0, 3, 2501)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", 1, 2, shape=len(y)), pm.Data("sigma", sigma), observed=pm.Data("y_data", y))
    density, precision = Density(model), 1 / 4 + sigma**-2
    law = Normal((1 / 4 + y / sigma**2) / precision, precision**-0.5)
    reference = Reference("exact", "the Gaussian posterior", {"x": Quantity(law, {"x_dim_0": numbered(len(y))})})
    fit = fitted(density, "nuts", reference)
    assert fit.verdict == "agrees", fit.reason
    for method in ("advi", "map", "bridge"):
        assert "2,501 free parameters" in fitted(density, method).reason


def test_a_hierarchy_is_told_from_a_regression_whose_noise_scales_its_weights():
    with pm.Model() as regression:
        sigma = pm.HalfNormal("sigma")
        pm.Normal("t", X @ pm.Normal("w", 0, 3 * sigma, shape=2), sigma, observed=T)
    with pm.Model() as slopes:
        root, _, _ = pm.LKJCholeskyCov("root", n=2, eta=2, sd_dist=pm.HalfNormal.dist())
        pm.Normal("t", (X * (pm.Normal("z", shape=(5, 2)) @ root.T)).sum(axis=1), 1, observed=T)
    models = [regression, conjugate().model, slopes, groups(*SCHOOLS, centred=True), groups(*SCHOOLS, centred=False)]
    assert [*map(is_hierarchical, models)] == [False, False, True, True, True]
