"""Gibbs sampling (PRML 11.3), from the companion's conditionals."""

from typing import cast

import numpy as np

from bayeszoo.analytic.core.algorithms import HasGibbs
from bayeszoo.inference.engine import Engine, Request
from bayeszoo.inference.estimate import Estimate, as_chains
from bayeszoo.inference.problem import Problem
from bayeszoo.models.core.settings import Setting, whole


def fit(problem: Problem, request: Request) -> Estimate:
    sweep, tune = cast(HasGibbs, problem.companion).gibbs(), request.options["tune"]
    kept = []
    for chain in range(request.chains):
        state = sweep.start(request.rng)
        for index in range(tune + request.draws):
            state = sweep.step(state, request.rng)
            if index >= tune:
                kept.append({name: np.array(value, dtype=float) for name, value in sweep.values(state).items()})
        request.progress((chain + 1) / request.chains)
    draws = {name: np.stack([values[name] for values in kept]) for name in kept[0]}
    return Estimate("chains", as_chains(draws, request.chains))


ABOUT = (
    "Draws each variable in turn from its conditional distribution (PRML 11.3). Latent variables, such as a mixture's "
    "assignments, are drawn along with the parameters."
)
ENGINES = [
    Engine(
        "gibbs",
        "Gibbs sampling",
        fit,
        place=110,
        options=(Setting("tune", "sweeps dropped from the start of each chain", whole(0, 100_000), 300),),
        needs=(HasGibbs, "conditionals to draw from in turn"),
        random=True,
        about=ABOUT,
    )
]
