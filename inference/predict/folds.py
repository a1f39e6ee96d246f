"""K-fold cross-validation, in which whatever was chosen from the data is chosen again without the held-out rows."""

from collections.abc import Iterator

from numpy.random import Generator

from bayeszoo.data.dataset import Array
from bayeszoo.inference.predict.origins import stated
from bayeszoo.inference.predict.predictive import Predictor, predictor
from bayeszoo.inference.problem import Problem, make_problem


def refits(problem: Problem, folds: int, rng: Generator) -> Iterator[tuple[Array, Predictor]]:
    """For each of at most so many folds, a mask of its rows and the predictor that was fitted without them."""
    for fitted, held in problem.data.structure.folds(folds, rng):
        yield (
            held,
            predictor(make_problem(problem.model, problem.data.take(fitted), stated(problem), {}, problem.seed), {}),
        )
