"""Expectation maximisation (PRML chapter 9)."""

from typing import cast

from bayeszoo.analytic.core.companion import HasEM
from bayeszoo.inference.engine import Engine, Request, needs
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.iterate import OPTIONS, iterate
from bayeszoo.inference.problem import Problem


def fit(problem: Problem, request: Request) -> Estimate:
    return iterate(problem, cast(HasEM, problem.companion).em(), request)


ENGINES = [
    Engine("em", "expectation maximisation", fit, 80, OPTIONS, needs(HasEM, "latent variables for EM"))
]
