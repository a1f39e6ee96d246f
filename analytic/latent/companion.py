"""What the companions of probabilistic PCA and factor analysis share: all but their noise and what they report."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Answer, Iteration, Sweep
from bayeszoo.analytic.core.companion import Hidden, NoAnswerError, Numbers, Prediction, TooLargeError
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference, numbered
from bayeszoo.analytic.core.tabulated import Blend, from_draws
from bayeszoo.analytic.latent import standard_errors
from bayeszoo.analytic.latent.gaussian import Factors, LatentRows
from bayeszoo.analytic.latent.maximum import Maximum
from bayeszoo.analytic.latent.patterns import CELLS, Patterns
from bayeszoo.analytic.latent.posterior import BUDGET, LEAST_KEPT, Posterior
from bayeszoo.analytic.latent.steps import UNBOUNDED
from bayeszoo.analytic.latent.variational import Belief, Prior, Variational
from bayeszoo.analytic.mixtures.simulation import CHAINS, LEAST_ESS, batch_ess
from bayeszoo.data.dataset import Array, Dataset

MOST_PAIRED, ALL_JUDGED = 60, 30  # columns whose covariances are listed, and are all judged
MANY = 1000  # quantities, past which they are tabulated from fewer draws
MOST_SWEEPS = 30  # for each draw of the method gibbs
NARROW = (
    "It takes the scores to be independent of mu and W, so it understates the uncertainty in both where the noise "
    "is small."
)


@dataclass(frozen=True)
class LatentCompanion(ABC):
    """Its `Factors` are of the columns less `center` and over `units`, and its draws are in the table's own."""

    data: Dataset
    components: int
    m0: Numbers
    s0: Numbers
    loading_sd: Numbers
    a0: float
    b0: Numbers

    shared: ClassVar[bool]  # whether the columns have one noise variance

    @property
    def size(self) -> int:
        """The columns of W."""
        return self.components

    @property
    def units(self) -> Array:
        return np.ones(len(self.data.x_names))

    @property
    def free_parameters(self) -> int:
        return self.maximum.free_parameters

    @property
    @abstractmethod
    def own_quantities(self) -> dict[str, Quantity]:
        """Those of `reported`, with no law."""

    @abstractmethod
    def reported(self, at: Factors) -> tuple[Array, Draws]:
        """The rotation of W that each draw is reported in, and this model's own quantities."""

    @abstractmethod
    def behind(self, theta: Draws) -> Draws:
        """W and the noise, from what is reported."""

    @property
    @abstractmethod
    def notes(self) -> tuple[str, ...]: ...

    @cached_property
    def center(self) -> Array:
        return np.nanmean(self.data.x, axis=0)

    @cached_property
    def maximum(self) -> Maximum:
        return Maximum(Patterns.of(self.data.x, self.center, self.units), self.size, self.shared)

    @cached_property
    def posterior(self) -> Posterior:
        mean = np.zeros((len(self.units), 1 + self.size))
        mean[:, 0] = (self.m0 - self.center) / self.units
        sds = np.column_stack([self.s0 / self.units, *[self.loading_sd / self.units] * self.size])
        b0 = np.full(1 if self.shared else len(mean), self.b0, dtype=float)
        return Posterior(self.maximum, Prior(mean, sds**-2.0, float(self.a0), b0))

    def axes(self, *names: str) -> Mapping[str, Sequence[str]]:
        return {name: numbered(self.size) if name == "component" else self.data.x_names for name in names}

    @property
    def _band(self) -> int:
        """Covariances are judged between columns that are fewer than so many places apart.

        Given a band wider than the components, the model fixes the rest, and judging them all would take minutes.
        """
        return len(self.units) if len(self.units) <= ALL_JUDGED else self.size + 2

    @cached_property
    def quantities(self) -> dict[str, Quantity]:
        """With no law. A covariance is judged once, and a loading never, since it owes much to its rotation."""
        loading, spread = (
            Quantity(None, self.axes("column", "component"), fixed=True),
            Quantity(None, self.axes("column")),
        )
        if (columns := len(self.units)) <= MOST_PAIRED:
            judged = np.tri(columns, dtype=bool) & ~np.tri(columns, k=-self._band, dtype=bool)
            spread = Quantity(None, self.axes("column", "other_column"), fixed=~judged)
        return self.own_quantities | {
            "loading": loading,
            "mu": Quantity(None, self.axes("column")),
            "covariance" if len(spread.axes) == 2 else "variance": spread,
            "W": replace(loading, parameter=False),
            "noise": Quantity(None, {} if self.shared else self.axes("column"), parameter=False, fixed=True),
        }

    def in_table_units(self, theta: Draws) -> Factors:
        return Factors(theta["mu"], theta["W"], theta["noise"].reshape(len(theta["W"]), -1) * self.units**2)

    def factors(self, theta: Draws) -> Factors:
        mu, W, noise = self.in_table_units(theta)
        return Factors((mu - self.center) / self.units, W / self.units[:, None], noise / self.units**2)

    def named(self, at: Factors) -> Draws:
        """PyMC's free variables, of one point or of draws."""
        mu, W, noise = at if at.mu.ndim > 1 else (part[None] for part in at)
        return {
            "mu": self.center + mu * self.units,
            "W": W * self.units[:, None],
            "noise": noise[:, 0] if self.shared else noise,
        }

    def canonical(self, theta: Draws) -> Draws:
        """Only what depends on the rotation is replaced. The rest is left as it came, to be judged."""
        with suppress(KeyError):  # another sampler's draws may hold only what is reported
            theta = self.behind(theta) | theta
        if not {"mu", "W", "noise"} <= set(theta):
            return theta
        at, whole = self.factors(theta), self.in_table_units(theta)
        usable = np.isfinite(at.variances).all(axis=1)[:, None]  # one overflow must not cost the other draws
        turn, own = self.reported(Factors(at.mu, np.where(usable[..., None], at.W, 0), np.where(usable, at.noise, 1)))
        spread = {"covariance": whole.covariance} if "covariance" in self.quantities else {"variance": whole.variances}
        turned = {name: values for name, values in own.items() if self.quantities[name].fixed is True}
        return own | spread | theta | turned | {"W": theta["W"] @ turn}

    def reference(self, rng: Generator) -> Reference:
        posterior, unknown = (
            self.posterior,
            Reference("none", "", self.quantities, canonical=self.canonical, notes=self.notes),
        )
        if not posterior.kept:
            return replace(unknown, method="missing: Gibbs sampling would take too long on so many rows and columns")
        found = posterior.simulate(rng)
        thin = posterior.kept // LEAST_KEPT if len(unknown.element_names()) > MANY else 1
        draws = self.canonical(self.named(found.at(slice(None, None, thin))))
        quantities = {
            name: replace(quantity, law=from_draws(draws[name]), ess=batch_ess(draws[name]))
            for name, quantity in self.quantities.items()
        }
        least = min(np.where(quantity.fixed, np.inf, quantity.ess).min() for quantity in quantities.values())
        if least < LEAST_ESS:
            why = f"missing: Gibbs sampling mixed too slowly, with {least:,.0f} effective draws. Try fewer components"
            return self._with_mode(replace(unknown, method=why))

        def draw(rng: Generator, size: int) -> Draws:
            picked = np.resize(rng.permutation(len(draws["mu"])), size)
            return {name: values[picked] for name, values in draws.items()}

        method = f"{CHAINS} long chains of Gibbs sampling, with at least {least:,.0f} effective draws"
        reference = replace(unknown, grade="simulated", method=method, quantities=quantities, draw=draw)
        if (evidence := posterior.evidence(found, rng)) is None:
            note = "There is no evidence, since no Gaussian is near enough to the draws to bridge to. Compare by BIC."
            return self._with_mode(replace(reference, notes=(*self.notes, note)))
        return self._with_mode(replace(reference, log_evidence=evidence[0], log_evidence_error=evidence[1]))

    def _with_mode(self, reference: Reference) -> Reference:
        if (mode := self.posterior.mode) is None:
            return reference
        if np.linalg.svd(mode.W / np.sqrt(mode.noise)[:, None], compute_uv=False)[-1] < 0.01:
            return replace(reference, no_mode="The density is highest where the last component's loadings are zero.")
        return replace(reference, mode=self.named(mode))

    def log_prior(self, theta: Draws) -> Array:
        return self.posterior.log_prior(self.factors(theta)) - (1 + self.size) * np.log(self.units).sum()

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return self.named(self.posterior.draw_prior(rng, size))

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        return Prediction(LatentRows(self.in_table_units(theta), len(rows)))

    def hidden(self, theta: Draws, rows: Dataset) -> Hidden:
        """The scores, which go with the loadings as they are reported, and the cells with the empty ones filled."""
        at = self.factors(theta)
        law = LatentRows(self.in_table_units(theta)._replace(W=theta["W"] @ self.reported(at)[0]), len(rows))
        step = 1 + CELLS // (len(at.mu) * max(rows.x.shape[1], self.size**2))
        parts = (Blend(law.hidden(rows.x[start : start + step])) for start in range(0, max(len(rows), 1), step))
        mean, sd = map(np.vstack, zip(*((part.mean, part.sd) for part in parts), strict=True))
        empty, cells = np.isnan(rows.x), np.s_[:, self.size :]
        scores = {f"score[{k}]": Normal(mean[:, k], sd[:, k]) for k in range(self.size)}
        return Hidden(scores, filled=Normal(np.where(empty, mean[cells], rows.x), empty * sd[cells]))

    def answer(self, at: Factors) -> Answer:
        """At a maximum of the likelihood."""
        figures = {"free_parameters": float(self.free_parameters)}
        errors, why_not = standard_errors.by_information(self.maximum, at, lambda at: self.canonical(self.named(at)))
        return Answer("likelihood", self.named(at), standard_errors=errors, figures=figures, notes=why_not)

    def _identified(self) -> Maximum:
        if self.maximum.degrees_of_freedom < 0:
            raise NoAnswerError("The model has more parameters than the covariance, so no one point is the likeliest.")
        if not self.maximum.optima:
            raise NoAnswerError(UNBOUNDED)
        return self.maximum

    def ml(self) -> Answer | Iteration[Factors]:
        return self._identified().ml(self.answer)

    def em(self) -> Iteration[Factors]:
        return self._identified().em(self.answer)

    def vb(self) -> Iteration[Belief]:
        prior = self.posterior.prior
        return Iteration(
            lambda rng: Belief.near(self.maximum.start(rng), prior),
            Variational(self.maximum.rows, prior).step,
            lambda belief, rng, size: Answer("approximation", self.named(belief.draw(rng, size)), notes=(NARROW,)),
            "lower bound",
            min(self.maximum.restarts, 2),
        )

    def gibbs(self) -> Sweep[Factors]:
        """Each draw is several sweeps on from the last, where they are cheap."""
        posterior = self.posterior
        if not posterior.kept:
            raise TooLargeError("Gibbs sampling would take too long on so many rows and columns. Use vb or ml.")
        sweeps = int(np.clip(BUDGET / 5000 / posterior.cost, 1, MOST_SWEEPS))
        return Sweep(
            self.maximum.random_start,
            lambda at, rng: posterior.sampler(at, 1, sweeps, rng).at(0),
            lambda at: {name: values[0] for name, values in self.named(at).items()},
        )
