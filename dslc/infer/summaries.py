"""Summaries of a random expression that take more than one average."""

from __future__ import annotations

from dslc.infer.average import Average, average, posterior, relevant
from dslc.infer.joint import Joint
from dslc.infer.marginal import Line
from dslc.infer.moments import may_be_infinite, may_diverge
from dslc.ir import numerics
from dslc.ir.algebra import tidy
from dslc.ir.calculus import direction, jumps
from dslc.ir.functions import HALF, clip
from dslc.ir.logic import at_most, less, where
from dslc.ir.nodes import INF, ONE, Const, Expr, Kind, Lambda, Symbol, fresh, substitute


def variance(joint: Joint, operand: Expr) -> Average:
    first = average(joint.averaging(operand))
    mean = first.value
    if "sampling" in first.methods and not mean.free:
        return average(joint.averaging((operand - mean) ** 2))
    centre = fresh(Symbol("mean"))
    spread = average(joint.averaging((operand - centre) ** 2))
    value = tidy(substitute(spread.value, {centre: mean}))
    if may_be_infinite(mean):
        square = average(joint.averaging(operand**2)).value
        value = where(less(square, INF), value, INF)
    return spread._replace(value=value)


def quantile(joint: Joint, operand: Expr, level: Expr) -> Average:
    """The smallest value whose cdf reaches `level`."""
    latents = joint.random_in(operand)
    if not latents:
        return average(joint.averaging(operand))
    if len(latents) == 1 and (found := _of_monotone(joint, operand, latents[0], level)):
        return found
    t = fresh(Symbol("t", operand.kind, operand.bounds))
    below = average(joint.averaging(at_most(operand, t)))
    if "sampling" in below.methods and isinstance(level, Const):
        from dslc.infer.sampling import sampled_quantile  # needs NumPy

        if value := sampled_quantile(relevant(joint.averaging(operand)), level):
            return below._replace(value=value)
    needs_upper = at_most(level, HALF) is not ONE
    above = average(joint.averaging(less(t, operand))).value if needs_upper else ONE
    gap = numerics.quantile_gap(below.value, above, level)
    low, high = (Const(end) for end in operand.bounds[:2])
    guess = average(joint.averaging(operand)).value
    guess = clip(0, low, high) if may_diverge(guess) or numerics.is_numerical(guess) else guess
    return below._replace(value=numerics.root(Lambda(t, gap), low, high, guess, ONE))


def _of_monotone(joint: Joint, operand: Expr, symbol: Symbol, level: Expr) -> Average | None:
    """Quantiles pass through a rising function; through a falling one too, on a continuum."""
    sign = None if symbol.shape or symbol.kind is Kind.LABEL else direction(operand, symbol)
    found = posterior(joint, symbol) if sign else None
    if found is None:
        return None
    line = found.marginal if isinstance(found.marginal, Line) else None
    if line and numerics.is_numerical(line.log_weight):
        return None  # the root of one integral costs less than two nested ones
    continuous = line is not None and line.variable.kind is Kind.REAL
    if (sign == -1 and not continuous) or (continuous and jumps(operand, symbol)):
        return None
    if sign == -1 and less(level, 1e-6) is ONE:  # 1 - level would lose its digits
        return None
    point = found.marginal.quantile(level if sign == 1 else 1 - level)
    return found.checks._replace(value=substitute(operand, {symbol: point})) if point else None
