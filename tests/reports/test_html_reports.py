import re
import warnings
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from scipy import signal, stats

import bayeszoo as bz
from bayeszoo.data.errors import InputError
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.runner import judged
from bayeszoo.models.core.catalogue import names
from bayeszoo.reports.document import Document, Maths
from bayeszoo.reports.files import write_report
from bayeszoo.reports.markdown import write_markdown
from bayeszoo.reports.pages.glossary import explained
from bayeszoo.reports.palette import look
from bayeszoo.reports.plots import marginals as plot_marginals
from bayeszoo.reports.plots import smoothing
from bayeszoo.reports.render.html import to_html


@pytest.fixture(scope="module")
def mixed_page(page_of, mixed_run):
    return page_of(mixed_run)


def test_the_worst_verdict_comes_first_in_words(mixed_page, mixed_run):
    before_any_picture = mixed_page.source.partition("<img")[0]
    assert "Of the methods run, importance disagrees with the exact reference" in before_any_picture
    assert all(fit.reason in mixed_page.text for fit in mixed_run.fits.values())


def test_a_warning_about_the_reference_stands_out(page_of):
    run = bz.fit("beta-bernoulli", method="exact")
    page = page_of(replace(run, truth={**run.truth, "notes": ["It is fine.", "Warning: the bound is loose."]}))
    assert '<p class="warning">The bound is loose.</p>' in page.source and "It is fine.</p>" in page.source


def test_it_has_every_kind_of_picture(mixed_page):
    for title in ("Posterior densities", "Trace", "Rank", "Effective", "Energy", "Step by step: vb: lower bound"):
        assert mixed_page.pictures(title), title
    assert "Black ticks are divergences" in mixed_page.text


def test_it_refers_to_nothing_outside_itself(mixed_page):
    targets = [value for _, each in mixed_page.tags for key, value in each.items() if key in ("src", "href")]
    assert targets and all(target.startswith(("data:", "#")) for target in targets)


def test_every_check_is_explained(mixed_page, mixed_run):
    checks = [(check.name, fit.estimate.kind) for fit in mixed_run.fits.values() for check in fit.checks]
    for name, kind in checks + [(check["name"], "") for check in mixed_run.suitability["checks"]]:
        assert explained(name, kind)[1], name
        assert explained(name, kind)[1] in mixed_page.text


def test_slow_chains_that_agree_pass_the_rank_plot(mixed_run, page_of):
    noise = np.random.default_rng(0).normal(size=(2, 4, 4000))
    slow = signal.lfilter([np.sqrt(1 - 0.98**2)], [1, -0.98], noise)[..., 500:]
    laws = {name: each.law for name, each in mixed_run.reference.quantities.items()}
    draws = {name: law.mean + law.sd * values for (name, law), values in zip(laws.items(), slow, strict=True)}
    fit = judged(mixed_run.problem, "external", Estimate("chains", draws))
    texts = page_of(replace(mixed_run, fits={"external": fit}, suitability={})).drawn_text("Rank")
    levels = [float(text[2:]) for text in texts if text.startswith("p=")]
    assert len(levels) == 2 and min(levels) >= 0.01


def test_the_drawn_densities_are_the_true_ones(mixed_run, monkeypatch):
    monkeypatch.setattr(plot_marginals, "plate", lambda title, caption, panels, key: panels)
    [(_, axes)] = plot_marginals.densities(mixed_run)
    row = mixed_run.truth["parameters"]["precision"]
    law = stats.gamma((row["mean"] / row["sd"]) ** 2, scale=row["sd"] ** 2 / row["mean"])
    outline, peak = axes.collections[0].get_paths()[0].vertices, law.pdf(row["mode"])
    x, y = outline[outline[:, 1] > 0].T
    assert y == pytest.approx(law.pdf(x), abs=0.002 * peak)
    drawn = {line.get_color(): line.get_data() for line in axes.lines}
    x, y = drawn[look("external").color]
    assert y == pytest.approx(law.pdf(x), abs=0.1 * peak)  # three standard errors of the kernel estimate
    assert drawn[look("map").color][0] == pytest.approx([row["mode"]])


def test_smoothing_respects_weights_and_a_boundary():
    values = np.random.default_rng(0).uniform(0, 1, 100_000)
    x, y = smoothing.smoothed(values, (1 + values) / (1 + values).sum(), (-1, 2))
    assert y == pytest.approx((1 + x) / 1.5, abs=0.06)


def test_users_text_stays_text(page_of, awkward_run, awkward_names):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        page = page_of(awkward_run)
    assert "script" not in {tag for tag, _ in page.tags}
    assert all(f"w[{name}]" in page.text for name in awkward_names)
    assert {f"w[{name}]" for name in awkward_names[1:]} <= set(page.drawn_text("Posterior densities"))
    assert "observed 体重 $y^$" in page.drawn_text()
    assert not re.search("[\x07\x1b\u202e]", page.source)


def test_class_labels_stay_text(page_of):
    labels = ["$x^$", "<b>&amp;", "猫"]
    page = page_of(bz.fit("dirichlet-categorical", pd.DataFrame({"$": labels * 4}), method="exact"))
    assert {*labels, "share of $"} <= set(page.drawn_text("The data"))


def test_markdown_has_the_same_text_and_its_pictures(awkward_run, awkward_names, tmp_path):
    write_markdown(awkward_run, tmp_path / "my report.md")
    tokens = MarkdownIt("commonmark").enable("table").parse((tmp_path / "my report.md").read_text("utf-8"))
    lines = [token.children for token in tokens if token.children]
    assert {f"w[{name}]" for name in awkward_names} <= {line[0].content for line in lines if len(line) == 1}
    assert not [token for line in [tokens, *lines] for token in line if token.type.startswith("html")]
    images = [token.attrs["src"] for line in lines for token in line if token.type == "image"]
    assert images and all((tmp_path / image.replace("%20", " ")).is_file() for image in images)


def test_of_200_parameters_those_that_matter_are_drawn(page_of, wide_run):
    page = page_of(wide_run)
    assert len(page.pictures("Posterior densities")) == 12
    assert {"w[x17]", "w[x90]", "w[x199]", "precision"} <= set(page.drawn_text("Posterior densities"))
    assert page.pictures("All 202 parameters")
    assert all(f"w[x{index}]" in page.text for index in range(200))


def test_a_million_rows_make_a_small_page(page_of):
    x, noise = np.random.default_rng(0).normal(size=(2, 1_000_000))
    page = page_of(bz.fit("linear-regression", pd.DataFrame({"x": x, "y": x + noise}), y="y", method="exact"))
    assert "A random 1,000 of the 1,000,000 rows" in page.text
    assert len(page.source) < 1_000_000


def _table(columns):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30, 3)) + 4 * (np.arange(30) % 2)[:, None]
    frame = pd.DataFrame(x, columns=list("abc")).assign(yes=x[:, 0] + 3 * rng.normal(size=30) > 2, same=7.0)
    return frame.assign(day=pd.date_range("2021-01-01", periods=30), kind=["ash", "elm", "oak"] * 10)[columns.split()]


@pytest.mark.parametrize(
    ("model", "columns", "options", "title", "text"),
    [
        ("linear-regression", "day a", {"y": "a"}, "The data and the predictive band", "2021-01-01"),
        ("linear-regression", "a b", {"formula": "b ~ a + sin(a)"}, "The data and the predictive band", "a"),
        ("linear-regression", "a b c", {"y": "c"}, "The data against the predictions", "predicted c"),
        ("logistic-regression", "a yes", {"y": "yes"}, "The data and the class probability", "a"),
        ("softmax-regression", "a kind", {"y": "kind"}, "The data and the likeliest class", "elm"),
        ("gp-regression", "day a", {"y": "a", "kernel": "spline(center=0)"}, "The data and the pred", "a"),
        ("normal-gamma", "same", {}, "The data and the predictive density", "same"),
        ("normal-wishart", "a b c", {}, "The data and simulated rows", "c"),
        ("gaussian-mixture", "a b", {"components": 1}, "Beside simpler density", "Nearest neighbours"),
    ],
)
def test_the_picture_of_the_data_follows_from_its_columns(page_of, model, columns, options, title, text):
    run = replace(bz.fit(model, _table(columns), method="exact", **options), suitability={})
    assert text in page_of(run).drawn_text(title)


@pytest.mark.full
@pytest.mark.parametrize("model", names())
def test_every_example_has_a_report_with_no_fits(page_of, model):
    run = bz.fit(model, method="exact")
    page = page_of(run)
    assert page.pictures("The data") or (run.truth["grade"] == "none" and "no usable fit" in page.text)


def test_with_no_reference_the_fits_are_drawn_alone(page_of):
    x = np.random.default_rng(0).normal(size=60_000) + 5 * (np.arange(60_000) % 2)
    run = bz.fit("gaussian-mixture", x, components=2, method="vb", options={"vb.restarts": 1})
    assert run.truth["grade"] == "none"
    page = page_of(run)
    assert "cannot be verified" in page.text and "grey shape" not in page.text
    assert page.pictures("Posterior densities") and page.pictures("The data")


def test_a_loaded_run_gives_the_same_report(awkward_run, page_of, tmp_path):
    saved = awkward_run.save(tmp_path / "run")
    assert page_of(bz.load(saved)).source == (saved / "report.html").read_text(encoding="utf-8")


def test_a_failing_figure_is_owned_up_to(page_of, monkeypatch):
    run = replace(bz.fit("beta-bernoulli", method="exact"), suitability={})
    monkeypatch.setattr(plot_marginals, "densities", lambda run: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        page_of(run)
    monkeypatch.delenv("BAYESZOO_DEBUG")
    page = page_of(run)
    assert "Could not show the densities (ZeroDivisionError" in page.text
    assert page.pictures("The data")


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "report.html").mkdir()
    with pytest.raises(InputError, match="Cannot write"):
        write_report(bz.fit("beta-bernoulli", method="exact"), tmp_path / "report.html")
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


def test_matplotlibs_state_is_neither_used_nor_changed(page_of, mixed_run, mixed_page):
    from matplotlib import pyplot

    with mpl.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        before = mpl.rcParams.copy(), pyplot.get_fignums()
        assert page_of(mixed_run).source == mixed_page.source
        assert (mpl.rcParams.copy(), pyplot.get_fignums()) == before


def test_the_command_is_shown_or_its_absence_is(page_of):
    run = bz.fit("beta-bernoulli", method="exact")
    assert "bayeszoo fit <it> --seed 3" in page_of(replace(run, command="bayeszoo fit <it> --seed 3")).text
    assert "No command makes this run" in page_of(replace(run, command="")).text


def test_maths_is_typeset():
    page = to_html(Document("", "", [Maths(["mu0 ~ Beta(x_n^2)", "alphabet < 1e-3"])]))
    assert "<p><i>μ</i><sub>0</sub> ∼ Beta(<i>x</i><sub><i>n</i></sub><sup>2</sup>)</p>" in page
    assert "<p>alphabet &lt; 1e-3</p>" in page
