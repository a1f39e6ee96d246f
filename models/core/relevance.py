"""What the relevance vector machines share: their functions, and the settings of those and of their precisions."""

from collections.abc import Sequence
from functools import partial
from itertools import compress

from bayeszoo.analytic.core.companion import Settings
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.bases import around, pruned
from bayeszoo.data.design.kernel_text import read_kernel
from bayeszoo.data.design.matrices import Design, linear
from bayeszoo.models.core import kernels
from bayeszoo.models.core.axes import POINTS
from bayeszoo.models.core.process import KNOWN_KERNEL, kernel_in
from bayeszoo.models.core.settings import Setting, decoded, points, positives

type Precisions = float | Sequence[float | None] | Array  # None prunes a weight


def relevant_functions(
    data: Dataset, alpha: Precisions, intercept: bool, basis: Settings
) -> tuple[Design, Array, list[str]]:
    """The design of the functions that are not pruned, their precisions but for the intercept's, and their names."""
    if basis["kernel"] == "none":
        every = linear(data, intercept, basis["center"], basis["scale"])
    else:
        every = around(basis["vectors"], intercept, partial(kernels.matrix, kernel_in(basis)))
    design, precisions = pruned(every, alpha, intercept)
    return design, precisions, list(compress(design.names, design.raw_map.any(axis=1)))


def each_function(data: Dataset, settings: Settings) -> Sequence[str]:
    if settings.get("kernel") == "none":
        return data.x_names
    return [str(place + 1) for place in range(len(settings.get("vectors", settings["alpha"])))]


def kernel_or_none(value: object) -> str:
    return "none" if str(value).strip().lower() == "none" else read_kernel(value)


def precisions(value: object) -> Precisions:
    """A number, or a list in which null prunes a weight. It is empty where nothing is relevant."""
    items = decoded(value)
    if not isinstance(items, list | tuple):
        return positives(items)
    found = positives([1.0 if item is None else item for item in items]) if items else []
    return [None if item is None else number for item, number in zip(items, found, strict=True)]


RELEVANCE_SETTINGS = (
    Setting("kernel", "a kernel as for gp-regression, or none for the raw columns", kernel_or_none, "rbf"),
    *(setting for setting in KNOWN_KERNEL if setting.name in ("lengthscale", "scales")),
    Setting("vectors", "where the kernels are centred", points, axes=POINTS),
    Setting(
        "alpha",
        "prior precision of each weight but the intercept; null prunes it",
        precisions,
        prior=True,
        axes=(each_function,),
    ),
)
