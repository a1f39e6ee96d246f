"""The default clutter is not dragged off its own rows by a signal that lies far from it."""

import numpy as np
import pytest

import bayeszoo as bz


@pytest.mark.parametrize(("scale", "origin"), [(1, 0), (1e3, 1e9)])
def test_rows_from_the_model_are_described_and_get_no_warning(scale, origin):
    rng = np.random.default_rng(0)
    clutter, signal = rng.normal(0, 3, 100), rng.normal(30, 1, 100)
    run = bz.fit("clutter", {"x": origin + scale * np.append(clutter, signal)}, method="exact")
    chosen = run.problem.settings
    assert (chosen["center"] - origin) / scale == pytest.approx(clutter.mean(), abs=0.05)
    assert chosen["a"] ** 0.5 / scale == pytest.approx(clutter.std(), rel=0.02)
    assert (run.truth["parameters"]["theta"]["mean"] - origin) / scale == pytest.approx(signal.mean(), abs=0.01)
    assert not run.suitability["warnings"]
