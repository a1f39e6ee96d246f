"""The No-U-Turn sampler, by nutpie, in coordinates whitened by the PyMC model's own curvature."""

import importlib
import time
from functools import partial
from typing import Any

import numpy as np

from bayeszoo.data.dataset import Array
from bayeszoo.inference.engine import Engine, Progress, Request
from bayeszoo.inference.estimate import Estimate, as_chains
from bayeszoo.inference.peak import Peak, whitened
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.starts import chain_peaks
from bayeszoo.models.core.settings import Setting, fraction, whole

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
    def progress(done: int, share: float) -> None:
        request.progress((done + share) / request.chains)

    problem.density(problem.density.start)  # compiles
    importlib.import_module("nutpie")  # so that the clock counts neither
    began = time.perf_counter()
    chains = [
        _chain(problem, peak, request, partial(progress, done))
        for done, peak in enumerate(chain_peaks(problem, request.chains))
    ]
    points = np.concatenate([chain.pop("x") for chain in chains])
    stats = {name: np.stack([chain[name] for chain in chains]) for name in STATS}
    draws = as_chains(problem.density.constrain(points), request.chains)
    return Estimate("chains", draws, stats, figures={"sampling_seconds": time.perf_counter() - began})


def _chain(problem: Problem, peak: Peak, request: Request, progress: Progress) -> dict[str, Array]:
    """Chains run one by one, since each may be whitened at a mode of its own."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    size, tune, accept = len(peak.x), request.options["tune"], request.options["target_accept"]
    log_density = whitened(problem.density.weighted(), peak.x, peak.basis)
    if request.second_try:
        tune, accept = 3 * tune, 1 - (1 - accept) / 5

    def start(seed: int) -> Array:
        """Wider than the posterior, so that R-hat has something to find."""
        return np.random.default_rng(seed).uniform(-2, 2, size) * (1 if peak.converged else 0.1)

    def report(chains: list[Any]) -> None:
        progress(chains[0].finished_draws / chains[0].total_draws)

    target = from_pyfunc(
        size,
        lambda: log_density,
        lambda *seeds: lambda z: {"z": z},
        [np.dtype(float)],
        [(size,)],
        ["z"],
        make_initial_point_fn=start,
    )
    sampler = nutpie.sample(
        target,
        draws=request.draws,
        tune=tune,
        chains=1,
        seed=int(request.rng.integers(2**32)),
        target_accept=accept,
        adaptation="diag",
        progress_bar=False,
        progress_callback=report,
        return_raw_trace=True,
        blocking=False,  # a blocking call would answer Ctrl-C with a short chain
    )
    try:
        (draws,), (stats,) = sampler.wait().get_arrow_trace()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    return _columns(draws, stats, tune, peak)


def _columns(draws: Any, stats: Any, tune: int, peak: Peak) -> dict[str, Array]:
    import pyarrow

    z = pyarrow.array(draws.column("z")).values.to_numpy().reshape(-1, len(peak.x))
    columns = {name: pyarrow.array(stats.column(own)).to_numpy(zero_copy_only=False) for name, own in STATS.items()}
    return {name: values[tune:] for name, values in (columns | {"x": peak.x + z @ peak.basis.T}).items()}


ENGINES = [
    Engine(
        "nuts",
        "the No-U-Turn sampler",
        fit,
        place=10,
        options=(
            Setting("tune", "warm-up draws in each chain", whole(20, 100_000), 400),
            Setting("target_accept", "acceptance rate that sets the step size", fraction, 0.8),
        ),
        random=True,
    )
]
