"""The mixture of regressions, against sums over every assignment, one regression and a published maximum."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayeszoo as bz
from bayeszoo.analytic.core.algorithms import BreakdownError
from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.analytic.mixtures import evidence
from bayeszoo.analytic.mixtures.steps import settle
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data.bundled import bundled
from bayeszoo.inference.compare.criteria import criteria
from bayeszoo.inference.engine import Request, with_defaults
from bayeszoo.inference.engines.companion.iterate import OPTIONS, search
from bayeszoo.inference.summary import of_reference

LINES = pd.read_csv(bundled("two_lines"))
PRIOR = {"m0": [0.2, -0.1], "alpha": [0.3, 0.08], "a0": 2.7, "b0": 0.15}


def posed(table, **settings):
    return problem_for("regression-mixture", table, y="t", settings=settings)


def likeliest(problem):
    return search(problem.companion.em(), Request(np.random.default_rng(0), options=with_defaults(OPTIONS))).answer


def brute_evidence(table, components, alpha0):
    """Over every assignment. Given one, each line's targets are a dense Student's t."""
    features, t, terms = np.column_stack([np.ones(len(table)), table["x"]]), table["t"].to_numpy(), []
    for z in map(np.array, product(range(components), repeat=len(t))):
        counts = np.bincount(z, minlength=components)
        terms.append(np.log(special.poch(alpha0, counts).prod() / special.poch(components * alpha0, len(t))))
        for own in (z == k for k in np.unique(z)):
            shape = PRIOR["b0"] / PRIOR["a0"] * (np.eye(own.sum()) + features[own] / PRIOR["alpha"] @ features[own].T)
            terms[-1] += stats.multivariate_t(features[own] @ PRIOR["m0"], shape, 2 * PRIOR["a0"]).logpdf(t[own])
    return special.logsumexp(terms)


@pytest.mark.parametrize(("components", "rows"), [(2, 6), (3, 4)])
def test_evidence_and_predictive_are_sums_over_every_assignment(components, rows):
    problem = posed(LINES[:rows], components=components, alpha0=1.7, **PRIOR)
    whole = brute_evidence(LINES[:rows], components, 1.7)
    assert problem.reference.grade == "exact"
    assert problem.reference.log_evidence == pytest.approx(whole, abs=1e-9)
    earlier, last = problem.on(problem.data.take(slice(-1))), problem.data.take([-1])
    step = earlier.companion.predictive(last).outcome.logpdf(last.target)
    assert step == pytest.approx(whole - brute_evidence(LINES[: rows - 1], components, 1.7), abs=1e-9)


def test_one_line_is_linear_regression():
    ours = posed(LINES, components=1, **PRIOR)
    theirs = problem_for("linear-regression", LINES, y="t", settings=PRIOR)
    assert ours.reference.log_evidence == pytest.approx(theirs.reference.log_evidence)
    for key, values in of_reference(theirs.reference).items():
        np.testing.assert_allclose(of_reference(ours.reference)[key][1:4], values)
    laws = [each.companion.predictive(each.data).outcome for each in (ours, theirs)]
    np.testing.assert_allclose(*([law.mean, law.sd, law.quantile(0.1)] for law in laws), atol=1e-6)


def test_the_sampler_and_its_bridge_match_enumeration():
    problem, rng = posed(LINES[:11], components=2, alpha0=1.7, **PRIOR), np.random.default_rng(0)
    exact, found = problem.reference, problem.companion.posterior.simulated(rng)
    for name, quantity in exact.quantities.items():
        below = np.mean(found.draws[name] < quantity.law.quantile(0.3), axis=0)
        assert np.all(np.abs(below - 0.3) < 4.5 * np.sqrt(0.21 * (1 / found.ess[name] + 1 / quantity.ess)))
    estimate, error = evidence.bridged(problem.companion.steps, found.sweeps, rng)
    assert estimate == pytest.approx(exact.log_evidence, abs=4 * error) and error < 0.05
    assert settle(problem.companion.steps.vb, problem.companion.posterior.optima[0][0], 50, 1e-9)[1] < estimate


def test_the_variational_bound_has_the_entropy_of_the_responsibilities():
    steps = posed(LINES, **PRIOR).companion.steps
    mixture = steps.variational(steps.start(np.random.default_rng(0)))
    assert steps.expect(mixture).entropy == pytest.approx(special.entr(mixture.responsibilities(steps.x)).sum())


def test_quantiles_are_those_of_the_mixture_and_responsibilities_follow_the_target():
    problem, rng, size = posed(LINES[:12], **PRIOR), np.random.default_rng(0), 20_000
    companion, rows = problem.companion, replace(problem.data.take([0, 0, 0]), x=np.array([[-0.9], [0.9], [0.9]]))
    theta = problem.reference.canonical(problem.reference.draw(rng, size))
    law, drawn = companion.predictive(rows).outcome, companion.given(theta, rows).outcome.draw(rng)
    for p in (0.05, 0.4, 0.95):
        np.testing.assert_allclose(law.cdf(law.quantile(p)), p, atol=1e-7)
        np.testing.assert_allclose(np.mean(drawn < law.quantile(p), axis=0), p, atol=4.5 * (p * (1 - p) / size) ** 0.5)
    np.testing.assert_allclose(law.mean, drawn.mean(axis=0), atol=4.5 * law.sd.max() / size**0.5)
    np.testing.assert_allclose(law.sd, drawn.std(axis=0), rtol=0.05)
    shares = companion.hidden(theta, rows.with_outcome(np.array([np.nan, 1.08, -0.22]))).probabilities
    rising = theta["w"][:, :, 1].mean(axis=0).argmax()
    np.testing.assert_allclose(shares[0], theta["pi"].mean(axis=0))
    assert shares[1, rising] > 0.9 > 0.1 > shares[2, rising]


def test_relabelling_undoes_a_swap_from_the_raw_weights_alone():
    problem = posed(LINES[:12])
    theta = problem.reference.canonical(problem.reference.draw(np.random.default_rng(0), 50))
    swapped = problem.reference.canonical({name: theta[name][:, ::-1] for name in ("pi", "w", "precision")})
    for name, values in theta.items():
        np.testing.assert_allclose(swapped[name], values, atol=1e-12)


def test_the_published_maximum_is_found_from_the_command_line(published, cli):
    table, expected = published("co2")
    done = cli("fit", "regression-mixture", table, "--formula", "CO2 ~ GNP", "--method", "em", "--json", here=True)
    fit, expected = done.json["fits"]["em"], expected["published"]
    found = {name: row["estimate"] for name, row in fit["parameters"].items()}
    assert (fit["verdict"], fit["log_likelihood"]) == ("agrees", pytest.approx(expected["loglik"], abs=1e-5))
    ours = [
        [found[name.format(k)] for name in ("pi[{}]", "w[{},Intercept]", "w[{},GNP]", "precision[{}]")] for k in "01"
    ]
    pi, *w, precision = np.transpose(sorted(ours, reverse=True))
    theirs = [expected["weights"], *np.transpose(expected["beta"]), expected["sd"]]
    np.testing.assert_allclose([pi, *w, precision**-0.5], theirs, atol=1e-4)


def test_aic_counts_the_shares_weights_and_noises():
    problem = posed(LINES[:30])
    point = {name: values[0] for name, values in likeliest(problem).draws.items()}
    means = point["w"][:, 0] + problem.data.x * point["w"][:, 1]
    densities = stats.norm(means, point["precision"] ** -0.5).pdf(problem.data.target[:, None]) @ point["pi"]
    assert criteria(problem)["aic"] == pytest.approx(2 * 7 - 2 * np.log(densities).sum())


def test_a_line_through_rows_without_noise_is_never_the_answer():
    exact = LINES[:40].assign(t=lambda table: table["t"].where(table.index % 2 == 0, 5 + table["x"]))
    steps = posed(exact).companion.steps
    with pytest.raises(BreakdownError, match="collapsed onto 20"):
        steps.em(steps.moments(np.eye(2)[np.arange(40) % 2].T), with_prior=False)
    with pytest.raises(NoAnswerError, match="Every one of 11 starts broke down"):
        likeliest(posed(LINES[:5]))


@pytest.mark.parametrize("noise", [1e-3, 1.0])
@pytest.mark.parametrize("lines", [[(0, 1), (30, 1)], [(0, 20), (0, -20)], [(0, 0), (40, 30), (-50, 10)]])
def test_defaults_leave_each_line_its_own_noise(lines, noise):
    rng = np.random.default_rng(0)
    x, (level, slope) = rng.uniform(-1, 1, 150), np.array(lines)[np.arange(150) % len(lines)].T
    table = pd.DataFrame({"x": x, "t": rng.normal(level + slope * x, noise)})
    problem = posed(table, components=len(lines))
    steps, moments = problem.companion.steps, problem.companion.posterior.optima[0][0]
    np.testing.assert_allclose(steps.prior.after(moments).mode()["precision"] ** -0.5, noise, rtol=0.3)
    assert problem.settings["b0"] == posed(table, components=1).settings["b0"]
    starts = [problem.model.start(problem.data, rng, **problem.settings) for _ in range(4)]
    assert max(problem.log_likelihood(start)[0] for start in starts) > -150 * (np.log(noise) + 3)


def test_a_formula_may_bend_the_lines():
    x = np.linspace(-2, 2, 60)
    table = pd.DataFrame({"x": x, "t": np.random.default_rng(0).normal(np.resize([1, -2], 60) * x**2 + 3, 0.05)})
    w = likeliest(problem_for("regression-mixture", table, formula="t ~ I(x**2)")).draws["w"][0]
    np.testing.assert_allclose(w[np.argsort(w[:, 1])], [[3, -2], [3, 1]], atol=0.05)


def test_too_many_weights_are_refused():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 80))).add_prefix("x").assign(t=np.arange(100.0))
    with pytest.raises(bz.InputError, match="limit is 10,000"):
        posed(table)


@pytest.mark.parametrize("seed", [0, 2])
def test_a_few_rows_that_happen_to_lie_on_a_plane_are_no_second_line(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(60, 2)), columns=["a", "b"])
    table["t"] = table["a"] - table["b"] + rng.normal(size=60)
    assert criteria(posed(table, components=1))["bic"] < criteria(posed(table, components=2))["bic"]
