"""The law behind a node of the graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dslc.distributions.law import CLASSES, Law, if_known
from dslc.distributions.support import Support
from dslc.ir.arrays import array, element
from dslc.ir.logic import cases, equal, require, where
from dslc.ir.nodes import Call, Expr, Symbol
from dslc.ir.show import show


def law_of(node: Expr) -> Law:
    if args := where.match(node):
        return Choice(*args)
    if args := require.match(node):
        return Guarded(*args)
    if (args := element.match(node)) and (options := array.match(args[0])):
        branches = [(equal(args[1], k), option) for k, option in enumerate(options[:-1], 1)]
        return law_of(cases(*branches, otherwise=options[-1]))
    assert isinstance(node, Call), node
    return CLASSES[node.op](*node.args)


class Choice(Law):
    """One law or another, by a condition: its arguments are those of an `if`."""

    op = where

    @property
    def branches(self) -> list[Law]:
        return [law_of(node) for node in self.args[1:]]

    def _joined(self, *answers: Expr) -> Expr:
        return where(self.args[0], *answers)

    def _ask(self, question: Callable[[Law], Expr | None]) -> Expr | None:
        return if_known(self._joined, *map(question, self.branches))

    def describe(self, write: Callable[[Expr], str] = show) -> str:
        then, otherwise = (law.describe(write) for law in self.branches)
        return f"if {write(self.args[0])} then {then} else {otherwise}"

    @property
    def proper(self) -> bool | None:
        first, *others = (law.proper for law in self.branches)
        return first if all(other is first for other in others) else None

    @property
    def support(self) -> Support:
        """Encloses that of each branch, and the density is 0 where only another one has mass."""
        return Support.union([law.support for law in self.branches])

    def _within(self, law: Law, x: Expr, value: Expr, outside: float) -> Expr:
        return (
            value if law.support == self.support else where(law.support.contains(x), value, outside)
        )

    def log_density(self, x: Expr) -> Expr:
        lowest = float("-inf")
        return self._joined(*[self._within(b, x, b.log_density(x), lowest) for b in self.branches])

    def mass(self, x: Expr) -> Expr:
        return self._joined(*[self._within(b, x, b.mass(x), 0) for b in self.branches])

    def atoms(self) -> Sequence[Expr]:
        if self.support.is_discrete:
            return ()
        return [x for law in self.branches for x in law.support.values or law.atoms()]

    def tail(self, x: Expr, lower: bool) -> Expr | None:
        return self._ask(lambda law: law.tail(x, lower))

    def quantile(self, q: Expr) -> Expr | None:
        return self._ask(lambda law: law.quantile(q))

    def mean(self) -> Expr | None:
        return self._ask(lambda law: law.mean())

    def central_moment(self, order: int) -> Expr | None:
        return self._ask(lambda law: law.central_moment(order))

    def partial_mean(self, low: Expr, high: Expr) -> Expr | None:
        return self._ask(lambda law: law.partial_mean(low, high))

    def log_mgf(self, t: Expr) -> Expr | None:
        return self._ask(lambda law: law.log_mgf(t))

    def sum_of(self, count: Expr) -> Law | None:
        node = self._ask(lambda law: summed.node if (summed := law.sum_of(count)) else None)
        return None if node is None else law_of(node)

    def landmarks(self) -> Sequence[Expr]:
        return list(dict.fromkeys(x for law in self.branches for x in law.landmarks()))

    def information_about(self, parameter: Symbol) -> Expr | None:
        if parameter in self.args[0].free and len(self.branches) > 1:
            return None
        return self._ask(lambda law: law.information_about(parameter))


class Guarded(Choice):
    """A law whose arguments are checked when it is used: its own are those of a `require`."""

    op = require

    @property
    def branches(self) -> list[Law]:
        return [law_of(self.args[1])]

    def _joined(self, *answers: Expr) -> Expr:
        return require(self.args[0], *answers, self.args[2])

    def describe(self, write: Callable[[Expr], str] = show) -> str:
        return self.branches[0].describe(write)
