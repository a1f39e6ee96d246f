"""The benchmark's scores give a right model exactly 90%, however discrete its outcomes."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

scores = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "everyday_intervals.py"))["scores"]


@pytest.mark.parametrize("mean", [0.02, 0.7, 12])
def test_counts(mean):
    truth, t = stats.poisson(mean), np.arange(80.0)
    found = scores(SimpleNamespace(cdf=truth.cdf, logpdf=truth.logpmf), t, is_count=True)
    assert truth.pmf(t) @ found["held"] == pytest.approx(0.9)
    assert found["whole"].tolist() == ((truth.ppf(0.05) <= t) & (t <= truth.ppf(0.95))).tolist()


def test_classes():
    shares = np.array([0.15, 0.8, 0.05])
    found = scores(SimpleNamespace(probabilities=np.tile(shares, (3, 1))), np.arange(3.0), is_count=True)
    assert found["held"] == pytest.approx([2 / 3, 1, 0]) and found["whole"].tolist() == [True, True, False]
