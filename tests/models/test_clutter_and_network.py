"""The clutter problem against its 2^N Gaussians, and the network against dense algebra."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from shorthand import fit

import bayeszoo as bz
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data.bundled import bundled
from bayeszoo.inference.engines.batches import batched
from bayeszoo.models.core.network_loops import activations

CLUTTER = {"w": 0.4, "a": 30.0, "b": 70.0, "sigma": 0.6, "center": 1.5}
compiles = pytest.mark.xdist_group("neural-network")


def clutter(x, **settings):
    return problem_for("clutter", pd.DataFrame({"x": x}), settings=settings)


def enumerated(x, w, a, b, sigma, center):
    """The log evidence; and the share, mean and sd of the Gaussian for each choice of the signal rows."""
    x, parts = np.array(x) - center, []
    for signal in map(np.array, product([False, True], repeat=len(x))):
        covariance = np.diag(np.where(signal, sigma**2, a)) + b * np.outer(signal, signal)
        mass = stats.multivariate_normal(cov=covariance).logpdf(x) + np.log(np.where(signal, 1 - w, w)).sum()
        variance = 1 / (1 / b + signal.sum() / sigma**2)
        parts.append((mass, center + variance * x[signal].sum() / sigma**2, variance**0.5))
    masses, means, sds = np.array(parts).T
    return special.logsumexp(masses), special.softmax(masses), means, sds


@pytest.mark.parametrize("x", [[2.0], [-6.2, -6, -5.5, 0.3, 7, 7.4, 7.9], [-9, -3, 4, 12], [3, 3, 3, 40]])
def test_the_reference_covers_every_mode(x):
    reference, (log_evidence, shares, means, sds) = clutter(x, **CLUTTER).reference, enumerated(x, **CLUTTER)
    law, grid = reference.quantities["theta"].law, np.linspace(-45, 45, 9001)[:, None]
    assert reference.grade == "numerical"
    assert reference.log_evidence == pytest.approx(log_evidence, abs=1e-3)
    assert law.mean == pytest.approx(shares @ means, abs=0.005 * law.sd)
    assert law.sd == pytest.approx(np.sqrt(shares @ (sds**2 + (means - law.mean) ** 2)), rel=0.005)
    levels = np.array([0.05, 0.3, 0.5, 0.7, 0.95])
    below = stats.norm.cdf(law.quantile(levels)[:, None], means, sds) @ shares
    np.testing.assert_allclose(below, levels, atol=0.002)
    top = grid[np.argmax(stats.norm.pdf(grid, means, sds) @ shares)]
    assert reference.mode["theta"] == pytest.approx(top, abs=0.01)


def test_with_one_row_ep_matches_the_moments_and_the_evidence():
    (log_evidence, shares, means, sds) = enumerated([2.0], **CLUTTER)
    ep = fit(clutter([2.0], **CLUTTER), "ep")
    found = [
        ep.estimate.figures["log_evidence"],
        ep.parameters["theta"]["mean"],
        ep.parameters["theta"]["sd"],
    ]
    sd = np.sqrt(shares @ (sds**2 + means**2) - (shares @ means) ** 2)
    assert found == pytest.approx([log_evidence, shares @ means, sd], rel=1e-7)


def test_ep_is_nearer_than_vb_as_in_figure_10_17():
    problem = problem_for("clutter")
    ep, vb = (
        problem.reference.log_evidence - fit(problem, method).estimate.figures["log_evidence"]
        for method in ("ep", "vb")
    )
    assert abs(ep) < vb / 10


def test_with_no_clutter_the_bound_is_the_evidence():
    x, settings = [1.0, 2.2, 1.4], CLUTTER | {"w": 1e-12}
    bound = fit(clutter(x, **settings), "vb").estimate.figures["log_evidence"]
    assert bound == pytest.approx(enumerated(x, **settings)[0], abs=1e-8)


def test_the_default_sigma_has_the_greatest_evidence():
    x = [-6.2, 0.3, 2.1, 2.5, 2.6, 3.0, 7.9]
    settings = clutter(x).settings
    below, at, above = (enumerated(x, **settings | {"sigma": settings["sigma"] * by})[0] for by in (0.97, 1, 1.03))
    assert below < at > above


def test_a_frozen_network_is_a_gaussian_process():
    layer, at = np.array([[0.3, -1.0], [2.0, 4.0]]), np.array([0.2, 1.3])
    settings = {"layer": layer, "alpha": 0.4, "beta": 7.0, "at": at}
    problem = problem_for("neural-network", bundled("sinusoid"), y="t", settings=settings)
    x, t, reference = problem.data.x[:, 0], problem.data.y, problem.reference

    def kernel(a, b):
        return (1 + np.tanh(layer[0] + np.outer(a, layer[1])) @ np.tanh(layer[0] + np.outer(b, layer[1])).T) / 0.4

    covariance, law = kernel(x, x) + np.eye(len(x)) / 7, reference.quantities["y"].law
    gain = np.linalg.solve(covariance, kernel(x, at)).T
    assert reference.log_evidence == pytest.approx(stats.multivariate_normal(cov=covariance).logpdf(t))
    np.testing.assert_allclose(law.mean, gain @ t)
    np.testing.assert_allclose(law.sd**2, np.diag(kernel(at, at) - gain @ kernel(x, at)))


def test_the_evidence_procedure_ends_at_a_mode_with_its_own_precisions():
    problem = problem_for("neural-network", bundled("nile"), y="volume", settings={"units": 1})
    found = fit(problem, "evidence", restarts=1)
    figures, settings = found.estimate.figures, problem.settings
    z = (problem.data.x[:, 0] - settings["center"]) / settings["scale"]
    t = problem.data.y - settings["offset"]
    roots = np.sqrt([figures["alpha_hidden"]] * 2 + [figures["alpha"]] * 2)

    def misses(w):
        return np.append(np.sqrt(figures["beta"]) * (w[2] + w[3] * np.tanh(w[0] + w[1] * z) - t), roots * w)

    best = optimize.least_squares(misses, [2, 3, 50, -100], x_scale=1 / roots, xtol=1e-14, ftol=1e-14)
    hessian = best.jac.T @ best.jac
    gamma = 4 - roots**2 @ np.diag(np.linalg.inv(hessian))
    volume = np.log(roots).sum() + len(t) / 2 * np.log(figures["beta"] / 2 / np.pi)
    one_mode = volume - best.cost - np.linalg.slogdet(hessian)[1] / 2  # (5.175)
    assert found.verdict == "unverified"
    assert [gamma, len(t) - gamma] == pytest.approx([np.sum(best.fun[-4:] ** 2), np.sum(best.fun[:-4] ** 2)], 1e-4)
    assert figures["log_evidence"] == pytest.approx(one_mode + np.log(2), abs=1e-4)


def test_the_whole_network_follows_a_change_of_units():
    table = pd.read_csv(bundled("cars"))
    moved = table.assign(speed=1000 * table.speed + 1e9, dist=1e6 * table.dist)
    fits = [fit(problem_for("neural-network", rows, y="dist"), "evidence", restarts=1) for rows in (table, moved)]
    before, after = (pd.DataFrame(each.parameters).loc[["mean", "sd"]].to_numpy(float) for each in fits)
    np.testing.assert_allclose(after, 1e6 * before, rtol=1e-5)
    first, second = (each.estimate.figures["log_evidence"] for each in fits)
    assert second == pytest.approx(first - len(table) * np.log(1e6), abs=1e-5)


@compiles
@pytest.mark.full
def test_pymc_and_the_companion_describe_the_same_whole_network():
    problem = problem_for("neural-network", bundled("stackloss"), y="stack_loss", settings={"beta": 0.3})
    theta = problem.companion.draw_prior(np.random.default_rng(0), 5)
    target = bz.target("neural-network", bundled("stackloss"), y="stack_loss", beta=0.3)
    weights = np.hstack([theta["u"].reshape(5, -1), theta["v"]])
    np.testing.assert_allclose([*map(target.log_density, weights)], problem.log_joint(theta), rtol=1e-7)
    np.testing.assert_allclose(target.constrain(weights)["y"], theta["y"])

    density, points = problem.density, problem.density.unconstrain(theta)
    X, alpha = density.model["X"].get_value(), problem.settings["alpha"]
    layers = [np.column_stack([np.ones(len(X)), np.tanh(X @ u)]) for u in theta["u"]]
    jacobians = [-np.linalg.slogdet(alpha * np.eye(4) + 0.3 * h.T @ h)[1] / 2 for h in layers]  # of the whitening
    np.testing.assert_allclose(density.terms(points).sum(axis=1), problem.log_joint(theta) + jacobians, rtol=1e-7)
    np.testing.assert_allclose(density.constrain(points)["y"], theta["y"])
    assert problem.reference.grade == "none"


@compiles
def test_the_samplers_coordinates_leave_the_marginal_of_the_hidden_layer_and_standard_normals():
    problem = problem_for("neural-network", bundled("stackloss"), y="stack_loss", settings={"beta": 0.3})
    density, given, data = problem.density, problem.settings, problem.data
    z = np.column_stack([np.ones(len(data)), (data.x - given["center"]) / given["scale"]])

    def expected(x):
        u, scores = x[density.places["u"]], x[density.places["v"]]
        h = np.column_stack([np.ones(len(z)), np.tanh(z @ u.reshape(4, 3))])
        rows = stats.multivariate_normal(cov=h @ h.T / given["alpha"] + np.eye(len(z)) / 0.3)
        prior = stats.norm(0, given["alpha_hidden"] ** -0.5).logpdf(u).sum()
        return prior + rows.logpdf(data.target - given["offset"]) + stats.norm.logpdf(scores).sum()

    points = np.random.default_rng(0).normal(size=(3, density.size)) * [[0.3], [1], [10]]
    for x, value, gradient in zip(points, *batched(density)(points), strict=True):
        assert value == pytest.approx(expected(x), abs=1e-5)
        differences = [(expected(x + step) - expected(x - step)) / 2e-5 for step in 1e-5 * np.eye(len(x))]
        assert gradient == pytest.approx(differences, rel=1e-4, abs=1e-4)


def test_the_networks_own_tanh_is_exact_to_rounding():
    x = np.concatenate([np.linspace(-25, 25, 2001), 10.0 ** np.arange(-300, 301, 20)])
    np.testing.assert_allclose(activations(np.ones((1, 1)), x[:, None])[0][1], np.tanh(x), rtol=2e-15)


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("clutter", {"sigma": 1e-12}, "raise sigma"),
        ("neural-network", {"units": 100}, "301 weights"),
        ("neural-network", {"at": [[1, 2]]}, "each a value of x"),
        ("neural-network", {"layer": [[1, 2]]}, "2 rows"),
    ],
)
def test_what_cannot_be_fitted_is_refused(name, settings, words):
    with pytest.raises(bz.InputError, match=words):
        problem_for(name, settings=settings)
