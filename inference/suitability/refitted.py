"""Calibration with the fitted settings chosen again. At fixed ones, a left-out row has helped to fit them."""

from collections.abc import Iterator
from typing import cast

import numpy as np
from scipy import special

from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.analytic.core.laws import Law
from bayeszoo.data.dataset import Array
from bayeszoo.data.errors import InputError
from bayeszoo.inference.judge.verdict import Check, at_least
from bayeszoo.inference.predict.folds import refits
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.suitability.residuals import level_for

FOLDS, ENOUGH_ROWS = 4, 150  # no more folds are fitted once so many rows are scored
FEWEST_ROWS, MOST_ROWS = 8, 1000


def applies(problem: Problem) -> bool:
    """On more rows than these, one row has too little say in the settings to be worth several more fits."""
    return bool(problem.fitted) and problem.model.columns.target == "real" and problem.data.count <= MOST_ROWS


def calibration(problem: Problem) -> Iterator[Check]:
    """A binomial test that the 90% intervals miss no more than their share, or else NoAnswerError."""
    data, parts = problem.data, list[Array]()
    if problem.reference.grade != "exact":
        raise NoAnswerError("They need a closed form to fit again.")
    if len(data) < FEWEST_ROWS:
        raise NoAnswerError(f"They need {FEWEST_ROWS} rows or more.")
    try:
        for held, predict in refits(problem, FOLDS, problem.rng("folds")):
            law = cast(Law, predict(data.take(held)).outcome)
            parts += list(np.abs(law.cdf(data.outcome[held]) - 0.5).reshape(held.sum(), -1) > 0.45)
            if len(parts) >= ENOUGH_ROWS:
                break
    except InputError as error:
        raise NoAnswerError(f"Part of the rows cannot be fitted alone: {error}") from None
    rows, counts = len(parts), np.sum(parts, axis=0)
    missed, name = int(counts.max()), data.y_names[np.argmax(counts)]
    chance = min(3 * len(counts) * special.bdtrc(missed - 1, rows, 0.1), 1.0) if missed > 0.13 * rows else 1.0
    level = level_for(missed / rows)
    detail = f"90% intervals from refits without each row hold {1 - missed / rows:.0%} of {rows:,} values of {name}"
    advice = ", so expect them to be too narrow for new rows. Give the settings, or try a simpler model"
    yield at_least("refit calibration", name, chance, level, detail + advice * bool(chance < level))
