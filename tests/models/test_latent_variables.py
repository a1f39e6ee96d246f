"""Probabilistic PCA and factor analysis, against dense Gaussians, general optimisers and published answers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats
from shorthand import fit
from sklearn.decomposition import PCA, FactorAnalysis

import bayeszoo as bz
from bayeszoo.analytic.core.companion import TooLargeError
from bayeszoo.analytic.latent import steps
from bayeszoo.analytic.latent.gaussian import Factors, LatentRows
from bayeszoo.analytic.latent.patterns import Patterns
from bayeszoo.analytic.latent.rotations import varimax
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.inference import identity
from bayeszoo.inference.engine import Request, with_defaults
from bayeszoo.inference.engines.companion.iterate import OPTIONS, search

PPCA, FA = "probabilistic-pca", "factor-analysis"
both = pytest.mark.parametrize("name", [PPCA, FA])
seeds = st.integers(0, 10_000)


def table(rows=80, columns=6, components=2, empty=0.0, seed=0, noise=(0.4, 1.0)):
    rng = np.random.default_rng(seed)
    W = rng.normal(size=(columns, components))
    x = rng.normal(np.arange(columns) + rng.normal(size=(rows, components)) @ W.T, rng.uniform(*noise, columns))
    x[:, 1:][rng.random((rows, columns - 1)) < empty] = np.nan
    return pd.DataFrame(x).add_prefix("x")


def companion_of(name, frame, **given):
    return problem_for(name, frame, settings=given).companion


def found_by(iteration):
    """By the companion alone."""
    answer, history, unconverged = search(iteration, Request(np.random.default_rng(1), options=with_defaults(OPTIONS)))
    assert not unconverged
    for curve in next(iter(history.values()), []):
        assert np.all(np.diff(curve) >= -1e-9 * np.abs(curve[1:]))
    return answer


def likeliest(companion, method="ml"):
    answer = found_by(getattr(companion, method)())
    return {name: values[0] for name, values in companion.canonical(answer.draws).items()}, answer


def dense(x, mu, covariance):
    """Each row's log density, from the block of the covariance that it observes."""
    seen, found = ~np.isnan(x), np.empty(len(x))
    for own in np.unique(seen, axis=0):
        rows = (seen == own).all(axis=1)
        found[rows] = stats.multivariate_normal(mu[own], covariance[np.ix_(own, own)]).logpdf(x[rows][:, own])
    return found


def some_point(rng, columns=6, components=2):
    return Factors(rng.normal(size=columns), rng.normal(size=(columns, components)), rng.uniform(0.2, 2, columns))


@given(seed=seeds, empty=st.sampled_from([0, 0.03, 0.5]), components=st.integers(1, 4))
def test_the_likelihood_is_that_of_each_rows_observed_cells(seed, empty, components):
    x, at = table(empty=empty, seed=seed).to_numpy(), some_point(np.random.default_rng(seed), 6, components)
    expected = dense(x, at.mu, at.covariance)
    np.testing.assert_allclose(LatentRows(at.at(None), len(x)).logpdf(x)[0], expected, rtol=1e-10)
    assert Patterns.of(x).log_likelihood(at) == pytest.approx(expected.sum(), rel=1e-10)


def test_each_draw_may_have_other_cells_empty():
    x = np.stack([table(5, empty=0.4, seed=seed) for seed in (0, 1)])
    at = some_point(np.random.default_rng(0))
    found = LatentRows(at.at(None).at([0, 0]), 5).logpdf(x)
    np.testing.assert_allclose(found, [dense(each, at.mu, at.covariance) for each in x], rtol=1e-10)


def test_complete_rows_cost_only_their_scatter_matrix():
    x = table(5000).to_numpy().copy()
    x[:3, 1] = np.nan
    assert len(Patterns.of(x).x) == 7 + 3


@both
def test_scores_and_filled_cells_are_those_of_the_joint_gaussian(name):
    companion = companion_of(
        name, table(empty=0.2) * [1, 2, 3, 1, 2, 3], components=2, **{"scale": 2.0} if name == PPCA else {}
    )
    theta, x = companion.draw_prior(np.random.default_rng(0), 2), companion.data.x
    hidden, drawn, means, variances = companion.hidden(theta, companion.data), companion.canonical(theta), [], []
    for mu, W, C in zip(drawn["mu"], drawn["W"], drawn["covariance"], strict=True):
        joint = np.block([[np.eye(2), W.T], [W, C]])
        for row in x:
            seen = np.append([False, False], ~np.isnan(row))
            gain = np.linalg.solve(joint[np.ix_(seen, seen)], joint[seen]).T
            means.append(np.append([0, 0], mu) + gain @ (row - mu)[seen[2:]])
            variances.append(np.diag(joint - gain @ joint[seen]))
    means, variances = (np.reshape(each, (2, len(x), -1)) for each in (means, variances))
    laws = [*hidden.values.values(), hidden.filled]
    np.testing.assert_allclose(np.column_stack([law.mean for law in laws]), means.mean(axis=0), atol=1e-8)
    spread = variances.mean(axis=0) + means.var(axis=0)
    np.testing.assert_allclose(np.column_stack([law.sd**2 for law in laws]), spread, atol=1e-8)


@both
@settings(max_examples=5)
@given(seed=seeds)
def test_no_rotation_changes_what_is_reported(name, seed):
    companion, rng = companion_of(name, table(), components=3), np.random.default_rng(seed)
    theta = companion.draw_prior(rng, 4)
    turned = theta | {"W": theta["W"] @ stats.ortho_group.rvs(3, 4, rng)}
    np.testing.assert_allclose(companion.log_prior(turned), companion.log_prior(theta))
    expected = companion.canonical(theta)
    reported = {key: values for key, values in expected.items() if key not in ("W", "noise")}
    for draws in (turned, expected, reported):
        for key, values in companion.canonical(draws).items():
            np.testing.assert_allclose(values, expected[key], atol=1e-7, err_msg=key)


@pytest.mark.parametrize("method", ["ml", "em"])
@pytest.mark.parametrize("standardise", [False, True])
def test_the_maximum_of_pca_is_scikit_learns(method, standardise):
    frame = table() * [1, 1000, 3, 0.5, 20, 1]
    point, _ = likeliest(companion_of(PPCA, frame, components=3, standardise=standardise), method)
    theirs, shrink = PCA(3).fit(frame / frame.std() if standardise else frame), 79 / 80  # it divides by N - 1
    np.testing.assert_allclose(point["eigenvalue"], theirs.explained_variance_ * shrink, rtol=1e-5)
    np.testing.assert_allclose(point["explained"], theirs.explained_variance_ratio_, rtol=1e-5)
    assert point["sigma"] ** 2 == pytest.approx(theirs.noise_variance_ * shrink, rel=1e-5)
    np.testing.assert_allclose(
        point["loading"] / np.linalg.norm(point["loading"], axis=0), theirs.components_.T, atol=1e-5
    )


@pytest.mark.parametrize("method", ["ml", "em"])
def test_the_maximum_of_factor_analysis_is_scikit_learns(method):
    frame = table(300, 8)
    point, _ = likeliest(companion_of(FA, frame, components=2), method)
    theirs = FactorAnalysis(2, tol=1e-11, svd_method="lapack", rotation="varimax").fit(frame)
    np.testing.assert_allclose(point["covariance"], theirs.get_covariance(), atol=1e-4)
    np.testing.assert_allclose(point["noise"], theirs.noise_variance_, atol=1e-4)


def test_the_books_em_step_rises_to_the_closed_form():
    rows, at, heights = Patterns.of(table().to_numpy()), some_point(np.random.default_rng(0)), []
    at = at._replace(noise=np.ones(6))
    for _ in range(300):
        heights.append(rows.log_likelihood(at := steps.em_step(rows.rough, at, shared=True)))
    assert np.all(np.diff(heights) > -1e-10)
    np.testing.assert_allclose(at.covariance, steps.principal(rows.rough, 2).covariance, atol=1e-6)


@both
def test_with_empty_cells_the_maximum_is_the_one_that_a_general_optimiser_finds(name):
    frame = table(120, 4, 1, empty=0.15, seed=3)
    companion, x = companion_of(name, frame, components=1), frame.to_numpy()

    def covariance(v):
        return np.outer(v[4:8], v[4:8]) + np.eye(4) * np.exp(v[8:])

    start = np.concatenate([np.nanmean(x, axis=0), np.full(4, 0.5), np.zeros(1 if name == PPCA else 4)])
    best = optimize.minimize(lambda v: -dense(x, v[:4], covariance(v)).sum(), start, options={"gtol": 1e-3}).x
    for method in ("ml", "em"):
        point, _ = likeliest(companion, method)
        np.testing.assert_allclose(point["covariance"], covariance(best), atol=2e-4)
        np.testing.assert_allclose(point["mu"], best[:4], atol=2e-4)


def test_the_test_of_fit_with_empty_cells_is_against_the_free_covariances_maximum():
    """If only the last column has empty cells, that maximum is the others' Gaussian and a regression on them."""
    x = table(100, 5, 2).to_numpy().copy()
    x[:30, 4] = np.nan
    point, answer = likeliest(companion_of(FA, pd.DataFrame(x).add_prefix("x"), components=1))
    squares = np.linalg.lstsq(np.column_stack([np.ones(70), x[30:, :4]]), x[30:, 4])[1][0]
    free = dense(x[:, :4], x[:, :4].mean(axis=0), np.cov(x[:, :4].T, ddof=0)).sum()
    free -= 35 * (np.log(2 * np.pi * squares / 70) + 1)
    ratio = 2 * (free - dense(x, point["mu"], point["covariance"]).sum())
    assert answer.figures["chi_square"] == pytest.approx(ratio * (99 - 15 / 6 - 2 / 3) / 100, abs=1e-4)
    assert answer.figures["degrees_of_freedom"] == 5


@pytest.mark.xdist_group(FA)
def test_mtcars_has_the_published_uniquenesses_and_chi_square(published, cli):
    path, expected = published("mtcars")
    done = cli("fit", FA, path, "--set", "components=2", "--method", "ml,em", "--json", here=True)
    for found in done.json["fits"].values():
        uniqueness = [row["estimate"] for key, row in found["parameters"].items() if key.startswith("uniqueness")]
        np.testing.assert_allclose(uniqueness, expected["published"]["uniqueness"], atol=6e-4)
        assert found["chi_square"] == pytest.approx(expected["published"]["chi_square"], abs=0.006)
        assert (found["verdict"], found["degrees_of_freedom"], found["free_parameters"]) == ("agrees", 34, 43)
        loadings = [found["parameters"][f"loading[{at}]"]["estimate"] for at in ("mpg,0", "mpg,1", "am,0", "qsec,1")]
        np.testing.assert_allclose(loadings, [0.686, -0.602, 0.907, -0.908], atol=2e-3)  # as R's factanal prints them


@given(seed=seeds)
def test_varimax_finds_a_simple_structure_again(seed):
    rng = np.random.default_rng(seed)
    simple = np.repeat(np.diag([0.9, 0.7, 0.5]), 3, axis=0) * rng.uniform(0.9, 1, (9, 1))
    np.testing.assert_allclose(varimax(simple @ stats.ortho_group.rvs(3, random_state=rng)), simple, atol=1e-8)


@pytest.mark.parametrize("method", ["ml", "em"])
def test_a_heywood_case_is_a_variance_at_zero(method):
    """Three correlations fix one factor's loadings, and these would make the first's square 0.8 * 0.8 / 0.5."""
    white = np.linalg.qr(np.column_stack([np.ones(60), table(60, 3)]))[0][:, 1:]
    correlation = np.array([[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]])
    companion = companion_of(FA, pd.DataFrame(white @ np.linalg.cholesky(correlation).T, columns=[*"abc"]))
    point, answer = likeliest(companion, method)
    assert point["uniqueness"][0] == 0
    np.testing.assert_allclose(point["loading"][:, 0], [1, 0.8, 0.8], atol=1e-6)
    assert "zero for 'a'" in answer.notes[0] and "zero for 'a'" in companion.notes[0]


def test_standard_errors_are_those_of_large_samples():
    """Anderson's for an eigenvalue, and a Wishart's for a covariance that the model leaves free."""
    point, answer = likeliest(companion_of(PPCA, table(), components=2))
    np.testing.assert_allclose(answer.standard_errors["eigenvalue"][0], point["eigenvalue"] * np.sqrt(2 / 80), 1e-6)
    assert answer.standard_errors["sigma"][0] == pytest.approx(point["sigma"] / np.sqrt(2 * 80 * 4))
    point, answer = likeliest(companion_of(FA, table(200, 3, 1, noise=(1, 1)).add(table(200, 1, seed=1)["x0"], axis=0)))
    C, errors = point["covariance"], answer.standard_errors
    np.testing.assert_allclose(errors["covariance"][0] ** 2, (C**2 + np.outer(C.diagonal(), C.diagonal())) / 200, 1e-6)
    np.testing.assert_allclose(errors["mu"][0] ** 2, C.diagonal() / 200, 1e-6)


@both
@pytest.mark.parametrize("components", [1, 3])
def test_the_free_parameters_are_as_many_as_the_ways_in_which_the_law_can_change(name, components):
    problem, rng = problem_for(name, table(columns=7), settings={"components": components}), np.random.default_rng(0)
    W, noises = rng.normal(size=(7, components)), 1 if name == PPCA else 7
    changes = [
        (dW := rng.normal(size=W.shape)) @ W.T + W @ dW.T + np.eye(7) * rng.normal(size=noises) for _ in range(40)
    ]
    count = likeliest(problem.companion)[1].figures["free_parameters"]
    assert count == 7 + np.linalg.matrix_rank(np.reshape(changes, (40, -1)))


@both
@pytest.mark.parametrize(("components", "empty"), [(1, 0.0), (3, 0.0), (2, 0.15)])
def test_with_nothing_set_bic_finds_the_dimension(name, components, empty):
    problem = problem_for(name, table(250, 9, components, empty, noise=(0.5, 0.5)))
    assert problem.settings["components"] == components
    assert "BIC" in problem.origins["components"]


@pytest.mark.parametrize("empty", [0.0, 0.1])
def test_ard_prunes_all_but_the_three_wide_directions(empty):
    """The recipe of figure 12.14."""
    rng = np.random.default_rng(0)
    x = rng.normal(0, [1.0] * 3 + [0.5] * 7, (300, 10)) @ stats.ortho_group.rvs(10, random_state=rng)
    frame = pd.DataFrame(x).add_prefix("x").mask(rng.random(x.shape) < empty)
    companion = companion_of(PPCA, frame, ard=True)
    assert (companion.components, companion.kept) == (9, 3)
    assert likeliest(companion)[0]["loading"].shape == (10, 3)


@both
def test_the_draws_and_the_evidence_are_those_of_the_prior_weighted_by_the_likelihood(name):
    """That route has no sampler and no coordinates without rotation. Tight priors let it reach the posterior."""
    x = 0.7 * np.random.default_rng(0).normal(size=(6, 3)) + 0.3
    x[0, 0] = x[1, 2] = np.nan
    priors = {"m0": 0.3, "s0": 0.4, "loading_sd": [0.5, 0.3, 0.4], "a0": 4.0, "b0": 1.5, "components": 2}
    companion = companion_of(
        name, pd.DataFrame(x).add_prefix("x"), **priors, **{"scale": [0.7, 1, 1.2]} if name == PPCA else {}
    )
    reference, theta = (
        companion.reference(np.random.default_rng(1)),
        companion.draw_prior(np.random.default_rng(2), 60_000),
    )
    logs = companion.given(theta, companion.data).outcome.logpdf(x).sum(axis=1)
    weights, theta = special.softmax(logs), companion.canonical(theta)
    error = np.sqrt(weights @ weights)
    assert error < 0.02
    expected = special.logsumexp(logs) - np.log(len(logs))
    assert reference.log_evidence == pytest.approx(expected, abs=4 * np.hypot(error, reference.log_evidence_error))
    for key in ("mu", "covariance", "noise"):
        quantity = reference.quantities[key]
        gaps = (np.tensordot(weights, theta[key], 1) - quantity.law.mean) / quantity.law.sd
        assert np.all(np.abs(gaps) < 4 * np.sqrt(error**2 + 1 / quantity.ess)), key


@both
def test_the_variational_bound_is_the_mean_of_the_log_joint_over_q(name):
    companion, rng = companion_of(name, table(25, 4, 1, empty=0.15), components=1), np.random.default_rng(0)
    iteration, x = companion.vb(), companion.data.x - companion.center
    belief = iteration.start(rng)
    for _ in range(300):
        belief, bound = iteration.step(belief)
    (mean, covariance, precision), at, seen = belief, belief.draw(rng, 4000), ~np.isnan(x)
    second, tau = mean[:, :, None] * mean[:, None] + covariance, seen * precision.mean
    sd = (1 + tau @ second[:, 1, 1]) ** -0.5
    scores = stats.norm(sd**2 * np.sum(tau * (np.nan_to_num(x) * mean[:, 1] - second[:, 0, 1]), axis=1), sd)
    z, weights = scores.rvs((4000, 25), rng), np.concatenate([at.mu[..., None], at.W], axis=2)
    cells = stats.norm(at.mu[:, None] + z[..., None] * at.W.mT, np.sqrt(at.noise)[:, None]).logpdf(x)
    joint = np.nansum(cells, axis=(1, 2)) + stats.norm.logpdf(z).sum(axis=1) + companion.posterior.log_prior(at)
    log_q = sum(stats.multivariate_normal(mean[j], covariance[j]).logpdf(weights[:, j]) for j in range(4))
    log_q += (
        stats.invgamma(precision.shape, scale=precision.rate).logpdf(at.noise[:, : len(precision.rate)]).sum(axis=1)
    )
    terms = joint - log_q - scores.logpdf(z).sum(axis=1)
    assert bound == pytest.approx(terms.mean(), abs=4 * terms.std() / np.sqrt(4000))


@pytest.mark.xdist_group(FA)
@pytest.mark.full
def test_pymc_has_the_same_density_and_its_gradient_with_empty_cells():
    problem = problem_for(FA, table(150, 4, 1, empty=0.12), settings={"components": 1})
    density, theta = problem.density, problem.companion.draw_prior(np.random.default_rng(0), 3)
    points = density.unconstrain(theta)
    expected = [
        dense(problem.data.x, at.mu, at.covariance).sum()
        for at in map(problem.companion.in_table_units(theta).at, range(3))
    ]
    for by_row in (False, True):
        np.testing.assert_allclose(density.terms(points, by_row)[:, 1], expected, rtol=1e-9)
    assert len(density.arguments()[3]) < 75  # the weights of the condensed rows
    slopes = [
        (density(points[0] + step)[0] - density(points[0] - step)[0]) / 2e-6 for step in 1e-6 * np.eye(density.size)
    ]
    np.testing.assert_allclose(density(points[0])[1], slopes, rtol=1e-5, atol=1e-3)
    assert identity.compare(problem, [theta]).holds


def test_the_bound_follows_a_change_of_units():
    bounds = []
    for unit in (1, 50):
        iteration = companion_of(PPCA, unit * table(), components=2, standardise=True).vb()
        bounds.append(iteration.step(iteration.start(np.random.default_rng(0)))[1])
    assert bounds[0] - bounds[1] == pytest.approx(80 * 6 * np.log(50))


def test_compare_prefers_the_true_number_of_components():
    rows = bz.compare(PPCA, data=table(150, noise=(0.6, 0.6)), vary={"components": [1, 2, 3]}, folds=0).rows
    for key, sign in (("log_evidence", -1), ("bic", 1)):
        assert min(rows, key=lambda row: sign * row[key])["settings"]["components"] == 2


def test_scores_keep_their_spread_when_two_eigenvalues_are_equal():
    rng = np.random.default_rng(0)
    white = np.linalg.qr(np.column_stack([np.ones(200), rng.normal(size=(200, 5))]))[0][:, 1:] * np.sqrt(200)
    companion = companion_of(PPCA, pd.DataFrame(white * [5, 5, 1, 1, 1]).add_prefix("x"), components=2)
    hidden = companion.hidden(companion.reference(rng).draw(rng, 300), companion.data)
    for score in hidden.values.values():
        assert score.mean.std() == pytest.approx(np.sqrt(24 / 25), abs=0.03)


def test_ard_prunes_a_table_with_fewer_rows_than_columns():
    assert companion_of(PPCA, table(30, 50, 3, noise=(0.5, 0.5)), ard=True).kept == 3


def apart(frame, first, second):
    """The even rows lack the first columns, and the odd rows the second."""
    frame.iloc[::2, first] = frame.iloc[1::2, second] = np.nan
    return frame


def test_columns_that_no_row_has_together_give_no_degree_of_freedom():
    answer = likeliest(companion_of(FA, apart(table(200, 6, 1), [0, 1], [5]), components=1))[1]
    assert answer.figures["degrees_of_freedom"] == 9 - 2


@pytest.mark.parametrize(("components", "count"), [(1, 13 + 5), (4, 27)])
def test_the_scales_of_a_standardised_table_are_counted(components, count):
    answer = companion_of(PPCA, table(), components=components, standardise=True).ml()
    assert answer.figures["free_parameters"] == count


def test_pca_warns_of_uneven_scales_until_they_are_standardised():
    frame = table() * [1, 1, 300, 1, 1, 1]
    assert companion_of(PPCA, frame).notes[0].startswith("Warning: the sd of 'x2' is")
    for plain in (companion_of(PPCA, frame, standardise=True), companion_of(PPCA, table())):
        assert not any("Warning" in note for note in plain.notes)


def test_more_parameters_than_the_covariance_has_is_warned_of_and_has_no_maximum():
    problem = problem_for(FA, table(columns=4), settings={"components": 2})
    assert "1 more parameter than the covariance" in problem.companion.notes[0]
    assert fit(problem, "ml").verdict == fit(problem, "em").verdict == "skipped"


def test_a_column_that_repeats_another_where_both_are_observed_is_warned_of_and_has_no_maximum():
    frame = table(40).assign(copy=lambda frame: 2 * frame["x0"][2:])
    problem = problem_for(FA, frame, settings={"components": 2})
    assert "follow exactly" in problem.companion.notes[0]
    assert fit(problem, "ml").verdict == "skipped"


def test_pymc_is_spared_many_rows_with_scattered_empty_cells():
    with pytest.raises(TooLargeError, match="at most 555 rows"):
        bz.build(PPCA, table(600, 30, empty=0.2), components=2)


def test_a_wide_table_gets_an_answer_without_pymc():
    frame = table(20, 70)
    problem = problem_for(PPCA, frame, settings={"components": 2})
    with pytest.raises(TooLargeError, match="60 columns"):
        problem.density  # noqa: B018
    found = fit(problem, "ml")
    assert (found.verdict, fit(problem, "nuts").verdict) == ("unverified", "skipped")
    assert found.parameters["eigenvalue[0]"]["estimate"] == pytest.approx(
        PCA(1).fit(frame).explained_variance_[0] * 0.95
    )
    assert "variance[x0]" in found.parameters


@pytest.mark.parametrize(
    ("name", "frame", "given", "cause"),
    [
        (PPCA, table(columns=1), {}, "'x0' is the only one"),
        (FA, table(), {"components": 6}, "less than the 6 columns"),
        (PPCA, table(4), {"components": 3}, "span only 3 dimensions"),
        (FA, table().assign(x3=1.5), {}, "'x3' is constant"),
        (PPCA, table().assign(x3=1.5), {"standardise": True}, "'x3' is constant"),
        (PPCA, table() * [1e9, 1, 1, 1, 1, 1], {}, "standardise=true"),
        (PPCA, table(), {"components": 2, "kept": 3}, "kept cannot be more"),
        (FA, table().eval("total = x0 + x1"), {}, "'total' follows exactly"),
        (PPCA, apart(table(), [0, 1, 2], [3, 4, 5]), {}, "No rows link 'x0' with 'x3'"),
        (FA, table(), {"b0": [1, 2]}, "b0"),
        (FA, table(5, 501), {}, "the limit is 500"),
        (PPCA, table(5, 1001), {}, "the limit is 1,000"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_its_cause(name, frame, given, cause):
    with pytest.raises(bz.InputError, match=cause):
        problem_for(name, frame, settings=given)


@pytest.mark.full
@both
@pytest.mark.parametrize("path", ["reference/mtcars/data.csv", "tables/usarrests.csv", "tables/attitude.csv"])
def test_nuts_agrees_on_real_tables_with_nothing_set(name, path, shared_table):
    assert fit(problem_for(name, shared_table(path), seed=1), "nuts").verdict == "agrees"


@pytest.mark.full
@both
def test_nuts_agrees_with_empty_cells(name):
    assert fit(problem_for(name, table(150, empty=0.15), seed=1), "nuts").verdict == "agrees"
