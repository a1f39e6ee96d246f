"""A sampler cannot go where a parameter rounds to its boundary, as a probability does past 1 - 10⁻¹⁶."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayeszoo.inference.engine import Request
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.problem import Problem

type Sampler = Callable[[Problem, Request], Estimate]

PROBES = 1000
STRETCH = 1.2
MOST_LOST = 0.002
DOUBT = (
    "Part of the posterior is closer to a boundary than floating point can tell, so the draws leave it out. "
    "Use --method exact, or a prior that keeps away from the boundary."
)


def minding_edges(sampler: Sampler) -> Sampler:
    """Doubts the draws if, spread a little wider, some of them would round to a boundary."""

    def fit(problem: Problem, request: Request) -> Estimate:
        estimate, density = sampler(problem, request), problem.density
        if estimate.unconverged:
            return estimate
        chosen = request.rng.choice(np.prod(estimate.shape), PROBES, p=estimate.weights)
        points = density.unconstrain({name: values[chosen] for name, values in estimate.pooled.items()})
        center = np.median(points, axis=0)
        with np.errstate(all="ignore"):
            returned = density.unconstrain(density.constrain(center + STRETCH * (points - center)))
        lost = 1 - np.isfinite(returned).all(axis=1).mean()
        return replace(estimate, unconverged=DOUBT) if lost > MOST_LOST else estimate

    return fit
