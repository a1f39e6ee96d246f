"""Coordinates in which weights and group effects are close to standard normal, whatever the groups' sds.

Centred effects make a funnel when groups are small, and non-centred ones when they are large. Given the scales, a
Gaussian with precision L Lᵀ and mean L⁻ᵀ a is near their posterior, so the sampler moves z = Lᵀ v - a. With Gaussian
noise that is exact. It is only a change of variables: a poor Gaussian slows a sampler, and does not change the model.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from scipy import sparse
from scipy.sparse.linalg import cg

from bayeszoo.data.dataset import Array
from bayeszoo.data.design.terms import Terms, offset_of
from bayeszoo.models.core.declare import Tensor
from bayeszoo.models.core.sparse_cholesky import Factor, Pattern, pattern_of

# From the linear predictor, each row's derivative of the log likelihood and its Fisher information.
type Working = Callable[[Array], tuple[Array, Array]]

PILOT_STEPS, LONGEST_STEP = 50, 2.0  # the step is in the linear predictor
PRODUCTS, PRODUCTS_A_ROW = 200_000, 100  # of one factorisation: past them, more leapfrog steps would cost less


class Approximation:
    """That Gaussian. Its vector has the effects, the most numerous first since that keeps L sparse, and then w."""

    def __init__(self, terms: Terms, working: Working, linear: bool) -> None:
        groups, data = terms.groups, terms.data
        by_size = sorted(groups.effects, key=lambda own: own.start - own.stop)
        order = np.concatenate([np.arange(own.start, own.stop) for own in by_size])
        design = sparse.hstack([groups.matrix[:, order], terms.design.features(data.x)], format="csr")
        effects, size = len(order), design.shape[1]
        # Of each effect: its sd, and the first effect of its level.
        sd = np.concatenate(
            [np.tile(np.arange(o.start, o.stop), len(g.levels)) for g, o in zip(data.groups, groups.sds, strict=True)]
        )[order]
        level = (
            np.arange(effects)
            - sd
            + np.array([own.start for own in groups.sds for _ in range(own.start, own.stop)])[sd]
        )

        center, scale = np.array([prior.arguments[-2:] for prior in terms.in_force["w"]]).T
        mean, spare = np.pad(center, (effects, 0)), np.pad(scale**-2.0, (effects, 0))
        weights = data.weighted[1]
        loose = spare + np.pad(np.mean(groups.x**2, axis=0)[sd] + 1e-12, (0, size - effects))
        if linear:  # in the noise's units, which are not known yet
            loose = 1e-3 * (design**2).T @ (weights * working(offset_of(data))[1]) / len(data) + 1e-12 * spare + 1e-300
        pilot = _pilot(design, offset_of(data), weights, working, mean, loose, linear)
        score, information = (weights * each for each in working(offset_of(data) + design @ pilot))

        same_level = sparse.csr_array((np.ones(effects), (np.arange(effects), level)), (size, size))
        pattern, kept = _affordable(design, same_level, [own.stop - own.start for own in by_size])
        gram = (design.T @ (design * information[:, None])).tocsr()
        columns = np.repeat(np.arange(size), np.diff(pattern.starts))
        entries = gram[pattern.rows, columns] * (kept[pattern.rows] == kept[columns])
        lower = sparse.csr_array((entries, (pattern.rows, columns)), (size, size))
        origin = np.where(np.arange(size) < effects, 0, pilot)  # so that large weights cancel nothing
        pull = (lower + sparse.tril(lower, -1).T) @ (pilot - origin) + design.T @ score
        level, sd = np.pad(level, (0, size - effects), constant_values=-1), np.pad(sd, (0, size - effects))
        together = (level[pattern.rows] == level[columns]) & (columns < effects)
        held = pattern._asdict() | {
            "information": entries,
            "prior": np.where(pattern.rows == columns, spare[columns], 0),
            "together": together.astype(float),
            "cells": sd[pattern.rows] * len(groups.sd_names) + sd[columns],
            "pull": pull,
            "prior_pull": spare * (mean - origin),
            "origin": origin[effects:],
            "order": order,
            "places": np.argsort(order),
            "effect_starts": pattern.starts[: effects + 1],
            "effect_diagonal": pattern.starts[:effects],
            "weight_diagonal": pattern.starts[effects:-1],
            "no_effects": np.zeros(effects),
        }
        self.data = {key: pm.Data(f"whitening_{key}", value) for key, value in held.items()}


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


@dataclass(eq=False)
class Whitened(Transform):
    """Of w, with the effects integrated out; or of the effects, given w.

    A transform sees only its variable's parents. `keys` names the last of them: the approximation's data, the
    `precision` of one level's effects, the `noise` precision and, for the effects, `w`.
    """

    keys: tuple[str, ...]

    name = "cholesky-whitened"
    ndim_supp = 1

    def _parts(self, parents: tuple[Tensor, ...]) -> tuple[dict[str, Tensor], Factor, Tensor]:
        """The parents by name, L and a."""
        held = dict(zip(self.keys, parents[-len(self.keys) :], strict=True))
        prior = held["prior"] + held["together"] * held["precision"].ravel()[held["cells"]]
        pattern = Pattern(held["starts"], held["rows"], held["targets"])
        factor = Factor.of(prior + held["noise"] * held["information"], pattern)
        white = factor.solve(held["prior_pull"] + held["noise"] * held["pull"])
        return held, factor._replace(starts=held["effect_starts"]) if "w" in held else factor, white

    def backward(self, value: Tensor, *parents: Tensor) -> Tensor:
        held, factor, white = self._parts(parents)
        if "w" in held:
            known = pt.concatenate([white[: value.size] + value[held["order"]], held["w"] - held["origin"]])
            return factor.solve_transposed(known)[held["places"]]
        effects = held["order"].size
        return held["origin"] + factor.solve_transposed(white[effects:].inc(value))[effects:]

    def forward(self, value: Tensor, *parents: Tensor) -> Tensor:
        held, factor, white = self._parts(parents)
        u, w = (value[held["order"]], held["w"]) if "w" in held else (held["no_effects"], value)
        z = factor.times_transposed(pt.concatenate([u, w - held["origin"]])) - white
        return z[held["places"]] if "w" in held else z[u.size :]

    def log_jac_det(self, value: Tensor, *parents: Tensor) -> Tensor:
        held, factor, _ = self._parts(parents)
        return -pt.log(factor.entries[held["effect_diagonal" if "w" in held else "weight_diagonal"]]).sum()
