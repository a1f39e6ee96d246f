"""The evidence procedure: hyperparameters by type-II maximum likelihood (PRML 3.5)."""

from dataclasses import replace
from typing import cast

from bayeszoo.analytic.core.companion import HasEvidence
from bayeszoo.inference.engine import Engine, Request, needs
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.optimize.evidence_opinion import evidence_opinion
from bayeszoo.inference.optimize.iterate import OPTIONS, iterate
from bayeszoo.inference.problem import Problem


def fit(problem: Problem, request: Request) -> Estimate:
    estimate = iterate(problem, cast(HasEvidence, problem.companion).evidence(), request)
    # The evidence of a linearised model is not the one that PyMC would find, so that is no check of it.
    if estimate.unconverged or not estimate.settings or estimate.mode:
        return estimate
    return replace(estimate, figures={**estimate.figures, **evidence_opinion(problem, estimate.settings)})


ENGINES = [
    Engine(
        "evidence", "the evidence procedure", fit, 70, OPTIONS, needs(HasEvidence, "hyperparameters to fit by evidence")
    )
]
