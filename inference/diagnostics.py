"""ArviZ's diagnostics on plain arrays of shape (chain, draw, column), with every option spelled out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeszoo.data.dataset import Array


def _arviz() -> Any:
    from arviz_stats.base import array_stats

    return array_stats


@dataclass(frozen=True)
class Mixing:
    r_hat: Array
    ess_bulk: Array
    ess_tail: Array


def mixing(values: Array) -> Mixing:
    if values.shape[0] == 1:  # R-hat needs two
        half = values.shape[1] // 2
        values = values[0, : 2 * half].reshape(2, half, -1)
    stats, axes = _arviz(), {"chain_axis": 0, "draw_axis": 1}
    with np.errstate(all="ignore"):
        return Mixing(
            stats.rhat(values, method="rank", **axes),
            stats.ess(values, method="bulk", **axes),
            stats.ess(values, method="tail", prob=(0.05, 0.95), **axes),
        )


def ess_of_mean(values: Array) -> Array:
    """ArviZ's `ess(method="mean")`, for all columns at once: the judge needs it of hundreds."""
    from scipy import fft

    half = values.shape[1] // 2
    series = np.moveaxis(np.concatenate([values[:, :half], values[:, -half:]]), -1, 0).astype(float)
    means = series.mean(axis=2)
    length = fft.next_fast_len(2 * half, real=True)
    spectrum = fft.rfft(series - means[..., None], length)
    autocovariance = fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=1), length)[:, :half] / half
    within = autocovariance[:, :1] * half / (half - 1)
    with np.errstate(all="ignore"):
        rho = 1 - (within - autocovariance) / (autocovariance[:, :1] + means.var(axis=1, ddof=1)[:, None])
    rho[:, 0] = 1
    # Geyer's initial positive and monotone sequence, on the sums of neighbouring lags.
    pairs = rho[:, : 2 * ((half - 1) // 2)].reshape(len(rho), -1, 2)
    sums = pairs.sum(axis=2)
    sums[:, -1] = np.minimum(sums[:, -1], 0)
    last_even = np.maximum(pairs[np.arange(len(rho)), np.argmax(sums <= 0, axis=1), 0], 0)
    time = 2 * np.maximum(np.minimum.accumulate(sums, axis=1), 0).sum(axis=1) - 1 + last_even
    total = series[0].size if len(series) else 2
    return total / np.maximum(time, 1 / np.log10(total))


def energy_fraction(energy: Array) -> float:
    """The lowest E-BFMI of any chain."""
    return float(np.min(_arviz().bfmi(energy, chain_axis=0, draw_axis=1)))


def pareto_k(log_ratios: Array) -> float:
    """The shape of the importance ratios' tail. It is NaN when they are all the same, and have no tail."""
    finite = log_ratios[np.isfinite(log_ratios)]
    if len(finite) < 100 or np.ptp(finite) < 1e-3:
        return np.nan
    with np.errstate(all="ignore"):
        return float(
            _arviz().psislw(-finite, r_eff=1, axis=-1)[1]
        )  # it takes log likelihoods, and negates them
