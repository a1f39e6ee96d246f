"""One set of posterior draws for all that is shown of a run. With thousands of groups, drawing is slow."""

from weakref import WeakKeyDictionary

from bayeszoo.inference.predict.predictive import PosteriorSample, best_sample
from bayeszoo.inference.record import RunRecord

DRAWS, FEWER_DRAWS = 1000, 400
MANY = 2000  # parameters

_KNOWN = WeakKeyDictionary[RunRecord, PosteriorSample | None]()


def is_large(run: RunRecord) -> bool:
    return len(run.truth["parameters"]) > MANY


def shared_sample(run: RunRecord) -> PosteriorSample | None:
    if run not in _KNOWN:
        _KNOWN[run] = best_sample(run.problem, run.fits, FEWER_DRAWS if is_large(run) else DRAWS)
    return _KNOWN[run]
