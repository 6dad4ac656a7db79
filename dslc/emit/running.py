"""Executes printed code in this process, linked to the runtime's own modules."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from dslc.diagnostics import SolveError
from dslc.emit.names import Locals, Names
from dslc.emit.printer import ATOM, Code, indented, parameter_type
from dslc.emit.scalar import ScalarPrinter
from dslc.emit.steps import Steps
from dslc.emit.vector import VectorPrinter
from dslc.ir.logic import FAILURES
from dslc.ir.nodes import Expr, Kind
from dslc.limits import MAX_NUMBERS_HELD, MAX_WORK

UNDEFINED_VALUE = "the value is undefined"

# In simple operations: about what scalar code does while NumPy and SciPy are being imported.
_WORK_WORTH_VECTORS = 3e6
_NUMBERS_IN_BLOCK = 2_000_000
_ROWS_IN_BLOCK = 32_768
_REASONS: dict[type, str] = {
    ZeroDivisionError: ": it divides by zero",
    OverflowError: ": it overflows",
}


def prefers_vectors(steps: Steps, rows: int = 1) -> bool:
    """Chooses the backend, and refuses work that neither can do."""
    work = steps.work * rows
    if work > MAX_WORK:
        raise SolveError(
            "too-large", f"this takes about {work:.0e} operations; the limit is {MAX_WORK:.0e}"
        )
    if steps.width > MAX_NUMBERS_HELD:
        raise SolveError(
            "too-large",
            f"this goes through {steps.width:,.0f} numbers at once; "
            f"the limit is {MAX_NUMBERS_HELD:,}",
        )
    return work > _WORK_WORTH_VECTORS


def rows_in_block(steps: Steps) -> int:
    return int(max(1, min(_ROWS_IN_BLOCK, _NUMBERS_IN_BLOCK // max(steps.width, 1))))


@contextmanager
def as_solve_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, ZeroDivisionError, OverflowError) as error:
        for code, message in FAILURES.items():
            if str(error).startswith(message):
                raise SolveError(code, message) from error
        raise SolveError(
            "undefined-value", UNDEFINED_VALUE + _REASONS.get(type(error), "")
        ) from error
    except ArithmeticError as error:
        raise SolveError("tolerance-not-reached", str(error)) from error


def _linked(names: Names, parameters: Sequence[str], lines: list[str], **extra: Any) -> Any:
    namespace = dict(extra)
    for origin, name in names.used.items():
        if origin.module not in ("typing", "collections.abc"):
            module = importlib.import_module(origin.module)
            namespace[name] = getattr(module, origin.name) if origin.name else module
    header = f"def _printed({', '.join(parameters)}):"
    source = "\n".join(["from __future__ import annotations", header, *indented(lines)])
    exec(compile(source, "<printed by dslc>", "exec"), namespace)
    return namespace["_printed"]


def _parameter_names(parameters: Sequence[Expr]) -> list[str]:
    return [f"p{k}" for k in range(len(parameters))]


def scalar_function(
    steps: Steps, parameters: Sequence[Expr], result_type: str | None
) -> Callable[..., Any]:
    """It raises ValueError or ArithmeticError. Whole numbers may be passed as floats."""
    listed = _parameter_names(parameters)
    names = Names(listed)
    codes = {
        parameter: Code(name, ATOM, "str" if parameter_type(parameter) == "str" else "float")
        for parameter, name in zip(parameters, listed, strict=True)
    }
    lines = ScalarPrinter(steps, codes, Locals(names)).body(result_type)
    constants = {name: value for name, value, _ in names.constants.values()}
    function: Callable[..., Any] = _linked(names, listed, lines, **constants)
    return function


class VectorFunction:
    def __init__(self, steps: Steps, parameters: Sequence[Expr]) -> None:
        import numpy as np

        self.steps = steps
        self.labels: dict[str, int] = {}
        listed = _parameter_names(parameters)
        names = Names(listed)
        codes = {parameter: Code(name) for parameter, name in zip(parameters, listed, strict=True)}
        self.printer = printer = VectorPrinter(steps, codes, Locals(names), self.labels)
        lines, result = printer.body()
        constants = {name: np.array(v, dtype=type) for name, v, type in names.constants.values()}
        listed = [printer.shape_name, printer.faults_name, *listed]
        self.function = _linked(names, listed, [*lines, f"return {result.text}"], **constants)

    def __call__(self, shape: tuple[int, ...], *arguments: Any, checked: bool = False) -> Any:
        """Rows that fail are NaN, unless the call is `checked`."""
        import numpy as np

        from dslc.runtime.vector.values import Faults

        faults = Faults(self.steps.is_numerical or bool(arguments and not shape))
        with np.errstate(all="ignore"):
            result = self.function(shape, faults, *arguments)
        return faults.checked(np.asarray(result, dtype=float)) if checked else result

    def plain(self, value: Any) -> Any:
        """Nested lists of floats, in the graph's own kind; None if any of them failed."""
        if isinstance(value, list):
            items = [self.plain(item) for item in value]
            return None if None in items else items
        if value != value:
            return None
        kind = self.steps.result.expr.kind
        if kind is Kind.LABEL:
            return list(self.labels)[int(value)]
        return int(value) if kind is Kind.INTEGER and math.isfinite(value) else value
