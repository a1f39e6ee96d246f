"""Which of a problem's settings were fixed beforehand, and which came from its data."""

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
        and np.asarray(value).dtype.kind in "fi"
        and not np.isin(value, (0, 1)).all()
    ]
