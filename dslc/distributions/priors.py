"""Priors that are known only up to a constant. Each carries its parameter's space."""

from __future__ import annotations

from collections.abc import Callable

from dslc.distributions.arguments import FROM_ZERO, Argument
from dslc.distributions.law import Law
from dslc.distributions.support import Support
from dslc.ir.logspace import log_of
from dslc.ir.nodes import INF, NEG_INF, ZERO, Expr, Lambda
from dslc.ir.show import show


class Unnormalized(Law):
    """The written arguments are followed by a `Support.node`."""

    prior_only = True

    @property
    def proper(self) -> bool | None:
        return None

    @property
    def support(self) -> Support:
        return Support.of(self.args[-1])

    def describe(self, write: Callable[[Expr], str] = show) -> str:
        return self.name

    def tail(self, x: Expr, lower: bool) -> None:
        return None


class Flat(Unnormalized):
    """A density of 1 on the parameter's space."""

    arguments = ()

    @property
    def proper(self) -> bool | None:
        _, low, high, _, _, values = self.support
        return False if values is None and (low is NEG_INF or high is INF) else None

    def log_density(self, x: Expr) -> Expr:
        return ZERO


class Jeffreys(Unnormalized):
    """The root of the Fisher information, for each parameter with the others fixed."""

    arguments = ()  # a marker: the solver replaces it, since it depends on the likelihood


class Density(Unnormalized):
    """A density in proportion to `expr`."""

    arguments = (Argument("expr", FROM_ZERO),)  # a `Lambda` of the parameter

    def describe(self, write: Callable[[Expr], str] = show) -> str:
        return f"Density({write(self.args[0])})"

    def mass(self, x: Expr) -> Expr:
        assert isinstance(self.args[0], Lambda)
        return self.args[0](x)

    def log_density(self, x: Expr) -> Expr:
        return log_of(self.mass(x))
