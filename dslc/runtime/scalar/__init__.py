"""Kernels on floats. Standard library only, Python 3.9.

measure.py
    measure(log_weight, low, high, landmarks=(), edges=None, tolerance=1e-8, limit=1e-6)
    integer_measure(the same)
        .log_mass                  .log_mass_error
        .average(f, edges=None, may_be_infinite=False)
                                   .average_with_error(the same) -> (value, error)
        .quantile(q)               .quantile_with_error(q) -> (value, error)
parts.py
    measure_part(whole, low, high), a measure on the reals with the weight of `whole`
roots.py
    root(g, low, high, guess=nan, scale=nan)
    integer_root(the same)
minima.py
    minimize(f, slope, low, high, guess=nan, scale=nan, tolerance=1e-8)
    minimize_with_error(the same) -> (minimizer, error)
    integer_minimize(the same), which is exact and ignores `slope`

Every function passed in takes one float, a whole one in the integer kernels, and results are
floats too. `edges(t)` returns a sequence of fixed length, whose sign changes mark jumps or kinks.
Edges that recur are all found only if `edges` is a `common.phases.Recurring`.
`landmarks` is a flat iterable of floats. Errors are absolute. Bounds may be infinite, and hints
NaN. Densities that are unbounded at an end need nothing from the caller: the ends are
extrapolated. A kernel that cannot answer raises ArithmeticError.

Limits:
- A narrow peak that leaves no trace in the log weight around it, as in a mixture, is found only
  with a landmark. A narrow event is found only through `edges`. A valley narrower than the grid
  that `guess` and `scale` set can be missed.
- Where rounding keeps the tolerance out of reach, a relative error up to `limit` is accepted,
  and reported. Log weights beyond 1e10 in size are refused.
- An infinite value of f is taken for an overflow on the way to it, and so for unknown, unless f
  `may_be_infinite` or is seen to climb out of the range of floats.
- Terms that are summed one by one are taken to be right to their last digits.
"""
