"""Maximum likelihood with no group effects, and the ways in which it can fail to exist."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Answer, Iteration
from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.analytic.core.defaults import magnitude
from bayeszoo.analytic.core.reference import Draws, single
from bayeszoo.analytic.everyday.families import GaussianNoise, OverdispersedCounts
from bayeszoo.analytic.everyday.flat import Flat
from bayeszoo.analytic.everyday.rows import Rows
from bayeszoo.analytic.integration.ascent import Ascent
from bayeszoo.data.dataset import Array
from bayeszoo.data.design.matrices import Design
from bayeszoo.data.text import listed

ALIASED = 1e-9  # what is left of a column, as a share of it, once the earlier ones are taken out
NO_INFORMATION = 1e-8  # of the average row, along some direction
POISSON = 1e4  # a shape so many times the largest count adds nothing to the variance


def estimable(X: Array) -> Array:
    """Which columns do not follow from those before them."""
    basis, kept = np.empty((X.shape[1], 0)), []
    for column in np.linalg.qr(np.vstack([X / magnitude(X), np.zeros((X.shape[1],) * 2)]), mode="r").T:
        for _ in range(2):
            column = column - basis @ (column @ basis)
        kept.append(bool(np.linalg.norm(column) > ALIASED * np.sqrt(len(X))))
        basis = np.column_stack([basis, column / np.linalg.norm(column)]) if kept[-1] else basis
    return np.array(kept)


@dataclass(frozen=True)
class Reduced:
    """The estimable weights, and the way back to all of them. Any other is held at zero."""

    design: Design
    kept: Array

    def named(self, w: Array) -> Draws:
        """`w` is (classes, kept), or (kept,) where there are no classes."""
        return self.design.named((w @ np.eye(len(self.kept))[self.kept])[None])

    def errors(self, axes: Array) -> Array:
        """Of the raw weights, from a root of the covariance whose last axis but one runs over the kept ones."""
        return np.where(self.kept, np.linalg.norm(self.design.raw_map[:, self.kept] @ axes, axis=-1), np.nan)

    @property
    def notes(self) -> tuple[str, ...]:
        names = np.array(self.design.names)[~self.kept].tolist()
        return (
            (f"The data cannot separate {listed(names)} from the other weights. Each is fixed at 0.",) if names else ()
        )


def flat_maximum(rows: Rows, design: Design, dispersion: str, classes: int = 0) -> Iteration[Ascent]:
    kept = estimable(rows.X)
    if not kept.any():
        raise NoAnswerError("Maximum likelihood is not unique: every input is zero.")
    rows, reduced = replace(rows, X=rows.X[:, kept]), Reduced(design, kept)
    shape, family = (*[classes] * bool(classes), int(kept.sum())), getattr(rows, "family", None)
    count = int(np.prod(shape))
    if isinstance(family, GaussianNoise) and dispersion and len(rows.X) <= count:
        raise NoAnswerError("Maximum likelihood does not exist: the weights fit every row, and leave no noise.")

    def step(before: Ascent) -> tuple[Ascent, float]:
        after = Flat(rows).step(before)
        if isinstance(family, OverdispersedCounts):
            check_overdispersed(np.exp(after.x[-1]), family.t)
        if not isinstance(family, GaussianNoise):
            _check_finite(rows, after.axes[:count].reshape(-1, shape[-1], len(after.x)))
        return after, after.value

    def finish(at: Ascent, rng: Generator, size: int) -> Answer:
        point = reduced.named(at.x[:count].reshape(shape))
        errors = single(w=reduced.errors(at.axes[:count].reshape(*shape, -1)))
        if dispersion:
            point |= single(**{dispersion: np.exp(at.x[-1])})
            errors |= single(**{dispersion: np.exp(at.x[-1]) * np.linalg.norm(at.axes[-1])})
        figures = {"free_parameters": float(len(at.x))}
        return Answer("likelihood", point, standard_errors=errors, figures=figures, notes=reduced.notes)

    return Iteration(
        lambda rng: Ascent(rows.start(), np.eye(len(rows.start()))), step, finish, "log likelihood", distance=moved
    )


def moved(before: Ascent, after: Ascent) -> float:
    return 0.0 if after.moved < 1e-6 else after.moved


def _check_finite(rows: Rows, axes: Array) -> None:
    root = np.linalg.qr(rows.X * np.sqrt(rows.weights)[:, None], mode="r")
    if np.sum((root @ axes) ** 2) * NO_INFORMATION > axes.shape[-1]:
        raise NoAnswerError(
            "Maximum likelihood does not exist: the likelihood rises for ever as some weights grow, as when a plane "
            "separates the classes, or a category's counts are all zero. Any prior cures this."
        )


def check_overdispersed(shape: float, counts: Array) -> None:
    if shape > POISSON * max(counts.max(), 1):
        raise NoAnswerError(
            "Maximum likelihood does not exist: the counts vary no more than Poisson counts do, so the likelihood "
            "rises for ever with the shape. Use poisson-regression."
        )
