"""Error bars for maximum likelihood, from refits to rows drawn with replacement (PRML 1.2.3)."""

from dataclasses import replace
from typing import cast

import numpy as np

from bayeszoo.analytic.core.companion import Answer, HasML, NoAnswerError
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.data.dataset import Array
from bayeszoo.inference.engine import Request, silent
from bayeszoo.inference.engines.companion.iterate import settled
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.problem import Problem

MOST_LOST = 0.1  # of the resamples: past it, those that have an estimate are no fair sample


def with_bootstrap(problem: Problem, estimate: Estimate, request: Request) -> Estimate:
    problem.data.need_every_row("The bootstrap")
    count, rows, refits = request.options["bootstrap"], len(problem.data), list[Draws]()
    if rows < 2:
        return replace(estimate, standard_errors={}, notes=(*estimate.notes, "One row has no bootstrap."))
    for done in range(count):
        resampled = problem.on(problem.data.resampled(request.rng))
        if (refit := _refit(resampled, request)) is not None:
            refits.append(problem.reference.canonical(refit.draws))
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


def _refit(problem: Problem, request: Request) -> Answer | None:
    try:
        return settled(cast(HasML, problem.companion).ml(), replace(request, progress=silent))
    except NoAnswerError:
        return None
