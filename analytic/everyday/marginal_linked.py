"""The marginal likelihood of counts and successes, by adaptive quadrature or by Laplace's approximation."""

from typing import Any

import numpy as np

from bayeszoo.analytic.core.algorithms import Iteration
from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.analytic.everyday.blocks import Blocks
from bayeszoo.analytic.everyday.levels import Levels, gauss_hermite, summed
from bayeszoo.analytic.everyday.linear import Linear
from bayeszoo.analytic.everyday.marginal import AT_REST, NO_MAXIMUM, Marginal
from bayeszoo.analytic.integration.ascent import Ascent
from bayeszoo.data.dataset import Array

ROUGH = 0.1  # nats by which finer quadrature may differ
NODES = {1: 31, 2: 15, 3: 7}  # along each axis of the quadrature, by a level's number of effects


class LinkedMarginal(Marginal):
    """After the roots come the weights, and any log dispersion."""

    def __init__(self, model: Linear, flat: Iteration[Ascent]) -> None:
        super().__init__(model)
        self.blocks, self.flat = Blocks(self.white, self.X[:, :0]), flat
        self.levels, self.effects = Levels(self.blocks, model.family), np.zeros(self.blocks.effects)
        self.nodes = 1 if self.blocks.others else NODES.get(self.blocks.k, 1)

    def start(self) -> Ascent:
        at: Any = self.flat.start(np.random.default_rng(0))
        for _ in range(100):  # which also finds out if there is no maximum
            if (at := self.flat.step(at)[0]).moved < AT_REST:
                break
        axes = np.diag(np.pad(np.full(self.count, 0.1), (0, len(at.x))))
        axes[self.count :, self.count :] = at.axes
        return Ascent(np.append(self.first, at.x), axes)

    def _at_one(self, x: Array, nodes: int) -> float:
        """By adaptive Gauss-Hermite quadrature. Each search for the effects' mode starts from the last."""
        model, roots, dispersion = self.model, self.roots(x[None]), self._dispersion(x[None])
        offset = model.family.offset + self.X @ x[self.count : self.count + self.X.shape[1]]
        for start in (self.effects, 0 * self.effects):
            u, mixed = model.mode_given(self.blocks, offset, roots, dispersion[0], start, 1e-9 if nodes < 9 else 1e-3)
            if np.isfinite(u).all():
                self.effects = u
                break
        solved = mixed.given(roots, np.ones(1))
        white, head = (each[:, 0] for each in solved.head())
        terms = self.levels.terms(solved, head, offset, dispersion, gauss_hermite(self.blocks.k, nodes))[0]
        total = summed(terms)[0] + model.family.constant(dispersion) - solved.half_log_dets[1]
        return float(total[0] - np.sum(white**2) / 2)

    def _dispersion(self, x: Array) -> Array:
        return np.exp(x[:, -1]) if self.model.terms.dispersion else np.ones(len(x))

    def log_likelihood(self, x: Array) -> Array:
        return np.array([self._at_one(each, self.nodes) for each in x])

    def at(self, x: Array) -> Draws:
        name = self.model.terms.dispersion
        return self.scales(x) | ({name: self._dispersion(x)} if name else {})

    def fitted(self, at: Ascent) -> tuple[Array, Array, Array]:
        self._at_one(at.x, 1)
        own = slice(self.count, self.count + self.X.shape[1])
        return self.effects, at.x[own], at.axes[own]

    def describe(self, x: Array) -> tuple[dict[str, float], str]:
        figures = {"log_likelihood": self._at_one(x, self.nodes), "laplace_log_likelihood": self._at_one(x, 1)}
        if self.nodes == 1:
            return figures, "It maximises Laplace's approximation to the marginal likelihood, not the true one."
        error = abs(self._at_one(x, 2 * self.nodes - 1) - figures["log_likelihood"])
        if not error < ROUGH:
            raise NoAnswerError(NO_MAXIMUM)
        note = (
            f"It maximises the marginal likelihood, by quadrature on {self.nodes} nodes for each group effect. "
            f"Twice as many change its logarithm by under {max(2 * error, 1e-9):.0e}."
        )
        return figures | {"log_likelihood_error": error}, note
