"""The settings of a Gaussian seen through a linear map, each at its full shape."""

from typing import Any, NamedTuple

import numpy as np

from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.matrices import per_element
from bayeszoo.data.errors import InputError

MAX_SIZE = 500  # of x, and of a row: their matrices are dense, and are kept among the settings


class LinearMap(NamedTuple):
    mu: Array
    Lambda: Array
    A: Array
    b: Array
    L: Array


def linear_map(data: Dataset, mu: Any, Lambda: Any, A: Any, b: Any, L: Any) -> LinearMap:
    """Where a matrix is wanted, a number is that times the identity, and a list is the diagonal."""
    columns = list(data.x_names)
    if (size := max(len(columns), *np.shape(A), 0)) > MAX_SIZE:
        raise InputError(f"There are {size:,} columns, in the table or in A; the limit is {MAX_SIZE}. Use fewer.")
    matrix = np.array(A, dtype=float) if np.ndim(A) == 2 else _square("A", A, columns)
    if len(matrix) != len(columns):
        raise InputError(f"Setting A has {len(matrix)} rows, but needs one for each of {', '.join(columns)}.")
    latent = [f"x[{index}]" for index in range(matrix.shape[1])]
    return LinearMap(
        per_element("mu", mu, latent),
        _square("Lambda", Lambda, latent),
        matrix,
        per_element("b", b, columns),
        _square("L", L, columns),
    )


def _square(name: str, value: Any, labels: list[str]) -> Array:
    if np.ndim(value) < 2:
        return np.diag(per_element(name, value, labels))
    if len(value) != len(labels):
        raise InputError(f"Setting {name} has {len(value)} rows, but needs one for each of {', '.join(labels)}.")
    return np.array(value, dtype=float)
