"""The search for values at which a claim fails.

Only values that can occur are tried: data inside their support, and parameters inside a prior's.
A failure counts only if it survives a nudge of every continuous value, so that a set of length
zero, such as the pole of `1 / theta`, is no witness.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import islice
from random import Random

from dslc import distributions
from dslc.check.candidates import inside, on_grid
from dslc.check.facts import almost_surely
from dslc.check.setting import Setting
from dslc.check.supports import support_set
from dslc.diagnostics import SolveError
from dslc.distributions import law_of
from dslc.ir import arrays
from dslc.ir.algebra import linear_parts
from dslc.ir.functions import absolute
from dslc.ir.interval import Number
from dslc.ir.logic import at_most, equal, less, where
from dslc.ir.nodes import FALSE, TRUE, ZERO, Const, Expr, Kind, Symbol, substitute
from dslc.ir.traverse import calls, depth_first, mentioning, walk
from dslc.model.domain import Domain
from dslc.model.spec import Role, Variable

Point = dict[Symbol, Expr]

_TRIALS = 24
_MOST_TRIALS = 200  # where several names have many kinks between them
_MOST_ELEMENTS = 12  # of an array whose elements are drawn one by one
_MOST_STEPS = 10  # from a symbol to a comparison whose root is worth looking for
_NUDGE = Fraction(1, 10**9)


class _NoValue(Exception):
    """This trial leads nowhere."""


class Search:
    def __init__(
        self,
        setting: Setting,
        ranges: Mapping[Symbol, Domain],
        claim: Expr,
        guards: Sequence[Expr],
        ignored_priors: Collection[tuple[str, str]],
    ) -> None:
        self.setting, self.problem, self.ranges = setting, setting.problem, ranges
        self.claim, self.guards, self.ignored_priors = claim, guards, ignored_priors
        self.laws: dict[Symbol, list[Expr | None]] = {}
        read = claim.free.union(*[guard.free for guard in guards])
        free = sorted(filter(self._can_vary, read), key=lambda symbol: symbol.name)
        self.symbols = depth_first(free, self._needs)
        self.roots: dict[Symbol, list[Expr]] = {}
        self.trial, self.random, self.nudged, self.choices = 0, Random(0), False, 1
        self.work = len(guards) + len(self.symbols)  # roughly, in nodes visited

    def find(self, budget: int) -> Point | None:
        """Gives up when `work` passes the budget."""
        diffuse = {symbol for symbol in self.symbols if self._is_diffuse(symbol)}
        if almost_surely(self.claim, diffuse) is TRUE:
            return None
        size = sum(1 for part in (self.claim, *self.guards) for _ in walk(part))
        self.work += size * len(self.symbols)
        if self.work > budget:
            return None
        self.roots = {s: list(dict.fromkeys(self._roots(s))) for s in self.symbols}
        kinks = sum(map(len, self.roots.values()))
        alone = len(self.symbols) < 2 and not any(symbol.shape for symbol in self.symbols)
        trials = min(_TRIALS + 4 * kinks, _MOST_TRIALS)
        tried: set[tuple[Expr, ...]] = set()
        while self.trial < (self.choices if alone else trials) and self.work <= budget:
            self.work += size + kinks + 5 * len(self.symbols)
            with suppress(SolveError):  # a point too extreme to evaluate
                point = self._draw(nudged=False)
                if point is not None and (key := tuple(point.values())) not in tried:
                    tried.add(key)
                    near = self._draw(nudged=True) if self._fails(point) else None
                    if near is not None and (near == point or self._fails(near)):
                        return point
            self.trial += 1
        return None

    def _is_diffuse(self, symbol: Symbol) -> bool:
        """No single value of it has any mass."""
        domain = self._domain(symbol)
        atoms = (distributions.Mixture.op, distributions.Masses.op, distributions.Draws.op, where)
        laws = [law for law in self.laws[symbol] if law]
        return (
            domain.is_interval
            and not domain.total
            and domain.low is not domain.high
            and not any(
                calls(law, *atoms) or support_set(law_of(_sample(law))).step for law in laws
            )
        )

    def _fails(self, point: Point) -> bool:
        if substitute(self.claim, point) is not FALSE:
            return False
        # A guard that only the solver can decide may well hold, but says nothing of other names.
        verdicts = [substitute(guard, point) for guard in self.guards]
        if not all(v is TRUE or (v.free and not self.claim.free) for v in verdicts):
            return False
        return self._fits_what_is_given(point)

    def _fits_what_is_given(self, point: Point) -> bool:
        """Seeing `x ~ Uniform(0, top)` rules out values of `top`."""
        for symbol, value in self.setting.pinned().items():
            variable = self._variable(symbol)
            is_seen = variable and variable.role in (Role.DATA, Role.OUTCOME)
            if variable and is_seen and (law := self._pinned(variable.law)):
                own = support_set(law_of(_sample(law)))
                if not own.node.free.isdisjoint(point):
                    fits = arrays.elementwise(
                        own.map(lambda e: substitute(e, point)).contains, value
                    )
                    if (arrays.all_of(fits) if fits.shape else fits) is not TRUE:
                        return False
        return True

    def _variable(self, symbol: Symbol) -> Variable | None:
        known = symbol.name in self.problem.model.variables
        return self.problem.variable(symbol.name) if known else None

    def _can_vary(self, symbol: Symbol) -> bool:
        return symbol in self.ranges or self._variable(symbol) is not None

    def _domain(self, symbol: Symbol) -> Domain:
        if symbol in self.ranges:
            return self.ranges[symbol]
        return self.problem.domain(symbol.name).map(self.setting.pin)

    def _needs(self, symbol: Symbol) -> list[Symbol]:
        self.laws[symbol] = laws = list(map(self._pinned, self._laws(symbol)))
        domain = self._domain(symbol)
        parts = [domain.node, domain.total or ZERO, *map(self.setting.pin, symbol.shape)]
        for law in filter(None, laws):
            own = law_of(_sample(law))
            parts += [support_set(own).node, own.total or ZERO]
        needed = {other for part in parts for other in part.free if self._can_vary(other)}
        return sorted(needed - {symbol}, key=lambda other: other.name)

    def _pinned(self, law: Expr | None) -> Expr | None:
        """None for an empty array too, which has no element to ask."""
        law = law and self.setting.pin(law)
        return None if law is None or ZERO in law.shape else law

    def _laws(self, symbol: Symbol) -> list[Expr | None]:
        """Those that it may follow. None stands for its whole set."""
        variable, model = self._variable(symbol), self.problem.model
        if variable is None or variable.role in (Role.INPUT, Role.ACTION):
            return [None]
        if variable.role is not Role.PARAMETER:
            return [variable.law]
        criteria = {definition.criterion for definition in model.definitions.values()}
        priors = ["", *[prior for prior, laws in model.priors.items() if symbol.name in laws]]
        doubted = any((prior, symbol.name) in self.ignored_priors for prior in priors)
        if doubted or variable.law is None or criteria - {None, "bayes", "sequential"}:
            return [None]
        return [self.problem.law(symbol.name, prior) for prior in priors]

    def _roots(self, symbol: Symbol) -> Iterator[Expr]:
        """Where a comparison that is linear in `symbol` changes."""
        if symbol.shape or symbol.kind is Kind.LABEL:
            return
        for condition in (self.claim, *self.guards):
            for comparison in calls(condition, less, at_most, equal):
                a, b = comparison.args
                steps = len(list(islice(mentioning(comparison, symbol), _MOST_STEPS)))
                if 0 < steps < _MOST_STEPS and Kind.LABEL not in (a.kind, b.kind):
                    inner = absolute.match(a) or absolute.match(b)
                    other = b if absolute.match(a) else a
                    for gap in [inner[0] - other, inner[0] + other] if inner else [a - b]:
                        if (line := linear_parts(gap, symbol)) and line[0] is not ZERO:
                            yield -line[1] / line[0]

    def _draw(self, *, nudged: bool) -> Point | None:
        self.random.seed(self.trial)
        self.nudged = nudged
        point: Point = {}
        try:
            for symbol in self.symbols:
                point[symbol] = self._value(symbol, point)
        except _NoValue:
            return None
        return point

    def _value(self, symbol: Symbol, point: Point) -> Expr:
        def here(expr: Expr) -> Expr:
            return substitute(expr, {s: point[s] for s in expr.free if s in point})

        law = self.random.choice(self.laws[symbol])
        shape = [here(self.setting.pin(size)) for size in symbol.shape]
        roots = tuple(root.bounds.low for root in map(here, self.roots[symbol]) if not root.free)
        domain = self._domain(symbol).map(here)
        if shape:
            return self._array(shape, domain, law and here(law))
        return self._scalar(domain, law and here(law), roots, bool(law and self._has_parts(symbol)))

    def _has_parts(self, symbol: Symbol) -> bool:
        laws = self.laws[symbol]
        return len(laws) > 1 or bool(laws[0] and calls(laws[0], distributions.Mixture.op))

    def _array(self, shape: list[Expr], domain: Domain, law: Expr | None) -> Expr:
        size, *inner = shape
        if not isinstance(size, Const) or not isinstance(size.value, int):
            raise _NoValue

        def item(k: int) -> Expr:
            def at(expr: Expr) -> Expr:
                return arrays.element(expr, k) if expr.shape else expr

            if inner:
                return self._array(inner, domain.map(at), law and at(law))
            return self._scalar(domain.map(at), law and at(law), ())

        total = None if inner else domain.total
        if size.value <= _MOST_ELEMENTS:
            items = [item(k) for k in range(1, size.value + 1)]
            return arrays.array(*(_summing_to(total, items) if total and items else items))
        own = law and support_set(law_of(_sample(law))).node
        varies = (own and own.free) or domain.low.shape or domain.high.shape
        if varies or total:
            raise _NoValue
        first = item(1)
        is_nudged = self.nudged and domain.is_interval and not inner
        return arrays.tabulate(size, lambda i: first + _NUDGE**2 / i if is_nudged else first)

    def _scalar(
        self, domain: Domain, law: Expr | None, roots: tuple[Number, ...], has_parts: bool = False
    ) -> Expr:
        sets = [domain, *([self._support(law)] if law else [])]
        if listed := next((each.values for each in sets if each.values is not None), None):
            members = [x for x in listed if all(each.contains(x) is TRUE for each in sets)]
            return members[self._pick(len(members), has_parts)]
        low = max(each.low.bounds.high for each in sets)
        high = min(each.high.bounds.low for each in sets)
        grid = next((each for each in sets if each.step), None)
        if grid is None:
            values = inside(low, high, roots)
            value = values[self._pick(len(values), has_parts)]
            room = min(1, abs(value) or 1, value - low, high - value)
            nudge = Fraction(room) * _NUDGE * Fraction(self.random.randrange(1, 10**6), 10**6)
            return Const(value + nudge * self.nudged)
        points = on_grid(grid, low, high, roots, every=len(self.symbols) == 1)
        member = Const(points[self._pick(len(points), has_parts)])
        if any(each.contains(member) is not TRUE for each in sets):
            raise _NoValue
        return member

    def _support(self, node: Expr) -> Domain:
        law = law_of(node)
        if isinstance(law, distributions.Mixture):
            parts = [x for x, w in zip(law.args[1:], law.weights(), strict=True) if w is not ZERO]
            return self._support(self.random.choice(parts or law.args[1:]))
        if isinstance(law, distributions.Masses):
            return Domain.listed(x for x, mass in law.pairs() if mass is not ZERO)
        own = support_set(law)
        return Domain.listed([own.low, own.high]) if isinstance(law, distributions.Draws) else own

    def _pick(self, count: int, has_parts: bool) -> int:
        """In turn for a name that is alone. Otherwise by chance, and the extremes more often."""
        if not count:
            raise _NoValue
        chance, extreme = self.random.random(), self.random.random() < 0.4
        if len(self.symbols) == 1 and not self.symbols[0].shape:
            self.choices = max(self.choices, count, _TRIALS * has_parts)
            return self.trial % count
        reach = 2 if extreme else 4 if self.trial < _TRIALS // 3 else count  # plain values first
        return int(chance * min(count, reach))


def _sample(law: Expr) -> Expr:
    while law.shape:
        law = arrays.generic_element(law)[1]
    return law


def _summing_to(total: Expr, items: list[Expr]) -> list[Expr]:
    if all(item.kind is Kind.INTEGER for item in items):
        largest = max(range(len(items)), key=lambda k: items[k].bounds.low)
        return [total if k == largest else ZERO for k in range(len(items))]
    whole = arrays.total(arrays.array(*items))
    return [total * item / whole for item in items]
