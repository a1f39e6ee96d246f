"""Other choices of functions, precisions and noise that the rows allow, by Gibbs sampling.

Maximum evidence keeps every function that fits the rows even a little, and among many candidates some fit the noise.
Here the choice has a prior: a geometric one on the number of functions, the same for all sets of one size, a wide
log-normal on each one's size, and a flat one on the sd of the noise.
"""

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.relevance.regression import Candidates, SparseFit
from bayeszoo.analytic.relevance.sequential import ALIGNED, share
from bayeszoo.data.dataset import Array

ONE_MORE = 0.9  # the prior odds of one more function
SIZE, SIZE_WIDTH = 1 / 3, 1.5  # a function's typical size as a share of the targets', and the sd of its logarithm


def warmed(pool: Candidates, alpha: Array, rng: Generator) -> SparseFit:
    """A state with these precisions. Its noise falls from above, since a chain is slow to leave a perfect fit."""
    fit = pool.at(alpha, pool.start().beta)
    for _ in range(10):
        fit = _noise_drawn(pool, fit, rng)
    return fit


def advanced(pool: Candidates, fit: SparseFit, rng: Generator, steps: int) -> SparseFit:
    for step in range(steps):
        fit = _function_drawn(pool, fit, rng)
        if step % 3 == 0:
            fit = _noise_drawn(pool, fit, rng)
    return fit


def _noise_drawn(pool: Candidates, fit: SparseFit, rng: Generator) -> SparseFit:
    """Given a draw of the weights."""
    if pool.beta is not None:
        return fit
    w = fit.mean + rng.standard_normal(len(fit.mean)) @ fit.inverse
    squares = np.sum((pool.targets - w @ pool.functions[fit.kept]) ** 2)
    return pool.at(fit.alpha, min(2 * rng.gamma(max(pool.rows - 1, 1) / 2) / squares, pool.highest_beta))


def _function_drawn(pool: Candidates, fit: SparseFit, rng: Generator) -> SparseFit:
    """Empties one function's place, or a new one, and fills it with any candidate or none, each by its evidence."""
    usable = pool.free & (pool.squares > 0)
    kept = fit.kept[usable[fit.kept]]
    offered = pool.squares / pool.rows / (SIZE * pool.size * rng.lognormal(0, SIZE_WIDTH, len(usable))) ** 2
    before, place = fit, rng.integers(len(kept) + 1)
    if place < len(kept):
        fit = pool.without(fit, kept[place])
    s, q = pool.factors(fit)
    out = usable & np.isinf(fit.alpha)
    count, left = int(usable.sum() - out.sum()), max(int(out.sum()), 1)
    out &= s > ALIGNED * fit.beta * pool.squares
    if place < len(kept) and out[own := kept[place]]:  # Metropolis, between its old precision and the one offered
        old, new = share(np.array([before.alpha[own], offered[own]]), s[own], q[own])
        offered[own] = offered[own] if new > old - rng.exponential() else before.alpha[own]
    # The prior odds of a set with one more, times the odds of picking its place again.
    odds = ONE_MORE * (count + 1) / left * (count + 1) / (count + 2)
    log_odds = np.full(len(out) + 1, -np.inf)
    log_odds[:-1][out] = share(offered[out], s[out], q[out]) + np.log(odds)
    log_odds[-1] = 0.0 if len(fit.kept) else -1e300  # with no intercept, something must stay
    if (chosen := np.argmax(log_odds + rng.gumbel(size=len(log_odds)))) == len(out):
        return fit
    return pool.at(np.where(np.arange(len(out)) == chosen, offered, fit.alpha), fit.beta)
