"""Each check's title, and what it means in a sentence."""

_ERRORS = "in Monte Carlo standard errors"
_HEALTH = {
    "finite": ("Finite", "The number of draws that are infinite or not a number."),
    "length": ("Length", "The draws in each chain: too few can show nothing."),
    "moving": ("Moving", "The number of chains that are stuck at one value."),
    "distinct": ("Distinct", "The number of chains that are copies of another."),
    "lockstep": ("Lockstep", "How closely any two chains move together, as they do when they share a seed."),
    "ordering": ("Ordering", "How much batches of draws vary, over what their ESS implies: near 1 if in order."),
    "r_hat": ("R-hat", "The spread of all chains over that within each, which is 1 when they agree."),
    "ess_bulk": ("Bulk ESS", "How many independent draws the chains are worth for the posterior's centre."),
    "ess_tail": ("Tail ESS", "How many independent draws the chains are worth for the 5% and 95% points."),
    "ess": ("ESS", "How many independent draws the particles are worth."),
    "divergences": (
        "Divergences",
        "Steps at which the sampler's path broke down, so that a region may be missed.",
    ),
    "e_bfmi": (
        "E-BFMI",
        "How freely the sampler changes energy; a low value means that tails are hard to reach.",
    ),
    "pareto_k": ("Pareto k", "How heavy the weights' tail is; above 0.7 a few draws decide everything."),
    "resolution": ("Resolution", "The smallest shift of a mean, in reference sd, that would have shown."),
}
_AGREEMENT = {
    "mean": ("Mean", f"How far the draws' centre is from the reference's, {_ERRORS}."),
    "spread": ("Spread", f"How far the draws' width is from the reference's, {_ERRORS}."),
    "lower_tail": ("Lower tail", f"How far the share below the reference's 5% point is from 5%, {_ERRORS}."),
    "upper_tail": ("Upper tail", f"How far the share above the reference's 95% point is from 5%, {_ERRORS}."),
    "far_tails": ("Far tails", f"How far the share outside the central 99% is from 1%, {_ERRORS}."),
    "extremes": ("Extremes", "How surprising the wildest draw is among so many, in standard errors."),
    "overlap": ("Overlap", "The share of draws that lie more than 5 sd from the posterior."),
    "reach": ("Reach", "How far the wildest draw is beyond the reference, as a share of what is plausible."),
    "dependence": ("Dependence", f"How far the correlations are from the reference's, {_ERRORS}."),
}
_OBJECTIVES = {
    "mode": ("Mode", "How far the point is from the reference's peak, in reference sd."),
    "height": ("Height", "How much this peak's log density differs from that of the reference's peak."),
    "log_joint": ("Log joint", "How much PyMC and the mathematics differ on the log density at this point."),
    "log_likelihood": (
        "Log likelihood",
        "How much PyMC and the mathematics differ on the log likelihood here.",
    ),
    "identity": ("Identity", "How much PyMC and the mathematics differ on the log density, across the posterior."),
    "maximum": ("Maximum", "How much higher PyMC can climb from this point, which is nothing at a true top."),
    "log_evidence": ("Log evidence", "How far the estimated log evidence is from the reference's."),
    "evidence_bound": (
        "Evidence bound",
        "A lower bound less the reference's log evidence, which cannot be positive.",
    ),
}
_P = "A p-value: how often chance alone would give"
_SUITABILITY = {
    "residual pattern": ("Residual pattern", f"{_P} so strong a trend in the errors."),
    "unequal spread": ("Unequal spread", f"{_P} errors so uneven in size."),
    "outliers": ("Outliers", f"{_P} a row so far from its prediction."),
    "LOO calibration": (
        "LOO calibration",
        f"{_P} intervals so far from holding their share of left-out rows.",
    ),
    "refit calibration": (
        "Refit calibration",
        f"{_P} intervals that miss so many rows, when the settings are fitted again without them.",
    ),
    "posterior predictive": (
        "Posterior predictive",
        "How far the data stand from tables that the fit simulates.",
    ),
    "dispersion": ("Dispersion", f"{_P} counts whose variance is so far from what their mean implies."),
    "prior predictive": ("Prior predictive", "How far the data stand from tables that the prior simulates."),
    "prior sensitivity": ("Prior sensitivity", "How far a mean moves, in sd, when the prior counts double."),
}
_APPROXIMATION = {
    "mean": ("Mean", "How far the approximation's mean is from the reference's, in reference sd."),
    "spread": ("Spread", "How far the approximation's sd is from the reference's, as a fraction of it."),
}


def explained(check: str, kind: str = "") -> tuple[str, str]:
    """`kind` is the estimate's. A check that is not known here has its name for a title, and no sentence."""
    known = _HEALTH | _AGREEMENT | _OBJECTIVES | _SUITABILITY | (_APPROXIMATION if kind == "approximation" else {})
    if check.startswith("joint_") and (entry := _AGREEMENT.get(check.removeprefix("joint_"))):
        title = entry[0].lower()
        return (
            f"Joint {title}",
            f"The check of the {title}, on combinations of parameters, where errors can hide.",
        )
    return known.get(check, (check.replace("_", " ").capitalize(), ""))
