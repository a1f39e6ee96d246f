"""The probability of a yes-or-no outcome (PRML 2.1).

mu ~ Beta(a, b)
x_n ~ Bernoulli(mu)

With --trials, x_n ~ Binomial(trials_n, mu).
"""

from __future__ import annotations

from bayeszoo.analytic.beta_bernoulli import BetaBernoulli
from bayeszoo.models.core import Columns, Dataset, Example, Model, Setting, inputs, pm, script
from bayeszoo.models.core.priors import by_name, parameter
from bayeszoo.models.core.settings import positive


def build(data: Dataset, a: float, b: float) -> pm.Model:
    with pm.Model() as model:
        x = pm.Data("x_data", data.target.astype(int), dims="row")
        a, b = inputs(a=a, b=b)
        mu = pm.Beta("mu", alpha=a, beta=b)
        if "trials" in data.roles:
            trials = pm.Data("trials", data.roles["trials"].astype(int), dims="row")
            pm.Binomial("x", n=trials, p=mu, observed=x, dims="row")
        else:
            pm.Bernoulli("x", p=mu, observed=x, dims="row")
    return model


MODEL = Model(
    name="beta-bernoulli",
    section="2.1",
    doc=__doc__,
    columns=Columns(target="binary", streams=True, roles=("trials",)),
    settings=(
        Setting("a", "prior count of ones", positive, 1.0, prior=True),
        Setting("b", "prior count of zeros", positive, 1.0, prior=True),
    ),
    example=Example("penguins", y="sex", settings={"a": 2, "b": 2}),
    build=build,
    companion=BetaBernoulli,
    by_name=by_name(parameter("mu", "beta", "a", "b"), instead="binomial-regression"),
)

if __name__ == "__main__":
    script(__file__)
