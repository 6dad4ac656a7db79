"""Whether a log weight can be minus infinity, so that data need a check for being impossible."""

from __future__ import annotations

from functools import lru_cache

from dslc.ir import arrays, numerics
from dslc.ir.functions import log, log1p, xlog1py, xlogy
from dslc.ir.logic import at_most, less, require, where
from dslc.ir.nodes import NEG_INF, TRUE, Call, Const, Expr, Kind, Lambda


@lru_cache(maxsize=4096)
def can_vanish(log_weight: Expr) -> bool:
    """Normalizing constants count as finite, since the arguments' ranges have been checked."""
    if isinstance(log_weight, Const):
        return log_weight is NEG_INF
    if not isinstance(log_weight, Call):
        return any(map(can_vanish, log_weight.args))
    op, args = log_weight.op, log_weight.args
    if op in (log, xlogy):
        return not args[-1].bounds.positive
    if op in (log1p, xlog1py):
        return not (1 + args[-1]).bounds.positive
    if op in (where, require):
        return any(map(can_vanish, args[1:]))
    if op is arrays.log_sum_exp and (items := arrays.array.match(args[0])):
        return all(map(can_vanish, items))
    if op in (arrays.total, arrays.log_sum_exp, arrays.array, arrays.build):
        return any(map(can_vanish, args))
    if op is numerics.log_mass:
        weight, low, high, _ = args[0].args
        assert isinstance(weight, Lambda)
        has_room = (less if weight.variable.kind is Kind.REAL else at_most)(low, high)
        return has_room is not TRUE or can_vanish(weight)
    if op.expansion:
        return can_vanish(op.expansion(*args))
    return op.name.startswith("log") and not log_weight.bounds.finite


def is_possible(log_weight: Expr) -> Expr:
    return less(NEG_INF, log_weight) if can_vanish(log_weight) else TRUE
