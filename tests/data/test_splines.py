"""bs and cr in formulas, against formulaic, R and the truncated power basis."""

import json
import re

import formulaic
import numpy as np
import pandas as pd
import pytest

import bayeszoo as bz
from bayeszoo.data.columns.new_rows import load_new_rows
from bayeszoo.data.core.encoding import Encoding
from bayeszoo.data.dataset import Columns
from bayeszoo.data.errors import InputError
from bayeszoo.data.load import load

REGRESSION = Columns("real", "any")


def table(seed=0, rows=40):
    rng = np.random.default_rng(seed)
    x = np.round(rng.gamma(3, 2, rows) - 2, 1)
    return pd.DataFrame({"x": x, "y": np.sin(x / 2) + rng.normal(0, 0.1, rows), "n": rng.integers(1, 5, rows)})


def fitted(term, rows=None, **more):
    return load(table() if rows is None else rows, REGRESSION, formula=f"y ~ {term}", **more)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "term",
    [
        "bs(x, df=3)",
        "bs(x, df=7)",
        "bs(x, df=4, degree=1)",
        "bs(x, df=5, degree=2)",
        "bs(x, knots=[1.5, 5])",
        "cr(x, df=4)",
    ],
)
def test_the_columns_are_formulaics(term, seed):
    rows = table(seed)
    theirs = formulaic.model_matrix(f"0 + {term.replace('cr(x, df=4)', 'cr(x, df=5)')}", rows).to_numpy()
    np.testing.assert_allclose(fitted(term, rows).x, theirs[:, term.startswith("cr") :], atol=1e-12)


def test_the_columns_are_those_of_r():
    """R: predict(splines::bs(c(1, 2, 4, 7, 11, 16, 22), df=5), 9)."""
    data = fitted("bs(x, 5)", {"x": [1, 2, 4, 7, 11, 16, 22], "y": range(7)})
    np.testing.assert_allclose(
        load_new_rows(data.encoding, {"x": [9]}).x[0],
        [0.01142857, 0.50656085, 0.42689594, 0.05511464, 0.00000000],
        atol=1e-7,
    )
    assert data.x_names[0] == "bs(x, 5)[1]"


def test_cr_spans_the_natural_cubic_splines_inside_the_range_and_out():
    data, at = fitted("cr(x, knots=c(1, 3, 6))"), np.linspace(-20, 40, 50)
    knots = np.array([table().x.min(), 1, 3, 6, table().x.max()])
    cubes = np.maximum(at[:, None] - knots, 0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    truncated = np.c_[at, slopes[:, :-1] - slopes[:, -1:]]
    ours = np.c_[np.ones(50), load_new_rows(data.encoding, {"x": at}).x]
    np.testing.assert_allclose(ours @ np.linalg.lstsq(ours, truncated)[0], truncated, atol=1e-8)


@pytest.mark.parametrize("term", ["bs(x, df=6)", "cr(x, df=6)", "bs(maximum(x, 5), df=6)"])
def test_a_saved_spline_is_apart_from_the_intercept_and_straight_past_its_ends(term):
    data, top = fitted(term), table().x.max()
    assert np.linalg.matrix_rank(np.c_[np.ones(40), data.x]) == 7 and not data.warnings
    encoding = Encoding.from_json(json.loads(json.dumps(data.encoding.to_json())))
    assert np.array_equal(load_new_rows(encoding, table()[:5]).x, data.x[:5])
    inside, end, near, far = load_new_rows(encoding, {"x": top + np.array([-1e-6, 0, 1, 100])}).x
    np.testing.assert_allclose([(end - inside) / 1e-6, (far - end) / 100], [near - end] * 2, atol=1e-5)


@pytest.mark.parametrize(
    "term", ["bs(x, df=7)", "cr(x, df=4)", "scale(x)", "standardize(x)", "center(x)", "poly(x, 3)"]
)
def test_a_transform_learns_from_weights_what_it_would_from_repeated_rows(term):
    rows = table()
    np.testing.assert_allclose(
        fitted(term, roles={"weights": "n"}).x, fitted(term, rows.loc[rows.index.repeat(rows.n)]).x, atol=1e-12
    )


@pytest.mark.parametrize(
    ("term", "message"),
    [
        *((term, "write bs(x, df=5)") for term in ("bs(x, df=2)", "bs(x, df=n)", "bs(x, 4.5)", "bs(x, k=4)", "bs()")),
        *((term, "write cr(x, df=4)") for term in ("cr(x)", "cr(x, 3, degree=2)", "cr(x, df=101)")),
        ("bs(n, df=4)", "below the number of different values, which is 4"),
        ("bs(x, knots=[2, 99])", "lie between"),
        ("bs(x, df=9, knots=[2])", "make df=4"),
        ("log(bs(x, df=4))", "several columns"),
    ],
)
def test_a_spline_that_cannot_be_made_says_why(term, message):
    with pytest.raises(InputError, match=re.escape(message)):
        fitted(term)


def test_a_spline_follows_a_curve_and_only_rows_past_its_range_are_outside():
    x, rng = np.linspace(0, 10, 200), np.random.default_rng(0)
    run = bz.fit(
        "linear-regression", {"x": x, "y": rng.normal(np.sin(x / 2), 0.1)}, formula="y ~ cr(x, df=8)", method="exact"
    )
    at = np.append(np.linspace(0, 10, 300), 60)
    found = run.predict({"x": at}, outside=True)
    assert np.abs(found["mean"] - np.sin(at / 2))[:-1].max() < 0.1
    assert found["outside"].tolist() == [""] * 300 + ["x"]
