"""The precision of a Gaussian whose mean is known (PRML 2.3.6).

precision ~ Gamma(a0, b0)
x_n ~ N(mu, 1/precision)
"""

from __future__ import annotations

from bayeszoo.analytic.gaussian_precision import GaussianPrecision, defaults
from bayeszoo.models.core import Columns, Dataset, Example, Model, Setting, inputs, pm, script
from bayeszoo.models.core.priors import by_name, parameter
from bayeszoo.models.core.settings import positive, real


def build(data: Dataset, mu: float, a0: float, b0: float) -> pm.Model:
    with pm.Model() as model:
        x = pm.Data("x_data", data.y, dims="row")
        mu, a0, b0 = inputs(mu=mu, a0=a0, b0=b0)
        precision = pm.Gamma("precision", alpha=a0, beta=b0)
        pm.Normal("x", mu=mu, tau=precision, observed=x, dims="row")
    return model


MODEL = Model(
    name="gaussian-precision",
    section="2.3.6",
    doc=__doc__,
    columns=Columns(target="real", streams=True),
    settings=(
        Setting("mu", "known mean", real),
        Setting("a0", "shape of the precision's Gamma prior", positive, 1.0, prior=True),
        Setting("b0", "rate of the precision's Gamma prior", positive, prior=True),
    ),
    example=Example("michelson", y="speed", settings={"mu": 850, "a0": 2, "b0": 10_000}),
    build=build,
    companion=GaussianPrecision,
    defaults=defaults,
    by_name=by_name(parameter("precision", "gamma", "a0", "b0"), instead="multilevel-regression"),
)

if __name__ == "__main__":
    script(__file__)
