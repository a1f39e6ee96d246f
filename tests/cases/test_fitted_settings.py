"""Predictions allow for settings that were fitted to the rows."""

import pickle
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

import bayeszoo as bz
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data.columns.new_rows import load_new_rows
from bayeszoo.inference.predict.predictive import predictor
from bayeszoo.inference.suitability import suitability

FLEXIBLE = ("gp-regression", "gp-sparse", "rvm")


def noise(rows, seed, inputs="x"):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.random((rows, len(inputs))), columns=[*inputs]).assign(y=rng.normal(20, 1.5, rows))


def wave(rows, seed=0):
    frame = noise(rows, seed)
    return frame.assign(y=np.sin(6 * frame.x) + (frame.y - 20) / 5)


def predicted(model, fitted, new, y="y", **settings):
    """The predictive law at the new rows, and their targets."""
    problem = problem_for(model, fitted, y=y, settings=settings)
    rows = load_new_rows(problem.data.encoding, new, outcome="required")
    return predictor(problem, {})(rows).outcome, rows.outcome


def held(law, t):
    return np.abs(law.cdf(t) - 0.5) <= 0.45


@pytest.mark.parametrize("model", FLEXIBLE)
def test_noise_is_not_taken_for_signal(shared_table, model):
    run = bz.fit(model, shared_table("cases/flat.csv"), y="y", method="exact")
    found = run.predict({"x": [2.0]})
    assert [found.q05[0], found.q95[0]] == pytest.approx([16.9, 22.8], abs=0.6)
    assert run.problem.settings["beta"] ** -0.5 > 1  # the rows' sd is 1.6


@pytest.mark.parametrize("model", FLEXIBLE)
def test_intervals_from_a_dozen_rows_of_noise_hold_their_share(model):
    tables = [noise(212, seed, "abc") for seed in range(10)]
    shares = [held(*predicted(model, table[:12], table[12:])).mean() for table in tables]
    assert 0.85 < np.mean(shares) < 0.95


@pytest.mark.parametrize("model", ["gp-regression", "rvm"])
def test_intervals_hold_new_rows_of_small_real_tables(shared_table, model):
    targets = {"tables/uscrime.csv": "y", "reference/mtcars/data.csv": "mpg", "tables/attitude.csv": "rating"}
    inside = []
    for file, y in targets.items():
        frame = pd.read_csv(shared_table(file))
        folds = np.arange(len(frame)) % 4
        inside += [held(*predicted(model, frame[folds != fold], frame[folds == fold], y)) for fold in range(4)]
    assert np.concatenate(inside).mean() == pytest.approx(0.9, abs=3 * np.sqrt(0.09 / 109))


@pytest.mark.parametrize(
    ("model", "settings", "degree"),
    [("curve-fitting", {"degree": 2, "alpha": 1e-8}, 2), ("basis-regression", {}, 1), ("gaussian-mean", {}, 0)],
)
def test_a_fitted_noise_level_gives_the_textbook_t_interval(model, settings, degree):
    frame = noise(9, seed=3)
    design, at = np.vander(frame.x, degree + 1), np.vander([0.4], degree + 1)[0]
    w, squares = np.linalg.lstsq(design, frame.y)[:2]
    spare = len(frame) - degree - 1
    scale = np.sqrt(squares[0] / spare * (1 + at @ np.linalg.solve(design.T @ design, at)))
    table = frame if degree else frame[["y"]]
    found = bz.fit(model, table, y="y", method="exact", **settings).predict({"x": [0.4]})
    # The t is for flat priors, and these are only weak. A Gaussian interval would fall short by 11 to 15%.
    assert (found.q95[0] - found.q05[0]) / 2 == pytest.approx(scale * stats.t.ppf(0.95, spare), rel=0.015)
    assert found["mean"][0] == pytest.approx(at @ w, abs=0.02 * scale)


def test_each_of_several_targets_gets_the_interval_that_it_would_alone():
    frame = noise(8, seed=1).assign(z=lambda rows: 100 * np.cos(9 * rows.x))
    both = bz.fit("basis-regression", frame, y=["y", "z"], method="exact").predict({"x": [0.5]})
    for name in "yz":
        alone = bz.fit("basis-regression", frame[["x", name]], y=name, method="exact").predict({"x": [0.5]})
        assert both[f"q95[{name}]"][0] == pytest.approx(alone.q95[0], rel=1e-6)
        assert alone.q95[0] - alone["mean"][0] < 1.64 * alone.sd[0]  # heavier tails than a Gaussian's


def test_a_process_is_averaged_as_a_grid_over_its_scales_would_be():
    frame, new = wave(12), np.array([0.1, 0.55, 1.3])
    x, t = frame.x.to_numpy(), frame.y.to_numpy() - frame.y.mean()
    logs, parts = [], []
    for point in product(np.linspace(-4, 4, 25), repeat=3):
        amplitude, length, sd = np.exp(point) * [t.std(), x.std(), t.std() / 3]
        gram, cross = (amplitude**2 * np.exp(-((at[:, None] - x) ** 2) / 2 / length**2) for at in (x, new))
        inverse = np.linalg.inv(gram + sd**2 * np.eye(len(x)))
        prior = -2 * np.log(np.cosh(np.array(point) / 1.2)).sum()  # logistic, of scale 0.6
        logs.append(prior + (np.linalg.slogdet(inverse)[1] - t @ inverse @ t) / 2)
        parts.append((cross @ inverse @ t, amplitude**2 + sd**2 - np.sum(cross @ inverse * cross, axis=1)))
    weights, (means, variances) = special.softmax(logs), np.moveaxis(parts, 1, 0)
    mean = weights @ means
    sd = np.sqrt(weights @ (variances + (means - mean) ** 2))

    found = bz.fit("gp-regression", frame, y="y", method="exact").predict({"x": new})
    assert np.abs((found["mean"] - frame.y.mean() - mean) / sd).max() < 0.15  # 64 members
    np.testing.assert_allclose(found.sd, sd, rtol=0.12)


def test_the_chain_over_relevant_inputs_visits_each_set_as_often_as_its_posterior_says():
    from bayeszoo.analytic.relevance import sampling
    from bayeszoo.analytic.relevance.regression import Candidates

    rng = np.random.default_rng(0)
    features = rng.standard_normal((3, 10))
    features /= np.sqrt(np.mean(features**2, axis=1, keepdims=True))
    features[0] = 1
    t = 0.7 * features[1] + rng.standard_normal(10)
    sizes, sds = np.exp(np.log(1 / 3) + 1.5 * stats.norm.ppf((np.arange(30) + 0.5) / 30)), np.linspace(0.2, 4, 40)
    chances = {}
    for kept, prior in {(0, 0): 1, (1, 0): 0.45, (0, 1): 0.45, (1, 1): 0.81}.items():
        scales = np.array([*product([1.0], *(sizes if on else [0.0] for on in kept))]) ** 2
        covariances = np.einsum("sk,kn,km->snm", scales, features, features)[:, None] + np.multiply.outer(
            sds**2, np.eye(10)
        )
        heights = -np.linalg.slogdet(covariances)[1] - np.linalg.solve(covariances, t) @ t
        chances[kept] = prior * np.exp(heights / 2).mean()

    pool = Candidates(features, t, 10, 1.0, np.ones(1), None)
    fit, seen = sampling.warmed(pool, pool.start().alpha, rng), []
    for _ in range(4000):
        fit = sampling.advanced(pool, fit, rng, 3)
        seen.append(tuple(np.isfinite(fit.alpha[1:])))
    for kept, chance in chances.items():
        assert seen.count(kept) / len(seen) == pytest.approx(chance / sum(chances.values()), abs=0.035)


def test_far_from_its_rows_a_relevance_vector_machine_is_still_too_sure():
    """The lesson of PRML 7.2.1, which a Gaussian process does not share."""
    sparse, dense = (bz.fit(model, wave(60), y="y", method="exact").predict({"x": [50.0]}) for model in FLEXIBLE[::-2])
    assert sparse.f_sd[0] < 0.7 * dense.f_sd[0]
    assert any("outside" in note for note in sparse.attrs["notes"])


def test_settings_that_are_given_are_taken_exactly():
    frame, new = wave(12), np.array([[0.2], [1.5]])
    run = bz.fit("gp-regression", frame, y="y", method="exact", amplitude=1, lengthscale=0.05, beta=1e4)
    peer = GaussianProcessRegressor(RBF(0.05), alpha=1e-4, optimizer=None).fit(frame[["x"]].to_numpy(), frame.y)
    np.testing.assert_allclose(run.predict({"x": new[:, 0]})[["f_mean", "f_sd"]].T, peer.predict(new, True), atol=1e-8)
    assert run.to_json()["fitted"] == {}
    partly = bz.fit("gp-regression", frame, y="y", method="exact", beta=1e4)
    found = partly.predict({"x": new[:, 0]})
    np.testing.assert_allclose(found.sd**2 - found.f_sd**2, 1e-4, rtol=1e-6)


def test_a_fitted_setting_is_shown_with_its_interval(cli):
    wave(15).to_csv("wave.csv", index=False)
    fitted = cli("fit", "gp-regression", "wave.csv", "--y", "y", "--method", "exact", "--json").json["fitted"]
    assert fitted["beta"]["q05"] < 0.3**-2 < fitted["beta"]["q95"]
    assert fitted["lengthscale"]["q95"] > 1.5 * fitted["lengthscale"]["q05"]
    assert "90% interval" in " ".join(cli("fit", "rvm", "wave.csv", "--y", "y", "--method", "exact").out.split())


@pytest.mark.parametrize("model", ["curve-fitting", *FLEXIBLE])
def test_the_average_outlasts_saving_and_updating(model, tmp_path):
    frame, new = wave(24), {"x": [0.3, 0.9]}
    run = bz.fit(model, frame[:12], y="y", method="exact")
    assert "averaged over" in run.predict(new).attrs["notes"][0]
    pd.testing.assert_frame_equal(bz.load(run.save(tmp_path / "run")).predict(new), run.predict(new))
    fresh = bz.fit(model, frame, y="y", method="exact").predict(new)
    np.testing.assert_allclose(run.update(frame[12:]).predict(new).sd, fresh.sd, rtol=0.1)


def test_an_update_with_many_rows_predicts_with_their_noise():
    many = noise(3000, seed=1)
    run = bz.fit("basis-regression", noise(8, seed=0).eval("y = 20 + (y - 20) / 10"), y="y", method="exact")
    assert run.update(many).predict({"x": [0.5]}).sd[0] == pytest.approx(many.y.std(), rel=0.01)


def test_averaging_still_finds_the_inputs_that_are_irrelevant():
    frame = noise(260, seed=0, inputs="abcdefghij")
    truth = np.sin(6 * frame.a) + 4 * (frame.b - 0.5) ** 2
    frame["y"] = truth + (frame.y - 20) / 30
    at_the_maximum = problem_for("gp-regression", frame[:60], y="y").settings
    laws = [predicted("gp-regression", frame[:60], frame[60:], **settings)[0] for settings in ({}, at_the_maximum)]
    averaged, sharp = (np.sqrt(np.mean((law.mean - truth[60:]) ** 2)) for law in laws)
    assert averaged < 1.15 * sharp  # a prior that holds every length scale short loses a quarter or more


def test_the_average_outlasts_pickling_an_estimator():
    from bayeszoo.sklearn import BayesianRegressor

    frame = wave(12)
    estimator = BayesianRegressor("rvm", check=False).fit(frame[["x"]].to_numpy(), frame.y)
    expected = bz.fit("rvm", frame, y="y", method="exact").predict({"x": [0.4]})[["mean", "sd"]].T
    np.testing.assert_allclose(pickle.loads(pickle.dumps(estimator)).predict([[0.4]], return_std=True), expected)


def test_predictions_that_take_fitted_settings_as_known_say_so():
    run = bz.fit("rvm", wave(15), y="y", method="evidence")
    with pytest.warns(bz.BayeszooWarning, match="take the fitted .*beta.* as known"):
        run.predict({"x": [0.5]}, method="evidence")


def test_calibration_is_checked_with_the_settings_chosen_again():
    from bayeszoo.analytic.processes.search import regression_search
    from bayeszoo.models.gp_regression import MODEL

    def checks(model):
        found = suitability(problem_for(model, noise(40, seed=0, inputs="abcdefgh"), y="y"), {})
        return {check["name"]: check["passed"] for check in found["checks"]}

    rash = replace(MODEL, defaults=lambda data, given: regression_search(data, given, 100).choices("the maximum"))
    found = checks(rash)
    assert found["LOO calibration"] and not found["refit calibration"]
    assert checks(MODEL)["refit calibration"]


@pytest.mark.parametrize("slope", [0, 3])
def test_a_maximised_evidence_gets_no_probability_against_an_integrated_one(slope):
    frame = noise(30, seed=2).eval(f"y = y + {slope} * x")
    comparison = bz.compare("linear-regression", "gp-regression", data=frame, y="y", folds=2)
    line, process = comparison.to_json()
    assert line["probability"] is None and process["probability"] is None and process["bayes_factor"] is None
    assert (line["maximised"], process["maximised"]) == ({}, {"amplitude": 1, "lengthscale": 1, "beta": 1})
    assert "Best by evidence" not in repr(comparison) and "There is no probability" in repr(comparison)


def test_like_evidences_keep_their_probabilities_among_unlike_ones():
    rows = bz.compare("linear-regression", "curve-fitting", data=wave(30), y="y", vary={"degree": [1, 3]}, folds=0)
    line, straight, cubic = rows.to_json()
    assert line["probability"] is None
    assert cubic["probability"] == pytest.approx(special.expit(cubic["log_evidence"] - straight["log_evidence"]))
