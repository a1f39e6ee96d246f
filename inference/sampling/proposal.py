"""The proposal q of rejection and importance sampling: a Student t at each mode, refitted to trial draws."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bayeszoo.data.dataset import Array
from bayeszoo.inference.density.compiled import Density
from bayeszoo.inference.optimize.mode import Mode
from bayeszoo.inference.optimize.starts import usable_modes
from bayeszoo.inference.sampling.student import Student, by_moments, evaluate
from bayeszoo.inference.sampling.weights import effective, normalised, possible, power_for
from bayeszoo.models.core.settings import Setting, numbers, whole

TRIAL_DRAWS = 2000
GOOD_ENOUGH = 0.8  # the ESS of the trial draws, as a share of their number
LEAST_SHARE = 0.02  # of the draws go to each mode
TRIAL_CURVE = "share of a pilot that its weights are worth, by refit"  # a released key of the JSON
OPTIONS = (
    Setting(
        "dof",
        "degrees of freedom of the Student-t proposal; fewer give heavier tails",
        numbers((0,), "a number from 1 to 1,000", lambda value: (value >= 1) & (value <= 1000)),
        4.0,
    ),
    Setting("refits", "the most times that the proposal is refitted to trial draws", whole(0, 100), 6),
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


def weighted_draws(density: Density, proposal: Proposal, rng: Generator, count: int) -> tuple[Array, Array]:
    """Draws of q, and ln p̃/q at each (11.20)."""
    points = proposal.draw(rng, count)
    with np.errstate(all="ignore"):
        return points, possible(evaluate(density.weighted(), points)[0] - proposal.logpdf(points))


def fitted_proposal(
    density: Density, rng: Generator, options: Mapping[str, float], heavier: bool
) -> tuple[Proposal, list[float]]:
    """The best of several, and the relative ESS of each one's trial draws. Those are not used again."""
    dof = max(options["dof"] / 2, 1) if heavier else options["dof"]
    found = distinct_modes(density)
    masses = possible(np.array([mode.log_mass for mode in found]))
    tried = [Proposal([Student(mode.x, mode.basis, dof) for mode in found], _floored(normalised(masses)))]
    efficiencies = list[float]()
    while True:
        points, log_weights = weighted_draws(density, tried[-1], rng, TRIAL_DRAWS)
        efficiencies.append(effective(log_weights) / TRIAL_DRAWS)
        if not 0 < efficiencies[-1] < GOOD_ENOUGH or len(efficiencies) > options["refits"]:
            return tried[int(np.argmax(efficiencies))], efficiencies
        tried.append(_refitted(tried[-1], points, log_weights))


def same_place(first: Mode, second: Mode) -> bool:
    return bool(np.linalg.norm(Student(first.x, first.basis, 1).inverse @ (second.x - first.x)) < 0.1)


def distinct_modes(density: Density) -> list[Mode]:
    """Each once. One that has the same values in another order is a relabelling, and is the same mode.

    To keep those relabellings that the search chanced on would give some modes more than their share.
    """
    found = usable_modes(density)
    theta = density.constrain(np.array([mode.x for mode in found]))
    blocks = [np.sort(theta[name].reshape(len(found), -1)) for name in density.names]

    def same(first: int, second: int) -> bool:
        level = abs(found[first].value - found[second].value) < 1e-4
        alike = all(np.abs(block[first] - block[second]).max() <= 1e-3 * np.ptp(block[first]) for block in blocks)
        return same_place(found[first], found[second]) or (level and alike)

    return [mode for index, mode in enumerate(found) if not any(same(other, index) for other in range(index))]


def _refitted(proposal: Proposal, points: Array, log_weights: Array) -> Proposal:
    """One step of EM. The weights are flattened, where a few would otherwise decide everything."""
    by_part = proposal.by_part(points)
    flattened = power_for(log_weights, TRIAL_DRAWS / 5) * log_weights
    owned = (by_part + (flattened - np.logaddexp.reduce(by_part, axis=1))[:, None]).T
    parts = [
        by_moments(points, normalised(own), part.dof) if effective(own) > 5 * (len(part.center) + 2) else part
        for part, own in zip(proposal.parts, owned, strict=True)
    ]
    return Proposal(parts, _floored(normalised(np.logaddexp.reduce(owned, axis=1))))


def _floored(shares: Array) -> Array:
    raised = np.maximum(shares, LEAST_SHARE)
    return raised / raised.sum()
