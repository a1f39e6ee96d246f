"""A fit's log evidence, held against the reference's."""

import numpy as np
from scipy import special

from bayeszoo.analytic.core.reference import Reference
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.judge.verdict import Check, at_most

FALSE_ALARMS = 0.001
ROUNDING = 1e-4  # nats


def evidence_check(estimate: Estimate, reference: Reference) -> Check | None:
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
