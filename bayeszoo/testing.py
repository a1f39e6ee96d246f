"""For a sampler's own test suite."""

from typing import Any

from bayeszoo.api.bench.target import Target
from bayeszoo.api.check import EXTERNAL, check
from bayeszoo.api.problems import ModelName
from bayeszoo.api.run import Run

__all__ = ["assert_agrees"]


def assert_agrees(model: ModelName | Target, table: Any = None, samples: Any = None, **keywords: Any) -> Run:
    """Raise AssertionError unless the verdict is `agrees`. It takes what `bayeszoo.check` does.

    With a `Target` it takes what `Target.check` does: `assert_agrees(target, points)`.
    """
    __tracebackhide__ = True
    if isinstance(model, Target):
        run = model.check(table if samples is None else samples, **keywords)
    else:
        run = check(model, table, samples, **keywords)
    fit = run.fits[EXTERNAL]
    if fit.verdict != "agrees":
        failed = "".join(f"\n  {row.name}: {row.detail}" for row in fit.checks if not row.passed)
        raise AssertionError(f"{run.problem.model.name}: {fit.verdict}. {fit.reason}{failed}")
    return run
