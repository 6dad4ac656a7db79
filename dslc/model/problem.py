"""A model with its constants fixed, so that each variable has a known set and a bounded symbol."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from dslc.distributions import law_of
from dslc.ir.arrays import elementwise, generic_element
from dslc.ir.nodes import ONE, ZERO, Call, Const, Expr, Kind, Symbol, substitute
from dslc.ir.traverse import calls, depth_first, rewrite
from dslc.model.domain import Domain
from dslc.model.operators import EVALUATIONS
from dslc.model.spec import Model, Role, Variable


def _evaluated(expr: Expr) -> Expr:
    def rule(node: Expr) -> Expr | None:
        if isinstance(node, Call) and node.op in EVALUATIONS:
            return EVALUATIONS[node.op](*map(_evaluated, node.args))
        return None

    return rewrite(expr, rule)


class Problem:
    def __init__(self, model: Model, overrides: Mapping[str, Expr] | None = None) -> None:
        self.model, self.overrides = model, dict(overrides or {})
        self._meaning: dict[Symbol, Expr] = {}
        self._resolved: dict[str, Variable] = {}

    def constant(self, name: str) -> Expr:
        declared = self.model.constants[name]
        if declared.symbol not in self._meaning:
            self._meaning[declared.symbol] = self.overrides.get(name) or self.fix(declared.value)
        return self._meaning[declared.symbol]

    def fix(self, expr: Expr) -> Expr:
        """A model's expression over the constants' values and the variables' bounded symbols."""
        # In order, so that a long chain of declarations does not recurse.
        for symbol in depth_first(self._unfixed(expr), self._built_from):
            if symbol.name in self.model.constants:
                self.constant(symbol.name)
            elif (declared := self.model.variables.get(symbol.name)) and declared.symbol is symbol:
                self.variable(symbol.name)
        fixed = substitute(expr, {s: self._meaning[s] for s in expr.free if s in self._meaning})
        return _evaluated(fixed) if fixed.args and calls(fixed, *EVALUATIONS) else fixed

    def _unfixed(self, *exprs: Expr | None) -> list[Symbol]:
        return [s for expr in exprs if expr for s in expr.free if s not in self._meaning]

    def _built_from(self, symbol: Symbol) -> list[Symbol]:
        if constant := self.model.constants.get(symbol.name):
            return [] if symbol.name in self.overrides else self._unfixed(constant.value)
        variable = self.model.variables.get(symbol.name)
        return self._unfixed(variable.law) if variable and variable.symbol is symbol else []

    def variable(self, name: str) -> Variable:
        """The declaration with everything fixed. Its `domain` is never None."""
        if name not in self._resolved:
            declared = self.model.variables[name]
            shape = tuple(map(self.fix, declared.symbol.shape))
            if declared.domain:  # known first, since `Density` mentions its own variable
                domain = declared.domain.map(self.fix)
                self._meaning[declared.symbol] = domain.symbol(name, shape)
            law = declared.law and self.fix(declared.law)
            if not declared.domain:
                assert law is not None
                domain = self._possible_values(law)
            self._meaning[declared.symbol] = symbol = domain.symbol(name, shape)
            observed = declared.observed and self.fix(declared.observed)
            self._resolved[name] = declared._replace(
                symbol=symbol, domain=domain, law=law, observed=observed
            )
        return self._resolved[name]

    def domain(self, name: str) -> Domain:
        domain = self.variable(name).domain
        assert domain is not None
        return domain

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return {name: self.variable(name) for name in self.model.variables}

    def with_role(self, *roles: Role) -> list[Variable]:
        return [variable for variable in self.variables.values() if variable.role in roles]

    @property
    def action(self) -> Variable | None:
        return next(iter(self.with_role(Role.ACTION)), None)

    @cached_property
    def arguments(self) -> list[Variable]:
        """What a rule may read: inputs and unobserved data, in the order declared."""
        return [v for v in self.with_role(Role.INPUT, Role.DATA) if v.observed is None]

    def law(self, name: str, prior: str | None = None) -> Expr | None:
        named = self.model.priors[prior].get(name) if prior else None
        return self.fix(named) if named else self.variable(name).law

    def _possible_values(self, law: Expr) -> Domain:
        """The support over all values of whatever is not known when deciding."""
        if ZERO in law.shape:
            return Domain()
        sample = law
        while sample.shape:
            sample = generic_element(sample)[1]
        support = law_of(sample).support
        if support.values is not None and not any(value.free for value in support.values):
            return Domain.listed(support.values)

        def end(side: int) -> Expr:
            def of(node: Expr) -> Expr:
                own = law_of(node).support
                value = own.high if side > 0 else own.low
                if all(self._is_known(symbol) for symbol in value.free):
                    return value
                return Const(value.bounds.high if side > 0 else value.bounds.low)

            shared = of(sample)
            return elementwise(of, law) if shared.free - law.free else shared

        step = ONE if support.kind is Kind.INTEGER else None
        total = law_of(sample).total
        return Domain(end(-1), end(1), support.low_open, support.high_open, step, total=total)

    def _is_known(self, symbol: Symbol) -> bool:
        declared = self.model.variables.get(symbol.name)
        return declared is None or declared.role in (Role.INPUT, Role.DATA)
