"""Families on values that are listed."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property

from dslc.distributions.arguments import BOUND, PROBABILITY, VALUE, Argument, Requirement
from dslc.distributions.law import Law
from dslc.distributions.support import Support
from dslc.ir import arrays
from dslc.ir.arrays import array, element, elementwise, tabulate, total
from dslc.ir.calculus import derivative
from dslc.ir.functions import absolute, log
from dslc.ir.logic import at_most, both, equal, less, where
from dslc.ir.nodes import INF, ZERO, Const, Expr, Kind, Operand, Symbol
from dslc.ir.numerics import TIE
from dslc.ir.show import show

_SUM_SLACK = Fraction(1, 10**9)  # shares that arrive as floats do not add up exactly


def sums_to_one(name: str, shares: Expr) -> Requirement:
    holds = at_most(absolute(total(shares) - 1), _SUM_SLACK)
    return Requirement(holds, f"{name} must sum to 1", (total(shares),))


def information_of_shares(shares: Expr, parameter: Symbol) -> Expr:
    """The Fisher information of one draw with these probabilities."""

    def term(share: Expr) -> Expr:
        return where(less(0, share), derivative(share, parameter) ** 2 / share, 0)

    items = arrays.items_of(shares)
    return total(elementwise(term, shares) if items is None else array(*map(term, items)))


class Listed(Law):
    """Each of `values` with its probability among `shares`. Both are arrays."""

    @property
    def values(self) -> Expr:
        raise NotImplementedError

    @property
    def shares(self) -> Expr:
        raise NotImplementedError

    @cached_property
    def support(self) -> Support:
        return Support.listed(arrays.items_of(self.values) or ())

    def average(self, function: Callable[[Expr], Operand]) -> Expr:
        return total(elementwise(lambda v, share: share * function(v), self.values, self.shares))

    def log_density(self, x: Expr) -> Expr:
        return log(self.mass(x))

    def mass(self, x: Expr) -> Expr:
        return self.average(lambda value: equal(value, x))

    def _of_numbers(self, function: Callable[[Expr], Operand]) -> Expr | None:
        return None if self.values.kind is Kind.LABEL else self.average(function)

    def _tail(self, x: Expr, lower: bool) -> Expr | None:
        return self._of_numbers(lambda value: at_most(value, x) if lower else less(x, value))

    def quantile(self, q: Expr) -> Expr | None:
        def if_reached(value: Expr, share: Expr) -> Expr:
            cdf = self.average(lambda other: at_most(other, value))
            return where(both(less(0, share), at_most(q * (1 - TIE), cdf)), value, INF)

        if self.values.kind is Kind.LABEL:
            return None
        return arrays.least(elementwise(if_reached, self.values, self.shares))

    def mean(self) -> Expr | None:
        return self._of_numbers(lambda value: value)

    def central_moment(self, order: int) -> Expr | None:
        mean = self.mean()
        return mean and self.average(lambda value: (value - mean) ** order)

    def partial_mean(self, low: Expr, high: Expr) -> Expr | None:
        return self._of_numbers(lambda v: where(both(less(low, v), at_most(v, high)), v, 0))

    def information_about(self, parameter: Symbol) -> Expr | None:
        regular = parameter not in self.values.free
        return information_of_shares(self.shares, parameter) if regular else None


class Finite(Listed):
    """Labels or numbers, each with its probability."""

    arguments = (Argument("values", VALUE, rank=1), Argument("p", PROBABILITY, rank=1))

    @property
    def values(self) -> Expr:
        return self.args[0]

    @property
    def shares(self) -> Expr:
        return self.args[1]

    def describe(self, write: Callable[[Expr], str] = show) -> str:
        pairs = zip(*[arrays.items_of(arg) or () for arg in self.args], strict=True)
        return "{" + ", ".join(f"{write(value)}: {write(share)}" for value, share in pairs) + "}"

    def requirements(self) -> Sequence[Requirement]:
        return [sums_to_one("the probabilities", self.shares)]

    def mass(self, x: Expr) -> Expr:
        values, shares = arrays.array.match(self.values), arrays.items_of(self.shares)
        if not (values and shares) or self.values.free or len(set(values)) < len(values):
            return super().mass(x)
        if not x.free and x not in values:
            return super().mass(x)
        # A choice, unlike a sum, lets `log` and conjugacy see each probability by itself.
        return _chosen(x, values, shares)


def _chosen(x: Expr, values: Sequence[Expr], shares: Sequence[Expr]) -> Expr:
    result = shares[-1]
    for value, share in zip(values[-2::-1], shares[-2::-1], strict=True):
        result = where(equal(x, value), share, result)
    return result


class Categorical(Listed):
    """The index, from 1, or the label of one of the probabilities `p`."""

    arguments = (Argument("p", PROBABILITY, rank=1),)

    @property
    def values(self) -> Expr:
        return tabulate(self.shares.shape[0], lambda position: position)

    @property
    def shares(self) -> Expr:
        return self.args[0]

    def requirements(self) -> Sequence[Requirement]:
        return [sums_to_one("`p`", self.shares)]

    @cached_property
    def support(self) -> Support:
        return Support.between(1, self.shares.shape[0], Kind.INTEGER)

    def mass(self, x: Expr) -> Expr:
        return element(self.shares, x)


class Point(Listed):
    """Always `v`."""

    arguments = (Argument("v", VALUE),)

    @property
    def values(self) -> Expr:
        return array(*self.args)

    @property
    def shares(self) -> Expr:
        return array(1)

    def log_density(self, x: Expr) -> Expr:
        return ZERO

    def quantile(self, q: Expr) -> Expr:
        return self.args[0]

    def log_mgf(self, t: Expr) -> Expr:
        return t * self.args[0]

    def sum_of(self, count: Expr) -> Law:
        return Point(count * self.args[0])


class Draws(Listed):
    """The equally weighted rows of a column. Parameters that name one file stay paired by row."""

    arguments = (Argument("file", VALUE), Argument("column", BOUND, rank=1))  # a label, the values
    prior_only = True

    @property
    def values(self) -> Expr:
        return self.args[1]

    @property
    def shares(self) -> Expr:
        return tabulate(self.values.shape[0], lambda _: 1 / self.values.shape[0])

    def describe(self, write: Callable[[Expr], str] = show) -> str:
        return f'Draws("{write(self.args[0])}", ...)'

    def quantile(self, q: Expr) -> Expr | None:
        if not isinstance(q, Const):
            return None
        ordered = sorted(arrays.items_of(self.values) or (), key=lambda value: value.bounds.low)
        return ordered[max(math.ceil(q.value * len(ordered)) - 1, 0)]
