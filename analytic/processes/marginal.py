"""The targets' likelihood as a function of the scales, with the process integrated out (PRML 6.4.3)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from bayeszoo.analytic.core.laws import LOG_2PI
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.analytic.processes import kernels
from bayeszoo.analytic.processes.bfgs import log_evidence_of
from bayeszoo.analytic.processes.distances import Distances, few_distances
from bayeszoo.analytic.processes.noisy import LEAST_PIVOT, NOISE_POWERS, NoisyProcess
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.kernels import PER_INPUT, Kernel, Prior, filled, parameter_of, terms

BATCHED_ROWS = 100  # up to here, Python's overhead outweighs a factorisation


@dataclass(frozen=True, eq=False)
class MarginalProcess:
    data: Dataset
    kernel: Kernel
    offset: float
    noise_name: str
    noise: float | Prior

    @cached_property
    def _distances(self) -> Distances | None:
        return few_distances(self.kernel, self.data.x) if len(self.data) > BATCHED_ROWS else None

    def at(self, scales: Mapping[str, Array]) -> NoisyProcess:
        noise = float(self._variance(scales))
        return NoisyProcess(
            filled(self.kernel, scales), self.data.x, self.data.target, self.offset, noise, self._distances
        )

    def each(self, theta: Draws) -> Iterator[NoisyProcess]:
        for values in zip(*theta.values(), strict=True):
            yield self.at(dict(zip(theta, values, strict=True)))

    def log_likelihood(self, theta: Draws) -> Array:
        """(6.69) for each draw; minus infinity where the noise is lost in rounding."""
        if len(self.data) > BATCHED_ROWS:
            return np.array([log_evidence_of(process) for process in self.each(theta)])
        count, step = len(next(iter(theta.values()))), 100_000 // len(self.data) ** 2
        batches = ({key: theta[key][at : at + step] for key in theta} for at in range(0, count, step))
        with np.errstate(all="ignore"):
            return np.concatenate([self._batch(batch) for batch in batches])

    @property
    def microseconds(self) -> float:
        """A nominal cost of one likelihood, for sizing the work the same way on every machine."""
        rows, inputs = self.data.x.shape
        pairs = 2 * len(self._distances.distinct) + rows**2 / len(terms(self.kernel)) if self._distances else rows**2
        return 5 + pairs * len(terms(self.kernel)) * (4 + inputs) / 800 + rows**3 / 1e5

    def _variance(self, scales: Mapping[str, Array]) -> Array:
        return np.asarray(scales.get(self.noise_name, self.noise)) ** NOISE_POWERS[self.noise_name]

    def _batch(self, theta: Draws) -> Array:
        x, count, rows = self.data.x, len(next(iter(theta.values()))), len(self.data)
        shaped = {
            key: values.reshape(count, 1, 1, *[-1] * (parameter_of(key) in PER_INPUT)) for key, values in theta.items()
        }
        gram = kernels.values(filled(self.kernel, shaped), x[:, None], x)
        covariances = gram + self._variance(shaped) * np.eye(rows)
        variances = np.diagonal(covariances, axis1=1, axis2=2)
        pivots, scores, t = np.zeros((count, rows)), np.zeros((count, rows)), self.data.target - self.offset
        for index, covariance in enumerate(covariances):
            factor, failed = lapack.dpotrf(covariance.T, lower=True, clean=False)
            if not failed:
                pivots[index], scores[index] = factor.diagonal() ** 2, blas.dtrsv(factor, t, lower=True)
        sound = np.all(pivots > LEAST_PIVOT * variances, axis=1)
        return np.where(sound, -np.sum(np.log(pivots) + scores**2 + LOG_2PI, axis=1) / 2, -np.inf)
