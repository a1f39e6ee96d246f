import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayeszoo as bz
from bayeszoo.inference.answers.columns import TableColumns
from bayeszoo.inference.answers.effects import QUICK, Effects
from bayeszoo.inference.predict.predictive import predictor
from bayeszoo.reports.plots.effects import effects_plate, figure

pytestmark = pytest.mark.usefixtures("no_report")
RNG = np.random.default_rng(5)
N = 60
TABLE = pd.DataFrame({"x": RNG.uniform(1, 9, N), "z": RNG.normal(size=N), "g": RNG.choice(["a", "b", "c"], N)})
TABLE["y"] = 2 * np.log(TABLE.x) * (TABLE.g == "b") + TABLE.z + RNG.normal(size=N)
TABLE["won"] = np.where(RNG.random(N) < special.expit(TABLE.x - 5 + 2 * TABLE.z), "yes", "no")
ERROR = 4 / 4000**0.5  # of a mean of the draws, in sds


def without_columns(run):
    """As the first release saved it."""
    return replace(run, problem=replace(run.problem, data=replace(run.problem.data, columns={})))


def test_an_interaction_has_the_students_t_of_the_average_row():
    def design(rows):
        log, b, c = np.log(rows.x), rows.g == "b", rows.g == "c"
        return np.column_stack([np.ones(N), log, b, c, rows.z, log * b, log * c])

    phi = design(TABLE)
    precision = phi.T @ phi + 0.2 * np.eye(7)
    mean = np.linalg.solve(precision, phi.T @ TABLE.y)
    a, b = 2 + N / 2, 3 + (TABLE.y @ TABLE.y - mean @ precision @ mean) / 2
    run = bz.fit("linear-regression", TABLE, formula="y ~ log(x) * g + z", a0=2, b0=3, m0=0, alpha=0.2, method="exact")

    for names in (["x"], ["g"], ["x", "g"], ["g", "z"]):
        found = run.effects(*names, interval=0.8)
        assert list(found) == [*names, "mean", "sd", "q10", "q90"]
        for row in found.to_dict("records"):
            average = design(TABLE.assign(**{name: row[name] for name in names})).mean(axis=0)
            law = stats.t(2 * a, average @ mean, np.sqrt(b / a * average @ np.linalg.solve(precision, average)))
            assert [row["mean"], row["sd"]] == pytest.approx([law.mean(), law.std()], abs=ERROR * law.std())
            assert [row["q10"], row["q90"]] == pytest.approx(law.ppf([0.1, 0.9]), abs=2 * ERROR * law.std())
    assert run.effects("x")["x"].agg(["min", "max"]).tolist() == pytest.approx([TABLE.x.min(), TABLE.x.max()])


def test_a_probability_is_the_average_of_the_rows_own_and_not_that_of_the_average_row():
    run = bz.fit("logistic-regression", TABLE, formula="won ~ x + z", method="exact")
    found = run.effects("x")[::5]
    expected = [run.predict(TABLE.assign(x=x))["probability"].mean() for x in found.x]
    assert (np.abs(found["mean"] - expected) < ERROR * found["sd"]).all()
    assert "probability that won is yes" in found.attrs["notes"][0]


def test_rows_that_stand_for_all_give_the_same_average():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(3000, 3)), columns=[*"abc"])
    table["y"] = rng.random(3000) < special.expit(table.a + 2 * table.b - table.c)
    run = bz.fit("logistic-regression", table, y="y", method="exact")
    quick = Effects(predictor(run.problem, {}), QUICK).of("a")
    assert "evenly spread sample" in quick.notes[-1]
    w = run.reference.quantities["w"].law.mean
    expected = [special.expit(w[0] + w[1] * a + w[2] * table.b + w[3] * table.c).mean() for a in quick.along.numbers]
    assert quick.mean[0, 0] == pytest.approx(expected, abs=0.004)


def test_a_report_averages_a_random_sample_of_a_large_table_and_says_so():
    rng, count = np.random.default_rng(2), 3 * QUICK.rows
    table = pd.DataFrame({"a": rng.normal(size=count), "b": np.linspace(0, 1, count), "w": 1})
    table.loc[table.b > 0.5, "w"] = 3  # sorted, and weighted by place, so that no first rows could stand for all
    table["y"] = table.a + 4 * table.b + rng.normal(size=count)
    run = bz.fit("linear-regression", table, formula="y ~ a + b", weights="w", method="exact")
    source, w = predictor(run.problem, {}), run.reference.quantities["w"].law.mean
    quick, whole = (Effects(source, effort).of("a") for effort in (QUICK, replace(QUICK, rows=None)))
    expected = w[0] + w[1] * quick.along.numbers + w[2] * np.average(table.b, weights=table.w)
    assert quick.mean[0, 0] == pytest.approx(expected, abs=4 * w[2] * table.b.std() / QUICK.rows**0.5)
    assert "random sample of 20,000 rows" in effects_plate([quick]).caption
    assert "sample" not in effects_plate([whole]).caption


@pytest.mark.parametrize("model", ["gp-regression", "gp-sparse"])
def test_a_process_is_averaged_with_the_covariance_of_its_values(model):
    rows, x = TABLE[:25], TABLE[["x", "z"]][:25].to_numpy()
    more = {"points": x.tolist()} if model == "gp-sparse" else {}
    run = bz.fit(model, rows, y="y", x="x,z", amplitude=2, lengthscale=1.5, beta=3, offset=0, method="exact", **more)

    def kernel(left, right):
        return 4 * np.exp(-((left[:, None] - right) ** 2).sum(axis=2) / 4.5)

    inverse = np.linalg.inv(kernel(x, x) + np.eye(25) / 3)
    for row in run.effects("x")[::4].to_dict("records"):
        new = np.column_stack([np.full(25, row["x"]), rows.z])
        cross = kernel(new, x).mean(axis=0)
        sd = np.sqrt(kernel(new, new).mean() - cross @ inverse @ cross)
        assert [row["mean"], row["sd"]] == pytest.approx([cross @ inverse @ rows.y, sd], abs=ERROR * sd)


@pytest.mark.parametrize(
    "terms",
    ["log(x) * g", "poly(x, 3) + 0 + g", "scale(x) + C(g, base='b')", "I(1 / (x + 2)) + g", "sqrt(x) + sqrt(x):g + g"],
)
def test_a_run_that_kept_only_its_inputs_gives_back_its_columns(terms):
    run = without_columns(bz.fit("linear-regression", TABLE, formula=f"y ~ {terms}", method="exact"))
    values = TableColumns(run.problem.data).values
    assert values["x"] == pytest.approx(TABLE.x.to_numpy(), rel=1e-12)
    assert [["a", "b", "c"][int(code)] for code in values["g"]] == TABLE.g.tolist()


def test_a_column_that_no_input_gives_back_is_saved_and_an_older_run_says_so(tmp_path):
    run = bz.fit("linear-regression", TABLE, formula="y ~ I(z ** 2) + x", method="exact")
    pd.testing.assert_frame_equal(bz.load(run.save(tmp_path / "run")).effects("z"), run.effects("z"))
    with pytest.raises(bz.InputError, match=r"'z' cannot be worked out\. Fit it again"):
        without_columns(run).effects("z")
    with pytest.warns(bz.BayeszooWarning, match="'z' cannot be worked out"):
        assert set(without_columns(run).effects()["column"]) == {"x"}


def test_a_saved_run_of_the_first_format_has_a_table_json_and_a_plot(cli):
    shutil.copytree(Path(__file__).parents[1] / "saved_runs" / "format-1", "run")
    rows = cli("effects", "run", "size", "--by", "kind", "--json").json
    predicted = bz.load("run").predict(pd.DataFrame(rows))
    assert [row["mean"] for row in rows] == pytest.approx(predicted["f_mean"], abs=ERROR * predicted["f_sd"].max())
    shown = cli("effects", "run", "--method", "nuts", "--out", "effects.svg")
    assert "by size" in shown.out and "house" in shown.out and "<svg" in Path("effects.svg").read_text(encoding="utf-8")
    assert "Did you mean 'size'?" in cli("effects", "run", "siz").err
    assert "second column" in cli("effects", "run", "size", "--by", "size").err


def test_dates_stay_dates_and_each_target_has_its_rows():
    table = TABLE.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(3 * np.arange(N), "D"), up=3.0 * np.arange(N))
    found = bz.fit("basis-regression", table, y=["up", "y"], x="day", basis="linear", beta=1, method="exact").effects(
        "day"
    )
    assert found["day"].agg(["min", "max"]).tolist() == table.day.agg(["min", "max"]).tolist()
    up = found[found.outcome == "up"]
    assert up["mean"].to_numpy() == pytest.approx((up.day - table.day[0]).dt.days.to_numpy(), abs=0.05)


def test_a_model_with_no_inputs_is_pointed_to_ask():
    with pytest.raises(bz.InputError, match="use ask"):
        bz.fit("beta-bernoulli", method="exact").effects()


@pytest.mark.parametrize("count", [3, 10])
def test_a_plot_claims_intervals_only_if_it_draws_them_and_no_two_curves_look_alike(count):
    run = bz.fit(
        "linear-regression",
        TABLE.assign(z=np.arange(N), g=np.resize([*"ABCDEFGHIJ"[:count]], N)),
        formula="y ~ z + g",
        method="exact",
    )
    whole = figure([Effects(predictor(run.problem, {})).of("z", "g", 0.9)])
    (axes,) = whole.axes
    assert ("with 90% intervals" in whole.get_suptitle()) == bool(axes.collections) == (count == 3)
    assert len({(line.get_color(), line.get_linestyle()) for line in axes.lines}) == count
