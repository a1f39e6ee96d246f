from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bayeszoo as bz
from bayeszoo.inference.calibration import KEPT, judge_ranks
from bayeszoo.inference.density import graph_cache
from bayeszoo.models import gaussian_mean
from bayeszoo.models.core import catalogue

TABLE = [0.0] * 3
SETTINGS = {"sigma": 3, "mu0": 1, "sigma0": 2}


def test_uniform_ranks_are_rarely_rejected_and_bent_ones_are():
    rng, names = np.random.default_rng(0), list("abcde")
    words = [judge_ranks(rng.integers(KEPT + 1, size=(200, 5)), names).word for _ in range(1000)]
    assert words.count("disagrees") <= 10 + 2 * 10**0.5  # 1%, and twice that count's error

    def ranks(mean, sd):
        return (rng.normal(mean, sd, (KEPT, 200, 5)) < rng.normal(size=(200, 5))).sum(axis=0)

    assert "too high" in judge_ranks(ranks(0.4, 1), names).reason
    assert "too narrow" in judge_ranks(ranks(0, 0.7), names).reason
    assert "too wide" in judge_ranks(ranks(0, 1.4), names).reason
    assert judge_ranks(ranks(0, 1)[:50], names).word == "inconclusive"


@pytest.mark.xdist_group("gaussian-mean")
def test_nuts_is_calibrated_and_compiles_once(cli):
    bz.calibrate("gaussian-mean", replicates=1, draws=100)
    compiled = len(graph_cache._COMPILED)
    result = cli("calibrate", "gaussian-mean", "--replicates", 100, "--draws", 300, "--out", "sbc", "--json")
    assert (result.code, result.json["verdict"]) == (0, "agrees")
    assert len(result.json["ranks"]["mu"]) == 100
    assert len(graph_cache._COMPILED) == compiled
    assert "Rank plots" in Path("sbc/report.html").read_text()


@pytest.mark.xdist_group("gaussian-mean")
def test_a_declaration_that_takes_a_variance_for_an_sd_is_caught():
    def build(data, sigma, mu0, sigma0):
        return gaussian_mean.build(data, sigma**0.5, mu0, sigma0)

    found = bz.calibrate(replace(gaussian_mean.MODEL, build=build), TABLE, replicates=100, draws=200, **SETTINGS)
    assert found.verdict == "disagrees"


def test_a_point_cannot_be_calibrated():
    with pytest.raises(bz.InputError, match="one point"):
        bz.calibrate("gaussian-mean", method="map")


@pytest.mark.full
@pytest.mark.parametrize("name", catalogue.names())
def test_every_reference_is_calibrated(name):
    if catalogue.built_in(name).grade == "none":
        pytest.skip("there is no reference")
    found = bz.calibrate(name, method="exact", replicates=100)
    assert found.verdict == "agrees", found.reason
