"""What the checker and the solver may ask of a distribution.

In the graph a distribution is a call of its family's `op`, so substitution and `if` work on it as
on any value. `law_of(node)` gives the `Law` behind such a node. A law answers with expressions,
and with None where it has no closed form: the solver then integrates `log_density`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dslc.ir.functions import HALF, exp, maximum
from dslc.ir.logic import between, less, where
from dslc.ir.nodes import INF, NEG_INF, ONE, Expr, Kind


class Support(NamedTuple):
    """The values a variable can take. An infinite end is never included."""

    kind: Kind
    low: Expr
    high: Expr
    low_open: bool = False
    high_open: bool = False
    values: tuple[Expr, ...] | None = (
        None  # where they are listed: labels, or `{0.1: ..., 0.5: ...}`
    )


class Law:
    proper: bool | None = True  # False for `Flat`; None for `Density`, which may be either
    size: Expr | None = None  # the length of one draw, for a vector distribution
    total: Expr | None = None  # what such a draw's elements add up to

    @property
    def node(self) -> Expr:
        """This distribution in the graph."""
        raise NotImplementedError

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

    def cdf(self, x: Expr) -> Expr | None:
        """P(X <= x), for any x, infinite too. For counts, x is whole.

        This and `sf` keep their relative accuracy in the tails, and are built from functions with
        an `Op.logarithm`, so that `ir.logspace.log_of` can take their logs without underflow.
        """
        return None

    def sf(self, x: Expr) -> Expr | None:
        """P(X > x)."""
        return None

    def chance(self, low: Expr, high: Expr) -> Expr | None:
        """P(low < X <= high), where either end may be infinite."""
        if low is NEG_INF:
            return ONE if high is INF else self.cdf(high)
        if high is INF:
            return self.sf(low)
        support = self.support
        if support.kind is Kind.INTEGER and high - low is ONE:
            return where(between(support.low, high, support.high), self.mass(high), 0)
        start, stop, past_start, past_stop = (
            self.cdf(low),
            self.cdf(high),
            self.sf(low),
            self.sf(high),
        )
        if not (start and stop and past_start and past_stop):
            return None
        # Subtract within the nearer tail, where the numbers are small.
        return where(
            less(start, HALF), maximum(stop - start, 0), maximum(past_start - past_stop, 0)
        )

    def quantile(self, q: Expr) -> Expr | None:
        return None

    def mean(self) -> Expr | None:
        """`INF` where it diverges and `UNDEFINED` where there is none, perhaps under an `if`."""
        return None

    def central_moment(self, order: int) -> Expr | None:
        """E (X - mean)^order, for order 2, 3 or 4."""
        return None

    def partial_mean(self, low: Expr, high: Expr) -> Expr | None:
        """E[X; low < X <= high], for low <= high, either of which may be infinite."""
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

    def information(self) -> Sequence[Sequence[Expr | None]] | None:
        """The Fisher information matrix over `node.args`; None where it is not regular."""
        return None
