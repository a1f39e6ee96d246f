"""The mean of a Gaussian whose spread is known (PRML 2.3.6).

mu ~ N(mu0, sigma0²)
x_n ~ N(mu, sigma²)
"""

from __future__ import annotations

from bayeszoo.analytic.gaussian_mean import GaussianMean, defaults
from bayeszoo.models.core import Columns, Dataset, Example, Model, Setting, inputs, pm, script
from bayeszoo.models.core.priors import by_name, parameter
from bayeszoo.models.core.settings import positive, real


def build(data: Dataset, sigma: float, mu0: float, sigma0: float) -> pm.Model:
    with pm.Model() as model:
        x = pm.Data("x_data", data.y, dims="row")
        sigma, mu0, sigma0 = inputs(sigma=sigma, mu0=mu0, sigma0=sigma0)
        mu = pm.Normal("mu", mu=mu0, sigma=sigma0)
        pm.Normal("x", mu=mu, sigma=sigma, observed=x, dims="row")
    return model


MODEL = Model(
    name="gaussian-mean",
    section="2.3.6",
    doc=__doc__,
    columns=Columns(target="real", streams=True),
    settings=(
        Setting("sigma", "known sd of one observation", positive),
        Setting("mu0", "prior mean of mu", real, prior=True),
        Setting("sigma0", "prior sd of mu", positive, prior=True),
    ),
    example=Example("michelson", y="speed", settings={"sigma": 80, "mu0": 800, "sigma0": 200}),
    build=build,
    companion=GaussianMean,
    defaults=defaults,
    by_name=by_name(parameter("mu", "normal", "mu0", "sigma0"), instead="multilevel-regression"),
)

if __name__ == "__main__":
    script(__file__)
