"""The posterior of a Gaussian process's scales and noise, with the function integrated out (PRML 6.4.3-4)."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from math import isqrt

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Iteration
from bayeszoo.analytic.core.companion import Choice, Prediction, Settings, check_rows, with_noise
from bayeszoo.analytic.core.defaults import spread
from bayeszoo.analytic.core.laws import Law, Normal
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference
from bayeszoo.analytic.core.tabulated import Tabulated
from bayeszoo.analytic.integration.nodes import Nodes
from bayeszoo.analytic.processes import scale_priors
from bayeszoo.analytic.processes.bfgs import Iterate
from bayeszoo.analytic.processes.gram import few_distances
from bayeszoo.analytic.processes.marginal import MarginalProcess
from bayeszoo.analytic.processes.noisy import NOISE, NOISE_POWERS
from bayeszoo.analytic.processes.scale_posterior import ScalePosterior
from bayeszoo.analytic.processes.scales import (
    as_settings,
    given_kernel,
    open_scales,
    prior_mean,
    typical_size,
)
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.kernel_text import completed, parsed_scales
from bayeszoo.data.design.kernels import Kernel, Prior, parameter_of, places, priors, terms
from bayeszoo.data.errors import InputError

MAX_ROWS, MAX_SCALES = 1_000, 40
MAX_WORK = 5_000_000  # rows² × terms × (4 + inputs), for each of thousands of likelihoods


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    if len(noises := [name for name in NOISE_POWERS if name in given]) > 1:
        raise InputError(f"{' and '.join(noises)} all describe the noise. Give only one of them.")
    kernel, sd = given_kernel(data, given), float(spread(data.target))
    _check_work(data, kernel)
    mean = prior_mean(data, kernel)
    found = open_scales(kernel, data, typical_size(data, given.get("offset", mean.value)), given["ard"])
    typical = found.typical | ({} if noises else {NOISE: np.asarray(sd / 3)})
    noise = parsed_scales({name: given[name] for name in noises})
    unknown = sum(value.size for value in typical.values()) + any(isinstance(each, Prior) for each in noise.values())
    if not unknown:
        raise InputError('Every scale is fixed. Give one a prior, such as "gamma(2, 1)", or fit gp-regression.')
    if unknown > MAX_SCALES:
        raise InputError(f"There are {unknown} unknown scales; the limit is {MAX_SCALES}. Set ard=false.")
    unstated = {key: value for key, value in typical.items() if key not in priors(kernel)}
    chosen = {key: _default_prior(key, value, found.leeway.get(key, 0 * value)) for key, value in unstated.items()}
    return as_settings(found.fixed | chosen, given, [NOISE]) | {"offset": mean}


def _check_work(data: Dataset, kernel: Kernel) -> None:
    advice = "For more rows, gp-regression chooses the scales by maximum evidence."
    check_rows(len(data), MAX_ROWS, "A posterior over a kernel's scales", advice)
    limit = isqrt(MAX_WORK // (len(terms(kernel)) * (4 + data.x.shape[1])))
    if len(data) > limit and few_distances(kernel, data.x) is None:
        check_rows(len(data), limit, "With this kernel and these inputs, a posterior over the scales", advice)


def _default_prior(key: str, typical: Array, leeway: Array) -> Choice:
    if parameter_of(key) == "period":  # a wide prior would also hold every multiple of it
        texts = [f"log_normal({np.log(value):.6g}, 0.1)" for value in typical.flat]
        origin = "log-normal about the peak of the periodogram"
    elif leeway.max() > 0:
        texts = [f"log_normal({np.log(m):.6g}, {1 + s:.6g})" for m, s in zip(typical.flat, leeway.flat, strict=True)]
        origin = "log-normal, from the inputs' sd down to their spread without far points and gaps"
    else:
        texts, origin = [f"~{value:.6g}" for value in typical.flat], "log-normal about the data's scale"
    return Choice(f"[{', '.join(texts)}]" if typical.ndim else texts[0], origin)


@dataclass(frozen=True)
class GPHyperparameters:
    data: Dataset
    kernel: str
    amplitude: float | str | None
    lengthscale: float | list[float] | str | None
    scales: Settings | None
    ard: bool
    noise_sd: float | str | None
    noise_variance: float | str | None
    beta: float | str | None
    offset: float

    @cached_property
    def marginal(self) -> MarginalProcess:
        kernel = completed(self.kernel, self.amplitude, self.lengthscale, self.scales)
        ((name, noise),) = parsed_scales({name: getattr(self, name) for name in NOISE_POWERS}).items()
        return MarginalProcess(self.data, kernel, self.offset, name, noise)

    @cached_property
    def posterior(self) -> ScalePosterior:
        return ScalePosterior(self.marginal)

    def reference(self, rng: Generator) -> Reference:
        nodes, scales = self.posterior.nodes(rng), self.posterior.logarithmic.scales
        mode, no_mode = self.posterior.mode()
        return nodes.reference(
            {key: self._quantity(nodes, key, values) for key, values in scales(nodes.points).items()},
            of="with the function integrated out (6.69)",
            mode=mode,
            no_mode=no_mode,
            draw=lambda rng, size: scales(nodes.draw(rng, size)),
        )

    def _quantity(self, nodes: Nodes, key: str, values: Array) -> Quantity:
        quantity = nodes.quantity(values, {"input": self.data.x_names} if values.ndim > 1 else {})
        if not isinstance(law := quantity.law, Tabulated):
            return quantity
        index = scale_priors.tail_index(self.posterior.priors[key]) + self._decay(key)
        return replace(quantity, law=law.with_moments_below(index))

    def _decay(self, key: str) -> float:
        """The power at which the likelihood falls as this scale grows. For most it levels off."""
        if key in NOISE_POWERS:
            return len(self.data) * max(NOISE_POWERS[key], 0) / 2
        term, parameter = places(self.marginal.kernel)[key]
        inputs, distinct = self.data.x.shape[1], len(np.unique(self.data.x, axis=0))
        rank = {"constant": 1, "linear": inputs, "polynomial": inputs + term["degree"]}.get(term.name, distinct)
        return min(rank, distinct) if parameter == "amplitude" else 0

    def log_prior(self, theta: Draws) -> Array:
        return self.posterior.log_prior(theta)

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return {key: scale_priors.draw(prior, rng, size) for key, prior in self.posterior.priors.items()}

    def log_likelihood(self, theta: Draws) -> Array:
        return self.marginal.log_likelihood(theta)

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        """For further observations at these inputs, given the fitted rows as well as the scales."""
        f, noises = zip(*((one.function(rows.x), one.noise) for one in self.marginal.each(theta)), strict=True)
        return with_noise(_stacked(f) if len(f) > 1 else _as_one_draw(f[0]), np.array(noises)[:, None])

    def given_others(self, theta: Draws) -> Normal:
        """For each fitted row, given the scales and all the other rows."""
        return _stacked(process.leave_one_out() for process in self.marginal.each(theta))

    def draw_outcome(self, theta: Draws, rng: Generator) -> Array:
        """Fresh targets at the fitted inputs for each draw of the scales, ignoring the fitted targets."""
        roots = (process.root for process in self.marginal.each(theta))
        return self.offset + np.array([root.times(rng.standard_normal(len(self.data))) for root in roots])

    def evidence(self) -> Iteration[Iterate]:
        return self.posterior.evidence()


def _as_one_draw(function: Normal) -> Normal:
    """Unlike a stack of several, it keeps its covariance."""
    return replace(function, loc=function.mean[None])


def _stacked(laws: Iterable[Law]) -> Normal:
    means, sds = zip(*((law.mean, law.sd) for law in laws), strict=True)
    return Normal(np.array(means), np.array(sds))
