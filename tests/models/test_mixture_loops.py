"""The loops behind the mixtures' declarations, against the same models in PyMC's own distributions."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytensor.gradient import NullTypeGradError

from bayeszoo.inference.density.graphs import INTERPRETED
from bayeszoo.models.core import dense_gaussian, gaussian_loops, loops, mixture, mixture_loops, network_loops, simplex
from bayeszoo.models.core import multivariate as mv
from bayeszoo.models.core.declare import for_engines

RNG = np.random.default_rng(0)
ROWS, K, D, NU, BETA = 11, 3, 3, 5, 0.7
ALPHA, M0 = np.array([0.4, 1.0, 2.5]), np.array([0.5, -1.0, 2.0])
SCALE = np.array([[2.0, 0.6, -0.3], [0.6, 0.5, 0.1], [-0.3, 0.1, 1.3]])
X, CLASSES = RNG.normal(size=(ROWS, D)), RNG.integers(K, size=ROWS)
COORDS = {"k": range(K), "column": range(D), "other_column": range(D), "row": range(ROWS)}


@pytest.fixture(autouse=True)
def interpreted(monkeypatch):
    """The loops run as Python, in blocks so small that the rows fill several."""
    monkeypatch.setattr(loops, "_compiled", lambda function: function)
    monkeypatch.setattr(gaussian_loops, "BLOCK", 4)
    with for_engines():
        yield


def gaussians(shared):
    precision = mv.wishart("precision", SCALE, pt.as_tensor(float(NU)), dims=("k",) * (not shared) + mv.MATRIX)
    return mv.normal("mu", M0, BETA, precision, dims=("k", "column")), precision


def plain_gaussians(shared):
    precision = pm.Wishart("precision", NU, SCALE, dims=("k",) * (not shared) + mv.MATRIX)
    covariance = pt.linalg.inv(precision)
    return pm.MvNormal("mu", M0, covariance / BETA, dims=("k", "column")), covariance


def gaussian_mixture(quick, pi):
    if quick:
        return mv.normal_mixture("x", pi, *gaussians(False), observed=X, dims=("row", "column"))
    mu, covariance = plain_gaussians(False)
    terms = pt.stack([pm.logp(pm.MvNormal.dist(mu[k], covariance[k]), X) for k in range(K)], axis=1)
    return pm.Potential("x", pt.logsumexp(pt.log(pi) + terms, axis=1))


def classes(quick, pi, shared=False):
    if quick:
        return mv.normal_classes("x", CLASSES, *gaussians(shared), observed=X, dims=("row", "column"))
    mu, covariance = plain_gaussians(shared)
    return pm.MvNormal("x", mu[CLASSES], covariance if shared else covariance[CLASSES], observed=X)


def classes_with_one_precision(quick, pi):
    return classes(quick, pi, shared=True)


def one_gaussian(quick, pi):
    mu, spread = (gaussians if quick else plain_gaussians)(shared=True)
    return (mv.normal_rows if quick else pm.MvNormal)("x", mu[1], spread, observed=X, dims=("row", "column"))


def bernoulli_mixture(quick, pi):
    mu, x = pm.Beta("mu", 2, 3, dims=("k", "column")), (X > 0).astype(int)
    if quick:
        return mixture.bernoulli_mixture("x", pi, mu, observed=x, dims=("row", "column"))
    terms = pm.logp(pm.Bernoulli.dist(mu), x[:, None]).sum(axis=-1)
    return pm.Potential("x", pt.logsumexp(pt.log(pi) + terms, axis=1))


def line_mixture(quick, pi):
    means, precision = X @ pm.Normal("w", dims=("k", "column")).T, pm.Gamma("precision", 2, 3, dims="k")
    if quick:
        return mixture.line_mixture("t", pi, means, precision, observed=X[:, 0] ** 2, dims="row")
    return pm.NormalMixture("t", pi, means, tau=precision, observed=X[:, 0] ** 2)


def declared(declare, quick):
    with pm.Model(coords=COORDS) as model:
        declare(quick, (mixture.dirichlet if quick else pm.Dirichlet)("pi", ALPHA, dims="k"))
    return model.value_vars, model.logp()


@pytest.mark.parametrize(
    ("declare", "shapes"),
    [
        (gaussian_mixture, [2, (3, 6), (3, 3)]),
        (classes, [2, (3, 6), (3, 3)]),
        (classes_with_one_precision, [2, 6, (3, 3)]),
        (one_gaussian, [2, 6, (3, 3)]),
        (bernoulli_mixture, [2, (3, 3)]),
        (line_mixture, [2, (3, 3), 3]),
    ],
)
def test_the_log_density_and_its_gradient_are_pymcs(declare, shapes):
    values, logp = declared(declare, quick=True)
    ours = pm.compile(values, [logp, *pt.grad(logp, values)], mode=INTERPRETED)
    theirs, rng = pm.compile(*declared(declare, quick=False), mode=INTERPRETED), np.random.default_rng(1)
    point = [0.6 * rng.normal(size=shape) for shape in shapes]
    found, *gradients = ours(*point)
    assert found == pytest.approx(theirs(*point), rel=1e-11)
    for at, gradient in enumerate(gradients):
        move = 1e-6 * rng.normal(size=gradient.shape)
        above, below = (theirs(*point[:at], point[at] + each, *point[at + 1 :]) for each in (move, -move))
        assert np.sum(gradient * move) == pytest.approx((above - below) / 2, rel=1e-6)


@pytest.mark.parametrize("shape", [(3,), (2, 3), pytest.param((2, 4, 3), marks=pytest.mark.full)])
def test_the_transforms_are_pymcs_with_any_leading_axes(shape):
    from bayeszoo.models.core.log_cholesky import LogCholesky
    from bayeszoo.models.core.simplex import Simplex

    theirs, value = pm.distributions.transforms, pt.tensor(shape=(None,) * len(shape))
    for pair in ((Simplex(), theirs.simplex), (LogCholesky(2), theirs.CholeskyCovTransform(2))):
        for method in ("backward", "log_jac_det"):
            function = pm.compile([value], [getattr(each, method)(value) for each in pair], mode=INTERPRETED)
            np.testing.assert_allclose(*function(np.random.default_rng(2).normal(size=shape)), rtol=1e-12)


def test_a_gradient_that_a_loop_lacks_is_refused_and_never_taken_for_zero():
    beta = pt.dscalar()
    with pytest.raises(NullTypeGradError):
        pt.grad(mv.log_normals(pt.as_tensor(X), pt.as_tensor(X[:1]), pt.as_tensor(SCALE), beta).sum(), beta)


def test_draws_of_a_wishart_have_its_mean_and_variance():
    with pm.Model(coords={"k": range(20_000), "column": range(D), "other_column": range(D)}):
        precision = mv.wishart("precision", SCALE, pt.as_tensor(3.5), dims=("k", *mv.MATRIX))
    draws, sd = pm.draw(precision, random_seed=0, mode=INTERPRETED), np.sqrt(np.diag(SCALE))
    variance = 3.5 * (SCALE**2 + np.outer(sd, sd) ** 2)
    assert np.all(np.abs(draws.mean(axis=0) - 3.5 * SCALE) < 4 * np.sqrt(variance / len(draws)))
    np.testing.assert_allclose(draws.var(axis=0), variance, rtol=0.08)


@pytest.mark.parametrize(
    ("loop", "arguments"),
    [
        (gaussian_loops.wishart, (SCALE[None], 4.0, np.eye(2)[None])),
        (gaussian_loops.normal, (M0[None], SCALE[None], 1.0, X[:, :2], CLASSES)),
        (gaussian_loops.normal, (M0[None], np.eye(2)[None], 1.0, X, CLASSES)),
        (gaussian_loops.normal, (M0[None], SCALE[None], 1.0, X, CLASSES[1:])),
        (mixture_loops.mixed, (ALPHA[1:], X.T)),
        (mixture_loops.bernoulli, (np.full((2, 2), 0.5), X > 0)),
        (simplex.log_density, (np.full((1, 2), 0.5), ALPHA[None])),
        (simplex.log_density, (np.full((1, 2), 0.5), np.array([[-0.5, 2.0]]))),
        (network_loops.weights, (M0, X.T, X[1:, 0], M0, 1.0, 1.0)),
        (dense_gaussian._log_density, (SCALE, M0[1:])),
    ],
)
def test_a_loop_refuses_arguments_that_do_not_fit(loop, arguments):
    with pytest.raises(ValueError, match=r"must|in size"):
        loop(*arguments)
