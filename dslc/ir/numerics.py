"""Operations that are left to the numerical kernels.

Each takes functions as `Lambda`s. Where the variable is an integer, integrals are sums and
searches are over whole numbers. The tolerance is not in the graph: whoever runs it gives one.
"""

from __future__ import annotations

import math

from dslc.ir.arrays import array, position_bounds
from dslc.ir.functions import PI, absolute, ceil, exp, floor, maximum, minimum, nearest, sin
from dslc.ir.interval import REAL, Interval
from dslc.ir.logic import at_most, equal, less, where
from dslc.ir.nodes import (
    INF,
    NEG_INF,
    ONE,
    ZERO,
    Add,
    Call,
    Expr,
    Kind,
    Lambda,
    Mul,
    Op,
    Symbol,
    terms_of,
)
from dslc.ir.traverse import walk

TIE = 1e-12  # risks that agree to this, relatively, tie

# `measure(Lambda(t, log_weight), low, high, landmarks)`: an unnormalized distribution on
# [low, high]. `landmarks` is an array of points where the weight may peak or bend.
measure = Op("measure", kind=Kind.OTHER)

# `log_mass(measure)`: -inf where it is empty, inf where it diverges.
log_mass = Op("log_mass")

# `average(measure, Lambda(t, value))`: the normalized mean, and 0 on an empty measure.
average = Op("average", bounds=lambda _, value: _average_bounds(value))

# `measure_quantile(measure, q)`: the smallest value whose cdf reaches q.
measure_quantile = Op(
    "measure_quantile",
    bounds=lambda of, _: Interval(of.args[1].bounds.low, of.args[2].bounds.high),
    kind=lambda of, _: of.args[0].variable.kind,
)


def _search(name: str) -> Op:
    return Op(
        name,
        bounds=lambda _, low, high, *__: Interval(low.bounds.low, high.bounds.high),
        kind=lambda function, *_: function.variable.kind,
    )


# `root(Lambda(t, g), low, high, guess, scale)`: the smallest t with g(t) >= 0, for a g that is
# negative before that and not after; `high` if there is none. The last two are hints.
root = _search("root")

# `minimize(Lambda(t, f), low, high, guess, scale)`, with `Lambda(t, slope)` as a sixth argument
# where f has one: the smallest global minimizer, infinite if f keeps falling.
minimize = _search("minimize")

# `choose(risks)`: the position of the first risk that ties with the least, to a relative
# `tie_slack(risks)`.
choose = Op(
    "choose",
    simplify=lambda risks: ONE if risks.shape[0] is ONE else None,
    bounds=position_bounds,
    kind=Kind.INTEGER,
)

KERNELS = (log_mass, average, measure_quantile, root, minimize)


def _average_bounds(value: Lambda) -> Interval:
    """The mean of what is bounded is finite, though it may be beyond floats."""
    ends = Interval(value.bounds.low, value.bounds.high)
    return Interval.hull([ends.meet(REAL) if _is_bounded(value.body) else ends, Interval(0, 0)])


def _is_bounded(expr: Expr) -> bool:
    if expr.bounds.bounded:
        return True
    grows = (
        isinstance(expr, Add)
        or exp.match(expr)
        or (isinstance(expr, Mul) and min(expr.exponents) > 0)
    )
    return bool(grows) and all(map(_is_bounded, expr.args))


def is_numerical(expr: Expr) -> bool:
    return bool(expr.height) and any(isinstance(n, Call) and n.op in KERNELS for n in walk(expr))


def tie_slack(risks: Expr, tolerance: float) -> float:
    """Risks from the kernels are known only to the accuracy that those were asked for."""
    return max(TIE, kernel_tolerance(tolerance)) if is_numerical(risks) else TIE


def kernel_tolerance(tolerance: float) -> float:
    """Several kernels' errors may meet in one answer."""
    return max(tolerance / 50, 1e-14)


def edges(function: Lambda) -> list[Expr]:
    """Values, over the function's own variable, that change sign where it jumps or bends."""
    variable = function.variable
    found: list[Expr] = []
    for node in walk(function.body, lambda n: variable in n.free and not isinstance(n, Lambda)):
        if not isinstance(node, Call):
            continue
        if node.op in (less, at_most, equal) and node.args[0].kind is not Kind.LABEL:
            if INF not in node.args and NEG_INF not in node.args:  # or it has no sign change
                found.append(node.args[0] - node.args[1])
        elif node.op is absolute:
            found.append(node.args[0])
        elif node.op in (minimum, maximum) and not _clamps_a_share(node):
            found += _differences(node.args)
        elif node.op in (floor, ceil, nearest):
            found.append(sin(PI * (node.args[0] + (0.5 if node.op is nearest else 0))))
        elif node.op is choose:
            found += _differences(array.match(node.args[0]) or ())
    return [edge for edge in dict.fromkeys(found) if variable in edge.free]


def _clamps_a_share(node: Call) -> bool:
    """`min(0, log_mass(part) - log_mass(whole))` bends only by rounding error."""
    others = [arg for arg in node.args if arg is not ZERO]
    if node.op is not minimum or len(others) != 1 or len(terms := terms_of(others[0])) != 2:
        return False
    masses = {c: measure.match(of[0]) for c, term in terms if (of := log_mass.match(term))}
    part, whole = masses.get(1), masses.get(-1)
    return bool(part and whole and part[0] is whole[0])


def _differences(values: tuple[Expr, ...]) -> list[Expr]:
    return [a - b for k, a in enumerate(values) for b in values[:k]] if len(values) <= 8 else []


def quantile_gap(below: Expr, above: Expr, level: Expr) -> Expr:
    """Turns from negative where a cdf reaches `level`, or should but for rounding.

    It goes by the nearer tail, which keeps its digits.
    """
    return where(at_most(level, 0.5), below - level * (1 - TIE), (1 - level) * (1 + TIE) - above)


def variable_on(name: str, kind: Kind, low: Expr, high: Expr) -> Symbol:
    """A variable for [low, high]. The ends of a real range have no mass, so they are left out."""
    start, stop = low.bounds.low, high.bounds.high
    real = kind is Kind.REAL
    return Symbol(
        name, kind, Interval(start, stop, real or start == -math.inf, real or stop == math.inf)
    )


NO_LANDMARKS = array()
