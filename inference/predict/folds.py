"""K-fold cross-validation, in which whatever was chosen from the data is chosen again without the held-out rows."""

from collections.abc import Iterator

from numpy.random import Generator

from bayeszoo.data.dataset import Array
from bayeszoo.inference.predict.origins import stated
from bayeszoo.inference.predict.predictive import Predictor, predictor
from bayeszoo.inference.problem import Problem, pose


def refits(problem: Problem, folds: int, rng: Generator) -> Iterator[tuple[Array, Predictor]]:
    """For each fold in turn, a mask of its rows and the predictor from the others."""
    data = problem.data
    fold_of = rng.permutation(len(data)) % folds
    for fold in range(folds):
        held = fold_of == fold
        yield held, predictor(pose(problem.model, data.take(~held), stated(problem), {}, problem.seed), {})
