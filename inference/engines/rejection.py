"""Rejection sampling (PRML 11.1.2), under an envelope found by search and checked at every proposal."""

import numpy as np

from bayeszoo.data.dataset import Array
from bayeszoo.inference.engine import Engine, Request
from bayeszoo.inference.estimate import Estimate, as_chains
from bayeszoo.inference.optimize.mode import ascend, whitened
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.sampling import weights
from bayeszoo.inference.sampling.edges import minding_edges
from bayeszoo.inference.sampling.proposal import OPTIONS, PILOT, PILOT_CURVE, Proposal, fitted_proposal, weighted_draws
from bayeszoo.models.core.settings import Setting, real, whole

SEARCHES = 5
LARGEST_BATCH = 20_000


def fit(problem: Problem, request: Request) -> Estimate:
    proposal, pilots = fitted_proposal(problem, request)
    points, log_ratios = weighted_draws(problem, proposal, request.rng, PILOT)
    log_k = _highest_ratio(problem, proposal, points, log_ratios) + request.options["margin"]
    rate = float(np.exp(np.minimum(log_ratios - log_k, 0)).mean())  # (11.14)
    history, notes = {PILOT_CURVE: [pilots]}, tuple[str, ...]()
    if rate * request.options["patience"] >= 1:
        points, taken, excess = _sample(problem, proposal, log_k, rate, request)
        rate, doubt = float(taken.mean()), _violation(excess)
        running = np.exp(weights.so_far(np.where(taken, 0, -np.inf))).tolist()
        history = {"acceptance rate, by per cent of the proposals": [running]} | history
    else:
        points = points[request.rng.permutation(weights.resample(log_ratios, request.total_draws, request.rng))]
        doubt = _defeat(rate, problem.density.size, request.options["patience"])
        notes = ("What is shown is resampled from the pilot's proposals, and is not exact.",)
    return Estimate(
        "particles",
        as_chains(problem.density.constrain(points), request.chains),
        unconverged=doubt,
        history=history,
        figures={"acceptance_rate": rate, "log_envelope": log_k},
        notes=notes,
    )


def _highest_ratio(problem: Problem, proposal: Proposal, points: Array, log_ratios: Array) -> float:
    """ln k for the least k with kq ≥ p̃, by climbing from the pilot's highest and furthest points."""
    log_density, basis = problem.density.weighted(), proposal.parts[0].basis

    def log_ratio(x: Array) -> tuple[float, Array]:
        value, gradient = log_density(x)
        return value - float(proposal.logpdf(x)), gradient - proposal.gradient(x)

    starts = np.concatenate([np.argsort(-log_ratios)[:SEARCHES], np.argsort(proposal.logpdf(points))[:SEARCHES]])
    with np.errstate(all="ignore"):
        climbs = [
            ascend(whitened(log_ratio, points[start], basis), np.zeros(len(basis)), 100, slope=1e-3)[1]
            for start in starts[np.isfinite(log_ratios[starts])]
        ]
    return max((max(climb) for climb in climbs), default=np.inf)


def _sample(
    problem: Problem, proposal: Proposal, log_k: float, rate: float, request: Request
) -> tuple[Array, Array, Array]:
    """The accepted points; and for every proposal, whether it was accepted, and ln p̃/kq."""
    kept, taken, excess = list[Array](), list[Array](), list[Array]()
    while (missing := request.total_draws - sum(map(len, kept))) > 0:
        count = min(int(missing / rate) + 10, LARGEST_BATCH)
        points, log_ratios = weighted_draws(problem, proposal, request.rng, count)
        excess.append(log_ratios - log_k)
        taken.append(excess[-1] > -request.rng.standard_exponential(count))
        kept.append(points[taken[-1]][:missing])
        request.progress(sum(map(len, kept)) / request.total_draws)
    return np.concatenate(kept), np.concatenate(taken), np.concatenate(excess)


def _violation(excess: Array) -> str:
    if not (count := int(np.sum(excess > 0))):
        return ""
    return (
        f"The envelope was violated at {count:,} of {len(excess):,} proposals, by up to {excess.max():.2g} "
        "nats, so the draws are not the posterior's. Raise rejection.margin, or lower rejection.dof."
    )


def _defeat(rate: float, size: int, patience: int) -> str:
    cause = f"The dimension, {size}, defeats it" if size > 3 else "No envelope of this shape fits closely"
    often = f"one proposal in {1 / rate:,.3g}" if rate > 1e-100 else "no proposal at all"
    return f"{cause}: it would accept {often}, and rejection.patience allows one in {patience:,}. Try nuts."


ENGINES = [
    Engine(
        "rejection",
        "rejection sampling",
        minding_edges(fit),
        place=150,
        options=(
            *OPTIONS,
            Setting("margin", "nats between the envelope and the highest ratio found", real, 0.05),
            Setting("patience", "the most proposals for each draw that it will try", whole(1, 100_000), 50),
        ),
        random=True,
        in_zoo=False,
    )
]
