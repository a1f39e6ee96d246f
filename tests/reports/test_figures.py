import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from matplotlib.textpath import TextPath
from matplotlib.ticker import MaxNLocator

import bayeszoo as bz
from bayeszoo.inference.engines import every_engine
from bayeszoo.reports.palette import look
from bayeszoo.reports.plots.figures import LARGE, SMALL, panel, picture, styled
from bayeszoo.reports.plots.scene import overlay
from bayeszoo.reports.plots.ticks import InFull, mark_dates

# What becomes of linear RGB for each eye, after Machado, Oliveira and Fernandes (2009).
EYES = {
    "usual": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def cielab(color, eye):
    linear = ((np.array(to_rgb(color)) + 0.055) / 1.055) ** 2.4
    x, y, z = np.cbrt(TO_XYZ @ np.clip(eye @ linear, 0, 1) / TO_XYZ.sum(axis=1))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def test_each_method_has_a_colour_of_its_own():
    assert len({look(name).color for name in [*every_engine(), "external"]}) == len(every_engine()) + 1


@pytest.mark.parametrize("eye", EYES)
def test_methods_whose_colours_may_be_confused_differ_in_dash_and_mark(eye):
    for names in combinations(["reference", *every_engine()], 2):
        one, other = map(look, names)
        if np.linalg.norm(cielab(one.color, EYES[eye]) - cielab(other.color, EYES[eye])) < 20:
            assert one.dashes != other.dashes and one.marker != other.marker, names


@given(st.floats(-1e6, 1e6), st.floats(1e-4, 1e3), st.integers(-30, 30))
def test_a_tick_says_its_whole_value(low, span, power):
    places = MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]).tick_values(low * 10.0**power, (low + span) * 10.0**power)
    read = [float(text.replace("−", "-")) for text in InFull().format_ticks(places)]
    assert read == pytest.approx(places, rel=0, abs=0.01 * (places[1] - places[0]))


def ticks_drawn(axes):
    """The labels of a panel that has no other text. By the font's outlines, they must lie apart and in the picture."""
    found = re.findall(r'<text [^>]*? x="([\d.]+)"[^>]*>([^<]+)<', picture(axes).svg)
    halves = [TextPath((0, 0), text, size=10).get_extents().width / 2 for _, text in found]
    edges = [float(x) + side * half for (x, _), half in zip(found, halves, strict=True) for side in (-1, 1)]
    assert np.diff([-1, *edges, 72 * axes.figure.get_figwidth() + 1]).min() > 0, found
    return [text for _, text in found]


@styled()
def test_long_ticks_make_room_for_each_other():
    axes = panel(y=None, size=SMALL)
    axes.set_xlim(299_792.4575, 299_792.4595)
    texts = ticks_drawn(axes)
    assert len(texts) > 1 and all(text.startswith("299792.45") for text in texts)


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e3), st.integers(-20, 20), st.sampled_from([SMALL, LARGE]))
def test_ticks_never_overlap(low, span, power, size):
    with styled():
        axes = panel(y=None, size=size)
        low, high = axes.set_xlim(low * 10.0**power, (low + span) * 10.0**power)
        values = [float(text.replace("−", "-")) for text in ticks_drawn(axes)]
    assert values and all(low - 1e-6 * (high - low) <= value <= high + 1e-6 * (high - low) for value in values)


@pytest.mark.parametrize(("days", "form"), [(4000, "%Y"), (200, "%Y-%m"), (5, "%Y-%m-%d"), (0.3, "%Y-%m-%d %H:%M")])
def test_dates_are_round_and_in_their_places(days, form):
    table = pd.DataFrame({"day": pd.date_range("2021-03-01", periods=5), "y": [1, 3, 2, 5, 4]})
    with styled():
        axes = panel(y=None)
        axes.set_xlim(0, days)
        mark_dates(axes.xaxis, bz.fit("linear-regression", table, y="y", method="exact").problem.data, "day")
        since = pd.to_datetime(ticks_drawn(axes), format=form) - table["day"][0]
    assert len(since) > 1 and list(since / pd.Timedelta(days=1)) == pytest.approx(
        [each.get_position()[0] for each in axes.texts]
    )


def test_no_class_loses_its_label():
    with styled():
        axes = panel(size=SMALL)
        axes.set_xticks(range(3), ["Adelie", "Chinstrap", "Gentoo"])
        svg = picture(axes).svg
    assert all(name in svg for name in ("Adelie", "Chinstrap", "Gentoo"))


def test_a_method_is_drawn_if_it_is_the_first_or_leaves_the_prediction():
    x = np.linspace(0, 1, 5)
    with styled():
        key = overlay(axes := panel(), x, x, {"nuts": x, "advi": x + 0.001, "ml": x + 0.1})
    assert [each.description for each in key] == ["prediction, the same by advi", "nuts", "ml"]
    assert [each.get_color() for each in axes.lines[1:]] == [look("nuts").color, look("ml").color]
