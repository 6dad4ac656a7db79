"""Writes a solved spec as a stand-alone Python module."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Literal

import jinja2

from dslc.emit import numpy_target, python_target
from dslc.emit.layout import docstring, laid_out
from dslc.emit.linker import link, listing_order
from dslc.emit.printer import quoted
from dslc.emit.target import ACTIONS, RISKS, Module
from dslc.model.program import Function, Program

Target = Literal["python", "numpy"]

_TARGETS = {
    "python": (python_target.PythonWriter, python_target.constants),
    "numpy": (numpy_target.NumpyWriter, numpy_target.constants),
}
_USAGE = {
    "python": "It needs only the standard library.",
    "numpy": "Each function takes whole columns, with rows on the first axis. Scalars broadcast.",
}
_ERRORS = (
    "A ValueError means an argument outside its set, or data that the model calls impossible. "
    "An ArithmeticError means that the tolerance of {:g} cannot be reached."
)
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def emit(program: Program, target: Target) -> str:
    """The module's source. Raises SolveError for what the target cannot hold."""
    writer, constants = _TARGETS[target]
    module = Module(program)
    functions = list(program.functions)
    if program.risks is not None:
        functions.append(Function(RISKS, program.risks, "Each action's posterior risk."))
    written = [writer(module, function).write() for function in functions]
    public, private = constants(module)
    linked = link(module.names, lazy_typing=target == "python")
    exported = sorted([ACTIONS] * bool(public) + [f.name for f in written], key=listing_order)
    about = [
        f"Decision functions, compiled by dslc from {program.name}.",
        f"Edit the spec, not this file. {_USAGE[target]} {_ERRORS.format(program.tolerance)}",
    ]
    return _TEMPLATES.get_template("module.py.jinja").render(
        docstring=docstring(about),
        waived=_waived_lints(
            module, [line for f in written for line in f.body] + module.tables + linked.helpers
        ),
        imports=linked.imports,
        exported=laid_out([f"__all__ = [{', '.join(map(quoted, exported))}]"]),
        public=public,
        functions=written,
        builders=module.builders,
        private=(private + module.tables)[not private :],
        helpers=laid_out(linked.helpers),
    )


def _waived_lints(module: Module, lines: list[str]) -> list[str]:
    """Those that ask for a newer Python, a slower test for NaN, or other names than the spec's."""
    source = "\n".join(lines)
    reasons = {
        "B008": any(name in module.spelled for name in ("math", "np")),
        "B905, RUF007": "zip(" in source,
        "E741, E743": any(name in module.spelled for name in ("l", "I", "O")),
        "PLR0124": re.search(r"\b(\w+) [=!]= \1\b", source),
    }
    return [codes for codes, applies in reasons.items() if applies]
