"""Maximum likelihood, in closed form or by the companion's iteration, with errors by the bootstrap (PRML 1.2.3)."""

from contextlib import suppress
from dataclasses import replace
from typing import cast

import numpy as np

from bayeszoo.analytic.core.algorithms import HasML
from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.data.dataset import Array
from bayeszoo.data.errors import InputError
from bayeszoo.inference.engine import Engine, Request, silent
from bayeszoo.inference.engines.companion.iterate import OPTIONS, iterate, search
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.problem import Problem
from bayeszoo.models.core.settings import Setting, whole

MOST_LOST = 0.1  # of the resamples: past it, those that have an estimate are no fair sample
BOOTSTRAP = Setting("bootstrap", "if given, the number of resamples for the standard errors", whole(10, 100_000))


def fit(problem: Problem, request: Request) -> Estimate:
    estimate = iterate(problem, cast(HasML, problem.companion).ml(), request)
    if request.options["bootstrap"] and not estimate.unconverged:
        return _with_bootstrap(problem, estimate, request)
    return estimate


def _with_bootstrap(problem: Problem, estimate: Estimate, request: Request) -> Estimate:
    problem.data.need_every_row("The bootstrap")
    if problem.data.groups:
        raise InputError(
            "A bootstrap of the rows would treat the groups as fixed, and so understate the uncertainty. Leave it out."
        )
    count, rows, refits = request.options["bootstrap"], len(problem.data), list[Draws]()
    if rows < 2:
        return replace(estimate, standard_errors={}, notes=(*estimate.notes, "A single row cannot be bootstrapped."))
    for done in range(count):
        resampled = problem.on(problem.data.resampled(request.rng))
        with suppress(NoAnswerError):
            refit = search(cast(HasML, resampled.companion).ml(), replace(request, progress=silent))
            if not refit.unconverged:
                refits.append(problem.reference.canonical(refit.answer.draws))
        request.progress((done + 1) / count)
    lost, errors = count - len(refits), dict[str, Array]()
    note = f"In {lost:,} of {count:,} resamples there was no unique finite maximum, or it was not reached"
    if lost > MOST_LOST * count:
        note += ", so the bootstrap gives no standard errors."
    else:
        errors = {name: np.std([refit[name] for refit in refits], axis=0, ddof=1) for name in refits[0]}
        source = f"The standard errors are from {len(refits):,} bootstrap resamples of the rows."
        note = f"{source} {note}, so they may be too small." if lost else source
    return replace(
        estimate,
        standard_errors=errors,
        figures={**estimate.figures, "bootstrap_resamples": float(len(refits))},
        notes=(*estimate.notes, note),
    )


ABOUT = (
    "Gives the maximum-likelihood estimate with standard errors, in closed form or by an iteration such as IRLS (PRML "
    "4.3.3). With `ml.bootstrap`, the standard errors come from refitting resamples of the rows at fixed settings, "
    "and so do not rely on the model's noise. Resamples that have no unique finite maximum are counted in a note, and "
    "if they are over a tenth there are no standard errors. The bootstrap needs every row in memory, "
    "and is refused for a model with group terms."
)
ENGINES = [
    Engine(
        "ml", "maximum likelihood", fit, 60, (*OPTIONS, BOOTSTRAP), (HasML, "maximum-likelihood estimate"), about=ABOUT
    )
]
