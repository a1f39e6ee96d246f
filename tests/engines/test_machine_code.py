"""The density as nutpie calls it, and the cache that keeps machine code between processes."""

import json
import subprocess
import sys
from dataclasses import replace

import numba
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from bare import fitted
from pytensor.graph.op import Op
from pytensor.raise_op import Assert
from scipy import stats

import bayeszoo as bz
from bayeszoo.analytic.core.code_cache import kept_on_disk
from bayeszoo.inference.density import native
from bayeszoo.inference.density.compiled import Density
from bayeszoo.models import beta_bernoulli

COUNTS = np.array([3, 0, 7, 2, 2])


@pytest.fixture(scope="module")
def density():
    with pm.Model() as model:
        x = pm.Normal("x", pm.Data("mean", [0.5, -1.0]), pm.Data("sd", 2.0))
        log_rate = Assert("too far")(x[0] - x[1], x[1] < 1e4)
        pm.Poisson("n", pm.math.exp(log_rate), observed=pm.Data("counts", COUNTS))
    return Density(model)


def from_c(density, center, basis, z):
    return native.checked(density, center, basis)(z)


def test_the_c_function_is_the_density_in_whitened_coordinates(density):
    center, basis, z = np.array([0.3, -0.2]), np.asfortranarray([[0.7, 0.1], [-0.4, 1.3]]), np.array([0.9, -0.5])
    x = center + basis @ z
    rate = np.exp(x[0] - x[1])
    value = stats.norm([0.5, -1], 2).logpdf(x).sum() + stats.poisson(rate).logpmf(COUNTS).sum()
    gradient = ([0.5, -1] - x) / 4 + np.sum(COUNTS - rate) * np.array([1, -1])
    status, at_z, by_z = from_c(density, center, basis, z)
    assert status == 0
    np.testing.assert_allclose([at_z, *by_z], [value, *gradient @ basis], rtol=1e-12)


def test_an_overflow_or_an_exception_is_a_divergence(density):
    assert from_c(density, np.zeros(2), np.eye(2), np.array([1e3, 0.0]))[0] > 0
    assert from_c(density, np.zeros(2), np.eye(2), np.array([2e4, 2e4]))[0] > 0


@pytest.mark.parametrize("scales", [None, np.array([0.5, 3.0])])
def test_a_vector_is_a_diagonal_basis_and_none_is_the_identity(density, scales):
    center, z, by = np.array([0.3, -0.2]), np.array([0.9, -0.5]), 1.0 if scales is None else scales
    status, value, gradient = from_c(density, center, scales, z)
    assert status == 0
    np.testing.assert_allclose([value, *gradient / by], np.append(*density(center + by * z)), rtol=1e-12)


def with_another_basis(monkeypatch):
    own = native._c_function
    monkeypatch.setattr(native, "_c_function", lambda density, x, basis: own(density, x, 1.01 * basis))


FAULTS = {
    "another value": with_another_basis,
    "another way": lambda patch: patch.setattr(native, "_ARRAY_FIELDS", native._ARRAY_FIELDS[::-1]),
    "ImportError": lambda patch: patch.delattr("nutpie.compile_pymc.CompiledPyMCModel"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_c_function_that_fails_its_check_gives_way_to_python(density, monkeypatch, fault):
    FAULTS[fault](monkeypatch)
    fit = fitted(density, "nuts")
    (note,) = fit.estimate.notes
    assert "through Python" in note and fault in note
    assert fit.verdict == "unverified"
    log_rate = np.linspace(-3, 4, 2000)  # x[0] - x[1], whose prior is N(1.5, 8)
    mass = stats.norm(1.5, 8**0.5).pdf(log_rate) * stats.poisson(np.exp(log_rate)).pmf(COUNTS[:, None]).prod(axis=0)
    drawn = fit.estimate.pooled["x"] @ [1, -1]
    assert drawn.mean() == pytest.approx(np.average(log_rate, weights=mass), abs=0.02)
    assert drawn.var() == pytest.approx(np.cov(log_rate, aweights=mass, ddof=0), rel=0.12)


@pytest.mark.full
@pytest.mark.parametrize("route", ["C", "Python"])
def test_nuts_samples_python_code_and_survives_its_exceptions(monkeypatch, route):
    """Numba runs such an operation in object mode, and PyTensor then neither caches the density nor packs it."""
    refused = []
    if route == "Python":
        FAULTS["ImportError"](monkeypatch)

    class Walled(Op):
        itypes = otypes = (pt.dscalar,)

        def perform(self, node, inputs, outputs):
            if inputs[0] > 0.9:
                refused.append(inputs[0])
                raise ValueError("past the wall")
            outputs[0][0] = np.array(inputs[0])

        def pullback(self, inputs, outputs, gradients):
            return gradients

    def build(data, a, b):
        with pm.Model() as model:
            pm.Binomial("x", n=len(data), p=Walled()(pm.Beta("mu", a, b)), observed=int(data.target.sum()))
        return model

    with pytest.warns(UserWarning, match="object mode"):
        fit = bz.fit(replace(beta_bernoulli.MODEL, build=build), [1, 1, 1, 0], a=1, b=1, method="nuts").fits["nuts"]
    assert refused
    assert any("through Python" in note for note in fit.estimate.notes) == (route == "Python")
    assert fit.estimate.stats["diverging"].any()
    assert 0.89 < fit.estimate.draws["mu"].max() <= 0.9
    assert fit.verdict in ("disagrees", "inconclusive")  # a twelfth of Beta(4, 2) is past the wall


def test_with_nowhere_to_write_it_compiles_all_the_same():
    assert kept_on_disk(numba.njit, eval("lambda x: x / 2"))(3) == 1.5  # it has no file to be cached beside


@pytest.mark.full
def test_fits_share_an_empty_cache_and_a_damaged_one_costs_only_time(tmp_path, users_environment):
    cache = tmp_path / "cache"
    environment = users_environment | {"PYTENSOR_FLAGS": f"base_compiledir={cache}", "NUMBA_CACHE_DIR": str(cache)}

    def fits(count):
        words = [sys.executable, "-m", "bayeszoo", "fit", "beta-bernoulli", "--method", "nuts", "--json"]
        running = [subprocess.Popen(words, cwd=tmp_path, env=environment, stdout=subprocess.PIPE) for _ in range(count)]
        return [json.loads(each.communicate()[0])["fits"]["nuts"] for each in running]

    found = fits(2) + fits(1)
    assert all(each["verdict"] == "agrees" and each["parameters"] == found[0]["parameters"] for each in found)
    for path in cache.rglob("*.nbc"):
        path.write_bytes(path.read_bytes()[:100])
    (mended,) = fits(1)
    assert mended["verdict"] == "agrees"
    assert mended["parameters"] == found[0]["parameters"]
