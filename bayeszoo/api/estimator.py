"""What the scikit-learn estimators share: fitting a model, and predicting from its posterior."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from bayeszoo.analytic.core.algorithms import Approximates
from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.api.arguments.sample_weights import weighted_for
from bayeszoo.api.runtime.lock import in_turn
from bayeszoo.api.runtime.warning import warn
from bayeszoo.api.types import ModelName, SettingValue
from bayeszoo.data.columns.redundancy import redundancy_warnings
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.errors import Caution, InputError
from bayeszoo.inference import engines
from bayeszoo.inference.engine import Request, with_defaults
from bayeszoo.inference.named_priors import check_taken
from bayeszoo.inference.predict.extrapolation import Extrapolation
from bayeszoo.inference.predict.predictive import DRAWS, PosteriorSample, Predictor, predictor, sample_of
from bayeszoo.inference.problem import Problem, make_problem
from bayeszoo.inference.suitability import suitability
from bayeszoo.models.core import catalogue
from bayeszoo.models.core.axes import read_by_label, with_labels
from bayeszoo.models.core.settings import read_all
from bayeszoo.reports.pages import remarks

type RandomState = int | np.random.RandomState | None

# The share of an input's range by which a row may exceed it with no warning. Nearly every fold has such a row.
MARGIN = 0.25


class Posterior:
    """A predictor that pickles as numbers alone. The companion is built again from them when it is needed."""

    def __init__(self, model: ModelName, source: Predictor) -> None:
        problem = source.problem
        self._saved = (model, problem.data, problem.settings, problem.seed, source.sample, problem.ensemble)
        self.source = source

    def __getstate__(self) -> Any:
        return self._saved

    def __setstate__(self, saved: Any) -> None:
        model, data, settings, seed, sample, *ensemble = self._saved = saved  # a pickle of 0.1.0 has no ensemble
        self.source = Predictor(Problem(catalogue.find(model), data, settings, {}, seed, (), *ensemble), sample)


class Estimator(BaseEstimator):
    model: ModelName | None
    method: str | None
    settings: Mapping[str, SettingValue] | None
    random_state: RandomState
    check: bool | None = None

    @in_turn
    def _fit(self, name: ModelName, data: Dataset, targets: tuple[str | None, ...], **more: Any) -> None:
        model = catalogue.find(name)
        columns, inputs = model.columns, data.x.shape[1]
        if columns.target not in targets or columns.inputs == "none":
            raise InputError(f"{model.name} is not a model for {type(self).__name__}.")
        if columns.sequence:
            raise InputError(f"{model.name} fits a sequence, and scikit-learn's rows have no order. Use bz.fit.")
        if columns.inputs == "one" and inputs > 1:
            raise InputError(f"{model.name} takes one input, but X has {inputs}.")
        if columns.input_kind == "binary" and not np.isin(data.x, (0, 1)).all():
            raise InputError(f"{model.name} takes only 0 and 1.")
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(inputs)])
        asked = {**more, **(self.settings or {})}
        check_taken(model, asked.get("priors"))
        waiting = with_labels(model.accepted, asked)
        given = read_all(model.accepted, {key: each for key, each in asked.items() if key not in waiting})
        seed = int(check_random_state(self.random_state).randint(2**31))
        data = weighted_for(replace(data, x_names=tuple(names)), model)
        given |= read_by_label(model.settings, waiting, data, given)
        problem = make_problem(model, data.with_warnings(redundancy_warnings(data, columns)), given, {}, seed)
        self.model_, self.settings_ = model.name, problem.described
        source, on_fit = self._predictor(problem)
        self.posterior_ = Posterior(name, source)
        said = [*remarks.of_data(problem.data), *on_fit]
        if self.check or (self.check is None and self.method == "exact"):
            said += remarks.of_suitability(suitability(problem, {}))
        self.notes_ = [*map(str, said)]
        warn(said)

    def _predictor(self, problem: Problem) -> tuple[Predictor, list[str]]:
        """What to predict from, and the notes on it."""
        if self.method is None and isinstance(problem.companion, Approximates):
            answer = problem.companion.approximation(problem.rng("approximation"), DRAWS)
            return Predictor(problem, PosteriorSample(answer.draws, "a Gaussian approximation")), [*answer.notes]
        method = self.method or ("exact" if engines.find("ep").obstacle(problem.model) else "ep")
        if method == "exact":
            return predictor(problem, {}), remarks.of_reference(problem.reference.notes)
        engine = engines.find(method)
        if reason := engine.obstacle(problem.model):
            raise InputError(f"Method {engine.name} cannot fit {problem.model.name}. {reason}")
        options = with_defaults(engine.options, {})
        try:
            estimate = engine.fit(problem, Request(problem.rng(engine.name), options=options))
        except NoAnswerError as error:
            raise InputError(str(error)) from None
        if estimate.unconverged:
            warnings.warn(estimate.unconverged, ConvergenceWarning, stacklevel=5)
        if estimate.kind in ("chains", "particles"):  # only these can switch labels
            estimate = estimate.transformed(problem.reference.canonical)
        notes = [*filter(None, [estimate.unconverged, *estimate.notes])]
        return Predictor(problem, sample_of(estimate, engine.name)), notes

    @in_turn
    def _each(self, X: ArrayLike, take: Callable[[Any, Array], Array]) -> Array:
        """`take` of the predictive and the inputs, a part of the rows at a time."""
        check_is_fitted(self)
        source = self.posterior_.source
        x = validate_data(self, X, reset=False, dtype=np.float64)
        rows = replace(source.problem.data, x=x, y=None, roles={}, repeats=None)
        warn(map(Caution, Extrapolation(source.problem.data, rows, MARGIN).warnings()))
        return source.each(rows, lambda outcome, part: take(outcome, part.x))
