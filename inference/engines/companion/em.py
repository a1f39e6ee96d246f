"""Expectation maximisation (PRML chapter 9)."""

from typing import Any, Protocol, cast, runtime_checkable

from bayeszoo.analytic.core.algorithms import HasEM, Iteration
from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.inference.engine import Engine, Request
from bayeszoo.inference.engines.companion.iterate import OPTIONS, iterate
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.problem import Problem
from bayeszoo.models.core.settings import Setting, one_of

KINDS = {"ml": "likelihood", "map": "mode"}
VARIANTS = ("standard", "generalised", "incremental", "monte-carlo")
CHOICES = (
    Setting("objective", "what to maximise: ml for the likelihood, or map for the posterior", one_of(*KINDS)),
    Setting("variant", f"one of {', '.join(VARIANTS)}", one_of(*VARIANTS), "standard"),
)


@runtime_checkable
class HasEMVariants(Protocol):
    def em_with(self, objective: str | None, variant: str) -> Iteration[Any]: ...


def fit(problem: Problem, request: Request) -> Estimate:
    companion, objective, variant = problem.companion, request.options["objective"], request.options["variant"]
    if isinstance(companion, HasEMVariants):
        return iterate(problem, companion.em_with(objective, variant), request)
    if variant != "standard":
        raise NoAnswerError(f"This model has no {variant} EM. Leave out em.variant.")
    estimate = iterate(problem, cast(HasEM, companion).em(), request)
    if objective and estimate.kind != KINDS[objective]:
        raise NoAnswerError(f"This model's EM has one objective, which is not {objective}. Leave out em.objective.")
    return estimate


ABOUT = (
    "Finds the maximum-likelihood estimate or the posterior mode of a model with latent variables (PRML chapter 9). "
    "The mixtures and the hidden Markov model offer both objectives, and other models have one. Only the mixtures "
    "have variants other than the standard one. Their standard EM extrapolates its steps if 100 have not converged."
)
ENGINES = [
    Engine(
        "em", "expectation maximisation", fit, 80, OPTIONS + CHOICES, (HasEM, "latent variables for EM"), about=ABOUT
    )
]
