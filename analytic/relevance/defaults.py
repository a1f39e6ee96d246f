"""The default functions of a relevance vector machine: its kernel's scales, and the rows that may be its vectors."""

from typing import cast

import numpy as np

from bayeszoo.analytic.core.companion import Choice, Settings
from bayeszoo.analytic.core.defaults import spread, standardising
from bayeszoo.analytic.core.fitted import Fitted
from bayeszoo.analytic.processes.averaging import by_evidence
from bayeszoo.analytic.processes.scales import known_kernel
from bayeszoo.analytic.processes.search import classification_search, regression_search
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.bases import check_size
from bayeszoo.data.design.kernels import Term, parameter_of, places, priors, stated
from bayeszoo.data.errors import InputError

MAX_CELLS, MAX_ROWS = 50_000_000, 100_000
SEARCH_ROWS = 400
BUMPS, WIDEST = ("rbf", "exponential", "matern32", "matern52", "rational_quadratic"), 1.5
BORROWED = "a Gaussian process's maximum evidence"


def basis_choices(data: Dataset, given: Settings, max_candidates: int, max_functions: int) -> dict[str, Choice]:
    """`max_candidates` limits the rows that are tried as vectors, and `max_functions` those that the user asks for."""
    chosen, no_kernel = standardising(data, given, raw=False), given["kernel"] == "none"
    idle = ("lengthscale", "scales", "vectors", "learn_vectors") if no_kernel else ("center", "scale")
    if stray := [setting for setting in idle if setting in given]:
        raise InputError(f"Setting {stray[0]} has no effect with kernel={given['kernel']}. Leave it out.")
    if no_kernel:
        check_size(len(data), len(data.x_names), max_functions)
        if "alpha" in given:  # centring changes no slope, so it stays
            chosen["scale"] = Choice(1.0, "raw inputs, since alpha was given")
        return chosen
    vectors = given["vectors"] if "vectors" in given else candidate_vectors(data.x, max_candidates).tolist()
    if any(len(vector) != len(data.x_names) for vector in vectors):
        raise InputError(f"Each of the vectors needs a value for each of {', '.join(data.x_names)}.")
    if fixed := given.keys() & {"vectors", "alpha"}:
        check_size(len(data), len(vectors), max_functions)
    return {
        "intercept": chosen["intercept"],
        "vectors": Choice(vectors, "the rows"),
        "learn_vectors": Choice(not fixed, "unless they or alpha are given"),
    } | _kernel_scales(data, given)


def candidate_vectors(x: Array, limit: int) -> Array:
    """The distinct rows in sorted order; evenly thinned if their kernel matrix would be too large."""
    if len(x) > MAX_ROWS:
        raise InputError(f"A kernel basis takes at most {MAX_ROWS:,} rows. Fit a sample, or set kernel=none.")
    rows, most = np.unique(x, axis=0), min(limit, MAX_CELLS // len(x))
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).round().astype(int)]


def _kernel_scales(data: Dataset, given: Settings) -> dict[str, Choice]:
    """Those of a Gaussian process. The sparse model's own evidence would reward kernels that fit single rows."""
    kernel = known_kernel(data, given)
    if not priors(kernel) and all(key in stated(kernel) or parameter_of(key) == "amplitude" for key in places(kernel)):
        return {}
    own = {name: given[name] for name in ("kernel", "lengthscale", "scales") if name in given} | {"ard": True}
    if data.labels:
        found = classification_search(data, own, SEARCH_ROWS).choices(BORROWED)
    else:
        found = by_evidence(regression_search(data, own | {"offset": float(data.target.mean())}, SEARCH_ROWS), BORROWED)
    if isinstance(kernel, Term) and kernel.name in BUMPS and "lengthscale" in found:
        found["lengthscale"] = _widths(cast(Fitted, found["lengthscale"]), kernel.name, spread(data.x))
    return {name: found[name] for name in ("lengthscale", "scales") if name in found}


def _widths(length: Fitted, kernel: str, sds: Array) -> Fitted:
    """Of the bumps, from a process's length scales.

    On a line those are many times the range. Bumps so wide are all but constant, and none gains enough alone to enter.
    """
    # A random sum of Gaussian bumps is a process whose length scale is √2 times theirs.
    widths = np.array([length.value, *length.alternatives]) / (np.sqrt(2) if kernel == "rbf" else 1)
    shrink = np.minimum(WIDEST * np.linalg.norm(sds / widths.reshape(len(widths), -1), axis=1), 1)
    value, *others = (widths.T * shrink).T.tolist()
    origin = (
        length.origin + ", over √2" * (kernel == "rbf") + f", cut to {WIDEST:g} sds of the inputs" * bool(shrink[0] < 1)
    )
    return Fitted(value, origin).among(others, length.weights)
