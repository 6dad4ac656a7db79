"""The parts of the query language that stay in a checked expression. `query/` lowers them.

A `let` or a query's name is already replaced by its expression. A rule or an export is its symbol.
"""

from __future__ import annotations

from dslc.distributions import evaluation
from dslc.ir.interval import ANYTHING, UNIT, Interval
from dslc.ir.nodes import Expr, Kind, Label, Op, Symbol, substitute

# The operands are scalars: on an array the checker applies these element by element.
expectation = Op("E")
probability = Op("P", bounds=lambda _: UNIT)
variance = Op("Var", bounds=lambda _: Interval(0))  # SD is its square root
quantile = Op("Quantile")  # (operand, q)
bayes_factor = Op("bayes_factor", bounds=lambda _: Interval(0))

# Of an action: a rule's symbol or any other expression. `utility(a)` is `-loss(a)`.
loss = Op("loss")
risk = Op("risk")
regret = Op("regret")

# `pdf`, `cdf` and `quantile` of a distribution: (the distribution's node, x or q).
density_at = Op("pdf", bounds=lambda *_: Interval(0))
cdf_at = Op("cdf", bounds=lambda *_: UNIT)
quantile_at = Op("quantile")

# They become formulas once their arguments' bounds are known.
EVALUATIONS = {
    density_at: evaluation.density_at,
    cdf_at: evaluation.cdf_at,
    quantile_at: evaluation.quantile_at,
}

# `advanced(Label(name), *arguments)`: `max_risk`, `evsi`, `is_minimax` and their kin.
advanced = Op("advanced")


def _given_shape(body: Expr, *clauses: Expr) -> tuple[Expr, ...]:
    """A size may be among what is given, by name or as the length of an array."""
    pairs = [args for clause in clauses if (args := binding.match(clause))]
    implied = [p for name, value in pairs for p in zip(name.shape, value.shape, strict=False)]
    sizes = {name: value for name, value in (*implied, *pairs) if isinstance(name, Symbol)}
    return tuple(substitute(size, sizes) for size in body.shape)


# `given(body, *clauses)` holds one `given` with its comma-separated clauses.
given = Op(
    "given",
    bounds=lambda body, *_: body.bounds,
    kind=lambda body, *_: body.kind,
    shape=_given_shape,
)
binding = Op("binding", kind=Kind.OTHER)  # (symbol of a constant or a variable, value)
each = Op("each", kind=Kind.OTHER)  # (symbol)
event = Op("event", kind=Kind.OTHER)  # (condition)
under_prior = Op("prior", kind=Kind.OTHER)  # (Label(name))


def _sweep_kind(how: Label, symbol: Expr, _: Expr, __: Expr, body: Expr) -> Kind:
    if how.name in ("all", "any"):
        return Kind.INTEGER
    return symbol.kind if how.name in ("argmin", "argmax") else body.kind


def _sweep_shape(how: Label, _: Expr, domain: Expr, __: Expr, body: Expr) -> tuple[Expr, ...]:
    from dslc.model.domain import Domain

    if how.name != "array":
        return () if how.name != "sum" else body.shape
    return (Domain.of(domain).cardinality or domain, *body.shape)


# `sweep(Label(how), symbol, Domain.node, where, body)` is `body for symbol in domain where ...`.
# `how` is one of SWEEPS. The symbol is a constant's, a variable's, or a new name's. Several `for`s
# nest, the last written outermost. A table is only ever outermost, but for `given`s around it.
sweep = Op(
    "for",
    bounds=lambda how, *_: UNIT if how.name in ("all", "any") else ANYTHING,
    kind=_sweep_kind,
    shape=_sweep_shape,
)
SWEEPS = ("table", "array", "sum", "min", "max", "argmin", "argmax", "all", "any")

AVERAGES = (expectation, probability, variance, quantile, bayes_factor, risk, regret, advanced)
