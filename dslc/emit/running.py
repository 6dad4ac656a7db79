"""Executes printed code in this process, linked to the runtime's own modules."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dslc.diagnostics import SolveError
from dslc.emit.names import Locals, Names
from dslc.emit.printer import ATOM, Code, indented, parameter_type
from dslc.emit.scalar import ScalarPrinter
from dslc.emit.steps import Steps, check_work
from dslc.emit.vector import VectorPrinter
from dslc.ir.logic import FAILURES
from dslc.ir.nodes import Expr, Kind, Symbol
from dslc.limits import MAX_NUMBERS_HELD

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
    check_work(work)
    if steps.width > MAX_NUMBERS_HELD:
        raise SolveError(
            "too-large",
            f"this goes through {steps.width:,.0f} numbers at once; "
            f"the limit is {MAX_NUMBERS_HELD:,}",
        )
    return work > _WORK_WORTH_VECTORS


def rows_in_block(steps: Steps) -> int:
    return int(max(1, min(_ROWS_IN_BLOCK, _NUMBERS_IN_BLOCK // max(steps.width, 1))))


def as_solve_error(error: ArithmeticError | ValueError) -> SolveError:
    for code, message in FAILURES.items():
        if str(error).startswith(message):
            return SolveError(code, message)
    if isinstance(error, ValueError) or type(error) in _REASONS:
        return SolveError("undefined-value", UNDEFINED_VALUE + _REASONS.get(type(error), ""))
    return SolveError("tolerance-not-reached", str(error))


def _linked(names: Names, parameters: Sequence[str], lines: list[str], **extra: Any) -> Any:
    namespace = {}
    for origin, name in names.used.items():
        if origin.module not in ("typing", "collections.abc"):
            module = importlib.import_module(origin.module)
            namespace[name] = getattr(module, origin.name) if origin.name else module
    namespace |= extra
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
    printed: Callable[..., Any] = _linked(names, listed, lines, **constants)
    return printed


class VectorFunction:
    """Printed NumPy code. `given` holds the values of closed parameters."""

    def __init__(self, steps: Steps, symbols: Sequence[Symbol], given: Mapping[Expr, Any]) -> None:
        import numpy as np

        self.steps, self.given = steps, list(given.values())
        self.labels: dict[str, int] = {}
        parameters = [*symbols, *given]
        listed = _parameter_names(parameters)
        names = Names(listed)
        codes = {parameter: Code(name) for parameter, name in zip(parameters, listed, strict=True)}
        self.printer = printer = VectorPrinter(steps, codes, Locals(names), self.labels)
        lines, result = printer.body()
        constants = {name: np.array(v, dtype=type) for name, v, type in names.constants.values()}
        listed = [printer.shape_name, printer.faults_name, *listed]
        self.function = _linked(names, listed, [*lines, f"return {result.text}"], **constants)

    def once(self) -> Any:
        """The value of a closed kernel or measure."""
        import numpy as np

        from dslc.runtime.vector.values import Faults

        faults = Faults(is_numerical=True)
        with np.errstate(all="ignore"):
            result = self.function((), faults, *self.given)
        is_measure = self.steps.result.expr.kind is Kind.OTHER
        return result if is_measure else faults.checked(np.array(result, dtype=float)).tolist()

    def rows(self, columns: Sequence[Sequence[Any]], count: int, *, checked: bool) -> list[Any]:
        """A row that fails raises if `checked`, and is None otherwise."""
        import numpy as np

        from dslc.runtime.vector.blocks import in_blocks

        numbered = [self.printer.numbered(list(column)) for column in columns]
        arrays = [np.moveaxis(np.array(column, dtype=float), 0, -1) for column in numbered]
        with np.errstate(all="ignore"):
            found = in_blocks(
                lambda *arguments: self.function(*arguments, *self.given),
                (count,),
                arrays,
                self.steps.result.rank,
                rows=rows_in_block(self.steps),
                is_numerical=self.steps.is_numerical,
                checked=checked,
            )
        return list(map(self._plain, np.moveaxis(found.astype(float), -1, 0).tolist()))

    def _plain(self, value: Any) -> Any:
        if isinstance(value, list):
            items = [self._plain(item) for item in value]
            return None if None in items else items
        if value != value:
            return None
        kind = self.steps.result.expr.kind
        if kind is Kind.LABEL:
            return list(self.labels)[int(value)]
        return int(value) if kind is Kind.INTEGER and math.isfinite(value) else value
