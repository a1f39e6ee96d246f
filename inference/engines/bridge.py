"""NUTS draws, and the evidence from them by bridge sampling (PRML 11.6)."""

from dataclasses import replace

import numpy as np

from bayeszoo.inference.engine import Engine, Request
from bayeszoo.inference.engines import nuts
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.judge.health import LEAST_DRAWS
from bayeszoo.inference.optimize.starts import chain_peaks
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.sampling.bridging import bridge
from bayeszoo.inference.sampling.edges import minding_edges
from bayeszoo.inference.sampling.proposal import same_place
from bayeszoo.inference.sampling.student import by_gradients, evaluate

LEAST_OVERLAP = 50  # draws, on each side of the bridge
ONE_MODE = "Its evidence is that of the first chain's mode, in one labelling. smc counts all."


def fit(problem: Problem, request: Request) -> Estimate:
    """The first half of each chain shapes the proposal, and only the second half is held against it."""
    chains, density, half = nuts.fit(problem, request), problem.density, request.draws // 2
    points = density.unconstrain(chains.pooled).reshape(*chains.shape, -1)
    if problem.model.multimodal:  # the chains may be in modes of their own
        starts = chain_peaks(problem, request.chains)
        points = points[[same_place(starts[0], start) for start in starts]]
    early, late = points[:, :half].reshape(-1, density.size), points[:, half:]
    if half < LEAST_DRAWS or len(early) < 2 * density.size:
        return replace(chains, unconverged="There are too few draws to build a bridge. Try more draws.")
    if not np.isfinite(points).all():
        return replace(chains, unconverged="Some draws are on the boundary, to within rounding. Try smc.")
    log_density = density.weighted()
    with np.errstate(all="ignore"):
        proposal = by_gradients(early, evaluate(log_density, early)[1], dof=4 + 2 * density.size)
        at_posterior, at_proposal = (
            evaluate(log_density, draws)[0] - proposal.logpdf(draws)
            for draws in (late.reshape(-1, density.size), proposal.draw(request.rng, request.total_draws))
        )
        steps, error, overlap = bridge(at_posterior.reshape(len(late), -1), at_proposal)
    doubt = f"The proposal and the posterior share only {overlap:.0f} effective draws. Try more draws, or smc."
    return replace(
        chains,
        unconverged=chains.unconverged or ("" if overlap >= LEAST_OVERLAP else doubt),
        history={"log evidence": [steps], **chains.history},
        figures={**chains.figures, "log_evidence": steps[-1], "log_evidence_error": error, "overlap": overlap},
        evidence="approximation" if problem.model.multimodal else "estimate",
        notes=chains.notes + ((ONE_MODE,) if problem.model.multimodal else ()),
    )


ENGINES = [
    Engine("bridge", "bridge sampling from NUTS", minding_edges(fit), 190, nuts.OPTIONS, random=True, in_zoo=False)
]
