"""The posterior of a Gaussian process's scales: its modes, its integral, and the evidence procedure.

The integral is over the scales' logarithms, with a fixed budget of work. It is by quadrature for up to three scales,
if the budget allows enough nodes, which it does up to about 300 rows. Otherwise it is by importance sampling.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Answer, BreakdownError, Iteration
from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.analytic.core.reference import Draws, single
from bayeszoo.analytic.integration.importance import sample
from bayeszoo.analytic.integration.nodes import Nodes
from bayeszoo.analytic.integration.proposal import fit_proposal
from bayeszoo.analytic.integration.quadrature import integrate
from bayeszoo.analytic.processes import scale_priors
from bayeszoo.analytic.processes.bfgs import Iterate, Objective
from bayeszoo.analytic.processes.marginal import MarginalProcess
from bayeszoo.analytic.processes.noisy import LEAST_PIVOT
from bayeszoo.analytic.processes.search import STARTS, maxima, starts
from bayeszoo.data.dataset import Array
from bayeszoo.data.design.kernels import Prior, priors
from bayeszoo.data.errors import InputError

QUADRATURE_SCALES, QUADRATURE_NODES = 3, 2**15
MICROSECONDS = 30e6
TRIAL_DRAWS = 200  # for each scale, in a round of fitting the proposal
REACH = (1e-12, 1e12)


@dataclass(frozen=True, eq=False)
class ScalePosterior:
    marginal: MarginalProcess

    @cached_property
    def priors(self) -> dict[str, Prior]:
        name, noise = self.marginal.noise_name, self.marginal.noise
        return priors(self.marginal.kernel) | ({name: noise} if isinstance(noise, Prior) else {})

    @cached_property
    def likelihood(self) -> Objective:
        typical = {key: np.asarray(prior.typical) for key, prior in self.priors.items()}
        leeway = {key: _leeway(prior) for key, prior in self.priors.items()}
        return Objective(typical, self.marginal.at, lambda key: REACH, leeway)

    def _density(self, jacobian: bool) -> Objective:
        """The posterior of the scales, or with the Jacobian that of their logarithms."""

        def log_prior(point: Array) -> tuple[float, Array]:
            scales = self.likelihood.scales(point)
            value = self.log_prior(single(**scales))[0] + jacobian * np.log(np.hstack([*scales.values()])).sum()
            grads = [scale_priors.gradient(prior, scales[key]) for key, prior in self.priors.items()]
            return value, np.hstack(grads) + jacobian

        return replace(self.likelihood, log_prior=log_prior)

    def log_prior(self, theta: Draws) -> Array:
        terms = [scale_priors.logpdf(prior, theta[key]) for key, prior in self.priors.items()]
        return np.column_stack(terms).sum(axis=1)

    @cached_property
    def logarithmic(self) -> Objective:
        return self._density(jacobian=True)

    @property
    def _most(self) -> int:
        """How many values of the likelihood the integral may take."""
        return int(np.clip(MICROSECONDS / self.marginal.microseconds, 4096, 2**19))

    @property
    def _by_quadrature(self) -> bool:
        return len(self.likelihood.names) <= QUADRATURE_SCALES and self._most >= QUADRATURE_NODES

    @cached_property
    def _modes(self) -> list[Iterate]:
        # A saved run's quadrature is laid out again from these, so its digits depend on where each climb ends.
        found = maxima(self.logarithmic, starts(self.logarithmic), 1e-6, merge=not self._by_quadrature)
        if not found or self._noiseless(found[0]):
            raise InputError(
                f"The kernel fits {self.marginal.data.y_names[0]!r} so well that the noise rounds away. "
                "Give noise_sd a fixed value, or a prior that keeps it from zero, such as inverse_gamma."
            )
        return [mode for mode in found if mode.value > found[0].value - 20]

    def nodes(self, rng: Generator) -> Nodes:
        """In the coordinates of `logarithmic`."""
        objective = self.logarithmic
        log_typical = sum(np.log(value).sum() for value in objective.typical.values())

        def log_joint(points: Array) -> Array:
            theta = objective.scales(points)
            return self.marginal.log_likelihood(theta) + self.log_prior(theta) + points.sum(axis=1) + log_typical

        guesses, most = [objective.gaussian(mode) for mode in self._modes], self._most
        if self._by_quadrature:
            return integrate(log_joint, guesses, rng, most)
        proposal = fit_proposal(
            log_joint, guesses, rng, int(np.clip(most // 32, 256, TRIAL_DRAWS * len(objective.names)))
        )
        return sample(log_joint, proposal, rng, most)

    def mode(self) -> tuple[Draws | None, str]:
        """The mode in the scales themselves, or why there is none."""
        objective = self._density(jacobian=False)
        best = maxima(objective, [mode.point for mode in self._modes] + starts(objective)[:1], 1e-12)[0]
        poles = [key for key, prior in self.priors.items() if scale_priors.unbounded_at_zero(prior)]
        if edges := [key for key in poles if key != "beta"] or _unbounded(objective, best, -20):
            return None, f"The density is highest as {edges[0]} goes to zero."
        return single(**objective.scales(best.point)), ""

    def evidence(self) -> Iteration[Iterate]:
        """Type-II maximum likelihood. The priors only say where to start."""
        objective, turns = self.likelihood, count()
        coarse = [point for place, point in enumerate(starts(objective)) if place % len(STARTS) < 4]
        points = [self._modes[0].point, *coarse]

        def start(rng: Generator) -> Iterate:
            turn = next(turns)
            point = points[turn] if turn < len(points) else rng.standard_normal(len(objective.names))
            if (iterate := objective.at(point)) is None:
                raise BreakdownError("The noise was lost in rounding beside the kernel's variance.")
            return iterate

        def step(iterate: Iterate) -> tuple[Iterate, float]:
            following = objective.step(iterate)
            return following, following.value

        def finish(best: Iterate, rng: Generator, size: int) -> Answer:
            if self._noiseless(best) and np.abs(best.gradient).max() > 0.01:
                raise NoAnswerError("The evidence has no maximum: it rises until the noise is lost in rounding.")
            notes = tuple(
                f"The evidence is as high when {key} goes to {end}, so its value here is only a placeholder for "
                "that limit."
                for end, move in (("zero", -10), ("infinity", 10))
                for key in _unbounded(objective, best, move)
            )
            return Answer("likelihood", single(**objective.scales(best.point)), notes=notes)

        return Iteration(start, step, finish, "log evidence", restarts=len(points))

    def _noiseless(self, iterate: Iterate) -> bool:
        factor = self.marginal.at(self.logarithmic.scales(iterate.point)).factor
        return bool(np.any(factor.diagonal() ** 2 < 30 * LEAST_PIVOT * np.sum(factor**2, axis=1)))


def _leeway(prior: Prior) -> Array:
    """A wide prior needs starts on both sides of its middle."""
    return np.maximum(np.asarray(prior.arguments[-1]) - 1, 0) * (prior.family == "log_normal")


def _unbounded(objective: Objective, best: Iterate, move: float) -> list[str]:
    """The scales that lose nothing by so long a move."""
    moved = best.point + move * np.eye(len(best.point))
    level = [objective.value(point) > best.value - 1e-6 for point in moved]
    return list(dict.fromkeys(map(str, objective.names[level])))
