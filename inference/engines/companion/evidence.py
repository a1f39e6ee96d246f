"""The evidence procedure: hyperparameters by type-II maximum likelihood (PRML 3.5)."""

from dataclasses import replace
from typing import cast

from bayeszoo.analytic.core.companion import HasEvidence
from bayeszoo.inference.engine import Engine, Request, needs
from bayeszoo.inference.engines.companion.confirm_evidence import confirm_evidence
from bayeszoo.inference.engines.companion.iterate import OPTIONS, iterate
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.problem import Problem


def fit(problem: Problem, request: Request) -> Estimate:
    estimate = iterate(problem, cast(HasEvidence, problem.companion).evidence(), request)
    # The evidence of a linearised model is not the one that PyMC would find, so that is no check of it.
    if estimate.unconverged or not estimate.settings or estimate.mode:
        return estimate
    return replace(estimate, figures={**estimate.figures, **confirm_evidence(problem, estimate.settings)})


ENGINES = [
    Engine(
        "evidence", "the evidence procedure", fit, 70, OPTIONS, needs(HasEvidence, "hyperparameters to fit by evidence")
    )
]
