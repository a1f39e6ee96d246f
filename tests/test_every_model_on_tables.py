"""What every model must do with a user's table. Only the analytic side runs, so nothing is compiled."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from examples import each_model
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import bayeszoo as bz
from bayeszoo.analytic.core.companion import CouplesRows, LeavesOneOut, ModelsInputs, Predicts, Sequential
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data.columns.new_rows import load_new_rows
from bayeszoo.inference.compare.scoring import Scorer
from bayeszoo.inference.estimate import Estimate, as_chains
from bayeszoo.inference.fit import Fit
from bayeszoo.inference.predict.held_out import ConditionsOnOthers
from bayeszoo.inference.predict.predictive import best_sample, predictor
from bayeszoo.inference.suitability import suitability
from bayeszoo.models.core import catalogue

MODELS = {model.name: model for model in catalogue.every_model()}
ROWS = 16
models_where = partial(each_model, group="tables-")


def outcome_kind(model):
    return "real" if model.columns.target == "any" else model.columns.target or model.columns.input_kind


def has_real_inputs(model):
    return model.columns.inputs != "none" and model.columns.input_kind == "real"


def has_posterior(model):
    return model.grade != "none"


def table_for(name, rows=ROWS, seed=0):
    """Inputs a and b and a target t, as far as the model takes them, and a sequence's year.

    Inputs stay exact when 1e9 is added.
    """
    columns, rng = MODELS[name].columns, np.random.default_rng(seed)
    side = np.arange(rows) % 2
    a, b = (np.round(64 * values) / 64 for values in (rng.normal(5 * side, 1), rng.normal(3, 2, rows)))
    f = np.sin(a / 2) + (0 if columns.inputs == "one" else 0.2 * b)
    if columns.input_kind == "binary":
        a, b = side, (rng.random(rows) < 0.2 + 0.6 * side).astype(int)
    targets = {
        "real": 3 + f + rng.normal(0, 0.3, rows),
        "binary": side ^ (np.arange(rows) % 7 == 6),
        "count": rng.poisson(4, rows),
        "category": np.array(["ash", "elm", "oak"])[np.arange(rows) % 3],
    }
    table = {"none": {}, "one": {"a": a}}.get(columns.inputs, {"a": a, "b": b})
    table |= {"t": targets[outcome_kind(MODELS[name])]} if columns.target else {}
    return pd.DataFrame(table | ({"year": 2000 + np.arange(rows)} if columns.sequence else {}))


def switches(name):
    """Those of the example, which may be what gives the model a reference."""
    return {key: value for key, value in MODELS[name].example.settings.items() if isinstance(value, bool)}


def fitted(name, table):
    return bz.fit(name, table, y="t" if MODELS[name].columns.target else None, method="exact", **switches(name))


@cache
def run_of(name, seed=0):
    return fitted(name, table_for(name, seed=seed))


def outcome_column(name):
    return "t" if MODELS[name].columns.target else "a"


def assert_same_fit_in_other_units(name, x_scale, y_scale, x_shift, seed=0):
    model, table, run = MODELS[name], table_for(name, seed=seed), run_of(name, seed)
    moved, log_scale, of_inputs = table.copy(), 0.0, np.log(x_scale) * hasattr(model.companion, "log_inputs")
    if has_real_inputs(model):
        moved["a"] = table["a"] * x_scale + x_shift
        log_scale += np.log(x_scale) * (model.columns.target is None)
    if model.columns.target and outcome_kind(model) == "real":
        moved["t"] = table["t"] * y_scale
        log_scale += np.log(y_scale)
    other = fitted(name, moved)
    # Monte Carlo error, where there are draws: a wrong unit would move a log density by far more.
    simulated = run.reference.grade == "simulated" or predictor(run.problem, {}).sample is not None
    if run.reference.log_evidence is not None:
        error = np.hypot(run.reference.log_evidence_error, other.reference.log_evidence_error)
        expected = run.reference.log_evidence - ROWS * (log_scale + of_inputs)
        assert other.reference.log_evidence == pytest.approx(expected, abs=1e-3 + 5 * error)
    before, after = (predictor(each.problem, {}).log_density(each.problem.data) for each in (run, other))
    np.testing.assert_allclose(after + log_scale, before, atol=0.1 if simulated else 1e-3)


has_units = models_where(lambda m: has_posterior(m) and (has_real_inputs(m) or outcome_kind(m) == "real"))
powers = st.integers(-6, 6).map(lambda power: 10.0**power)


@has_units
@pytest.mark.parametrize(("x_scale", "y_scale", "x_shift"), [(1e3, 1e6, 0.0), (1.0, 1.0, 1e9)], ids=["unit", "origin"])
def test_a_change_of_units_changes_only_the_units(name, x_scale, y_scale, x_shift):
    assert_same_fit_in_other_units(name, x_scale, y_scale, x_shift)


@pytest.mark.full
@has_units
@settings(max_examples=6, phases=[Phase.generate])
@given(x_scale=powers, y_scale=powers, sds=st.integers(-(10**6), 10**6), seed=st.integers(1, 3))
def test_a_change_of_units_on_any_table(name, x_scale, y_scale, sds, seed):
    assert_same_fit_in_other_units(name, x_scale, y_scale, sds * x_scale, seed)


@pytest.mark.parametrize("fault", ["constant outcome", "constant input", "one row", "header alone"])
@models_where()
def test_a_table_where_nothing_varies_gets_a_finite_answer_or_one_line(name, fault, tmp_path):
    table, column = table_for(name, rows=8), "b" if fault == "constant input" else outcome_column(name)
    if fault == "constant input" and column not in table:
        column = "a"
    if column not in table:
        return
    table = {"one row": table[:1], "header alone": table[:0]}.get(fault, table.assign(**{column: table[column][1]}))
    table.to_csv(tmp_path / "table.csv", index=False)
    try:
        run = fitted(name, tmp_path / "table.csv")
    except bz.InputError as error:
        assert "\n" not in str(error)
        assert repr(column) in str(error) or ("constant" not in fault and "row" in str(error))
        return
    assert fault != "header alone"
    assert not [note for note in run.suitability["notes"] if "broke down" in note]
    if run.reference.grade != "none":
        assert np.isfinite(run.reference.log_evidence or 0)
        assert all(row[key] is not None for row in run.truth["parameters"].values() for key in ("q05", "q95"))
        # A mean or an sd may not exist on so little data, but every other column must.
        predicted = run.predict(table).drop(columns=["mean", "sd", "f_mean", "f_sd"], errors="ignore")
        assert np.isfinite(predicted.to_numpy(float)).all()


@models_where(has_posterior)
def test_predictions_match_columns_by_name_and_give_one_answer_a_row(name):
    run, new = run_of(name), table_for(name, rows=18, seed=5)
    whole = run.predict(new)
    assert len(whole) == 18 and np.isfinite(whole.to_numpy(float)).all()
    if "a" in new:
        assert len(whole.round(9).drop_duplicates()) > 1
    # States and responsibilities are the columns that go by the table's own targets.
    alone = [column for column in whole if not column.startswith(("state", "responsibility")) or "t" not in new]
    shuffled = new[new.columns[::-1]].assign(extra="words")
    for rows in ([17], list(range(17, 1, -1))):  # one row, and as many as were fitted
        same = alone if MODELS[name].columns.sequence else whole.columns
        pd.testing.assert_frame_equal(run.predict(shuffled.iloc[rows])[same], whole.iloc[rows][same], rtol=1e-6)
    if "t" in new and new.shape[1] > 1:
        pd.testing.assert_frame_equal(run.predict(new.drop(columns="t"))[alone], whole[alone])


@models_where(has_posterior)
def test_a_saved_run_predicts_and_reports_the_same(name, tmp_path, no_report):
    run, new = run_of(name), table_for(name, rows=5, seed=6)
    loaded = bz.load(run.save(tmp_path / "run"))
    assert loaded.to_json() == run.to_json()
    pd.testing.assert_frame_equal(loaded.predict(new), run.predict(new))
    assert not [note for note in run.suitability["notes"] if "broke down" in note]
    assert len(run.suitability["checks"]) >= 3


@models_where(lambda model: outcome_kind(model) in ("binary", "count"))
def test_a_fraction_among_whole_numbers_is_refused_with_its_place(name):
    table, column = table_for(name).astype(float), outcome_column(name)
    table.loc[4, column] = 0.9
    with pytest.raises(bz.InputError, match=rf"(?s)(?=.*'{column}')(?=.*row \d)(?=.*0\.9)"):
        fitted(name, table)


@pytest.mark.parametrize("labels", [(1, 2), ("no", "yes")])
@models_where(lambda model: outcome_kind(model) == "binary")
def test_other_labels_are_mapped_aloud(name, labels):
    table, column = table_for(name), outcome_column(name)
    y = "t" if "t" in table else None
    data = problem_for(name, table.assign(**{column: np.array(labels)[table[column]]}), y=y).data
    assert data.digest() == problem_for(name, table, y=y).data.digest()
    assert any(repr(column) in note and str(labels[1]) in note for note in data.notes)


@models_where(lambda model: model.columns.sequence)
def test_a_missing_target_is_a_gap_whatever_the_order_of_the_rows(name):
    table = table_for(name)
    in_place, skipped = fitted(name, table.assign(t=table["t"].mask(table.index == 3))), table.drop(index=3)[::-1]
    assert in_place.problem.data.roles["step"].tolist() == [0, 1, 2, *range(4, ROWS)]
    assert not any("Dropped" in note for note in in_place.problem.data.notes)
    theta, other = best_sample(in_place.problem, {}, 5).draws, problem_for(name, skipped, y="t")
    closed_up = problem_for(name, skipped[::-1].drop(columns="year"), y="t")
    expected = in_place.problem.log_likelihood(theta)
    np.testing.assert_allclose(in_place.problem.on(other.data).log_likelihood(theta), expected, rtol=1e-9)
    assert np.abs(in_place.problem.on(closed_up.data).log_likelihood(theta) - expected).max() > 1e-4


@models_where(lambda model: model.columns.empty_cells and not model.columns.target)
def test_an_empty_cell_is_kept_aloud_and_filled(name):
    table = table_for(name)
    table.loc[3, "a"] = np.nan
    run = fitted(name, table)
    assert len(run.problem.data) == ROWS and any("1 empty cell" in note for note in run.problem.data.notes)
    found = run.predict(table)
    assert np.isfinite(found.to_numpy(float)).all() and (found["filled_sd[a]"] > 0).tolist() == [*table["a"].isna()]
    np.testing.assert_allclose(found["filled[a]"].drop(3), table["a"].drop(3))


@models_where(lambda model: not (model.columns.sequence or model.columns.empty_cells))
def test_a_row_with_an_empty_cell_is_dropped_aloud(name):
    table, column = table_for(name), outcome_column(name)
    y = "t" if "t" in table else None
    data = problem_for(name, table.assign(**{column: table[column].mask(table.index == 3)}), y=y).data
    np.testing.assert_array_equal(data.outcome, np.delete(run_of(name).problem.data.outcome, 3, axis=0))
    assert any("Dropped 1 of 16" in note for note in data.notes)


@models_where(lambda model: issubclass(model.companion, LeavesOneOut) and issubclass(model.companion, Predicts))
def test_loo_has_a_term_for_each_row_that_equals_a_refit(name):
    problem = fitted(name, table_for(name, rows=20)).problem
    scorer, data = Scorer(problem, {}), problem.data
    total = scorer.leave_one_out()["loo"]
    refits = [
        predictor(problem.on(data.take(np.arange(20) != row)), {}).log_density(data.take([row]))[0] for row in range(20)
    ]
    np.testing.assert_allclose(scorer.pointwise, refits, rtol=1e-5, atol=1e-5)
    assert total == pytest.approx(sum(refits), abs=1e-3)


@models_where(lambda model: issubclass(model.companion, CouplesRows) and has_posterior(model))
def test_a_joint_likelihood_splits_into_a_term_for_each_row(name):
    problem = run_of(name).problem
    assert isinstance(problem.companion, ConditionsOnOthers | LeavesOneOut | Sequential)
    if isinstance(problem.companion, Sequential):  # the terms up to each row sum to the likelihood of those rows
        theta, data = best_sample(problem, {}, 3).draws, problem.data
        expected = [problem.on(data.take(slice(rows))).companion.log_likelihood(theta) for rows in range(3, ROWS + 1)]
        terms = problem.companion.one_step(theta).logpdf(data.outcome)
        np.testing.assert_allclose(terms.cumsum(axis=1).T[2:], expected, rtol=1e-5, atol=1e-6)
    if isinstance(problem.companion, ConditionsOnOthers):
        theta, data = best_sample(problem, {}, 3).draws, problem.data
        others = [problem.on(data.take(np.arange(ROWS) != row)).companion for row in range(ROWS)]
        expected = [problem.companion.log_likelihood(theta) - each.log_likelihood(theta) for each in others]
        terms = problem.companion.given_others(theta).logpdf(data.outcome)
        np.testing.assert_allclose(terms.T, expected, rtol=1e-5, atol=1e-6)


@models_where(lambda model: model.grade == "exact" and issubclass(model.companion, Predicts))
def test_an_update_adds_the_new_rows_predictive_to_the_evidence(name):
    run, new = run_of(name), table_for(name, rows=3, seed=7)[2:]
    known = run.problem.on(run.problem.data)  # the evidence is at fixed settings
    step = predictor(known, {}).log_density(rows := load_new_rows(known.data.encoding, new, outcome="required"))[0]
    if isinstance(known.companion, ModelsInputs):  # whose evidence is of the inputs too
        step += known.companion.log_predictive_inputs(rows)[0]
    assert run.update(new).reference.log_evidence == pytest.approx(run.reference.log_evidence + step, abs=1e-6)


@models_where(has_posterior)
def test_a_run_can_be_compared(name):
    run = run_of(name)
    row = bz.compare(run, folds=None if run.reference.grade == "exact" else 0).rows[0]
    assert (row["log_evidence"], row["probability"]) == (run.reference.log_evidence, 1)
    assert row["loo"] < predictor(run.problem, {}).log_density(run.problem.data).sum()
    assert row["kfold"] is not None or run.reference.grade != "exact"
    assert row["aic"] is not None or any(note.startswith("No AIC") for note in row["notes"])


@models_where(lambda model: switches(model.name) or not has_posterior(model))
def test_with_no_reference_a_run_predicts_from_a_fit_but_is_not_judged_by_it(name, tmp_path, no_report):
    new = table_for(name, rows=5, seed=6)
    run = bz.fit(name, table_for(name), y="t" if "t" in new else None, method="exact")
    if (problem := run.problem).reference.grade != "none":
        pytest.skip("there is a reference")
    with pytest.raises(bz.InputError, match="--method"):
        run.predict(new)
    draws = problem.companion.draw_prior(np.random.default_rng(0), 200)
    estimate = Estimate("approximation", as_chains(problem.reference.canonical(draws)))
    run = replace(run, fits={"advi": Fit("advi", "unverified", "", estimate=estimate)})
    found = bz.load(run.save(tmp_path / "run")).predict(new)
    np.testing.assert_allclose(found, run.predict(new, method="advi"))
    assert "draws of advi" in found.attrs["notes"][0]
    assert [row["name"] for row in suitability(problem, run.fits)["checks"]] == ["prior predictive"]
