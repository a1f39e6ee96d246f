"""The mean and the precision of a Gaussian (PRML 2.3.6, 10.1.3).

precision ~ Gamma(a0, b0)
mu ~ N(mu0, 1/(beta0 precision))
x_n ~ N(mu, 1/precision)
"""

from __future__ import annotations

from bayeszoo.analytic.normal_gamma import NormalGamma, defaults
from bayeszoo.models.core import Columns, Dataset, Example, Model, Setting, inputs, pm, script
from bayeszoo.models.core.priors import by_name, parameter
from bayeszoo.models.core.settings import positive, real
from bayeszoo.models.core.weight_priors import conjugate_mean


def build(data: Dataset, mu0: float, beta0: float, a0: float, b0: float) -> pm.Model:
    with pm.Model() as model:
        x = pm.Data("x_data", data.y, dims="row")
        mu0, beta0, a0, b0 = inputs(mu0=mu0, beta0=beta0, a0=a0, b0=b0)
        precision = pm.Gamma("precision", alpha=a0, beta=b0)
        mu = pm.Normal("mu", mu=mu0, tau=beta0 * precision)
        pm.Normal("x", mu=mu, tau=precision, observed=x, dims="row")
    return model


MODEL = Model(
    name="normal-gamma",
    section="2.3.6, 10.1.3",
    doc=__doc__,
    columns=Columns(target="real", streams=True),
    settings=(
        Setting("mu0", "prior mean of mu", real, prior=True),
        Setting("beta0", "how many rows the prior mean is worth", positive, 0.01, prior=True),
        Setting("a0", "shape of the precision's Gamma prior", positive, 1.0, prior=True),
        Setting("b0", "rate of the precision's Gamma prior", positive, prior=True),
    ),
    example=Example("michelson", y="speed", settings={"mu0": 800, "beta0": 0.2, "a0": 2, "b0": 10_000}),
    build=build,
    companion=NormalGamma,
    defaults=defaults,
    by_name=by_name(
        parameter("precision", "gamma", "a0", "b0"),
        conjugate_mean("mu", "mu0", "beta0"),
        instead="multilevel-regression",
    ),
)

if __name__ == "__main__":
    script(__file__)
