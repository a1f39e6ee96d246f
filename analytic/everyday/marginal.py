"""The maximum of the marginal likelihood, in which the group effects are integrated out.

The integral is exact with Gaussian noise. Otherwise it is by adaptive Gauss-Hermite quadrature for one grouping of up
to three coefficients, and by Laplace's approximation for any other. A note on the fit says which.
"""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Answer, Iteration
from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.analytic.core.reference import Draws, single
from bayeszoo.analytic.everyday.families import GaussianNoise, OverdispersedCounts
from bayeszoo.analytic.everyday.likelihood import Reduced, check_overdispersed, estimable, moved
from bayeszoo.analytic.everyday.linear import Linear
from bayeszoo.analytic.integration.ascent import Ascent, ascend
from bayeszoo.data.dataset import Array
from bayeszoo.data.design.groups import GroupDesign
from bayeszoo.data.text import listed

AT_REST = 1e-3  # in sd, for the last step
ZERO, SMALL, HUGE = 1e-4, 0.02, 1e5  # for an entry of a root, as a share of the noise's sd
UNKNOWN = 10  # a standard error so many times the root's size is that of a ridge
DECISIVE = 30  # an sd on the link's scale at which a group alone decides its outcomes
NO_MAXIMUM = (
    "The marginal likelihood has no maximum that can be found: the groups' sd grows until it alone decides the "
    "outcomes, as when they are the same throughout each group."
)


class Marginal(ABC):
    """Its points begin with the entries of each block's triangular root, of any sign, so zero is no boundary.

    The roots are on columns that are orthonormal over the rows, so the search is the same in any units.
    """

    def __init__(self, model: Linear) -> None:
        self.model, self.groups, self.kept = model, model.terms.groups, estimable(model.X)
        self.X, self.reduced = model.X[:, self.kept], Reduced(model.terms.design, self.kept)
        inside, self.basis = np.zeros((2, model.scales.sds, model.scales.sds))
        for block in self.groups.blocks:
            if not estimable(columns := self.groups.x[:, block]).all():
                raise NoAnswerError("Maximum likelihood is not unique: a group term's columns are collinear.")
            inside[block, block] = 1
            self.basis[block, block] = np.linalg.inv(np.linalg.qr(columns / np.sqrt(len(columns)), mode="r"))
        pairs = zip(self.groups.groups, self.groups.sds, strict=True)
        self.white = GroupDesign([replace(group, x=group.x @ self.basis[own, own]) for group, own in pairs])
        self.entries = np.nonzero(np.tril(inside))
        self.count = len(self.entries[0])
        self.first = 0.5 * (self.entries[0] == self.entries[1])

    def _root(self, x: Array) -> Array:
        lower = np.zeros((len(x), *self.basis.shape))
        lower[:, self.entries[0], self.entries[1]] = x[:, : self.count]
        return lower

    def roots(self, x: Array) -> list[Array]:
        return [self._root(x)[:, own, own] for own in self.groups.sds]

    def scales(self, x: Array, unit: Array | float = 1.0) -> Draws:
        return self.model.scales.of_root(self.basis @ self._root(x) * np.reshape(unit, (-1, 1, 1)))

    @abstractmethod
    def start(self) -> Ascent: ...

    @abstractmethod
    def log_likelihood(self, x: Array) -> Array: ...

    @abstractmethod
    def at(self, x: Array) -> Draws:
        """The scales at each point."""

    @abstractmethod
    def fitted(self, at: Ascent) -> tuple[Array, Array, Array]:
        """The effects' mode, the weights, and a root of the weights' covariance."""

    @abstractmethod
    def describe(self, x: Array) -> tuple[dict[str, float], str]: ...

    def iteration(self) -> Iteration[Ascent]:
        def step(before: Ascent) -> tuple[Ascent, float]:
            after = before._replace(moved=0.0) if before.moved < AT_REST else ascend(self.log_likelihood, before)
            if np.abs(after.x[: self.count]).max() > DECISIVE and not isinstance(self.model.family, GaussianNoise):
                raise NoAnswerError(NO_MAXIMUM)
            if after.stalled or not np.isfinite(after.value) or np.abs(after.x[: self.count]).max() > HUGE:
                raise NoAnswerError(
                    "Rounding error stopped the search for a maximum: the groups differ by far more than the rows "
                    "within them."
                )
            if isinstance(family := self.model.family, OverdispersedCounts):
                check_overdispersed(np.exp(after.x[-1]), family.t)
            return after, after.value

        return Iteration(lambda rng: self.start(), step, self._answer, "log marginal likelihood", distance=moved)

    def _answer(self, at: Ascent, rng: Generator, size: int) -> Answer:
        vanishing = np.pad(np.abs(at.x[: self.count]) < ZERO, (0, len(at.x) - self.count))
        for entry in np.flatnonzero((np.abs(at.x[: self.count]) < SMALL) & (self.first > 0)):  # it comes slowly to zero
            vanishing[entry] |= self.log_likelihood(at.x * (1 - np.eye(1, len(at.x), entry)))[0] > at.value - 1e-7
        at = at._replace(x=np.where(vanishing, 0, at.x))
        if not vanishing.any() and np.abs(at.axes[: self.count]).max() > UNKNOWN * (
            1 + np.abs(at.x[: self.count]).max()
        ):
            raise NoAnswerError("Maximum likelihood is not unique: the rows cannot tell the group terms' sds apart.")
        (u, w, root), (figures, note), scales = self.fitted(at), self.describe(at.x), self.at(at.x[None])
        ahead, behind = (self.at(at.x + sign * 1e-3 * at.axes.T) for sign in (1, -1))
        errors = {name: np.linalg.norm(ahead[name] - behind[name], axis=0) / 2e-3 for name in scales}
        errors |= self.own_errors(errors, scales)
        notes = [note, "The group effects are their modes, given the other estimates.", *self.reduced.notes]
        if np.any(singular := vanishing[: self.count] & (self.first > 0)):
            errors = {
                name: np.full(each.shape, np.nan) if name in ("sd", "corr") else each for name, each in errors.items()
            }
            names = listed([self.groups.sd_names[at] for at in self.entries[0][singular]])
            figures["on_boundary"] = 1.0
            notes.append(f"The maximum is on the boundary: for {names}, the sd is 0 or a correlation is ±1.")
        pairs = zip(self.groups.sds, self.groups.effects, strict=True)
        u = np.concatenate(
            [(u[each].reshape(-1, own.stop - own.start) @ self.basis[own, own].T).ravel() for own, each in pairs]
        )
        return Answer(
            "likelihood",
            self.model.complete(self.reduced.named(w) | scales | single(u=u)),
            standard_errors=single(w=self.reduced.errors(root), **errors),
            figures=figures | {"free_parameters": float(len(w) + self.count + bool(self.model.terms.dispersion))},
            notes=tuple(notes),
            integrated=("u",),
        )

    def own_errors(self, errors: Draws, scales: Draws) -> Draws:
        return {}
