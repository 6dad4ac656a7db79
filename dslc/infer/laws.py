"""From the distributions of a problem to the latents and weights of a joint."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dslc import distributions as families
from dslc.diagnostics import SolveError
from dslc.distributions import law_of
from dslc.distributions.built import log_chance, log_density_anywhere
from dslc.distributions.law import Law
from dslc.infer.joint import Latent
from dslc.ir import arrays
from dslc.ir.algebra import split_product, together
from dslc.ir.calculus import NotDifferentiable, derivative
from dslc.ir.functions import exp, log
from dslc.ir.logic import at_most, both, equal, where
from dslc.ir.nodes import (
    INF,
    NEG_INF,
    ONE,
    TRUE,
    ZERO,
    Expr,
    Kind,
    Label,
    Symbol,
    add,
    fresh,
    substitute,
)
from dslc.ir.traverse import replace
from dslc.model.domain import Domain
from dslc.model.spec import Variable


def domain_of(law: Law) -> Domain:
    support = law.support
    if support.values is not None:
        return Domain.listed(support.values)
    return Domain(*support[1:5], step=ONE if support.kind is Kind.INTEGER else None)


def is_plain(node: Expr | None) -> bool:
    """Whether it has one density or mass function, over a range whose points do not move."""
    if node is None:
        return True
    law = law_of(node)
    if isinstance(law, families.Truncated | families.Shifted):
        return is_plain(law.base.node) and not any(v.free for v in law.support.values or ())
    if isinstance(law, families.Choice | families.Mixture | families.Censored | families.Draws):
        return False
    return not any(value.free for value in law.support.values or ())


def components_of(law: Law) -> list[tuple[Expr, Expr]]:
    """The shares and nodes of a mixture, shifted or truncated or not; none for any other law."""
    if isinstance(law, families.Mixture):
        return list(zip(law.weights(), law.args[1:], strict=True))
    if not isinstance(law, families.Truncated | families.Shifted):
        return []
    parts = [
        (share, law.node.rebuild([node, *law.args[1:]]), node)
        for share, node in components_of(law.base)
    ]
    if isinstance(law, families.Shifted):
        return [(share, node) for share, node, _ in parts]
    kept = [share * exp(log_chance(law_of(base), *law.args[1:])) for share, _, base in parts]
    return [(share / add(*kept), node) for share, (_, node, _) in zip(kept, parts, strict=True)]


def support_conditions(domain: Domain, x: Expr) -> tuple[Expr, Expr]:
    """For `x` to be above the low end, and below the high one."""
    return (
        TRUE if domain.low is NEG_INF else at_most(domain.low, x),
        TRUE if domain.high is INF else at_most(x, domain.high),
    )


def new_latent(name: str, law: Law) -> tuple[Symbol, dict[Symbol, Latent]]:
    domain = domain_of(law)
    symbol = fresh(domain.symbol(name))
    return symbol, {symbol: Latent(law.node, domain)}


def drawing(latents: dict[Symbol, Latent]) -> Callable[[Law], Expr]:
    """Makes variables with given laws, which join `latents`."""

    def draw(law: Law) -> Expr:
        symbol, new = new_latent("draw", law)
        latents.update(new)
        return symbol

    return draw


def _over_elements(
    reduce: Callable[[Expr], Expr], of: Callable[..., Expr], node: Expr, *values: Expr
) -> Expr:
    """Applies `of` to each element's distribution and values, and reduces the results."""
    if not node.shape:
        return of(node, *values)
    if (items := arrays.array.match(node)) and any(item is not items[0] for item in items):
        parts = [
            [arrays.element(v, k) if v.shape else v for v in (node, *values)]
            for k in range(1, len(items) + 1)
        ]
        return reduce(arrays.array(*[_over_elements(reduce, of, *part) for part in parts]))
    return reduce(
        arrays.tabulate(
            node.shape[0],
            lambda i: _over_elements(
                reduce, of, *[arrays.element(v, i) if v.shape else v for v in (node, *values)]
            ),
        )
    )


def likelihood(variable: Variable, node: Expr, trusted: Sequence[Expr]) -> tuple[Expr, Expr]:
    """The log density of a known variable, and the condition for it to be inside the support.

    `trusted` are ends of its set that it has been checked against already.
    """

    def seen(x: Expr, value: Expr, otherwise: Expr) -> Expr:
        return (
            where(arrays.is_missing(x), otherwise, value)
            if variable.optional and not x.shape
            else value
        )

    def inside(own: Expr, x: Expr, *checked: Expr) -> Expr:
        law = law_of(own)
        if law.size:
            fixed = law.total is (variable.domain and variable.domain.total)
            return TRUE if fixed or not law.total else equal(arrays.total(x), law.total)
        domain = domain_of(law)
        if domain.values is not None:
            return TRUE  # its mass is zero elsewhere
        conditions = zip(domain[:2], support_conditions(domain, x), strict=True)
        return seen(
            x, both(*[condition for end, condition in conditions if end not in checked]), TRUE
        )

    x = variable.symbol
    weight = _over_elements(
        arrays.total, lambda own, x: seen(x, _log_density(law_of(own), x), ZERO), node, x
    )
    return weight, _over_elements(arrays.all_of, inside, node, x, *trusted)


def _log_density(law: Law, x: Expr) -> Expr:
    """Listed values may be fewer than the variable can take, as when a prior chooses the list."""
    values = law.support.values
    labels = {Label(name) for symbol in x.free for name in symbol.labels}
    if values is None or (labels and labels <= set(values)):
        return law.log_density(x)
    return log_density_anywhere(law, x)


def prior_weight(variable: Variable, node: Expr) -> Expr | None:
    """The log density of a prior that is not known to be normalized; None for any other."""
    sample = node
    while sample.shape:
        sample = (arrays.array.match(sample) or [arrays.generic_element(sample)[1]])[0]
    if law_of(sample).proper:
        return None
    return _over_elements(
        arrays.total, lambda own, x: law_of(own).log_density(x), node, variable.symbol
    )


def jeffreys_weight(
    variable: Variable, node: Expr, data: Sequence[tuple[Variable, Expr]]
) -> Expr | None:
    """Half the log of the information that the data carry on each element, all else being fixed."""
    sample = arrays.generic_element(node)[1] if node.shape else node
    if sample is not families.Jeffreys().node:
        return None
    own = arrays.items_of(variable.symbol) if variable.symbol.shape else [variable.symbol]
    if own is None:
        raise _no_jeffreys(variable, "its size is not fixed")
    return add(*[_jeffreys_for(variable, element, data) for element in own])


def _jeffreys_for(variable: Variable, element: Expr, data: Sequence[tuple[Variable, Expr]]) -> Expr:
    theta = fresh(Symbol("theta", bounds=element.bounds._replace(low_open=True, high_open=True)))

    def information(node: Expr) -> Expr:
        law = law_of(replace(node, {element: theta}))
        if theta not in law.node.free:
            return ZERO
        if isinstance(law, families.Masses):
            return add(*[derivative(p, theta) ** 2 / p for _, p in law.pairs() if theta in p.free])
        matrix = law.information()
        moved = [
            (k, derivative(arg, theta))
            for k, arg in enumerate(law.node.args)
            if matrix and theta in arg.free
        ]
        entries = [(matrix[i][j], a * b) for i, a in moved for j, b in moved if matrix]
        if not entries or any(entry is None for entry, _ in entries):
            raise NotDifferentiable
        return add(*[entry * slopes for entry, slopes in entries if entry])

    def spelled_out(node: Expr) -> Expr:
        return (
            arrays.array(*arrays.items_of(node) or ())
            if variable.symbol.shape and node.shape
            else node
        )

    try:
        total = add(
            *[_over_elements(arrays.total, information, spelled_out(node)) for _, node in data]
        )
    except NotDifferentiable:
        raise _no_jeffreys(
            variable, "the likelihood has no regular Fisher information for it"
        ) from None
    if total is ZERO:
        raise _no_jeffreys(variable, "no likelihood reads it")
    return substitute(log(split_product(together(total), theta)[1]) / 2, {theta: element})


def _no_jeffreys(variable: Variable, reason: str) -> SolveError:
    return SolveError(
        "no-jeffreys-prior",
        f"`{variable.name}` has no Jeffreys prior: {reason}",
        f"write the density, such as `Density(1 / {variable.name})` for a scale, or use `Flat`",
    )
