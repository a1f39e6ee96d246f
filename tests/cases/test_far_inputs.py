"""A far input, a gap between clusters or a straight line does not mislead the choice of a kernel's scales."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

import bayeszoo as bz
from bayeszoo.api.arguments.problems import problem_for


def with_far(distance, rows=1):
    rng = np.random.default_rng(0)
    x = rng.random(30)
    return pd.DataFrame({"x": x + distance * (np.arange(30) < rows), "y": np.sin(8 * x) + rng.normal(0, 0.1, 30)})


def highest_evidence(frame):
    """By scikit-learn, started at the truth."""
    peer = GaussianProcessRegressor(ConstantKernel() * RBF(0.2) + WhiteKernel(0.01), alpha=0)
    return peer.fit(frame[["x"]], frame.y - frame.y.mean()).log_marginal_likelihood_value_


@pytest.mark.parametrize("model", ["gp-regression", "gp-sparse"])
@pytest.mark.parametrize(("distance", "rows"), [(1e4, 1), (-1e7, 2), (1e4, 15)])
def test_a_process_finds_the_evidence_of_the_near_rows(model, distance, rows):
    frame = with_far(distance, rows)
    assert problem_for(model, frame, y="y").reference.log_evidence == pytest.approx(highest_evidence(frame), abs=0.01)


@pytest.mark.parametrize("model", ["rvm", "gp-hyperparameters"])
def test_other_kernel_models_follow_the_near_rows(model):
    x = np.linspace(0.1, 0.9, 5)
    found = bz.fit(model, with_far(1e4), y="y", method="exact").predict({"x": x})
    np.testing.assert_allclose(found["mean"], np.sin(8 * x), atol=0.25)


def test_the_reported_far_inputs(shared_table):
    problem = problem_for("gp-regression", shared_table("cases/gp_outlier.csv"), y="y")
    assert problem.reference.log_evidence == pytest.approx(13.82, abs=0.005)
    assert problem.settings["lengthscale"] == pytest.approx(0.179, abs=0.001)
    fit = bz.fit("gp-hyperparameters", shared_table("cases/gp_far.csv"), y="y", method="evidence").fits["evidence"]
    assert fit.estimate.figures["log_likelihood"] == pytest.approx(-1.616, abs=0.001)


@given(st.integers(0, 1000), st.integers(8, 200), st.floats(10, 1e9), st.floats(1e-6, 1e6))
def test_a_far_point_counts_as_one_range_away_in_any_units(seed, rows, distance, unit):
    from bayeszoo.analytic.core.defaults import close_spread

    x = np.arange(rows) + np.random.default_rng(seed).uniform(0, 0.5, rows)
    assert close_spread(unit * x[:, None])[0] == pytest.approx(unit * x.std())
    far, closed = (np.append(x, x.max() + each * np.ptp(x)) for each in (distance, 1))
    assert close_spread(unit * far[:, None])[0] == pytest.approx(unit * closed.std())


@pytest.mark.parametrize("noise", [0, 0.03])
def test_a_relevance_vector_machine_follows_a_line(noise):
    """A process fits one with a length scale far beyond the range, at which no bump is worth adding."""
    x = np.linspace(0, 5, 40)
    run = bz.fit("rvm", {"x": x, "y": 2 * x + np.random.default_rng(0).normal(0, noise, 40)}, y="y", method="exact")
    np.testing.assert_allclose(run.predict({"x": x})["mean"], 2 * x, atol=0.1)
