"""The density of a sum of trend, season, autoregression and noise, with no filter and no states.

Each component is a polynomial in the lag operator away from white noise. The product of those polynomials turns
the series into a moving average, whose covariance is banded (Ansley, 1979). The values in the gaps, and the start
of the trend and the season, are unknowns in its mean, and are integrated out with it.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from bayeszoo.data.dataset import Array
from bayeszoo.data.design.components import TRENDS, Components
from bayeszoo.data.design.sequences import Grid
from bayeszoo.models.core.declare import Tensor, pm, pt
from bayeszoo.models.core.named import Independent

if TYPE_CHECKING:
    from bayeszoo.models.core.banded import Band


@dataclass(frozen=True)
class Differenced:
    """All that the declaration needs and no parameter changes. Polynomials begin with the coefficient of lag 0."""

    terms: Components

    @cached_property
    def grid(self) -> Grid:
        return Grid.over(self.terms.data)

    @property
    def order(self) -> int:
        return len(self.terms.start_sds) + self.terms.ar

    @property
    def head(self) -> int:
        """Past so many steps, the band only repeats itself."""
        return 2 * self.order + 1

    def polynomial(self, differences: int, seasonal: bool = True) -> Array:
        """(1 - B)^differences, times 1 + B + ... over one period."""
        found = np.ones(max(self.terms.season * seasonal, 1))
        for _ in range(differences):
            found = np.convolve(found, [1, -1])
        return found

    def matrix(self, polynomial: Array) -> Array:
        """That applies it to the first steps of a series."""
        return sum((value * np.eye(self.head, k=-lag) for lag, value in enumerate(polynomial)), 0.0 * np.eye(self.head))

    @property
    def differencing(self) -> Array:
        return self.matrix(self.polynomial(len(TRENDS[self.terms.trend])))

    @property
    def covariances(self) -> Array:
        """(sds, head, head): what each unit variance gives the differenced series. The autoregression's is left out."""
        trend = len(TRENDS[self.terms.trend])
        moving = {
            "noise": self.polynomial(trend),
            "level": self.polynomial(trend - 1),
            "slope": np.append(0, self.polynomial(0)),  # it reaches the level one step later
            "season": self.polynomial(trend, seasonal=False),
            "ar": np.zeros(1),
        }
        return np.array([(root := self.matrix(moving[name])) @ root.T for name in self.terms.disturbed])

    def of_start(self, steps: int) -> Array:
        """(steps, states): the series that each element of the start would give alone."""
        since, period = np.arange(1, steps + 1), max(self.terms.season, 1)
        phase = -since % period
        seasonal = [1.0 * (phase == lag) - (phase == period - 1) for lag in range(period - 1)]
        columns = [np.ones(steps), since][: len(TRENDS[self.terms.trend])] + seasonal
        return np.array(columns, dtype=float).reshape(-1, steps).T

    @cached_property
    def padded(self) -> Array:
        """Each step's place, when zeros come before each series so that no lag reaches another."""
        return np.arange(len(self.grid)) + self.order * np.cumsum(self.grid.steps == 0)

    @property
    def rows(self) -> Array:
        """At each padded place, one more than the row whose value it takes, or 0. Any nearby value will do in a gap."""
        data, found = self.terms.data, np.zeros(self.padded[-1] + 1, dtype=np.int64)
        order = np.argsort(places := self.grid.places(data))
        found[self.padded] = 1 + order[np.searchsorted(places[order], np.arange(len(self.grid)))]
        return found

    @cached_property
    def band(self) -> Band:
        """Into [0, the head of Ω, the whole polynomial, the start's columns, minus its precisions, the series]."""
        from bayeszoo.models.core.banded import band_of  # imports Numba

        grid, order, head, states = self.grid, self.order, self.head, len(self.terms.start_sds)
        of_omega, of_polynomial, of_start, of_precision, of_series = np.cumsum(
            [1, head * head, head, head * states, states]
        )
        steps, left = grid.steps, np.repeat(grid.lengths, grid.lengths) - grid.steps
        gaps = np.setdiff1d(np.arange(len(grid)), grid.places(self.terms.data))
        begun = np.repeat(grid.starts[grid.lengths > 0], states)
        state = np.arange(len(begun)) % max(states, 1)
        after = [
            np.arange(len(grid)),
            gaps + np.minimum(order, left[gaps] - 1),
            begun + np.minimum(order, left[begun]) - 1,
        ]
        ranks = np.argsort(np.argsort(np.concatenate(after), kind="stable"))
        u, gap, start = np.split(ranks, np.cumsum([len(grid), len(gaps)]))
        entries = [(start, start, of_precision + state)]
        for lag in range(order + 1):
            at, early = np.flatnonzero(left > lag), np.minimum(steps[left > lag], order)
            entries.append((u[at + lag], u[at], of_omega + (early + lag) * head + early))
            own = left[gaps] > lag
            entries.append((u[gaps[own] + lag], gap[own], np.full(own.sum(), of_polynomial + lag)))
            own = np.minimum(order, left[begun]) > lag
            entries.append((u[begun[own] + lag], start[own], of_start + lag * states + state[own]))
        vector = np.zeros(len(ranks), dtype=np.int64)
        vector[u] = of_series + self.padded - order
        rows, columns, sources = map(np.concatenate, zip(*entries, strict=True))
        return band_of(rows, columns, sources, vector)

    def simulate(self, sd: Array, whitening: Array, rng: Generator) -> Array:
        """At the rows. `whitening` turns the autoregression's first values into its innovations."""
        from scipy.signal import lfilter

        terms, sds, parts = self.terms, dict(zip(self.terms.disturbed, sd, strict=True)), []
        for length in self.grid.lengths[self.grid.lengths > 0]:
            e = {name: each * rng.standard_normal(length + terms.ar) for name, each in sds.items()}
            total = e.get("noise", 0.0) + np.zeros(length + terms.ar)
            total += np.cumsum(e.get("level", 0 * total) + np.append(0, np.cumsum(e.get("slope", 0 * total))[:-1]))
            total += lfilter([1.0], self.polynomial(0), e.get("season", 0 * total))
            if terms.ar:
                polynomial, first = whitening[-1, ::-1], np.linalg.solve(whitening, e["ar"][: terms.ar + 1])[:-1]
                e["ar"][: terms.ar] = np.convolve(polynomial, first)[: terms.ar]
                total += lfilter([1.0], polynomial, e["ar"])
            parts.append(total[:length] + self.of_start(length) @ rng.normal(0, terms.start_sds))
        return np.concatenate(parts)[self.grid.places(terms.data)]


def scales(terms: Components) -> Tensor:
    """The sds. Their usual sizes only set where a sampler starts, and its coordinates."""
    from bayeszoo.models.core.scale_transforms import CubeRoot  # imports PyTensor

    usual = terms.start_slope * np.where(np.equal(terms.disturbed, "slope"), 0.03, 1.0)
    start, knee = pm.Data("sd_start", usual / 2), pm.Data("sd_knee", usual / 100)
    return Independent("sd", terms.in_force["sd"], usual.shape).custom(start, [knee], CubeRoot(), ("component",))


def autoregression(partial: Tensor, order: int) -> Tensor:
    """(order + 1, order + 1): row n is the error of predicting a value from the n before it, scaled to an innovation.

    So the last row is the polynomial 1 - Σ phi B^lag, backwards. By Levinson's recursion.
    """
    rows = [np.eye(order + 1)[0]]
    for n in range(order):
        later, backwards = np.eye(order + 1, k=1), np.fliplr(np.eye(order + 1, k=order - n))
        rows.append(pt.dot(rows[-1], later) - partial[n] * pt.dot(rows[-1], backwards))
    shrinkage = pt.exp(pt.dot(np.triu(np.ones((order + 1, order))), pt.log1p(-(partial**2))) / 2)
    return shrinkage[:, None] * pt.stack(rows)


def structural(
    name: str, mean: Tensor, sd: Tensor, whitening: Tensor, terms: Components, diffuse: bool, **variable: object
) -> Tensor:
    """`mean` plus the components, with one density for all the rows."""
    from bayeszoo.models.core.banded import log_kernel
    from bayeszoo.models.core.loops import scalar_of  # imports PyTensor

    fixed, order = Differenced(terms), terms.ar
    precisions = np.array(terms.start_sds, dtype=float) ** -2 * (not diffuse)
    series, scored = np.count_nonzero(fixed.grid.lengths), len(terms.data)
    of_starts = len(precisions) * np.log(2 * np.pi) if diffuse else np.log(precisions).sum()
    constant, precisions, covariances, differencing, of_start, rows, *band = (
        pm.Data(f"{name}_{key}", value)
        for key, value in {
            "constant": np.array((series * of_starts - scored * np.log(2 * np.pi)) / 2),
            "start_precision": precisions,
            "covariances": fixed.covariances,
            "differencing": fixed.differencing,
            "of_start": fixed.differencing @ fixed.of_start(fixed.head),
            "rows": fixed.rows,
            **{f"band_{key}": value for key, value in fixed.band._asdict().items()},
        }.items()
    )
    lags = pm.Data(f"{name}_lags", np.array([np.eye(fixed.head, k=-lag) for lag in range(order + 1)]))
    width = pm.Data(f"{name}_width", np.arange(fixed.order + 1))

    def logp(value: Tensor, mean: Tensor, sd: Tensor, whitening: Tensor) -> Tensor:
        omega, whole, start = pt.sum(sd[:, None, None] ** 2 * covariances, axis=0), differencing, of_start
        if order:
            F = pt.sum(whitening[-1, ::-1, None, None] * lags, axis=0)
            stationary = pt.linalg.solve_triangular(whitening[:-1, :-1].T, F[:order, :order].T, lower=False).T
            root = sd[-1] * differencing @ lags[0][:order, :order].set(stationary)
            omega, whole, start = F @ omega @ F.T + root @ root.T, F @ differencing, F @ of_start
        u = pt.signal.convolve1d(pt.concatenate([[0.0], value - mean])[rows], whole[width, 0], mode="valid")
        numbers = pt.concatenate([[0.0], omega.ravel(), whole[:, 0], start.ravel(), -precisions, u])
        return constant + scalar_of(log_kernel, numbers, *band)

    def random(mean: Array, sd: Array, whitening: Array, rng: Generator, size: tuple[int, ...] | None) -> Array:
        each = [fixed.simulate(sd.ravel(), whitening.reshape(order + 1, -1), rng) for _ in np.ndindex(*size or ())]
        return mean + np.reshape(each, (*(size or ()), -1))

    return pm.CustomDist(
        name, mean, sd, whitening, logp=logp, random=random, signature="(n),(k),(p,p)->(n)", **variable
    )
