"""Rewrites of the graph keep its value, checked against plain floats on random expressions."""

import math
import random
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest

from dslc.emit.execute import evaluate
from dslc.ir import algebra, arrays, functions, special
from dslc.ir.calculus import derivative, direction
from dslc.ir.inequalities import isolate
from dslc.ir.interval import Interval
from dslc.ir.logic import at_most, less, where
from dslc.ir.logspace import log_of
from dslc.ir.nodes import Const, Lambda, Symbol, substitute

X, Y = Symbol("x", bounds=Interval(-3, 3)), Symbol("y", bounds=Interval(Fraction(1, 2), 2))
UNARY = [
    (lambda a: a**2, lambda a: a**2),
    (lambda a: a**3, lambda a: a**3),
    (functions.absolute, abs),
    (lambda a: functions.exp(a / 9), lambda a: math.exp(a / 9)),
    (lambda a: functions.log(1 + a**2), lambda a: math.log(1 + a**2)),
    (lambda a: functions.sqrt(functions.absolute(a) + 1), lambda a: math.sqrt(abs(a) + 1)),
    (lambda a: 1 / (2 + a**2), lambda a: 1 / (2 + a**2)),
    (functions.logistic, lambda a: (1 + math.tanh(a / 2)) / 2),
    (special.normal_cdf, lambda a: math.erfc(-a / math.sqrt(2)) / 2),
]
BINARY = [
    (lambda a, b: a + b,) * 2,
    (lambda a, b: a - 2 * b,) * 2,
    (lambda a, b: a * b,) * 2,
    (functions.maximum, max),
    (
        lambda a, b: where(less(a, b + Fraction(1, 7)), a, -b),
        lambda a, b: a if a < b + 1 / 7 else -b,
    ),
]


def generated(rng, depth=3):
    """An expression, and the same as a function of floats."""
    if depth == 0 or rng.random() < 0.1:
        number = Fraction(rng.randint(-9, 9), 4)
        return rng.choice(
            [(X, lambda x, y: x)] * 2
            + [(Y, lambda x, y: y), (Const(number), lambda x, y: float(number))]
        )
    build, compute = rng.choice(UNARY if rng.random() < 0.45 else BINARY)
    parts = [generated(rng, depth - 1) for _ in range(1 if (build, compute) in UNARY else 2)]
    return build(*[e for e, _ in parts]), lambda x, y: compute(*[f(x, y) for _, f in parts])


def value(expr, x, y):
    return evaluate(substitute(expr, {X: Const(x), Y: Const(y)}), 1e-10).value


@pytest.mark.parametrize("seed", range(150))
def test_rewrites_keep_the_value(seed):
    rng = random.Random(seed)
    expr, plain = generated(rng)
    forms = [
        expr,
        algebra.expand(expr),
        algebra.together(expr),
        algebra.rejoin(algebra.collect(expr, X)),
    ]
    limit = Fraction(rng.randint(-300, 300), 101)
    solved, slope, trend = isolate(at_most(expr, limit), X), derivative(expr, X), direction(expr, X)
    for _ in range(4):
        x, y = rng.uniform(-2.9, 2.9), rng.uniform(0.5, 2)
        want = plain(x, y)
        assert [value(form, x, y) for form in forms] == [
            pytest.approx(want, rel=1e-8, abs=1e-8)
        ] * 4
        assert (
            expr.bounds.low - 1e-9 * abs(want) - 1e-12
            <= want
            <= expr.bounds.high + 1e-9 * abs(want) + 1e-12
        )
        assert solved is None or value(solved, x, y) == (want <= limit)
        estimate = (plain(x + 1e-6, y) - plain(x - 1e-6, y)) / 2e-6
        assert value(slope, x, y) == pytest.approx(estimate, rel=1e-4, abs=1e-6 * (1 + abs(want)))
        assert trend is None or trend * (plain(3, y) - want) >= -1e-9
        if want > 1e-6:
            assert value(log_of(expr), x, y) == pytest.approx(math.log(want), abs=1e-7)


def test_equal_functions_are_one_node():
    data = Symbol("data", shape=(Symbol("n"),))
    first, second = (arrays.total(arrays.elementwise(lambda v: v**2, data)) for _ in range(2))
    assert first is second


def test_substitution_does_not_capture():
    outer = Lambda(X, Lambda(X.renamed("z"), X - X.renamed("z")))
    assert outer(outer.body.variable)(1) is outer.body.variable - 1


def test_logs_of_tails_do_not_underflow():
    tail = special.normal_cdf(-60)
    assert evaluate(log_of(3 * tail + tail**2), 1e-10).value == pytest.approx(
        -1805.01356068 + math.log(3)
    )


def test_threads_share_one_node():
    def build(_):
        return [Symbol(f"shared{k}") ** 2 + k for k in range(300)]

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(build, range(4))
    assert all(a is b for other in others for a, b in zip(first, other, strict=True))
