"""Every function of the graph is found in both runtimes, and survives being copied."""

import inspect

import pytest

from dslc.ir import functions, special
from dslc.ir.nodes import Op
from tests.emit.programs import REAL, argument, load, program

_FOUND = [*vars(functions).values(), *vars(special).values()]
OPS = {
    op.name: op
    for op in _FOUND
    if isinstance(op, Op) and getattr(op.evaluate, "__module__", "").startswith("dslc.runtime")
}
ARGUMENTS = [argument(name, REAL) for name in "abcd"]
POINTS = [
    (0.25, 2.5, 0.75, 1.5),
    (2.0, 7.0, 0.25, 3.0),
    (-0.5, 3.0, 2.0, 1.0),
    (1.0, 9.0, 4.0, 3.0),
]


def arity(op):
    return len(inspect.signature(op.evaluate).parameters)


@pytest.mark.parametrize("target", ["python", "numpy"])
def test_each_function_gives_the_runtimes_own_value(target):
    symbols = [a.symbol for a in ARGUMENTS]
    bodies = {name: op.unsimplified(*symbols[: arity(op)]) for name, op in OPS.items()}
    module = load(program(ARGUMENTS, **bodies), target)
    for name, op in OPS.items():
        compared = 0
        for point in POINTS:
            try:
                want = op.evaluate(*point[: arity(op)])
            except (ValueError, ArithmeticError):
                continue
            assert module[name](*point) == pytest.approx(want, rel=1e-9), (name, point)
            compared += 1
        assert compared, name
