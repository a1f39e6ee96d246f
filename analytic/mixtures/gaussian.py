"""Gaussian components, and the Normal-Wishart law of their parameters (PRML 2.157, 10.59-63)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from scipy.special import digamma, gammaln

from bayeszoo.analytic.core.algorithms import BreakdownError
from bayeszoo.analytic.core.laws import LOG_2PI, Law, StudentT
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.analytic.mixtures.moments import TINY, ComponentMoments, outer
from bayeszoo.data.dataset import Array

ROUNDING = 16 * np.finfo(float).eps
MANY = 256  # matrices
WELL_CONDITIONED = 1e5  # the size of terms whose cancellation in a log density costs nothing that matters


def cholesky(matrices: Array) -> Array:
    """NaN for any that is not positive definite, as in a broken sampler's draws."""
    try:
        return np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        return np.stack([cholesky(one) for one in matrices]) if matrices.ndim > 2 else matrices * np.nan


def diagonal(matrices: Array) -> Array:
    return np.diagonal(matrices, axis1=-2, axis2=-1)


def log_det(triangles: Array) -> Array:
    return np.log(np.abs(diagonal(triangles))).sum(axis=-1)


def upper_inverse(triangles: Array) -> Array:
    """Of upper-triangular matrices. For many, back-substitution in all at once is quicker than LAPACK on each."""
    d = triangles.shape[-1]
    if triangles.size <= MANY * d**2:  # which includes matrices with no rows
        return np.linalg.inv(triangles)
    found = np.array(triangles, order="C").reshape(-1, d, d)
    for start in range(0, len(found), MANY):
        part = found[start : start + MANY].transpose(1, 2, 0).copy()
        for i in reversed(range(d)):  # in place
            part[i, i] = 1 / part[i, i]
            part[i, i + 1 :] = -part[i, i] * np.einsum("jn,jkn->kn", part[i, i + 1 :], part[i + 1 :, i + 1 :])
        found[start : start + MANY] = part.transpose(2, 0, 1)
    return found.reshape(triangles.shape)


def inverse(matrices: Array) -> Array:
    """Of positive-definite matrices, however unlike the units of their columns."""
    root = upper_inverse(cholesky(matrices).mT)
    return root @ root.mT


@dataclass(frozen=True)
class Gaussians:
    """With precision rootᵀ root. Given `dof`, they are Student's t (2.162)."""

    mean: Array
    root: Array
    log_constant: Array  # the log density at the mean
    dof: Array | None = None

    def log_densities(self, x: Array) -> Array:
        white = self.root @ (np.ascontiguousarray(x.mT)[..., None, :, :] - self.mean[..., None])
        squares = np.einsum("...dn,...dn->...n", white, white)
        if self.dof is not None:
            squares = (self.dof[..., None] + x.shape[-1]) * np.log1p(squares / self.dof[..., None])
        return self.log_constant[..., None] - squares / 2

    def total(self, moments: ComponentMoments) -> Array:
        gaps = np.einsum("...ij,...j->...i", self.root, moments.mean - self.mean)
        spread = np.einsum("...ij,...ij->...", self.root.mT @ self.root, moments.scatter)
        return moments.size * (self.log_constant - np.sum(gaps**2, axis=-1) / 2) - spread / 2

    def draw(self, rng: Generator, chosen: Array) -> Array:
        noise = rng.standard_normal((*chosen.shape, self.mean.shape[-1]))
        if self.dof is not None:
            dof = np.take_along_axis(self.dof, chosen, axis=-1)[..., None]
            noise *= np.sqrt(dof / rng.chisquare(dof))
        rows, colour = np.empty_like(noise), np.linalg.inv(self.root).mT
        for k in np.unique(chosen):
            rows[chosen == k] = (self.mean[..., k, None, :] + noise @ colour[..., k, :, :])[chosen == k]
        return rows


@dataclass(frozen=True)
class NormalWisharts:
    """The `Conjugate` law of Gaussian components: one, or one for each along the leading axes."""

    mean: Array
    beta: Array
    root: Array  # upper triangular, with rootᵀ root = W⁻¹
    nu: Array

    scatters: ClassVar[bool] = True

    @property
    def columns(self) -> int:
        return self.mean.shape[-1]

    @property
    def free_parameters(self) -> int:
        return self.columns * (self.columns + 3) // 2

    @cached_property
    def scale_root(self) -> Array:
        """Lower triangular, with scale_rootᵀ scale_root = W."""
        return upper_inverse(self.root).mT

    @cached_property
    def _halves(self) -> Array:
        return (self.nu[..., None] - np.arange(self.columns)) / 2

    @cached_property
    def log_normaliser(self) -> Array:
        """(B.79), and the Gaussian's."""
        d = self.columns
        gammas = gammaln(self._halves).sum(axis=-1) + d * (d - 1) / 4 * np.log(np.pi)
        return gammas + self.nu * (d / 2 * np.log(2) - log_det(self.root)) + d / 2 * (LOG_2PI - np.log(self.beta))

    def after(self, moments: ComponentMoments) -> "NormalWisharts":
        beta, gap = self.beta + moments.size, moments.mean - self.mean
        share = (self.beta / beta)[..., None]
        mean = np.where(share < 0.5, moments.mean - share * gap, self.mean + (1 - share) * gap)  # (10.61)
        scatter, pull = self.root.mT @ self.root + moments.scatter, np.sqrt(share * moments.size[..., None]) * gap
        if np.all(pull**2 <= 10 * diagonal(scatter)):
            root = cholesky(scatter + outer(pull, pull)).mT  # (10.62)
        else:  # By QR, since a prior mean far from the rows would round away their scatter in that sum.
            root = np.linalg.qr(np.concatenate([pull[..., None, :], cholesky(scatter).mT], axis=-2), mode="r")
        return NormalWisharts(mean, beta, root, self.nu + moments.size)

    def log_marginal(self, moments: ComponentMoments) -> Array:
        gain = self.after(moments).log_normaliser - self.log_normaliser
        return gain - moments.size * self.columns / 2 * LOG_2PI

    def logpdf(self, theta: Draws) -> Array:
        factor = cholesky(theta["precision"])
        product = partial(np.einsum, optimize=self.root.ndim > 3)  # by BLAS, where many laws each meet every draw
        gaps, scatter = product("...i,...ij->...j", theta["mu"] - self.mean, factor), self.root.mT @ self.root
        if np.all(product("...i,...i->...", diagonal(scatter), diagonal(theta["precision"])) < WELL_CONDITIONED):
            trace = product("...ij,...ij->...", scatter, theta["precision"])
        else:
            trace = np.sum(product("...ij,...jk->...ik", self.root, factor) ** 2, axis=(-2, -1))
        squares = trace + self.beta * np.einsum("...j,...j->...", gaps, gaps)
        return (self.nu - self.columns) * log_det(factor) - squares / 2 - self.log_normaliser

    def draw(self, rng: Generator, *size: int) -> Draws:
        """One from each law, or so many along a new first axis."""
        shape = (*size, *self.mean.shape)
        bartlett = np.triu(rng.standard_normal((*shape, self.columns)), 1)
        np.einsum("...ii->...i", bartlett)[...] = np.sqrt(np.maximum(2 * rng.gamma(self._halves, size=shape), TINY))
        factor = bartlett @ self.scale_root
        noise = upper_inverse(bartlett) @ rng.standard_normal((*shape, 1))
        mu = self.mean + (self.root.mT @ noise)[..., 0] / np.sqrt(self.beta)[..., None]
        return {"mu": mu, "precision": factor.mT @ factor}

    def mode(self) -> Draws:
        scale = self.scale_root.mT @ self.scale_root
        return {"mu": self.mean, "precision": (self.nu - self.columns)[..., None, None] * scale}

    def unbounded(self) -> str:
        if np.all(self.nu > self.columns):
            return ""
        return "The density is greatest at a singular precision. Set nu0 above the number of columns."

    no_mode = unbounded

    @property
    def dof(self) -> Array:
        return self.nu + 1 - self.columns

    def marginals(self) -> Mapping[str, Law]:
        variance = np.sum(self.root**2, axis=-2) / (self.beta * self.dof)[..., None]
        return {"mu": StudentT(self.dof[..., None], self.mean, np.sqrt(variance))}

    def derived_moments(self) -> Mapping[str, tuple[Array, Array]]:
        """Of the inverse Wishart."""
        scatter, dof = self.root.mT @ self.root, self.dof[..., None, None]
        for_mean, for_sd = (np.where(dof > least, dof - least, np.nan) for least in (2, 4))
        squares = dof * scatter**2 + for_mean * outer(diagonal(scatter), diagonal(scatter))
        return {"covariance": (scatter / for_mean, np.sqrt(squares / ((dof - 1) * for_sd)) / for_mean)}

    def moments_that_exist(self) -> Mapping[str, int]:
        dof = float(self.dof.min())
        return {"mu": (dof > 1) + (dof > 2), "covariance": (dof > 2) + (dof > 4)}

    def predictive(self) -> Gaussians:
        d, dof = self.columns, self.dof
        root = np.sqrt(dof * self.beta / (1 + self.beta))[..., None, None] * self.scale_root  # (10.82)
        log_constant = gammaln((dof + d) / 2) - gammaln(dof / 2) + log_det(root) - d / 2 * np.log(np.pi * dof)
        return Gaussians(self.mean, root, log_constant, dof)

    def expected(self) -> Gaussians:
        d = self.columns
        of_log_det = digamma(self._halves).sum(axis=-1) + d * np.log(2) - 2 * log_det(self.root)  # (10.65)
        root = np.sqrt(self.nu)[..., None, None] * self.scale_root
        return Gaussians(self.mean, root, (of_log_det - d / self.beta - d * LOG_2PI) / 2)  # (10.64)

    def collapsed_sweeps(self, *arguments: Any) -> ComponentMoments:
        from bayeszoo.analytic.mixtures.collapsed import gaussian_sweeps

        root = np.array(self.root * np.sign(diagonal(self.root))[:, None], order="C")
        return ComponentMoments(*gaussian_sweeps(*arguments, self.mean, float(self.beta), root, float(self.nu)))

    def components(self, theta: Draws) -> Gaussians:
        root = cholesky(theta["precision"]).mT
        return Gaussians(theta["mu"], root, log_det(root) - self.columns / 2 * LOG_2PI)

    def maximum_likelihood(self, moments: ComponentMoments) -> Draws:
        """(9.24-25). A variance has collapsed when rounding is all that is left of it, in any units."""
        covariance = moments.scatter / np.maximum(moments.size, TINY)[..., None, None]
        floor = ROUNDING * (ROUNDING * moments.mean**2 + 1000 * diagonal(covariance))
        if not (sound := np.all(diagonal(cholesky(covariance)) ** 2 > floor, axis=-1)).all():
            size, mean, _ = moments.at(np.argmin(sound))
            if size < 0.5:
                raise BreakdownError("A component lost all its rows. Try fewer components.")
            raise BreakdownError(
                f"A component collapsed onto {size:.0f} of the rows, near "
                f"({', '.join(f'{value:.4g}' for value in mean)}): its covariance became singular and the "
                "likelihood infinite (PRML figure 9.7). A prior prevents that: try vb, or em.objective=map."
            )
        return {"mu": moments.mean, "precision": inverse(covariance)}

    def completed(self, theta: Draws) -> Draws:
        precision = theta["precision"] if "precision" in theta else inverse(theta["covariance"])
        covariance = theta["covariance"] if "covariance" in theta else inverse(precision)
        return {"mu": theta["mu"], "precision": precision, "covariance": covariance}
