"""The evidence procedure: hyperparameters by type-II maximum likelihood (PRML 3.5)."""

from typing import cast

from bayeszoo.analytic.core.companion import HasEvidence
from bayeszoo.inference.engine import Engine, Request, needs
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.iterate import OPTIONS, iterate
from bayeszoo.inference.problem import Problem


def fit(problem: Problem, request: Request) -> Estimate:
    return iterate(problem, cast(HasEvidence, problem.companion).evidence(), request)


ENGINES = [
    Engine(
        "evidence",
        "the evidence procedure",
        fit,
        70,
        OPTIONS,
        needs(HasEvidence, "hyperparameters to fit by evidence"),
    )
]
