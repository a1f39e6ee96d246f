"""Formulas such as `y ~ x + log(z) + group + x:group`.

formulaic expands the terms and decides which dummies each needs. It sees only placeholders, never a
column's name or cells, and evaluates nothing: each factor is translated by `factors.py`.
"""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import Any

import formulaic
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import Factor, Term

from bayeszoo.data import limits
from bayeszoo.data.columns.conventions import Conventions
from bayeszoo.data.columns.roles import check_target_count, default_inputs
from bayeszoo.data.columns.variables import Observed, baseline_note
from bayeszoo.data.core.encoding import Feature, GroupTerms
from bayeszoo.data.dataset import Array, Columns
from bayeszoo.data.errors import InputError
from bayeszoo.data.formula.factors import (
    PLACEHOLDER,
    Coded,
    Translator,
    hidden,
    labelled_columns,
    parse_factor,
    restored,
)
from bayeszoo.data.formula.groups import Bar, split_special
from bayeszoo.data.formula.operators import DOT, lost_target, lost_term
from bayeszoo.data.read.table import Column, Names, RawTable, listed

_TOKEN = re.compile(
    r"""`(?P<quoted>[^`]+)`|(?P<string>"[^"]*"|'[^']*')|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?!\w))"""
    r"|(?P<name>(?:[\w.]|[^\x00-\x7f\s])+)(?P<called>\s*(?:\(|=(?!=)))?"
)
_NOT_EXPANDED = re.compile(r"[\w.]+\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|\{[^{}]*\}")
_EQUATION = re.compile(r"\s*[\w.]+(?:\([^()]*\))?\s*=(?!=)")
_DOT = re.compile(r"(?<![\w.\"'])\.(?![\w.])")
# One side at a time; no `|` or nested formulas.
_LEFT, _RIGHT = (DefaultFormulaParser(include_intercept=each, feature_flags=set()) for each in (False, True))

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


def parse_formula(
    text: str,
    columns: Columns,
    y: Names | None,
    x: Names | None,
    intercept: bool | None,
    context: Conventions,
) -> Formula:
    table = context.table
    if x is not None:
        raise InputError("Give the inputs either in --formula or with --x, not both.")
    if len(text) > limits.MAX_FORMULA_CHARACTERS:
        raise InputError(f"--formula is over {limits.MAX_FORMULA_CHARACTERS:,} characters. Use . or --x.")
    left_text, tilde, right_text = _with_placeholders(text, context).rpartition("~")
    if not tilde and _EQUATION.match(right_text):
        raise InputError("A formula has ~ between its sides, not =. Write it like 'y ~ x + log(z)'.")
    if re.search(r"\||\b(cbind|p|prop|proportion)\s*\(", left_text):
        raise InputError(
            "The left of --formula is the target alone. Name its trials, weights or known errors with --trials, "
            "--weights or --se."
        )
    right_text, bars, offsets = split_special(right_text, table)
    varying = [each for bar in bars for each in _varying(bar, text, table)]
    offsets = [each.replace("^", "**") for each in offsets]
    context.reserved += [*(column for each in varying for column in each.columns), *_columns_in([(*offsets,)], table)]
    named: Terms = [(f"v{table.columns.index(column)}",) for column in table.select(() if y is None else y)]
    left = named
    if left_text.strip():
        left = _terms(left_text, _LEFT, text, table)
        _check_nothing_lost(lost_target, left_text, _LEFT, table)
    if named and named != left:
        raise InputError("--y and the left of --formula name different targets. Give one of them.")
    if columns.target is None and left:
        raise InputError("This model has no target. Leave the left of the formula empty, as in ~ a + log(b).")
    if columns.target is not None:
        check_target_count([restored(":".join(term), table) for term in left], columns)
    plain = all(PLACEHOLDER.fullmatch(factor) for term in left for factor in term)
    if any(len(term) > 1 for term in left) or (columns.target != "real" and not plain):
        raise InputError("The left of --formula must be a column, or for a numeric target a function of one.")
    targets = _columns_in(left, table)
    others = ""
    if _DOT.search(right_text):
        others = " + ".join(f"v{table.columns.index(column)}" for column in default_inputs(targets, context))
    right = _terms(_DOT.sub(f"({others or 1})", right_text), _RIGHT, text, table)
    _check_nothing_lost(lost_term, _DOT.sub(DOT, right_text), _RIGHT, table)
    used = [*right, *(term for each in varying for term in each.terms), (*offsets,)]
    inputs = _columns_in(used, table)
    if targets and set(targets) <= {*inputs, *context.reserved}:
        raise InputError(f"{targets[0].name!r} is on both sides of --formula. Take it off the right.")
    if intercept and () not in right:
        raise InputError("--formula removes the intercept, but intercept is set to true. Give one of them.")
    trees = [parse_factor(factor, table) for term in used for factor in term]
    return Formula(
        targets=[column for column in targets if column not in inputs],
        inputs=inputs,
        as_labels={column for tree in trees for column in labelled_columns(tree, table)},
        intercept=() in right and intercept is not False,
        left=left,
        right=[term for term in right if term],
        varying=varying,
        offsets=offsets,
    )


def _varying(bar: Bar, text: str, table: RawTable) -> Iterator[Varying]:
    """One for each set of groups: a/b makes two, which are a and a:b."""
    if _DOT.search(f"{bar.coefficients} {bar.groups}"):
        raise InputError("A group term in --formula cannot hold a dot. Name its columns, as in (1 + x | g).")
    terms = _terms(bar.coefficients, _RIGHT, text, table)
    _check_nothing_lost(lost_term, bar.coefficients, _RIGHT, table)
    groups = re.sub(r"\b(?:C|factor)\s*\(\s*(v\d+)\s*\)", r"\1", bar.groups)
    for term in _terms(groups, _LEFT, text, table) or [()]:
        if not term or not all(map(PLACEHOLDER.fullmatch, term)):
            shown = restored(bar.groups.strip(), table, quoted=True)
            raise InputError(f"--formula cannot make groups of {shown}. After | write columns, as in g, a:b or a/b.")
        yield Varying(tuple(_columns_in([term], table)), terms, bar.correlated)


def _with_placeholders(text: str, context: Conventions) -> str:
    """Put v0, v1, ... for column names, which may then hold anything and be in any letter case, and hide labels."""
    table, spellings = context.table, dict[Column, str]()

    def stand_in(token: re.Match[str]) -> str:
        if token["string"]:
            return hidden(token["string"][1:-1])
        name = token["quoted"] or token["name"]
        if name is None or token["called"] or token["name"] in (".", "True", "False"):
            return token[0]
        if token["name"] in ("pi", "np.pi") and not table.find(name):
            return "pi"
        try:
            column = table.column(name)
        except InputError as error:
            odd = any(not each.isidentifier() for each in table.names)
            advice = " In a formula, put `backticks` round a name with spaces or signs." if odd else ""
            raise InputError(f"{error}{advice}") from None
        if (other := spellings.setdefault(column, name)) != name:
            context.warnings.append(f"In --formula, {listed([other, name])} are the same column, {column.name!r}.")
        return f"v{table.columns.index(column)}"

    return _TOKEN.sub(stand_in, text)


def _terms(side: str, parser: DefaultFormulaParser, text: str, table: RawTable) -> Terms:
    """A side's terms, with () for the intercept."""
    side = side.replace("^", "**")
    _check_expansion(_NOT_EXPANDED.sub("f", side))
    try:
        if not side.strip():
            raise SyntaxError("nothing follows ~")
        parsed: Any = formulaic.Formula(side, _parser=parser)
        terms = [tuple(factor.expr for factor in term.factors) for term in parsed]
    except (FormulaicError, SyntaxError, ValueError, TypeError, AttributeError, RecursionError) as error:
        reason = restored(str(error).partition("\n")[0].rstrip("."), table)
        raise InputError(
            f"Cannot read --formula {text!r}: {reason}. Write it like 'y ~ x + log(z) + group + x:group'."
        ) from None
    terms = [() if term == ("1",) else term for term in terms]
    for factor in {factor for term in terms for factor in term}:
        if isinstance(parse_factor(factor, table), ast.Constant):
            shown = restored(factor, table)
            raise InputError(f"--formula has the constant {shown} as a factor. For arithmetic write I(2 * x).")
    return terms


def _check_nothing_lost(
    loss_in: Callable[[Any], str | None], side: str, parser: DefaultFormulaParser, table: RawTable
) -> None:
    if loss := loss_in(parser.get_ast(side.replace("^", "**"))):
        raise InputError(f"In a formula, {restored(loss, table, quoted=True)}.")


def _check_expansion(outline: str) -> None:
    # An upper bound on the terms, found before formulaic spends minutes on listing them.
    stack = [[0.0, 1.0, 1.0]]  # for each open bracket: its finished sum, the product so far, the last operand
    for token in re.findall(r"\*\*\s*\d+|[-+*:/()]", f"({outline})"):
        total, so_far, last = stack[-1]
        if token == "(":
            stack.append([0, 1, 1])
        elif token == ")" and len(stack) > 1:
            stack.pop()
            stack[-1][2] = total + so_far * last
        elif token in "+-":
            stack[-1] = [total + so_far * last, 1, 1]
        elif token.startswith("**"):
            power = int(token[2:])
            stack[-1][2] = max(min(last, 1e6) ** min(power, 40), min(power, 1e6))
        else:
            stack[-1] = [total, so_far * (last + (token != ":")), 1]
        if max(stack[-1]) > limits.MAX_FORMULA_TERMS:
            raise InputError(f"--formula expands to over {limits.MAX_FORMULA_TERMS:,} terms. Use fewer interactions.")


def _columns_in(terms: Terms, table: RawTable) -> list[Column]:
    trees = (parse_factor(factor, table) for term in terms for factor in term)
    names = (node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name))
    return list(dict.fromkeys(table.columns[int(name[1:])] for name in names if PLACEHOLDER.fullmatch(name)))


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
