"""The probabilities of several categories (PRML 2.2).

mu ~ Dirichlet(alpha)
x_n ~ Categorical(mu)
"""

from __future__ import annotations

import numpy as np

from bayeszoo.analytic.core.companion import Numbers
from bayeszoo.analytic.dirichlet_categorical import DirichletCategorical, defaults
from bayeszoo.models.core import Columns, Dataset, Example, Model, Setting, inputs, pm, script
from bayeszoo.models.core.axes import PER_CLASS
from bayeszoo.models.core.priors import by_name
from bayeszoo.models.core.settings import labels, positives


def build(data: Dataset, alpha: Numbers, categories: list[str]) -> pm.Model:
    with pm.Model(coords={"category": categories}) as model:
        x = pm.Data("x_data", data.target.astype(int), dims="row")
        (alpha,) = inputs(alpha=np.full(len(categories), alpha))
        mu = pm.Dirichlet("mu", a=alpha, dims="category")
        pm.Categorical("x", p=mu, observed=x, dims="row")
    return model


MODEL = Model(
    name="dirichlet-categorical",
    section="2.2",
    doc=__doc__,
    columns=Columns(target="category", streams=True),
    settings=(
        Setting("alpha", "prior count of each category", positives, 1.0, prior=True, axes=PER_CLASS),
        Setting("categories", "the categories in order, with any not yet seen", labels),
    ),
    example=Example("penguins", y="species"),
    build=build,
    companion=DirichletCategorical,
    defaults=defaults,
    by_name=by_name(instead="softmax-regression"),
)

if __name__ == "__main__":
    script(__file__)
