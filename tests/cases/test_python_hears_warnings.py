"""Python and a notebook are told all that the terminal is."""

import html
import re
import warnings

import numpy as np
import pandas as pd
import pytest

import bayeszoo as bz

LR, DROPPED, CONSTANT, UNSUITED = "linear-regression", "Dropped 2 of 80 rows", "is constant", "does not suit the data"
MARKUP = "<script>$a$</script>"


@pytest.fixture(scope="module")
def frame():
    """A parabola, with two gaps and a constant column."""
    x = np.linspace(-3, 3, 80)
    frame = pd.DataFrame({"x": x, MARKUP: 1.0, "y": x**2 + np.random.default_rng(0).normal(0, 0.3, 80)})
    frame.loc[[3, 40], "x"] = np.nan
    return frame


@pytest.fixture(scope="module")
def run(frame):
    return bz.fit(LR, frame, y="y", method="exact")


def heard(call, *arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call(*arguments)
    ours = [each for each in caught if each.category.__module__.startswith("bayeszoo")]
    assert all(each.category is bz.BayeszooWarning for each in ours)
    assert all((each.filename, each.lineno) == (__file__, call.__code__.co_firstlineno) for each in ours)
    return [str(each.message) for each in ours]


def exact_draws(run):
    return {
        name: each.reshape(4, 250, *each.shape[1:])
        for name, each in run.reference.draw(np.random.default_rng(0), 1000).items()
    }


CALLS = {
    "fit": (lambda frame, run: bz.fit(LR, frame, y="y", method="exact"), [DROPPED, CONSTANT, UNSUITED]),
    "update": (lambda frame, run: run.update(frame), [DROPPED, CONSTANT, UNSUITED]),
    "predict": (lambda frame, run: run.predict(frame), [DROPPED, UNSUITED]),
    "check": (lambda frame, run: bz.check(LR, frame, exact_draws(run), y="y"), [DROPPED, CONSTANT]),
    "compare": (lambda frame, run: bz.compare(run, run, folds=0), [DROPPED, CONSTANT]),
    "reference": (lambda frame, run: bz.reference(LR, frame, y="y"), [DROPPED, CONSTANT]),
    "build": (lambda frame, run: bz.build(LR, frame, y="y"), [DROPPED, CONSTANT]),
    "target": (lambda frame, run: bz.target(LR, frame, y="y"), [DROPPED, CONSTANT]),
}


@pytest.mark.parametrize("name", CALLS)
def test_each_warning_is_raised_once_at_the_callers_line(name, frame, run):
    call, expected = CALLS[name]
    said = heard(call, frame, run)
    assert all(any(words in text for text in said) for words in expected)
    assert len(said) == len(set(said))


def test_a_saved_run_warns_again_when_it_is_loaded_and_never_on_the_command_line(cli, frame, run):
    run.save("run")
    frame.to_csv("rows.csv", index=False)
    assert heard(lambda: bz.load("run")) == heard(lambda: bz.fit(LR, frame, y="y", method="exact")) != []
    for words in (["report", "run"], ["predict", "run", "rows.csv"], ["compare", "run", "run", "--folds", "0"]):
        assert heard(lambda words: cli(*words, here=True), words) == []


def test_extrapolation_is_a_warning(run):
    assert any("outside the fitted range" in text for text in heard(lambda: run.predict({"x": [9.0], MARKUP: [1.0]})))


def test_a_sound_fit_raises_none():
    assert heard(lambda: bz.fit("beta-bernoulli", {"t": [0, 1, 1, 0, 1]}, method="exact")) == []


def test_an_estimator_warns_and_keeps_its_notes(frame):
    estimators = pytest.importorskip("bayeszoo.sklearn")
    rows, estimator = frame.dropna(), estimators.BayesianRegressor()
    said = heard(lambda: estimator.fit(rows[["x", MARKUP]], rows["y"]))
    assert CONSTANT in said[0]
    assert UNSUITED in said[1]
    assert set(said) <= set(estimator.notes_)
    assert heard(lambda: estimator.set_params(check=False).fit(rows[["x"]], rows["y"])) == []


def test_the_terminal_says_each_once_and_the_notebook_says_the_same(cli, frame, run):
    frame.to_csv("rows.csv", index=False)
    said = heard(lambda: bz.fit(LR, "rows.csv", y="y", method="exact"))
    printed = []
    assert heard(lambda: printed.append(cli("fit", LR, "rows.csv", "--y", "y", "--method", "exact"))) == []
    terminal = " ".join((printed[0].out + printed[0].err).split())
    assert terminal.count("Warning:") == len(said) >= 3
    run = bz.fit(LR, "rows.csv", y="y", method="exact")
    page = html.unescape(re.sub("<[^>]*>", "", run._repr_html_()))
    for text in said:
        assert terminal.count(text) == page.count(text) == repr(run).count(text) == 1


def test_results_show_their_notes_with_users_text_escaped(frame, run, tmp_path):
    comparison, saved = bz.compare(run, run, folds=0), bz.load(run.save(tmp_path / "run"))
    for result in (run, saved, comparison):
        for shown in (repr(result), result._repr_html_()):
            assert DROPPED in shown
            assert CONSTANT in shown
        assert "<script>" not in result._repr_html_()
    assert DROPPED in repr(bz.reference(LR, frame, y="y"))
