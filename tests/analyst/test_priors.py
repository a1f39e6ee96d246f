"""Priors by name: how they are read, and that the prior in force is the one asked for."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayeszoo as bz
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data.errors import BayeszooWarning, InputError
from bayeszoo.inference.predict.held_out import refits
from bayeszoo.models.core import catalogue
from bayeszoo.models.core.settings import Setting, named_priors, read_all

PRIORS = Setting("priors", "", named_priors)


@pytest.mark.parametrize(
    "given",
    [
        {"a~b": "Normal(.5,2e-1)", " sd[Intercept|g]": "HalfNormal(3)"},
        '{"a~b": "normal(0.5, 0.2)", "sd[Intercept|g]": "half_normal(3)"}',
        ["a~b ~ normal(0.5, 0.2)", "sd[Intercept|g]~half_normal(3)", {}],
    ],
)
def test_every_way_to_write_priors_reads_the_same(given):
    assert named_priors(given) == {"a~b": "normal(0.5, 0.2)", "sd[Intercept|g]": "half_normal(3)"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("normal(0, 1)", "a name, ~ and a distribution"),
        (["x ~ normal(0, 1)", "x ~ normal(0, 2)"], "two priors"),
        ({"x": 3}, "a prior as text"),
        (3, "a prior as text"),
        ("x ~ norml(0, 1)", "Did you mean 'normal'"),
        ("x ~ normal(0, -1)", "sd must be positive"),
    ],
)
def test_a_prior_that_cannot_be_read_says_why(given, message):
    with pytest.raises(InputError, match=message):
        read_all([PRIORS], {"priors": given})


def table(rows=200, seed=0):
    """Inputs far from the origin and from unit size, where a prior on scaled weights is not one on raw weights."""
    rng = np.random.default_rng(seed)
    iq, age, arm = rng.normal(100, 15, rows), rng.normal(3, 0.1, rows), rng.choice(list("abc"), rows)
    score = 20 + 0.6 * iq + 9 * age + rng.normal(0, 18, rows)
    passed = rng.random(rows) < special.expit(0.05 * (iq - 95))
    return pd.DataFrame({"iq": iq, "age": age, "arm": arm, "score": score, "passed": passed.astype(int)})


def prior_draws(problem):
    return problem.companion.draw_prior(np.random.default_rng(0), 4000)


@pytest.mark.parametrize(
    ("model", "name", "text", "law"),
    [
        ("beta-bernoulli", "mu", "beta(2, 7)", stats.beta(2, 7)),
        ("bernoulli-mixture", "mu", "beta(2, 7)", stats.beta(2, 7)),
        ("gamma-poisson", "rate", "gamma(3, 5)", stats.gamma(3, scale=1 / 5)),
        ("gamma-poisson", "rate", "exponential(4)", stats.expon(scale=1 / 4)),
        ("gaussian-mean", "mu", "normal(700, 30)", stats.norm(700, 30)),
        ("gaussian-precision", "precision", "gamma(3, 500)", stats.gamma(3, scale=1 / 500)),
        ("normal-gamma", "precision", "gamma(3, 500)", stats.gamma(3, scale=1 / 500)),
        ("linear-regression", "precision", "gamma(3, 20)", stats.gamma(3, scale=1 / 20)),
        ("evidence-regression", "alpha", "gamma(3, 20)", stats.gamma(3, scale=1 / 20)),
        ("evidence-regression", "beta", "gamma(3, 20)", stats.gamma(3, scale=1 / 20)),
        ("robust-regression", "scale", "half_cauchy(3)", stats.halfcauchy(scale=3)),
        ("curve-fitting", "w", "normal(0, 3)", stats.norm(0, 3)),
        ("basis-regression", "w", "normal(1, 3)", stats.norm(1, 3)),
        ("linear-gaussian", "x", "normal(1, 3)", stats.norm(1, 3)),
        ("gp-hyperparameters", "lengthscale", "lognormal(2, 0.5)", stats.lognorm(0.5, scale=np.exp(2))),
        ("gp-hyperparameters", "noise_sd", "inverse_gamma(3, 20)", stats.invgamma(3, scale=20)),
    ],
)
def test_a_parameter_has_the_prior_that_was_asked_for(model, name, text, law):
    problem = problem_for(model, settings={"priors": {name: text}})
    draws = prior_draws(problem)[name].reshape(4000, -1)
    assert min(stats.kstest(draws[:, place], law.cdf).pvalue for place in (0, -1)) > 1e-3


def test_a_scale_within_a_kernel_of_several_terms_can_be_named():
    settings = {"kernel": "rbf + linear", "priors": {"amplitude_2": "half_normal(3)"}}
    draws = prior_draws(problem_for("gp-hyperparameters", settings=settings))["amplitude_2"]
    assert stats.kstest(draws, stats.halfnorm(scale=3).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("model", "y", "more"),
    [
        ("robust-regression", "score", {}),
        ("robust-regression", "score", {"input_scale": [2, 5]}),
        ("logistic-regression", "passed", {}),
    ],
)
@pytest.mark.parametrize("name", ["iq", "w[age]", "Intercept"])
def test_a_named_weight_has_its_prior_in_raw_units_and_the_other_slopes_keep_theirs(model, y, more, name):
    usual, asked = (
        prior_draws(problem_for(model, table(), y=y, x="iq,age", settings=more | {"priors": priors}))["w"]
        for priors in ({}, {name: "normal(0.05, 0.02)"})
    )
    place = ["Intercept", "iq", "w[age]"].index(name)
    assert stats.kstest(asked[:, place], stats.norm(0.05, 0.02).cdf).pvalue > 1e-3
    others = [each for each in (1, 2) if each != place]
    np.testing.assert_allclose(asked[:, others], usual[:, others], rtol=1e-10)


@pytest.mark.parametrize(("model", "more"), [("lasso", {}), ("rvm", {"kernel": "none"}), ("rvm", {})])
def test_a_sparse_model_takes_a_prior_for_its_raw_intercept(model, more):
    settings = more | {"priors": {"Intercept": "normal(40, 7)"}}
    draws = prior_draws(problem_for(model, table(60), y="score", x="iq", settings=settings))["w"]
    assert stats.kstest(draws[:, 0], stats.norm(40, 7).cdf).pvalue > 1e-3


@pytest.mark.parametrize("model", ["robust-regression", "multilevel-regression"])
def test_a_narrower_name_overrides_a_wider_one(model):
    priors = {"arm[c]": "normal(3, 1)", "w": "normal(1, 1)", "arm": "normal(2, 1)"}
    problem = problem_for(model, table(), y="score", x="iq,arm", settings={"priors": priors})
    np.testing.assert_allclose(prior_draws(problem)["w"][:, 1:].mean(axis=0), [1, 2, 3], atol=0.08)


def test_a_logistic_prior_with_a_mean_gives_the_posterior_of_a_plain_grid():
    rows = table(40).eval("iq = iq / 15 - 6")
    priors = {"Intercept": "normal(-1, 0.7)", "iq": "normal(1.5, 0.4)"}
    run = bz.fit("logistic-regression", rows, y="passed", x="iq", priors=priors, method="exact")
    a, b = np.meshgrid(np.linspace(-5, 3, 401), np.linspace(-2, 4, 301))
    p = special.expit(a[..., None] + b[..., None] * rows["iq"].to_numpy())
    joint = (
        stats.bernoulli.pmf(rows["passed"], p).prod(axis=-1) * stats.norm.pdf(a, -1, 0.7) * stats.norm.pdf(b, 1.5, 0.4)
    )
    evidence, means = np.log(joint.sum() * 0.02**2), [np.average(each, weights=joint) for each in (a, b)]
    assert run.reference.log_evidence == pytest.approx(evidence, abs=run.reference.log_evidence_error)
    np.testing.assert_allclose(run.reference.quantities["w"].law.mean, means, atol=1e-3)

    for method, below, above in (("ep", 0.01, 0.01), ("vb", 0.5, 0.0)):
        iteration = getattr(run.problem.companion, method)()
        state = iteration.start(np.random.default_rng(0))
        for _ in range(100):
            state, found = iteration.step(state)
        assert evidence - below < found < evidence + above


@pytest.mark.parametrize("seed", range(3))
def test_a_conjugate_weight_has_its_prior_at_the_fitted_noise_and_says_so(seed):
    rows = table(seed=seed)
    run = bz.fit("linear-regression", rows, y="score", x="iq,age", priors={"iq": "normal(0.5, 0.05)"}, method="exact")
    X, t = np.column_stack([np.ones(len(rows)), rows["iq"], rows["age"]]), rows["score"].to_numpy()
    variance = np.linalg.lstsq(X, t)[1][0] / (len(rows) - 3)
    covariance = np.linalg.inv(X.T @ X / variance + np.diag([0, 0.05**-2, 0]))
    mean, law = covariance @ (X.T @ t / variance + [0, 0.5 / 0.05**2, 0]), run.reference.quantities["w"].law
    assert law.mean[1] == pytest.approx(mean[1], abs=1e-4)
    assert law.sd[1] == pytest.approx(covariance[1, 1] ** 0.5, rel=0.02)
    said = re.search(r"noise sd of ([\d.]+)", " ".join(run.problem.data.notes))
    assert float(said[1]) == pytest.approx(variance**0.5, rel=1e-3)


def test_a_conjugate_mean_has_its_prior_at_the_fitted_noise():
    x = table()["score"]
    law = bz.reference("normal-gamma", x, priors={"mu": "normal(105, 1)"}).quantities["mu"].law
    precision = 1 + len(x) / x.var()
    assert law.mean == pytest.approx((105 + x.sum() / x.var()) / precision, abs=0.01)
    assert law.sd == pytest.approx(precision**-0.5, rel=0.02)


def test_a_conjugate_prior_that_moves_the_noise_is_warned_of():
    with pytest.warns(BayeszooWarning) as caught:
        bz.fit("linear-regression", table(), y="score", x="iq", priors={"iq": "normal(5, 0.1)"}, method="exact")
    assert any("times as large" in str(each.message) for each in caught)


def test_a_column_with_a_parameters_name_is_pointed_out():
    rows = table().rename(columns={"iq": "scale"})
    problem = problem_for(
        "robust-regression", rows, y="score", x="scale", settings={"priors": "scale ~ half_cauchy(9)"}
    )
    assert any("write w[scale]" in note for note in problem.data.notes)


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("linear-regression", {"priors": "airflow ~ normal(0, 1)"}, "Did you mean 'air_flow'"),
        ("linear-regression", {"priors": "sigma ~ half_normal(1)"}, "precision ~ gamma.*multilevel-regression"),
        ("linear-regression", {"priors": "air_flow ~ cauchy(0, 1)"}, "must be normal.*multilevel-regression"),
        ("linear-regression", {"priors": "air_flow ~ normal(0, 1)", "alpha": 2}, "setting alpha"),
        ("linear-regression", {"priors": "Intercept ~ normal(0, 1)", "center": 2}, "setting center"),
        ("linear-regression", {"priors": "Intercept ~ normal(0, 1)", "intercept": False}, "'Intercept'"),
        ("linear-regression", {"priors": ["air_flow ~ normal(0, 1)", "w[air_flow] ~ normal(0, 2)"]}, "two priors"),
        ("linear-regression", {"priors": "air_flow ~ normal(0, 1e-99)"}, "too extreme"),
        ("logistic-regression", {"priors": "body_mass_g ~ normal(1e9, 1)"}, "Check its units"),
        ("beta-bernoulli", {"priors": "mu ~ beta(2, 3)", "b": 3}, "setting b"),
        ("curve-fitting", {"priors": "w ~ normal(1, 3)"}, "prior mean of 0"),
        ("curve-fitting", {"priors": "w ~ normal(0, 3)", "scale": 2}, "setting scale"),
        ("lasso", {"priors": "air_flow ~ normal(0, 1)"}, "cannot take.*rate"),
        ("dirichlet-categorical", {"priors": "mu ~ dirichlet(1, 2, 3)"}, "settings are alpha"),
        ("gp-regression", {"priors": "lengthscale ~ gamma(2, 1)"}, "gp-hyperparameters"),
    ],
)
def test_a_prior_that_cannot_be_taken_gets_one_message_with_what_can(model, settings, message):
    with pytest.raises(InputError, match=message):
        problem_for(model, settings=settings)


def test_the_model_named_instead_exists_and_takes_priors():
    for model in catalogue.every_model():
        assert not model.by_name.instead or catalogue.built_in(model.by_name.instead).takes_priors


def test_priors_last_through_the_repeat_command_saving_updating_and_refitting(cli):
    table().to_csv("kids.csv", index=False)
    priors = {"iq": "normal(0.5, 0.05)"}
    run = bz.fit("linear-regression", "kids.csv", y="score", x="iq,age", priors=priors, method="exact")
    assert "--prior 'iq ~ normal(0.5, 0.05)'" in run.command
    again = json.loads(cli(*shlex.split(run.command)[1:], "--json").out)
    assert again["settings"] == run.to_json()["settings"]
    assert again["settings"]["priors"] == priors

    loaded = bz.load(run.save("saved"))
    updated = loaded.update(table(seed=1), method="exact")
    assert loaded.problem.stated == updated.problem.stated == {"priors": priors}
    assert updated.problem.settings == run.problem.settings
    for _, fold in refits(loaded.problem, 2, np.random.default_rng(0)):
        assert fold.problem.settings["m0"][1] / fold.problem.settings["scale"][0] == pytest.approx(0.5)


def test_a_prior_that_fixes_a_setting_whole_is_not_called_chosen_from_the_data():
    assert problem_for("gamma-poisson", settings={"priors": "rate ~ gamma(3, 5)"}).chosen_from_data == []


@pytest.mark.parametrize("model", ["linear-regression", "multilevel-regression"])
def test_in_a_comparison_each_model_takes_the_priors_for_the_names_that_it_has(model):
    asked = {"data": table(), "vary": {"formula": ["score ~ age", "score ~ age + iq"]}, "folds": 0}
    without, full = bz.compare(model, priors={"iq": "normal(0.5, 0.2)"}, **asked).to_json()
    assert not without["settings"].get("priors")
    assert any("'iq' is not used" in note for note in without["notes"])
    assert full["settings"]["priors"] == {"iq": "normal(0.5, 0.2)"}
    with pytest.raises(InputError, match="'iqq'"):
        bz.compare(model, priors={"iqq": "normal(0.5, 0.2)"}, **asked)
