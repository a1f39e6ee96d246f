"""Emptying spare components. VB's updates can stall with one cluster split in two, and this moves them on."""

import numpy as np

from bayeszoo.analytic.mixtures.moments import ComponentMoments
from bayeszoo.analytic.mixtures.steps import Steps, settle

EMPTY = 0.5  # rows: a component with fewer has been pruned
TRIAL_STEPS = 12  # how long VB may take to make up for a component
HOPELESS = 20  # nats lost on a sample of the rows: emptying that component is not tried on them all


def one_fewer(steps: Steps, moments: ComponentMoments, bound: float) -> tuple[ComponentMoments, float] | None:
    """With one more component empty, and the higher bound there; or None if each is needed."""
    for k in _maybe_spare(steps, moments):
        fewer, higher = _without(steps, moments, k)
        if higher > bound and fewer.size[k] < EMPTY:
            return fewer, higher
    return None


def pruned(steps: Steps, moments: ComponentMoments, bound: float) -> tuple[ComponentMoments, float]:
    """With every spare component empty."""
    while found := one_fewer(steps, moments, bound):
        moments, bound = found
    return moments, bound


def _without(steps: Steps, moments: ComponentMoments, k: int) -> tuple[ComponentMoments, float]:
    """Where VB gets to in a few steps after component k is emptied, and the bound there."""
    return settle(steps.vb, moments.times(np.arange(steps.count) != k), TRIAL_STEPS, 1e-3)


def _maybe_spare(steps: Steps, moments: ComponentMoments) -> list[int]:
    """The components to try, smallest first. A trial takes many passes, so on many rows a sample screens them.

    Fewer rows make less of a case for any component, so one that the sample clearly needs is needed.
    """
    used = sorted(np.flatnonzero(moments.size >= EMPTY).tolist(), key=lambda k: moments.size[k])
    if len(used) < 2:
        return []
    if (sample := steps.sample(np.random.default_rng(0))) is steps:
        return used
    scaled = moments.times(len(sample.x) / len(steps.x))
    bound = settle(sample.vb, scaled, TRIAL_STEPS, 1e-3)[1]
    return [k for k in used if _without(sample, scaled, k)[1] > bound - HOPELESS]
