"""The settings of a relevance vector machine's basis and precisions."""

import json
from typing import Any

import numpy as np

from bayeszoo.data.kernel_text import read_kernel
from bayeszoo.models.core.process import KNOWN_KERNEL
from bayeszoo.models.core.settings import Setting, numbers, positives


def kernel_or_none(value: Any) -> str:
    return "none" if str(value).strip().lower() == "none" else read_kernel(value)


def _listed(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def precisions(value: Any) -> Any:
    """A number, or a list in which null prunes a weight. It is empty where nothing is relevant."""
    items = _listed(value)
    if not isinstance(items, list | tuple):
        return positives(items)
    found = positives([1.0 if item is None else item for item in items]) if items else []
    return [None if item is None else number for item, number in zip(items, found, strict=True)]


def points(value: Any) -> list[list[float]]:
    """A row for each point. With one input, a plain list will do."""
    if isinstance(items := _listed(value), list) and not items:
        return []
    found = numbers((1, 2), "a list of points")(items)
    return np.reshape(found, (len(found), -1)).tolist()


RELEVANCE_SETTINGS = (
    Setting("kernel", "a kernel as for gp-regression, or none for the raw columns", kernel_or_none, "rbf"),
    *(setting for setting in KNOWN_KERNEL if setting.name in ("lengthscale", "scales")),
    Setting("vectors", "where the kernels are centred", points),
    Setting("alpha", "prior precision of each weight but the intercept; null prunes it", precisions, prior=True),
)
