"""Variational Bayes, by the book's coordinate updates (PRML 10.1-6), and expectation propagation (PRML 10.7)."""

from dataclasses import replace
from typing import cast

from bayeszoo.analytic.core.algorithms import HasEP, HasVB
from bayeszoo.inference.engine import Engine, Request
from bayeszoo.inference.engines.companion.iterate import OPTIONS, iterate
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.problem import Problem


def fit_vb(problem: Problem, request: Request) -> Estimate:
    """Its objective is a lower bound on the log evidence."""
    estimate = iterate(problem, cast(HasVB, problem.companion).vb(), request)
    (bounds,) = estimate.history.values()
    return replace(estimate, figures={"log_evidence": bounds[0][-1], **estimate.figures}, evidence="bound")


def fit_ep(problem: Problem, request: Request) -> Estimate:
    return iterate(problem, cast(HasEP, problem.companion).ep(), request)


VB = (
    "Fits a factorised approximation by the book's coordinate updates, and reports its lower bound on the evidence "
    "with every constant (PRML 10.1 to 10.6)."
)
EP = "Approximates each row's factor by matching moments, and reports an approximation to the evidence (PRML 10.7)."
ENGINES = [
    Engine("vb", "variational Bayes", fit_vb, 90, OPTIONS, (HasVB, "variational updates in closed form"), about=VB),
    Engine("ep", "expectation propagation", fit_ep, 100, OPTIONS, (HasEP, "factors for EP to match"), about=EP),
]
