"""Kernels on floats. Standard library only, Python 3.9.

measure.py
    measure(log_weight, low, high, landmarks=(), edges=None, tolerance=1e-8)
    integer_measure(the same)
        .log_mass                  .log_mass_error
        .average(f, edges=None)    .average_with_error(f, edges=None) -> (value, error)
        .quantile(q)               .quantile_with_error(q) -> (value, error)
roots.py
    root(g, low, high, guess=nan, scale=nan)
    integer_root(the same)
minima.py
    minimize(f, slope, low, high, guess=nan, scale=nan, tolerance=1e-8)
    minimize_with_error(the same) -> (minimizer, error)
    integer_minimize(the same), which is exact and ignores `slope`

Every function passed in takes one float, a whole one in the integer kernels, and results are
floats too. `edges(t)` returns a sequence of fixed length, whose sign changes mark jumps or kinks.
`landmarks` is a flat iterable of floats. Errors are absolute. Bounds may be infinite, and hints
NaN. Densities that are unbounded at an end need nothing from the caller: the ends are
extrapolated. A kernel that cannot answer raises ArithmeticError.

Limits:
- A narrow peak that leaves no trace in the log weight around it, as in a mixture, is found only
  with a landmark. A narrow event is found only through `edges`. A valley narrower than the grid
  that `guess` and `scale` set can be missed.
- Where rounding keeps the tolerance out of reach, a relative error up to 1e-6 is accepted, and
  reported. Log weights beyond 1e10 in size are refused.
- Terms that are summed one by one are taken to be right to their last digits.
"""
