"""The posterior mode, and the Gaussian that Laplace's method puts there (PRML 4.4)."""

from dataclasses import replace

from bayeszoo.analytic.core.companion import Linearises, NoAnswerError
from bayeszoo.inference.engine import Engine, Request
from bayeszoo.inference.estimate import Estimate, as_chains
from bayeszoo.inference.optimize.kinks import kinks_of
from bayeszoo.inference.optimize.starts import failure, peaks
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.sampling import gaussians

NOT_LINEARISED = (
    "Its summaries are of draws put through the model as it is, and can be far off where that is not linear "
    "in the weights. Its predictions are linearised at the mode instead."
)


def fit_map(problem: Problem, request: Request) -> Estimate:
    """With no Jacobian, so it is the mode in the parameters as the model states them."""
    found = peaks(problem, jacobian=False, max_steps=request.max_iterations)
    return Estimate(
        "mode",
        as_chains(problem.density.constrain(found[0].x[None])),
        unconverged=failure(found[0], request.max_iterations),
        history={"log joint": [peak.history for peak in found]},
        figures={"log_joint": found[0].value},
    )


def fit_laplace(problem: Problem, request: Request) -> Estimate:
    """In unconstrained coordinates, Jacobian included, so that every draw is in the support."""
    found = peaks(problem, max_steps=request.max_iterations)
    best = found[0]
    if best.converged and (kinks := kinks_of(problem.density)) and (count := kinks.under(best.x).sum()):
        raise NoAnswerError(
            f"The mode is on the kink of a Laplace prior in {count} of its {len(best.x)} coordinates, "
            "where the density has no curvature to match."
        )
    gaussian = gaussians.sample(problem, best.x, best.basis, request.rng, request.total_draws)
    one_mode = ("It covers one mode, and so does its evidence.",) if problem.model.multimodal else ()
    linearises = issubclass(problem.model.companion, Linearises)
    return replace(
        gaussian,
        unconverged=failure(best, request.max_iterations),
        history={"log density": [peak.history for peak in found]},
        figures={**gaussian.figures, "log_evidence": best.log_mass},
        evidence="approximation",
        exact_on_gaussian="all",
        notes=(f"Gaussian in {problem.density.coordinates}.", *one_mode, *[NOT_LINEARISED] * linearises),
        mode=problem.density.constrain(best.x[None]) if linearises else {},
    )


ENGINES = [
    Engine("map", "the posterior mode", fit_map, place=40, needs_mode=True),
    Engine("laplace", "the Laplace approximation", fit_laplace, place=50, needs_mode=True),
]
