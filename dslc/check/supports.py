"""Whether a distribution stays inside the set that its variable declares."""

from __future__ import annotations

from dslc import distributions
from dslc.check.context import Context
from dslc.diagnostics import Span
from dslc.distributions import law_of
from dslc.distributions.built import Unnormalized
from dslc.distributions.law import Law
from dslc.ir.logic import at_most, both, either, equal, less, where
from dslc.ir.nodes import FALSE, INF, NEG_INF, ONE, TRUE, Const, Expr, Kind
from dslc.model.domain import Domain
from dslc.model.spec import Role, Variable

_MOST_LISTED = 1000


def support_set(law: Law) -> Domain:
    own = law.support
    step = ONE if own.kind is Kind.INTEGER else None
    return Domain(own.low, own.high, own.low_open, own.high_open, step, own.values, law.total)


def require_inside(cx: Context, variable: Variable, law: Expr, span: Span) -> None:
    space, name = variable.domain, variable.name
    assert space is not None
    is_prior = variable.role is Role.PARAMETER
    # Ends that are arrays go with the law's elements, unless one law draws them all.
    ends = (space.low, space.high)
    if any(end.shape for end in ends) and len(law.shape) < len(variable.symbol.shape):
        return
    rest = space._replace(low=NEG_INF, high=INF).node

    def rebuilt(low: Expr, high: Expr, rest: Expr) -> Domain:
        return Domain.of(rest)._replace(low=low, high=high, total=space.total)

    def message(node: Expr, *parts: Expr) -> str:
        drawn, allowed = law_of(node), rebuilt(*parts)
        what = "this prior" if is_prior else "this distribution"
        if isinstance(drawn, distributions.Truncated) and _is_empty(support_set(drawn)):
            return f"{what} has no mass in {allowed}, the set of `{name}`"
        shown = "the simplex" if space.total else allowed
        own = support_set(drawn)
        if own.is_interval and not allowed.is_interval:
            return f"{what} is continuous, but `{name}` is in {shown}"
        extent = "the whole line" if str(own) == "real" else own
        return f"{what} ranges over {extent}, but `{name}` is in {shown}"

    fix = "widen the set, or choose a distribution that stays inside it"
    if is_prior and space.is_interval and not space.total:
        fix = "end the prior in `truncated` to cut it to the set, or widen the set"
    cx.require(
        "outside-space",
        span,
        (law, *ends, rest),
        lambda node, *parts: _inside(law_of(node), rebuilt(*parts)),
        message,
        fix,
        cx.names.related(name) if is_prior else (),
    )


def _inside(law: Law, space: Domain) -> Expr:
    if isinstance(law, Unnormalized | distributions.Draws):  # each draw is checked on its own
        return TRUE
    if isinstance(law, distributions.Masses):
        return both(*[either(equal(mass, 0), space.contains(x)) for x, mass in law.pairs()])
    if isinstance(law, distributions.Mixture):
        pairs = zip(law.weights(), law.laws(), strict=True)
        return both(*[either(equal(weight, 0), _inside(part, space)) for weight, part in pairs])
    if isinstance(law, distributions.Choice):
        return where(law.args[0], *[_inside(part, space) for part in law.laws()])
    own = support_set(law)
    if space.total and own.total is not space.total:
        return FALSE
    if own.values is not None:
        return both(*map(space.contains, own.values))
    if own.is_interval:
        within = both(at_most(space.low, own.low), at_most(own.high, space.high))
        has_length = less(own.low, own.high) if isinstance(law, distributions.Truncated) else TRUE
        return both(within, has_length) if space.is_interval else FALSE
    if space.values is None:
        low = equal(space.low, NEG_INF) if own.low is NEG_INF else space.contains(own.low)
        high = equal(space.high, INF) if own.high is INF else space.contains(own.high)
        steps = TRUE if space.step is None else Domain(step=ONE).contains(1 / space.step)
        return both(low, high, steps, at_most(own.low, own.high))
    count = own.count
    if isinstance(count, Const) and count.value <= _MOST_LISTED:
        return both(*map(space.contains, own.members() or ()))
    return at_most(own.high - own.low + 1, len(space.values))


def _is_empty(own: Domain) -> bool:
    return own.values is None and (at_most if own.is_interval else less)(own.high, own.low) is TRUE
