"""Where PyMC engines start: the peaks of the PyMC model's own density, never the reference."""

from functools import partial

import numpy as np

from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.inference.engine import capped
from bayeszoo.inference.optimize.kinks import climb_kinked, kinks_of
from bayeszoo.inference.optimize.mode import Peak, climb
from bayeszoo.inference.problem import Problem

RESTARTS = 8
MAX_STEPS = 100
NEGLIGIBLE = 8  # nats below the heaviest mode
MAX_DIMENSION = 2500  # the curvature is a dense matrix


def peaks(problem: Problem, jacobian: bool = True, max_steps: int | None = None) -> list[Peak]:
    """One from each start, those that converged first and then the highest."""
    density, start = problem.density, problem.model.start
    if density.size > MAX_DIMENSION:
        raise NoAnswerError(
            f"It has {density.size:,} free parameters, and PyMC methods take at most {MAX_DIMENSION:,}. "
            "Use --method exact, or fewer rows or columns."
        )
    if (jacobian, max_steps) not in density.peaks:
        points, rng = [density.start], problem.rng("starts")
        if start is not None:
            points = [density.unconstrain(start(problem.data, rng, **problem.settings))[0] for _ in range(RESTARTS)]
        kinks = kinks_of(density)
        ascend = climb if kinks is None else partial(climb_kinked, kinks=kinks)
        found = [ascend(density.weighted(jacobian=jacobian), x, max_steps or MAX_STEPS) for x in points]
        found.sort(key=lambda peak: (not peak.converged, -np.nan_to_num(peak.value, nan=-np.inf)))
        density.peaks[jacobian, max_steps] = found
    return density.peaks[jacobian, max_steps]


def usable_peaks(problem: Problem) -> list[Peak]:
    """Those that converged or, failing that, the highest."""
    return [peak for peak in peaks(problem) if peak.converged] or peaks(problem)[:1]


def chain_peaks(problem: Problem, chains: int) -> list[Peak]:
    """One for each chain, from separate starts, leaving out only modes whose mass is negligible."""
    found = usable_peaks(problem)
    worthy = [peak for peak in found if not peak.log_mass < max(each.log_mass for each in found) - NEGLIGIBLE]
    return [worthy[chain % len(worthy)] for chain in range(chains)]


def failure(peak: Peak, max_steps: int | None) -> str:
    if peak.converged:
        return ""
    if len(peak.history) == (max_steps or MAX_STEPS):
        return capped(len(peak.history))
    return "It found no smooth peak: the density is flat, kinked or unbounded where it stopped. Try nuts."
