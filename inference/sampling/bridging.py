"""The ratio of two partition functions, from draws of both (Meng and Wong's optimal bridge)."""

import numpy as np

from bayeszoo.data.dataset import Array
from bayeszoo.inference.sampling.many_columns import ess_of_mean
from bayeszoo.inference.sampling.weights import effective, log_mean, log_mean_error

MAX_STEPS = 1000
TOLERANCE = 1e-8


def bridge(at_posterior: Array, at_proposal: Array) -> tuple[list[float], float, float]:
    """From ln p̃/q at (chain, draw) draws of the posterior, and at independent draws of the normalised q.

    Returns ln Z after each step, its standard error, and the ESS of the bridge's thinner side.
    """
    shift = float(np.median(at_posterior))
    own, other = at_posterior - shift, at_proposal - shift
    log_odds, steps = np.log(_ess(own) / len(other)), [0.0]
    for _ in range(MAX_STEPS):
        above = other - steps[-1] - np.logaddexp(other - steps[-1] + log_odds, 0)
        below = -np.logaddexp(own - steps[-1] + log_odds, 0)
        steps.append(steps[-1] + log_mean(above) - log_mean(below.ravel()))
        if not abs(steps[-1] - steps[-2]) > TOLERANCE:
            break
    share = _ess(np.exp(below - below.max())) / below.size
    error = np.sqrt(log_mean_error(above) ** 2 + log_mean_error(below.ravel()) ** 2 / share)
    return ([shift + step for step in steps], float(error), min(effective(above), share * effective(below.ravel())))


def _ess(values: Array) -> float:
    return float(np.fmin(ess_of_mean(values[..., None])[0], values.size))
