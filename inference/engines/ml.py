"""Maximum likelihood, in closed form or by the companion's own iteration."""

from typing import cast

from bayeszoo.analytic.core.companion import Answer, HasML
from bayeszoo.inference.engine import Engine, Request, needs
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.iterate import OPTIONS, adopt, iterate
from bayeszoo.inference.problem import Problem


def fit(problem: Problem, request: Request) -> Estimate:
    found = cast(HasML, problem.companion).ml()
    return adopt(problem, found) if isinstance(found, Answer) else iterate(problem, found, request)


ENGINES = [Engine("ml", "maximum likelihood", fit, 60, OPTIONS, needs(HasML, "maximum-likelihood estimate"))]
