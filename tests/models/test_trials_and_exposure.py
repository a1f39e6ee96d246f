"""beta-bernoulli with trials and gamma-poisson with an exposure, against SciPy and against the rows they sum."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import bayeszoo as bz
from bayeszoo.analytic.core.counts import BetaBinomial

TABLE = {"k": np.array([3, 0, 11, 7]), "n": np.array([10, 4, 11, 30]), "t": np.array([1.5, 0.2, 4.0, 3.1])}


@pytest.mark.parametrize("seed", range(40))
def test_the_beta_binomial_is_scipys(seed):
    rng = np.random.default_rng(seed)
    trials, (a, b) = int(10 ** rng.uniform(0, 3.5)), 10 ** rng.uniform(-1, 4, 2)
    ours, theirs, at = BetaBinomial(trials, a, b), stats.betabinom(trials, a, b), np.arange(-1, trials + 2)
    np.testing.assert_allclose(ours.logpdf(at), theirs.logpmf(at), atol=1e-8)
    np.testing.assert_allclose(ours.cdf(at), np.cumsum(theirs.pmf(at)), atol=1e-8)
    assert (ours.mean, ours.sd) == pytest.approx((theirs.mean(), theirs.std()))
    assert ours.quantile(0.9) == at[np.searchsorted(np.cumsum(theirs.pmf(at)), 0.9)]


def test_trials_are_the_rows_that_they_sum():
    run = bz.fit("beta-bernoulli", TABLE, y="k", trials="n", a=2, b=3.5, method="ml,map")
    rows = bz.reference("beta-bernoulli", [1] * 21 + [0] * 34, a=2, b=3.5)
    assert run.verdicts == {"ml": "agrees", "map": "agrees"}
    assert run.reference.quantities["mu"].law.sd == pytest.approx(rows.quantities["mu"].law.sd)
    orders = np.log(special.comb(TABLE["n"], TABLE["k"])).sum()
    assert run.reference.log_evidence == pytest.approx(rows.log_evidence + orders)
    assert run.fits["ml"].parameters["mu"] == pytest.approx({"estimate": 21 / 55, "se": (21 * 34 / 55**3) ** 0.5})
    found, law = run.predict({"n": [200, 5]}), stats.betabinom([200, 5], 23, 37.5)
    np.testing.assert_allclose(found[["mean", "sd", "q95"]].T, [law.mean(), law.std(), law.ppf(0.95)])


def test_an_exposure_scales_the_rate():
    run = bz.fit("gamma-poisson", TABLE, y="k", exposure="t", a0=2, b0=0.7, method="ml,map")

    def joint(rate):
        return stats.gamma.pdf(rate, 2, scale=1 / 0.7) * stats.poisson.pmf(TABLE["k"], rate * TABLE["t"]).prod()

    assert run.verdicts == {"ml": "agrees", "map": "agrees"}
    assert run.reference.log_evidence == pytest.approx(np.log(integrate.quad(joint, 0, 12, epsabs=0)[0]))
    assert run.fits["ml"].parameters["rate"] == pytest.approx({"estimate": 21 / 8.8, "se": 21**0.5 / 8.8})
    found, law = run.predict({"t": [10.0]}), stats.nbinom(23, 9.5 / 19.5)
    np.testing.assert_allclose(found[["mean", "sd", "q05"]].iloc[0], [law.mean(), law.std(), law.ppf(0.05)])


def test_the_default_prior_of_a_rate_follows_the_exposures_unit():
    years, days = (bz.reference("gamma-poisson", TABLE, y="k", exposure=TABLE["t"] * each) for each in (1, 365))
    assert days.log_evidence == pytest.approx(years.log_evidence)
    assert 365 * days.quantities["rate"].law.sd == pytest.approx(years.quantities["rate"].law.sd)


@pytest.mark.parametrize(
    ("model", "more"), [("beta-bernoulli", {"trials": "n"}), ("gamma-poisson", {"exposure": "t", "b0": 0.7})]
)
def test_leaving_one_out_is_refitting_and_a_saved_run_updates(model, more, tmp_path):
    (scores,) = bz.compare(model, data=TABLE, y="k", folds=4, **more).to_json()
    assert scores["loo"] == pytest.approx(scores["kfold"]) and scores["loo_is"] == "exact"
    first, rest = ({name: values[rows] for name, values in TABLE.items()} for rows in (slice(2), slice(2, 4)))
    bz.fit(model, first, y="k", method="exact", **more).save(tmp_path / "run")
    assert bz.load(tmp_path / "run").update(rest).truth["log_evidence"] == pytest.approx(scores["log_evidence"])
