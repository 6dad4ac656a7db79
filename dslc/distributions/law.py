"""What the checker and the solver may ask of a distribution.

In the graph a distribution is a call of its family's `op`, so substitution and `if` work on it as
on any value. `law_of(node)` gives the `Law` behind such a node. A law answers with expressions,
and with None where it has no closed form: the solver then integrates `log_density`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar, Self

from dslc.distributions.arguments import Argument, Requirement, Spelling
from dslc.distributions.support import Support
from dslc.ir.calculus import derivative
from dslc.ir.functions import HALF, exp, floor, maximum
from dslc.ir.logic import less, where
from dslc.ir.nodes import INF, NEG_INF, ONE, ZERO, Expr, Kind, Op, Operand, Symbol, add, lift
from dslc.ir.show import show

__all__ = ["CLASSES", "Information", "Law", "SpecialCase", "Support", "diagonal", "if_known"]

Information = Sequence[Sequence[Expr | None]]
CLASSES: dict[Op, type[Law]] = {}


def if_known(function: Callable[..., Expr], *values: Expr | None) -> Expr | None:
    """`function(*values)`, unless one of them has no closed form."""
    return None if None in values else function(*values)


class Law:
    """A subclass that sets `arguments` is a family. Its docstring is its line in the manual."""

    arguments: ClassVar[tuple[Argument, ...]]  # those of `node`
    other_spellings: ClassVar[tuple[Spelling, ...]] = ()
    name: ClassVar[str]
    op: ClassVar[Op]
    rank = 0  # 1 where a draw is a whole vector
    prior_only = False

    def __init_subclass__(cls) -> None:
        if "arguments" in vars(cls):
            cls.name = cls.__name__
            cls.op = Op(cls.name, kind=Kind.OTHER)
            CLASSES[cls.op] = cls

    def __init__(self, *args: Operand) -> None:
        self.args = tuple(map(lift, args))

    @classmethod
    def spellings(cls) -> tuple[Spelling, ...]:
        return (Spelling(cls.arguments), *cls.other_spellings)

    @classmethod
    def spelled(cls, spelling: Spelling, *values: Expr) -> Self:
        return cls(*spelling.convert(*values))

    def describe(self, write: Callable[[Expr], str] = show) -> str:
        """As a spec would have it."""
        pairs = zip(self.arguments, self.args, strict=True)
        written = [f"{a.name} = {write(value)}" if a.named else write(value) for a, value in pairs]
        return f"{self.name}({', '.join(written)})"

    def requirements(self) -> Sequence[Requirement]:
        """Beyond each argument's own range."""
        return ()

    @property
    def proper(self) -> bool | None:
        """True if the mass is 1, False if it is infinite, None if the solver must find it."""
        return True

    @property
    def node(self) -> Expr:
        """This distribution in the graph."""
        return self.op(*self.args)

    @property
    def support(self) -> Support:
        raise NotImplementedError

    def log_density(self, x: Expr) -> Expr:
        """The log of the density or mass, for `x` inside the support.

        The solver finds conjugacy and sufficient statistics by taking this apart, so it is a sum
        of elementary terms, or of functions whose `Op.expansion` gives such a sum.
        """
        raise NotImplementedError

    def mass(self, x: Expr) -> Expr:
        """The density or mass, for `x` inside the support; exact where the arguments are."""
        return exp(self.log_density(x))

    def mass_anywhere(self, x: Expr) -> Expr:
        return where(self.support.contains(x), self.mass(x), 0)

    def atoms(self) -> Sequence[Expr]:
        """The points of a real range at which `mass` is a probability rather than a density."""
        return ()

    def cdf(self, x: Expr) -> Expr | None:
        """P(X <= x), for any x, infinite too.

        This and `sf` keep their relative accuracy in the tails, and are built from functions with
        an `Op.logarithm`, so that `ir.logspace.log_of` can take their logs without underflow.
        """
        return self.tail(x, lower=True)

    def sf(self, x: Expr) -> Expr | None:
        """P(X > x)."""
        return self.tail(x, lower=False)

    def tail(self, x: Expr, lower: bool) -> Expr | None:
        if x in (NEG_INF, INF):
            return ONE if (x is INF) == lower else ZERO
        return self._tail(floor(x) if self.support.kind is Kind.INTEGER else x, lower)

    def _tail(self, x: Expr, lower: bool) -> Expr | None:
        """The cdf if `lower`, else the sf. For counts, x is whole."""
        return None

    def chance(self, low: Expr, high: Expr) -> Expr | None:
        """P(low < X <= high), subtracted within the nearer tail, where the numbers are small."""
        if low is NEG_INF or high is INF:
            return self.cdf(high) if low is NEG_INF else self.sf(low)
        return if_known(
            lambda start, stop, past_start, past_stop: where(
                less(start, HALF), maximum(stop - start, 0), maximum(past_start - past_stop, 0)
            ),
            *(self.cdf(low), self.cdf(high), self.sf(low), self.sf(high)),
        )

    def quantile(self, q: Expr) -> Expr | None:
        """The smallest value whose cdf reaches q."""
        return None

    def mean(self) -> Expr | None:
        """`INF` where it diverges and `UNDEFINED` where it does not exist, under an `if` if need be."""
        return None

    def central_moment(self, order: int) -> Expr | None:
        """E (X - mean)^order, for order 2, 3 or 4."""
        moments = self._central_moments()
        return lift(moments[order - 2]) if order - 2 < len(moments) else None

    def _central_moments(self) -> Sequence[Operand]:
        """From order 2 up, as far as they are known."""
        return ()

    def partial_mean(self, low: Expr, high: Expr) -> Expr | None:
        """E[X; low < X <= high], for low <= high, either of which may be infinite."""
        biased = self._size_biased()
        if biased is None:
            return None
        shift = int(self.support.kind is Kind.INTEGER)
        return if_known(Expr.__mul__, self.mean(), biased.chance(low - shift, high - shift))

    def _size_biased(self) -> Law | None:
        """The law with density x f(x) / mean; for a count, that less 1."""
        return None

    def log_mgf(self, t: Expr) -> Expr | None:
        """log E exp(t X); `INF` where it diverges."""
        return None

    def sum_of(self, count: Expr) -> Law | None:
        """The law of the sum of `count` independent copies."""
        return None

    def landmarks(self) -> Sequence[Expr]:
        """Where the density peaks or has a kink: hints for quadrature."""
        return ()

    def information(self) -> Information | None:
        """The Fisher information matrix over `node.args`; None for an argument that is not regular."""
        return None

    def information_about(self, parameter: Symbol) -> Expr | None:
        """The Fisher information of one draw about a symbol in the arguments."""
        matrix = self.information()
        if parameter not in self.node.free:
            return ZERO
        moving = [k for k, arg in enumerate(self.args) if parameter in arg.free]
        if matrix is None or any(matrix[k][k] is None for k in moving):
            return None
        slopes = {k: derivative(self.args[k], parameter) for k in moving}
        return if_known(
            add,
            *[
                if_known((slopes[i] * slopes[j]).__mul__, matrix[i][j])
                for i in moving
                for j in moving
            ],
        )


def diagonal(*entries: Expr | None) -> Information:
    """The information of arguments that are orthogonal, or not regular."""
    return [
        [entry if j == i else ZERO for j in range(len(entries))] for i, entry in enumerate(entries)
    ]


class SpecialCase(Law):
    """A family that is another one with particular arguments."""

    @property
    def general(self) -> Law:
        raise NotImplementedError

    @property
    def support(self) -> Support:
        return self.general.support

    def log_density(self, x: Expr) -> Expr:
        return self.general.log_density(x)

    def mass(self, x: Expr) -> Expr:
        return self.general.mass(x)

    def _tail(self, x: Expr, lower: bool) -> Expr | None:
        return self.general.tail(x, lower)

    def quantile(self, q: Expr) -> Expr | None:
        return self.general.quantile(q)

    def mean(self) -> Expr | None:
        return self.general.mean()

    def central_moment(self, order: int) -> Expr | None:
        return self.general.central_moment(order)

    def partial_mean(self, low: Expr, high: Expr) -> Expr | None:
        return self.general.partial_mean(low, high)

    def log_mgf(self, t: Expr) -> Expr | None:
        return self.general.log_mgf(t)

    def sum_of(self, count: Expr) -> Law | None:
        return self.general.sum_of(count)

    def landmarks(self) -> Sequence[Expr]:
        return self.general.landmarks()
