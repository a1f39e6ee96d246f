"""The judge: a pure function from a fit and its reference to a verdict."""

from dataclasses import replace

import numpy as np

from bayeszoo.analytic.core.reference import Reference
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.judge.approximations import judge_approximation
from bayeszoo.inference.judge.evidence import evidence_check
from bayeszoo.inference.judge.points import judge_by_pymc, judge_mode
from bayeszoo.inference.judge.samplers import judge_sampler
from bayeszoo.inference.judge.verdict import Check, Verdict, sentence

__all__ = ["Check", "Verdict", "judge"]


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
    if (check := evidence_check(estimate, reference)) is None:
        return verdict
    verdict = replace(verdict, checks=(*verdict.checks, check))
    if check.passed or verdict.word not in ("agrees", "approximate"):
        return verdict
    return replace(
        verdict, word="disagrees" if np.isfinite(check.value + check.limit) else "inconclusive", reason=sentence(check)
    )
