"""The data with what the model predicts. The kind of picture follows from the kind of columns."""

from collections.abc import Iterator
from dataclasses import replace

from bayeszoo.analytic.core.companion import Predicts
from bayeszoo.data.errors import InputError
from bayeszoo.inference.predict.predictive import PosteriorSample, Predictor, best_sample, sample_of
from bayeszoo.inference.record import RunRecord
from bayeszoo.reports.document import Block, Paragraph
from bayeszoo.reports.plots import classes, curves, densities
from bayeszoo.reports.plots.scene import Scene

DRAWS = 400  # behind bands and surfaces
MEAN_DRAWS = 2000  # behind a method's curve over an exact one, where their error would be taken for the method's
MOST_ROWS = 1000


def _from(run: RunRecord, sample: PosteriorSample, size: int) -> Predictor:
    draws = sample.thinned(size, run.problem.rng("report"))
    source = sample.source + f", thinned to {size:,} draws" * (len(sample) > size and not sample.mode)
    return Predictor(run.problem, replace(sample, draws=draws, source=source, weights=None))


def scene_of(run: RunRecord) -> Scene | None:
    problem, data = run.problem, run.problem.data
    samples = {
        name: sample_of(fit.estimate, name)
        for name, fit in run.fits.items()
        if fit.estimate is not None and fit.verdict not in ("inconclusive", "skipped")
    }
    # Any other reference predicts by a sum over thousands of points, which is far more than a picture needs.
    if isinstance(problem.companion, Predicts) and run.truth["grade"] == "exact":
        best = Predictor(problem)
    elif (sample := best_sample(problem, run.fits, DRAWS) or next(iter(samples.values()), None)) is not None:
        best = _from(run, sample, DRAWS)
    else:
        return None
    rows = data
    if len(data) > MOST_ROWS:
        rows = data.take(data.structure.sample(MOST_ROWS, problem.rng("report")))
    size = MEAN_DRAWS if best.sample is None else DRAWS
    return Scene(data, rows, best, {name: _from(run, sample, size) for name, sample in samples.items()})


def predictions(run: RunRecord) -> Iterator[Block]:
    scene, target = scene_of(run), run.problem.target
    if scene is None:
        yield Paragraph("There is no reference and no usable fit to predict from.", "quiet")
    elif target in ("binary", "category") or (target is not None and scene.data.x.shape[1]):
        draw = classes.plates if target in ("binary", "category") else curves.plates
        try:
            yield from list(draw(scene))
        except InputError:  # the model is not defined beyond the data
            yield from draw(replace(scene, margin=0))
    else:
        yield from densities.plates(scene, target or run.problem.model.columns.input_kind)
