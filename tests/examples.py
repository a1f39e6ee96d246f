"""Each model's example, for the tests that apply to every model."""

from functools import cache

import pytest

from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.api.run import as_run
from bayeszoo.api.runtime.execute import execute
from bayeszoo.api.runtime.lock import in_turn
from bayeszoo.api.runtime.plan import plan_for
from bayeszoo.models.core import catalogue


@cache
def example(name):
    """Shared, so that its reference is worked out once. No test may change it."""
    return problem_for(name)


@in_turn
def exact_run(name):
    """What `bz.fit(name, method="exact")` gives, but with that shared reference."""
    return as_run(execute(example(name), plan_for("exact")))


def each_model(holds=lambda model: True, full=(), group=""):
    """Gives a test each model's `name`. One process takes a model's tests in a group, so that it compiles once."""
    names = [model.name for model in catalogue.every_model() if holds(model)]
    marks = {name: [pytest.mark.xdist_group(group + name), *[pytest.mark.full] * (name in full)] for name in names}
    return pytest.mark.parametrize("name", [pytest.param(name, marks=marks[name]) for name in names])
