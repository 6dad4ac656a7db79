"""Kernels on whole batches. NumPy and scipy.special only.

The names and meanings are those of `dslc.runtime.scalar`, with the batch's `shape` in front:

measure.py
    measure(shape, log_weight, low, high, landmarks=(), edges=None, tolerance=1e-8, limit=1e-6)
    integer_measure(the same)
        .log_mass                         .log_mass_error
        .average(shape, f, edges=None, may_be_infinite=False)
                                          .average_with_error(the same)
        .quantile(q)                      .quantile_with_error(q)
roots.py
    root(shape, g, low, high, guess=nan, scale=nan)
    integer_root(the same)
minima.py
    minimize(shape, f, slope, low, high, guess=nan, scale=nan, tolerance=1e-8)
    minimize_with_error(the same)
    integer_minimize(the same)

`shape` is any shape, () included, to which the bounds, the hints, the measure and every outer
value that the functions use all broadcast. Results are float arrays of that shape; a quantile has
the broadcast shape of its measure and q. A row that cannot be answered is NaN.

Every function passed in is called as `f(t, at)`, where `t` holds points of some of the rows, and
returns anything that broadcasts to `t.shape`; `edges` returns a sequence of such values. It reads
each value of the enclosing scope through `at`:

    at(value)       a number or a batch array; the result broadcasts against t
    at(value, k)    an array with k axes of its own in front of its batch axes (which may be
                    absent); the result has those k axes, then t.ndim more
    at(m)           a measure; the result is a measure whose shape broadcasts against t

Inside `f` the batch shape is `t.shape`. Pass that to nested kernels, and take a value from two
scopes out through both: `at2(at1(value))`. For example, the d with E(tanh(d - theta)) = 0:

    m = measure(shape, lambda t, at: -((at(x, 1) - t) ** 2).sum(0), -inf, inf, [x])

    def slope(d, at):
        return at(m).average(d.shape, lambda t, at2: np.tanh(at2(d) - t))

    root(shape, slope, -inf, inf)

`landmarks` is a sequence of arrays. Axes in front of the last `len(shape)` hold further
landmarks, so data `x[n, ...batch]` go in whole.

Kernels silence NumPy's floating-point warnings. A measure keeps the panels of at most 32,768 rows
and builds the others again at each use, so code that uses one measure several times is fastest
when it is handed blocks of at most that many rows.
"""
