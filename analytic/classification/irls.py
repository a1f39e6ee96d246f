"""Logistic weights by iterative reweighted least squares (PRML 4.3.3), with a prior or none.

`signed` is the design matrix with the rows of class 0 negated, so a row's likelihood is σ(signed_n · w).
"""

import numpy as np
from scipy import linalg, special

from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.analytic.regression.linear import root_given
from bayeszoo.data.dataset import Array

AT_REST = 1e-8  # the most that a step moves any activation


def solved(root: Array, vector: Array) -> Array:
    return linalg.cho_solve((root, False), vector, check_finite=False)


def log_posterior(signed: Array, alpha: Array, w: Array, m0: Array | float = 0.0) -> float:
    """Up to the prior's constant, (4.142)."""
    return float(special.log_expit(signed @ w).sum() - alpha @ (w - m0) ** 2 / 2)


def newton_step(signed: Array, alpha: Array, w: Array, m0: Array | float = 0.0) -> Gaussian:
    """(4.99), halved while it goes downhill; with the curvature (4.143) where it began."""
    a = signed @ w
    root = root_given(signed, special.expit(a) * special.expit(-a), alpha)
    step, before = solved(root, special.expit(-a) @ signed - alpha * (w - m0)), log_posterior(signed, alpha, w, m0)
    for _ in range(60):
        if log_posterior(signed, alpha, w + step, m0) >= before - 1e-13 * abs(before):
            break
        step = step / 2
    return Gaussian(w + step, root)


def maximise(
    signed: Array, alpha: Array, start: Array | None = None, steps: int = 500, m0: Array | float = 0.0
) -> tuple[Gaussian, bool]:
    """The Laplace approximation (4.144), and whether the steps came to rest."""
    w = np.zeros(len(alpha)) if start is None else start
    for _ in range(steps):
        before, laplace = w, newton_step(signed, alpha, w, m0)
        w = laplace.mean
        if np.abs(signed @ (w - before)).max() < AT_REST:
            return laplace, True
    return laplace, False


def laplace_evidence(signed: Array, alpha: Array, laplace: Gaussian) -> float:
    """(4.137)."""
    return log_posterior(signed, alpha, laplace.mean) + float(np.log(alpha).sum()) / 2 - laplace.half_log_det


def separable(signed: Array) -> bool:
    """Whether a plane has no row on its wrong side and some on its right. The columns must be independent."""
    try:
        if maximise(signed, np.zeros(signed.shape[1]), steps=25)[1]:
            return False
    except np.linalg.LinAlgError:
        pass
    from scipy.optimize import linprog

    rows = np.unique(signed, axis=0)
    best = linprog(-rows.sum(axis=0), A_ub=-rows, b_ub=np.zeros(len(rows)), bounds=(-1, 1))
    return bool(best.success and (rows @ best.x).max() > 1e-6)
