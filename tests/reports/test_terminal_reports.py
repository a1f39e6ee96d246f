import re
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

import bayeszoo as bz
from bayeszoo.inference.engines import every_engine
from bayeszoo.inference.fit import Fit
from bayeszoo.models.core.catalogue import every_model
from bayeszoo.reports.terminal.catalogue import show_model, show_models
from bayeszoo.reports.terminal.runs import show_run, show_scoreboard
from bayeszoo.reports.text import number


@pytest.fixture
def printed(capsys, monkeypatch):
    """What a function prints, which must fit 80 columns."""
    monkeypatch.setenv("COLUMNS", "80")

    def show(function, *arguments):
        function(*arguments)
        text = capsys.readouterr().out
        assert max(map(cell_len, text.splitlines())) <= 80
        assert "…" not in text
        return text

    return show


def flowed(text):
    return " ".join(text.split())


def test_a_run_shows_its_priors_evidence_and_every_ending(printed, mixed_run):
    text = flowed(printed(show_run, mixed_run))
    assert "mu0 = 800 prior mean of mu (the example's)" in text
    assert f"reference {mixed_run.truth['log_evidence']:.3f} exact" in text
    assert re.search(r"vb -[\d.]+ a lower bound", text)
    assert "The first was judged “inconclusive”" in text
    for name, fit in mixed_run.fits.items():
        assert f"{name} {fit.verdict} {fit.reason}" in text


def test_many_methods_keep_every_digit(printed, mixed_run):
    fit, sd = mixed_run.fits["vb"], mixed_run.truth["parameters"]["mu"]["sd"]
    means = {name: -123456.78 - index for index, name in enumerate(every_engine())}
    fits = {
        name: replace(fit, method=name, parameters=fit.parameters | {"mu": {"mean": mean, "sd": sd}})
        for name, mean in means.items()
    }
    words = printed(show_run, replace(mixed_run, fits=fits)).split()
    assert {f"{mean:.2f}" for mean in means.values()} <= set(words)


def test_of_200_parameters_those_that_matter_are_shown(printed, wide_run):
    text = printed(show_run, wide_run)
    assert all(name in text for name in ("w[x17]", "w[x90]", "w[x199]", "precision", "of 202 parameters"))
    assert len(text.splitlines()) < 130


def test_the_reference_alone_shows_every_parameter(printed, wide_run):
    assert printed(show_run, replace(wide_run, fits={})).count("w[x") >= 200


def test_names_are_not_markup_and_cannot_drive_the_terminal(printed, awkward_run, awkward_names):
    text = printed(show_run, awkward_run)
    assert all(name in flowed(text) for name in awkward_names)
    assert r"Warning: bell\x07 \x1b[31m\u202e" in flowed(text)
    assert not re.search("[\x07\x1b\u202e]", text)


def test_the_scoreboard_names_every_fit_and_gives_reasons_for_doubts(printed, mixed_run):
    fits = {name: Fit(name, "agrees", "All is well.") for name in every_engine()}
    fits["nuts"] = Fit("nuts", "disagrees", "The mean is wrong.")
    runs = [replace(mixed_run, problem=replace(mixed_run.problem, model=model), fits=fits) for model in every_model()]
    text = printed(show_scoreboard, runs)
    words = text.replace(",", " ").split()
    assert words.count("fullrank-advi") == text.count("The mean is wrong.") == len(runs)
    assert "All is well" not in text
    assert f"{len(runs)} disagree" in text


def test_the_catalogue(printed, capsys):
    assert {model.name for model in every_model()} <= set(printed(show_models, every_model()).split())
    for model in every_model():
        show_model(model)
        text = flowed(capsys.readouterr().out)
        assert all(flowed(line) in text for line in model.maths)
        assert all(f" {setting.name} " in text for setting in model.settings)
        assert "pm.Model(" in text


def test_printing_the_reference_loads_no_plotting():
    script = (
        "import sys, bayeszoo as bz; from bayeszoo.reports.terminal.runs import show_run;"
        "show_run(bz.fit('beta-bernoulli', method='exact'));"
        "sys.exit(' '.join({'matplotlib', 'xarray', 'arviz_stats', 'pymc'} & set(sys.modules)) or 0)"
    )
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr


def test_a_missing_moment_gives_way_to_the_median(printed):
    run = bz.fit("normal-gamma", [3.0], a0=0.5, method="exact")
    assert re.search(r"median +5% +95%\n +mu +3\.0* ", printed(show_run, run))
    text = printed(show_run, replace(run, problem=replace(run.problem, is_example=True)))
    assert re.search(r"mean +sd +5% +median +95%\n +mu +3 +- ", text)


@given(st.floats(-1e9, 1e9), st.floats(1e-3, 1e6))
def test_a_number_is_shown_to_a_hundredth_of_its_sd(value, sd):
    assert abs(float(number(value, sd)) - value) <= sd / 100
