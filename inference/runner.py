"""Runs an engine and has its result judged."""

import os
import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.analytic.core.reference import Reference
from bayeszoo.data.errors import InputError
from bayeszoo.data.progress import stage
from bayeszoo.inference import identity, summary
from bayeszoo.inference.engine import Engine, Request, with_defaults
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.fit import Fit
from bayeszoo.inference.judge import judge
from bayeszoo.inference.judge.identity import with_identity, without_identity
from bayeszoo.inference.judge.samplers import GROSS
from bayeszoo.inference.judge.stein import untested, with_identities
from bayeszoo.inference.judge.verdict import Verdict
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.sampling.diagnostics import pareto_k

LONGER = 4  # a second try has this many times the draws
TRAPPED = "A longer run was not tried, since the chains are too far from passing. They may be trapped in local modes."


def _excused(error: Exception) -> str:
    """An unforeseen failure in one line, unless a traceback is wanted."""
    if os.environ.get("BAYESZOO_DEBUG"):
        raise error
    return f"{type(error).__name__}: {''.join(str(error).strip().splitlines()[:1])}"


def run_engine(
    problem: Problem,
    engine: Engine,
    draws: int = 1000,
    chains: int = 4,
    max_iterations: int | None = None,
    options: Mapping[str, Any] | None = None,
    quicker: str = "",
) -> Fit:
    """A random method that is rejected, or leaves a doubt, gets one fresh longer run, whose verdict stands.

    `quicker` is the advice to give if it proves slow.
    """
    if reason := engine.obstacle(problem.model) or (engine.needs_mode and problem.no_mode):
        return Fit(engine.name, "skipped", f"There is no interior mode. {reason}" if engine.needs_mode else reason)
    options = with_defaults(engine.options, options)
    request = Request(problem.rng(engine.name), draws, chains, max_iterations, options)

    def attempt(draws: int, second_try: bool = False) -> Fit:
        began = time.perf_counter()
        doing = f"fitting by {engine.name}" + f" again with {LONGER} times the draws" * second_try
        try:
            with stage(doing, quicker, steady=engine.random) as progress:
                estimate = engine.fit(problem, replace(request, draws=draws, second_try=second_try, progress=progress))
            seconds = time.perf_counter() - began
            result = judged(problem, engine.name, estimate)
        except NoAnswerError as error:
            return Fit(engine.name, "skipped", str(error))
        except InputError:
            raise
        except Exception as error:  # one method's failure must not cost the others' results
            cause = _excused(error)
            return Fit(engine.name, "inconclusive", f"It failed with {cause}. Set BAYESZOO_DEBUG=1 to see where.")
        sizes = {"draws": draws, "chains": chains} if engine.random else {}
        return replace(result, seconds=seconds, options=sizes | options)

    if engine.random and max_iterations:
        return attempt(min(draws, max_iterations))
    first = attempt(draws)
    if engine.random and first.estimate and first.verdict in ("disagrees", "inconclusive"):
        if problem.model.multimodal and _trapped(first):
            return replace(first, reason=f"{first.reason} {TRAPPED}")
        second = attempt(LONGER * draws, second_try=True)
        return replace(second, seconds=first.seconds + second.seconds, first_try=replace(first, estimate=None))
    return first


def _trapped(fit: Fit) -> bool:
    """Whether chains are so far from each other, or from the reference, that no longer run would pass.

    A second try also takes smaller steps, so chains that diverged are always given one.
    """
    checks = {check.name: check for check in fit.checks}
    if "r_hat" not in checks or not all(check.passed for check in fit.checks if check.name == "divergences"):
        return False
    apart = checks["ess_bulk"].value * LONGER**2 < checks["ess_bulk"].limit
    return apart or ("mean" in checks and checks["mean"].value > 2 * GROSS)


def judged(problem: Problem, method: str, estimate: Estimate) -> Fit:
    return _held_against(problem.reference, problem, method, estimate)  # the reference is worked out before this stage


@stage("judging the fit")
def _held_against(reference: Reference, problem: Problem, method: str, estimate: Estimate) -> Fit:
    figures, as_drawn = dict(estimate.figures), estimate
    with np.errstate(all="ignore"):
        estimate = estimate.transformed(reference.canonical)
        if estimate.kind == "mode" and reference.mode is not None:  # these tell a second mode from a second model
            figures["companion_log_joint"] = float(problem.log_joint(estimate.pooled)[0])
            figures["reference_log_joint"] = float(problem.log_joint(reference.mode)[0])
    bound = figures["log_evidence"] if estimate.evidence == "bound" else figures.get("elbo")
    if bound is not None and reference.log_evidence is not None:
        figures["kl"] = reference.log_evidence - bound  # KL(q‖p), (10.2)
    if estimate.log_ratios is not None:
        figures["pareto_k"] = pareto_k(estimate.log_ratios)
    estimate = replace(estimate, figures=figures)
    verdict = judge(estimate, reference)
    if reference.grade == "none" and estimate.kind in ("chains", "particles"):
        verdict = _with_identities(verdict, as_drawn, problem)
    statistics = summary.of_estimate(estimate, reference) | dict(verdict.by_element)
    return Fit(
        method,
        verdict.word,
        verdict.reason,
        verdict.checks,
        verdict.resolution,
        parameters=summary.by_parameter(statistics, reference),
        estimate=estimate,
        axes={name: quantity.axes for name, quantity in reference.quantities.items()},
    )


@np.errstate(all="ignore")
def _with_identities(verdict: Verdict, estimate: Estimate, problem: Problem) -> Verdict:
    """They need usable draws of every free variable. A fit that does without PyMC does not import it for them."""
    if "pymc" not in sys.modules or not any(check.name in ("r_hat", "ess") for check in verdict.checks):
        return verdict
    from bayeszoo.inference.density.structure import angles_in

    try:
        density = problem.density
    except NoAnswerError:
        return verdict
    if absent := [name for name in density.names if name not in estimate.draws]:
        return untested(verdict, f"the draws do not hold {absent[0]}")
    if angles := angles_in(density.model):
        return untested(verdict, f"{angles[0]} is an angle")
    x = density.unconstrain(estimate.pooled)
    return with_identities(verdict, estimate, x, density.or_nothing(), density.element_names)


@stage("checking that the PyMC model and its companion have the same density")
def cross_checked(
    problem: Problem, fits: Mapping[str, Fit], compare: identity.Compare = identity.compare_if_loaded
) -> dict[str, Fit]:
    """Each verdict with the identity of the two log densities, or why it lacks it. Call it after the last fit."""
    estimates = [fits[method].estimate for method in sorted(fits)]
    if not any(estimates) or problem.model.is_own:
        return dict(fits)
    try:
        amend = partial(with_identity, identity=compare(problem, identity.points_for(problem, filter(None, estimates))))
    except (NoAnswerError, InputError) as error:
        amend = partial(without_identity, why=str(error))
    except Exception as error:  # it must not cost the fits either
        amend = partial(without_identity, why=f"that failed with {_excused(error)}.")

    def amended(fit: Fit) -> Fit:
        verdict = amend(Verdict(fit.verdict, fit.reason, fit.checks))
        return replace(fit, verdict=verdict.word, reason=verdict.reason, checks=verdict.checks)

    return {method: amended(fit) if fit.estimate else fit for method, fit in fits.items()}
