"""How far the posterior moves with the prior's strength."""

import numpy as np

from bayeszoo.analytic.core.reference import Draws
from bayeszoo.inference.judge.verdict import Check, at_most
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.suitability.advice import Advice

# If a Gaussian prior is right, the shift is normal with an sd of at most ½, so this one is a conflict.
CONFLICT = 1.5
MATTERS = 0.3


class Remark(Check):
    """A check that passed, with a finding that the reader should still be told."""


def prior_shifts(problem: Problem, theta: Draws) -> tuple[dict[str, float], float]:
    """By parameter, d mean / d ln(power of the prior) in posterior sd; and the Monte Carlo error of each.

    The derivative is the covariance of the parameter with the log prior, so it needs no refit.
    """
    reference, log_prior = problem.reference, problem.generative.log_prior(theta)
    finite = np.isfinite(log_prior)
    if finite.mean() < 0.9:
        return {}, 0.0
    values = reference.by_element(lambda name, _: theta.get(name, np.nan), lead=log_prior.shape)[finite]
    values, log_prior = values - values.mean(axis=0), log_prior[finite] - log_prior[finite].mean()
    shifts = log_prior @ values / len(values) / values.std(axis=0)
    wanted = reference.by_element(lambda _, quantity: quantity.parameter) & np.isfinite(shifts)
    named = zip(reference.element_names(), shifts, wanted, strict=True)
    return {name: float(shift) for name, shift, kept in named if kept}, float(log_prior.std() / len(values) ** 0.5)


def sensitivity(shifts: dict[str, float], error: float, advice: Advice) -> Check:
    name = max(shifts, key=lambda each: abs(shifts[each]))
    size, limit = abs(shifts[name]), CONFLICT + 4 * error
    if size > limit:
        detail = (
            f"the prior and the data pull against each other: doubling the prior's weight moves {name} by "
            f"about {size:.2g} sd. {advice.prior}"
        )
    elif size > MATTERS + 4 * error:
        detail = f"the prior matters: doubling its weight moves {name} by about {size:.1g} sd"
        return Remark("prior sensitivity", name, size, limit, True, detail)
    else:
        detail = f"doubling the prior's weight moves no posterior mean by more than about {size:.1g} sd"
    return at_most("prior sensitivity", name, size, limit, detail)
