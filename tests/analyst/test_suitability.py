import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeszoo as bz
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data.bundled import bundled
from bayeszoo.inference.predict.predictive import predictor
from bayeszoo.inference.suitability import suitability
from bayeszoo.models.core import catalogue

RNG = np.random.default_rng(0)
X, Z, NOISE = RNG.uniform(-1, 1, 200), RNG.uniform(-1, 1, 200), RNG.normal(size=200)
MODELS = [model for model in catalogue.every_model() if model.grade != "none"]
REGRESSIONS = [m.name for m in MODELS if m.columns.target == "real" and m.columns.inputs != "none"]


def failures(run):
    return {row["name"]: row["quantity"] for row in run.suitability["checks"] if not row["passed"]}


@pytest.mark.parametrize(
    ("y", "check", "where"),
    [
        (X**2 + 0.3 * NOISE, "residual pattern", "x"),
        (np.sin(14 * Z) + 0.5 * NOISE, "residual pattern", "z"),
        (X * Z + 0.3 * NOISE, "residual pattern", "x times z"),
        (X + np.exp(Z) * NOISE, "unequal spread", "z"),
        (X + NOISE + 8 * (np.arange(200) == 41), "outliers", "data row 42"),
        (np.exp(NOISE), "LOO calibration", "y"),
        (np.exp(NOISE), "posterior predictive", "of y"),
    ],
)
def test_each_fault_is_found_where_it_is(y, check, where):
    run = bz.fit("linear-regression", {"x": X, "z": Z, "y": y}, y="y", method="exact")
    assert failures(run)[check].endswith(where)


@pytest.mark.parametrize(
    ("model", "table", "asked", "check"),
    [
        ("gaussian-mean", {"y": NOISE[:10] + 9}, {"mu0": 0, "sigma0": 0.5, "sigma": 1}, "prior predictive"),
        ("gaussian-mean", {"y": NOISE[:10] + 9}, {"mu0": 0, "sigma0": 0.5, "sigma": 1}, "prior sensitivity"),
        ("gamma-poisson", {"y": np.round(np.exp(2 + NOISE))}, {}, "posterior predictive"),
        ("normal-wishart", bundled("faithful"), {}, "posterior predictive"),
        ("logistic-regression", {"x": X, "y": X**2 + 0.1 * NOISE > 0.3}, {"y": "y"}, "residual pattern"),
    ],
)
def test_faults_of_other_kinds_of_model(model, table, asked, check):
    assert check in failures(bz.fit(model, table, **asked, method="exact"))


def test_sensitivity_is_the_derivative_of_the_posterior_mean():
    def posterior(power):
        return bz.fit("gaussian-mean", {"y": [3.0, 5.0]}, mu0=0, sigma0=power**-0.5, sigma=1, method="exact")

    run = posterior(1)
    own, nudged = (each.truth["parameters"]["mu"] for each in (run, posterior(1.0001)))
    expected = (own["mean"] - nudged["mean"]) / 1e-4 / own["sd"]
    assert run.suitability["checks"][-1]["value"] == pytest.approx(expected, rel=0.25)  # 400 draws: 8% error


@pytest.mark.xdist_group("linear-regression")
def test_a_line_on_a_parabola_agrees_and_is_warned_of(cli):
    pd.DataFrame({"x": X[:30], "y": X[:30] ** 2 + 0.05 * NOISE[:30]}).to_csv("parabola.csv", index=False)
    done = cli("fit", "linear-regression", "parabola.csv", "--y", "y", "--method", "nuts", "--out", "run")
    saved = bz.load("run")
    assert done.code == 0 and saved.verdicts == {"nuts": "agrees"}
    assert "does not suit the data" in saved.suitability["warnings"][0]
    assert "does not suit" in " ".join(done.out.split())


def test_figures_take_any_names():
    from bayeszoo.reports.document import Plate
    from bayeszoo.reports.figures import styled
    from bayeszoo.reports.pages.checks import of_model

    run = bz.fit("linear-regression", {"$x^$": X, "<b>長": X**2 + NOISE}, y="<b>長", method="exact")
    with styled():
        drawn = [block.pictures[0].svg for block in of_model(run) if isinstance(block, Plate)]
    assert len(drawn) == 4 and "$x^$" in drawn[0] and "&lt;b&gt;長" in drawn[-1]


def test_the_exact_path_imports_nothing_heavy():
    code = "import sys, bayeszoo as bz; bz.fit('linear-regression', method='exact'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy.stats", "arviz", "xarray", "pymc", "matplotlib"} & set(modules)


@cache
def pilot(name, rows):
    """The model on that many rows, with the settings that it chooses for an ordinary table."""
    model, rng = catalogue.find(name), np.random.default_rng(1)
    if model.columns.target != "real" or model.columns.inputs == "none":
        problem = problem_for(name)
        return problem.on(problem.data.take(np.arange(rows) % len(problem.data)))
    x = rng.uniform(0, 5, rows)
    switches = {key: value for key, value in model.example.settings.items() if isinstance(value, bool)}
    table = {"x": x, "y": np.sin(x) + x / 2 + rng.normal(0, 0.4, rows)}
    return problem_for(name, table, y="y", settings=switches)


def simulated(name, rows, seed):
    """Parameters from the prior, then a table from them."""
    problem, rng = pilot(name, rows), np.random.default_rng([seed, 7])
    return replace(problem, data=problem.simulated(rng, with_reference=False)[1].data, seed=seed)


def coverage(name, tables):
    """Of 90% intervals on 40 held-out rows after 20 fitted, and its standard error."""
    shares = []
    for seed in range(tables):
        problem = simulated(name, 60, seed)
        held = problem.data.take(slice(20, None))
        law = predictor(problem.on(problem.data.take(slice(20))), {})(held).outcome
        shares.append(np.mean((law.quantile(0.05) < held.y) & (held.y < law.quantile(0.95))))
    return np.mean(shares), np.std(shares, ddof=1) / np.sqrt(tables)


def false_alarms(name, rows, tables):
    return sum(bool(suitability(simulated(name, rows, seed), {})["warnings"]) for seed in range(tables))


def quick_if_exact(names, but=()):
    marks = {m.name: () if m.grade == "exact" and m.name not in but else pytest.mark.full for m in MODELS}
    return pytest.mark.parametrize("name", [pytest.param(name, marks=marks[name]) for name in names])


@quick_if_exact(REGRESSIONS)
def test_intervals_cover_their_share_of_held_out_rows(name):
    share, error = coverage(name, 200 if catalogue.find(name).grade == "exact" else 30)
    assert abs(share - 0.9) < 3.5 * error


@quick_if_exact([model.name for model in MODELS], but=("rvm", "gp-regression", "gp-sparse"))  # which refit
def test_data_from_the_model_rarely_get_a_warning(name):
    assert false_alarms(name, 30, 30) <= stats.binom.isf(1e-3, 30, 0.03)
