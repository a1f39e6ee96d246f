"""The logistic sigmoid: sums of its log, and its average over a Gaussian."""

import numpy as np
from scipy import special

from bayeszoo.analytic.core.laws import LOG_2PI
from bayeszoo.data.dataset import Array

# σ(a) is exactly the average of Φ(a/s) where s/2 follows Kolmogorov's law. The rule is even in ln s.
_WIDTHS = np.exp(np.arange(-0.85, 2.35, 0.11))
_TERMS = np.arange(1, 40)[:, None] ** 2 * _WIDTHS**2
_LOG_SHARES = special.log_softmax(np.log((-1.0) ** np.arange(len(_TERMS)) @ (_TERMS * np.exp(-_TERMS / 2))))


def log_average(mean: Array, variance: Array) -> tuple[Array, Array, Array]:
    """ln ∫σ(a) N(a|mean, variance) da, (4.151), with its derivative and minus its second derivative in the mean."""
    # σ(a) = exp(a) σ(-a) reflects the far left tail to where the rule keeps its relative accuracy.
    left = mean < -variance / 2
    spread = np.sqrt(np.asarray(variance)[..., None] + _WIDTHS**2)
    z = np.where(left, -mean - variance, mean)[..., None] / spread
    value = np.logaddexp.reduce(_LOG_SHARES + special.log_ndtr(z), axis=-1)
    gradients = np.exp(_LOG_SHARES - (z**2 + LOG_2PI) / 2 - value[..., None]) / spread
    gradient = gradients.sum(axis=-1)
    curvature = gradient**2 + np.sum(gradients * z / spread, axis=-1)
    return value + left * (mean + variance / 2), np.where(left, 1 - gradient, gradient), np.maximum(curvature, 0)


def log_and_gradient(a: Array) -> tuple[Array, Array]:
    """ln σ(a) and its derivative σ(-a), from one exponential."""
    small = np.exp(-np.minimum(np.abs(a), 40))
    return np.minimum(a, 0) - np.log(1 + small), np.where(a > 0, small, 1) / (1 + small)


def log_likelihoods(signed: Array, w: Array) -> Array:
    """Σ_n ln σ(signed_n · w) for each row of `w`, in blocks that stay in the processor's cache."""
    total = np.zeros(len(w))
    for first in range(0, len(w), 256):
        some = slice(first, first + 256)
        for start in range(0, len(signed), 256):
            a = signed[start : start + 256] @ w[some].T
            total[some] += np.minimum(a, 0).sum(axis=0)  # ln σ(a) = min(a, 0) - ln(1 + exp(-|a|))
            np.exp(np.maximum(-np.abs(a, out=a), -40, out=a), out=a)
            a += 1
            total[some] -= np.log(a.prod(axis=0))  # one log for the block, since no factor exceeds 2
    return total
