"""Priors by name: how they are read, and that the prior in force is the one asked for."""

import pytest

from bayeszoo.data.errors import InputError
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
