"""Which of a problem's settings were fixed beforehand, and which came from its data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayeszoo.inference.problem import Problem

_STATED = ("given", "the example's")


def stated(problem: Problem) -> dict[str, Any]:
    """The settings that the user or the example gave."""
    return {name: value for name, value in problem.settings.items() if problem.origins.get(name) in _STATED}


def chosen_from_data(problem: Problem) -> list[str]:
    """The numeric settings that were neither given nor fixed defaults, nor left neutral at 0 or 1."""
    return [
        name
        for name, value in problem.settings.items()
        if problem.origins.get(name, "given") not in (*_STATED, "the default", "not used")
        and value is not None
        and not _neutral(value)
    ]


def _neutral(value: Any) -> bool:
    """Whether it holds only words, zeros and ones. A None in a list prunes a weight, which is a choice."""
    if isinstance(value, Mapping):
        return all(map(_neutral, value.values()))
    if isinstance(value, list | tuple | np.ndarray):
        return all(map(_neutral, value))
    return isinstance(value, str) or value in (0, 1)
