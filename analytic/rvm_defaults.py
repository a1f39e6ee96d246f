"""The settings of a relevance vector machine: its vectors and precisions are those of maximum evidence."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bayeszoo.analytic.core.companion import Choice
from bayeszoo.analytic.core.defaults import in_force, spread
from bayeszoo.analytic.core.relevance import AT_REST
from bayeszoo.analytic.core.relevance_basis import basis_choices
from bayeszoo.analytic.core.relevance_defaults import candidate_vectors
from bayeszoo.analytic.regression.known_noise import likeliest_beta
from bayeszoo.analytic.rvm import RVM, listed
from bayeszoo.data.dataset import Dataset
from bayeszoo.data.errors import InputError

MAX_KEPT, MAX_STEPS = 300, 5000


def defaults(data: Dataset, given: Mapping[str, Any]) -> dict[str, Choice]:
    chosen, name, t = basis_choices(data, given, candidate_vectors), data.y_names[0], data.target
    chosen["learn_beta"] = Choice("beta" not in given, "unless it is given")
    if in_force(chosen, given)["intercept"]:
        chosen["offset"] = Choice(float(t.mean()), f"the mean of {name}")
        chosen["offset_sd"] = Choice(10 * float(spread(t)), f"ten times the sd of {name}")
    model = RVM(data, **in_force(chosen, given))
    if "alpha" not in given:
        return chosen | _by_evidence(replace(model, learn_beta="beta" not in given), "vectors" in given)
    weights = model.weights
    if "beta" not in given:
        chosen["beta"] = likeliest_beta(weights.design.features(data.x), t, weights.m0, weights.alpha)
    return chosen


def _by_evidence(model: RVM, keep_vectors: bool) -> dict[str, Choice]:
    pool, origin = model.candidates(model.design), "maximum evidence"
    fit, quiet = pool.start(), 0
    for _ in range(MAX_STEPS):
        before, fit = fit, pool.sequential_step(fit)
        if len(fit.kept) > MAX_KEPT:
            raise InputError(f"Over {MAX_KEPT} weights are relevant. Use a longer lengthscale, or a dense model.")
        if (quiet := quiet + 1 if fit.log_evidence - before.log_evidence < AT_REST else 0) == 3:
            break
    else:
        origin = f"a search for maximum evidence that had not converged after {MAX_STEPS:,} steps"
    alpha, floor = listed(fit.alpha[pool.free]), "the end of the search, where the evidence was still rising"
    chosen = {
        "alpha": Choice(alpha, origin),
        "beta": Choice(fit.beta, floor if fit.beta == pool.highest_beta else origin),
    }
    if model.kernel != "none" and not keep_vectors:
        kept = [at for at, precision in enumerate(alpha) if precision is not None]
        chosen["alpha"] = Choice([alpha[at] for at in kept], origin)
        chosen["vectors"] = Choice([model.vectors[at] for at in kept], f"{origin}, among {len(alpha):,} rows")
    if not len(fit.kept):
        raise InputError(f"Nothing is relevant to {model.data.y_names[0]!r}, and there is no intercept to fit.")
    return chosen
