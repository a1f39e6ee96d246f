"""Expectation propagation (PRML 10.7)."""

from typing import cast

from bayeszoo.analytic.core.companion import HasEP
from bayeszoo.inference.engine import Engine, Request, needs
from bayeszoo.inference.engines.companion.iterate import OPTIONS, iterate
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.problem import Problem


def fit(problem: Problem, request: Request) -> Estimate:
    return iterate(problem, cast(HasEP, problem.companion).ep(), request)


ENGINES = [Engine("ep", "expectation propagation", fit, 100, OPTIONS, needs(HasEP, "factors for EP to match"))]
