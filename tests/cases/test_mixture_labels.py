"""Spare components take the spare labels, and leave each real cluster whole under its own."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

import bayeszoo as bz
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data.bundled import bundled
from bayeszoo.inference import engines
from bayeszoo.inference.runner import run_engine

pytestmark = pytest.mark.xdist_group("mixture-labels")

PENGUINS = pd.read_csv(bundled("penguins")).dropna(subset="body_mass_g")
MEASURES = PENGUINS.filter(regex="_mm$|_g$")
SHARES = PENGUINS["species"].value_counts(normalize=True)[["Adelie", "Gentoo", "Chinstrap"]].to_numpy()


@cache
def penguins():
    return problem_for("gaussian-mixture", MEASURES, seed=1, settings={"components": 8, "alpha0": 0.01})


def assert_whole(means, sds, shares):
    np.testing.assert_allclose(means, np.pad(shares, (0, len(means) - len(shares))), atol=0.02)
    assert np.max(sds) < 0.03


def test_the_reference_keeps_each_species_whole_beside_spare_components():
    law = penguins().reference.quantities["pi"].law
    assert_whole(law.mean, law.sd, SHARES)


def test_vb_keeps_each_species_whole_beside_spare_components():
    parameters = run_engine(penguins(), engines.find("vb")).parameters
    rows = [parameters[f"pi[{k}]"] for k in range(8)]
    assert_whole([row["mean"] for row in rows], [row["sd"] for row in rows], SHARES)


def test_a_samplers_draws_keep_each_species_whole_in_whatever_order_they_come():
    problem, rng, size = penguins(), np.random.default_rng(0), 500
    theta = problem.companion.draw_prior(rng, size)
    for k, (_, rows) in enumerate(MEASURES.groupby(PENGUINS["species"])):
        theta["mu"][:, k], theta["precision"][:, k] = rows.mean(), np.linalg.inv(rows.cov())
    theta["pi"] = rng.dirichlet(np.pad(PENGUINS.groupby("species").size(), (0, 5)) + 0.01, size)
    index = np.arange(size)[:, None], rng.permuted(np.tile(np.arange(8), (size, 1)), axis=1)
    weights = problem.reference.canonical({name: values[index] for name, values in theta.items()})["pi"]
    np.testing.assert_array_equal(weights[:, :3], theta["pi"][:, [0, 2, 1]])


@pytest.mark.parametrize("family", ["gaussian", "bernoulli"])
@pytest.mark.parametrize("seed", range(3))
def test_a_component_that_covers_two_clusters_always_takes_the_same_label(family, seed):
    rng, z = np.random.default_rng(seed), np.repeat([0, 1], 30)
    x = rng.normal(6 * z[:, None], 1, (60, 2)) if family == "gaussian" else (rng.random((60, 8)) < 0.1) ^ z[:, None]
    companion = problem_for(f"{family}-mixture", pd.DataFrame(x).rename(columns=str)).companion
    together = np.tile([np.ones(60), np.zeros(60)], (400, 1, 1))
    theta = companion.steps.prior.after(companion.steps.moments(together)).draw(rng)
    assert np.mean(companion.posterior.labels(theta)["pi"][:, 0] > 0.5) > 0.97


def test_latent_classes_stay_whole_beside_spare_components():
    rng, sizes = np.random.default_rng(0), np.array([450, 330, 220])
    means = 0.15 + 0.7 * np.repeat(np.eye(3), 4, axis=1)
    means[:, 0] = 0.1, 0.5, 0.9  # labels rise with this column
    table = pd.DataFrame(rng.random((1000, 12)) < np.repeat(means, sizes, axis=0)).rename(columns=str)
    problem = problem_for("bernoulli-mixture", table, seed=1, settings={"components": 8, "alpha0": 0.01})
    found = run_engine(problem, engines.find("vb")).estimate.pooled["pi"]
    assert_whole(found.mean(axis=0), found.std(axis=0), sizes / 1000)


def test_a_run_saved_before_clusters_were_kept_whole_predicts_with_its_own_labels(tmp_path):
    """Under this prior two clusters share three components. Version 0.1.0 gave the far one the last label."""
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(np.repeat([0, 8, 200], 40))})
    prior = {"components": 3, "m0": 69, "beta0": 0.01, "W0": 0.0005}
    manifest = bz.fit("gaussian-mixture", table, method="exact", **prior).save(tmp_path / "run") / "run.json"
    assert bz.load(manifest).predict(table[-1:])["responsibility[1]"].item() > 0.95
    saved = json.loads(manifest.read_text(encoding="utf-8"))
    del saved["settings"]["whole_clusters"], saved["origins"]["whole_clusters"]
    manifest.write_text(json.dumps(saved), encoding="utf-8")
    assert bz.load(manifest).predict(table[-1:])["responsibility[2]"].item() > 0.95
