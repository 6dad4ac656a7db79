import math
from fractions import Fraction

import mpmath
import pytest

from dslc.diagnostics import SolveError
from dslc.emit import running
from dslc.emit.execute import Undecided, as_function, evaluate, evaluate_rows
from dslc.ir import arrays, numerics
from dslc.ir.functions import PI, absolute, ceil, exp, floor, inexact, log, logistic, sin, sqrt
from dslc.ir.interval import Interval
from dslc.ir.logic import at_most, both, cases, either, equal, less, required, where
from dslc.ir.nodes import INF, NEG_INF, ONE, ZERO, Const, Kind, Label, Lambda, Symbol
from dslc.ir.special import normal_cdf
from dslc.runtime.scalar import measure as scalar_measure

TOLERANCE = 1e-8
t, x, d = Symbol("t"), Symbol("x"), Symbol("d")
k = Symbol("k", Kind.INTEGER, Interval(0, math.inf, False, True))


@pytest.fixture(params=["scalar", "vector"])
def backend(request, monkeypatch):
    threshold = math.inf if request.param == "scalar" else -1
    monkeypatch.setattr(running, "_WORK_WORTH_VECTORS", threshold)


def normal(mean):
    return numerics.measure(Lambda(t, -((t - mean) ** 2) / 2), NEG_INF, INF, arrays.array(mean))


def expectation(value, mean=ZERO):
    return numerics.average(normal(mean), Lambda(t, value))


def rows(expr, values, symbol=x):
    return evaluate_rows(expr, {symbol: values}, TOLERANCE)


def failure(expr):
    with pytest.raises(SolveError) as caught:
        evaluate(expr, TOLERANCE)
    return caught.value.code


def bounded_cases():
    tiny, mp = Fraction(1, 10**9), mpmath
    geometric = numerics.measure(Lambda(k, -k * log(2)), ZERO, INF, numerics.NO_LANDMARKS)
    slope = expectation(logistic(d - t) - 0.5, Const(2))
    return [
        (log(2) + sqrt(3), lambda: mp.log(2) + mp.sqrt(3)),
        (exp(tiny) - 1, lambda: mp.expm1(mp.mpf(1) / 10**9)),
        (sin(100 * PI), lambda: 0),
        (
            exp(700) * sqrt(2) / exp(sqrt(490001)),
            lambda: mp.sqrt(2) * mp.exp(700 - mp.sqrt(490001)),
        ),
        (normal_cdf(-20 * sqrt(2)), lambda: mp.erfc(20) / 2),
        (numerics.log_mass(normal(ONE)), lambda: mp.log(2 * mp.pi) / 2),
        (expectation(absolute(t)), lambda: mp.sqrt(2 / mp.pi)),
        (expectation(less(t, log(2))), lambda: mp.ncdf(mp.log(2))),
        (numerics.average(geometric, Lambda(k, k**2)), lambda: 3),
        (numerics.measure_quantile(normal(ONE), normal_cdf(2)), lambda: 3),
        (numerics.root(Lambda(d, slope), NEG_INF, INF, ZERO, ONE), lambda: 2),
        (arrays.summation(5000, lambda i: 1 / i**2), lambda: mp.zeta(2) - mp.zeta(2, 5001)),
    ]


@pytest.mark.parametrize(("expr", "truth"), bounded_cases())
def test_the_error_bounds_the_true_one_and_is_small(backend, expr, truth):
    value, error = evaluate(expr, TOLERANCE)
    with mpmath.workdps(40):
        assert abs(value - truth()) <= error
    assert error < 1e-6 * abs(value) + 1e-12


def test_exact_values_have_no_error():
    assert evaluate(Const(7), TOLERANCE) == (7, 0)
    assert evaluate(arrays.array(Label("a"), Label("b")), TOLERANCE) == (["a", "b"], [0, 0])
    assert evaluate(arrays.summation(10_000, lambda i: i * i), TOLERANCE) == (333383335000, 0)


def test_an_inexact_constant_inside_a_kernel_shows_in_the_error(backend):
    value, error = evaluate(expectation(exp(t * inexact(1, 1e-4))), TOLERANCE)
    assert value == pytest.approx(math.exp(0.5))
    assert error == pytest.approx(1e-4 * math.exp(0.5), rel=0.01)


def test_a_measure_is_built_once(monkeypatch):
    built, original = [], scalar_measure.measure
    monkeypatch.setattr(scalar_measure, "measure", lambda *a: built.append(a) or original(*a))
    centered = expectation((t - expectation(t, ONE)) ** 2, ONE)
    value = evaluate(centered + numerics.log_mass(normal(ONE)), TOLERANCE).value
    assert value == pytest.approx(1 + math.log(2 * math.pi) / 2)
    assert len(built) == 1


def test_numbers_within_their_small_errors_are_equal():
    three = log(8) / log(2)
    assert evaluate(equal(three, 3), TOLERANCE).value == 1
    assert evaluate(less(three, 3), TOLERANCE).value == 0
    assert evaluate(arrays.array(floor(three), ceil(three)), TOLERANCE).value == [3, 3]
    assert evaluate(equal(expectation(t), 0), TOLERANCE).value == 1
    risks = arrays.array(Const(4), inexact(3 + 1e-10, 1e-9), Const(3))
    assert evaluate(numerics.choose(risks), TOLERANCE).value == 2


def test_numbers_within_large_errors_are_undecided():
    rough = inexact(3, Fraction(1, 100))
    for expr in (at_most(rough, 3), floor(rough), numerics.choose(arrays.array(rough, Const(3)))):
        with pytest.raises(Undecided):
            evaluate(expr, TOLERANCE)
    assert evaluate(either(at_most(rough, 3), less(sin(1), 0.9)), TOLERANCE).value == 1


def test_failures_have_codes(backend):
    assert failure(required(less(sin(1), 0), 1, "impossible-data")) == "impossible-data"
    assert failure(log(sin(4))) == "undefined-value"
    assert failure(1 / floor(sin(1))) == "undefined-value"
    assert failure(expectation(required(less(t, 0), t, "infinite-risk"))) == "infinite-risk"
    cauchy = numerics.measure(Lambda(t, -log(1 + t**2)), NEG_INF, INF, numerics.NO_LANDMARKS)
    assert failure(numerics.average(cauchy, Lambda(t, t))) == "tolerance-not-reached"
    nested = arrays.summation(10**6, lambda i: arrays.summation(10**6, lambda j: sin(i * j)))
    assert failure(nested) == "too-large"


def test_an_overflow_is_not_taken_for_infinity():
    assert failure(log(1 + exp(800))) == failure(exp(800) * sin(1)) == "tolerance-not-reached"
    assert evaluate(1 / (1 + exp(800)), TOLERANCE).value == 0


def test_long_loops_inside_each_other_run_in_blocks():
    triangle = arrays.summation(5000, lambda i: arrays.summation(i, lambda j: absolute(i - 2 * j)))
    want = sum(i * i // 2 + i % 2 for i in range(1, 5001))
    assert evaluate(triangle, TOLERANCE) == (want, 0)


def test_unchosen_branches_and_empty_loops_do_not_raise(backend):
    assert rows(where(less(0, x), log(x), -1), [-1.0, 1.0]) == [-1, 0]
    assert rows(both(less(0, x), less(log(x), 1)), [-1.0, 1.0]) == [0, 1]
    assert rows(less(0, x) * log(x), [0.0, -1.0]) == [0, 0]
    assert rows(arrays.summation(k, lambda i: sin(i + 1 / k)), [0, 1], k) == [0, math.sin(2)]
    assert rows(where(less(x, 0), log(sin(4)), 2), [-1.0, 1.0]) == [None, 2]


def test_a_costly_branch_is_computed_only_where_it_is_chosen(backend):
    harmonic = where(less(k, 100), arrays.summation(k, lambda i: 1 / i), log(k))
    assert rows(harmonic, [2, 10**12], k) == pytest.approx([1.5, 12 * math.log(10)])
    nested = where(less(x, 0), expectation(t, x), where(less(x, 5), expectation(t**2, x), 7))
    assert rows(nested, [-1.0, 2.0, 9.0]) == pytest.approx([-1, 5, 7])


def test_a_failure_at_points_of_no_weight_does_not_count(backend):
    positive = numerics.measure(
        Lambda(t, where(less(x, t), x - t, NEG_INF)), NEG_INF, INF, arrays.array(x)
    )
    mean_root = numerics.average(positive, Lambda(t, required(less(x, t), t, "impossible-data")))
    assert rows(mean_root, [-1.5, 2.0]) == pytest.approx([-0.5, 3])


def test_nan_never_passes_a_comparison(backend):
    gap = exp(x) - exp(x + sin(x))
    assert rows(where(less(gap, 0), Label("a"), Label("b")), [1.0, 1000.0]) == ["a", None]
    assert rows(numerics.choose(arrays.array(ONE, gap, ZERO)), [1.0, 1000.0]) == [2, None]


def test_infinite_risks_lose(backend):
    risks = arrays.array(where(less(x, 0), INF, 1), where(less(x, -1), INF, 2))
    assert rows(numerics.choose(risks), [-2.0, -0.5, 1.0]) == [1, 2, 1]


def test_shadowed_variables_keep_their_meaning(backend):
    def inner(scale):
        return arrays.summation(40, lambda j: sin(j * scale))

    expr = inner(x) + arrays.summation(50, lambda i: sin(i * inner(x)) * inner(i))

    def plain(scale):
        return sum(math.sin(j * scale) for j in range(1, 41))

    want = plain(0.5) + sum(math.sin(i * plain(0.5)) * plain(i) for i in range(1, 51))
    assert rows(expr, [0.5]) == pytest.approx([want])


def test_kernels_inside_loops_and_each_other(backend):
    means = arrays.tabulate(40, lambda i: expectation(t * i, x))
    assert rows(arrays.total(means), [1.0, -2.0]) == pytest.approx([820, -1640])
    outer = numerics.measure(Lambda(d, -(d**2) / 2), NEG_INF, INF, numerics.NO_LANDMARKS)
    square = numerics.average(outer, Lambda(d, expectation(t**2, d + x)))
    assert rows(square, [3.0]) == pytest.approx([11])


def test_long_chains_and_deep_graphs(backend):
    steps = cases(*[(less(x, j), log(x + j)) for j in range(1, 1200)], otherwise=0)
    assert rows(steps, [1100.5, 5000.0]) == pytest.approx([math.log(2201.5), 0])
    deep, want = x, 0.5
    for j in range(150):
        deep = where(less(x, j + 1), sqrt(deep + 1), 0) + where(less(-j, x), log(deep + 2), 1)
        want = math.sqrt(want + 1) + math.log(want + 2)
    assert rows(deep, [0.5]) == pytest.approx([want])


def test_as_function():
    function = as_function(required(less(0, x), x * k, "impossible-data"), [k, x], TOLERANCE)
    assert function(3, 0.5) == 1.5
    with pytest.raises(SolveError, match="impossible"):
        function(3, -1.0)
