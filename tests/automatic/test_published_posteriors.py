"""The automatic reference of a plain PyMC model meets the published answer, and NUTS is judged by it."""

import numpy as np
import pandas as pd
import published_models
import pytest

import bayeszoo as bz

SLOW_TO_COMPILE = ("hmm_example", "posteriordb_garch", "posteriordb_gauss_mix", "posteriordb_gp_regr", "gp_poisson")
# For each, the effective draws behind the published figures, and half their last printed digit.
PUBLISHED = dict.fromkeys(published_models.NAMES, (10_000, 0)) | {"radon": (4_900, 0), "epilepsy": (570, 0.005)}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.full] * (name in SLOW_TO_COMPILE)) for name in PUBLISHED]
)
def test_the_reference_meets_the_published_answer(name, published):
    path, expected = published(name.removesuffix("_noncentred"))
    run = bz.fit(getattr(published_models, name)(pd.read_csv(path)), method="exact")
    assert run.truth["grade"] == ("simulated" if name in ("epilepsy", "gp_poisson") else "numerical")
    theirs, (ess, rounding) = expected["published"], PUBLISHED[name]
    if not isinstance(figures := theirs["parameters"], dict):
        figures = {each: {"mean": theirs["mean"][at], "sd": theirs["sd"][at]} for at, each in enumerate(figures)}
    for parameter, figure in figures.items():
        ours = run.truth["parameters"].get(parameter) or run.truth["parameters"][f"b[{parameter}]"]
        error = np.hypot(figure["sd"] / np.sqrt(ess), ours.get("mcse") or 0)
        assert ours["mean"] == pytest.approx(figure["mean"], abs=4 * error + rounding), parameter
        assert ours["sd"] == pytest.approx(figure["sd"], abs=6 * error + rounding), parameter  # tails make it noisier
