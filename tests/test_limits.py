"""Each number in docs/limits.md is the one that the code enforces."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from bayeszoo.api import compare
from bayeszoo.api.bench import calibrate
from bayeszoo.api.runtime import plan
from bayeszoo.data import limits
from bayeszoo.models.core import catalogue

PAGE = (Path(__file__).resolve().parents[1] / "docs/limits.md").read_text(encoding="utf-8")


def of(module, *names):
    return [resolve_name(f"bayeszoo.{module}:{name}") for name in names]


def most(settings, *names):
    """The largest value of each setting, from the message that refuses a larger one."""
    found = []
    for name in names:
        with pytest.raises(ValueError, match="from") as refusal:
            next(each for each in settings if each.name == name).read(1e30)
        found.append(numbers_in(str(refusal.value))[-1])
    return found


def most_in(model, *names):
    return most(catalogue.built_in(model).settings, *names)


def numbers_in(text):
    return [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", text)]


def enforced():
    """The numbers of each row, under the page's headings and in its order."""
    tables = [
        [limits.MAX_ROWS, limits.MAX_CELLS, limits.MAX_FILE_BYTES / 2**30],
        [limits.MAX_WORKBOOK_BYTES / 2**20, limits.MAX_SHEET_CELLS],
        [limits.MAX_COLUMNS],
        [limits.MAX_LEVELS],
        [limits.MAX_FORMULA_CHARACTERS, limits.MAX_FORMULA_TERMS],
        [limits.MAX_SPLINE_COLUMNS, *of("data.core.splines", "MAX_DEGREE")],
        [limits.MAX_GROUPS, limits.MAX_GROUP_COEFFICIENTS],
        [limits.MAX_STEPS],
        of("data.columns.amounts", "LARGEST_TRIALS"),
        [limits.MAX_REPEATED_ROWS, limits.MAX_CELLS / 10],
    ]
    models = [
        most_in("curve-fitting", "degree"),
        most_in("basis-regression", "degree", "functions") + of("data.design.bases", "MAX_WEIGHTS", "MAX_CELLS"),
        of("analytic.lasso", "MAX_WEIGHTS"),
        of("analytic.robust_regression", "MAX_WEIGHTS", "MAX_ROWS"),
        of("analytic.relevance.defaults", "MAX_ROWS") + of("analytic.rvm", "MAX_WEIGHTS", "MAX_KEPT"),
        of("analytic.classification.logistic", "MAX_WEIGHTS"),
        of("analytic.rvm_classification", "MAX_ROWS", "MAX_CANDIDATES", "MAX_KEPT"),
        of("analytic.everyday.defaults", "MAX_WEIGHTS", "FURTHEST", "FURTHEST_AS_GIVEN"),
        most_in("neural-network", "units") + of("analytic.neural_network", "MAX_WEIGHTS", "MAX_CELLS", "MAX_POINTS"),
        of("analytic.gp_regression", "MAX_ROWS"),
        most_in("gp-sparse", "inducing"),
        of("analytic.gp_hyperparameters", "MAX_ROWS", "MAX_SCALES", "MAX_WORK"),
        of("analytic.gp_classification", "MAX_ROWS"),
        of("data.design.kernel_text", "MAX_TERMS", "MAX_DEGREE", "MAX_CHARACTERS"),
        most_in("gaussian-mixture", "components") + of("analytic.mixtures.wishart_prior", "MAX_CELLS"),
        most_in("bernoulli-mixture", "components") + of("analytic.bernoulli_mixture", "MAX_MEANS"),
        most_in("regression-mixture", "components") + of("analytic.regression_mixture", "MAX_CELLS"),
        of("analytic.gaussian_classifier", "MAX_CELLS"),
        of("analytic.probabilistic_pca", "MAX_COLUMNS") + most_in("probabilistic-pca", "components"),
        of("analytic.factor_analysis", "MAX_COLUMNS") + most_in("factor-analysis", "components"),
        most_in("hmm", "states") + of("analytic.hmm", "MAX_LABELS", "MAX_CELLS"),
        most_in("state-space", "season", "ar") + of("analytic.state_space", "MAX_WEIGHTS"),
        of("data.design.linear_map", "MAX_SIZE"),
        of("analytic.clutter", "MAX_ROWS"),
        of("analytic.gamma_poisson", "LARGEST_COUNT"),
    ]
    commands = [
        [*most(plan.SIZES, "draws", "chains"), plan.MAX_VALUES, *most(plan.SIZES, "max_iterations")],
        of("api.arguments.candidates", "MAX_CANDIDATES") + most([compare.FOLDS], "folds"),
        most(calibrate.SIZES, "replicates", "draws"),
        [of("inference.external.files", "MAX_BYTES")[0] / 2**30],
        most(of("api.predict", "DRAWS"), "draws")
        + of("inference.predict", "columns.MOST_DRAWN", "joint.MOST_CORRELATED", "columns.MOST_WALKED"),
        of("inference.answers.questions", "MOST_TOKENS", "MOST_DEPTH"),
    ]
    less_is_done = [
        [limits.STREAM_CELLS, *of("data.streaming.stream", "SAMPLE_ROWS")],
        of("inference.optimize.starts", "MAX_DIMENSION"),
        of("inference.engines.smc", "MAX_DIMENSION"),
        of("inference.judge.samplers", "MAX_JOINT"),
        of("models.core.process", "MAX_LATENT_ROWS"),
        of("models.gp_sparse", "MAX_CELLS"),
        of("models.gp_hyperparameters", "MAX_CELLS"),
        of("models.hmm", "MAX_SAMPLED"),
        of("models.core.latent", "MAX_COLUMNS", "MAX_LOADINGS"),
        of("analytic.latent.posterior", "MOST_LOADINGS"),
        of("analytic.mixtures.simulation", "MAX_CELLS"),
        of("analytic.mixtures.evidence", "MAX_COMPONENTS"),
        of("analytic.classification.logistic", "MAX_ROWS"),
        of("inference.engines.companion.confirm_point", "MOST_INTEGRATED"),
        of("inference.suitability.examination", "MOST_PARAMETERS", "MOST_EFFECTS"),
        of("inference.compare.scoring", "MAX_PSIS_ROWS"),
        of("inference.answers.effects", "QUICK.rows"),
        of("api.effects", "MOST_COLUMNS"),
        of("inference.answers.tree", "MOST_CELLS"),
    ]
    own_model = [
        of("inference.density.discrete", "MOST_STATES") + of("inference.automatic.search", "MOST_MODES"),
        of("inference.automatic.rungs", "MOST_LEFT"),
        of("inference.automatic.rungs", "MAX_DIMENSION"),
        of("inference.automatic.symmetry", "MOST_LABELS"),
        of("inference.density.compiled", "MOST_DETERMINISTIC"),
    ]
    return [*tables, *models, *commands, *less_is_done, *own_model]


def test_the_page_states_the_limits_that_the_code_has():
    rows = [line for line in PAGE.splitlines() if line.startswith("|") and numbers_in(line)]
    for row, numbers in zip(rows, enforced(), strict=True):
        assert numbers_in(row) == numbers, row
