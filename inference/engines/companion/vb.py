"""Variational Bayes, by the book's coordinate updates (PRML 10.1-6)."""

from typing import cast

from bayeszoo.analytic.core.companion import HasVB
from bayeszoo.inference.engine import Engine, Request, needs
from bayeszoo.inference.engines.companion.iterate import OPTIONS, iterate
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.problem import Problem


def fit(problem: Problem, request: Request) -> Estimate:
    return iterate(problem, cast(HasVB, problem.companion).vb(), request, bound=True)


ENGINES = [Engine("vb", "variational Bayes", fit, 90, OPTIONS, needs(HasVB, "variational updates in closed form"))]
