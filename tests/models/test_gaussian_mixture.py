"""The Gaussian mixture's fits: published figures, scikit-learn, label switching, collapse and units."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from shorthand import fit
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture

from bayeszoo.analytic.mixtures.pruning import TRIAL_STEPS
from bayeszoo.analytic.mixtures.steps import Steps
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data.bundled import bundled
from bayeszoo.data.errors import InputError
from bayeszoo.inference.runner import judged
from bayeszoo.inference.summary import of_reference

pytestmark = pytest.mark.xdist_group("gaussian-mixture")

FAITHFUL = pd.read_csv(bundled("faithful"))
VARIANTS = ["standard", "generalised", "incremental", "monte-carlo"]


def posed(table, seed=1, **settings):
    return problem_for("gaussian-mixture", pd.DataFrame(table).rename(columns=str), seed=seed, settings=settings)


@cache
def faithful():
    return posed(FAITHFUL)


def clusters(*parts):
    rng = np.random.default_rng(0)
    return np.vstack([rng.normal(centre, sd, (count, len(centre))) for count, centre, sd in parts])


def test_em_meets_the_published_fit_of_old_faithful(cli, published):
    table, expected = published("old_faithful")
    done = cli("fit", "gaussian-mixture", table, "--method", "em", "--json")
    em, figures, names = done.json["fits"]["em"], expected["published"], done.json["data"]["x"]
    found = {name: row["estimate"] for name, row in em["parameters"].items()}
    assert (done.code, em["verdict"]) == (0, "agrees")
    assert em["log_likelihood"] == pytest.approx(figures["log_likelihood"], abs=1e-6)
    for k in range(2):
        assert found[f"pi[{k}]"] == pytest.approx(figures["weights"][k], abs=5e-4)
        np.testing.assert_allclose([found[f"mu[{k},{a}]"] for a in names], figures["means"][k], rtol=1e-6)
        covariance = [[found[f"covariance[{k},{a},{b}]"] for b in names] for a in names]
        np.testing.assert_allclose(covariance, figures["covariances"][k], rtol=1e-5)


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_em_variant_gives_scikit_learns_numbers(variant):
    theirs = GaussianMixture(2, reg_covar=0, tol=1e-14, max_iter=1000, random_state=0).fit(faithful().data.x)
    order, found = np.argsort(theirs.means_[:, 0]), fit(faithful(), "em", variant=variant, restarts=2)
    assert found.verdict == "agrees"
    for name, values in (("pi", theirs.weights_), ("mu", theirs.means_), ("covariance", theirs.covariances_)):
        np.testing.assert_allclose(found.estimate.pooled[name][0], values[order], rtol=1e-4)
    (curves,) = found.estimate.history.values()
    assert curves[0][-1] == pytest.approx(theirs.score(faithful().data.x) * len(FAITHFUL), abs=1e-7)
    if variant != "monte-carlo":
        assert all(np.diff(curve).min() > -1e-9 for curve in curves)


@pytest.mark.parametrize("variant", VARIANTS)
def test_em_with_the_prior_reaches_pymcs_mode(variant):
    found = fit(faithful(), "em", objective="map", variant=variant, restarts=2)
    assert (found.verdict, found.estimate.kind) == ("agrees", "mode")
    for name, values in fit(faithful(), "map").estimate.pooled.items():
        np.testing.assert_allclose(found.estimate.pooled[name], values, rtol=1e-4)


def test_a_model_with_one_kind_of_em_says_so():
    class Plain:
        def em(self):
            return faithful().companion.em()

        def __getattr__(self, name):
            return getattr(faithful().companion, name)

    problem = replace(faithful())
    vars(problem).update(vars(faithful()), companion=Plain())
    assert fit(problem, "em", objective="ml").verdict == "agrees"
    assert "em.objective" in fit(problem, "em", objective="map").reason
    assert "em.variant" in fit(problem, "em", variant="incremental").reason


def test_vb_gives_scikit_learns_numbers():
    scale, m0 = np.array([[2.0, -0.03], [-0.03, 0.02]]), [3.0, 60.0]
    problem = posed(FAITHFUL, alpha0=0.7, m0=m0, beta0=0.3, W0=scale, nu0=3.5)
    theirs = BayesianGaussianMixture(
        n_components=2,
        weight_concentration_prior_type="dirichlet_distribution",
        weight_concentration_prior=0.7,
        mean_prior=m0,
        mean_precision_prior=0.3,
        covariance_prior=np.linalg.inv(scale),
        degrees_of_freedom_prior=3.5,
        reg_covar=0,
        tol=1e-12,
        random_state=0,
    ).fit(problem.data.x)
    order, found = np.argsort(theirs.means_[:, 0]), fit(problem, "vb").estimate
    np.testing.assert_allclose(found.marginals["pi"].mean, theirs.weights_[order], rtol=1e-6)
    np.testing.assert_allclose(found.marginals["mu"].mean, theirs.means_[order], rtol=1e-6)
    precision = found.pooled["precision"]
    error = precision.std(axis=0) / np.sqrt(len(precision))
    assert np.all(np.abs(precision.mean(axis=0) - theirs.precisions_[order]) < 4 * error)
    # The clusters are so distinct that VB misses little but the second labelling.
    assert np.log(2) < found.figures["kl"] < np.log(2) + 0.3


def test_vb_prunes_spare_components_and_says_so():
    problem = posed(FAITHFUL, components=6, alpha0=0.001)  # PRML figure 10.6
    vb = problem.companion.vb()
    state, bounds = vb.start(np.random.default_rng(0)), []
    for _ in range(400):
        state, bound = vb.step(state)
        bounds.append(bound)
    answer = vb.finish(state, np.random.default_rng(1), 1000)
    assert np.diff(bounds).min() > -1e-9
    np.testing.assert_allclose(np.sort(answer.draws["pi"].mean(axis=0)), [0, 0, 0, 0, 0.36, 0.64], atol=0.01)
    assert "pruned 4 of the 6" in answer.notes[0]


@pytest.mark.parametrize("components", [3, 5])
def test_on_many_rows_vb_tries_emptying_only_spare_components(components, monkeypatch):
    companion = posed(clusters(*((8000, [12 * k, 0], 1) for k in range(3))), components=components).companion
    vb, expect, rows_read = companion.vb(), Steps.expect, []
    state = vb.start(np.random.default_rng(0))
    # The spare ones start with half of a cluster each, from where the updates alone barely move.
    x = companion.data.x
    z = np.repeat([0, 1, 2], 8000)
    z = np.where((z < components - 3) & (x[:, 1] > 0), z + 3, z)
    state = state._replace(moments=companion.steps.moments((z == np.arange(components)[:, None]).astype(float)))
    monkeypatch.setattr(Steps, "expect", lambda steps, *rest: rows_read.append(len(steps.x)) or expect(steps, *rest))
    taken = 0
    while not state.pruned and taken < 100:
        state, taken = vb.step(state)[0], taken + 1
    np.testing.assert_allclose(np.sort(state.moments.size)[::-1], [8000] * 3 + [0] * (components - 3), atol=0.5)
    assert state.pruned and rows_read.count(len(x)) - taken <= TRIAL_STEPS * (components - 3)


def test_an_iteration_cap_exits_as_inconclusive(cli):
    done = cli("fit", "gaussian-mixture", "--method", "em", "--max-iterations", 2, "--json")
    assert (done.code, done.json["fits"]["em"]["verdict"]) == (3, "inconclusive")


def test_chains_in_opposite_labellings_agree():
    problem = posed(clusters((30, [0, -5], 1), (10, [0, 5], 1)))
    estimate = fit(problem, "nuts").estimate
    opposed = {name: estimate.draws[name].copy() for name in ("pi", "mu", "precision")}
    for values in opposed.values():
        values[::2] = values[::2, :, ::-1].copy()
    found = judged(problem, "nuts", replace(estimate, draws=opposed))
    assert found.verdict == "agrees"
    assert max(row["r_hat"] for row in found.parameters.values()) < 1.01
    larger = int(found.parameters["pi[1]"]["mean"] > 0.5)
    for k, weight, height in ((larger, 31 / 42, -5), (1 - larger, 11 / 42, 5)):
        assert found.parameters[f"pi[{k}]"]["mean"] == pytest.approx(weight, abs=0.01)
        assert found.parameters[f"mu[{k},1]"]["mean"] == pytest.approx(height, abs=0.5)
    opposed["precision"][::2] = opposed["precision"][::2, :, ::-1].copy()  # each mean with the other's spread
    assert judged(problem, "nuts", replace(estimate, draws=opposed)).verdict != "agrees"


@pytest.mark.parametrize("unit", [1, 1e-9])
def test_em_reports_a_collapse_and_a_prior_prevents_it(unit):
    problem = posed(unit * clusters((40, [0, 0], 1), (40, [6, 0], 1), (5, [20, 20], 0)), components=3)
    assert "collapsed onto 5 of the rows" in fit(problem, "em").reason
    for method in ("vb", "nuts")[: 1 + (unit == 1)]:
        found = fit(problem, method)
        assert found.verdict in ("agrees", "approximate")
        assert found.parameters["mu[2,0]"]["mean"] == pytest.approx(20 * unit, rel=0.02)


def test_a_tight_cluster_is_not_a_collapse():
    x = clusters((40, [0, 0], 1), (30, [50, 50], 1e-8))
    found = fit(posed(x), "em").estimate.pooled["covariance"][0, 1]
    np.testing.assert_allclose(found, np.cov(x[40:].T, bias=True), rtol=1e-5)


@pytest.mark.parametrize(("scale", "shift"), [([1000, 1e6], 0), ([1, 1], 1e9)])
def test_the_fit_does_not_depend_on_units(scale, shift):
    plain, other = faithful(), posed(FAITHFUL * scale + shift)
    moved = len(FAITHFUL) * np.log(scale).sum()
    assert other.reference.log_evidence + moved == pytest.approx(plain.reference.log_evidence, abs=0.02)
    for method in ("em", "vb", "map"):
        ours, theirs = fit(plain, method), fit(other, method)
        assert theirs.verdict == ours.verdict
        means = [found.estimate.pooled["mu"].mean(axis=0) for found in (ours, theirs)]
        np.testing.assert_allclose((means[1] - shift) / scale, means[0], rtol=1e-3 if method == "vb" else 1e-5)


@pytest.mark.parametrize("table", [FAITHFUL[:1], FAITHFUL[:8].assign(waiting=3.0), np.zeros((6, 1))])
def test_tables_in_which_nothing_varies_have_finite_answers(table):
    problem = posed(table)
    assert np.isfinite([problem.reference.log_evidence, *of_reference(problem.reference)["q50"]]).all()
    assert np.isfinite(fit(problem, "vb").estimate.figures["log_evidence"])
    assert fit(problem, "em").verdict == "skipped"


def test_one_component_and_one_column():
    problem = posed(FAITHFUL[["waiting"]], components=1)
    assert problem.reference.grade == "exact"
    assert [fit(problem, method).verdict for method in ("map", "em", "vb", "laplace")] == ["agrees"] * 4


def test_past_the_budget_there_is_no_reference_and_vb_still_fits():
    problem = posed(clusters((30_000, [0, 0], 1), (10_000, [9, 0], 2)))
    assert (problem.reference.grade, problem.reference.log_evidence) == ("none", None)
    found = fit(problem, "vb")
    assert found.verdict == "unverified"
    assert found.parameters["pi[0]"]["mean"] == pytest.approx(0.75, abs=0.003)


@pytest.mark.parametrize(
    ("columns", "settings", "words"),
    [
        (2, {"components": 51}, "components"),
        (2, {"nu0": 1}, "nu0 must be above 1"),
        (2, {"m0": [1, 2, 3]}, "m0"),
        (2, {"W0": np.eye(3)}, "W0"),
        (2, {"W0": [[1, 2], [2, 1]]}, "positive-definite"),
        (51, {}, "the limit is 5,000"),
    ],
)
def test_bad_settings_and_sizes_are_refused(columns, settings, words):
    with pytest.raises(InputError, match=words):
        posed(clusters((60, [0] * columns, 1)), **settings)


@pytest.mark.parametrize(
    ("rows", "seed"),
    [
        (16, 1),
        *(pytest.param(rows, seed, marks=pytest.mark.full) for rows in (16, 272) for seed in range(2, 7)),
    ],
)
def test_nuts_agrees_on_few_rows_and_many(rows, seed):
    """At 12 rows, 0.9% of the posterior has a component all but empty, and NUTS can truly miss it. At 16, 0.07%."""
    problem = posed(FAITHFUL[:rows], seed)
    assert problem.reference.grade == ("exact" if rows == 16 else "simulated")
    found = fit(problem, "nuts")
    assert found.verdict == "agrees", found.reason


def test_pymc_draws_from_the_prior_that_the_companion_has():
    import pymc as pm

    problem = posed(FAITHFUL[:3], m0=[1, -2], beta0=0.5, W0=[[2, 0.5], [0.5, 0.4]], nu0=3.6)
    model, rng = problem.model.build(problem.data, **problem.settings), np.random.default_rng(0)
    theirs = pm.draw([model["precision"], model["mu"], model["x"]], 1500, random_seed=0, mode="FAST_COMPILE")
    theta = problem.companion.draw_prior(rng, 1500)
    ours = theta["precision"], theta["mu"], problem.companion.given(theta, problem.data).outcome.draw(rng)
    for one, other in zip(theirs, ours, strict=True):
        assert stats.ks_2samp(one, other).pvalue.min() > 1e-4
