"""The models of the published posteriors, as a PyMC user would write them. Each takes its table."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt


def eight_schools(table, centred=True):
    with pm.Model(coords={"school": table["school"]}) as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        if centred:
            theta = pm.Normal("theta", mu, tau, dims="school")
        else:
            theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", dims="school"), dims="school")
        pm.Normal("y", theta, table["sigma"].to_numpy(), observed=table["y"], dims="school")
    return model


def eight_schools_noncentred(table):
    return eight_schools(table, centred=False)


def radon(table):
    county, counties = table["county"].factorize()
    with pm.Model(coords={"county": counties}) as model:
        mu, w1, w2, w3 = (pm.Normal(name) for name in ("mu", "w1", "w2", "w3"))
        a = pm.Normal("a", mu, pm.HalfNormal("tau"), dims="county")
        u, floor, share = table[["log_uranium", "floor", "floor_by_county"]].to_numpy().T
        pm.Normal(
            "y", a[county] + w1 * u + w2 * floor + w3 * share, pm.HalfNormal("sigma"), observed=table["log_radon"]
        )
    return model


def epilepsy(table):
    x = table.assign(**{"zBase:Trt": table["zBase"] * table["Trt"]})[["zAge", "zBase", "Trt", "zBase:Trt"]]
    patient, patients = table["patient"].factorize()
    with pm.Model(coords={"patient": patients, "term": x.columns}) as model:
        centre, b = pm.StudentT("centre", nu=3, mu=1.4, sigma=2.5), pm.Flat("b", dims="term")
        intercept = pm.Deterministic("intercept", centre - x.mean().to_numpy() @ b)
        effects = pm.HalfStudentT("sd_patient", nu=3, sigma=2.5) * pm.Normal("z", dims="patient")
        pm.Poisson("count", pm.math.exp(intercept + x.to_numpy() @ b + effects[patient]), observed=table["count"])
    return model


def gp_poisson(table):
    with pm.Model(coords={"row": range(1, len(table) + 1)}) as model:
        rho, alpha = pm.Gamma("rho", 25, 4), pm.HalfNormal("alpha", 2)
        process = pm.gp.Latent(cov_func=alpha**2 * pm.gp.cov.ExpQuad(1, rho))
        f = process.prior("f", table[["x"]].to_numpy(), jitter=1e-10, dims="row")
        pm.Poisson("k", pm.math.exp(f), observed=table["k"])
    return model


def hmm_example(table):
    with pm.Model(coords={"state": [1, 2]}) as model:
        rows = pt.log(pt.stack([pm.Dirichlet(name, np.ones(2), dims="state") for name in ("theta1", "theta2")]))
        positive = pm.distributions.transforms.Ordered(positive=True)
        mu = pm.Normal("mu", [3, 10], 1, transform=positive, initval=[3, 10], dims="state")
        emitted = pm.logp(pm.Normal.dist(mu, 1), table[["y"]].to_numpy())
        forward = pytensor.scan(
            lambda now, before, rows: now + pt.logsumexp(before[:, None] + rows, axis=0),
            emitted[1:],
            emitted[0],
            rows,
            return_updates=False,
        )
        pm.Potential("series", pt.logsumexp(forward[-1]))
    return model


def posteriordb_ark(table):
    y = table["y"].to_numpy()
    with pm.Model(coords={"lag": range(1, 6)}) as model:
        lagged = np.column_stack([y[5 - lag : -lag] for lag in range(1, 6)])
        mean = pm.Normal("alpha", 0, 10) + lagged @ pm.Normal("beta", 0, 10, dims="lag")
        pm.Normal("y", mean, pm.HalfCauchy("sigma", 2.5), observed=y[5:])
    return model


def _flat_line(x, y, noise):
    with pm.Model(coords={"term": [1, 2]}) as model:
        beta = pm.Flat("beta", dims="term")
        pm.Normal("y", beta[0] + beta[1] * pm.Data("x", x), noise("sigma"), observed=y)
    return model


def posteriordb_earnings(table):
    return _flat_line(table["height"], table["earn"], pm.HalfFlat)


def posteriordb_kidiq(table):
    return _flat_line(table["mom_iq"], table["kid_score"], lambda name: pm.HalfCauchy(name, 2.5))


def posteriordb_garch(table):
    y = table["y"].to_numpy()
    with pm.Model() as model:
        mu, alpha0, alpha1 = pm.Flat("mu"), pm.HalfFlat("alpha0"), pm.Uniform("alpha1")
        beta1 = pm.Uniform("beta1", 0, 1 - alpha1)
        pm.Potential("flat_on_the_triangle", pt.log(1 - alpha1))
        variances = pytensor.scan(
            lambda push, before, beta1: push + beta1 * before,
            alpha0 + alpha1 * (y[:-1] - mu) ** 2,
            pt.as_tensor(np.float64(0.25)),
            beta1,
            return_updates=False,
        )
        pm.Normal("y", mu, pt.sqrt(pt.concatenate([[0.25], variances])), observed=y)
    return model


def posteriordb_gauss_mix(table):
    with pm.Model(coords={"component": [1, 2]}) as model:
        mu = pm.Normal("mu", 0, 2, transform=pm.distributions.transforms.ordered, initval=[-1, 1], dims="component")
        sigma, theta = pm.HalfNormal("sigma", 2, dims="component"), pm.Beta("theta", 5, 5)
        pm.NormalMixture("y", pt.stack([theta, 1 - theta]), mu, sigma, observed=table["y"])
    return model


def posteriordb_gp_regr(table):
    with pm.Model() as model:
        rho, alpha, sigma = pm.Gamma("rho", 25, 4), pm.HalfNormal("alpha", 2), pm.HalfNormal("sigma")
        process = pm.gp.Marginal(cov_func=alpha**2 * pm.gp.cov.ExpQuad(1, rho))
        process.marginal_likelihood("y", table[["x"]].to_numpy(), table["y"].to_numpy(), sigma=pt.sqrt(sigma))
    return model


def posteriordb_kilpisjarvi(table):
    with pm.Model() as model:
        mean = pm.Normal("alpha", 9.31290322580645, 100) + pm.Normal("beta", 0, 1 / 30) * table["x"].to_numpy()
        pm.Normal("y", mean, pm.HalfFlat("sigma"), observed=table["y"])
    return model


NAMES = (
    *("eight_schools", "eight_schools_noncentred", "radon", "epilepsy", "gp_poisson", "hmm_example"),
    *(f"posteriordb_{name}" for name in ("ark", "earnings", "garch", "gauss_mix", "gp_regr", "kidiq", "kilpisjarvi")),
)
