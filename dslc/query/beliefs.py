"""The joint distribution of whatever a scope leaves unknown."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from dslc.diagnostics import SolveError
from dslc.infer.joint import Joint, Latent
from dslc.infer.laws import jeffreys_weight, likelihood, prior_weight
from dslc.ir.logic import both
from dslc.ir.nodes import Expr, Symbol
from dslc.model.spec import Role, Variable
from dslc.query.scope import Scope, not_given


def beliefs(scope: Scope, events: Iterable[Expr] = ()) -> Joint:
    """`scope` is inside the average, so its unknown variables are the latents."""
    problem = scope.problem
    unknown = [v for v in problem.variables.values() if scope.value(v) is None]
    draws = {variable.name: scope.draw(variable) for variable in unknown}
    random = frozenset(draws.values())
    latents: dict[Symbol, Latent] = {}
    improper: dict[Symbol, Expr] = {}
    weights, constraints = [], list(events)
    for variable in problem.variables.values():
        law = problem.law(variable.name, scope.prior)
        domain = problem.domain(variable.name)
        if variable.name in draws:
            draw = draws[variable.name]
            weight = law and _improper_weight(scope, variable, law)
            if weight is not None:
                improper[draw] = scope.resolve(weight)
            own = None if law is None or weight is not None else scope.resolve(law)
            latents[draw] = Latent(
                own, domain.map(scope.resolve), None if law else _missing(variable)
            )
        elif law is not None and _is_evidence(scope, variable, law, random):
            trusted = [end for end in domain[:2] if scope.resolve(end).free.isdisjoint(random)]
            weight, inside = likelihood(variable, law, trusted)
            weights.append(scope.resolve(weight))
            constraints.append(scope.resolve(inside))
    joint = Joint(latents, improper=frozenset(improper))
    return joint.weighted(*weights, *improper.values()).given(both(*constraints))


def _is_evidence(scope: Scope, variable: Variable, law: Expr, random: frozenset[Symbol]) -> bool:
    """A parameter's or an input's value needs no mass, but tells about whatever its law reads."""
    if variable.role in (Role.DATA, Role.OUTCOME):
        return True
    return not scope.resolve(law).free.isdisjoint(random) and prior_weight(variable, law) is None


def _improper_weight(scope: Scope, variable: Variable, law: Expr) -> Expr | None:
    data = [(v, v.law) for v in scope.problem.with_role(Role.DATA) if v.law]
    return jeffreys_weight(variable, law, data) or prior_weight(variable, law)


def _missing(variable: Variable) -> SolveError:
    if variable.role is not Role.PARAMETER:
        return not_given(variable)
    name = variable.name
    return SolveError(
        "no-prior",
        f"this averages over `{name}`, which has no prior",
        f"declare `prior {name} ~ ...`, or fix its value with `given {name} = ...`",
    )


def before_data(scope: Scope) -> Scope:
    """The scope without any data, observed history included."""
    problem = scope.problem
    seen = {v.name for v in problem.with_role(Role.DATA, Role.OUTCOME)}
    about_data = {problem.model.variables[name].symbol for name in seen}
    about_data |= {definition.symbol for definition in problem.model.definitions.values()}
    return replace(
        scope,
        known={name: value for name, value in scope.known.items() if name not in seen},
        events=tuple(event for event in scope.events if event.free.isdisjoint(about_data)),
        history=False,
    )
