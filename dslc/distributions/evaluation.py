"""`pdf`, `cdf` and `quantile` of any distribution: in closed form, or else numerically."""

from __future__ import annotations

from dslc.distributions.built import (
    Compound,
    Wrapped,
    as_measure,
    law_of,
    log_chance,
    log_density_anywhere,
)
from dslc.ir import numerics
from dslc.ir.functions import clip, exp, floor
from dslc.ir.nodes import INF, NEG_INF, Expr, Kind, Lambda, Symbol, fresh


def density_at(node: Expr, x: Expr) -> Expr:
    return exp(log_density_anywhere(law_of(node), x))


def cdf_at(node: Expr, x: Expr) -> Expr:
    law = law_of(node)
    closed = law.cdf(floor(x) if law.support.kind is Kind.INTEGER else x)
    return closed or exp(log_chance(law, NEG_INF, x))


def quantile_at(node: Expr, q: Expr) -> Expr:
    law = law_of(node)
    if closed := law.quantile(q):
        return closed
    support = law.support
    t = fresh(Symbol("t", support.kind))
    if support.values is None and law.cdf(t) is None and not isinstance(law, Compound | Wrapped):
        return numerics.measure_quantile(as_measure(law, NEG_INF, INF), q)
    above = law.sf(t) or 1 - cdf_at(node, t)
    start = clip(0, support.low, support.high)
    gap = numerics.quantile_gap(cdf_at(node, t), above, q)
    return numerics.root(Lambda(t, gap), support.low, support.high, start, 1)
