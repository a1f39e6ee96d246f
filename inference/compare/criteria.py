"""AIC (1.73) and BIC (4.139), from the companion's maximum-likelihood point."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bayeszoo.analytic.core.algorithms import Answer, HasEM, HasML, HasOwnML, Iteration
from bayeszoo.analytic.core.companion import NoAnswerError, Sequential, log_likelihood
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.data.dataset import Array
from bayeszoo.inference.engine import Request, with_defaults
from bayeszoo.inference.engines.companion.em import HasEMVariants
from bayeszoo.inference.engines.companion.iterate import OPTIONS, search
from bayeszoo.inference.problem import Problem

_NO_POINT = "This model has no maximum-likelihood estimate."
_OWN_LIKELIHOOD = (
    "AIC and BIC maximise the likelihood with the prior on the initial states. The diffuse likelihood that ml "
    "reports cannot compare different trends or seasons."
)


def criteria(problem: Problem, note: Callable[[str], None] = lambda _: None) -> dict[str, float]:
    """-2 ln L plus the penalty, so lower is better. Raises NoAnswerError where there are none."""
    problem.data.need_every_row("It")
    answer, rows = _likeliest(problem), len(problem.data)
    point = problem.reference.canonical(answer.draws)
    priors = {setting.name for setting in problem.model.settings if setting.prior}
    fitted = [name for name in problem.fitted if name not in priors]
    count = int(answer.figures.get("free_parameters") or _free_parameters(problem, point))
    count += sum(np.size(problem.settings[name]) for name in fitted)
    with np.errstate(all="ignore"):
        best = float(log_likelihood(problem.companion, point, problem.data)[0])
        best = answer.figures["log_likelihood"] if answer.integrated else best
        best += sum(_gain_from_noise(problem, point, name) for name in fitted)
    if not np.isfinite(best) or (fitted and count > problem.data.outcome.size):
        raise NoAnswerError("It fits every row exactly, so its likelihood has no maximum.")
    if isinstance(problem.companion, HasOwnML):
        note(_OWN_LIKELIHOOD)
    return {
        "log_likelihood": best,
        "parameters": count,
        "aic": 2 * count - 2 * best,
        "bic": float(count * np.log(rows) - 2 * best),
    }


def _likeliest(problem: Problem) -> Answer:
    companion = problem.companion
    found: Answer | Iteration[Any] | None = None
    if isinstance(companion, HasOwnML):
        found = companion.own_ml()
    elif isinstance(companion, HasML):
        found = companion.ml()
    elif isinstance(companion, HasEMVariants):
        found = companion.em_with("ml", "standard")
    elif isinstance(companion, HasEM) and (problem.data.y is None or isinstance(companion, Sequential)):
        found = companion.em()  # a regression's EM keeps the weights' prior
    if found is None:
        raise NoAnswerError(_NO_POINT)
    answer, _, unconverged = search(found, Request(problem.rng("criteria"), options=with_defaults(OPTIONS)))
    if unconverged:
        raise NoAnswerError("The search for its maximum likelihood did not converge.")
    if answer.kind != "likelihood":
        raise NoAnswerError(_NO_POINT)
    return answer


def _free_parameters(problem: Problem, point: Draws) -> int:
    reference = problem.reference
    with np.errstate(all="ignore"):
        draws = reference.canonical(problem.companion.draw_prior(problem.rng("criteria"), 3))
    return sum(
        _freedom(draws.get(name, point[name]))
        for name, quantity in reference.quantities.items()
        if quantity.parameter and name in point
    )


def _freedom(draws: Array) -> int:
    """The size of one draw, less what is fixed by symmetry or by summing to one."""
    size, last = draws[0].size, draws.shape[-1]
    if draws.ndim > 2 and draws.shape[-2] == last and np.allclose(draws, draws.swapaxes(-1, -2), 1e-6, 0):
        return size // last * (last + 1) // 2
    if draws.ndim > 1 and np.allclose(draws.sum(axis=-1), 1, rtol=0, atol=1e-9):
        return size // last * (last - 1)
    return size


def _gain_from_noise(problem: Problem, point: Draws, name: str) -> float:
    """If this setting is the level of Gaussian noise, what ln L gains when it too is at its best (3.21)."""
    data, value = problem.data, np.asarray(problem.settings[name])
    doubled = replace(problem, settings={**problem.settings, name: (2 * value).tolist()})
    own, other = (each.companion.given(point, data).outcome for each in (problem, doubled))
    if not (isinstance(own, Normal) and isinstance(other, Normal)) or np.array_equal(own.sd, other.sd):
        return 0.0
    squares = (((data.outcome - own.mean) / own.sd) ** 2).reshape(-1, value.size)
    return float(len(squares) / 2 * np.sum(squares.mean(axis=0) - 1 - np.log(squares.mean(axis=0))))
