"""Runs an engine and has its result judged."""

import os
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.data.errors import InputError
from bayeszoo.inference import identity, summary
from bayeszoo.inference.engine import Engine, Progress, Request, silent, with_defaults
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.fit import Fit
from bayeszoo.inference.judge import Verdict, judge
from bayeszoo.inference.judge.identity import with_identity, without_identity
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.sampling.diagnostics import pareto_k

LONGER = 4  # a second try has this many times the draws


class EngineError(Exception):
    """An unforeseen failure, in one line."""

    @classmethod
    def of(cls, error: Exception) -> "EngineError":
        first_line = "".join(str(error).strip().splitlines()[:1])
        return error if isinstance(error, cls) else cls(f"{type(error).__name__}: {first_line}")


def run_engine(
    problem: Problem,
    engine: Engine,
    draws: int = 1000,
    chains: int = 4,
    max_iterations: int | None = None,
    options: Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> Fit:
    """A random method that is rejected, or leaves a doubt, gets one fresh longer run, whose verdict stands."""
    if reason := engine.obstacle(problem.model) or (engine.needs_mode and problem.reference.no_mode):
        return Fit(engine.name, "skipped", f"There is no interior mode. {reason}" if engine.needs_mode else reason)
    options = with_defaults(engine.options, options)
    if engine.random and max_iterations:
        draws = min(draws, max_iterations)
    request = Request(problem.rng(engine.name), draws, chains, max_iterations, options, progress=progress)
    fit = _attempt(problem, engine, request)
    if engine.random and fit.estimate and not max_iterations and fit.verdict in ("disagrees", "inconclusive"):
        second = _attempt(problem, engine, replace(request, draws=LONGER * draws, second_try=True))
        return replace(second, seconds=fit.seconds + second.seconds, first_try=replace(fit, estimate=None))
    return fit


def _attempt(problem: Problem, engine: Engine, request: Request) -> Fit:
    began = time.perf_counter()
    try:
        estimate = engine.fit(problem, request)
        seconds = time.perf_counter() - began
        fit = judged(problem, engine.name, estimate)
    except NoAnswerError as error:
        return Fit(engine.name, "skipped", str(error))
    except InputError:
        raise
    except Exception as error:  # one method's failure must not cost the others' results
        if os.environ.get("BAYESZOO_DEBUG"):
            raise
        cause = EngineError.of(error)
        return Fit(engine.name, "inconclusive", f"It failed with {cause}. Set BAYESZOO_DEBUG=1 to see where.")
    sizes = {"draws": request.draws, "chains": request.chains} if engine.random else {}
    return replace(fit, seconds=seconds, options=sizes | dict(request.options))


def judged(problem: Problem, method: str, estimate: Estimate) -> Fit:
    reference = problem.reference
    with np.errstate(all="ignore"):
        estimate = estimate.transformed(reference.canonical)
        estimate = replace(estimate, figures={**estimate.figures, **_against_reference(problem, estimate)})
    if estimate.log_ratios is not None:
        estimate = replace(estimate, figures={**estimate.figures, "pareto_k": pareto_k(estimate.log_ratios)})
    verdict = judge(estimate, reference)
    columns = summary.of_estimate(estimate, reference) | dict(verdict.by_element)
    return Fit(
        method,
        verdict.word,
        verdict.reason,
        verdict.checks,
        verdict.resolution,
        parameters=summary.by_parameter(columns, reference),
        estimate=estimate,
        axes={name: quantity.axes for name, quantity in reference.quantities.items()},
    )


def cross_checked(
    problem: Problem, fits: Mapping[str, Fit], compare: identity.Compare = identity.compare_if_loaded
) -> dict[str, Fit]:
    """Each verdict with the identity of the two log densities, or why it lacks it. Call it after the last fit."""
    estimates = [fits[method].estimate for method in sorted(fits)]
    if not any(estimates):
        return dict(fits)
    try:
        amend = partial(with_identity, identity=compare(problem, identity.points_for(problem, filter(None, estimates))))
    except (NoAnswerError, InputError) as error:
        amend = partial(without_identity, why=str(error))
    except Exception as error:  # it must not cost the fits either
        if os.environ.get("BAYESZOO_DEBUG"):
            raise
        amend = partial(without_identity, why=f"that failed with {EngineError.of(error)}.")

    def amended(fit: Fit) -> Fit:
        verdict = amend(Verdict(fit.verdict, fit.reason, fit.checks))
        return replace(fit, verdict=verdict.word, reason=verdict.reason, checks=verdict.checks)

    return {method: amended(fit) if fit.estimate else fit for method, fit in fits.items()}


def _against_reference(problem: Problem, estimate: Estimate) -> dict[str, float]:
    reference, figures = problem.reference, estimate.figures
    if estimate.kind == "mode" and reference.mode is not None:
        return {
            "companion_log_joint": float(problem.log_joint(estimate.pooled)[0]),
            "reference_log_joint": float(problem.log_joint(reference.mode)[0]),
        }
    bound = figures["log_evidence"] if estimate.evidence == "bound" else figures.get("elbo")
    if bound is not None and reference.log_evidence is not None:
        return {"kl": reference.log_evidence - bound}  # KL(q‖p), (10.2)
    return {}
