"""The posterior of regression weights and a scale under Student-t noise (PRML 2.3.7)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Answer, Iteration, Sweep
from bayeszoo.analytic.core.companion import Choice, Numbers, Prediction, Settings
from bayeszoo.analytic.core.defaults import in_force, magnitude, spread, standardising
from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.analytic.core.laws import Normal, StudentT
from bayeszoo.analytic.core.reference import Draws, Reference
from bayeszoo.analytic.integration.modes import along, distinct
from bayeszoo.analytic.integration.quadrature import integrate
from bayeszoo.analytic.regression.least_squares import rank
from bayeszoo.analytic.regression.linear import triangle
from bayeszoo.analytic.regression.student_noise import StudentLine, WeightsAndScale
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.bases import check_size
from bayeszoo.data.design.matrices import Design, linear
from bayeszoo.data.errors import InputError

MAX_WEIGHTS, MAX_ROWS = 200, 200_000
STARTS = 8
BUDGET = 2**28  # row densities that the reference may evaluate


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    raw, name, t = "m0" in given or "alpha" in given, data.y_names[0], data.target
    chosen = standardising(data, given, raw)
    chosen["input_scale"] = chosen.pop("scale")
    values = in_force(chosen, given)
    check_size(len(data), len(data.x_names) + values["intercept"], MAX_WEIGHTS)
    if len(data) > MAX_ROWS:
        raise InputError(f"Student-t noise takes at most {MAX_ROWS:,} rows. Fit a sample of them.")
    design = linear(data, values["intercept"], values["center"], values["input_scale"])
    if values["intercept"] and not raw:
        m0 = [float(np.median(t))] + [0.0] * len(data.x_names)
        chosen["m0"] = Choice(m0, f"the median of {name} for the intercept, else zero")
        chosen["alpha"] = Choice(float(10 * spread(t)) ** -2, f"a prior sd of ten times the sd of {name}")
    else:
        alpha = (magnitude(design.features(data.x)) / (10 * magnitude(t))) ** 2
        chosen["m0"] = Choice(0.0, "zero")
        chosen["alpha"] = Choice(alpha.tolist(), f"each term may be ten times the size of {name}")
    chosen["scale0"] = Choice(float(spread(t)), f"the sd of {name}")
    _check_scale(RobustRegression(data, **in_force(chosen, given)).line, name)
    return chosen


def _check_scale(line: StudentLine, name: str) -> None:
    """If k rows fit exactly and k ≥ nu (rows - k), the density rises all the way to a scale of zero."""
    t, free = line.targets, rank(triangle(line.features, line.targets)[:, :-1])
    if free >= line.nu * (len(t) - free):
        raise InputError(
            f"To give a scale with nu = {line.nu:g}, {name!r} needs at least {int(free + free / line.nu) + 1:,} rows, "
            f"and has {len(t):,}. Add rows, drop inputs or raise nu."
        )
    # EM homes in on rows that fit exactly, if they are that many. No wild value may set what counts as exact.
    gaps = np.abs(t - np.median(t))
    rounding = 1e-14 * np.abs(t) + 1e-9 * (np.median(gaps[gaps > 0]) if gaps.any() else spread(t))
    state = line.weights_given(np.ones(len(t)), line.scale0).mean, line.scale0
    for _ in range(2000):
        before, state = state, line.em_step(state)
        exact = np.count_nonzero(np.abs(t - line.features @ state[0]) <= rounding)
        if exact >= line.nu * (len(t) - exact):
            raise InputError(
                f"{exact:,} of the {len(t):,} values of {name!r} fit exactly, so the noise's scale collapses to zero. "
                + ("Raise nu, or use" if exact < len(t) else "Use")
                + " linear-regression."
            )
        if abs(state[1] / before[1] - 1) < 1e-4:
            break


@dataclass(frozen=True)
class RobustRegression:
    data: Dataset
    nu: float
    m0: Numbers
    alpha: Numbers
    scale0: float
    intercept: bool
    center: Numbers
    input_scale: Numbers

    @cached_property
    def design(self) -> Design:
        return linear(self.data, self.intercept, self.center, self.input_scale)

    @cached_property
    def line(self) -> StudentLine:
        m0, alpha = self.design.each(self.m0, "m0"), self.design.each(self.alpha, "alpha")
        return StudentLine(self.design.features(self.data.x), self.data.target, m0, alpha, self.scale0, self.nu)

    def _named(self, points: Array) -> Draws:
        return self.design.named(points[:, :-1]) | {"scale": np.exp(points[:, -1])}

    @cached_property
    def modes(self) -> list[Gaussian]:
        """The modes in (w, ln scale) with no Jacobian, highest first, by L-BFGS rather than by EM."""
        rng = np.random.default_rng(0)
        found = [self.line.maximise(self.line.start(rng)) for _ in range(STARTS)]
        found.sort(key=self.line.log_posterior, reverse=True)
        return distinct(along(np.append(w, np.log(scale)), self.line.axes((w, scale))) for w, scale in found)

    def reference(self, rng: Generator) -> Reference:
        most = int(np.clip(2 ** np.floor(np.log2(BUDGET / len(self.data))), 2**13, 2**19))
        nodes = integrate(self.line.log_joint, self.modes, rng, most)
        values = self._named(nodes.points)
        return nodes.reference(
            {
                "w": nodes.quantity(values["w"], {"weight": self.design.names}),
                "scale": nodes.quantity(values["scale"]),
            },
            mode=self._named(self.modes[0].mean[None]),
            draw=lambda rng, size: self._named(nodes.draw(rng, size)),
            canonical=self.design.complete,
        )

    def log_prior(self, theta: Draws) -> Array:
        return self.line.log_prior(theta[self.design.variable], theta["scale"])

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        w = rng.normal(self.line.m0, self.line.alpha**-0.5, (size, len(self.design.names)))
        return self.design.named(w) | {"scale": self.scale0 * np.abs(rng.standard_cauchy(size))}

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        f = theta[self.design.variable] @ self.design.features(rows.x).T
        return Prediction(StudentT(self.nu, f, theta["scale"][:, None]), Normal(f, 0.0))

    def em(self) -> Iteration[WeightsAndScale]:
        def step(state: WeightsAndScale) -> tuple[WeightsAndScale, float]:
            state = self.line.em_step(state)
            return state, self.line.log_posterior(state)

        def finish(state: WeightsAndScale, rng: Generator, size: int) -> Answer:
            point = self._named(np.append(state[0], np.log(state[1]))[None])
            likelihood = self.line.log_posterior(state) - float(self.log_prior(point)[0])
            return Answer("mode", point, figures={"log_likelihood": likelihood})

        return Iteration(self.line.start, step, finish, "log joint", restarts=STARTS)

    def gibbs(self) -> Sweep[WeightsAndScale]:
        return Sweep(
            self.line.start,
            self.line.gibbs_step,
            lambda state: {self.design.variable: state[0], "scale": state[1]},
        )
