"""The Gaussian that `whitening.py` works from: the likelihood's second-order expansion about a rough fit.

Its vector has the effects, the most numerous first since that keeps its factor sparse, and then the weights.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from bayeszoo.data.dataset import Array
from bayeszoo.data.design.groups import GroupDesign
from bayeszoo.data.design.terms import Terms, offset_of
from bayeszoo.models.core.sparse_cholesky import Pattern, pattern_of

# From the linear predictor, each row's derivative of the log likelihood and its Fisher information.
type Working = Callable[[Array], tuple[Array, Array]]

PILOT_STEPS, LONGEST_STEP = 50, 2.0  # the step is in the linear predictor
PRODUCTS, PRODUCTS_A_ROW = 200_000, 100  # of one factorisation: past them, more leapfrog steps would cost less


def expansion(terms: Terms, working: Working, linear: bool) -> dict[str, Array]:
    """What `Whitened` needs. Matrices are given by their entries, in the pattern of the factor."""
    groups, data = terms.groups, terms.data
    by_size = sorted(groups.effects, key=lambda own: own.start - own.stop)
    order = np.concatenate([np.arange(own.start, own.stop) for own in by_size])
    design = sparse.hstack([groups.matrix[:, order], terms.design.features(data.x)], format="csr")
    effects, size = len(order), design.shape[1]
    sd, level = (np.append(each[order], np.full(size - effects, -1)) for each in _owners(groups))

    center, scale = np.array([prior.arguments[-2:] for prior in terms.in_force["w"]]).T
    mean, precision = np.pad(center, (effects, 0)), np.pad(scale**-2.0, (effects, 0))
    offset, weights = offset_of(data), data.weighted[1]
    if linear:  # the noise is not known yet, so the pilot's prior is a small share of a row
        loose = 1e-3 * (design**2).T @ (weights * working(offset)[1]) / len(data) + 1e-12 * precision + 1e-300
    else:
        loose = np.where(sd < 0, precision, np.mean(groups.x**2, axis=0)[sd] + 1e-12)
    pilot = _pilot(design, offset, weights, working, mean, loose, linear)
    score, information = (weights * each for each in working(offset + design @ pilot))

    in_level = sparse.csr_array((np.ones(effects), (np.arange(effects), level[:effects])), (size, size))
    pattern, kept = _affordable(design, in_level, [own.stop - own.start for own in by_size])
    rows, columns = pattern.rows, np.repeat(np.arange(size), np.diff(pattern.starts))
    entries = (design.T @ (design * information[:, None])).tocsr()[rows, columns] * (kept[rows] == kept[columns])
    lower = sparse.csr_array((entries, (rows, columns)), (size, size))
    origin = np.where(sd < 0, pilot, 0)  # weights are measured from it, so that large ones cancel no digits
    together = (level[rows] == level[columns]) & (columns < effects)
    return (
        pattern._asdict()
        | {
            "information": entries,
            "pull": (lower + sparse.tril(lower, -1).T) @ (pilot - origin) + design.T @ score,
            "prior": np.where(rows == columns, precision[columns], 0),
            "prior_pull": precision * (mean - origin),
            "together": together.astype(float),  # whether an entry joins two effects of one level
            "cells": together * (sd[rows] * len(groups.sd_names) + sd[columns]),  # and its place in their precision
            "origin": origin[effects:],
            "order": order,
            "places": np.argsort(order),
            "effect_starts": pattern.starts[: effects + 1],
            "effect_diagonal": pattern.starts[:effects],
            "weight_diagonal": pattern.starts[effects:-1],
            "no_effects": np.zeros(effects),
        }
    )


def _owners(groups: GroupDesign) -> tuple[Array, Array]:
    """For each effect, its sd and a number for its level."""
    sds = [np.tile(np.r_[own], len(group.levels)) for group, own in zip(groups.groups, groups.sds, strict=True)]
    starts_level = [each == each[0] for each in sds]
    return np.concatenate(sds), np.cumsum(np.concatenate(starts_level)) - 1


def _pilot(
    design: sparse.csr_array, offset: Array, weights: Array, working: Working, mean: Array, loose: Array, linear: bool
) -> Array:
    """A rough mode, by Fisher scoring under a loose prior."""
    point, squares = mean, design**2
    for _ in range(PILOT_STEPS):
        score, information = (weights * each for each in working(offset + design @ point))
        hessian = design.T @ (design * information[:, None]) + sparse.diags_array(loose)
        jacobi = sparse.diags_array(1 / (squares.T @ information + loose))
        step = cg(hessian, design.T @ score - loose * (point - mean), M=jacobi, rtol=1e-8, maxiter=200)[0]
        if linear or (change := np.abs(design @ step).max()) < 0.02:
            return point + step
        point = point + step * min(1, LONGEST_STEP / change)
    return point


def _affordable(design: sparse.csr_array, same_level: sparse.csr_array, sizes: list[int]) -> tuple[Pattern, Array]:
    """L's pattern, and a label for each unknown. Those with different labels are taken to be independent."""
    weights = design.shape[1] - sum(sizes)
    owner = np.repeat(np.arange(len(sizes) + 1), [*sizes, weights])
    present = (design != 0).astype(float)
    joined = (present.T @ present + same_level @ same_level.T).tocoo()
    most = PRODUCTS + design.shape[0] * (PRODUCTS_A_ROW + 4 * weights)
    for kept, limit in ((0 * owner, most), (owner % len(sizes), most), (owner, np.inf)):
        inside = kept[joined.row] == kept[joined.col]
        matrix = sparse.coo_array((joined.data[inside], (joined.row[inside], joined.col[inside])), joined.shape)
        if pattern := pattern_of(matrix, limit):
            return pattern, kept
    raise AssertionError("the last has no limit")
