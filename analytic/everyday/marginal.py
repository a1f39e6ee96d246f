"""The maximum of the marginal likelihood, in which the group effects are integrated out."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.companion import Answer, Iteration, NoAnswerError
from bayeszoo.analytic.core.defaults import magnitude
from bayeszoo.analytic.core.reference import Draws, single
from bayeszoo.analytic.everyday.ascent import Ascent, ascend
from bayeszoo.analytic.everyday.families import GaussianNoise, OverdispersedCounts
from bayeszoo.analytic.everyday.levels import Levels, gauss_hermite, summed
from bayeszoo.analytic.everyday.likelihood import Reduced, check_overdispersed, estimable, moved
from bayeszoo.analytic.everyday.linear import Linear
from bayeszoo.analytic.everyday.mixed import Blocks, Mixed, Solved
from bayeszoo.data.dataset import Array
from bayeszoo.data.design.groups import GroupDesign
from bayeszoo.data.read.table import listed

AT_REST = 1e-3  # in sd, for the last step
ZERO, SMALL, HUGE = 1e-4, 0.02, 1e5  # for an entry of a root, as a share of the noise's sd
UNKNOWN = 10  # a standard error so many times the root's size is that of a ridge
ROUGH = 0.1  # nats by which finer quadrature may differ
DECISIVE = 30  # an sd on the link's scale at which a group alone decides its outcomes
NO_MAXIMUM = (
    "The marginal likelihood has no maximum that can be found: the groups' sd grows until it alone decides the "
    "outcomes, as when they are the same throughout each group."
)
NODES = {1: 31, 2: 15, 3: 7}  # along each axis of the quadrature, by a level's number of effects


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
                    "The search for a maximum met rounding: the groups differ by far more than the rows within them."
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


class GaussianMarginal(Marginal):
    """The weights and sigma have closed forms given the roots, which are in units of sigma."""

    @cached_property
    def mixed(self) -> Mixed:
        flat = np.zeros(self.X.shape[1])
        return self.model.gaussian(
            Blocks(self.white, self.X), self.origin @ np.eye(len(self.kept))[self.kept], flat, flat
        )

    @cached_property
    def origin(self) -> Array:
        return np.linalg.lstsq(self.X / magnitude(self.X), self.model.X @ self.model.least_squares)[0] / magnitude(
            self.X
        )

    @property
    def rows(self) -> float:
        return float(self.model.family.weights.sum())

    @cached_property
    def unit(self) -> float:
        """About the noise's sd. The equations are solved in that unit, so that rounding is alike in any."""
        model = self.model
        return float(model.scales.dispersion(model.start[None])[0])

    def solved(self, x: Array) -> Solved:
        return self.mixed.given([root * self.unit for root in self.roots(x)], np.full(len(x), self.unit**-2))

    def _root(self, x: Array) -> Array:
        """Known errors set its unit in the place of sigma."""
        return super()._root(x) * np.exp(np.mean(np.log(self.model.terms.data.roles.get("se", 1.0))))

    def start(self) -> Ascent:
        if self.model.terms.dispersion and self.mixed.blocks.levels * self.mixed.blocks.k >= self.rows:
            raise NoAnswerError(
                "Maximum likelihood is not unique: a grouping has as many effects as there are rows, counted by any "
                "weights."
            )
        return Ascent(self.first, 0.1 * np.eye(self.count))

    def _profile(self, x: Array) -> tuple[Array, Array]:
        parts = [self.solved(each) for each in np.array_split(x, -(-len(x) // self.mixed.batch))]
        log_dets, squares = np.hstack([np.array([np.add(*each.half_log_dets[:2]), each.squares]) for each in parts])
        squares = squares * self.unit**2
        sigma = np.sqrt(squares / self.rows) if self.model.terms.dispersion else np.ones(len(x))  # (3.21)
        return self.model.family.constant(sigma) - log_dets - squares / sigma**2 / 2, sigma

    def log_likelihood(self, x: Array) -> Array:
        return self._profile(x)[0]

    def at(self, x: Array) -> Draws:
        sigma = self._profile(x)[1]
        return self.scales(x, sigma) | ({"sigma": sigma} if self.model.terms.dispersion else {})

    def own_errors(self, errors: Draws, scales: Draws) -> Draws:
        """Sigma has an error of its own about its profile, and the sds are multiples of it."""
        names = ("sigma", "sd") if self.model.terms.dispersion else ()
        return {name: np.hypot(errors[name], scales[name][0] / np.sqrt(2 * self.rows)) for name in names}

    def fitted(self, at: Ascent) -> tuple[Array, Array, Array]:
        solved, effects = self.solved(at.x[None]), self.mixed.blocks.effects
        u, w = np.split(solved.values()[0], [effects])
        return u, w + self.origin, solved.head_factor[0, :, -len(w) :].T * self._profile(at.x[None])[1][0] / self.unit

    def describe(self, x: Array) -> tuple[dict[str, float], str]:
        note = "It maximises the marginal likelihood, with the group effects integrated out exactly. It is not REML."
        return {"log_likelihood": float(self.log_likelihood(x[None])[0])}, note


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
