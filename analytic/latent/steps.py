"""Steps up the likelihood of complete rows, which is a function of their `Moments`.

With empty cells, `Patterns.completed` supplies the moments afresh before each step.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from bayeszoo.analytic.core.algorithms import BreakdownError
from bayeszoo.analytic.latent.gaussian import Factors
from bayeszoo.analytic.latent.patterns import Moments
from bayeszoo.data.dataset import Array

SINGULAR = 1e-13  # of a column's variance: with less left over, the others determine it
NEGLIGIBLE = 1e-7  # of what is left over: less noise than this is none
PRUNED = 1e-8  # of the noise variance: a component with less is gone
DAMPINGS = (1e-9, *4.0 ** np.arange(-5, 6))
ROUNDING = 1e-15  # of one cell's log likelihood
UNBOUNDED = "Some columns follow exactly from others, so the likelihood has no maximum."


def whitener(at: Factors) -> Array:
    """The lower triangular T for which T C Tᵀ is the identity, so that C⁻¹ = Tᵀ T."""
    try:
        factor = np.linalg.cholesky(at.covariance)
    except np.linalg.LinAlgError:
        raise BreakdownError(UNBOUNDED) from None
    if not np.all(np.diag(factor) ** 2 > SINGULAR * at.variances):
        raise BreakdownError(UNBOUNDED)
    # SciPy has a triangular solve, but its threads and NumPy's fight when small calls alternate. This needs no pivots.
    return np.linalg.inv(factor.T).T


def principal(moments: Moments, components: int) -> Factors:
    """The maximum of probabilistic PCA, in closed form."""
    _, sds, axes = np.linalg.svd(moments.root, full_matrices=False)
    columns = len(moments.mean)
    noise = np.sum(sds[components:] ** 2) / (columns - components)  # (12.46)
    W = axes[:components].T * np.sqrt(np.maximum(sds[:components] ** 2 - noise, 0))  # (12.45)
    return Factors(moments.mean, W, np.full(columns, noise))


def em_step(moments: Moments, at: Factors, shared: bool, expand: bool = False, alpha: Array | float = 0.0) -> Factors:
    """One step of EM: (12.54-57) if the noise is `shared` by the columns, and otherwise (12.66-70).

    `expand` also fits the covariance of z and folds it into W (Liu, Rubin and Wu, 1998). Without it a component
    takes about as many steps to find its length as its variance is times the noise. `alpha` is ARD's.
    """
    whiten = whitener(at)
    to_scores = whiten.T @ (whiten @ at.W)
    z = moments.root @ to_scores
    left = np.eye(z.shape[1]) - at.W.T @ to_scores
    spread = left.T @ left + to_scores.T * at.noise @ to_scores  # of z given a row, in a form that cannot cancel
    second = z.T @ z + spread
    W = np.linalg.solve(second + np.diag(alpha * np.full(len(second), at.noise[0])), z.T @ moments.root).T  # (12.63)
    noise = np.sum((moments.root - z @ W.T) ** 2, axis=0) + np.sum(W @ spread * W, axis=1)
    noise = np.full(len(W), noise.mean()) if shared else np.where(at.noise > 0, noise, 0)
    return Factors(moments.mean, W @ np.linalg.cholesky(second) if expand else W, noise)


def ard_step(moments: Moments, at: Factors, rows: int) -> Factors:
    """One step of EM under a Gaussian prior for each column of W (12.60). A column that is pruned stays at zero."""
    squares = np.sum(at.W**2, axis=0)
    kept, W = squares > PRUNED * at.noise[0], np.zeros_like(at.W)
    alpha = len(W) / squares[kept]  # (12.62)
    found = em_step(moments, at._replace(W=at.W[:, kept]), shared=True, alpha=alpha / rows)
    W[:, kept] = found.W
    return found._replace(W=W)


def best_loadings(moments: Moments, noise: Array, components: int) -> Factors:
    """The likeliest W for this noise. A column that has none is a factor itself, and is regressed out of the rest."""
    exact, root = noise == 0, moments.root
    if exact.sum() > components:
        raise BreakdownError(UNBOUNDED)
    known, sd = np.linalg.qr(root[:, exact])[0], np.sqrt(noise[~exact])
    _, sds, axes = np.linalg.svd((root - known @ (known.T @ root))[:, ~exact] / sd, full_matrices=False)
    rest = np.zeros((len(noise), free := components - exact.sum()))
    rest[~exact] = sd[:, None] * axes[:free].T * np.sqrt(np.maximum(sds[:free] ** 2 - 1, 0))
    return Factors(moments.mean, np.hstack([root.T @ known, rest]), noise)


def newton_step(moments: Moments, at: Factors) -> Factors:
    """On the noise of factor analysis, with W at its best for each. Far from the top, Fisher scoring may do better."""
    with_noise = partial(best_loadings, moments, components=at.W.shape[1])
    whiten = whitener(at := with_noise(at.noise))
    axes, lengths, _ = np.linalg.svd(whiten @ at.W)
    used = np.count_nonzero(lengths > 1e-8)
    along, beyond = np.vsplit(axes.T @ whiten, [used])  # a change of W can make up for nothing that lies beyond it
    ratios, turn = np.linalg.eigh((spread := beyond @ moments.root.T) @ spread.T)  # of S to C
    beyond = turn.T @ beyond
    expected = beyond.T @ beyond
    observed = expected * (beyond.T * (2 * ratios - 1) @ beyond)
    for axis, length in zip(along, lengths, strict=False):
        tilts = 2 * ratios * (1 - ratios) / np.maximum(1 - ratios * (1 - length**2), 1e-6)
        observed += np.outer(axis, axis) * (beyond.T * tilts @ beyond)
    return _noise_step(moments, at, [observed, expected**2], with_noise)


def noise_step(moments: Moments, at: Factors) -> Factors:
    """Fisher scoring on the noise alone. EM only creeps towards a variance of zero, and this reaches it."""
    whiten = whitener(at)
    return _noise_step(moments, at, [(whiten.T @ whiten) ** 2], lambda noise: at._replace(noise=noise))


def _noise_step(
    moments: Moments, at: Factors, informations: list[Array], with_noise: Callable[[Array], Factors]
) -> Factors:
    """The best step that any of these curvatures gives, damped until it gains. No variance goes below zero."""
    whiten = whitener(at)
    precision = np.sum(whiten**2, axis=0)  # its inverse is each column's variance given the others: the unit here
    slope = np.sum((moments.root @ whiten.T @ whiten) ** 2, axis=0) / precision - 1
    curvatures, before = [each / np.outer(precision, precision) for each in informations], _height(moments, at)
    for damping in DAMPINGS:
        ends = []
        for curvature in curvatures:
            with suppress(BreakdownError):
                found = with_noise(_bounded(at.noise * precision, slope, curvature, damping) / precision)
                ends.append((_height(moments, found), found))
        if ends and (best := max(ends, key=lambda end: end[0]))[0] > before - ROUNDING * len(slope):
            return best[1]
    if not ends:  # the shortest step leads to a singular covariance
        raise BreakdownError(UNBOUNDED)
    return at


def _bounded(x: Array, slope: Array, curvature: Array, damping: float) -> Array:
    """Newton's step, made to go uphill, with each element that it would take below zero held there."""
    open_ = (x > 0) | (slope > 0)
    values, vectors = np.linalg.eigh(curvature[open_][:, open_])
    curvature, free = vectors * (np.abs(values) + damping) @ vectors.T, np.ones(len(values), dtype=bool)
    start, moved = x[open_], x.copy()
    while True:
        step = -start
        pull = slope[open_][free] - curvature[free][:, ~free] @ step[~free]
        step[free] = np.linalg.solve(curvature[free][:, free], pull)
        if not (past := free & (start + step < NEGLIGIBLE)).any():
            moved[open_] += step
            return moved
        free &= ~past


def _height(moments: Moments, at: Factors) -> float:
    """The log likelihood of one row (12.44), less a constant."""
    whiten = whitener(at)
    return float(np.log(np.diag(whiten)).sum() - np.sum((moments.root @ whiten.T) ** 2) / 2)
