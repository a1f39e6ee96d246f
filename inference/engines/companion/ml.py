"""Maximum likelihood, in closed form or by the companion's own iteration."""

from typing import cast

from bayeszoo.analytic.core.companion import Answer, HasML
from bayeszoo.inference.engine import Engine, Request, needs
from bayeszoo.inference.engines.companion.bootstrap import with_bootstrap
from bayeszoo.inference.engines.companion.iterate import OPTIONS, adopt, iterate
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.problem import Problem
from bayeszoo.models.core.settings import Setting, whole

BOOTSTRAP = Setting("bootstrap", "resamples of the rows, to take the standard errors from", whole(10, 100_000))


def fit(problem: Problem, request: Request) -> Estimate:
    found = cast(HasML, problem.companion).ml()
    estimate = adopt(problem, found) if isinstance(found, Answer) else iterate(problem, found, request)
    if request.options["bootstrap"] and not estimate.unconverged:
        return with_bootstrap(problem, estimate, request)
    return estimate


ENGINES = [
    Engine("ml", "maximum likelihood", fit, 60, (*OPTIONS, BOOTSTRAP), needs(HasML, "maximum-likelihood estimate"))
]
