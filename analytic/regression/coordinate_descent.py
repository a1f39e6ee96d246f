"""The lasso's mode (PRML 3.29), by coordinate descent with soft thresholds."""

import numpy as np

from bayeszoo.data.dataset import Array

MAX_SWEEPS = 2000


def lasso_mode(gram: Array, pull: Array, rates: Array) -> Array | None:
    """The x that maximises pullᵀx - xᵀ gram x / 2 - ratesᵀ|x|. None if the sweeps do not come to rest."""
    x = np.zeros(len(pull))
    for _ in range(MAX_SWEEPS):
        gradient = pull - gram @ x
        for j in np.flatnonzero((x != 0) | (np.abs(gradient) > rates)):
            own = pull[j] - gram[j] @ x + gram[j, j] * x[j]
            x[j] = np.sign(own) * max(abs(own) - rates[j], 0) / gram[j, j]
        x = _along_face(gram, pull, rates, x)
        gradient = pull - gram @ x
        excess = np.where(x != 0, np.abs(gradient - rates * np.sign(x)), np.abs(gradient) - rates)
        if np.all(excess <= 1e-9 * rates + 1e-13 * (np.abs(gram) @ np.abs(x) + np.sqrt(np.diag(gram)))):
            return x
    return None


def _along_face(gram: Array, pull: Array, rates: Array, x: Array) -> Array:
    """Towards the best point with the same signs, stopping at zeros. Sweeps alone crawl when columns are alike."""
    while (on := np.flatnonzero(x)).size:
        face, signs = gram[np.ix_(on, on)], np.sign(x[on]) * (rates[on] > 0)
        step = np.linalg.solve(face + 1e-12 * np.diag(np.diag(face)), pull[on] - rates[on] * signs - face @ x[on])
        with np.errstate(divide="ignore"):
            room = np.where(step * signs < 0, -x[on] / step, np.inf)
        x[on] += min(room.min(), 1) * step
        if room.min() > 1:
            break
        x[on[np.argmin(room)]] = 0
    return x
