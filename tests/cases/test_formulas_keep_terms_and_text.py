"""No term of a formula vanishes, and what the user typed or stored as a label stays as it is."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayeszoo as bz
from bayeszoo.data import limits
from bayeszoo.data.columns.new_rows import load_new_rows
from bayeszoo.data.dataset import Columns
from bayeszoo.data.load import load

REGRESSION = Columns("real", "any", several_targets=True)
_rng = np.random.default_rng(5)
FRAME = pd.DataFrame(_rng.uniform(1, 9, (30, 4)), columns=["y", "x", "z", "lot area"]).assign(g=list("abc") * 10)
IDS = [1234567890123456789, 1234567890123456790, 1234567890123456791]


@pytest.mark.parametrize(
    ("formula", "advice"),
    [
        ("y - z ~ x", "I(y - z)"),
        ("y - `lot area` ~ x", "I(y - `lot area`)"),
        ("log(y) - log(z) ~ x", "I(log(y) - log(z))"),
        ("y - 1 ~ x", "I(y - 1)"),
        ("y + 1 ~ x", "I(y + 1)"),
        ("y * y ~ x", "I(y * y)"),
        ("log(y)^2 ~ x", "I(log(y)^2)"),
        ("y ~ log(x) + log(x)^2", "I(log(x)^2)"),
        ("y ~ (x)^2", "I(x^2)"),
        ("y ~ (x - 5)^2", "I((x - 5)^2)"),
        ("y ~ sqrt(x)**3", "I(sqrt(x)^3)"),
        ("y ~ . + center(x)^2", "I(center(x)^2)"),
        ("y ~ x*x", "I(x^2)"),
        ("y ~ x + x:x", "I(x^2)"),
        ("y ~ x/(x + z)", "I(x / (x + z))"),
        ("y ~ x:z:x", "I(x^2)"),
        ("y ~ x * (z + x)", "I(x^2)"),
        ("y ~ log(x):log( x )", "I(log(x)^2)"),
        ("y ~ x - z", "I(... - z)"),
        ("y ~ x - 2", "I(... - 2)"),
        ("y ~ z + (-x)", "I(... - x)"),
    ],
)
def test_arithmetic_that_would_vanish_is_refused_with_what_to_write(formula, advice):
    with pytest.raises(bz.InputError) as refusal:
        load(FRAME, REGRESSION, formula=formula)
    assert advice in str(refusal.value)


@pytest.mark.parametrize(
    ("formula", "inputs"),
    [
        ("y ~ x * z - x:z", {"x", "z"}),
        ("y ~ (x + z)^2", {"x", "z", "x:z"}),
        ("y ~ x * . - g - x:g - `lot area` - x:`lot area`", {"x", "z", "x:z"}),
        ("y ~ (. - g - z - `lot area`)^2", {"x"}),
        ("y + z ~ -1 + x", {"x"}),
    ],
)
def test_operators_on_terms_keep_their_meaning(formula, inputs):
    assert set(load(FRAME, REGRESSION, formula=formula).x_names) == inputs


def test_a_change_is_fitted_as_the_refusal_advises(cli):
    table = pd.DataFrame({"dose": range(1, 7), "before": [50, 62, 71, 80, 93, 101]})
    table.assign(after=[49, 60.2, 67.9, 76.1, 88, 94.9]).to_csv("change.csv", index=False)
    words = ["fit", "linear-regression", "change.csv", "--method", "exact", "--json", "--formula"]
    refused = cli(*words, "after - before ~ dose")
    assert refused.code == 2 and "I(after - before)" in refused.err
    slope = cli(*words, "I(after - before) ~ dose").json["reference"]["parameters"]["w[dose]"]
    assert slope["mean"] == pytest.approx(-1.0257, abs=1e-4)


@given(st.lists(st.sampled_from([*'v1^~.+-*(){}`\\":|é', "v0", "**2"]), min_size=1, max_size=5).map("".join))
def test_a_quoted_label_is_kept_as_typed(text):
    label = f"k{text}k" if len(text) % 2 else f"v1{text}k"
    table = FRAME.assign(g=["a", label, "zz"] * 10)
    data = load(table, REGRESSION, formula=f"y ~ I(g == '{label}')")
    assert data.x_names == (f"I(g == '{label}')",)
    np.testing.assert_array_equal(data.x[:, 0], table.g == label)
    assert load(table, REGRESSION, formula=f"y ~ C(g, base='{label}')").x_names == ("g[a]", "g[zz]")


@pytest.mark.parametrize("label", ["v1", "m^2", "a~b", "a . b"])
def test_a_label_that_looks_like_syntax_is_a_label(label):
    table = FRAME.assign(g=["other", label] * 15)
    assert load(table, REGRESSION, formula=f"y ~ I(g == '{label}')").x_names == (f"I(g == '{label}')",)
    assert load(table, REGRESSION, formula=f"y ~ C(g, base='{label}')").x_names == ("g[other]",)


def test_a_typed_label_that_fits_two_is_refused():
    with pytest.raises(bz.InputError, match="Unknown label"):
        load(FRAME.assign(g=["AA", "Aa", "b"] * 10), REGRESSION, formula="y ~ C(g, base='aa')")


def test_categories_are_named_as_typed():
    run = bz.fit("dirichlet-categorical", {"v": ["1.1", "1.10", "1.10"]}, categories="1.1,1.10", method="exact")
    assert run.truth["parameters"]["mu[1.10]"]["mean"] == pytest.approx(3 / 5)


@pytest.mark.parametrize(
    ("formula", "baselines"),
    [("y ~ g", ["a"]), ("y ~ C(g, base='c') * x", ["c"]), ("y ~ x + x:g", ["a"]), ("y ~ 0 + g", []), ("y ~ x:g", [])],
)
def test_the_baseline_is_stated_where_there_is_one(formula, baselines):
    notes = load(FRAME, REGRESSION, formula=formula).notes
    assert notes == tuple(f"Column 'g' is a category, with {label!r} as its baseline." for label in baselines)


def _stored(table, form, folder, monkeypatch):
    if form in ("int64", "Int64", "object", "category"):
        return table.astype({"id": form})
    if form == "parquet":
        table.to_parquet(path := folder / "table.parquet")
        return path
    if form == "streamed csv":
        monkeypatch.setattr(limits, "STREAM_CELLS", 1000)
    table.to_csv(path := folder / "table.csv", index=False)
    return path


@pytest.mark.parametrize(
    ("labels", "form"),
    [
        *((IDS, form) for form in ("int64", "Int64", "object", "category", "parquet", "csv", "streamed csv")),
        *((["007", "1.1", "1.10"], form) for form in ("csv", "streamed csv")),
    ],
)
def test_labels_that_one_double_would_hold_stay_apart(labels, form, tmp_path, monkeypatch):
    table = pd.DataFrame({"id": labels * 8000, "y": np.tile([0, 10, 30], 8000) + _rng.normal(0, 0.01, 24000)})
    source = _stored(table, form, tmp_path, monkeypatch)
    run = bz.fit("linear-regression", source, formula="y ~ 0 + C(id)", method="exact")
    means = {name: each["mean"] for name, each in run.truth["parameters"].items() if name != "precision"}
    assert means == pytest.approx({f"w[id[{a}]]": b for a, b in zip(labels, [0, 10, 30], strict=True)}, abs=0.01)
    np.testing.assert_allclose(run.predict(source)["mean"], table.y, atol=0.1)


def test_a_long_id_that_was_not_fitted_is_not_taken_for_its_neighbour():
    run = bz.fit("linear-regression", FRAME.assign(id=[str(IDS[0]), "5"] * 15), formula="y ~ C(id)", method="exact")
    with pytest.raises(bz.InputError, match=f"Unknown category '{IDS[1]}'"):
        run.predict({"id": [str(IDS[1])]})


def test_long_ids_that_have_lost_their_digits_are_named():
    table = FRAME.assign(id=np.array([IDS[0], 5] * 15, dtype=float))
    data = load(table, REGRESSION, formula="y ~ C(id)")
    assert "may have merged" in data.warnings[0]
    assert load_new_rows(data.encoding, {"id": [IDS[0], 5]}).x.tolist() == [[1], [0]]
    with pytest.raises(bz.InputError, match="loses its last digits"):
        load(FRAME.assign(id=IDS * 10), REGRESSION, formula=f"y ~ I(id == {IDS[0]})")


def test_long_whole_numbers_are_still_numbers():
    times = 1_700_000_000_000_000_000 + 10**15 * np.arange(30)
    np.testing.assert_array_equal(load(FRAME.assign(x=times), REGRESSION, y="y", x="x").x[:, 0], times.astype(float))
