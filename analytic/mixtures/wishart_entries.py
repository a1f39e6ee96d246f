"""The marginal law of each entry of a Wishart matrix."""

import numpy as np
from scipy import special

from bayeszoo.analytic.core.laws import Gamma
from bayeszoo.analytic.core.tabulated import Tabulated
from bayeszoo.data.dataset import Array

SCORES = special.ndtri(0.95) / 32 * np.arange(-106, 107)  # the reported quantiles fall on knots


def entries(scale: Array, nu: float) -> Tabulated:
    """An entry is a U - b V, with U and V independent χ² and a, b = (√(W_ii W_jj) ± W_ij) / 2."""
    from scipy.interpolate import PchipInterpolator

    size = np.sqrt(np.outer(np.diag(scale), np.diag(scale)))
    correlation, square = np.clip(scale / size, -1, 1), Gamma(nu / 2, 0.5)
    nodes = np.linspace(-7.5, 7.5, 31 if nu > 50 else 601)  # with few degrees of freedom there is a cusp
    weights, v = special.softmax(-(nodes**2) / 2), square.quantile(special.ndtr(nodes))
    u = square.quantile(special.ndtr(np.linspace(-6, 6, 241)))
    values = np.empty((len(SCORES), *scale.shape))
    for i, j in zip(*np.triu_indices(len(scale)), strict=True):
        a, b = (1 + abs(correlation[i, j])) / 2, (1 - abs(correlation[i, j])) / 2
        grid = a * u - b * u[::-1]  # wider than the law itself
        below = square.cdf((grid[:, None] + b * v) / a) @ weights
        inside = (below > 1e-10) & (below < 1 - 1e-10)
        scores, first = np.unique(special.ndtri(below[inside]), return_index=True)
        knots = size[i, j] * PchipInterpolator(scores, grid[inside][first])(SCORES)
        values[:, i, j] = values[:, j, i] = knots if correlation[i, j] >= 0 else -knots[::-1]
    return Tabulated(SCORES, values, nu * scale, size * np.sqrt(nu * (1 + correlation**2)))
