"""A few weighted rows replace the data only where they have its likelihood, whatever the units."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayeszoo as bz
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.inference.density.compiled import Density
from bayeszoo.inference.density.sufficient import pseudo_rows
from bayeszoo.models.core import catalogue, pm, pt

RNG = np.random.default_rng(0)
X, T, SD = RNG.normal(size=(30, 2)), RNG.normal(size=30), np.geomspace(0.2, 9, 30)


@pytest.mark.xdist_group("neural-network")
def test_a_frozen_network_has_the_same_fit_in_large_units():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 200)
    t = np.sin(3 * x) + rng.normal(0, 0.1, 200)
    plain, large = (
        bz.fit("neural-network", {"x": x, "t": (t - t.mean()) * unit}, y="t", frozen=True, method="map")
        for unit in (1, 1e7)
    )
    y = [run.fits["map"].estimate.pooled["y"] for run in (plain, large)]
    np.testing.assert_allclose(y[1] / 1e7, y[0], atol=1e-5)
    assert large.verdicts == {"map": "agrees"}


def declared(form, unit):
    with pm.Model() as model:
        x, t, unit = pm.Data("X", X), pm.Data("T", T * unit), pm.Data("unit", unit)
        w = pm.Normal("w", sigma=unit, shape=2)
        mean, sd = FORMS[form][1](x, t, w, unit)
        pm.Normal("t", mu=mean, sigma=sd, observed=t)
    return model


def with_potential(x, t, w, unit):
    pm.Potential("extra", -pt.abs(t - w[0]).sum() / unit)
    return x @ w, unit


def with_known_sds(x, t, w, unit, weights=lambda w, offset: w):
    offset, sd = pm.Data("offset", 7 * unit.get_value()), pm.Data("sd", SD * unit.get_value())
    return offset + x @ weights(w, offset), sd


FORMS = {  # whether it can be condensed, and the mean and sd of the rows
    "one law": (True, lambda x, t, w, unit: (w[0], unit)),
    "product": (True, lambda x, t, w, unit: (x @ w, unit)),
    "dot": (True, lambda x, t, w, unit: (pt.dot(x, w), unit)),
    "named product": (True, lambda x, t, w, unit: (pm.Deterministic("mean", x @ w), unit)),
    "known sds": (True, with_known_sds),
    "offset used twice": (False, partial(with_known_sds, weights=lambda w, offset: w + offset)),
    "intercept apart": (False, lambda x, t, w, unit: (w[0] + x @ w, unit)),
    "bent inputs": (False, lambda x, t, w, unit: (pt.tanh(x) @ w, unit)),
    "inputs that are constants": (False, lambda x, t, w, unit: (X @ w, unit)),
    "spread by row": (False, lambda x, t, w, unit: (x @ w, unit * pt.exp(x[:, 0]))),
    "spread from the targets": (False, lambda x, t, w, unit: (w[0], pt.abs(t).mean())),
    "weights from the inputs": (False, lambda x, t, w, unit: (x @ (w / x.std(axis=0)), unit)),
    "rows used twice": (False, with_potential),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
def test_only_forms_with_sufficient_statistics_are_condensed(form, unit):
    assert (pseudo_rows(declared(form, unit)) is not None) == FORMS[form][0]


@pytest.mark.xdist_group("condensed")
@pytest.mark.parametrize(
    ("form", "mean", "sd"),
    [("one law", lambda w: w[0], 1), ("named product", lambda w: X @ w, 1), ("known sds", lambda w: 7 + X @ w, SD)],
)
@given(power=st.integers(-12, 12), seed=st.integers(0, 99))
def test_condensed_rows_have_the_likelihood_of_all_the_rows(form, mean, sd, power, seed):
    unit = 10.0**power
    w = unit * np.random.default_rng(seed).normal(size=2)
    likelihood = Density(declared(form, unit)).terms(w[None])[0, 1]
    assert likelihood == pytest.approx(stats.norm(mean(w / unit) * unit, sd * unit).logpdf(T * unit).sum(), abs=1e-9)


def in_chunks(model, table):
    problem = problem_for(model, table, y="t")
    return problem.on(replace(problem.data, whole=problem.data.summarised(discrete=False, degree=None)))


@pytest.mark.xdist_group("condensed")
@pytest.mark.parametrize("unit", [1e-7, 1.0, 1e7])
def test_totals_are_refused_for_a_likelihood_that_has_none_in_any_units(unit):
    model = catalogue.find("linear-regression")

    def bent(data, **settings):
        return model.build(replace(data, x=np.tanh(data.x)), **settings)

    x = np.linspace(-2, 2, 200)
    problem = in_chunks(replace(model, build=bent), {"x": x, "t": unit * np.sin(x)})
    with pytest.raises(bz.InputError, match="needs more of the rows than their totals"):
        problem.density  # noqa: B018


@pytest.mark.xdist_group("condensed")
@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e9, 0), (1, 1e12)])
def test_totals_are_taken_for_a_likelihood_that_has_them_in_any_units(unit, origin):
    x = np.linspace(-2, 2, 2000)
    table = {"x": x + origin, "t": origin + unit * (x + np.sin(99 * x))}
    chunked, held = in_chunks("linear-regression", table), problem_for("linear-regression", table, y="t")
    draws = held.reference.draw(np.random.default_rng(0), 5)
    ours = chunked.density.terms(chunked.density.unconstrain(draws))[:, :2].sum(axis=1)
    assert np.ptp(ours - held.log_joint(draws)) < 0.1


def test_a_design_of_whole_numbers_keeps_its_likelihood():
    design, points = (X > 0).astype(int), RNG.normal(size=(3, 2))
    with pm.Model() as model:
        pm.Normal("t", pm.Data("X", design) @ pm.Normal("w", shape=2), observed=pm.Data("T", T))
    np.testing.assert_allclose(Density(model).terms(points)[:, 1], stats.norm.logpdf(T, points @ design.T).sum(axis=1))
