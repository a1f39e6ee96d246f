"""A Gaussian process classifier's posterior (PRML 6.4.5-6).

Along the prior's principal axes it is a logistic regression with a standard normal prior on its weights.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy import special

from bayeszoo.analytic.classification import sigmoid
from bayeszoo.analytic.classification.logistic import Logistic
from bayeszoo.analytic.core import sites
from bayeszoo.analytic.core.algorithms import Answer, Iteration
from bayeszoo.analytic.core.companion import Choice, Prediction, Settings, check_rows
from bayeszoo.analytic.core.discrete import Categorical
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.reference import Draws, Reference, numbered
from bayeszoo.analytic.processes.kernels import diagonal
from bayeszoo.analytic.processes.latent import Latent
from bayeszoo.analytic.processes.scales import KnownKernel
from bayeszoo.analytic.processes.search import classification_search
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.kernels import filled
from bayeszoo.data.design.matrices import Design
from bayeszoo.data.errors import InputError

MAX_ROWS, SEARCH_ROWS = 2_000, 1_000
WIDEST_LOG_ODDS = 1e5
FEWEST_DRAWS = 12_288  # with fewer, the reference's own error on hundreds of rows leaves any sampler inconclusive
# Along an axis where the log odds have a smaller prior sd than this, the posterior is the prior to within
# that many sd, which is far inside the reference's own error.
FAINT = 1e-5


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    check_rows(len(data), MAX_ROWS, "A Gaussian process classifier")
    search = classification_search(data, given, SEARCH_ROWS)
    chosen = search.choices("maximum evidence in the Laplace approximation")
    values = {name: choice.value for name, choice in chosen.items()}
    kernel = filled(search.kernel, values | values.get("scales", {}))
    with np.errstate(over="ignore"):
        reach = np.sqrt(diagonal(kernel, data.x).max())
    if not reach <= WIDEST_LOG_ODDS:
        raise InputError(
            f"The kernel gives the log odds a prior sd of {reach:.2g}, and the limit is {WIDEST_LOG_ODDS:g}. "
            "Lower the amplitude."
        )
    return chosen


@dataclass(frozen=True)
class GPClassification(KnownKernel):
    @cached_property
    def latent(self) -> Latent:
        return Latent(self.covariance, self.data.x)

    @cached_property
    def _features(self) -> Array:
        sds, axes = self.latent.spectrum
        return (axes * sds)[:, : max(np.sum(sds > FAINT * min(sds[0], 1)), 1)]

    @cached_property
    def logistic(self) -> Logistic:
        names = tuple(numbered(self._features.shape[1]))
        rows = Dataset(self._features, self.data.y)
        return Logistic(rows, Design(names, lambda x: x), np.ones(len(names)), fewest=FEWEST_DRAWS)

    def _with_faint_axes(self, weights: Array, rng: Generator) -> Draws:
        rest = rng.standard_normal((len(weights), len(self.data) - weights.shape[1]))
        return self.latent.from_axes(np.hstack([weights, rest]))

    def reference(self, rng: Generator) -> Reference:
        nodes = self.logistic.nodes
        mode = np.pad(self.logistic.laplace.mean, (0, len(self.data) - self._features.shape[1]))
        return nodes.reference(
            {"f": nodes.quantity(nodes.points @ self._features.T, {"row": numbered(len(self.data))})},
            mode=self.latent.from_axes(mode[None]),
            draw=lambda rng, size: self._with_faint_axes(nodes.draw(rng, size), rng),
            canonical=self.latent.complete,
        )

    def log_prior(self, theta: Draws) -> Array:
        return self.latent.log_prior(theta)

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return self.latent.draw_prior(rng, size)

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        f = self.latent.at(theta, rows.x)
        return Prediction(_Classes(f), f)

    def predictive(self, rows: Dataset) -> Prediction:
        """(6.76) over the reference's points. The function is the log odds, given by its mean and sd."""
        few, rank = self.logistic.predictive_nodes(), self._features.shape[1]
        loadings, left = self.latent.loadings(rows.x)
        left = np.sqrt(left**2 + np.sum(loadings[:, rank:] ** 2, axis=1))
        probabilities, mean, sd = np.empty((len(rows), 2)), np.empty(len(rows)), np.empty(len(rows))
        for row in range(len(rows)):
            means = few.points @ loadings[row, :rank]
            probabilities[row] = few.weights @ _class_probabilities(Normal(means, left[row]))
            mean[row] = few.weights @ means
            sd[row] = np.sqrt(few.weights @ (means - mean[row]) ** 2 + left[row] ** 2)
        return Prediction(Categorical(probabilities), Normal(mean, sd))

    def ep(self) -> Iteration[sites.State]:
        inner = self.logistic.ep()

        def finish(state: sites.State, rng: Generator, size: int) -> Answer:
            answer = inner.finish(state, rng, size)
            signed = state.marginals  # of the log odds of each row's own class
            f = Normal((2 * self.data.target - 1) * signed.mean, np.sqrt(signed.variance))
            return replace(answer, draws=self._with_faint_axes(answer.draws["w"], rng), marginals={"f": f})

        return replace(inner, finish=finish)


class _Classes(Categorical):
    """Their probabilities cost an integral each, which a joint draw of f has no use for."""

    def __init__(self, f: Normal) -> None:
        self.f = f

    @cached_property
    def probabilities(self) -> Array:
        return _class_probabilities(self.f)


def _class_probabilities(f: Normal) -> Array:
    """The sigmoid averaged over f (6.76), with the classes along a last axis."""
    if not np.any(f.scale):
        return special.expit(np.stack([-f.mean, f.mean], axis=-1))
    less = np.exp(sigmoid.log_average(-np.abs(f.mean), f.sd**2)[0])  # the rarer class keeps its digits
    return np.stack([np.where(f.mean > 0, less, 1 - less), np.where(f.mean > 0, 1 - less, less)], axis=-1)
