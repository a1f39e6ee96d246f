import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayeszoo.inference.optimize.mode import find_mode


@given(st.integers(0, 10**6), st.integers(1, 8))
def test_finds_a_gaussians_mean_and_covariance_at_any_scale(seed, size):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(size, size)))[0]
    root = 10 ** rng.uniform(-8, 8, (size, 1)) * axes * 10 ** rng.uniform(-2, 2, size)
    mean = root @ rng.normal(0, 100, size)
    inverse = np.linalg.inv(root)

    def log_density(x):
        z = inverse @ (x - mean)
        return -z @ z / 2, -z @ inverse

    mode = find_mode(log_density, np.zeros(size))
    assert mode.converged
    assert np.abs(inverse @ (mode.x - mean)).max() < 1e-5
    np.testing.assert_allclose(np.linalg.svd(inverse @ mode.basis)[1], 1, rtol=1e-4)


def test_leaves_a_saddle():
    mode = find_mode(
        lambda x: (-((x[0] ** 2 - 1) ** 2) - x[1] ** 2, np.array([-4 * x[0] * (x[0] ** 2 - 1), -2 * x[1]])),
        np.zeros(2),
    )
    assert mode.converged
    assert np.abs(mode.x) == pytest.approx([1, 0], abs=1e-6)


@pytest.mark.parametrize(
    "log_density",
    [
        lambda x: (x[0], np.ones(1)),
        lambda x: (-np.exp(x[0]), -np.exp(x)),
        lambda x: (0.0, np.zeros(1)),
        lambda x: (np.nan, x),
    ],
    ids=["unbounded", "highest at infinity", "flat", "not a number"],
)
def test_does_not_claim_a_mode_where_there_is_none(log_density):
    assert not find_mode(log_density, np.zeros(1)).converged
