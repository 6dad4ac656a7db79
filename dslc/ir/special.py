"""Special functions."""

from __future__ import annotations

from dslc.ir.functions import HALF, PI, exp, log
from dslc.ir.interval import Interval
from dslc.ir.nodes import INF, NEG_INF, ONE, ZERO, Const, Op
from dslc.runtime.scalar import normal

normal_cdf: Op = Op(
    "normal_cdf",
    normal.normal_cdf,
    {NEG_INF: ZERO, ZERO: Const(HALF), INF: ONE}.get,
    partials=lambda z: [exp(-(z**2) / 2 - log(2 * PI) / 2)],
    monotone=(1,),
    inverse=lambda q: normal_quantile(q),
    bounds=Interval(0, 1, True, True),
    logarithm=lambda z: log_normal_cdf(z),
)
log_normal_cdf: Op = Op("log_normal_cdf", normal.log_normal_cdf, monotone=(1,))
normal_quantile: Op = Op(
    "normal_quantile",
    normal.normal_quantile,
    {ZERO: NEG_INF, Const(HALF): ZERO, ONE: INF}.get,
    monotone=(1,),
    inverse=normal_cdf,
)
