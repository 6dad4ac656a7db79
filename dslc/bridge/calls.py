"""Calls compiled code in this process: the `python` target for one case, `numpy` for columns."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from dslc.emit.names import python_name
from dslc.ir.nodes import Kind

if TYPE_CHECKING:
    from dslc.model.program import Program

_SCALARS = frozenset({int, float, bool, str, type(None)})
_SEQUENCES = (list, tuple, range)


class CompiledSpec:
    """A spec's compiled modules, each made when it is first called."""

    def __init__(self, program: Callable[[], Program], emit: Callable[[str], str]) -> None:
        self.program, self._emit = program, emit
        self._modules: dict[str, dict[str, Any]] = {}

    def module(self, target: str) -> dict[str, Any]:
        if target not in self._modules:
            module = {"__name__": __name__}
            name = f"<compiled {self.program().name}>"
            exec(compile(self._emit(target), name, "exec", dont_inherit=True), module)
            self._modules[target] = module
        return self._modules[target]


class CompiledFunction:
    """A rule or an export. An argument with one more dimension than declared is a column."""

    def __init__(self, name: str, spec: CompiledSpec) -> None:
        self.__name__, self._spec = name, spec

    def __repr__(self) -> str:
        return f"<compiled function {self.__name__}>"

    @property
    def __signature__(self) -> inspect.Signature:
        parameters = inspect.signature(self._on_case).parameters.values()
        return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])

    def __call__(self, /, *values: Any, **named: Any) -> Any:
        for value in (*values, *named.values()) if named else values:
            if type(value) not in _SCALARS:
                return self._on_arrays(values, named)
        return self._on_case(*values, **named)

    def _on_arrays(self, values: Sequence[Any], named: dict[str, Any]) -> Any:
        ranks = self._ranks
        for name, value in (*zip(ranks, values, strict=False), *named.items()):
            if _rank(value) > ranks.get(name, 0):
                return self._on_columns(values, named)
        return self._on_case(*map(_plain, values), **{k: _plain(v) for k, v in named.items()})

    def _on_columns(self, values: Sequence[Any], named: dict[str, Any]) -> Any:
        module = self._spec.module("numpy")
        column = module[python_name(self.__name__)](*values, **named)
        are_indexes = self._gives_labels and column.dtype.kind in "iu"
        return module["ACTIONS"][column] if are_indexes else column

    @cached_property
    def _on_case(self) -> Callable[..., Any]:
        function: Callable[..., Any] = self._spec.module("python")[python_name(self.__name__)]
        return function

    @cached_property
    def _ranks(self) -> dict[str, int]:
        """The declared dimensions of each parameter of the compiled function, in order."""
        symbols = [argument.symbol for argument in self._spec.program().arguments]
        declared = {python_name(symbol.name): len(symbol.shape) for symbol in symbols}
        return {name: declared.get(name, 0) for name in self.__signature__.parameters}

    @cached_property
    def _gives_labels(self) -> bool:
        functions = self._spec.program().functions
        return any(f.name == self.__name__ and f.body.kind is Kind.LABEL for f in functions)


def _rank(value: Any) -> int:
    rank = 0
    while isinstance(value, _SEQUENCES):
        rank += 1
        value = value[0] if value else None
    return rank if type(value) in _SCALARS else rank + len(getattr(value, "shape", ()))


def _plain(value: Any) -> Any:
    """NumPy's integers overflow, and a pandas Series is indexed by label: use Python's own."""
    if isinstance(value, _SEQUENCES):
        return value if _SCALARS.issuperset(map(type, value)) else list(map(_plain, value))
    if hasattr(value, "__array__"):
        import numpy as np

        return np.asanyarray(value).tolist()
    return value
