"""Short ways to fit a model and to read the result."""

import numpy as np

import bayeszoo as bz
from bayeszoo.inference import engines
from bayeszoo.inference.runner import run_engine


def exact(model, table, **settings):
    return bz.fit(model, table, method="exact", **settings).to_json()["reference"]


def fit(problem, method, **options):
    return run_engine(problem, engines.find(method), options=options)


def of_weights(parameters, key):
    return np.array([row[key] for name, row in parameters.items() if name.startswith("w[")])
