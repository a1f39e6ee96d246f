"""The evidence procedure: hyperparameters by type-II maximum likelihood (PRML 3.5)."""

from dataclasses import replace
from typing import Any, cast

from bayeszoo.analytic.core.companion import Answer, HasEvidence
from bayeszoo.inference.engine import Engine, Request, needs
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.iterate import OPTIONS, iterate
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.tuned import evidence_opinion


def fit(problem: Problem, request: Request) -> Estimate:
    iteration, answers = cast(HasEvidence, problem.companion).evidence(), list[Answer]()

    def finish(*arguments: Any) -> Answer:
        answers.append(iteration.finish(*arguments))
        return answers[-1]

    estimate = iterate(problem, replace(iteration, finish=finish), request)
    if estimate.unconverged or not answers[-1].settings:
        return estimate
    return replace(estimate, figures={**estimate.figures, **evidence_opinion(problem, answers[-1].settings)})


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
