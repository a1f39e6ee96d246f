"""What the judge relies on in the conjugate companions."""

from dataclasses import replace

import numpy as np
import pytest

import bayeszoo as bz
from bayeszoo.analytic.normal_gamma import NormalGamma
from bayeszoo.analytic.regression import unknown_noise


@pytest.mark.parametrize("model", ["normal-gamma", "linear-regression"])
def test_gibbs_does_not_follow_a_wrong_posterior(model, monkeypatch):
    assert bz.fit(model, method="gibbs").verdicts == {"gibbs": "agrees"}
    update, posterior = unknown_noise.update, NormalGamma.posterior.func
    monkeypatch.setattr(unknown_noise, "update", lambda *given: (update(*given)[0], 2 * update(*given)[1]))
    monkeypatch.setattr(NormalGamma, "posterior", property(lambda it: replace(posterior(it), a=30.0)))
    assert bz.fit(model, method="gibbs").verdicts == {"gibbs": "disagrees"}


def test_scores_stay_normal_when_a_share_rounds_to_one():
    reference = bz.reference("dirichlet-categorical", {"y": ["a", "b", "b"]}, categories="a,b,c", alpha=0.1)
    scores = reference.whiten(reference.draw(np.random.default_rng(0), 20_000))
    assert scores.std(axis=0) == pytest.approx(1, abs=0.03)
