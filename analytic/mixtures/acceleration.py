"""Squared extrapolation of EM's steps (SQUAREM, by Varadhan and Roland).

Where components overlap, EM creeps along a ridge for thousands of steps. Two steps show the ridge and the rate, and a
leap along it is kept only if it does better than they did, so the objective still never falls.
"""

from contextlib import suppress

import numpy as np

from bayeszoo.analytic.core.algorithms import BreakdownError
from bayeszoo.analytic.mixtures.gaussian import diagonal
from bayeszoo.analytic.mixtures.moments import ComponentMoments
from bayeszoo.analytic.mixtures.steps import Step
from bayeszoo.data.dataset import Array

TRIES = 3  # leaps, each a quarter as long as the last


def extrapolated(step: Step, start: ComponentMoments) -> tuple[ComponentMoments, float]:
    """What `step` would give from further along its way."""
    first = step(start)[0]
    second, objective = step(first)
    change = [b - a for a, b in zip(start, first, strict=True)]
    turn = [c - 2 * b + a for a, b, c in zip(start, first, second, strict=True)]
    length = _norm(change, start) / max(_norm(turn, start), 1e-30)
    for reach in length / 4.0 ** np.arange(TRIES):
        leap = ComponentMoments(
            *(a + 2 * reach * r + reach**2 * v for a, r, v in zip(start, change, turn, strict=True))
        )
        if reach > 1 and _possible(leap):
            with suppress(BreakdownError, np.linalg.LinAlgError), np.errstate(all="ignore"):
                if (found := step(leap))[1] >= objective:
                    return found
    return second, objective


def _norm(change: list[Array], at: ComponentMoments) -> float:
    """Of a change in the sizes and the means, in standard errors, so that no column's units matter."""
    size = np.maximum(at.size, 1)
    variance = diagonal(at.scatter) / size[:, None] if at.scatter.size else np.ones(at.mean.shape)
    varies = variance > 1e-20 * at.mean**2
    means = np.divide(size[:, None] * change[1] ** 2, variance, out=np.zeros(at.mean.shape), where=varies)
    return float(np.sqrt(np.sum(change[0] ** 2 / size) + means.sum()))


def _possible(moments: ComponentMoments) -> bool:
    """Binary columns have no scatter, and means in [0, 1]. The step itself refuses a scatter that is impossible."""
    in_range = moments.scatter.size or np.all((moments.mean >= 0) & (moments.mean <= 1))
    return bool(in_range and np.all(moments.size >= 0))
