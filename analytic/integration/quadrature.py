"""Deterministic integration of a posterior in a few dimensions: a Sobol' rule, laid out by a fitted proposal.

Unlike a product grid, the rule projects evenly on every direction, so one set of nodes gives the quantiles
of any function of the parameters, and a kink costs it little.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import special

from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.analytic.integration.importance import sample, simulate
from bayeszoo.analytic.integration.modes import LogJoint, evaluate
from bayeszoo.analytic.integration.nodes import Nodes, quantiles, weighted
from bayeszoo.analytic.integration.proposal import MixtureProposal, fit_proposal
from bayeszoo.data.dataset import Array

MAX_DIMENSIONS = 6
# What doubling the nodes may still change: a quantile, as a normal score, and the log evidence.
QUANTILE_TOLERANCE, EVIDENCE_TOLERANCE = 0.005, 0.001
CHECKED_SCORES = np.array([-1.645, -0.8, 0.0, 0.8, 1.645])
COARSEST, LEAST_NODES = 64, 8192


def integrate(
    log_joint: LogJoint, guesses: Sequence[Gaussian], rng: Generator, most: int = 2**19, tails: Gaussian | None = None
) -> Nodes:
    """By quadrature if it settles in about `most` evaluations; else by simulation, which alone uses `rng`.

    `guesses` has a Gaussian for each mode, as `modes.find_modes` finds them. `tails` is as in `simulate`.
    """
    if len(guesses[0].mean) > MAX_DIMENSIONS:
        return simulate(log_joint, guesses, rng, most, tails)
    proposal = fit_proposal(log_joint, guesses, np.random.default_rng(0), int(np.clip(most // 32, 256, 2048)))
    return refined(log_joint, proposal, most) or sample(log_joint, proposal, rng, most)


def refined(log_joint: LogJoint, proposal: MixtureProposal, most: int) -> Nodes | None:
    """Doubles the nodes until the answer rests. None if it does not."""
    from scipy.stats import qmc

    # The rule is balanced only in powers of two, so each component's share is rounded to one.
    counts = 2 ** np.round(np.log2(np.maximum(proposal.shares * COARSEST, 1))).astype(int)
    proposal = replace(proposal, shares=counts / counts.sum())
    rules = [qmc.Sobol(proposal.dimensions, bits=52, rng=index) for index in range(len(counts))]
    points, log_weights = np.empty((0, proposal.dimensions)), np.empty(0)

    def first(count: int, error: float = np.nan) -> Nodes:
        method = f"quadrature on {count:,} Sobol' nodes"
        return weighted(points[:count], log_weights[:count], error, "numerical", method)

    def coarser(count: int) -> Nodes:
        return first(int(counts.sum() * 2 ** max(np.floor(np.log2(count / counts.sum())), 0)))

    while 2 * len(points) <= most:
        cubes = [rule.random(rule.num_generated or count) for rule, count in zip(rules, counts, strict=True)]
        new = np.vstack(
            [component.place(special.ndtri(u)) for component, u in zip(proposal.components, cubes, strict=True)]
        )
        points = np.vstack([points, new])
        log_weights = np.append(log_weights, evaluate(log_joint, new) - proposal.logpdf(new))
        if len(points) < min(LEAST_NODES, most // 2):
            continue
        quarter, half, full = (first(len(points) // part) for part in (4, 2, 1))
        # One change alone can be small by luck.
        error = max(abs(full.log_evidence - half.log_evidence), abs(half.log_evidence - quarter.log_evidence) / 2)
        if error < EVIDENCE_TOLERANCE and _quantile_change(half, full) < QUANTILE_TOLERANCE:
            return replace(full, log_evidence_error=error, coarser=coarser)
    return None


def _quantile_change(coarse: Nodes, fine: Nodes) -> float:
    def of(rough: Array, values: Array) -> Array:
        below = fine.weights @ (values[:, None] < quantiles(rough, coarse.weights, CHECKED_SCORES))
        return np.abs(special.ndtri(below) - CHECKED_SCORES)

    return float(np.max([of(*columns) for columns in zip(coarse.points.T, fine.points.T, strict=True)]))
