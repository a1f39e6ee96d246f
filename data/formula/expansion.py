"""A parsed formula, and the columns that its terms expand to once the table's labels and rows are known."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import Any

import formulaic
import pandas as pd
from formulaic.parser.types import Factor, Term

from bayeszoo.data import limits
from bayeszoo.data.columns.conventions import Conventions
from bayeszoo.data.columns.variables import Observed, baseline_note
from bayeszoo.data.core.encoding import Feature, GroupTerms
from bayeszoo.data.dataset import Array
from bayeszoo.data.errors import InputError
from bayeszoo.data.formula.factors import (
    Coded,
    Translator,
)
from bayeszoo.data.read.table import Column

type Terms = list[tuple[str, ...]]  # each a product of factors


@dataclass(frozen=True)
class Varying:
    """Coefficients that vary over the groups that some columns make."""

    columns: tuple[Column, ...]
    terms: Terms  # with () for the intercept
    correlated: bool


@dataclass(frozen=True)
class Formula:
    targets: list[Column]
    inputs: list[Column]
    as_labels: set[Column]  # those inside C()
    intercept: bool
    left: Terms
    right: Terms
    varying: list[Varying]
    offsets: list[str]

    def features(
        self, values: Sequence[Observed], kept: Array, context: Conventions
    ) -> tuple[list[Feature], list[Feature], tuple[GroupTerms, ...], Feature | None]:
        """The targets, inputs, group terms and offset, with each transform's state learnt from the kept rows."""
        translator = Translator(values, kept, context)
        targets = [feature for (factor,) in self.left for feature in translator.target(factor)]
        inputs = _expanded(self.right, self.intercept, translator)
        return targets, inputs, _gathered(self.varying, translator), translator.offset(self.offsets)


def _expanded(terms: Terms, intercept: bool, translator: Translator) -> list[Feature]:
    coded = {factor: translator.factor(factor) for term in terms for factor in term}
    features = list[Feature]()
    for term in _full_rank_terms(terms, coded, intercept):
        factors = [each.columns(reduced) for each, reduced in term]
        limits.check_shape("The formula", 1, len(features) + math.prod(map(len, factors)))
        features += [reduce(_times, reversed(parts)) for parts in product(*reversed(factors))]
        for each, reduced in term:
            if reduced and each.category:
                translator.context.notes += baseline_note(each.category, each.baseline)
    return features


def _gathered(varying: Sequence[Varying], translator: Translator) -> tuple[GroupTerms, ...]:
    """One for each set of groups, however its columns were ordered."""
    found = dict[frozenset[Column], GroupTerms]()
    for each in varying:
        slopes = _expanded([term for term in each.terms if term], () in each.terms, translator)
        own = (*[Feature("Intercept", 1.0)] * (() in each.terms), *(slope.beside_intercept() for slope in slopes))
        terms = found.get(frozenset(each.columns), GroupTerms(tuple(column.name for column in each.columns), (), ()))
        if not own:
            raise InputError(f"A term on {terms.name} in --formula has no coefficient. Write (1 | {terms.name}).")
        if twice := [feature.name for feature in own if feature in terms.coefficients]:
            raise InputError(
                f"--formula lets {twice[0]} vary over {terms.name} twice. Give it once: a term has an intercept unless "
                f"it begins with 0, as in (1 | {terms.name}) + (0 + x | {terms.name})."
            )
        blocks = (len(own),) if each.correlated else (1,) * len(own)
        terms = replace(terms, coefficients=terms.coefficients + own, blocks=terms.blocks + blocks)
        if len(terms.coefficients) > limits.MAX_GROUP_COEFFICIENTS:
            raise InputError(
                f"--formula lets {len(terms.coefficients):,} coefficients vary over {terms.name}, and the limit is "
                f"{limits.MAX_GROUP_COEFFICIENTS}. For a category c with many labels, write (1 | {terms.name}:c)."
            )
        found[frozenset(each.columns)] = terms
    return tuple(found.values())


def _full_rank_terms(terms: Terms, coded: dict[str, Coded], intercept: bool) -> list[list[tuple[Coded, bool]]]:
    """For each term, each factor and whether it loses its baseline, which earlier terms already span."""
    keys = {factor: f"f{index}" for index, factor in enumerate(coded)}
    by_key = {keys[factor]: each for factor, each in coded.items()}
    if any(sum(coded[factor].category is not None for factor in term) > 8 for term in terms):
        raise InputError("--formula crosses more than 8 category columns in one term. Use fewer.")
    stand_in = pd.DataFrame(
        {key: [0.0, 1.0] if each.category is None else pd.Categorical(["a", "b"]) for key, each in by_key.items()},
        index=range(2),
    )
    lookups = [Term([Factor(keys[factor], eval_method="lookup") for factor in term]) for term in terms]
    constant = [Term([Factor("1", eval_method="literal")])] if intercept else []
    spec: Any = formulaic.Formula([*constant, *lookups]).get_model_matrix(stand_in, context={}).model_spec
    return [
        [(by_key[scoped.factor.expr], scoped.reduced) for scoped in term.factors]
        for row in spec.structure
        for term in row.scoped_terms
        if term.factors
    ]


def _times(left: Feature, right: Feature) -> Feature:
    return Feature(f"{left.name}:{right.name}", ("*", left.expression, right.expression))
