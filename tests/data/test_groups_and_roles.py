"""Group terms, offsets and columns with a role, from a table to a dataset and on to new rows."""

import json
import re
import time

import numpy as np
import pandas as pd
import pytest

from bayeszoo.data import limits
from bayeszoo.data.columns.new_rows import load_new_rows
from bayeszoo.data.core.encoding import Encoding
from bayeszoo.data.dataset import Columns
from bayeszoo.data.errors import InputError
from bayeszoo.data.load import load

REAL = Columns("real", "any", roles=("se", "offset", "weights"), groups=True)
SUCCESSES = Columns("binary", "any", roles=("trials", "offset", "weights"), groups=True)
COUNTS = Columns("count", "any", roles=("exposure", "offset", "weights"), groups=True)
TABLE = pd.DataFrame(
    {
        "y": [0, 1, 2, 3, 4, 2],
        "x": [1.0, 2, 4, 8, 16, 3],
        "n": [2, 3, 4, 5, 6, 7],
        "a": list("BABACC"),
        "b": [10, 2, 2, 2, 10, 10],
        "c": list("pqrpqr"),
    }
)


def grouped(right, table=TABLE):
    return load(table, REAL, formula=f"y ~ {right}")


def labels_of(grouping):
    return [grouping.levels[place] for place in grouping.index]


@pytest.mark.parametrize(
    ("right", "inputs", "terms"),
    [
        ("(1|a)", (), {"a": (("Intercept",), (1,))}),
        ("x + (x|a)", ("x",), {"a": (("Intercept", "x"), (2,))}),
        ("(0 + x | a) + x", ("x",), {"a": (("x",), (1,))}),
        ("(x - 1 | a)", (), {"a": (("x",), (1,))}),
        ("(x + n || a)", (), {"a": (("Intercept", "x", "n"), (1, 1, 1))}),
        ("(1|a) + x*n + (0 + x + n|a)", ("x", "n", "x:n"), {"a": (("Intercept", "x", "n"), (1, 2))}),
        ("(1|a) + (1|b)", (), {"a": (("Intercept",), (1,)), "b": (("Intercept",), (1,))}),
        ("(1|a/b)", (), {"a": (("Intercept",), (1,)), "a:b": (("Intercept",), (1,))}),
        ("(1|b:a) + (0+x|a:b)", (), {"b:a": (("Intercept", "x"), (1, 1))}),
        ("(c|a)", (), {"a": (("Intercept", "c[q]", "c[r]"), (3,))}),
        ("(0+c|C(a))", (), {"a": (("c[p]", "c[q]", "c[r]"), (3,))}),
        ("(log(x) + I(n^2)|a)", (), {"a": (("Intercept", "log(x)", "I(n ** 2)"), (3,))}),
        (". - c + (1|a) + offset(n)", ("x", "b"), {"a": (("Intercept",), (1,))}),
    ],
)
def test_a_formula_gives_the_terms_that_lme4_does(right, inputs, terms):
    data = grouped(right)
    assert data.x_names == inputs and data.intercept
    assert {each.name: (each.coefficients, each.blocks) for each in data.groups} == terms


def test_the_numbers_of_group_terms_and_offsets():
    data = grouped("0 + b + (log2(x) | a/b) + offset(log(n)) + offset(x^2) + (0 + I(c == 'q') | b)")
    outer, inner, own = data.groups
    assert not data.intercept and data.x[:, 0].tolist() == TABLE.b.tolist()  # a number there, and a label after |
    assert outer.levels == ("A", "B", "C") and labels_of(outer) == TABLE.a.tolist()
    assert inner.levels == ("A:2", "B:2", "B:10", "C:10") and own.levels == ("2", "10")
    assert labels_of(inner) == [f"{a}:{b}" for a, b in zip(TABLE.a, TABLE.b, strict=True)]
    np.testing.assert_allclose(inner.x, np.c_[np.ones(6), np.log2(TABLE.x)])
    assert own.x[:, 0].tolist() == [0, 1, 0, 0, 1, 0]
    np.testing.assert_allclose(data.roles["offset"], np.log(TABLE.n) + TABLE.x**2)


def test_labels_stay_as_they_were_written_and_never_share_a_name(tmp_path):
    (path := tmp_path / "t.csv").write_text("y,g,h,k\n1,1.1,a:b,c\n2,1.10,a,b:c\n3,,a,c\n4,1.1,a:b,c\n")
    data = grouped("(1|g) + (1|h:k)", path)
    assert data.groups[0].levels == ("1.1", "1.10") and "Dropped 1 of 4 rows" in data.notes[0]
    assert len(set(data.groups[1].levels)) == 2 and data.groups[1].index.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ (x|a) + (n|a)", "lets Intercept vary over a twice"),
        ("y ~ x + 1|a", "Cannot read '1|a'"),
        ("y ~ x - (1|a)", "as a term of its own"),
        ("y ~ x:(1|a)", "as a term of its own"),
        ("y ~ (1|a):(1|b)", "as a term of its own"),
        ("y ~ (|a)", "as a term of its own"),
        ("y ~ 2*offset(x)", "like offset(log(t))"),
        ("y ~ (0|a)", "has no coefficient"),
        ("y ~ (1|log(x))", "cannot make groups of log(x)"),
        ("y ~ (1|aa)", "Unknown column 'aa'"),
        ("y ~ (1|y)", "on both sides"),
        ("y ~ offset(log(x - 1))", "row 1: offset(log(x - 1)) has no finite value"),
        ("y ~ (c*x*n|a)", "12 coefficients vary over a, and the limit is 8"),
        ("y | trials(n) ~ x", "--trials"),
        ("cbind(y, n) ~ x", "--trials"),
    ],
)
def test_a_formula_that_cannot_be_meant_is_refused(formula, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(TABLE, REAL, formula=formula)


def test_a_group_with_one_level_is_refused_with_its_place():
    with pytest.raises(InputError, match=r"row 2.*column 'a'.*the one group 'A'"):
        grouped("x + (1|a)", TABLE.assign(x=np.where(TABLE.a == "A", 1, np.nan)))


def test_new_rows_keep_the_fitted_levels_and_add_their_own():
    data = grouped("(x|a/b)")
    encoding = Encoding.from_json(json.loads(json.dumps(data.encoding.to_json())))
    assert encoding == data.encoding
    new = load_new_rows(encoding, {"x": [1, 2, 3, 4, None, 6], "a": [*"ZCZA", "Y", None], "b": [2, 10, 2, 10, 2, 2]})
    outer, inner = new.groups
    assert outer.levels == ("A", "B", "C", "Z", "(new)") and outer.index.tolist() == [3, 2, 3, 0, 4]
    assert inner.levels[:4] == data.groups[1].levels and labels_of(inner) == ["Z:2", "C:10", "Z:2", "A:10", "(new):2"]
    said = " ".join(new.notes)
    assert "1 level of 'a' was not fitted" in said and "2 levels of 'a:b'" in said and "'a' is empty in 1 row" in said
    bare = load_new_rows(encoding, {"x": [1, 2]})
    assert [each.index.tolist() for each in bare.groups] == [[3, 3], [4, 4]] and "no column 'a'" in bare.notes[0]


@pytest.mark.parametrize("seed", range(5))
def test_rows_that_are_joined_or_taken_keep_their_groups(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({name: rng.integers(0, 12, 40) for name in ("y", "x", "a", "b")})
    first = grouped("(x|a:b) + offset(x)", table[:20])
    both = first.joined(load_new_rows(first.encoding, table[20:], outcome="required"))
    some = both.take(rows := rng.permutation(40)[:9])
    assert labels_of(some.groups[0]) == [f"{table.a[row]}:{table.b[row]}" for row in rows]
    assert some.groups[0].x[:, 1].tolist() == some.roles["offset"].tolist() == table.x[rows].tolist()
    assert both.encoding.groups[0].names == both.groups[0].levels


def test_the_digest_sees_groups_and_roles():
    found = [grouped(right) for right in ("1", "(1|a)", "(1|b)", "(x|a)", "(x||a)", "offset(n)")]
    found.append(load(TABLE, REAL, formula="y ~ 1", roles={"se": "n"}))
    assert len({data.digest() for data in found}) == len(found)


def test_a_role_is_no_default_input_and_trials_make_the_target_a_count():
    data = load(TABLE[["y", "x", "n"]], SUCCESSES, y="y", roles={"trials": "n"})
    assert data.x_names == ("x",) and data.labels == () and SUCCESSES.target_of(data) == "count"
    assert data.y.tolist() == TABLE.y.tolist() and data.roles["trials"].tolist() == TABLE.n.tolist()
    both = load(TABLE, SUCCESSES, formula="y ~ C(n)", roles={"trials": "n"})
    assert both.x[:, 0].tolist() == [0, 1, 0, 0, 0, 0] and both.roles["trials"].tolist() == TABLE.n.tolist()
    by_value = load(TABLE[["y", "x"]], SUCCESSES, y="y", roles={"trials": TABLE.n.to_numpy()})
    assert by_value.digest() == data.digest()


@pytest.mark.parametrize(
    ("columns", "role", "value"), [(SUCCESSES, "trials", 1), (COUNTS, "exposure", 1), (REAL, "se", 0)]
)
def test_rows_to_predict_need_no_role(columns, role, value):
    encoding = load(TABLE, columns, formula="y ~ x", roles={role: "n", "weights": "b"}).encoding
    bare, full = load_new_rows(encoding, TABLE[["x", "y"]]), load_new_rows(encoding, TABLE)
    assert bare.roles[role].tolist() == [value] * 6 and f"--{role} is taken as {value}" in bare.notes[-1]
    assert bare.y is None and full.y is not None and {*full.roles} == {role} and full.roles[role][0] == 2


@pytest.mark.parametrize(
    ("columns", "role", "cell", "message"),
    [
        (SUCCESSES, "trials", 2, "column 'y': 3 successes are more than the 2 trials in column 'n'"),
        (SUCCESSES, "trials", -1, "column 'n': -1 is not a number of trials"),
        (SUCCESSES, "trials", 4.5, "column 'n': 4.5 is not a number of trials"),
        (COUNTS, "exposure", -2, "column 'n': -2 is not an exposure"),
        (COUNTS, "exposure", 0, "column 'n': 0 is not an exposure"),
        (REAL, "se", -0.5, "column 'n': -0.5 is not a standard error"),
        (REAL, "se", 0, "column 'n': 0 is not a standard error"),
        (REAL, "weights", -1, "column 'n': -1 is not a weight"),
    ],
)
def test_a_bad_amount_is_refused_with_its_row_and_column(columns, role, cell, message):
    table = TABLE.assign(n=[2, 3, 4, cell, 6, 7])
    with pytest.raises(InputError, match=f"row 4.*{message}"):
        load(table, columns, formula="y ~ x", roles={role: "n"})
    with pytest.raises(InputError, match=f"row 4.*{message}"):
        load_new_rows(load(TABLE, columns, formula="y ~ x", roles={role: "n"}).encoding, table, outcome="required")


def test_as_many_groups_as_the_limit_are_read_quickly_and_more_are_refused():
    ids = np.arange(3 * limits.MAX_GROUPS) % limits.MAX_GROUPS
    began = time.process_time()
    (grouping,) = grouped("(1|g)", {"y": ids % 7, "g": ids}).groups
    assert time.process_time() - began < 15 and (grouping.index == ids).all()  # a quadratic step would take hours
    with pytest.raises(InputError, match="makes 300,000 groups, and the limit is 100,000"):
        grouped("(1|g:h)", {"y": ids % 7, "g": ids % 1000, "h": np.arange(len(ids)) // 1000})


def test_age_bands_are_labels_but_a_detection_limit_among_numbers_is_still_an_error():
    assert grouped("age", {"y": range(4), "age": ["<25", "25-29", "30-35", ">35"]}).x.shape == (4, 3)
    with pytest.raises(InputError, match="'<25' is not a number"):
        grouped("age", {"y": range(4), "age": ["<25", "25-29", "31", "40"]})
