"""A table read in chunks gives what it gives in memory. The limits are lowered so that small files stream."""

import gzip
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayeszoo as bz
from bayeszoo.api.arguments.outcomes import check_same_outcomes
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data import limits
from bayeszoo.data.dataset import Dataset
from bayeszoo.data.read import blocks, delimited, parquet
from bayeszoo.data.streaming import stream, survey
from bayeszoo.inference.record import describe
from bayeszoo.models.core import catalogue

ROWS, HELD = 3000, 200


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "STREAM_CELLS", 1000)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2**15)
    monkeypatch.setattr(delimited, "LARGE_BYTES", 2**12)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 3000)
    monkeypatch.setattr(survey, "OPENING_CELLS", 0)
    monkeypatch.setattr(stream, "SAMPLE_ROWS", HELD)


@pytest.fixture
def frame():
    """Sorted, so that no chunk is like the whole, and far from the origin."""
    rng = np.random.default_rng(3)
    u, z = np.sort(rng.uniform(-1, 1, ROWS)), rng.normal(size=ROWS)
    group = np.array(["north", "east", "west"])[np.arange(ROWS) * 3 // ROWS]
    y = 1e6 + np.sin(3 * u) + 0.4 * z + (group == "west") + 0.1 * rng.normal(size=ROWS)
    pet, count = np.where(u < 0.8, "cat", "dog"), rng.poisson(3, ROWS)
    return pd.DataFrame({"x": 1e9 + 50 * u, "z": z, "group": group, "pet": pet, "count": count, "y": y})


@pytest.fixture
def path(frame, tmp_path):
    frame.to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


def both(model, table, **asked):
    streamed = problem_for(model, table, **asked, stream=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_BYTES", 2**30)
        held = problem_for(model, table, **asked)
    assert problem_for(model, table, **asked).data.digest() == held.data.digest()  # held, but read by blocks
    assert (len(streamed.data), held.data.whole) == (HELD, None)
    return streamed, held


def assert_same(streamed, held):
    ours, theirs = describe(streamed.reference), describe(held.reference)
    assert streamed.data.count == len(held.data)
    assert ours["log_evidence"] == pytest.approx(theirs["log_evidence"], abs=1e-7)
    assert list(ours["parameters"]) == list(theirs["parameters"])
    for name, found in ours["parameters"].items():
        assert found == pytest.approx(theirs["parameters"][name], rel=1e-8), name
    assert set(streamed.data.notes) - set(held.data.notes) == {streamed.data.whole.note(HELD)}
    assert set(held.data.notes) <= set(streamed.data.notes)
    assert streamed.data.warnings == held.data.warnings


def columns_for(model):
    target = {"real": "y", "binary": "pet", "category": "group", "count": "count", None: None}
    inputs = {"none": None, "one": "x", "some": "x,z", "any": "x,z,group"}
    return {"y": target[model.columns.target], "x": inputs[model.columns.inputs]}


STREAMING = [
    pytest.param(model, id=model.name, marks=pytest.mark.xdist_group(model.name))
    for model in catalogue.every_model()
    if model.columns.streams
]


def test_which_models_stream():
    assert {each.id for each in STREAMING} == {
        *("beta-bernoulli", "dirichlet-categorical", "gamma-poisson", "gaussian-mean", "gaussian-precision"),
        *("normal-gamma", "normal-wishart", "curve-fitting", "linear-regression"),
    }


@pytest.mark.parametrize("model", STREAMING)
def test_both_sides_are_of_every_row(model, path):
    streamed, held = both(model, path, **columns_for(model))
    assert_same(streamed, held)
    theta = held.reference.draw(np.random.default_rng(0), 3)
    expected, points = held.log_joint(theta), held.density.unconstrain(theta)
    # A stand-in is rounded like any x near 1e9: by 1e-7, in a spread of 30, and it counts for many rows.
    assert streamed.log_joint(theta) == pytest.approx(expected, abs=1e-3)
    assert streamed.density.terms(points)[:, :2].sum(axis=1) == pytest.approx(expected, abs=1e-3)
    ours, theirs = streamed.companion.ml(), held.companion.ml()
    for name, errors in theirs.standard_errors.items():
        assert ours.draws[name] == pytest.approx(theirs.draws[name], rel=1e-7)
        assert ours.standard_errors[name] == pytest.approx(errors, rel=1e-7)
    with pytest.raises(bz.InputError, match="needs every row"):
        streamed.companion.leave_one_out()


@pytest.mark.parametrize(
    ("model", "asked"),
    [
        ("curve-fitting", {"y": "y", "x": "x", "settings": {"degree": 12}}),
        ("curve-fitting", {"y": "y", "x": "count", "settings": {"degree": 0}}),
        ("curve-fitting", {"y": "count", "x": "z", "settings": {"degree": 5, "alpha": 0.3}}),
        ("linear-regression", {"formula": "z ~ 0 + group + log(count + 1):pet"}),
        ("linear-regression", {"formula": "y ~ z + C(count)"}),
        ("linear-regression", {"y": "count", "x": "z,pet", "settings": {"alpha": 2.5}}),
    ],
)
def test_settings_and_formulas(model, asked, path):
    assert_same(*both(model, path, **asked))


def _untidy(frame, path):
    frame.loc[700:1900, "z"] = np.nan  # whole chunks with no complete row
    frame.loc[[800, 2990], "group"] = "lost", 'two\n"lines"'
    frame["when"] = (pd.Timestamp("2024-01-01") - pd.to_timedelta(frame.index // 7, "D")).strftime("%d.%m.%Y")
    frame["late"] = frame["count"].where(frame.index > 400)
    frame["copy"] = 2 * frame["z"]
    text = frame.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    path.write_bytes(f"Survey of 2024\r\n\r\n{text}Source: the survey\r\n".encode())


def _gzipped(frame, path):
    path.write_bytes(gzip.compress(frame.to_csv(index=False).encode()))


def _parquet(frame, path):
    frame.astype({"pet": "category"}).to_parquet(path, row_group_size=700)


def _partitioned(frame, path):
    frame.loc[2500, "z"] = np.nan
    frame.to_parquet(path, partition_cols=["group"], index=False)


@pytest.mark.parametrize("write", [_untidy, _gzipped, _parquet, _partitioned])
def test_formats(write, frame, tmp_path):
    write(frame, tmp_path / "table")
    streamed, held = both("linear-regression", tmp_path / "table", y="y")
    assert "group[west]" in streamed.data.x_names
    if write is _untidy:  # collinear columns are told apart by the prior alone
        assert len(streamed.data.warnings) == 2
        assert streamed.data.warnings == held.data.warnings
        streamed, held = both("linear-regression", tmp_path / "table", y="y", x="z,group,when,late")
    assert_same(streamed, held)
    assert np.array_equal(streamed.data.x, held.data.x[streamed.data.kept[held.data.kept]])


def test_blank_lines_of_one_column_are_counted(tmp_path):
    (tmp_path / "one.csv").write_text("y\n" + "1.25\n\n\n2.5\n" * 20_000)
    streamed, held = both("normal-gamma", tmp_path / "one.csv")
    assert_same(streamed, held)
    assert "Dropped 40,000 of 80,000 rows" in streamed.data.notes[0]


def test_a_thousands_mark_is_noted_once(frame, path):
    frame.assign(y=frame["y"].map("{:,.3f}".format)).to_csv(path, index=False)
    assert_same(*both("normal-gamma", path, y="y"))


def test_the_sample_comes_from_all_along(path):
    places = np.flatnonzero(problem_for("normal-gamma", path, y="y", stream=True).data.kept)
    assert np.bincount(places * 4 // ROWS).min() > 30  # 50 are expected, with an sd of 6


@pytest.mark.parametrize("columns", [["x", "z", "y"], ["z", "group", "y"]])
@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("oops", r"row 2501 \(line 2502\), column 'z': 'oops' is not a number"),
        ("1,2", "line 2502: .* 4 cells"),
    ],
)
def test_a_late_fault_is_placed(columns, cell, message, frame, path):
    frame.loc[2500, "z"] = 123456.75
    path.write_text(frame[columns].to_csv(index=False).replace("123456.75", cell))
    with pytest.raises(bz.InputError, match=message):
        bz.reference("linear-regression", path, y="y")


def test_a_part_with_other_columns_is_named(frame, tmp_path):
    frame.to_parquet(tmp_path / "a.parquet")
    frame.drop(columns="z").to_parquet(tmp_path / "b.parquet")
    with pytest.raises(bz.InputError, match=r"row 1 of b\.parquet: from here the columns are"):
        bz.reference("linear-regression", tmp_path, y="y")


def test_what_needs_every_row_gets_them(path):
    assert len(problem_for("lasso", path, y="y", x="z", stream=True).data) == ROWS
    assert len(problem_for("linear-regression", path, formula="y ~ scale(z)", stream=True).data) == ROWS
    assert bz.build("normal-gamma", path, y="y")["x_data"].get_value().shape == (ROWS,)
    assert bz.compare("normal-gamma", data=path, y="y", folds=0).rows[0]["loo_is"] == "exact"


@pytest.mark.xdist_group("linear-regression")
def test_a_saved_run_needs_no_table(cli, frame, path, tmp_path):
    methods = "--method", "nuts,map,ml"
    fitted = cli(
        "fit", "linear-regression", path, "--y", "y", "--x", "x,z", *methods, "--out", "run", "--json", here=True
    )
    assert (fitted.code, fitted.json["n"]) == (0, ROWS)
    assert {fit["verdict"] for fit in fitted.json["fits"].values()} == {"agrees"}
    assert not any("broke down" in note for note in fitted.json["suitability"]["notes"])
    path.unlink()
    run, held = bz.load("run"), bz.fit("linear-regression", frame, y="y", x="x,z", method="exact")
    assert len(run.problem.data) == HELD
    pd.testing.assert_frame_equal(run.predict(frame[:5]), held.predict(frame[:5]), rtol=1e-10)
    ours, theirs = run.update(frame[:500]), held.update(frame[:500])
    assert ours.to_json()["n"] == ROWS + 500
    assert ours.reference.log_evidence == pytest.approx(theirs.reference.log_evidence, abs=1e-7)
    assert cli("report", "run").code == 0
    assert cli("report", "run", "--markdown").code == 0
    assert all("3,000 rows" in (tmp_path / "run" / name).read_text() for name in ("report.html", "report.md"))
    (scores,) = bz.compare(run).rows
    assert scores["log_evidence"] == pytest.approx(held.reference.log_evidence, abs=1e-7)
    assert (scores["n"], scores["loo"], scores["kfold"], scores["aic"]) == (ROWS, None, None, None)


@pytest.mark.xdist_group("normal-gamma")
def test_wrong_totals_are_caught_by_the_judge(path):
    from bayeszoo.api.runtime.execute import execute
    from bayeszoo.api.runtime.plan import plan_for

    problem = problem_for("normal-gamma", path, y="z", stream=True)
    whole = problem.data.whole
    wrong = replace(whole, totals=replace(whole.totals, sums=whole.totals.sums + 0.02 * ROWS))
    run = execute(problem.on(replace(problem.data, whole=wrong)), plan_for("nuts"))
    assert run.fits["nuts"].verdict == "disagrees"


@pytest.mark.xdist_group("gaussian-mean")
def test_a_likelihood_without_totals_is_refused(path):
    model = catalogue.find("gaussian-mean")

    def of_squares(data, **settings):
        return model.build(replace(data, y=data.y**2), **settings)

    with pytest.raises(bz.InputError, match="needs more of the rows than their totals"):
        bz.fit(replace(model, build=of_squares), path, y="z", method="map")


def test_totals_of_many_blocks_far_from_the_origin():
    small = np.random.default_rng(0).integers(-1000, 1000, (20_001, 4)).astype(float)
    totals = Dataset(small[:, :3] + 1e12, small[:, 3]).totals
    assert totals.root.T @ totals.root / 20_000 == pytest.approx(np.cov(small.T), rel=1e-10)
    assert totals.mean[3] == pytest.approx(small[:, 3].mean(), rel=1e-12)


@given(st.integers(0, 99), st.integers(1, 39), st.integers(1, 40), st.integers(0, 6))
def test_merging_keeps_every_sum_of_squares(seed, cut, distinct, degree):
    rng = np.random.default_rng(seed)
    data = Dataset(np.sort(rng.choice(rng.normal(size=distinct), 40))[:, None], rng.normal(size=40))
    first, second = (data.take(rows).summarised(False, degree) for rows in (slice(cut), slice(cut, None)))
    whole, w = first.merged(second), rng.normal(size=degree + 1)
    expected = np.sum((np.polyval(w[::-1], data.x[:, 0]) - data.y) ** 2)
    x, t = whole.points.T
    assert whole.weights @ (np.polyval(w[::-1], x) - t) ** 2 == pytest.approx(expected, rel=1e-8)
    assert np.sum((whole.totals.powers_about(0, 1) @ [*w, -1]) ** 2) == pytest.approx(expected, rel=1e-10)
    assert whole.totals.scatter == pytest.approx([40 * data.x.var(), 40 * data.y.var()], abs=1e-12)


@pytest.mark.parametrize(
    ("model", "target", "new"),
    [("linear-regression", "y", 1e6 + 0.25), ("dirichlet-categorical", "group", "east")],
)
def test_runs_that_differ_in_one_target_outside_the_sample_do_not_compare(frame, path, model, target, new):
    asked = {"y": target, "x": "z" if target == "y" else None, "stream": True}
    first = problem_for(model, path, **asked)
    frame.loc[7, target] = new
    frame.to_csv(path, index=False)
    other = problem_for(model, path, **asked)
    assert None not in (first.data.whole, other.data.whole)
    other = other.on(replace(first.data, whole=other.data.whole))  # the same sample
    check_same_outcomes({"one": first, "again": first})
    with pytest.raises(bz.InputError, match="different rows"):
        check_same_outcomes({"one": first, "other": other})


def test_runs_on_one_table_compare_whatever_their_inputs_and_samples(path, monkeypatch):
    first = problem_for("linear-regression", path, y="y", x="z", stream=True)
    monkeypatch.setattr(stream, "SAMPLE_ROWS", HELD // 2)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2**14)
    other = problem_for("linear-regression", path, y="y", x="x,z,group", stream=True)
    assert len(first.data) != len(other.data)
    check_same_outcomes({"few": first, "many": other})
    with pytest.raises(bz.InputError, match="different targets"):
        check_same_outcomes({"y": first, "z": problem_for("linear-regression", path, y="z", x="x", stream=True)})
