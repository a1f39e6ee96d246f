"""Group effects against dense algebra and brute force, and NUTS where groups make funnels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, special, stats

import bayeszoo as bz
from bayeszoo.analytic.everyday.integrated import Integrated
from bayeszoo.analytic.everyday.marginal_gaussian import GaussianMarginal
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.inference import identity
from bayeszoo.inference.density.structure import unnormalised
from bayeszoo.inference.engines.companion import confirm_point
from bayeszoo.models.core import expansion

LINEAR = "multilevel-regression"
TERMS = ["(1|a)", "(x|a)", "(x||a)", "(x + z|a)", "(0 + x|a)", "(1|a/b)", "(1|a) + (x|b)", "(x|a) + (z|b)"]
compiles = pytest.mark.xdist_group(LINEAR)


def table(levels=7, rows=60, sd=0.8, seed=0):
    rng = np.random.default_rng(seed)
    a, b, (x, z) = np.arange(rows) % levels, rng.integers(3, size=rows), rng.normal(1, 1.5, (2, rows))
    f = 0.4 * x + sd * (rng.normal(size=levels)[a] + 0.4 * rng.normal(size=levels)[a] * x)
    outcomes = {
        "y": rng.normal(f, 0.7),
        "yes": rng.logistic(size=rows) < f,
        "count": rng.poisson(np.exp(f.clip(max=5))),
    }
    return pd.DataFrame({"a": a, "b": b, "x": x, "z": z} | outcomes)


def dense(model, point):
    """The mean and covariance of the effects and weights, and the evidence, by (2.115-116)."""
    groups, roots = model.terms.groups, model.scales.roots(point)
    blocks = [np.kron(np.eye(len(g.levels)), root[0] @ root[0].T) for g, root in zip(groups.groups, roots, strict=True)]
    prior = linalg.block_diag(*blocks, np.diag(model.prior.scale**2))
    mean, A = np.pad(model.prior.center, (model.blocks.effects, 0)), np.hstack([groups.matrix.toarray(), model.X])
    t = model.terms.data.target
    covariance = A @ prior @ A.T + model.scales.dispersion(point) ** 2 * np.eye(len(A))
    gain = np.linalg.solve(covariance, A @ prior).T
    return (
        mean + gain @ (t - A @ mean),
        prior - gain @ A @ prior,
        stats.multivariate_normal(A @ mean, covariance).logpdf(t),
    )


@given(terms=st.sampled_from(TERMS), levels=st.sampled_from([2, 7, 90]), seed=st.integers(0, 99), outer=st.booleans())
def test_the_block_solve_is_the_dense_one(terms, levels, seed, outer):
    assert_dense(table(levels, 150, seed=seed).assign(b=lambda rows: rows.index * 7 % (3 + seed)), terms, seed, outer)


@pytest.mark.parametrize("terms", ["(1|a) + (1|b)", "(x|a) + (z|b)"])
def test_so_is_that_of_two_large_crossed_groupings(terms):
    assert_dense(table(150, 600).assign(b=lambda rows: rows.index % 113), terms, 0, outer=True)


def assert_dense(frame, terms, seed, outer):
    model = problem_for(LINEAR, frame, formula=f"y ~ x + {terms}").companion.model
    found, point = Integrated(model), np.random.default_rng(seed).normal(0, 0.7, (1, model.scales.size))
    if not outer:
        found.mixed.outer = None
    (solved,), (mean, covariance, evidence) = found.solved(point), dense(model, point)
    np.testing.assert_allclose(solved.values()[0] + np.pad(found.origin, (model.blocks.effects, 0)), mean, atol=1e-7)
    np.testing.assert_allclose(solved.variances(np.eye(2))[0], np.diag(covariance), rtol=1e-6)
    assert found.log_likelihood(point)[0] == pytest.approx(evidence, abs=1e-7)


@pytest.mark.parametrize("sd", [0, 0.8])
def test_a_spline_of_the_likelihood_gives_what_quadrature_does(sd, monkeypatch):
    words = {"table": table(40, 400, sd), "formula": "y ~ x + (1|a) + (1|b)"}
    direct = bz.reference(LINEAR, **words)
    monkeypatch.setattr("bayeszoo.analytic.integration.conditional.USUAL_WORK", 1)
    costly = bz.reference(LINEAR, **words)
    assert "spline" in costly.method and "spline" not in direct.method
    assert costly.log_evidence == pytest.approx(direct.log_evidence, abs=0.01)
    for name, quantity in costly.quantities.items():
        for p in (0.05, 0.5, 0.95):
            error = np.sqrt(p * (1 - p) / quantity.ess)
            assert np.all(np.abs(direct.quantities[name].law.cdf(quantity.law.quantile(p)) - p) < 0.004 + 5 * error)


def test_importance_sampling_gives_what_the_gaussian_integral_does():
    """A Student's t with a billion degrees of freedom is a normal, but takes the route of the counts."""
    words = {"table": table(), "formula": "y ~ x + (x|a) + (1|b)"}
    exact = bz.reference(LINEAR, **words, priors={"x": "normal(0, 1)"})
    sampled = bz.reference(LINEAR, **words, priors={"x": "student_t(1e9, 0, 1)"})
    assert (exact.grade, sampled.grade) == ("numerical", "simulated")
    assert sampled.log_evidence == pytest.approx(exact.log_evidence, abs=4 * sampled.log_evidence_error)
    for name, quantity in sampled.quantities.items():
        below = exact.quantities[name].law.cdf(quantity.law.quantile(0.25))
        assert np.all(np.abs(below - 0.25) < 4.5 * np.sqrt(0.25 * 0.75 / quantity.ess))


@pytest.mark.parametrize(
    ("model", "target", "given", "law"),
    [
        ("binomial-regression", "yes", {}, lambda t, a: stats.bernoulli.logpmf(t, special.expit(a))),
        ("binomial-regression", "yes", {"link": "probit"}, lambda t, a: special.log_ndtr((2 * t - 1) * a)),
        ("poisson-regression", "count", {}, lambda t, a: t * a - np.exp(a) - special.gammaln(t + 1)),
    ],
)
def test_the_evidence_and_the_maximum_are_those_of_a_grid(model, target, given, law, monkeypatch):
    monkeypatch.setattr(confirm_point, "MOST_INTEGRATED", 0)  # so that nothing is compiled
    frame, priors = table(8, 48, 1.2, seed=3), {"Intercept": "normal(0.3, 1.5)", "sd": "half_normal(1.3)"}
    run = bz.fit(model, frame, formula=f"{target} ~ 1 + (1|a)", priors=priors, method="ml", **given)
    z, t = np.linspace(-7, 7, 561), frame[target].to_numpy(float).reshape(-1, 8, 1, 1)

    def log_likelihood(w, sd):
        terms = law(t, w[:, None] + sd * z).sum(axis=0) + stats.norm.logpdf(z)
        return np.sum(special.logsumexp(terms, axis=2) + np.log(z[1] - z[0]), axis=0)

    w, sd = np.linspace(-4, 4, 41), np.arange(0.05, 6, 0.1)
    joint = np.array([log_likelihood(w, each) for each in sd])
    joint += stats.norm.logpdf(w, 0.3, 1.5) + stats.halfnorm.logpdf(sd, scale=1.3)[:, None]
    error = 4 * run.reference.log_evidence_error
    assert run.reference.log_evidence == pytest.approx(special.logsumexp(joint) + np.log(0.2 * 0.1), abs=error)
    found = run.truth["parameters"]["sd[Intercept|a]"]
    assert found["mean"] == pytest.approx(special.softmax(joint).sum(axis=1) @ sd, abs=4 * found["mcse"])

    best_w, best_sd = (run.fits["ml"].parameters[name]["estimate"] for name in ("w[Intercept]", "sd[Intercept|a]"))
    around = np.array(
        [log_likelihood(best_w + np.array([-0.01, 0, 0.01]), best_sd + step) for step in (-0.01, 0, 0.01)]
    )
    assert around.argmax() == 4
    assert run.fits["ml"].estimate.figures["log_likelihood"] == pytest.approx(around[1, 1], abs=1e-4)


def test_ml_says_when_it_is_laplaces(monkeypatch):
    monkeypatch.setattr(confirm_point, "MOST_INTEGRATED", 0)
    fit = bz.fit("poisson-regression", table(), formula="count ~ x + (1|a) + (1|b)", method="ml").fits["ml"]
    assert "Laplace's approximation" in fit.estimate.notes[0]


@settings(max_examples=4)
@given(origin=st.sampled_from([-30.0, 2000.0]), unit=st.sampled_from([1e-3, 7.0]), y_unit=st.sampled_from([1e-4, 1e5]))
def test_varying_slopes_do_not_depend_on_units_or_origin(origin, unit, y_unit):
    frame, formula = table(), "y ~ x + (x|a)"
    moved = frame.assign(x=(frame.x + origin) * unit, y=frame.y * y_unit)
    before, after = (bz.reference(LINEAR, each, formula=formula) for each in (frame, moved))
    assert after.log_evidence == pytest.approx(before.log_evidence - len(frame) * np.log(y_unit), abs=3e-3)
    slopes = [each.quantities["sd"].law.quantile(0.5)[1] for each in (before, after)]
    assert slopes[1] == pytest.approx(slopes[0] * y_unit / unit, rel=5e-3)


@compiles
@pytest.mark.parametrize("method", ["exact", "ml"])
def test_a_new_group_has_the_spread_of_the_groups(method):
    run = bz.fit(LINEAR, table(30, 300), formula="y ~ x + (x|a)", method=method)
    found = run.predict({"a": [0, 99, 99], "x": [2.0, 2.0, 0.0]}, method=method)
    theta = run.fits["ml"].estimate.pooled if method == "ml" else run.reference.draw(np.random.default_rng(0), 20_000)
    (first, second), corr = theta["sd"].T, theta["corr"][:, 0]
    for row, x in ((1, 2.0), (2, 0.0)):
        between = first**2 + 2 * x * corr * first * second + (x * second) ** 2
        variance = np.mean(between + theta["sigma"] ** 2) + np.var(theta["w"] @ [1, x])
        assert found["sd"][row] == pytest.approx(np.sqrt(variance), rel=0.03)
    assert found["sd"][0] < 0.8 * found["sd"][1]


@pytest.mark.parametrize("eta", [1, 3])
def test_the_prior_of_three_correlations_is_lkj(eta):
    """Each is then a Beta(eta + 1/2, eta + 1/2) on (-1, 1), and the matrices fill a volume of π²/2."""
    priors = {"corr": f"lkj({eta})", "sd": "exponential(1)", "sigma": "exponential(1)"}
    companion = problem_for(LINEAR, table(), formula="y ~ 1 + (x + z|a)", settings={"priors": priors}).companion
    theta = companion.draw_prior(np.random.default_rng(0), 5000)
    for corr in theta["corr"].T:
        assert stats.kstest((corr + 1) / 2, stats.beta(eta + 0.5, eta + 0.5).cdf).pvalue > 1e-3
    if eta == 1:
        of_corr = companion.model.scales.log_prior(theta) + theta["sd"].sum(axis=1) + theta["sigma"]
        np.testing.assert_allclose(of_corr, -np.log(np.pi**2 / 2))


def assert_gradient_and_jacobian_are_right(problem):
    density, rng = problem.density, np.random.default_rng(0)
    x = density.unconstrain(problem.reference.draw(rng, 1))[0]
    steps = 1e-5 * np.eye(len(x))
    differences = [(density(x + step)[0] - density(x - step)[0]) / 2e-5 for step in steps]
    np.testing.assert_allclose(density(x)[1], differences, atol=1e-5, rtol=1e-5)
    ahead, behind = (density.constrain(x + sign * steps) for sign in (1, -1))
    jacobian = np.hstack([(ahead[name] - behind[name]).reshape(len(x), -1) for name in density.names]) / 2e-5
    assert density.terms(x[None])[0, 2] == pytest.approx(np.linalg.slogdet(jacobian)[1], abs=1e-5)
    found = identity.compare(problem, identity.points_for(problem, []))
    assert found.holds and not found.constant


@compiles
@pytest.mark.parametrize("terms", ["(x + z|a)", "(x|a) + (z|b)", "(x|a/b)"])
@pytest.mark.parametrize("products", [0, expansion.PRODUCTS])
def test_the_whitened_density_is_the_companions(terms, products, monkeypatch):
    monkeypatch.setattr(expansion, "PRODUCTS", products)
    monkeypatch.setattr(expansion, "PRODUCTS_A_ROW", -8 if not products else 100)  # which leaves nothing coupled
    assert_gradient_and_jacobian_are_right(problem_for(LINEAR, table(), formula=f"y ~ x + {terms}"))


def test_sds_whose_priors_differ_in_family_have_those_priors_in_pymc():
    priors, sd = {"sd[Intercept|a]": "gamma(2, 3)", "sd[Intercept|b]": "half_normal(2)"}, np.array([0.4, 1.7])
    model = bz.build(LINEAR, table(), formula="y ~ x + (1|a) + (1|b)", priors=priors)
    found = model.logp([model["sd"]]).eval({model.rvs_to_values[model["sd"]]: np.log(sd)}, mode="FAST_COMPILE")
    right = stats.gamma(2, scale=1 / 3).logpdf(sd[0]) + stats.halfnorm(scale=2).logpdf(sd[1]) + np.log(sd).sum()
    assert found == pytest.approx(right)
    assert not unnormalised(model)


@pytest.mark.full
def test_priors_of_mixed_families_are_the_same_on_both_sides():
    priors = {"x": "student_t(3, 0.2, 2)", "z": "cauchy(0, 1)", "sigma": "inverse_gamma(3, 2)"}
    priors |= {
        "sd[Intercept|a]": "half_student_t(4, 2)",
        "sd[x|a]": "gamma(2, 3)",
        "sd[Intercept|b]": "lognormal(0, 1)",
    }
    problem = problem_for(LINEAR, table(), formula="y ~ x + z + (x||a) + (1|b)", settings={"priors": priors})
    assert_gradient_and_jacobian_are_right(problem)


@compiles
def test_with_gaussian_noise_the_whitened_coordinates_are_standard_normal():
    problem = problem_for(LINEAR, table(), formula="y ~ x + (x|a) + (1|b)")
    density = problem.density
    inner = np.concatenate([density.places["w_scaled"], density.places["u"]])
    x = density.start + np.random.default_rng(0).normal(size=density.size)
    np.testing.assert_allclose(density(x)[1][inner], -x[inner], atol=1e-6)


@compiles
@pytest.mark.parametrize(
    "frame",
    [table(40, 80), table(8, 1600, 3), table(20, 300, 0), table(20, 200).assign(x=lambda rows: rows.x + 2000)],
    ids=["small groups", "large groups", "no variance", "a year"],
)
def test_nuts_needs_no_tuning(frame):
    assert bz.fit(LINEAR, frame, formula="y ~ x + (x|a)", method="nuts").verdicts == {"nuts": "agrees"}


@compiles
def test_pymc_refuses_a_wrong_marginal_likelihood(monkeypatch):
    right = GaussianMarginal.log_likelihood
    monkeypatch.setattr(GaussianMarginal, "log_likelihood", lambda self, x: right(self, x) + x[:, 0])
    assert bz.fit(LINEAR, table(20, 300), formula="y ~ x + (x|a)", method="ml").verdicts == {"ml": "disagrees"}


def test_held_weights_are_repeated_rows():
    frame = table().assign(n=lambda rows: 1 + rows.index % 3)
    repeated = problem_for(LINEAR, frame.loc[frame.index.repeat(frame.n)], formula="y ~ x + (x|a)")
    once = problem_for(LINEAR, frame, formula="y ~ x + (x|a)").data
    held = repeated.on(replace(once, roles={"weights": frame.n.to_numpy(float)}))
    assert held.reference.log_evidence == pytest.approx(repeated.reference.log_evidence, abs=2e-3)


@pytest.mark.parametrize(
    ("model", "change", "formula", "cause"),
    [
        ("binomial-regression", {"yes": lambda rows: rows.x > 1}, "yes ~ x", "separates"),
        ("poisson-regression", {"count": lambda rows: rows["count"] * (rows.b > 0)}, "count ~ C(b)", "all zero"),
        ("negative-binomial-regression", {"count": lambda rows: 3 + rows.index % 2}, "count ~ x", "poisson-regression"),
        ("binomial-regression", {"yes": lambda rows: rows.a % 2}, "yes ~ 1 + (1|a)", "same throughout each group"),
        (LINEAR, {"b": lambda rows: rows.a}, "y ~ x + (1|a) + (1|b)", "cannot tell the group terms"),
        (LINEAR, {"a": np.arange(60)}, "y ~ x + (1|a)", "as many effects as there are rows"),
    ],
)
def test_ml_is_skipped_with_the_cause_where_it_does_not_exist(model, change, formula, cause):
    run = bz.fit(model, table().assign(**change), formula=formula, method="ml")
    assert run.fits["ml"].verdict == "skipped" and cause in run.fits["ml"].reason
    assert run.reference.grade != "none"


def test_a_target_that_is_constant_in_each_group_is_refused():
    with pytest.raises(bz.InputError, match="fits 'y' exactly"):
        bz.fit(LINEAR, table().assign(y=lambda rows: np.sin(rows.a)), formula="y ~ x + (1|a)", method="exact")


def test_the_default_prior_yields_to_a_steep_slope(shared_table):
    found = bz.reference("binomial-regression", shared_table("cases/logit_skew.csv")).quantities["w"].law
    assert abs(found.mean[1] - 1.10) < found.sd[1]


@pytest.mark.parametrize("terms", ["", "+ (1|a)"])
def test_a_prior_far_from_the_data_gets_the_mode_that_excuses_it(terms):
    frame = table(rows=72).assign(y=lambda rows: 30 * rows.x + 0.1 * rows.z)
    priors = {"x": "normal(0, 1)", "Intercept": "normal(0, 50)", "sigma": "half_normal(100)"}
    found = bz.reference(
        LINEAR, frame, formula=f"y ~ x {terms}", priors=priors | {"sd": "half_normal(1e-3)"} if terms else priors
    )
    sigmas, signal = np.geomspace(0.01, 300, 400), 50**2 + np.outer(frame.x, frame.x)
    joint = [stats.multivariate_normal(cov=signal + each**2 * np.eye(72)).logpdf(frame.y) for each in sigmas]
    joint += stats.halfnorm.logpdf(sigmas, scale=100) + np.log(sigmas * np.log(sigmas[1] / sigmas[0]))
    assert found.log_evidence == pytest.approx(special.logsumexp(joint), abs=3e-3)


@pytest.mark.parametrize("terms", ["", "+ (1|a)"])
def test_a_heavy_tailed_prior_gives_way_to_the_data(terms):
    words = {"table": table(rows=600, sd=0).assign(count=lambda rows: np.round(np.exp(1 + 0.8 * rows.x)))}
    found = bz.reference(
        "poisson-regression", **words, formula=f"count ~ x {terms}", priors={"x": "student_t(7, 0, 1e-3)"}
    )
    assert found.quantities["w"].law.mean[1] == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(("origin", "unit"), [(2000, 1), (0, 1e-9), (0, 1e9)])
def test_ml_does_not_depend_on_units_or_origin(origin, unit, monkeypatch):
    monkeypatch.setattr(confirm_point, "MOST_INTEGRATED", 0)
    frame = table(20, 300).assign(y=lambda rows: rows.y + 10 * np.sin(rows.a) * rows.x)
    moved = frame.assign(x=frame.x + origin, y=frame.y * unit)
    before, after = (bz.fit(LINEAR, each, formula="y ~ x + (x|a)", method="ml").fits["ml"] for each in (frame, moved))
    for name in ("w[x]", "sigma", "sd[x|a]"):
        assert after.parameters[name] == pytest.approx(
            {k: v * unit for k, v in before.parameters[name].items()}, rel=2e-3, abs=0
        )


def test_a_prior_on_effects_far_from_the_rows_is_refused():
    with pytest.raises(bz.InputError, match=r"center\(x\)"):
        bz.reference(
            LINEAR, table().assign(x=lambda rows: rows.x + 2000), formula="y ~ x + (x|a)", priors={"corr": "lkj(2)"}
        )
