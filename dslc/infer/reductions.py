"""Rewrites that leave a joint with fewer, and only scalar, latents."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

from dslc import distributions as families
from dslc.diagnostics import SolveError, unsupported
from dslc.distributions import law_of
from dslc.distributions.law import Law
from dslc.infer.joint import Joint, Latent
from dslc.infer.laws import domain_of, drawing, is_plain, new_latent
from dslc.infer.plates import by_plate
from dslc.infer.samples import REDUCTIONS, sample_of
from dslc.infer.tangles import is_tangled
from dslc.ir import arrays
from dslc.ir.algebra import collect
from dslc.ir.functions import clip, floor, maximum, minimum, sqrt
from dslc.ir.logic import at_most, both, less
from dslc.ir.nodes import (
    ONE,
    ZERO,
    Add,
    Call,
    Const,
    Expr,
    Lambda,
    Symbol,
    fresh,
    substitute,
    terms_of,
)
from dslc.ir.traverse import replace as replace_nodes
from dslc.ir.traverse import rewrite, walk
from dslc.limits import MAX_JOINT_STATES, MAX_UNROLLED_LATENTS
from dslc.model.domain import Domain

_MAX_SPELLED_STATES = 64
_FEW_VALUES = 8


def scalarized(joint: Joint, *, plates: bool = True) -> Joint:
    """Arrays go to statistics, children first, or else to their elements."""
    reductions = (*REDUCTIONS, by_plate) if plates else REDUCTIONS
    while arrays_left := [symbol for symbol in joint.latents if symbol.shape]:
        symbol = min(arrays_left, key=lambda s: sum(bool(c.shape) for c in joint.children(s)))
        sample = (
            sample_of(joint, symbol) if joint.shortcuts or symbol.shape[0].bounds.high > 1 else None
        )
        reduced = (reduction(sample) for reduction in reductions) if sample else ()
        joint = (next(filter(None, reduced), None) or _by_element(joint, symbol)).pruned(
            keep_improper=True
        )
    return joint


def unrolled(expr: Expr, symbol: Symbol, items: Sequence[Expr]) -> Expr:
    """`expr` with the array `symbol` spelled out, and with it each loop that reads it."""
    listed = arrays.array(*items)

    def rule(node: Expr) -> Expr | None:
        if symbol not in node.free or node is symbol:
            return listed if node is symbol else node
        args = arrays.build.match(node)
        if args and isinstance(args[0], Const) and args[0].value == len(items):
            return arrays.array(*[rewrite(item, rule) for item in arrays.items_of(node) or ()])
        return None

    return rewrite(expr, rule)


def _own_part(position: int, expr: Expr) -> Expr:
    return arrays.element(expr, position) if expr.shape else expr


def _by_element(joint: Joint, symbol: Symbol) -> Joint:
    latent, size = joint.latents[symbol], symbol.shape[0]
    name = symbol.name.partition("'")[0]
    if not isinstance(size, Const):
        raise unsupported(f"averaging this over `{name}`, whose size is not fixed,")
    if size.value > MAX_UNROLLED_LATENTS:
        raise SolveError(
            "too-large",
            f"this averages over all {size.value:,} elements of `{name}`, which do not reduce to a "
            f"statistic; the limit is {MAX_UNROLLED_LATENTS:,}",
        )
    latents: dict[Symbol, Latent] = {}
    if latent.law is not None and not latent.law.shape:
        law = law_of(latent.law)
        assert isinstance(law, families.Vector)
        items = law.chain(drawing(latents))
    else:
        items = []
        for k in range(1, int(size.value) + 1):
            own = Symbol(
                f"{symbol.name}[{k}]", symbol.kind, symbol.bounds, symbol.shape[1:], symbol.labels
            )
            latents[own] = latent.map(partial(_own_part, k))
            items.append(own)
    return joint.exchanged(symbol, latents).map(lambda expr: unrolled(expr, symbol, items))


def as_functions(joint: Joint) -> Joint:
    for symbol, latent in joint.latents.items():
        if latent.law and not symbol.shape:
            joint = _as_function(joint, symbol, law_of(latent.law)) or joint
    return joint


def simplified(joint: Joint, keep: Symbol | None = None) -> Joint:
    joint = as_functions(joint)
    if is_tangled(joint):
        raise TooManyDimensions
    while joint.shortcuts and (merged := _merged_pair(joint, keep)):
        joint = merged
    return _fused(joint, keep) or joint


def _as_function(joint: Joint, symbol: Symbol, law: Law) -> Joint | None:
    """A variable without a density of its own, as a function of one that has."""
    args = law.node.args
    if isinstance(law, families.Censored):
        if args[3] is not ZERO:
            raise SolveError(
                "not-generative",
                "a `Censored(right = ...)` value says what was seen, so it has no average",
                "give the data, or state the censoring time with `upper = ...`",
            )
        base, latents = new_latent(symbol.name, law.base)
        return joint.defining(symbol, clip(base, args[1], args[2]), latents)
    if isinstance(law, families.Draws):
        rows = Domain(ZERO, args[1].shape[0] - 1, step=ONE)
        row = rows.symbol(f"row of {args[0]!r}")
        return joint.defining(
            symbol, arrays.element(args[1], row + 1), {row: Latent(None, rows, listed=True)}
        )
    return None


def _merged_pair(joint: Joint, keep: Symbol | None) -> Joint | None:
    """Two independent draws that are read only through a sum whose law is known."""
    summable = {
        symbol: own
        for symbol, latent in joint.latents.items()
        if latent.law and not symbol.shape and symbol is not keep and is_plain(latent.law)
        if isinstance(own := law_of(latent.law), _SUMMABLE) and not joint.children(symbol)
    }

    if len(summable) < 2:
        return None
    sums = (
        n for e in joint.expressions() for n in walk(e, lambda n: len(n.free & summable.keys()) > 1)
    )
    for node in (node for node in sums if isinstance(node, Add)):
        slopes = {
            s: terms[s] for s in summable if s in node.free and s in (terms := collect(node, s))
        }
        for first, second in list(combinations(slopes, 2))[:3]:
            if _is_read_without(joint, first, second) or _is_read_without(joint, second, first):
                continue
            ratio = slopes[second] / slopes[first]
            law = _law_of_combination(summable[first], summable[second], ratio)
            if (
                law is None
                or joint.random_in(ratio)
                or not slopes[first].bounds.magnitude().positive
            ):
                continue
            total, latents = new_latent("sum", law)
            merged = joint.exchanged(second, {}).defining(first, total - ratio * second, latents)
            if not any(second in expr.free for expr in merged.expressions()):
                return merged
    return None


def _is_read_without(joint: Joint, symbol: Symbol, other: Symbol) -> bool:
    return any(symbol in e.free and other not in e.free for e in joint.expressions())


_SUMMABLE = (families.Normal, families.Poisson, families.Binomial, families.Gamma)


def _law_of_combination(first: Law, second: Law, ratio: Expr) -> Law | None:
    """The law of `first + ratio * second`."""
    a, b = first.node.args, second.node.args
    if type(first) is not type(second):
        return None
    if isinstance(first, families.Normal):
        return families.Normal(a[0] + ratio * b[0], sqrt(a[1] ** 2 + (ratio * b[1]) ** 2))
    if ratio is not ONE or a[1:] != b[1:]:
        return None
    return law_of(first.node.rebuild([a[0] + b[0], *a[1:]]))


def _few_values(latent: Latent) -> list[Expr] | None:
    if latent.listed or not is_plain(latent.law):
        return None
    domain = domain_of(law_of(latent.law)) if latent.law else latent.domain
    count = domain.cardinality
    values = domain.members() if isinstance(count, Const) and count.value <= _FEW_VALUES else None
    return values if values and not any(value.free for value in values) else None


def _fused(joint: Joint, keep: Symbol | None) -> Joint | None:
    """Many small finite latents that one factor reads together become one counter of their states.

    Spelling out each state would double the program with each latent; a counter makes it a loop.
    """
    if len(joint.latents) < 2:
        return None
    small = {
        s: values
        for s, latent in joint.latents.items()
        if s is not keep and (values := _few_values(latent))
    }
    factors = [*[term for _, term in terms_of(joint.operand)], *list(joint.expressions())[1:]]
    cliques = [{s: values for s, values in small.items() if s in factor.free} for factor in factors]
    finite = max(cliques, key=lambda clique: math.prod(map(len, clique.values())))
    states = math.prod(map(len, finite.values()))
    if states <= _MAX_SPELLED_STATES:
        return None
    if states > MAX_JOINT_STATES:
        raise TooManyDimensions(f"{states:,} combinations of values")
    counter = fresh(Domain(ZERO, Const(states - 1), step=ONE).symbol("state"))
    digits, weights, stride = {}, [], 1
    for symbol, values in finite.items():
        digit = floor(counter / stride) - len(values) * floor(counter / (stride * len(values)))
        position = clip(digit + 1, 1, len(values))
        digits[symbol] = arrays.element(arrays.array(*values), position)
        if node := joint.latents[symbol].law:
            weights.append(
                arrays.element(arrays.array(*map(law_of(node).log_density, values)), position)
            )
        stride *= len(values)
    latents = {s: latent for s, latent in joint.latents.items() if s not in finite}
    latents[counter] = Latent(None, Domain(ZERO, Const(states - 1), step=ONE), listed=True)
    fused = replace(joint, latents=latents).weighted(*weights)
    return fused.map(lambda expr: substitute(expr, digits)).using("enumeration")


class TooManyDimensions(Exception):
    """The joint is beyond sums and quadrature."""


def by_winner(joint: Joint) -> list[Expr] | None:
    """Splits an operand that reads the largest of several latents by which one that is.

    Given the winner's value the others are independent, so each term is one integral.
    """
    for node in walk(
        joint.operand, lambda n: len(joint.random_in(n)) > 2 and not isinstance(n, Lambda)
    ):
        op = node.op if isinstance(node, Call) else None
        picks = op in (arrays.argmax, arrays.argmin)
        items = (
            arrays.array.match(node.args[0])
            if picks
            else node.args
            if op in (maximum, minimum)
            else None
        )
        if not items or len(items) < 3:
            continue
        sign = 1 if op in (maximum, arrays.argmax) else -1
        value_node = (maximum if sign > 0 else minimum)(*items)
        terms = []
        for k, item in enumerate(items):
            beats = [less(sign * other, sign * item) for other in items[:k]]
            beats += [at_most(sign * other, sign * item) for other in items[k + 1 :]]
            known = {value_node: item, node: Const(k + 1) if picks else item}
            terms.append(replace_nodes(joint.operand, known) * both(*beats))
        return terms
    return None
