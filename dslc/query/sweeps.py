"""`for`: arrays, sums and searches over a set."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from dslc.diagnostics import SolveError
from dslc.emit.execute import Undecided, evaluate
from dslc.infer.minima import Search
from dslc.ir import arrays, numerics
from dslc.ir.functions import clip, inexact, maximum, minimum, pinned
from dslc.ir.logic import at_most, both, either, less, negation, required, where
from dslc.ir.nodes import (
    FALSE,
    INF,
    NEG_INF,
    ONE,
    TRUE,
    Const,
    Expr,
    Label,
    Lambda,
    Symbol,
    add,
    fresh,
)
from dslc.ir.traverse import calls
from dslc.limits import MAX_OPEN_SEARCH, MAX_SET_SIZE
from dslc.model import operators
from dslc.model.domain import Domain
from dslc.query.lowering import Lowering
from dslc.query.scope import Scope

_MAX_ONE_BY_ONE = 1_000


class Sweep(NamedTuple):
    how: str
    symbol: Symbol
    domain: Expr
    filter: Expr
    body: Expr

    @staticmethod
    def of(expr: Expr) -> Sweep | None:
        args = operators.sweep.match(expr)
        if args is None:
            return None
        assert isinstance(args[0], Label) and isinstance(args[1], Symbol)
        return Sweep(args[0].name, args[1], *args[2:])

    @property
    def name(self) -> str:
        return self.symbol.name.partition("$")[0]

    def nothing_left(self) -> SolveError:
        message = f"no value of `{self.name}` is left to choose from"
        return SolveError("empty-search", message, "widen the set, or loosen the `where`")

    def set_in(self, lower: Lowering, scope: Scope) -> Domain:
        return Domain.of(self.domain).map(lambda end: lower.settled(lower(end, scope)))

    def cases(
        self, lower: Lowering, scope: Scope, members: Iterator[Expr] | list[Expr]
    ) -> Iterator[Case]:
        """Each member that the filter may let through."""
        for member in lower.rules.progress.over(members, lambda m: f"{self.name} = {m!r}"):
            inner = lower.bind(scope, {self.symbol: member})
            passes = lower.settled(lower(self.filter, inner))
            if passes is not FALSE:
                yield Case(member, inner, passes)


class Case(NamedTuple):
    member: Expr
    scope: Scope
    passes: Expr


def sweep(lower: Lowering, scope: Scope, *args: Expr) -> Expr:
    found = Sweep.of(operators.sweep.unsimplified(*args))
    assert found is not None
    domain = found.set_in(lower, scope)
    if domain.is_interval:
        return _over_interval(lower, scope, found, domain)
    if together := _derived_once(lower, scope, found, domain):
        return together
    rising = found.body is found.symbol and found.how in ("min", "argmin") and not domain.values
    if rising and (first := _first_passing(lower, scope, found, domain)):
        return first
    count = domain.cardinality
    is_long = isinstance(count, Const) and MAX_OPEN_SEARCH < count.value < INF.value
    if is_long and calls(arrays.array(found.body, found.filter), *operators.AVERAGES):
        message = f"this search takes {count!r} averages; the limit is {MAX_OPEN_SEARCH:,}"
        raise SolveError("too-large", message, "use a larger `step`, or search an interval")
    members = domain.members()
    if members is None:
        return _over_unknown_count(lower, scope, found, domain)
    cases = found.cases(lower, scope, members)
    if found.how in ("all", "any"):
        return _quantified(lower, found, cases)
    kept = [(case, lower.settled(lower(found.body, case.scope))) for case in cases]
    if found.how == "array":
        return arrays.array(*[value for _, value in kept])
    if found.how == "sum":
        terms = [arrays.elementwise(partial(_kept, case.passes), value) for case, value in kept]
        return arrays.elementwise(add, *terms)
    sign = 1 if found.how in ("min", "argmin") else -1
    values = arrays.array(*[where(case.passes, sign * value, INF) for case, value in kept])
    if found.how in ("min", "max"):
        return sign * arrays.least(values)
    if not kept:
        raise found.nothing_left()
    best = arrays.element(arrays.array(*[case.member for case, _ in kept]), numerics.choose(values))
    return required(either(*[case.passes for case, _ in kept]), best, "empty-search")


def _derived_once(lower: Lowering, scope: Scope, found: Sweep, domain: Domain) -> Expr | None:
    """A long run of values as one loop, unless they change the problem or an array's size."""
    model, count = scope.problem.model, domain.cardinality
    is_long = isinstance(count, Const) and _MAX_ONE_BY_ONE < count.value <= MAX_SET_SIZE
    is_size = any(
        found.symbol in size.free for v in model.variables.values() for size in v.symbol.shape
    )
    if not is_long or domain.values or is_size or found.symbol.name in model.constants:
        return None
    parts = arrays.array(found.body, found.filter)
    if calls(parts, operators.given, operators.sweep):
        return None  # it may be passed on to a constant or a size
    if count and count.bounds.high > MAX_OPEN_SEARCH and calls(parts, *operators.AVERAGES):
        return None
    assert domain.step is not None and count is not None
    try:
        for end in (domain.low, domain.low + (count - 1) * domain.step):
            lower.check(lower.bind(scope, {found.symbol: end}))
        return lower.settled(_over_unknown_count(lower, scope, found, domain))
    except (SolveError, Undecided):
        return None  # one by one, which finds the value at fault


def _kept(passes: Expr, value: Expr) -> Expr:
    return where(passes, value, 0)


def _quantified(lower: Lowering, found: Sweep, cases: Iterator[Case]) -> Expr:
    """`any`, or `all` as no exception. It stops at the first case that settles it."""
    every = found.how == "all"
    hits = []
    for case in cases:
        holds = lower.settled(lower(found.body, case.scope))
        hits.append(both(case.passes, negation(holds) if every else holds))
        if hits[-1] is TRUE:
            break
    return negation(either(*hits)) if every else either(*hits)


def _first_passing(lower: Lowering, scope: Scope, found: Sweep, domain: Domain) -> Expr | None:
    """`min(n for n in 1..inf where ...)` needs to look no further than its answer."""
    assert domain.step is not None and domain.cardinality is not None
    if not isinstance(domain.cardinality, Const) or not domain.low.bounds.bounded:
        return None
    size = min(domain.cardinality.value, MAX_OPEN_SEARCH)
    members = (domain.low + k * domain.step for k in range(int(size)))
    for case in found.cases(lower, scope, members):
        return case.member if case.passes is TRUE else None
    if size < domain.cardinality.value:
        raise SolveError(
            "too-large", f"none of the first {MAX_OPEN_SEARCH:,} values of `{found.name}` passes"
        )
    return INF if found.how == "min" else None


def _over_unknown_count(lower: Lowering, scope: Scope, found: Sweep, domain: Domain) -> Expr:
    """A set whose size is known only when the rule is called."""
    size, step = domain.cardinality, domain.step
    assert size is not None and step is not None
    if size is INF:
        raise SolveError(
            "too-large", f"`for {found.name}` needs a finite set here", "give the range an end"
        )
    member = fresh(domain.symbol(found.name))
    inner = lower.bind(scope, {found.symbol: member})
    passes, body = lower(found.filter, inner), lower(found.body, inner)

    def each(item: Expr) -> Expr:
        return arrays.tabulate(
            maximum(size, 0), lambda i: Lambda(member, item)(domain.low + (i - 1) * step)
        )

    match found.how:
        case "array":
            return each(body)
        case "sum":
            return arrays.total(each(where(passes, body, 0)))
        case "all":
            return arrays.all_of(each(either(negation(passes), body)))
        case "any":
            return arrays.any_of(each(both(passes, body)))
    sign = 1 if found.how in ("min", "argmin") else -1
    values = each(where(passes, sign * body, INF))
    if found.how in ("min", "max"):
        return sign * arrays.least(values)
    some = less(0, size) if passes is TRUE else arrays.any_of(each(passes))
    return required(some, domain.low + (numerics.choose(values) - 1) * step, "empty-search")


def margin(condition: Expr) -> Expr:
    """Negative where the condition holds and positive where it fails, to steer a search."""
    if sides := less.match(condition) or at_most.match(condition):
        return sides[0] - sides[1]
    if parts := both.match(condition):
        return maximum(*map(margin, parts))
    if parts := either.match(condition):
        return minimum(*map(margin, parts))
    return where(condition, -1, 1)


class Optimum(NamedTuple):
    place: Expr
    value: Expr  # of the sweep's body there
    passes: Expr


def optimum(lower: Lowering, scope: Scope, found: Sweep, domain: Domain) -> Optimum:
    """Over an interval: the best point, or for `all` and `any` the likeliest witness."""
    for end, is_open in ((domain.low, domain.low_open), (domain.high, domain.high_open)):
        if not is_open and end.bounds.bounded:
            lower.check(lower.bind(scope, {found.symbol: end}))
    point = fresh(domain.symbol(found.name))
    inner = lower.bind(scope, {found.symbol: point})
    passes, body = lower(found.filter, inner), lower(found.body, inner)
    if found.how in ("all", "any"):
        objective = margin(both(passes, negation(body) if found.how == "all" else body))
    else:
        objective = where(passes, body if found.how in ("min", "argmin") else -body, INF)
    low, high = domain[:2]
    bounded = low.bounds.finite and high.bounds.finite
    guess, scale = ((low + high) / 2, (high - low) / 8) if bounded else (clip(0, low, high), ONE)
    if passes is not TRUE and found.how not in ("all", "any"):
        # Start from a point that passes the filter, however few do.
        guess = pinned(_least(point, margin(passes), domain, guess, scale))
        if lower.holds(Lambda(point, passes)(guess)) is False:
            return Optimum(guess, INF, FALSE)
    place = _least(point, objective, domain, guess, scale)
    if not place.free:
        # The value at the point found is known far better than the point is.
        lower.note(place)
        at, error = evaluate(place, lower.tolerance)
        return Optimum(inexact(at, error), *[Lambda(point, e)(at) for e in (body, passes)])
    return Optimum(place, Lambda(point, body)(place), Lambda(point, passes)(place))


def _least(point: Symbol, objective: Expr, domain: Domain, guess: Expr, scale: Expr) -> Expr:
    search = Search(point, objective, domain.low, domain.high)
    overall = search.between(domain.low, domain.high, guess, scale)
    return search.best([overall, *search.on_a_grid(), *search.at_features()])


def _over_interval(lower: Lowering, scope: Scope, found: Sweep, domain: Domain) -> Expr:
    best = optimum(lower, scope, found, domain)
    match found.how:
        case "all":
            return either(negation(best.passes), best.value)
        case "any":
            return both(best.passes, best.value)
        case "min" | "max":
            return where(best.passes, best.value, INF if found.how == "min" else NEG_INF)
    if lower.holds(best.passes) is False:
        raise found.nothing_left()
    return required(best.passes, best.place, "empty-search")
