"""Likelihood-ratio tests for a curve in a classifier's log odds.

A class says little about its own error, and a random place within its step drowns much of that. So these tests
use the classes themselves, and more rows than the other checks.
"""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy import special

from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.inference.suitability.residuals import FAINT, Finding, shapes

WAVES = (4, 16)
PRIOR_SD = 2.5  # of a term, in log odds. Without a prior, a few rows that it separates would pass for a curve


def curves(rows: Dataset, probabilities: Array, along: Mapping[str, Array]) -> Iterator[Finding]:
    """Each shape is added to the fitted log odds, less the part of it that is a plane in the inputs."""
    log_odds = np.clip(np.log(probabilities[:, 1] / probabilities[:, 0]), -30, 30)
    variances = special.expit(log_odds) * special.expit(-log_odds)
    root = np.sqrt(variances / variances.sum())[:, None]

    def unit(terms: Array, floor: float) -> Array:
        """The same span, orthonormal when each row counts by its variance."""
        _, sizes, axes = np.linalg.svd(root * terms, full_matrices=False)
        return terms @ axes[sizes > floor].T / sizes[sizes > floor]

    centred = rows.x[:, np.ptp(rows.x, axis=0) > 0]
    centred = centred - centred.mean(axis=0)
    plane = unit(np.column_stack([np.ones(len(rows)), centred / centred.std(axis=0)]), 1e-9)
    signs = 2 * rows.target - 1
    for terms, label in shapes(along, WAVES):
        curved = unit(terms - plane @ (plane.T @ (root**2 * terms)), 1e-7)
        yield _chance(signs * log_odds, signs[:, None] * curved, variances.sum()), label


def _chance(margins: Array, signed: Array, information: float) -> float:
    """The p-value of the gain in log likelihood. `information` is what the rows hold on each term's weight."""
    from scipy.optimize import minimize

    def loss(z: Array) -> tuple[float, Array]:
        w = z / np.sqrt(information + PRIOR_SD**-2)  # so that the curvature starts at one
        a = margins + signed @ w
        gradient = w / PRIOR_SD**2 - special.expit(-a) @ signed
        return w @ w / (2 * PRIOR_SD**2) - special.log_expit(a).sum(), gradient / np.sqrt(information + PRIOR_SD**-2)

    if not (terms := signed.shape[1]):
        return 1.0
    deviance = 2 * (loss(np.zeros(terms))[0] - minimize(loss, np.zeros(terms), jac=True, tol=1e-2).fun)
    return float(special.chdtrc(terms, deviance)) if deviance > FAINT**2 * information else 1.0
