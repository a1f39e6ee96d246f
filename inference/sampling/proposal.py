"""The proposal q of rejection and importance sampling: a Student t at each peak, refitted to pilot draws."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bayeszoo.data.dataset import Array
from bayeszoo.inference.engine import Request
from bayeszoo.inference.optimize.mode import Peak
from bayeszoo.inference.optimize.starts import usable_peaks
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.sampling.student import Student, by_moments, evaluate
from bayeszoo.inference.sampling.weights import effective, normalised, possible, power_for
from bayeszoo.models.core.settings import Setting, numbers, whole

PILOT = 2000
GOOD_ENOUGH = 0.8  # the share of its size that a pilot is worth
LEAST_SHARE = 0.02  # of the draws go to each peak
PILOT_CURVE = "share of a pilot that its weights are worth, by refit"
OPTIONS = (
    Setting(
        "dof",
        "degrees of freedom of the Student-t proposal; fewer give heavier tails",
        numbers((0,), "a number from 1 to 1,000", lambda value: (value >= 1) & (value <= 1000)),
        4.0,
    ),
    Setting("refits", "the most times that the proposal is refitted to pilot draws", whole(0, 100), 6),
)


@dataclass(frozen=True)
class Proposal:
    parts: list[Student]
    shares: Array

    def draw(self, rng: Generator, count: int) -> Array:
        counts = rng.multinomial(count, self.shares)
        return rng.permutation(np.vstack([part.draw(rng, n) for part, n in zip(self.parts, counts, strict=True)]))

    def by_part(self, points: Array) -> Array:
        """(..., parts): the log of each one's share times its density."""
        return np.stack([part.logpdf(points) for part in self.parts], axis=-1) + np.log(self.shares)

    def logpdf(self, points: Array) -> Array:
        return np.logaddexp.reduce(self.by_part(points), axis=-1)

    def gradient(self, x: Array) -> Array:
        return normalised(self.by_part(x)) @ np.array([part.gradient(x) for part in self.parts])


def weighted_draws(problem: Problem, proposal: Proposal, rng: Generator, count: int) -> tuple[Array, Array]:
    """Draws of q, and ln p̃/q at each (11.20)."""
    points = proposal.draw(rng, count)
    with np.errstate(all="ignore"):
        return points, possible(evaluate(problem.density.weighted(), points)[0] - proposal.logpdf(points))


def fitted_proposal(problem: Problem, request: Request) -> tuple[Proposal, list[float]]:
    """The best of several, and the share of its pilot that each was worth. The pilots are not used again."""
    dof = max(request.options["dof"] / 2, 1) if request.second_try else request.options["dof"]
    found = distinct_peaks(problem)
    masses = possible(np.array([peak.log_mass for peak in found]))
    tried = [Proposal([Student(peak.x, peak.basis, dof) for peak in found], _floored(normalised(masses)))]
    worths = list[float]()
    while True:
        points, log_weights = weighted_draws(problem, tried[-1], request.rng, PILOT)
        worths.append(effective(log_weights) / PILOT)
        if not 0 < worths[-1] < GOOD_ENOUGH or len(worths) > request.options["refits"]:
            return tried[int(np.argmax(worths))], worths
        tried.append(_refitted(tried[-1], points, log_weights))


def same_place(first: Peak, second: Peak) -> bool:
    return bool(np.linalg.norm(Student(first.x, first.basis, 1).inverse @ (second.x - first.x)) < 0.1)


def distinct_peaks(problem: Problem) -> list[Peak]:
    """Each once. One that has the same values in another order is a relabelling, and is the same peak.

    To keep those relabellings that the search chanced on would give some peaks more than their share.
    """
    found = usable_peaks(problem)
    theta = problem.density.constrain(np.array([peak.x for peak in found]))
    blocks = [np.sort(theta[name].reshape(len(found), -1)) for name in problem.density.names]

    def same(first: int, second: int) -> bool:
        level = abs(found[first].value - found[second].value) < 1e-4
        alike = all(np.abs(block[first] - block[second]).max() <= 1e-3 * np.ptp(block[first]) for block in blocks)
        return same_place(found[first], found[second]) or (level and alike)

    return [peak for index, peak in enumerate(found) if not any(same(other, index) for other in range(index))]


def _refitted(proposal: Proposal, points: Array, log_weights: Array) -> Proposal:
    """One step of EM. The weights are flattened, where a few would otherwise decide everything."""
    by_part = proposal.by_part(points)
    flattened = power_for(log_weights, PILOT / 5) * log_weights
    owned = (by_part + (flattened - np.logaddexp.reduce(by_part, axis=1))[:, None]).T
    parts = [
        by_moments(points, normalised(own), part.dof) if effective(own) > 5 * (len(part.center) + 2) else part
        for part, own in zip(proposal.parts, owned, strict=True)
    ]
    return Proposal(parts, _floored(normalised(np.logaddexp.reduce(owned, axis=1))))


def _floored(shares: Array) -> Array:
    raised = np.maximum(shares, LEAST_SHARE)
    return raised / raised.sum()
