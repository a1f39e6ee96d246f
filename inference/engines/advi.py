"""Automatic-differentiation variational inference, with a stopping rule that can be trusted.

The bound is averaged over fixed normal points, which makes it a smooth function that L-BFGS maximises with
no step size to tune. The fit is repeated on four times as many fresh points until its optimum stays
put. It starts from, and is scaled by, the PyMC model's own mode and curvature. Far from a Gaussian that curvature
misleads, so a slow search measures the bound's own.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
from numpy.random import Generator
from scipy import special

from bayeszoo.data.dataset import Array
from bayeszoo.inference.density import LogDensity
from bayeszoo.inference.density.compiled import Density
from bayeszoo.inference.engine import Engine, OnDensity, Request, capped
from bayeszoo.inference.engines import gaussians
from bayeszoo.inference.engines.batches import Batched, batched
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.optimize.mode import maximise, scales_at
from bayeszoo.inference.optimize.starts import modes

POINTS = (256, 1024, 4096, 16384, 65536)
MAX_STEPS = 1000
ROUND = 12  # steps after which a search that has not converged renews its coordinates. It doubles each time.
# The largest error left in a mean, in sd, or in a scale, as a share of itself.
TOLERANCE = 0.03


@dataclass(frozen=True)
class Family:
    """Gaussians near N(center, root rootᵀ), by parameters in which the bound has curvature near one."""

    center: Array
    basis: Array  # moves the mean
    root: Array  # for mean-field, only its diagonal

    @property
    def full_rank(self) -> bool:
        return self.root.ndim == 2

    @property
    def origin(self) -> Array:
        size = len(self.center)
        return np.zeros(size + (size * (size + 1) // 2 if self.full_rank else size))

    def at(self, parameters: Array) -> Family:
        size = len(self.center)
        center, scales = self.center + self.basis @ parameters[:size], np.exp(parameters[size : 2 * size])
        if not self.full_rank:
            return Family(center, self.basis, self.root * scales)
        factor = np.diag(scales)
        factor[np.tril_indices(size, -1)] = parameters[2 * size :]
        return Family(center, root := self.root @ factor, root)

    def bound(self, log_density: Batched, normals: Array, parameters: Array) -> tuple[float, Array]:
        """(10.3) and its gradient, by reparameterisation."""
        size, member = len(self.center), self.at(parameters)
        points = member.center + (normals @ member.root.T if self.full_rank else normals * member.root)
        values, gradients = log_density(points)
        if self.full_rank:
            by_factor = self.root.T @ (gradients.T @ normals) / len(normals)
            by_scales, below = by_factor.diagonal(), by_factor[np.tril_indices(size, -1)]
            log_volume = np.linalg.slogdet(member.root)[1]
        else:
            by_scales, below = self.root * np.einsum("nd,nd->d", gradients, normals) / len(normals), np.empty(0)
            log_volume = np.log(member.root).sum()
        parts = [gradients.mean(axis=0) @ self.basis, by_scales * np.exp(parameters[size : 2 * size]) + 1, below]
        return float(np.mean(values) + size * (1 + np.log(2 * np.pi)) / 2 + log_volume), np.concatenate(parts)

    def gap(self, other: Family) -> Array:
        """To the other's mean, in sd, and the log of the ratio of their scales."""
        ratios = np.linalg.solve(other.root, self.root).diagonal() if self.full_rank else self.root / other.root
        return np.append(np.linalg.solve(self.basis, other.center - self.center), np.log(ratios))

    def rewhitened(self, log_density: Batched, normals: Array) -> Family:
        """With the mean moved by the bound's own curvature, which is the Hessian averaged over this Gaussian.

        By Stein's identity that average is the regression of the gradient on the points.
        """
        if self.full_rank:  # its root has taken on that curvature already
            return self
        gradients = log_density(self.center + normals * self.root)[1]
        hessian = (gradients @ self.basis).T @ (normals / self.root @ self.basis) / len(normals)
        if not np.isfinite(hessian).all():
            return self
        curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
        return replace(self, basis=self.basis @ axes / np.sqrt(np.maximum(np.abs(curvatures), 0.1)))


def fit(density: Density, request: Request, full_rank: bool) -> Estimate:
    from bayeszoo.inference.density.structure import is_centred  # imports PyMC

    mode = modes(density, max_steps=request.max_iterations)[0]
    if not mode.converged and is_centred(density.model):  # the search ran down a funnel's neck
        mode = replace(mode, x=density.start, basis=np.diag(scales_at(density.weighted(), density.start)))
    # Mean-field's optimum on a Gaussian has the conditional sds, 1/√Λ_ii (10.12).
    root = mode.basis if full_rank else 1 / np.linalg.norm(np.linalg.inv(mode.basis), axis=0)
    budget = request.max_iterations or MAX_STEPS
    with np.errstate(all="ignore"):
        family, history, doubt = _best_member(
            batched(density), Family(mode.x, mode.basis, root), request, budget, len(mode.history)
        )
    root = family.root if full_rank else np.diag(family.root)
    found = gaussians.sample(density, family.center, root, request.rng, request.total_draws)
    bound = {"log_evidence": found.figures["elbo"], "log_evidence_error": found.figures["elbo_error"]}
    return replace(
        found,
        unconverged=doubt,
        history={"lower bound": [history]},
        figures={**found.figures, **bound},
        evidence="bound",
        exact_on_gaussian="all" if full_rank else "mean",
        notes=(f"It fits {'a Gaussian' if full_rank else 'independent Gaussians'} to {density.coordinates}.",),
    )


def _best_member(
    log_density: Batched, family: Family, request: Request, budget: int, spent: int
) -> tuple[Family, list[float], str]:
    """The best member, the bound's history, and any doubt. `spent` steps went on finding the mode."""
    size, history, error = len(family.center), list[float](), np.nan
    for stage, count in enumerate(POINTS):
        if spent + len(history) >= budget:
            break
        normals, first = _normals(request.rng, count, size), family
        for steps in (ROUND * 2**turn for turn in itertools.count()):
            objective, left = _remembered(partial(family.bound, log_density, normals)), budget - spent - len(history)
            best, values = maximise(objective, family.origin, min(steps, left), tolerance=TOLERANCE / 30)
            family, history = family.at(best), history + values
            if len(values) <= steps or spent + len(history) >= budget:
                break
            family = family.rewhitened(log_density, normals)
        request.progress((stage + 1) / len(POINTS))
        # With four times the points, the last fit's noise is twice this one's, and their gap √5 times.
        gap = best[: 2 * size] if steps == ROUND else family.gap(first)
        error = np.abs(np.append(gap / np.sqrt(5), objective(best)[1])).max()
        if stage and error < TOLERANCE:
            return family, history, ""
        if count == POINTS[-2] and not error < 2 * TOLERANCE:  # the last stage is costly, and could only halve it
            break
    if spent + len(history) >= budget:
        return family, history, capped(budget)
    return family, history, f"Its optimum was still moving, by {error:.2g} sd on fresh draws. Try nuts."


def _normals(rng: Generator, count: int, size: int) -> Array:
    """The later stages are reached only far from a Gaussian, and there Sobol' points have about half the error."""
    if count < max(POINTS[2], 4 * size):
        return gaussians.balanced_normals(rng, count, size)
    from scipy.stats import qmc

    half = special.ndtri(qmc.Sobol(size, bits=52, rng=rng).random(count // 2))
    half = np.linalg.solve(np.linalg.cholesky(half.T @ half / len(half)), half.T).T
    return np.vstack([half, -half])


def _remembered(objective: LogDensity) -> LogDensity:
    """A search asks twice for its first point and its last, and each costs thousands of gradients."""
    by_bytes = lru_cache(1)(lambda key: objective(np.frombuffer(key)))
    return lambda parameters: by_bytes(parameters.tobytes())


MEAN_FIELD = (
    "Fits a Gaussian with a diagonal covariance in the unconstrained coordinates. L-BFGS maximises the evidence lower "
    "bound on a fixed set of points, and then on four times as many, until the optimum stops moving. Its standard "
    "deviations are too small where parameters are correlated."
)
FULL_RANK = "The same as `advi`, with a full covariance matrix. It is exact when the posterior is Gaussian."
ENGINES = [
    Engine("advi", "mean-field ADVI", OnDensity(partial(fit, full_rank=False)), place=20, about=MEAN_FIELD),
    Engine("fullrank-advi", "full-rank ADVI", OnDensity(partial(fit, full_rank=True)), place=30, about=FULL_RANK),
]
