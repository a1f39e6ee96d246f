"""The conjugate posterior of a classifier with a Gaussian for each class (PRML 4.2)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp

from bayeszoo.analytic.classification.class_laws import ClassLaws
from bayeszoo.analytic.core.algorithms import Answer, BreakdownError
from bayeszoo.analytic.core.companion import Choice, NoAnswerError, Numbers, Prediction, Settings
from bayeszoo.analytic.core.defaults import in_force, spread
from bayeszoo.analytic.core.discrete import Categorical, error_of_share
from bayeszoo.analytic.core.fitted import Fitted
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference, single
from bayeszoo.analytic.dirichlet_categorical import DirichletCategorical, log_dirichlet
from bayeszoo.analytic.mixtures import wishart_prior
from bayeszoo.analytic.mixtures.clustering import ROUNDING
from bayeszoo.analytic.mixtures.family import log_weights
from bayeszoo.analytic.mixtures.moments import ComponentMoments
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.matrices import per_element
from bayeszoo.data.errors import InputError

COVARIANCES = ("shared", "separate", "diagonal")
BETA0 = 0.01
PRIOR_ROWS = (1, 2, 4, 8, 16, 32)  # that the prior variances may be worth
CLEAR_LEAD = 4  # nats of LOO, which overrule the evidence: that is mostly of the inputs, and not of the class
MAX_CELLS = 50_000  # in all the precisions: each has a row in the summary


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    """The prior has the same centre for each `covariance`, and the evidence or else LOO says which is best."""
    if len(data.labels) < 2:
        raise InputError(f"Column {data.y_names[0]!r} has one class in every row, and this model needs two or more.")
    per_element("alpha0", given["alpha0"], data.labels)
    wishart_prior.check_sizes(data, given)
    constant = [name for name, varies in zip(data.x_names, np.ptp(data.x, axis=0), strict=True) if not varies]
    used = _used(data, given.get("ignored", constant))
    m0, (means, variance) = data.x.mean(axis=0), _within_classes(data)
    beta0 = 1 / max(1 / BETA0, np.max(((means - given.get("m0", m0)) ** 2 / variance)[:, used]))
    common = {
        "categories": Choice(list(data.labels), f"the labels in {data.y_names[0]}"),
        "ignored": Choice(constant, "the inputs that never vary"),
        "m0": Choice(m0.tolist(), "the mean of each column"),
        "beta0": Choice(
            float(beta0), "the default" if beta0 == BETA0 else "small enough for the prior to cover the furthest class"
        ),
    }
    options, refusals = {}, []
    for covariance in [given["covariance"]] if "covariance" in given else COVARIANCES:
        try:
            priors = _wisharts(covariance, len(data.labels), int(used.sum()), variance, given)
        except InputError as error:
            refusals.append(error)
            continue
        values = {**given, "covariance": covariance}
        drafts = [GaussianClassifier(data, **in_force(common | prior, values)) for prior in priors]
        evidences = np.round([draft.prior.log_marginal(drafts[0].moments) for draft in drafts], 6)
        options[covariance] = evidences.max(), priors[evidences.argmax()], drafts[evidences.argmax()]
    if not options:
        raise refusals[-1]
    best, *others = sorted(options, key=lambda covariance: -options[covariance][0])
    leads = " and ".join(f"{options[best][0] - options[other][0]:,.1f} nats over {other}" for other in others)
    origin = f"the greatest evidence, by {leads}" if others else "the only one that suits the columns and settings"
    if others:
        held_out = {name: draft.leave_one_out().logpdf(data.target).sum() for name, (*_, draft) in options.items()}
        if (lead := max(held_out.values()) - held_out[best]) > CLEAR_LEAD:
            origin = f"predicts left-out rows' classes best, by {lead:,.1f} nats over {best}, which has more evidence"
            best = max(held_out, key=held_out.__getitem__)
    return common | options[best][1] | {"covariance": Choice(best, origin)}


def _used(data: Dataset, ignored: Sequence[str]) -> Array:
    if unknown := [name for name in ignored if name not in data.x_names]:
        raise InputError(f"Setting ignored names {unknown[0]!r}, which is not one of {', '.join(data.x_names)}.")
    if not (used := np.array([name not in ignored for name in data.x_names])).any():
        raise InputError(f"No input is left: {', '.join(map(repr, ignored))} never vary, or are ignored.")
    return used


def _within_classes(data: Dataset) -> tuple[Array, Array]:
    """The means of the classes that have rows, and each column's variance about them."""
    classes, place = np.unique(data.target, return_inverse=True)
    means = np.array([data.x[place == k].mean(axis=0) for k in range(len(classes))])
    scatter, spare = np.sum((data.x - means[place]) ** 2, axis=0), len(data) - len(classes)
    varies = scatter > len(data) * (ROUNDING * np.abs(means).max(axis=0)) ** 2
    # Where the class decides the value, it is as if one more row lay at the column's own sd.
    return means, np.where(varies, scatter / max(spare, 1), spread(data.x) ** 2 / (spare + 1))


def _wisharts(covariance: str, classes: int, columns: int, variance: Array, given: Settings) -> list[dict[str, Choice]]:
    """The choices of W0 and nu0, among which the evidence decides. Each makes `variance` the prior mean."""
    size = 1 if covariance == "diagonal" else columns
    if (cells := (1 if covariance == "shared" else classes) * columns * size) > MAX_CELLS:
        advice = "Choose fewer columns with --x" + ", or set covariance=diagonal" * (size > 1)
        raise InputError(
            f"A {covariance} covariance of {columns:,} columns has {cells:,} entries here; the limit is "
            f"{MAX_CELLS:,}. {advice}."
        )
    if covariance == "diagonal" and np.ndim(W0 := given.get("W0", 0)) == 2 and np.triu(W0, 1).any():
        raise InputError("Setting W0 must be a number or a diagonal when covariance is diagonal.")
    if "W0" in given or "nu0" in given:
        degrees = [
            Choice(wishart_prior.degrees(size, given), "the smallest value at which a variance has a prior mean")
        ]
    else:
        degrees = [Fitted(size + 1.0 + rows, "maximum evidence") for rows in PRIOR_ROWS]
    origin = "centres each column's variance on that within the classes"
    return [
        {"nu0": nu0, "W0": Choice((1 / variance / max(nu0.value - size - 1, 1)).tolist(), origin)} for nu0 in degrees
    ]


@dataclass(frozen=True)
class GaussianClassifier:
    data: Dataset
    covariance: str
    categories: list[str]
    ignored: list[str]
    alpha0: float | list[float]
    m0: Numbers
    beta0: float
    W0: Numbers
    nu0: float

    @cached_property
    def used(self) -> Array:
        return _used(self.data, self.ignored)

    @property
    def columns(self) -> list[str]:
        """The inputs that the likelihood is of."""
        return [name for name in self.data.x_names if name not in self.ignored]

    @cached_property
    def shares(self) -> DirichletCategorical:
        return DirichletCategorical(replace(self.data, x=self.data.x[:, :0], x_names=()), self.alpha0, self.categories)

    @cached_property
    def prior(self) -> ClassLaws:
        used, W0 = self.used, np.asarray(self.W0, dtype=float)
        m0, W0 = np.full(len(used), self.m0)[used], W0[used][:, used] if W0.ndim == 2 else np.full(len(used), W0)[used]
        return ClassLaws.prior(self.covariance, len(self.categories), m0, self.beta0, W0, self.nu0)

    @cached_property
    def moments(self) -> ComponentMoments:
        return self.prior.moments(self.data.x[:, self.used], self.data.target)

    @cached_property
    def posterior(self) -> ClassLaws:
        return self.prior.after(self.moments)

    @property
    def log_evidence(self) -> float:
        """Of the inputs and the classes together."""
        return self.shares.log_evidence + self.prior.log_marginal(self.moments)

    def reference(self, rng: Generator) -> Reference:
        shares, joint, laws = self.shares.reference(rng), self.posterior, self.posterior.marginals()
        classes, column = {"class": self.categories}, {"column": self.columns}
        matrix = column | ({} if self.covariance == "diagonal" else {"other_column": self.columns})
        mode, alpha = joint.mode(), self.shares.posterior
        no_mode = shares.no_mode.replace("mu[", "pi[") or ("" if mode else joint.each.unbounded())
        return Reference(
            grade="exact",
            method="the Dirichlet and Normal-Wishart posterior, with the evidence of the inputs and classes together",
            quantities={
                "pi": Quantity(shares.quantities["mu"].law, classes),
                "mu": Quantity(laws["mu"], classes | column),
                "precision": Quantity(laws["precision"], matrix if joint.shared else classes | matrix),
            },
            log_evidence=self.log_evidence,
            mode={"pi": shares.mode["mu"], **single(**mode)} if shares.mode and mode else None,
            no_mode=no_mode,
            draw=lambda rng, size: {"pi": rng.dirichlet(alpha, size), **joint.draw(rng, size)},
            log_density=lambda theta: log_dirichlet(theta["pi"], alpha) + joint.logpdf(theta),
        )

    def log_prior(self, theta: Draws) -> Array:
        return log_dirichlet(theta["pi"], self.shares.prior) + self.prior.logpdf(theta)

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return {"pi": rng.dirichlet(self.shares.prior, size), **self.prior.draw(rng, size)}

    def _terms(self, theta: Draws, rows: Dataset) -> Array:
        """(draws, rows, classes): ln p(x, class), (4.63)."""
        return log_weights(theta)[:, None] + self.prior.log_densities(rows.x[:, self.used], theta)

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        return Prediction(Categorical.of_logs(self._terms(theta, rows)))  # (4.62)

    def log_inputs(self, theta: Draws, rows: Dataset) -> Array:
        return logsumexp(self._terms(theta, rows), axis=-1)

    def log_rows(self, theta: Draws, rows: Dataset) -> Array:
        return self._terms(theta, rows)[:, np.arange(len(rows)), rows.target.astype(int)]

    def draw_rows(self, theta: Draws, rng: Generator) -> tuple[Array, Array]:
        classes = Categorical(np.repeat(theta["pi"][:, None], len(self.data), axis=1)).draw(rng)
        x = np.repeat(self.data.x[None], len(classes), axis=0)
        x[..., self.used] = self.prior.draw_rows(theta, classes.astype(int), rng)
        return x, classes

    def _predictive_terms(self, rows: Dataset) -> Array:
        alpha = self.shares.posterior
        return np.log(alpha / alpha.sum()) + self.posterior.log_densities(rows.x[:, self.used])

    def predictive(self, rows: Dataset) -> Prediction:
        """A new row's inputs say something of the parameters too, so this is not quite the average of `given`."""
        return Prediction(Categorical.of_logs(self._predictive_terms(rows)))

    def log_predictive_inputs(self, rows: Dataset) -> Array:
        """(rows,): the predictive density of each row's inputs, whatever its class."""
        return logsumexp(self._predictive_terms(rows), axis=-1)

    def leave_one_out(self) -> Categorical:
        classes = self.data.target.astype(int)
        alpha = self.shares.prior + (self.shares.counts - np.eye(len(self.categories))[classes])
        return Categorical.of_logs(np.log(alpha) + self.prior.left_out(self.data.x[:, self.used], classes))

    def ml(self) -> Answer:
        counts, rows = self.shares.counts, len(self.data)
        if not counts.all():
            raise NoAnswerError(f"Class {self.categories[counts.argmin()]!r} has no rows, so it has no likeliest mean.")
        try:
            point, errors = self.prior.maximum_likelihood(self.moments)
        except BreakdownError:
            raise NoAnswerError(
                f"The rows of {'the classes' if self.prior.shared else 'some class'} do not spread in every "
                "direction, so the likelihood has no maximum."
            ) from None
        return Answer(
            "likelihood",
            single(pi=counts / rows, **point),  # (4.73)
            standard_errors=single(pi=error_of_share(counts / rows, rows), **errors),
            figures={"free_parameters": len(counts) - 1 + self.prior.free_parameters},
        )
