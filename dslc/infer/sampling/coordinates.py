"""Writes latents as functions of plain coordinates: uniform ones, or unconstrained real ones."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from dslc import distributions as families
from dslc.diagnostics import unsupported
from dslc.distributions import law_of
from dslc.distributions.law import Law
from dslc.distributions.real import Cauchy
from dslc.infer.joint import Joint, Latent
from dslc.infer.laws import components_of, domain_of, is_plain
from dslc.ir import arrays, numerics
from dslc.ir.functions import (
    HALF,
    PI,
    clip,
    exp,
    floor,
    log,
    logistic,
    softplus,
    tan,
    xlog1py,
    xlogy,
)
from dslc.ir.interval import Interval
from dslc.ir.logic import at_most, both, cases, less, where
from dslc.ir.nodes import (
    INF,
    NEG_INF,
    ONE,
    ZERO,
    Const,
    Expr,
    Kind,
    Lambda,
    Symbol,
    add,
    fresh,
    substitute,
    terms_of,
)
from dslc.ir.special import normal_cdf
from dslc.ir.traverse import rewrite
from dslc.model.domain import Domain

_MAX_LISTED = 16
_LEAST_KEPT = 1e-4
Uniform = Callable[[], Expr]  # makes an independent uniform variable


class Target(NamedTuple):
    """An unnormalized density over all of real space, cut down to where `allowed` holds."""

    coordinates: tuple[Symbol, ...]
    log_density: Expr
    allowed: Expr
    may_be_improper: bool


def parents_first(joint: Joint) -> list[Symbol]:
    parents = {
        symbol: [other for other in joint.latents if other in latent.parents - {symbol}]
        for symbol, latent in joint.latents.items()
    }
    return list(TopologicalSorter(parents).static_order())


def informed(joint: Joint) -> Joint:
    """The latents that evidence bears on, and those without a law. The rest follow from them."""
    lawless = [s for s, latent in joint.latents.items() if not (latent.law or latent.listed)]
    return joint.averaging(arrays.array(*lawless)).pruned().averaging(ONE)


def unconstrained(joint: Joint, *, standardized: bool) -> tuple[Target, dict[Symbol, Expr]]:
    """The joint's density in real coordinates, and each latent in terms of them.

    Where data say little, a latent is better `standardized`: measured on its prior's own scale.
    """
    coordinates: list[Symbol] = []
    values: dict[Symbol, Expr] = {}
    terms: list[Expr] = []

    def coordinate(*, normal: bool) -> Symbol:
        coordinates.append(z := Symbol(f"#z{len(coordinates):04}"))
        terms.append(-(z**2) / 2 if normal else ZERO)
        return z

    for symbol in parents_first(joint):
        latent = joint.latents[symbol].map(lambda expr: substitute(expr, values))
        law = law_of(latent.law) if latent.law else None
        domain = domain_of(law) if law else latent.domain
        if not _has_density(latent.law, domain):
            values[symbol] = _drawn(latent, lambda: normal_cdf(coordinate(normal=True)))
        elif standardized and isinstance(law, families.Normal | families.LogNormal):
            value = law.args[0] + law.args[1] * coordinate(normal=True)
            values[symbol] = value if isinstance(law, families.Normal) else exp(value)
        else:
            values[symbol], log_slope = _onto(domain, coordinate(normal=False))
            terms += [log_slope, law.log_density(values[symbol]) if law else ZERO]
    log_density = rewrite(add(*terms, substitute(add(*joint.weights), values)), _in_log_odds)
    allowed = substitute(both(*joint.constraints), values)
    return Target(tuple(coordinates), log_density, allowed, bool(joint.improper)), values


def _has_density(node: Expr | None, domain: Domain) -> bool:
    """Over all of one interval."""
    if is_plain(node):
        return domain.is_interval
    parts = [part for _, part in components_of(law_of(node))] if node else []
    owns = [domain_of(law_of(part)) for part in parts]
    return bool(parts) and all(
        own[:2] == domain[:2] and _has_density(part, own)
        for part, own in zip(parts, owns, strict=True)
    )


def _in_log_odds(node: Expr) -> Expr | None:
    """A chance rounds to 1 long before its log odds overflow. The two logs also share work."""
    if not node.free:
        return node
    if (args := xlogy.match(node)) and (odds := logistic.match(args[1])):
        return add(*[c * n * odds[0] - c * n * softplus(odds[0]) for c, n in terms_of(args[0])])
    if (args := xlog1py.match(node)) and (odds := logistic.match(-args[1])):
        return add(*[-c * n * softplus(odds[0]) for c, n in terms_of(args[0])])
    return None


def _onto(domain: Domain, z: Symbol) -> tuple[Expr, Expr]:
    """A smooth map from the real line onto an interval, and the log of its slope."""
    low, high = domain[:2]
    if low is NEG_INF:
        return (z, ZERO) if high is INF else (high - exp(z), z)
    if high is INF:
        return low + exp(z), z
    return low + (high - low) * logistic(z), log(high - low) - softplus(z) - softplus(-z)


def ancestral(
    joint: Joint, known: dict[Symbol, Expr]
) -> tuple[tuple[Symbol, ...], dict[Symbol, Expr]]:
    """Uniform coordinates for the latents that are not `known`, and every latent's value."""
    uniforms: list[Symbol] = []

    def uniform() -> Expr:
        uniforms.append(Symbol(f"#u{len(uniforms):04}", bounds=Interval(0, 1, True, True)))
        return uniforms[-1]

    values = dict(known)
    for symbol in parents_first(joint):
        if symbol not in known:
            latent = joint.latents[symbol].map(lambda expr: substitute(expr, values))
            values[symbol] = _drawn(latent, uniform)
    return tuple(uniforms), values


def _drawn(latent: Latent, uniform: Uniform) -> Expr:
    if latent.law:
        return _from_law(law_of(latent.law), uniform)
    domain, count = latent.domain, latent.domain.cardinality
    if not isinstance(count, Const) or count is INF:
        raise unsupported("sampling whole numbers without end under an improper prior")
    steps = clip(floor(uniform() * count), 0, count - 1)
    if domain.step is None:
        return arrays.element(arrays.array(*domain.values or ()), steps + 1)
    return domain.low + steps * domain.step


def _from_law(law: Law, uniform: Uniform) -> Expr:
    if isinstance(law, families.Choice):
        return where(law.args[0], *[_from_law(part, uniform) for part in law.laws()])
    if parts := components_of(law):
        which = uniform()
        return _pick(which, [(share, _from_law(law_of(node), uniform)) for share, node in parts])
    if isinstance(law, families.Censored) and law.args[3] is ZERO:
        return clip(_from_law(law.base, uniform), law.args[1], law.args[2])
    if isinstance(law, families.Shifted):
        return _from_law(law.base, uniform) + law.args[1]
    if isinstance(law, Cauchy):  # its own quantile keeps digits that no draw needs, slowly
        return law.args[0] + law.args[1] * tan(PI * (uniform() - HALF))
    return _quantile(law, uniform())


def _pick(u: Expr, options: Sequence[tuple[Expr, Expr]]) -> Expr:
    """One of the values, each with its share."""
    branches = zip(_running([share for share, _ in options]), options[:-1], strict=False)
    return cases(
        *[(less(u, reached), value) for reached, (_, value) in branches], otherwise=options[-1][1]
    )


def _running(shares: Sequence[Expr]) -> Iterable[Expr]:
    return (add(*shares[: k + 1]) for k in range(len(shares)))


def _quantile(law: Law, u: Expr) -> Expr:
    domain = domain_of(law)
    count = domain.cardinality
    if domain.values is not None or (isinstance(count, Const) and count.value <= _MAX_LISTED):
        return _pick(u, [(law.mass(value), value) for value in domain.members() or ()])
    if closed := law.quantile(u) or _truncated_quantile(law, u):
        return closed
    t = fresh(numerics.variable_on("t", domain.kind, domain.low, domain.high))
    if law.node.free and (below := law.cdf(t)):
        guess, variance = law.mean() or domain.low, law.central_moment(2) or ONE
        gap = Lambda(t, below - u)
        return numerics.root(gap, domain.low, domain.high, guess, (variance + 1) ** HALF)
    marks = arrays.array(*law.landmarks())
    whole = numerics.measure(Lambda(t, law.log_density(t)), domain.low, domain.high, marks)
    return numerics.measure_quantile(whole, u)


def _truncated_quantile(law: Law, u: Expr) -> Expr | None:
    """Through the base's quantile, unless the range is so far out that its levels round."""
    if not isinstance(law, families.Truncated) or law.support.kind is not Kind.REAL:
        return None
    low, high = law.args[1:]
    start = ZERO if low is NEG_INF else law.base.cdf(low)
    width = law.base.chance(low, high)
    if not (start and width and at_most(_LEAST_KEPT, width) is ONE):
        return None
    value = law.base.quantile(start + u * width)
    return value and clip(value, low, high)
