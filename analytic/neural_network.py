"""A Bayesian neural network (PRML 5.7). With its hidden layer frozen it is a linear model, and exact."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Answer, BreakdownError, Iteration
from bayeszoo.analytic.core.companion import Choice, NoAnswerError, Numbers, Points, Prediction, Settings, with_noise
from bayeszoo.analytic.core.defaults import in_force, magnitude, spread, standardising
from bayeszoo.analytic.core.fitted import Fitted, with_posterior
from bayeszoo.analytic.core.gaussian import Process
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference, numbered, single
from bayeszoo.analytic.regression.known_noise import KnownNoise
from bayeszoo.analytic.regression.network import Network, Trained, activations
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.matrices import Design, linear
from bayeszoo.data.errors import InputError

MAX_WEIGHTS, MAX_CELLS, MAX_POINTS = 300, 1_000_000, 100
POINTS, SEARCH_ROWS, STARTS = 5, 1000, 4
PRECISIONS = ("alpha_hidden", "alpha", "beta")


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    name, inputs, size = data.y_names[0], len(data.x_names), float(spread(data.target))
    chosen = standardising(data, {"intercept": True}, raw="alpha" in given or "alpha_hidden" in given)
    del chosen["intercept"]
    chosen["frozen"] = Choice("layer" in given, "unless layer is given")
    chosen["units"] = (
        Choice(np.shape(given["layer"])[1], "from layer") if "layer" in given else Choice(3, "the default")
    )
    units = in_force(chosen, given)["units"]
    if "alpha" in given:
        chosen["alpha_hidden"] = Choice(given["alpha"], "alpha, as in the book")
        chosen["offset"] = Choice(0.0, "zero, since alpha was given")
    else:
        chosen["alpha_hidden"] = Choice(inputs / 4, "a prior sd of about 2 for each unit's activation")
        chosen["alpha"] = Choice(units / (3 * size) ** 2, f"the output may be three times the sd of {name}")
        chosen["offset"] = Choice(float(data.target.mean()), f"the mean of {name}")
    rows = np.unique(data.x, axis=0)
    at = rows[np.unique(np.linspace(0, len(rows) - 1, POINTS).round().astype(int))]
    chosen["at"] = Choice(at.tolist(), "rows that are evenly spread in the order of the first input")
    _check(data, values := in_force(chosen, given))
    if values["frozen"]:
        chosen["layer"] = Choice(_even_layer(data, values), "steps that are evenly spread among the rows")
    if "beta" not in given:
        chosen["beta"] = _best_beta(NeuralNetwork(data, beta=100 / size**2, **in_force(chosen, given)))
    return chosen


def _check(data: Dataset, values: Settings) -> None:
    inputs, units = len(data.x_names), values["units"]
    weights = (inputs + 2) * units + 1
    if weights > MAX_WEIGHTS or weights * len(data) > MAX_CELLS:
        raise InputError(
            f"That makes {weights:,} weights for {len(data):,} rows. The limits are {MAX_WEIGHTS} weights, "
            f"and {MAX_CELLS:,} weights times rows. Use fewer units, inputs or rows."
        )
    if not 0 < len(values["at"]) <= MAX_POINTS or np.shape(values["at"])[1] != inputs:
        raise InputError(f"Setting at needs 1 to {MAX_POINTS} points, each a value of {', '.join(data.x_names)}.")
    if "layer" in values and not (values["frozen"] and np.shape(values["layer"]) == (inputs + 1, units)):
        raise InputError(
            f"Setting layer needs frozen=true, and {inputs + 1} rows (the biases, then each input) of {units} values."
        )
    linear(data, True, values["center"], values["scale"])


def _even_layer(data: Dataset, values: Settings) -> list[list[float]]:
    """Slopes of the prior's size in fixed random directions. It does not look at the target."""
    z, units = linear(data, True, values["center"], values["scale"]).features(data.x)[:, 1:], values["units"]
    slopes = np.random.default_rng(0).standard_normal((z.shape[1], units))
    slopes /= magnitude(slopes) * values["alpha_hidden"] ** 0.5
    slopes *= np.sign(slopes[0])
    steps = np.quantile(z @ slopes, (np.arange(units) + 0.5) / units, axis=0).diagonal()
    return np.vstack([-steps, slopes]).tolist()


def _best_beta(model: "NeuralNetwork") -> Choice:
    if model.frozen:
        return model.linear_model.likeliest_beta()
    rng, fits = np.random.default_rng(0), []
    rows = model.data.subsample(SEARCH_ROWS, rng)
    network = replace(model, data=rows).network
    for _ in range(STARTS):
        fit = network.start(rng)
        for _ in range(100):
            before, fit = fit, network.step(fit, np.array([False, False, True]))
            if abs(fit.log_evidence - before.log_evidence) < 1e-10:
                break
        fits.append(fit)
    best = max(fits, key=lambda fit: fit.log_evidence)
    if network.unbounded(best)[2]:
        found = Fitted(model.beta, "noise of a tenth of the target's scale, since the network fits every row")
    else:
        origin = f"the evidence procedure on {len(rows):,} rows, at the best of {STARTS} modes"
        found = Fitted(float(best.precisions[2]), origin)
    spare = max(len(rows) - float(best.gamma), 1)  # the rows that are left to measure the noise (3.95)

    def log_evidence(beta: float) -> float:
        return spare / 2 * float(np.log(beta) - beta / found.value)

    return with_posterior(found, log_evidence, float(spread(rows.target)) ** -2, decades=10)


@dataclass(frozen=True)
class NeuralNetwork:
    data: Dataset
    units: int
    alpha_hidden: float
    alpha: float
    beta: float
    offset: float
    center: Numbers
    scale: Numbers
    at: Points
    frozen: bool
    layer: Numbers | None = None

    def _scaled(self, x: Array | Points) -> Array:
        return linear(self.data, True, self.center, self.scale).features(np.asarray(x))

    @cached_property
    def network(self) -> Network:
        precisions = np.array([self.alpha_hidden, self.alpha, self.beta])
        layer = np.array(self.layer) if self.frozen else None
        return Network(self._scaled(self.data.x), self.data.target - self.offset, self.units, precisions, layer)

    @cached_property
    def _v_prior(self) -> Normal:
        return Normal(np.append(self.offset, np.zeros(self.units)), self.alpha**-0.5)

    @cached_property
    def linear_model(self) -> KnownNoise:
        """Of the second layer, when the first is frozen."""
        design = Design(tuple(numbered(self.units + 1)), lambda x: activations(self._scaled(x), np.array(self.layer)))
        return KnownNoise(self.data, design, self._v_prior.mean, design.each(self.alpha), self.beta)

    def _output(self, theta: Draws, x: Array | Points) -> Array:
        """(5.7), with a linear output."""
        h = activations(self._scaled(x), np.array(self.layer) if self.frozen else theta["u"])
        return (h @ theta["v"][:, :, None])[..., 0]

    def _complete(self, theta: Draws) -> Draws:
        return theta if "y" in theta else theta | {"y": self._output(theta, self.at)}

    def reference(self, rng: Generator) -> Reference:
        axes = {"point": numbered(len(self.at))}
        if not self.frozen:
            method = "missing: the weights have many modes. With frozen=true it is exact"
            return Reference("none", method, {"y": Quantity(None, axes)}, canonical=self._complete)
        model = self.linear_model
        q, features = model.posterior, model.design.features(np.array(self.at))
        return replace(
            model.reference("the Gaussian posterior (3.49) of the second layer, given the first"),
            quantities={"y": Quantity(q.projected(features), axes)},
            mode={"v": q.mean[None]},
            draw=lambda rng, size: self._complete({"v": q.draw(rng, size)}),
            log_density=lambda theta: q.logpdf(theta["v"]),
            whiten=None,  # draws from elsewhere have only the predictions
            canonical=self._complete,
        )

    def log_prior(self, theta: Draws) -> Array:
        second = self._v_prior.logpdf(theta["v"]).sum(axis=1)
        if self.frozen:
            return second
        return second + Normal(0.0, self.alpha_hidden**-0.5).logpdf(theta["u"]).sum(axis=(1, 2))  # (5.122)

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        theta = {"v": rng.normal(self._v_prior.mean, self.alpha**-0.5, (size, self.units + 1))}
        if not self.frozen:
            theta["u"] = rng.normal(0, self.alpha_hidden**-0.5, (size, len(self.data.x_names) + 1, self.units))
        return self._complete(theta)

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        return with_noise(Normal(self._output(theta, rows.x), 0.0), 1 / self.beta)  # (5.161)

    def predictive(self, rows: Dataset) -> Prediction:
        if not self.frozen:
            raise NoAnswerError("Only a frozen network has a predictive in closed form. Predict from a fit.")
        return self.linear_model.predictive(rows)

    def linearised(self, mode: Draws, rows: Dataset) -> Prediction:
        """(5.172-173)."""
        network, v = self.network, mode["v"][0] - self._v_prior.mean
        w = v if self.frozen else np.append(mode["u"], v)
        y, gradients = network.linearised(w, self._scaled(rows.x))
        posterior = network.posterior(Trained(w, network.precisions))
        sd, covariance = np.sqrt(posterior.variance_of(gradients)), partial(posterior.covariance_of, gradients)
        return with_noise(Process(self.offset + y, sd, covariance), 1 / self.beta)

    def evidence(self) -> Iteration[Trained]:
        """Re-estimates the precision of each layer and of the noise, whatever the settings hold."""
        network, free = self.network, np.array([not self.frozen, True, True])

        def step(fit: Trained) -> tuple[Trained, float]:
            fit = network.step(fit, free)
            if (unbounded := network.unbounded(fit)).any():
                raise BreakdownError(
                    f"The evidence still rises as {PRECISIONS[np.argmax(unbounded)]} goes to infinity."
                )
            return fit, fit.log_evidence + network.log_copies(fit)

        return Iteration(network.start, step, partial(self._answer, free), "log evidence", 1 if self.frozen else STARTS)

    def _answer(self, free: Array, fit: Trained, rng: Generator, size: int) -> Answer:
        network = self.network
        q, (y, gradients) = network.posterior(fit), network.linearised(fit.w, self._scaled(self.at))
        w = q.draw(rng, size)
        u, v = network.split(w)
        draws = {"v": v + self._v_prior.mean, "y": self.offset + y + (w - fit.w) @ gradients.T}
        found = {name: float(value) for name, value, on in zip(PRECISIONS, fit.precisions, free, strict=True) if on}
        figures = found | {"gamma": float(fit.gamma), "log_evidence": fit.log_evidence + network.log_copies(fit)}
        marginals = {"y": Normal(self.offset + y, np.sqrt(q.variance_of(gradients)))}  # (5.172-173)
        answer = Answer("approximation", draws, marginals, figures=figures, settings=found)
        if self.frozen:
            return answer
        note = "It covers one mode and its symmetric copies. Its y and its predictions are linearised there."
        first, second = network.split(fit.w)
        mode = single(u=first, v=second + self._v_prior.mean)
        return replace(answer, draws=draws | {"u": u}, notes=(note,), mode=mode)
