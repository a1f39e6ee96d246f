"""The No-U-Turn sampler, by nutpie, in coordinates whitened by the PyMC model's own curvature."""

import importlib
import os
import time
from collections.abc import Callable
from itertools import batched
from typing import Any

import numpy as np

from bayeszoo.data.dataset import Array
from bayeszoo.inference.engine import Engine, Request
from bayeszoo.inference.estimate import Estimate, as_chains
from bayeszoo.inference.optimize.mode import Peak
from bayeszoo.inference.optimize.starts import chain_peaks
from bayeszoo.inference.problem import Problem
from bayeszoo.models.core.settings import Setting, fraction, whole

OPTIONS = (
    Setting("tune", "warm-up draws in each chain", whole(20, 100_000), 400),
    Setting("target_accept", "acceptance rate that sets the step size", fraction, 0.8),
)
# ArviZ's names for nutpie's statistics.
STATS = {
    "diverging": "diverging",
    "energy": "energy",
    "lp": "logp",
    "n_steps": "n_steps",
    "tree_depth": "depth",
    "step_size": "step_size",
}


def fit(problem: Problem, request: Request) -> Estimate:
    density = problem.density
    for name in ("bayeszoo.inference.density.native", "scipy.optimize"):  # so that the clock counts no import
        importlib.import_module(name)
    began = time.perf_counter()
    chains = _chains(problem, request)
    points = np.concatenate([chain["x"] for chain in chains])
    stats = {name: np.stack([chain[name] for chain in chains]) for name in STATS}
    draws = as_chains(density.constrain(points), request.chains)
    return Estimate("chains", draws, stats, figures={"sampling_seconds": time.perf_counter() - began})


def _chains(problem: Problem, request: Request) -> list[dict[str, Array]]:
    """One to a core. Each has a sampler of its own, since each may be whitened at a mode of its own."""
    from threadpoolctl import threadpool_limits

    peaks, shares, chains = chain_peaks(problem, request.chains), np.zeros(request.chains), []

    def reporter(index: int) -> Callable[[list[Any]], None]:
        def report(states: list[Any]) -> None:
            shares[index] = states[0].finished_draws / states[0].total_draws
            request.progress(float(shares.mean()))

        return report

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with threadpool_limits(1, "blas"):
        for together in batched(enumerate(peaks), cores):
            running = [(_started(problem, peak, request, reporter(index)), peak) for index, peak in together]
            try:
                while running:
                    chains.append(_finished(*running[0], request.draws))
                    del running[0]
            except KeyboardInterrupt:
                for sampler, _ in running:
                    sampler.cancel()
                raise
    return chains


def _started(problem: Problem, peak: Peak, request: Request, report: Callable[[list[Any]], None]) -> Any:
    import nutpie

    from bayeszoo.inference.density.native import nutpie_model

    tune, accept = request.options["tune"], request.options["target_accept"]
    if request.second_try:
        tune, accept = 3 * tune, 1 - (1 - accept) / 5

    def start(seed: int) -> Array:
        """Wider than the posterior, so that R-hat has something to find."""
        return np.random.default_rng(seed).uniform(-2, 2, len(peak.x)) * (1 if peak.converged else 0.1)

    return nutpie.sample(
        nutpie_model(problem.density, peak.x, peak.basis, start),
        draws=request.draws,
        tune=tune,
        chains=1,
        seed=int(request.rng.integers(2**32)),
        target_accept=accept,
        adaptation="diag",
        progress_bar=False,
        progress_callback=report,
        store_unconstrained=True,
        return_raw_trace=True,
        blocking=False,  # a blocking call would answer Ctrl-C with a short chain
    )


def _finished(sampler: Any, peak: Peak, draws: int) -> dict[str, Array]:
    import pyarrow

    _, (stats,) = sampler.wait().get_arrow_trace()
    z = pyarrow.array(stats.column("unconstrained_draw")).values.to_numpy().reshape(-1, len(peak.x))[-draws:]
    columns = {name: pyarrow.array(stats.column(own)).to_numpy(zero_copy_only=False) for name, own in STATS.items()}
    return {name: values[-draws:] for name, values in columns.items()} | {"x": peak.x + z @ peak.basis.T}


ENGINES = [Engine("nuts", "the No-U-Turn sampler", fit, place=10, options=OPTIONS, random=True)]
