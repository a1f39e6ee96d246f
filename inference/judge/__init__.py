"""The judge: a pure function from a fit and its reference to a verdict."""

from dataclasses import replace

import numpy as np
from scipy import special

from bayeszoo.analytic.core.reference import Reference
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.judge.approximations import judge_approximation
from bayeszoo.inference.judge.points import judge_by_pymc, judge_mode
from bayeszoo.inference.judge.samplers import judge_sampler
from bayeszoo.inference.judge.verdict import Check, Verdict, at_most, sentence

FALSE_ALARMS = 0.001  # of the check on the log evidence
ROUNDING = 1e-4  # nats


def judge(estimate: Estimate, reference: Reference) -> Verdict:
    """`estimate` must have been through `reference.canonical`."""
    if estimate.unconverged:
        return Verdict("inconclusive", estimate.unconverged)
    match estimate.kind:
        case "likelihood":
            return judge_by_pymc(estimate)
        case "chains" | "particles":
            verdict = judge_sampler(estimate, reference)
        case _ if not all(np.isfinite(estimate.draws[name]).all() for name in reference.quantities):
            return Verdict("inconclusive", "Its result is not finite. Try nuts.")
        case "mode":
            return judge_mode(estimate, reference)
        case "approximation" if "pymc_objective" in estimate.figures:  # it fitted the reference's settings
            return judge_by_pymc(estimate, "log_evidence")
        case "approximation":
            verdict = judge_approximation(estimate, reference)
    if (check := _evidence_check(estimate, reference)) is None:
        return verdict
    verdict = replace(verdict, checks=(*verdict.checks, check))
    if check.passed or verdict.word not in ("agrees", "approximate"):
        return verdict
    return replace(
        verdict, word="disagrees" if np.isfinite(check.value + check.limit) else "inconclusive", reason=sentence(check)
    )


def _evidence_check(estimate: Estimate, reference: Reference) -> Check | None:
    """An estimate must be within its error, and a bound must not be above. An approximation promises neither."""
    if reference.log_evidence is None or estimate.evidence not in ("estimate", "bound"):
        return None
    figures = estimate.figures
    gap = figures["log_evidence"] - reference.log_evidence
    error = np.hypot(figures.get("log_evidence_error", 0.0), reference.log_evidence_error)
    limit = -special.stdtrit(figures.get("log_evidence_dof", 30), FALSE_ALARMS / 2) * error
    limit += ROUNDING + 1e-7 * abs(reference.log_evidence)
    side = f"{abs(gap):.3g} nats {'above' if gap > 0 else 'below'} the reference's"
    if estimate.evidence == "bound":
        return at_most("evidence_bound", "", gap, limit, f"its lower bound on the log evidence is {side}")
    return at_most("log_evidence", "", abs(gap), limit, f"its log evidence is {side}")
