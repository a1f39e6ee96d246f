"""Kernels in NumPy (PRML 6.2), and their derivatives with respect to the logarithms of their scales.

Distances come from differences, so a far origin costs no digits, and nothing is added to the diagonal.
Matrices are built a few rows at a time, so that the temporaries stay in the processor's cache.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from math import prod
from typing import Any

import numpy as np

from bayeszoo.analytic.core.companion import Numbers
from bayeszoo.data.dataset import Array
from bayeszoo.data.design.kernels import Kernel, Sum, Term

# For weights W on the values of k, Σ W ∘ ∂k/∂ln θ by the name of each scale θ: a number, or one for each input.
type Gradient = dict[str, Any]
type Pullback = Callable[[Array], Gradient]

BLOCK_CELLS = 30_000


def matrix(kernel: Kernel, x: Array, z: Array | None = None) -> Array:
    """k(x_n, z_m) for (rows, inputs) arrays; z is x unless it is given."""
    z = x if z is None else z
    result = np.empty((len(x), len(z)))
    for rows in blocks(len(x), len(z)):
        result[rows] = values(kernel, x[rows, None], z)
    return result


def lower_triangle(kernel: Kernel, x: Array) -> Array:
    """All of `matrix(kernel, x)` that a Cholesky factorisation reads, at half the cost."""
    result = np.zeros((len(x), len(x)))
    for rows in blocks(len(x), len(x)):
        result[rows, : rows.stop] = values(kernel, x[rows, None], x[: rows.stop])
    return result


def diagonal(kernel: Kernel, x: Array) -> Array:
    return values(kernel, x, x)


def values(kernel: Kernel, x: Array, z: Array) -> Array:
    """k(x, z) with inputs along the last axis. The other axes broadcast, against the scales' too."""
    return _evaluate(kernel, x, z)[0]


def gradient(kernel: Kernel, x: Array, weights: Array) -> Gradient:
    """tr(W ∂K/∂ln θ), from the lower triangle of the symmetric W."""

    def of(rows: slice) -> Gradient:
        block = 2 * weights[rows, : rows.stop]
        block[:, rows] = np.tril(block[:, rows], -1) + np.diag(np.diag(block[:, rows])) / 2
        return values_gradient(kernel, x[rows, None], x[: rows.stop], block)

    return summed(map(of, blocks(len(x), len(x))))


def matrix_gradient(kernel: Kernel, x: Array, z: Array, weights: Array) -> Gradient:
    return summed(values_gradient(kernel, x[rows, None], z, weights[rows]) for rows in blocks(len(x), len(z)))


def values_gradient(kernel: Kernel, x: Array, z: Array, weights: Array) -> Gradient:
    return _evaluate(kernel, x, z)[1](weights)


def summed(parts: Iterable[Gradient]) -> Gradient:
    total: Gradient = {}
    for part in parts:
        total |= {name: total.get(name, 0.0) + grad for name, grad in part.items()}
    return total


def blocks(rows: int, columns: int, cells: int | None = None) -> Iterator[slice]:
    step = max((cells or BLOCK_CELLS) // max(columns, 1), 1)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def _dot(a: Array, b: Array) -> float:
    """Not by BLAS: NumPy's threads would then spin against those of SciPy's own copy, which factorises."""
    return np.einsum("i,i->", a.ravel(), b.ravel())


def _evaluate(kernel: Kernel, x: Array, z: Array) -> tuple[Array, Pullback]:
    if isinstance(kernel, Term):
        return _term(kernel, x, z)
    parts, pullbacks = zip(*(_evaluate(part, x, z) for part in kernel.parts), strict=True)

    def pullback(weights: Array) -> Gradient:
        grads: Gradient = {}
        for index, own in enumerate(pullbacks):
            others = () if isinstance(kernel, Sum) else parts[:index] + parts[index + 1 :]
            grads |= own(reduce(np.multiply, others, weights))
        return grads

    return reduce(np.add if isinstance(kernel, Sum) else np.multiply, parts), pullback


def _term(term: Term, x: Array, z: Array) -> tuple[Array, Pullback]:
    unit, of_unit = _FORMS.get(term.name, _radial)(term, x, z)
    variance = np.square(term["amplitude"])

    def pullback(weights: Array) -> Gradient:
        grads = {"amplitude": 2 * _dot(weights, unit), **of_unit(weights)}
        return {name + term.suffix: variance * np.asarray(grad) for name, grad in grads.items()}

    return variance * unit, pullback


def _by_input(values: Numbers, x: Array) -> list[Array]:
    values = np.atleast_1d(values)
    return [values[..., column % values.shape[-1]] for column in range(x.shape[-1])]


def _gaps(x: Array, z: Array, lengths: Numbers) -> list[Array]:
    return [(x[..., d] - z[..., d]) / length for d, length in enumerate(_by_input(lengths, x))]


def _positions(term: Term, x: Array) -> list[Array]:
    return _gaps(x, np.broadcast_to(term["center"], x.shape[-1]), term["lengthscale"])


def _decay(exponent: Array) -> Array:
    """exp(-exponent), held above 1e-87: subnormal numbers make a factorisation many times slower."""
    return np.exp(-np.minimum(exponent, 200.0))


def _profile(term: Term, square: Array) -> tuple[Array, Callable[[], Array]]:
    """k as a function of the squared scaled distance r², and -2 dk/dr² when it is wanted."""
    if term.name == "rbf":
        k = _decay(square / 2)
        return k, lambda: k
    if term.name == "rational_quadratic":
        ratio = square / (2 * term["shape"])
        k = _decay(term["shape"] * np.log1p(ratio))
        return k, lambda: k / (1 + ratio)
    r = np.minimum(np.sqrt({"exponential": 1, "matern32": 3, "matern52": 5}[term.name] * square), 200.0)
    k = np.exp(-r)
    if term.name == "exponential":  # (6.56)
        return k, lambda: k / np.where(r > 0, r, 1.0)
    if term.name == "matern32":
        return (1 + r) * k, lambda: 3 * k
    return (1 + r + r**2 / 3) * k, lambda: 5 / 3 * (1 + r) * k


def _radial(term: Term, x: Array, z: Array) -> tuple[Array, Pullback]:
    squares = [gap**2 for gap in _gaps(x, z, term["lengthscale"])]
    total = reduce(np.add, squares)
    k, fall = _profile(term, total)

    def pullback(weights: Array) -> Gradient:
        pulled = weights * fall()
        grads: Gradient = {"lengthscale": [_dot(pulled, square) for square in squares]}
        if term.name == "rational_quadratic":
            ratio = total / (2 * term["shape"])
            grads["shape"] = term["shape"] * _dot(weights * k, ratio / (1 + ratio) - np.log1p(ratio))
        return grads

    return k, pullback


def _periodic(term: Term, x: Array, z: Array) -> tuple[Array, Pullback]:
    angles = [np.pi * gap for gap in _gaps(x, z, term["period"])]
    pairs = list(zip(angles, _by_input(term["lengthscale"], x), strict=True))
    exponents = [2 * (np.sin(angle) / length) ** 2 for angle, length in pairs]
    k = _decay(reduce(np.add, exponents))

    def pullback(weights: Array) -> Gradient:
        pulled = 2 * weights * k
        return {
            "lengthscale": [_dot(pulled, exponent) for exponent in exponents],
            "period": [_dot(pulled, angle * np.sin(2 * angle)) / length**2 for angle, length in pairs],
        }

    return k, pullback


def _constant(term: Term, x: Array, z: Array) -> tuple[Array, Pullback]:
    return np.ones(np.broadcast_shapes(x.shape, z.shape)[:-1]), lambda weights: {}


def _inner_product(term: Term, x: Array, z: Array) -> tuple[Array, Pullback]:
    products = [u * v for u, v in zip(_positions(term, x), _positions(term, z), strict=True)]
    constant, degree = (0, 1) if term.name == "linear" else (1, term["degree"])
    base = constant + reduce(np.add, products)

    def pullback(weights: Array) -> Gradient:
        pulled = -2 * degree * weights * base ** (degree - 1)
        return {"lengthscale": [_dot(pulled, product) for product in products]}

    return base**degree, pullback


def _spline(term: Term, x: Array, z: Array) -> tuple[Array, Pullback]:
    """The linear spline with a knot everywhere, as in Tipping (2001): a product over the inputs."""
    factors, grads = [], []
    for u, v in zip(_positions(term, x), _positions(term, z), strict=True):
        least = np.minimum(u, v)
        cubic = u * v * least - (u + v) * least**2 / 2 + least**3 / 3
        factors.append(1 + u * v + cubic)
        grads.append(-2 * u * v - 3 * cubic)

    def pullback(weights: Array) -> Gradient:
        others = (prod(factors[:d] + factors[d + 1 :]) for d in range(len(factors)))
        return {"lengthscale": [_dot(weights * rest, own) for rest, own in zip(others, grads, strict=True)]}

    return reduce(np.multiply, factors), pullback


_FORMS = {
    "periodic": _periodic,
    "constant": _constant,
    "linear": _inner_product,
    "polynomial": _inner_product,
    "spline": _spline,
}
