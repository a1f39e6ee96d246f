"""The named priors on a positive scale."""

import numpy as np
from numpy.random import Generator
from scipy import special

from bayeszoo.analytic.core.laws import Gamma, Normal
from bayeszoo.data.dataset import Array
from bayeszoo.data.design.kernels import ABOUT, Prior


def _standard(prior: Prior) -> tuple[str, Array, Array]:
    """The family and two arguments, with the special cases of a gamma and a log-normal spelled out."""
    first, last = np.asarray(prior.arguments[0]), np.asarray(prior.arguments[-1])
    if prior.family == ABOUT:
        return "log_normal", np.log(first), np.ones_like(first)
    if prior.family == "exponential":
        return "gamma", np.ones_like(first), first
    return prior.family, first, last


def logpdf(prior: Prior, x: Array) -> Array:
    family, a, b = _standard(prior)
    match family:
        case "gamma":
            return Gamma(a, b).logpdf(x)
        case "inverse_gamma":
            return Gamma(a, b).logpdf(1 / x) - 2 * np.log(x)
        case "log_normal":
            return Normal(a, b).logpdf(np.log(x)) - np.log(x)
        case "half_normal":
            return np.log(2) + Normal(0.0, a).logpdf(x)
    return np.log(2 / (np.pi * a)) - np.log1p((x / a) ** 2)


def gradient(prior: Prior, x: Array) -> Array:
    """Of `logpdf`, against ln x."""
    family, a, b = _standard(prior)
    match family:
        case "gamma":
            return a - 1 - b * x
        case "inverse_gamma":
            return b / x - a - 1
        case "log_normal":
            return (a - np.log(x)) / b**2 - 1
        case "half_normal":
            return -((x / a) ** 2)
    return -2 / (1 + (a / x) ** 2)


def draw(prior: Prior, rng: Generator, size: int) -> Array:
    family, a, b = _standard(prior)
    p = rng.random((size, *a.shape))
    match family:
        case "gamma":
            return Gamma(a, b).quantile(p)
        case "inverse_gamma":
            return 1 / Gamma(a, b).quantile(p)
        case "log_normal":
            return np.exp(Normal(a, b).quantile(p))
        case "half_normal":
            return np.sqrt(2) * a * special.erfinv(p)
    return a * np.tan(np.pi * p / 2)


def tail_index(prior: Prior) -> Array:
    """Only moments of a lower order than this exist."""
    family, a, _ = _standard(prior)
    return a if family == "inverse_gamma" else np.full(a.shape, 1.0 if family == "half_cauchy" else np.inf)


def unbounded_at_zero(prior: Prior) -> bool:
    family, a, _ = _standard(prior)
    return family == "gamma" and bool(np.any(a < 1))
