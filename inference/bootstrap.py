"""Error bars for maximum likelihood, from refits to rows drawn with replacement (PRML 1.2.3)."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.companion import Answer, HasML, NoAnswerError
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.inference.engine import Request
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.iterate import iterate
from bayeszoo.inference.problem import Problem

MOST_LOST = 0.1  # of the resamples: past it, those that have an estimate are no fair sample


def with_bootstrap(problem: Problem, estimate: Estimate, request: Request) -> Estimate:
    problem.data.need_every_row("The bootstrap")
    count, rows, refits = request.options["bootstrap"], len(problem.data), list[Draws]()
    if rows < 2:
        return replace(estimate, standard_errors={}, notes=(*estimate.notes, "One row has no bootstrap."))
    for done in range(count):
        resampled = problem.on(problem.data.take(request.rng.integers(rows, size=rows)))
        if (refit := _refit(resampled, replace(request, progress=lambda share: None))) is not None:
            refits.append(problem.reference.canonical(refit))
        request.progress((done + 1) / count)
    lost, errors = count - len(refits), dict[str, Any]()
    note = f"In {lost:,} of {count:,} resamples there was no unique finite maximum, or it was not reached"
    if lost > MOST_LOST * count:
        note += ", so the bootstrap gives no standard errors."
    else:
        errors = {name: np.std([refit[name] for refit in refits], axis=0, ddof=1) for name in refits[0]}
        whole = f"The standard errors are from {len(refits):,} bootstrap resamples of the rows."
        note = f"{whole} {note}, so they may be too small." if lost else whole
    return replace(
        estimate,
        standard_errors=errors,
        figures={**estimate.figures, "bootstrap_resamples": float(len(refits))},
        notes=(*estimate.notes, note),
    )


def _refit(problem: Problem, request: Request) -> Draws | None:
    try:
        found = cast(HasML, problem.companion).ml()
        if isinstance(found, Answer):
            return found.draws

        def finish(state: Any, rng: Generator, size: int) -> Answer:
            """Not as a point, for each of which the loop would build a PyMC model to get its opinion."""
            return replace(found.finish(state, rng, size), kind="approximation")

        estimate = iterate(problem, replace(found, finish=finish), request)
    except NoAnswerError:
        return None
    return None if estimate.unconverged else estimate.pooled
