"""Other samplers' draws are read by their own conventions, and ArviZ reads ours as the posterior."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

import bayeszoo as bz

# Seven ones in ten under a flat prior; and counts of 20, 5 and 1 for the labels 3, 1 and 2.
COIN, BETA = {"t": [1] * 7 + [0] * 3}, stats.beta(8, 4)
DIE, FACES, ALPHA = {"t": [3] * 20 + [1] * 5 + [2]}, ["3", "1", "2"], np.array([21, 6, 2])
MU = BETA.rvs((4, 1000), random_state=0)
SHARES = np.random.default_rng(0).dirichlet(ALPHA, (4, 1000))
CHAIN, ITERATION = np.indices(MU.shape).reshape(2, -1) + 1


def coin(samples):
    return bz.check("beta-bernoulli", COIN, samples, a=1, b=1).fits["external"]


def die(samples, **more):
    fit = bz.check("dirichlet-categorical", DIE, samples, categories=FACES, **more).fits["external"]
    return np.array_equal(fit.estimate.draws["mu"], SHARES) and fit.verdict == "agrees"


def columns(names, order=(0, 1, 2)):
    return pd.DataFrame(SHARES.reshape(-1, 3)[:, order], columns=names).assign(chain=CHAIN)


@pytest.fixture(scope="module")
def square():
    """A variable with two axes of one length, on which a wrong order goes unseen."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(30, 4)) * [1, 1, 1, 9] + [0, 0, 5, 0], columns=list("abuv"))
    how = {"y": ["u", "v"], "x": ["a"], "basis": "polynomial", "degree": 1}
    reference = bz.reference("basis-regression", table, **how)
    quantity = reference.quantities["w"]
    assert quantity.shape == (2, 2)
    values = reference.canonical(reference.draw(rng, 4000))["w"].reshape(4, 1000, 2, 2)
    labels = {name: list(each) for name, each in quantity.axes.items()}
    return table, how, xr.DataArray(values, labels, ("chain", "draw", *labels))


@given(order=st.permutations(range(4)), keep=st.sampled_from(["both", "names", "labels"]), as_dict=st.booleans())
def test_axes_are_matched_in_any_order(square, order, keep, as_dict):
    table, how, w = square
    theirs, own = w.transpose(*(w.dims[at] for at in order)), w.dims[2:]
    if keep == "names":
        theirs = theirs.drop_vars(own)
    else:
        theirs = theirs.isel({own[1]: [1, 0]}).rename({dim: f"my {dim}" for dim in own if keep == "labels"})
    run = bz.check("basis-regression", table, {"w": theirs} if as_dict else xr.Dataset({"w": theirs}), **how)
    np.testing.assert_array_equal(run.fits["external"].estimate.draws["w"], w)


def test_rs_log_weights_are_used(tmp_path):
    flat = np.random.default_rng(0).uniform(size=4000)
    frame = {"mu": flat, ".log_weight": BETA.logpdf(flat), ".chain": CHAIN, ".iteration": ITERATION}
    pd.DataFrame(frame | {".draw": np.arange(4000) + 1}).to_csv(tmp_path / "r.csv", index=False)
    fit = coin(tmp_path / "r.csv")
    assert fit.verdict == "agrees" and "independent" in fit.estimate.notes[0]
    assert fit.parameters["mu"]["mean"] == pytest.approx(np.average(flat, weights=BETA.pdf(flat)))


def test_markov_chains_with_weights_are_not_taken_as_independent():
    def verdict(seed, law):
        noise = np.random.default_rng(seed).normal(size=(4, 4100))
        wider = stats.beta(6, 3.5)
        mu = wider.ppf(stats.norm.cdf(signal.lfilter([0.6], [1, -0.8], noise)[:, 100:]))
        return coin({"mu": mu, "log_weight": law.logpdf(mu) - wider.logpdf(mu)}).verdict

    assert sum(verdict(seed, BETA) == "agrees" for seed in range(20)) >= 19
    assert verdict(0, stats.beta(9, 4)) == "disagrees"


@pytest.mark.parametrize(
    ("comments", "warmup", "marked"),
    [
        ("iter=2000 warmup=1000 save_warmup=1 thin=1", 1000, False),
        ("iter=3100 warmup=100 save_warmup=1 thin=3", 34, False),
        ("warmup=1000 save_warmup=1", 1000, False),
        ("iter=2000 warmup=1000 save_warmup=0", 1000, True),
        ("iter=2000 warmup=1000 save_warmup=0", 0, True),
        ("num_samples=1000 num_warmup=500 save_warmup=true algorithm=fixed_param", 0, False),
        ("method=variational iter=10000", 1, False),
    ],
)
def test_stans_first_rows_are_left_out_and_no_others(tmp_path, comments, warmup, marked):
    for chain, values in enumerate(MU):
        lines = [*(f"# {each}" for each in comments.split()), "lp__,mu", *["0,0.01"] * warmup]
        lines += ["# Adaptation terminated"] * marked + [f"0,{value}" for value in values]
        (tmp_path / f"{chain}.csv").write_text("\n".join(lines))
    np.testing.assert_allclose(coin(sorted(tmp_path.iterdir())).estimate.draws["mu"], MU, rtol=1e-12)


@pytest.mark.parametrize("name", ["numerical_error", "n_divergent__", "is_divergent", "has_divergence"])
@pytest.mark.parametrize("weights", [{}, {"log_weight": np.zeros(MU.shape)}], ids=["plain", "weighted"])
def test_divergences_count_under_any_name(name, weights):
    diverged = np.arange(MU.size).reshape(MU.shape) % 20 == 0
    fit = coin({"mu": MU, name: diverged} | weights)
    assert fit.verdict == "inconclusive" and "200 of 4,000 draws diverged" in fit.reason
    assert coin({"mu": MU, name: 0 * diverged} | weights).verdict == "agrees"


def test_turings_table_with_its_missing_cells_and_warm_up(tmp_path):
    energy, warm = np.random.default_rng(0).normal(size=4000), ITERATION <= 100
    frame = pd.DataFrame({"iteration": ITERATION, "chain": CHAIN, "mu": np.where(warm, 0.01, MU.ravel())})
    frame = frame.assign(is_adapt=warm * 1.0, numerical_error="false", hamiltonian_energy=energy)
    frame.loc[ITERATION == 1, ["numerical_error", "hamiltonian_energy"]] = None
    frame.sample(frac=1, random_state=0).to_csv(tmp_path / "t.csv", index=False)
    fit = coin(tmp_path / "t.csv")
    np.testing.assert_allclose(fit.estimate.draws["mu"], MU[:, 100:], rtol=1e-12)
    assert fit.verdict == "agrees" and {"e_bfmi", "divergences"} <= {check.name for check in fit.checks}
    assert "E-BFMI" in coin(frame.assign(numerical_error=0, hamiltonian_energy=energy.cumsum())).reason


def test_chains_end_to_end_are_told_apart_by_their_draw_numbers():
    np.testing.assert_array_equal(coin(pd.DataFrame({"draw": ITERATION, "mu": MU.ravel()})).estimate.draws["mu"], MU)


@pytest.mark.parametrize("filler", [0, np.nan])
def test_a_filler_for_the_energy_raises_no_doubt(filler):
    assert coin({"mu": MU, "energy__": np.full(MU.shape, filler)}).verdict == "agrees"


def test_an_index_that_may_be_a_label_or_a_position_is_asked_about(cli):
    counted = ["mu[1]", "mu[2]", "mu[3]"]
    with pytest.raises(bz.InputError, match=r"3, 1, 2.*--index labels or --index positions"):
        die(columns(counted))
    assert die(columns(counted), index="positions") and die(columns(counted, (1, 2, 0)), index="labels")
    assert die(columns(counted), rename=dict(zip(counted, ["mu[3]", "mu[1]", "mu[2]"], strict=True)))
    assert die(columns(["mu.1.", "mu.2.", "mu.3."]), index="positions")
    pd.DataFrame(DIE).to_csv("die.csv", index=False)
    columns(counted).to_csv("r.csv", index=False)
    words = "check", "dirichlet-categorical", "die.csv", "--set", "categories=3,1,2", "--samples", "r.csv"
    assert [cli(*words, *more).code for more in ([], ["--index", "positions"], ["--index", "labels"])] == [2, 0, 1]


@pytest.mark.parametrize("names", ["mu[3] mu[1] mu[2]", "mu.1 mu.2 mu.3", "mu[0] mu[1] mu[2]"])
def test_an_index_with_one_meaning_is_not_asked_about(names):
    assert die(columns(names.split()))


def test_a_numbered_axis_is_asked_about_unless_it_has_the_models_name():
    def numbered(axis, values):
        return xr.Dataset({"mu": (("chain", "draw", axis), values)}, {axis: [1, 2, 3]})

    with pytest.raises(bz.InputError, match="a label or a position"):
        die(numbered("mu_dim_1", SHARES))
    assert die(numbered("mu_dim_1", SHARES), index="positions") and die(numbered("category", SHARES[..., [1, 2, 0]]))


@pytest.mark.parametrize("method", ["importance", "sir", "smc", "rejection"])
def test_arviz_reads_the_posterior_from_a_fit_and_from_its_file(method, tmp_path):
    run = bz.fit("beta-bernoulli", COIN, a=1, b=1, method=method)
    folder = run.save(tmp_path / "run")
    loaded = bz.load(folder).fits[method]
    for tree in (run.fits[method].idata, loaded.idata, xr.load_datatree(folder / f"{method}.nc")):
        row = az.summary(tree, round_to="none").loc["mu"]
        assert (row["mean"], row["sd"]) == pytest.approx((BETA.mean(), BETA.std()), abs=0.05 * BETA.std())
    np.testing.assert_equal(dict(loaded.estimate.stats), dict(run.fits[method].estimate.stats))
    np.testing.assert_equal(loaded.estimate.draws, run.fits[method].estimate.draws)


def test_resampled_draws_keep_their_evidence_and_claim_no_more_than_they_are_worth():
    flat = np.random.default_rng(0).uniform(size=(4, 1000))
    weights = BETA.pdf(flat)
    fit = coin({"mu": flat, "weight": weights})
    row = az.summary(fit.idata, round_to="none").loc["mu"]
    assert (row["mean"], row["sd"]) == pytest.approx((BETA.mean(), BETA.std()), abs=0.05 * BETA.std())
    error = np.linalg.norm(weights * (flat - BETA.mean())) / weights.sum()  # of a weighted mean
    assert row["mcse_mean"] == pytest.approx(error, rel=0.25)
    np.testing.assert_allclose(np.exp(fit.idata["sample_stats"]["log_weight"]), weights.mean())
    assert coin(fit.idata).parameters == fit.parameters
