"""Random graphs, and a plain recursive interpreter to judge the printers by."""

import math
import statistics
from fractions import Fraction

from dslc.ir import arrays, functions, logic, numerics
from dslc.ir.nodes import INF, NEG_INF, Add, Const, Kind, Label, Mul, Symbol
from dslc.model.domain import BOOL, Domain
from tests.emit.programs import REAL, argument, whole

COLORS = tuple(map(Label, ("red", "green", "blue")))
ARGUMENTS = [
    argument("x", REAL),
    argument("k", whole(0, 4)),
    argument("flag", BOOL),
    argument("color", Domain.listed(COLORS)),
    argument("data", REAL, 3),
    argument("grid", whole(-3, INF), 2, 3),
]
X, K, FLAG, COLOR, DATA, GRID = SYMBOLS = [a.symbol for a in ARGUMENTS]


def random_row(rng):
    def real():
        return rng.choice([0.0, 1.0, rng.uniform(-3, 3), rng.uniform(0, 1)])

    grid = [[rng.randint(-3, 5) for _ in range(3)] for _ in range(2)]
    color = rng.choice(COLORS).name
    return [real(), rng.randint(0, 4), rng.randint(0, 1), color, [real() for _ in range(3)], grid]


class Generator:
    def __init__(self, rng):
        self.rng, self.positions, self.made = rng, [], []

    def any(self):
        return self.rng.choice([self.number] * 4 + [self.condition, self.label, self.result_array])(
            4
        )

    def number(self, depth):
        rng = self.rng
        in_scope = [e for e in self.made if e.free <= {*SYMBOLS, *self.positions}]
        if in_scope and rng.random() < 0.2:
            return rng.choice(in_scope)
        if depth <= 0:
            constants = [Const(c) for c in (1, 2, -3, Fraction(1, 3), Fraction(7, 10))]
            return rng.choice([X, X, K, FLAG, *constants, *self.positions * 3])

        def n():
            return self.number(depth - rng.choice([1, 1, 2]))

        def c():
            return self.condition(depth - 1)

        unary = [functions.log, functions.sqrt, functions.absolute, functions.logistic]
        unary += [functions.floor, functions.ceil, functions.sin, functions.log1p]
        reductions = [arrays.total, arrays.total, arrays.product_of, arrays.median, arrays.argmax]
        reductions += [arrays.log_sum_exp, numerics.choose]
        makers = [
            lambda: n() + n(),
            lambda: n() - n() / 3,
            lambda: n() * n(),
            lambda: n() / n(),
            lambda: n() ** rng.choice([2, 3, -2]),
            lambda: rng.choice(unary)(n()),
            lambda: rng.choice([functions.minimum, functions.maximum])(n(), n(), n()),
            lambda: logic.where(c(), n(), n()),
            lambda: logic.where(c(), n(), n()),
            lambda: c() * n(),
            lambda: c() + c(),
            lambda: functions.exp(logic.where(c(), NEG_INF, functions.sin(n()))) * n(),
            lambda: logic.required(c(), n(), "impossible-data"),
            lambda: rng.choice(reductions)(self.array(depth - 1)),
            lambda: rng.choice(reductions)(self.array(depth - 1)),
            lambda: functions.logistic(rng.choice([arrays.least, arrays.greatest])(self.array(1))),
            lambda: arrays.element(self.array(depth - 1), self.position()),
        ]
        self.made.append(rng.choice(makers)())
        return self.made[-1]

    def position(self):
        return self.rng.choice([K, FLAG + 1, Const(2), *self.positions * 2])

    def condition(self, depth):
        def c():
            return self.condition(depth - 1)

        def compared():
            op = self.rng.choice([logic.less, logic.at_most, logic.equal])
            return op(self.number(depth - 1), self.number(depth - 1))

        makers = [compared, compared, lambda: FLAG]
        if depth > 0:
            makers += [
                lambda: logic.both(c(), c()),
                lambda: logic.either(c(), c(), c()),
                lambda: logic.negation(c()),
                lambda: logic.equal(self.label(depth - 1), self.label(depth - 1)),
            ]
        return self.rng.choice(makers)()

    def label(self, depth):
        if depth <= 0 or self.rng.random() < 0.3:
            return self.rng.choice([COLOR, *COLORS])
        if self.rng.random() < 0.3:
            return arrays.element(arrays.array(*COLORS[::-1]), self.position())
        return logic.where(self.condition(depth - 1), self.label(depth - 1), self.label(depth - 1))

    def loop(self, size, item):
        def body(position):
            self.positions.append(position)
            result = item()
            self.positions.pop()
            return result

        return arrays.tabulate(size, body)

    def array(self, depth, sizes=(3, 3, K, K + 1)):
        makers = [
            lambda: DATA,
            lambda: arrays.element(GRID, self.position()),
            lambda: arrays.array(*[self.number(depth - 1) for _ in range(3)]),
            lambda: self.loop(self.rng.choice(sizes), lambda: self.number(depth)),
            lambda: self.loop(self.rng.choice(sizes), lambda: self.number(depth)),
        ]
        if depth > 0:
            makers.append(
                lambda: logic.where(
                    self.condition(1), self.array(0, [3]), self.array(depth - 1, [3])
                )
            )
        return self.rng.choice(makers)()

    def result_array(self, depth):
        if self.rng.random() < 0.5:
            return self.array(depth - 1, [3])
        return self.loop(2, lambda: self.array(depth - 2, [3]))


class Fragile(Exception):
    """The answer turns on a rounding error, or on an order that the graph leaves open."""


def _apart(a, b):
    close = math.isfinite(a) and math.isfinite(b) and abs(a - b) < 1e-9 * (1 + abs(a))
    if close and not (isinstance(a, int) and isinstance(b, int)):
        raise Fragile


def interpret(expr, values):
    """Raises ValueError or ArithmeticError where there is no value."""
    value = _interpret(expr, values)
    if isinstance(value, float) and math.isnan(value):
        raise ValueError
    if isinstance(value, int | float) and 1e9 < abs(value) < math.inf:
        raise Fragile
    return value


def _interpret(expr, values):
    def of(node):
        return interpret(node, values)

    if isinstance(expr, Const):
        return expr.value if isinstance(expr.value, int) else float(expr.value)
    if isinstance(expr, Label):
        return expr.name
    if isinstance(expr, Symbol):
        return values[expr]
    if isinstance(expr, Add):
        terms = [
            expr.constant,
            *[c * of(a) for c, a in zip(expr.coefficients, expr.args, strict=True)],
        ]
        if expr.kind is Kind.INTEGER or not all(map(math.isfinite, terms)):
            return sum(terms)
        if any(terms):
            _apart(float(sum(terms)), 0)
        return float(sum(terms))
    if isinstance(expr, Mul):
        return _product(expr, of)
    name, args = expr.op.name, expr.args
    if name == "if":
        return of(args[1] if of(args[0]) else args[2])
    if name == "require":
        if not of(args[0]):
            raise ValueError
        return of(args[1])
    if name in ("and", "or"):
        return int((all if name == "and" else any)(map(of, args)))
    if name == "build":
        function = args[1]
        positions = range(1, of(args[0]) + 1)
        return [interpret(function.body, {**values, function.variable: k}) for k in positions]
    if name == "element":
        try:
            of(args[0])
        except (ValueError, ArithmeticError):
            raise Fragile from None  # the failure may be in another element
    return _strict(expr.op, [of(arg) for arg in args])


def _product(expr, of):
    factors, failure = [], None
    for base in expr.args:
        try:
            factors.append(of(base))
        except (ValueError, ArithmeticError) as error:
            factors.append(None)
            failure = error
    pairs = zip(expr.args, factors, expr.exponents, strict=True)
    weights = [v for b, v, e in pairs if e > 0 and (b.is_condition or functions.exp.match(b))]
    if 0 in weights:
        if None in weights:
            raise Fragile
        return 0
    if failure:
        raise failure
    powers = list(zip(factors, expr.exponents, strict=True))
    if any(v < 0 and not isinstance(e, int) for v, e in powers):
        raise ValueError
    return math.prod(v**e if isinstance(e, int) else math.pow(v, e) for v, e in powers)


def _strict(op, args):
    if op.name in ("<", "<=", "=="):
        a, b = args
        if not isinstance(a, str):
            _apart(a, b)
        return int(a == b if op.name == "==" else a < b if op.name == "<" else a <= b)
    if op.name in ("floor", "ceil") and math.isfinite(args[0]):
        _apart(args[0], round(args[0]))
    if op.name == "log_sum_exp" and any(500 < abs(v) < math.inf for v in args[0]):
        raise Fragile  # for the formula below
    if op.name == "log1p":
        _apart(args[0], -1)
    if op.name == "element":
        if not 1 <= args[1] <= len(args[0]):
            raise ValueError
        return args[0][args[1] - 1]
    if op.name in ("argmax", "choose"):
        best = (max if op.name == "argmax" else min)(args[0])
        for other in sorted(args[0], key=lambda v: abs(v - best))[1:]:
            _apart(best, other)
        return args[0].index(best) + 1
    plain = {
        "array": lambda *items: list(items),
        "not": lambda c: 1 - c,
        "sum": sum,
        "prod": math.prod,
        "median": statistics.median,
        "least": lambda items: min(items, default=math.inf),
        "greatest": lambda items: max(items, default=-math.inf),
        "log_sum_exp": lambda items: functions.log.evaluate(
            sum(map(functions.exp.evaluate, items))
        ),
    }
    return plain.get(op.name, op.evaluate)(*args)
