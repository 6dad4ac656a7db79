"""Load, run, query and compile: the one place that knows the order of the passes.

`Pipeline` reports mistakes as values, which suits the command line. `Spec` raises them.
"""

from __future__ import annotations

import dataclasses
import os
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, cast

from dslc.diagnostics import Diagnostic, SolveError, Source, Span, SpecError
from dslc.limits import MAX_SPEC_BYTES
from dslc.query.results import Answer, AssertionResult, Results
from dslc.syntax import ast, decode, parse, parse_expression

if TYPE_CHECKING:
    from dslc.bridge.calls import CompiledFunction, CompiledSpec
    from dslc.check import Checked
    from dslc.emit.module import Target
    from dslc.model.program import Program
    from dslc.model.spec import Model, Query
    from dslc.query.progress import Listener
    from dslc.query.solver import Solver

TARGETS = ("python", "numpy")
DEFAULT_TOLERANCE = 1e-8
TIGHTEST_TOLERANCE, LOOSEST_TOLERANCE = 1e-14, 0.1


def load(path: str | os.PathLike[str], /, **overrides: object) -> Spec:
    """Reads and checks a spec. Every keyword sets a constant or an input.

    Raises `SpecError` if the spec is wrong, and `OSError` if the file cannot be read.
    """
    return _load(read_source(path), Path(path).parent, overrides)


def loads(text: str, /, **overrides: object) -> Spec:
    """`load` for a string. `csv()` reads relative to the current folder."""
    if not isinstance(text, str):
        raise TypeError(f"a spec's text must be a str, not {type(text).__name__}")
    return _load(decode("<string>", text.encode(errors="surrogatepass")), Path(), overrides)


def _load(source: Source, folder: Path, overrides: Mapping[str, object]) -> Spec:
    from dslc.bridge.literals import literal

    trees = {name: literal(name, value) for name, value in overrides.items()}
    pipeline = Pipeline.start(source, folder, trees)
    for mistake in pipeline.diagnostics if "tolerance" in trees else ():
        if mistake.code == "cannot-set" and mistake.span == trees["tolerance"].span:
            help = "keywords set constants; for the solver's tolerance, call `.with_tolerance(...)`"
            raise SpecError([dataclasses.replace(mistake, help=help)])
    return Spec(pipeline)


class Spec:
    """A checked spec. Each rule is solved once, when it is first needed."""

    def __init__(self, pipeline: Pipeline) -> None:
        _raise_errors(pipeline.diagnostics)
        self._pipeline = pipeline

    def __repr__(self) -> str:
        name = self._pipeline.model.source.name
        return f"<dslc.Spec {name!r}, rules {list(self.rules)}, exports {list(self.exports)}>"

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        """The checker's warnings. Those that take solving are in `run().diagnostics`."""
        return self._pipeline.diagnostics

    @cached_property
    def rules(self) -> Mapping[str, CompiledFunction]:
        """Each rule as a function of inputs and data, on one case or on columns."""
        return self._functions(is_rule=True)

    @cached_property
    def exports(self) -> Mapping[str, CompiledFunction]:
        """Each export as a function of inputs and data, on one case or on columns."""
        return self._functions(is_rule=False)

    def with_tolerance(self, tolerance: float) -> Spec:
        """The same spec, solved to another relative tolerance."""
        return Spec(self._pipeline.with_tolerance(tolerance))

    def query(self, expression: str) -> Answer:
        """Answers anything that could follow `query name =`. Raises `SpecError`."""
        return self._pipeline.solver.answer(self._pipeline.query(expression))

    def run(self) -> Results:
        """Solves every statement. Raises `SpecError`, but not for an assertion that fails."""
        results = self._pipeline.run()
        _raise_errors(results.diagnostics)
        return results

    def compile(self, target: str = "python") -> str:
        """The source of a stand-alone module. Raises `SpecError` unless every assertion passes."""
        return self._pipeline.compile(target)

    @cached_property
    def _compiled(self) -> CompiledSpec:
        from dslc.bridge.calls import CompiledSpec

        return CompiledSpec(self._pipeline.program, self._pipeline.emit)

    def _functions(self, is_rule: bool) -> Mapping[str, CompiledFunction]:
        from dslc.bridge.calls import CompiledFunction

        definitions = self._pipeline.model.definitions.values()
        names = [each.name for each in definitions if each.is_rule == is_rule]
        return MappingProxyType({name: CompiledFunction(name, self._compiled) for name in names})


class Pipeline:
    """One spec on its way through the passes. Solving imports what checking does not need."""

    def __init__(
        self,
        checked: Checked | None,
        diagnostics: Iterable[Diagnostic],
        tolerance: float,
        listener: Listener | None = None,
    ) -> None:
        self._checked, self._listener = checked, listener
        self.diagnostics = _in_order(diagnostics)
        self.tolerance = valid_tolerance(tolerance)

    @staticmethod
    def start(
        source: Source,
        folder: Path,
        overrides: Mapping[str, ast.Expr],
        tolerance: float = DEFAULT_TOLERANCE,
        listener: Listener | None = None,
    ) -> Pipeline:
        """Parses and checks. Files are relative to `folder`. `listener` hears of each step."""
        from dslc.check import check
        from dslc.tables import column_reader, draws_reader

        tree, diagnostics = parse(source)
        if any(diagnostic.code == "spec-too-large" for diagnostic in diagnostics):
            return Pipeline(None, diagnostics, tolerance)
        normal = {unicodedata.normalize("NFKC", name): value for name, value in overrides.items()}
        checked = check(tree, column_reader(folder), normal, draws_reader(folder))
        return Pipeline(checked, [*diagnostics, *checked.diagnostics], tolerance, listener)

    def with_tolerance(self, tolerance: float) -> Pipeline:
        return Pipeline(self._checked, self.diagnostics, tolerance, self._listener)

    @property
    def model(self) -> Model:
        _raise_errors(self.diagnostics)
        assert self._checked is not None and self._checked.model is not None
        return self._checked.model

    @cached_property
    def solver(self) -> Solver:
        from dslc.query.solver import Solver

        return Solver(self.model, self.tolerance, self._listener)

    def query(self, expression: str) -> Query:
        """Checks an expression in the spec's scope. Its text is its name. Raises `SpecError`."""
        assert self._checked is not None
        tree = parse_expression(Source("<query>", expression))
        return self._checked.query(expression.strip(), tree)

    def run(self, expressions: Sequence[str] = ()) -> Results:
        if has_errors(self.diagnostics):
            return unsolved(self.diagnostics)
        queries: list[Query] = []
        mistakes: list[Diagnostic] = []
        for expression in expressions:
            try:
                queries.append(self.query(expression))
            except SpecError as error:
                mistakes += error.diagnostics
        return self._with_diagnostics(self.solver.run(queries), mistakes)

    def check(self, static: bool = False) -> Results:
        if static or has_errors(self.diagnostics):
            return unsolved(self.diagnostics)
        return self._with_diagnostics(self.solver.check())

    def compile(self, target: str) -> str:
        """Raises `SpecError`, with a diagnostic for each assertion that does not pass."""
        if target not in TARGETS:
            raise ValueError(f"the target must be one of {', '.join(TARGETS)}, not {target!r}")
        results = self.solver.assertions()
        _raise_errors([*results.diagnostics, *failures(results.assertions)])
        if not self._program.functions and self._program.risks is None:
            message, help = "this spec has nothing to compile", "add a `rule` or an `export`"
            raise self._refusal(SolveError("nothing-to-compile", message, help))
        return self.emit(target)

    def program(self) -> Program:
        return self._program

    def emit(self, target: str) -> str:
        """Compiled code, whatever the assertions say."""
        from dslc.emit.module import emit

        try:
            return emit(self._program, cast("Target", target))
        except SolveError as error:
            raise self._refusal(error) from None

    @cached_property
    def _program(self) -> Program:
        return self.solver.program()

    def _refusal(self, error: SolveError) -> SpecError:
        """An error about the spec as a whole."""
        return SpecError([error.at(Span(Source(self.model.source.name, ""), 0, 0))])

    def _with_diagnostics(self, results: Results, more: Iterable[Diagnostic] = ()) -> Results:
        everything = [*self.diagnostics, *results.diagnostics, *more]
        return results._replace(diagnostics=_in_order(everything))


def read_source(path: str | os.PathLike[str]) -> Source:
    """Raises `OSError`, or `SpecError` for a file that is too large or not UTF-8."""
    name = os.fspath(path)
    with open(name, "rb") as file:
        return decode(name, file.read(MAX_SPEC_BYTES + 1))


def valid_tolerance(tolerance: float) -> float:
    if not TIGHTEST_TOLERANCE <= tolerance <= LOOSEST_TOLERANCE:
        limits = f"{TIGHTEST_TOLERANCE} and {LOOSEST_TOLERANCE}"
        raise ValueError(f"the tolerance must be between {limits}, not {tolerance}")
    return float(tolerance)


def unsolved(diagnostics: Iterable[Diagnostic]) -> Results:
    return Results({}, {}, {}, (), tuple(diagnostics))


def failures(assertions: Iterable[AssertionResult]) -> list[Diagnostic]:
    """The assertions that did not pass, in the form that has a place and an excerpt."""
    found = []
    for assertion in assertions:
        if assertion.status != "pass":
            verdict = "failed" if assertion.status == "fail" else "undecided"
            headline = assertion.message or f"assertion {verdict}"
            message = "\n  ".join([headline, *assertion.details])
            found.append(Diagnostic(f"assertion-{verdict}", message, assertion.span))
    return found


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(diagnostic.severity == "error" for diagnostic in diagnostics)


def _raise_errors(diagnostics: Sequence[Diagnostic]) -> None:
    if has_errors(diagnostics):
        raise SpecError(diagnostics)


def _in_order(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Without repeats, by place within each source."""
    by_source: dict[Source, list[Diagnostic]] = {}
    for diagnostic in dict.fromkeys(diagnostics):
        by_source.setdefault(diagnostic.span.source, []).append(diagnostic)
    groups = (sorted(group, key=lambda each: each.span.start) for group in by_source.values())
    return tuple(diagnostic for group in groups for diagnostic in group)
