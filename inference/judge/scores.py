"""Draws as normal scores, which are standard normal if the draws are right, however heavy the target's tails."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy import special

from bayeszoo.analytic.core.laws import Law, Normal, normal_scores
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference
from bayeszoo.analytic.core.tabulated import from_draws
from bayeszoo.data.dataset import Array
from bayeszoo.inference.estimate import Estimate

ROUNDING = 0.05  # sd, along a principal axis
REFERENCE_DRAWS = 40_000
REFERENCE_CELLS = 4_000_000  # fewer draws, where there are many quantities


@dataclass(frozen=True)
class NormalScores:
    values: Array  # (draws, columns)
    names: list[str]
    reference_ess: Array  # (columns,): infinite where the reference has no Monte Carlo error
    # The mean and the variance of the product of two columns, under the reference.
    product_mean: Array | float = 0.0
    product_variance: Array | float = 1.0


def scale(reference: Reference) -> Array:
    """Each element's reference sd or, where it has none, half its central 68% interval. NaN with no reference."""

    def of(name: str, quantity: Quantity) -> Array | float:
        if (law := quantity.law) is None:
            return np.nan
        return law.sd if np.isfinite(law.sd).all() else (law.quantile(0.8413) - law.quantile(0.1587)) / 2

    return reference.by_element(of)


def varying(reference: Reference) -> Array:
    """False for an element that the posterior fixes, such as the weight of a single component."""
    size = reference.by_element(lambda _, quantity: 0 if quantity.law is None else np.nan_to_num(quantity.law.mean))
    return ~((scale(reference) <= 4e-16 * np.abs(size)) | reference.by_element(lambda _, quantity: quantity.fixed))


def marginal(draws: Draws, reference: Reference) -> NormalScores:
    def of(name: str, quantity: Quantity) -> Array | float:
        return np.nan if quantity.law is None else _unrounded(quantity.law, draws[name])

    known = reference.by_element(lambda _, quantity: quantity.law is not None) & varying(reference)
    values = reference.by_element(of, lead=(len(next(iter(draws.values()))),))
    names = list(compress(reference.element_names(), known))
    return NormalScores(values[:, known], names, reference.by_element(lambda _, quantity: quantity.ess)[known])


def at_an_end(law: Law | None, x: Array) -> Array:
    """Which draws were rounded onto an end of the support, as a probability of 1 - 1e-20 must be."""
    if law is None or isinstance(law, Normal):
        return np.zeros(x.shape, dtype=bool)
    with np.errstate(all="ignore"):
        return (x == law.quantile(0.0)) | (x == law.quantile(1.0))


def _unrounded(law: Law, x: Array) -> Array:
    """Scores in which a draw at an end stands for a random one of those that round to it."""
    values, rounded = normal_scores(law, x), at_an_end(law, x)
    if not rounded.any():
        return values
    low, high = law.quantile(0.0), law.quantile(1.0)
    # The nearest draw that is not at the end shows the step of the rounding.
    low_step, high_step = (np.where(x == end, 1e-6, np.abs(x - end)).min(axis=0).clip(max=1e-6) for end in (low, high))
    with np.errstate(all="ignore"):
        below = law.cdf(np.maximum(low + low_step / 2, np.nextafter(low, np.inf)))
        above = 1 - law.cdf(np.minimum(high - high_step / 2, np.nextafter(high, -np.inf)))
    chances = np.random.default_rng(0).random(x.shape) * np.where(x == low, below, above)
    return np.where(rounded, np.where(x == low, 1, -1) * special.ndtri(np.maximum(chances, 1e-16)), values)


def blurred(estimate: Estimate, reference: Reference) -> bool:
    """Whether rounding has cost the draws so much that their narrow directions cannot be tested."""
    return estimate.figures.get("rounding_in_sd", 0) > ROUNDING or any(
        (at_an_end(quantity.law, estimate.draws[name]) & (quantity.law.sd > 0)).any()
        for name, quantity in reference.quantities.items()
        if quantity.law is not None
    )


def joint(draws: Draws, margins: NormalScores, reference: Reference) -> NormalScores | None:
    """Scores along the posterior's principal axes, where an error in a narrow direction has nowhere to hide."""
    if len(margins.names) < 2:
        return None
    if reference.whiten is not None:
        values = reference.whiten(draws)
        return NormalScores(values, _directions(values.shape[1]), np.full(values.shape[1], np.inf))
    if reference.draw is None:
        return None
    # The axes are learnt from one part of the reference's draws and measured on the rest, so that they are
    # not fitted to the noise that they are tested against.
    count = int(np.clip(REFERENCE_CELLS // len(margins.names), 8000, REFERENCE_DRAWS))
    truth = marginal(reference.canonical(reference.draw(np.random.default_rng(0), count)), reference).values
    # A simulated reference repeats its points, so they are parted by their last digits, and copies stay together.
    simulated = reference.grade == "simulated" or np.isfinite(reference.draw_ess)
    learning = (np.abs(truth).sum(axis=1) // 0.003 if simulated else np.arange(count) // (count / 5)) % 5 == 0
    variances, axes = np.linalg.eigh(np.cov(truth[learning].T))
    axes = axes[:, variances > 1e-6][:, ::-1]
    rotated = truth[~learning] @ axes
    law = from_draws(rotated)
    truth = normal_scores(law, rotated)
    ess = 1 / (1 / len(truth) + (1 / (0.8 * min(margins.reference_ess.min(), reference.draw_ess)) if simulated else 0))
    mean = truth.T @ truth / len(truth)
    variance = (truth**2).T @ truth**2 / len(truth) - mean**2
    values = normal_scores(law, margins.values @ axes)
    return NormalScores(values, _directions(axes.shape[1]), np.full(axes.shape[1], ess), mean, variance)


def _directions(count: int) -> list[str]:
    names = [f"principal axis {index + 1} of {count}" for index in range(count)]
    return [*names[:-1], f"{names[-1]} (the narrowest)"] if count > 1 else names
