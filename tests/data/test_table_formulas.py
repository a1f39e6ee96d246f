"""Formulas give formulaic's own matrix, and are never executed."""

import formulaic
import numpy as np
import pandas as pd
import pytest

from bayeszoo.data.columns.new_rows import load_new_rows
from bayeszoo.data.dataset import Columns
from bayeszoo.data.errors import InputError
from bayeszoo.data.load import load

REGRESSION = Columns("real", "any")
_rng = np.random.default_rng(3)
FRAME = pd.DataFrame(
    {
        "y": _rng.uniform(1, 2, 40),
        "x": _rng.normal(5, 2, 40),
        "z": _rng.uniform(1, 9, 40),
        "g": _rng.choice(list("abc"), 40),
        "h": _rng.choice(list("uvw"), 40),
        "k": _rng.integers(1, 4, 40),
        "odd name, %": _rng.uniform(1, 2, 40),
    }
)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ x + log(z) + g + x:g",
        "y ~ 0 + g + h",
        "y ~ g:h",
        "y ~ g * h - 1",
        "y ~ x:g",
        "y ~ g / x",
        "y ~ (x + z + g) ** 2",
        "log(y) ~ center(x) + scale(z) + I(x ** 2 / z) + {z % 2}",
        "y ~ poly(x, 4) + poly(z, 2, raw=True):g",
        "y ~ C(k) + np.sqrt(`odd name, %`)",
        "y ~ . - h",
        "y ~ 1",
    ],
)
def test_training_and_new_rows_match_formulaic(formula):
    train, new = FRAME[:30], FRAME[30:]
    data, expected = load(train, REGRESSION, formula=formula), formulaic.model_matrix(formula, train)
    assert data.intercept == ("Intercept" in expected.rhs)
    later = expected.model_spec.get_model_matrix(new)
    for ours, (left, right) in ((data, expected), (load_new_rows(data.encoding, new), later)):
        np.testing.assert_allclose(ours.x, right.drop(columns="Intercept", errors="ignore"), atol=1e-10)
        np.testing.assert_allclose(ours.y, left.iloc[:, 0])


def test_names_read_as_written():
    data = load(FRAME, REGRESSION, formula="Y ~ log(`Odd name, %`) + I(x^2) + C(g, base='b') + x:I(h == 'u')")
    assert data.x_names == ("log(odd name, %)", "I(x ** 2)", "g[a]", "g[c]", "x:I(h == 'u')")
    np.testing.assert_array_equal(data.x[:, 4], FRAME.x * (FRAME.h == "u"))


def test_the_first_undefined_row_of_many_is_named():
    x = np.ones(400_000)
    x[[199_000, 201_000]] = -1  # late in one core's share of the rows, and early in the next one's
    with pytest.raises(InputError, match=r"row 199001: log\(x\)"):
        load({"x": x}, Columns(None, "some"), formula="~ log(x) + " + " + ".join(f"I(x + {n})" for n in range(15)))


def test_the_target_may_come_from_y_or_be_absent():
    assert load(FRAME, REGRESSION, y="z", formula="x").y_names == ("z",)
    assert load(FRAME, Columns(None, "some"), formula="~ x + log(z)").x_names == ("x", "log(z)")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ lgo(x)", "Did you mean 'log'"),
        ("y ~ factor(k)", r"Write C\(g\)"),
        ("y ~ ns(x, 3)", r"Write cr\("),
        ("y ~ odd name", "backticks"),
        ("y ~ x^2", r"I\(x\^2\)"),
        ("y ~ log(x - 5)", r"row \d+: log\(x - 5\) has no finite value where column 'x' is"),
        ("y ~ log(g)", "holds labels"),
        ("y ~ y + x", "both sides"),
        ("y = x", "not ="),
        ("log(y) = x + z", "not ="),
        ("y ~ x +", "Cannot read"),
        ("y ~", "Cannot read"),
        ("y ~ log(x", "Cannot read"),
        ("y ~ x ~ z", "--formula"),
        ("y ~ (1 | g)", "takes no group terms"),
        ("x + z", "one target|needs a target"),
        ("y ~ poly(k, 3)", "different values"),
        ("y ~ (x + z + k) ** 99", "terms"),
        ("y ~ " + " * ".join(f"log(z + {n})" for n in range(30)), "terms"),
        ("y ~ I(9 ** 9 ** 9 ** 9)", "no finite value"),
        ("y ~ I(" + "-" * 500 + "x)", "--formula"),
    ],
)
def test_a_bad_formula_says_why(formula, message):
    with pytest.raises(InputError, match=message):
        load(FRAME, REGRESSION, formula=formula)


@pytest.mark.parametrize(
    "factor",
    [
        "open({path!r}, 'w')",
        "I(open({path!r}, 'w'))",
        "{{__import__('pathlib').Path({path!r}).touch()}}",
        "np.savetxt({path!r}, x)",
        "x.to_csv({path!r})",
        "I((x).to_csv({path!r}))",
        "I([x for x in open({path!r}, 'w')])",
        "poly(x, degree=open({path!r}, 'w'))",
        "I(x[0])",
    ],
)
def test_a_formula_is_never_executed(factor, tmp_path):
    with pytest.raises(InputError):
        load(FRAME, REGRESSION, formula="y ~ " + factor.format(path=str(tmp_path / "made")))
    assert not list(tmp_path.iterdir())
