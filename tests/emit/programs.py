"""Programs built by hand, and a way to load what is emitted for them."""

from fractions import Fraction

from dslc.emit.module import emit
from dslc.ir import arrays, numerics
from dslc.ir.functions import absolute, exp, log, log1p, maximum, xlogy
from dslc.ir.logic import at_most, cases, equal, less, required, where
from dslc.ir.nodes import INF, NEG_INF, ONE, ZERO, Const, Label, Lambda, Symbol
from dslc.ir.special import normal_cdf
from dslc.model.domain import BOOL, SIMPLEX, Domain
from dslc.model.program import Argument, Function, Program

ACCEPT, REJECT = Label("accept"), Label("reject")
REAL = Domain()


def whole(low, high):
    return Domain(Const(low), high if not isinstance(high, int) else Const(high), step=ONE)


def argument(name, domain, *shape, **options):
    sizes = tuple(Const(size) if isinstance(size, int) else size for size in shape)
    return Argument(domain.symbol(name, sizes), domain, **options)


def program(arguments, actions=None, risks=None, **bodies):
    functions = [
        b if isinstance(b, Function) else Function(n, b, f"{n}.") for n, b in bodies.items()
    ]
    return Program("test.bdl", tuple(arguments), tuple(functions), actions, risks, 1e-8)


def load(built, target):
    namespace = {"__name__": "compiled"}
    exec(compile(emit(built, target), "compiled.py", "exec"), namespace)
    return namespace


def lot():
    n = argument("n", whole(1, 1000))
    x = argument("x", whole(0, n.symbol))
    mean = (x.symbol + 1) / (n.symbol + 10)
    return program(
        [n, x],
        (ACCEPT, REJECT),
        arrays.array(10_000 * mean, 2_000 * (1 - mean)),
        answer=where(at_most(6 * x.symbol, n.symbol + 4), ACCEPT, REJECT),
        mean=mean,
        square=x.symbol * x.symbol,
        low=Function("low", less(x.symbol, 3), "x < 3", is_condition=True),
        size=where(less(n.symbol, 10), Label("small"), Label("large")),
    )


def diagnosis():
    result = argument("result", BOOL, 10, is_flag=True)
    score = arrays.summation(10, lambda i: i * arrays.element(result.symbol, i))
    actions = tuple(map(Label, ("wait", "treat", "admit")))
    risks = arrays.array(score, Const(20), 70 - score * Fraction(3, 2))
    return program(
        [result],
        actions,
        risks,
        answer=arrays.element(arrays.array(*actions), numerics.choose(risks)),
    )


def posterior(x):
    """Normal data of unit variance under a flat prior."""
    t = Symbol("t")
    squares = arrays.total(arrays.elementwise(lambda v: (v - t) ** 2, x))
    return t, numerics.measure(Lambda(t, -squares / 2), NEG_INF, INF, x)


def location():
    n = argument("n", whole(1, 50))
    x = argument("x", REAL, n.symbol)
    t, weights = posterior(x.symbol)
    d = Symbol("d")
    slope = numerics.average(weights, Lambda(t, where(less(t, d), 1, -1)))
    squared = numerics.average(weights, Lambda(t, (t - d) ** 2))
    return program(
        [n, x],
        mean=numerics.average(weights, Lambda(t, t)),
        distance=numerics.average(weights, Lambda(t, absolute(t - arrays.mean(x.symbol)))),
        upper=numerics.measure_quantile(weights, Const(Fraction(39, 40))),
        middle=numerics.root(Lambda(d, slope), NEG_INF, INF, ZERO, ONE),
        best=numerics.minimize(Lambda(d, squared), NEG_INF, INF, ZERO, ONE),
        centered=arrays.elementwise(lambda v: v - arrays.mean(x.symbol), x.symbol),
        median=arrays.median(x.symbol),
        top=arrays.argmax(x.symbol),
    )


def few_counts():
    """The mean of a Beta(x + 1, n - x + 1) by quadrature, but x = 3 is impossible."""
    n = argument("n", whole(1, 6))
    x = argument("x", whole(0, n.symbol))
    p = numerics.variable_on("p", Symbol("p").kind, ZERO, ONE)
    weight = xlogy(x.symbol, p) + (n.symbol - x.symbol) * log1p(-p)
    weights = numerics.measure(Lambda(p, weight), ZERO, ONE, numerics.NO_LANDMARKS)
    mean = numerics.average(weights, Lambda(p, p))
    return program([n, x], mean=required(1 - equal(x.symbol, 3), mean, "impossible-data"))


def every_set():
    tests = Domain.listed(map(Label, ("positive", "negative", "reject")))
    test = argument("test", tests)
    dose = argument("dose", Domain(ZERO, Const(Fraction(1, 2)), step=Const(Fraction(1, 20))))
    size = argument("size", Domain.listed(map(Const, (5, 1, 20))))
    shares = argument("shares", SIMPLEX, 3)
    trials = argument("trials", whole(0, INF), 2)
    wins = argument("wins", whole(0, trials.symbol), 2)
    seen = argument("seen", whole(0, 9), 2, optional=True)
    grid = argument("grid", Domain(ZERO, ONE, low_open=True), 2, 2)
    known = arrays.elementwise(lambda v: where(arrays.is_missing(v), 0, v), seen.symbol)
    return program(
        [test, dose, size, shares, trials, wins, seen, grid],
        (ACCEPT, REJECT),
        verdict=cases(
            (equal(test.symbol, Label("positive")), ACCEPT),
            (at_most(dose.symbol, Fraction(3, 20)), REJECT),
            otherwise=ACCEPT,
        ),
        echo=test.symbol,
        product=arrays.element(trials.symbol, 1) * arrays.element(wins.symbol, 2) * size.symbol,
        total=arrays.total(known),
        trace=arrays.summation(2, lambda i: arrays.element(arrays.element(grid.symbol, i), i)),
        largest=maximum(*arrays.items_of(shares.symbol)),
    )


HOSTILE_TEXT = 'Says """raise""" when $\\nu$ is large; see \\N, \\x and {braces} {{ x }}. "\\'


def hostile():
    names = ("lambda", "np", "math", "len", "v1", "_exp", "shape", "l", "lambda_", "Any")
    arguments = [argument(name, Domain(ZERO, Const(50))) for name in names]
    total = sum(a.symbol for a in arguments)
    t = Symbol("t")
    weights = numerics.measure(
        Lambda(t, -((t - total) ** 2) / 2), NEG_INF, INF, arrays.array(total)
    )
    bodies = {
        "class": Function(
            "class", where(less(total, 9), Label("pass"), Label("None")), "s", HOSTILE_TEXT
        ),
        "exp": exp(total / 50),
        "float": log(total + 1),
        "max": maximum(total, 3),
        "ValueError": numerics.average(weights, Lambda(t, t)),
        "故障率": normal_cdf(total),
    }
    return program(arguments, (Label("pass"), Label("None")), **bodies)


def randomized():
    x = argument("x", whole(0, 5))
    u = Symbol("u")
    accepts = where(equal(x.symbol, 2), less(u, Fraction(1, 4)), less(x.symbol, 2))
    return program([x], (ACCEPT, REJECT), test=where(accepts, ACCEPT, REJECT))


def history():
    """A measure that reads no argument, a sum whose length is an argument, and optional labels."""
    t, weights = posterior(arrays.array(*map(Const, (1, 2, 3, 6))))
    price, k = argument("price", REAL), argument("k", whole(0, INF))
    votes = argument("votes", Domain.listed((REJECT, ACCEPT)), 2, optional=True)
    yes = arrays.elementwise(
        lambda v: where(arrays.is_missing(v), 0, equal(v, ACCEPT)), votes.symbol
    )
    return program(
        [price, k, votes],
        (ACCEPT, REJECT),
        chance=numerics.average(weights, Lambda(t, less(t, price.symbol))),
        harmonic=arrays.summation(k.symbol, lambda i: 1 / i),
        yes=arrays.total(yes),
        first=where(less(price.symbol, 0), REJECT, arrays.element(votes.symbol, 1)),
    )


def few_of_each():
    """A table over a grid, optional labels, optional counts and counts with a total."""
    dose = argument("dose", Domain(ZERO, Const(Fraction(3, 10)), step=Const(Fraction(1, 10))))
    vote = argument("vote", Domain.listed((REJECT, ACCEPT)), optional=True)
    seen = argument("seen", whole(1, 2), 2, optional=True)
    split = argument("split", whole(0, 3)._replace(total=Const(3)), 2)
    known = arrays.elementwise(lambda v: where(arrays.is_missing(v), 0, v), seen.symbol)
    yes = where(arrays.is_missing(vote.symbol), 5, equal(vote.symbol, ACCEPT))
    score = (
        dose.symbol + 10 * yes + 100 * arrays.total(known) + 1000 * arrays.element(split.symbol, 1)
    )
    return program(
        [dose, vote, seen, split], score=normal_cdf(score / 1000), part=normal_cdf(dose.symbol)
    )


ALL = [few_of_each, history, lot, diagnosis, location, few_counts, every_set, hostile, randomized]
