"""The kernel of a relevance vector machine, and the rows that may become its vectors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayeszoo.analytic.core.companion import Choice
from bayeszoo.analytic.core.defaults import spread
from bayeszoo.analytic.core.kernel_search import choose_scales, known_kernel
from bayeszoo.analytic.core.laplace_process import LaplaceProcess
from bayeszoo.analytic.core.noisy_process import NOISE, NoisyProcess
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.errors import InputError
from bayeszoo.data.kernels import Kernel, Term, places, priors, stated

MAX_CANDIDATES, MAX_CELLS, MAX_ROWS = 5000, 50_000_000, 100_000
SEARCH_ROWS = 400


def candidate_vectors(x: Array) -> Array:
    """The distinct rows in sorted order; evenly thinned if their kernel matrix would be too large."""
    if len(x) > MAX_ROWS:
        raise InputError(f"A kernel basis takes at most {MAX_ROWS:,} rows. Fit a sample, or set kernel=none.")
    rows, most = np.unique(x, axis=0), min(MAX_CANDIDATES, MAX_CELLS // len(x))
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).round().astype(int)]


def kernel_scales(data: Dataset, given: Mapping[str, Any]) -> dict[str, Choice]:
    """Those of a Gaussian process. The sparse model's own evidence would reward kernels that fit single rows."""
    kernel, t = known_kernel(data, given), data.target
    if not priors(kernel) and all(key in stated(kernel) or key.startswith("amplitude") for key in places(kernel)):
        return {}

    def evidence(kernel: Kernel, rows: Dataset, scales: Mapping[str, Array]) -> LaplaceProcess | NoisyProcess:
        if data.labels:
            return LaplaceProcess(kernel, rows.x, rows.target)
        return NoisyProcess(kernel, rows.x, rows.target, float(t.mean()), float(scales[NOISE]) ** 2)

    size = 2.0 if data.labels else float(spread(t))  # a classifier's process is in log odds
    noise, method = (
        {} if data.labels else {NOISE: np.asarray(size / 3)},
        "a Gaussian process's maximum evidence",
    )
    found = choose_scales(data, {**given, "ard": True}, size, evidence, noise, SEARCH_ROWS, method)
    if isinstance(kernel, Term) and kernel.name == "rbf":
        # A random sum of Gaussian bumps is a process whose length scale is √2 times theirs.
        value, origin = found["lengthscale"]
        found["lengthscale"] = Choice((np.asarray(value) / np.sqrt(2)).tolist(), f"{origin}, over √2")
    return {name: found[name] for name in ("lengthscale", "scales") if name in found}
