"""Fits a PyMC model that has no table and no companion."""

from types import SimpleNamespace

import numpy as np

from bayeszoo.inference import summary
from bayeszoo.inference.engines import find
from bayeszoo.inference.runner import run_engine


def fitted(density, method, reference=None, **sizes):
    problem = SimpleNamespace(
        model=SimpleNamespace(companion=object, multimodal=density.multimodal),
        density=density,
        reference=reference or summary.no_reference(density),
        no_mode="",
        rng=lambda purpose: np.random.default_rng(0),
    )
    return run_engine(problem, find(method), **sizes)
