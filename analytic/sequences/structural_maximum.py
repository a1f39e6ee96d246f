"""A structural model's maximum likelihood.

A point holds each sd, of either sign so that zero is no boundary, then the inverse tanh of each partial
autocorrelation. At each point the weights take their best values.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Answer, Iteration
from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.analytic.everyday.likelihood import ALIASED, Reduced, estimable, moved
from bayeszoo.analytic.integration.ascent import Ascent, ascend
from bayeszoo.analytic.integration.conditional import USUAL_WORK
from bayeszoo.analytic.integration.modes import evaluate
from bayeszoo.analytic.sequences.structural import Structural
from bayeszoo.analytic.sequences.structural_posterior import Posterior, candidates
from bayeszoo.data.dataset import Array
from bayeszoo.data.text import listed

RESTARTS = 4
AT_REST = 1e-3  # in standard errors, for the last step
SLOW = 1e-3  # nats gained by a step of EM
MOST_EM_STEPS = 200


class Progress(NamedTuple):
    at: Ascent
    em_steps: int = 0
    by_em: bool = True  # whether the next step is EM's


@dataclass(frozen=True)
class Maximum:
    model: Structural

    @property
    def sds(self) -> int:
        return len(self.model.terms.disturbed)

    def scales(self, x: Array) -> Draws:
        return {"sd": np.abs(x[:, : self.sds]), "partial": np.tanh(x[:, self.sds :])}

    @cached_property
    def kept(self) -> Array:
        """The weights whose inputs follow neither from the others nor from the trend and the season."""
        model = self.model
        if not model.X.size:
            return np.zeros(0, dtype=bool)
        found = model.filtered(self.scales(np.append(np.ones(self.sds), np.zeros(model.terms.ar))[None]), keep=True)
        errors = (found.errors[:, 1:, 0] * np.sqrt(found.precisions))[found.precisions[:, 0] > 0]
        return estimable(errors * (np.abs(errors).max(axis=0, initial=0) > ALIASED * np.abs(model.X).max(axis=0)))

    def profile(self, x: Array) -> tuple[Array, Array, Array]:
        """The log likelihood, the kept weights and a root of their covariance, by generalised least squares."""
        found, kept, pilot = self.model.products(self.scales(x)), self.kept, self.model.pilot
        held = np.where(kept, 0, -pilot)  # the others are at zero
        squares = found.squares - 2 * found.cross @ held + found.gram @ held @ held
        cross, gram = (found.cross - found.gram @ held)[:, kept], found.gram[:, kept][:, :, kept]
        sizes = np.sqrt(np.diagonal(gram, axis1=1, axis2=2))[..., None]
        values, vectors = np.linalg.eigh(np.nan_to_num(gram / sizes / sizes.mT))
        root = vectors / np.sqrt(values)[:, None] / sizes
        z = np.einsum("pi,pij->pj", cross, root)
        w = pilot[kept] + np.einsum("pij,pj->pi", root, z)
        return found.constant - (squares - np.sum(z**2, axis=1)) / 2, w, root

    def log_likelihood(self, x: Array) -> Array:
        return self.profile(x)[0]

    def named(self, x: Array) -> Draws:
        return Posterior(self.model).named(self.scales(x), self.profile(x)[1] @ np.eye(len(self.kept))[self.kept])

    @property
    def free(self) -> int:
        return self.sds + self.model.terms.ar + int(self.kept.sum())

    @property
    def restarts(self) -> int:
        if self.model.scored <= self.free:
            raise NoAnswerError(f"Maximum likelihood does not exist: {len(self.model.X)} rows are too few for it.")
        return RESTARTS if self.model.cost < USUAL_WORK / 2000 else 1

    def _at(self, x: Array, value: float) -> Ascent:
        sizes = np.append(np.abs(x[: self.sds]), np.ones(len(x) - self.sds))
        return Ascent(x, np.diag(sizes) * min(0.2, 3 / np.sqrt(self.model.scored)), value)

    def start(self, rng: Generator) -> Ascent:
        x = candidates(self.model, rng)
        x[:, : self.sds] = np.exp(x[:, : self.sds])
        values = evaluate(self.log_likelihood, x)
        return self._at(x[np.argmax(values)], float(values.max()))

    def newton(self, before: Ascent) -> Ascent:
        after = before._replace(moved=0.0) if before.moved < AT_REST else ascend(self.log_likelihood, before)
        exact = np.abs(after.x[: self.sds]).max() < 1e-12 * np.abs(self.model.terms.data.target).max()
        if exact or not np.isfinite(after.value):
            raise NoAnswerError("Maximum likelihood does not exist: the model fits every row exactly.")
        return after

    def ml(self) -> Iteration[Ascent]:
        def step(before: Ascent) -> tuple[Ascent, float]:
            after = self.newton(before)
            return after, after.value

        return Iteration(self.start, step, lambda at, *_: self.answer(at), "log likelihood", self.restarts, moved)

    def _em_step(self, at: Ascent) -> Ascent:
        """Each variance becomes the mean of its disturbances' expected squares, as in (13.114) and (13.116)."""
        found, x = self.model.disturbances(self.named(at.x[None])), at.x.copy()
        excess = (found.scores**2 - found.information)[..., 0]
        for place, name in enumerate(self.model.terms.disturbed):
            count = len(self.model.X) if name == "noise" else len(excess)
            x[place] *= np.sqrt(1 + x[place] ** 2 * excess[:, self.model.places.get(name, -1)].sum() / count)
        return self._at(x, float(evaluate(self.log_likelihood, x[None])[0]))

    def em(self) -> Iteration[Progress]:
        """Near its end EM crawls, and a variance never reaches zero, so Newton's method finishes."""

        def step(before: Progress) -> tuple[Progress, float]:
            if before.by_em and (at := self._em_step(before.at)).value > before.at.value:
                steps = before.em_steps + 1
                return Progress(at, steps, at.value > before.at.value + SLOW and steps < MOST_EM_STEPS), at.value
            at = self.newton(before.at)
            return Progress(at, before.em_steps, False), at.value

        def finish(end: Progress, rng: Generator, size: int) -> Answer:
            return self.answer(end.at, f"EM took {end.em_steps} steps on the variances. Newton's method finished.")

        def distance(before: Progress, after: Progress) -> float:
            return moved(before.at, after.at)

        return Iteration(lambda rng: Progress(self.start(rng)), step, finish, "log likelihood", self.restarts, distance)

    def answer(self, at: Ascent, *notes: str) -> Answer:
        terms, x = self.model.terms, at.x.copy()
        zero = evaluate(self.log_likelihood, np.where(np.eye(self.sds, len(x)), 0, x)) > at.value - 1e-7
        x[: self.sds][zero] = 0
        point, ahead, behind = (self.named(each) for each in (x[None], x + 1e-3 * at.axes.T, x - 1e-3 * at.axes.T))
        errors = {name: np.linalg.norm(ahead[name] - behind[name], axis=0)[None] / 2e-3 for name in terms.axes}
        errors["sd"][0, zero] = np.nan
        if terms.design.names:
            reduced = Reduced(terms.design, self.kept)
            errors["w"] = np.hypot(errors["w"], reduced.errors(self.profile(x[None])[2][0]))
            notes += reduced.notes
        if zero.any():
            names = [f"sd[{name}]" for name, gone in zip(terms.disturbed, zero, strict=True) if gone]
            notes += (f"The maximum is on the boundary: {listed(names)} {'is' if len(names) == 1 else 'are'} zero.",)
        if terms.start_sds and self.model.diffuse:
            notes += ("The likelihood is the diffuse one: the start of each series has a flat prior.",)
        figures, under = {"free_parameters": float(self.free)}, {"diffuse": self.model.diffuse}
        return Answer("likelihood", point, standard_errors=errors, figures=figures, notes=notes, under=under)
