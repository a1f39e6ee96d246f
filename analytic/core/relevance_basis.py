"""The functions among which a relevance vector machine chooses, for regression and classification alike."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from typing import Any

from bayeszoo.analytic.core import kernels
from bayeszoo.analytic.core.companion import Choice
from bayeszoo.analytic.core.defaults import standardising
from bayeszoo.analytic.core.relevance_defaults import kernel_scales
from bayeszoo.data.bases import MAX_WEIGHTS, around, check_size
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design import Design, linear
from bayeszoo.data.errors import InputError
from bayeszoo.data.kernel_text import completed


@dataclass(frozen=True)
class RelevanceBasis:
    data: Dataset
    _: KW_ONLY
    kernel: str
    intercept: bool
    learn_vectors: bool | None = None
    lengthscale: Any = None
    scales: Any = None
    vectors: Any = None
    alpha: Any = None
    center: Any = None
    scale: Any = None

    @cached_property
    def design(self) -> Design:
        """Before pruning."""
        if self.kernel == "none":
            return linear(self.data, self.intercept, self.center, self.scale)
        kernel = completed(self.kernel, None, self.lengthscale, self.scales)
        return around(self.vectors, self.intercept, partial(kernels.matrix, kernel))

    def features(self, design: Design) -> Array:
        """At the fitted rows."""
        features = design.features(self.data.x)
        if not max(features.max(initial=0), -features.min(initial=0)) < 1e100:
            raise InputError("The kernel overflows on these inputs. Give it a larger lengthscale.")
        return features

    def kept_note(self, weights: int) -> str:
        kind = "inputs" if self.kernel == "none" else "vectors"
        return f"It keeps {weights - self.intercept} {kind}, and takes that choice as known."


def basis_choices(
    data: Dataset, given: Mapping[str, Any], candidates: Callable[[Array], Array], most: int = MAX_WEIGHTS
) -> dict[str, Choice]:
    """`candidates` picks vectors among the inputs, and `most` limits the functions that the user asks for."""
    chosen, no_kernel = standardising(data, given, raw=False), given["kernel"] == "none"
    idle = ("lengthscale", "scales", "vectors", "learn_vectors") if no_kernel else ("center", "scale")
    if stray := [setting for setting in idle if setting in given]:
        raise InputError(f"Setting {stray[0]} has no effect with kernel={given['kernel']}. Leave it out.")
    if no_kernel:
        check_size(len(data), len(data.x_names), most)
        if "alpha" in given:  # centring changes no slope, so it stays
            chosen["scale"] = Choice(1.0, "raw inputs, since alpha was given")
        return chosen
    vectors = given["vectors"] if "vectors" in given else candidates(data.x).tolist()
    if any(len(vector) != len(data.x_names) for vector in vectors):
        raise InputError(f"Each of the vectors needs a value for each of {', '.join(data.x_names)}.")
    if fixed := given.keys() & {"vectors", "alpha"}:
        check_size(len(data), len(vectors), most)
    return {
        "intercept": chosen["intercept"],
        "vectors": Choice(vectors, "the rows"),
        "learn_vectors": Choice(not fixed, "unless they or alpha are given"),
    } | kernel_scales(data, given)
