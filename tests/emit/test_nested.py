"""Kernels inside kernels, and what compiled code does when they fail."""

import math

import pytest
from scipy import special

from dslc.emit.execute import evaluate
from dslc.emit.module import emit
from dslc.ir import numerics
from dslc.ir.functions import absolute, exp, floor, log, log1p, minimum, nearest, sin
from dslc.ir.logic import FAILURES, less, required, where
from dslc.ir.nodes import INF, NEG_INF, ZERO, Const, Lambda, Symbol
from tests.emit.programs import REAL, argument, load, program

TARGETS = pytest.mark.parametrize("target", ["python", "numpy"])
S, T = Symbol("s"), Symbol("t")
X = argument("x", REAL)


def on_line(variable, log_weight, low=NEG_INF, high=INF):
    return numerics.measure(Lambda(variable, log_weight), low, high, numerics.NO_LANDMARKS)


def mean(weights, variable, value):
    return numerics.average(weights, Lambda(variable, value))


def chain():
    """s ~ Normal(x, 1) and t ~ Normal(s, 1), so t ~ Normal(x, sqrt 2)."""
    inner, below = (on_line(T, -((T - S) ** 2) / 2, high=high) for high in (INF, X.symbol + 1))
    outer = on_line(S, numerics.log_mass(inner) - (S - X.symbol) ** 2 / 2)
    share = exp(minimum(0, numerics.log_mass(below) - numerics.log_mass(inner)))
    return outer, mean(inner, T, T * T), share


@TARGETS
def test_nested_means_and_shares(target):
    outer, square, share = chain()
    module = load(program([X], square=mean(outer, S, square), share=mean(outer, S, share)), target)
    assert module["square"](3.0) == pytest.approx(11, rel=1e-9)
    assert module["share"](3.0) == pytest.approx(special.ndtr(math.sqrt(0.5)), rel=1e-9)


def test_an_inner_measure_is_written_once():
    outer, square, share = chain()
    source = emit(program([X], both=mean(outer, S, square + share)), "python")
    body = source[source.index("def both") :].split("\n\n\n")[0]
    assert (body.count("_measure("), body.count("_measure_part(")) == (2, 1)


def test_a_clamped_share_has_no_edges():
    assert numerics.edges(Lambda(S, chain()[2])) == []
    assert len(numerics.edges(Lambda(S, minimum(0, S - 1)))) == 1


@TARGETS
def test_a_failed_requirement_inside_an_integral_is_a_value_error(target):
    code, message = next(iter(FAILURES.items()))
    value = required(less(T, X.symbol), T * T, code)
    function = load(program([X], f=mean(on_line(T, -T * T / 2), T, value)), target)["f"]
    assert function(1e200) == pytest.approx(1)
    with pytest.raises(ValueError, match=message):
        function(0.5)


@TARGETS
def test_compiled_code_raises_where_rounding_blocks_its_tolerance(target):
    def noisy(x):  # the mean of a Gamma(x, x), whose log weight is of size x
        return mean(on_line(T, (x - 1) * log(T) - x * T, low=ZERO), T, T)

    function = load(program([X], f=noisy(X.symbol)), target)["f"]
    assert function(1e4) == pytest.approx(1, rel=1e-9)
    with pytest.raises(ArithmeticError):
        function(2e9)
    value, error = evaluate(noisy(Const(2 * 10**9)), 1e-8)
    assert abs(value - 1) <= error
    assert 1e-8 < error < 1e-5


@TARGETS
def test_only_a_true_infinity_gives_an_infinite_mean(target):
    cauchy = on_line(T, -log1p((T - X.symbol) ** 2))
    built = program(
        [X],
        bounded=mean(cauchy, T, T**12 / (1 + T**12)),
        jump=mean(cauchy, T, where(less(T, 5), 1, INF)),
        growing=mean(cauchy, T, exp(T)),
    )
    module = load(built, target)
    assert module["bounded"](0.0) == pytest.approx(0.5, rel=1e-8)  # t and 1 / t have one law
    assert module["jump"](0.0) == module["growing"](0.0) == math.inf


def wide():
    return on_line(T, -((T - X.symbol) ** 2) / 800)


# So wide a normal is uniform over a period, to far more digits than a float has.
RECURRING = {
    "wave": (less(0.999, sin(T)), math.acos(0.999) / math.pi),
    "saw": (less(T - floor(T), 0.05), 0.05),
    "near": (less(absolute(T - nearest(T)), 0.01), 0.02),
    "even": (less(floor(T) - 2 * floor(T / 2), 0.5), 0.5),
}


@TARGETS
@pytest.mark.parametrize("name", RECURRING)
def test_every_turn_of_a_recurring_event_is_found(target, name):
    event, truth = RECURRING[name]
    function = load(program([X], f=mean(wide(), T, event)), target)["f"]
    assert function(0.3 if target == "python" else [0.3, -7.0]) == pytest.approx(truth, rel=1e-8)


@TARGETS
def test_a_recurring_condition_on_the_weight(target):
    weights = on_line(T, where(less(0.999, sin(T)), 0, NEG_INF), ZERO, X.symbol)
    function = load(program([X], f=exp(numerics.log_mass(weights))), target)["f"]
    assert function(60 * math.pi) == pytest.approx(60 * math.acos(0.999), rel=1e-8)


@TARGETS
def test_too_many_turns_are_refused_but_a_staircase_has_none(target):
    cauchy = on_line(T, -log1p((T - X.symbol) ** 2))
    wave, step = (mean(cauchy, T, e) for e in (RECURRING["wave"][0], less(floor(T), 0.5)))
    module = load(program([X], wave=wave, step=step), target)
    assert module["step"](0.0) == pytest.approx(0.75, rel=1e-8)
    with pytest.raises(ArithmeticError):
        module["wave"](0.0)
