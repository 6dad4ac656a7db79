"""From paths to specs. Whatever goes wrong with one file becomes a diagnostic of that file."""

from __future__ import annotations

import gc
import os
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dslc import api
from dslc.cli import progress, status, streams
from dslc.diagnostics import Diagnostic, Source, Span, SpecError, render
from dslc.query.results import Results

_STATUS_OF_CODE = {
    "no-such-path": status.WRONG_CALL,
    "no-specs": status.WRONG_CALL,
    "internal-error": status.INTERNAL_ERROR,
}


@contextmanager
def started(path: str, options: Namespace) -> Iterator[api.Pipeline]:
    """The spec's pipeline, under a progress bar: write nothing inside."""
    source, folder, overrides = read(path), Path(path).parent, dict(options.overrides)
    with progress.bar(path) as listener:
        # Checking builds trees and frees little, so collecting would only scan them over and over.
        gc.disable()
        try:
            pipeline = api.Pipeline.start(source, folder, overrides, options.tolerance, listener)
        finally:
            gc.enable()
        yield pipeline


def read(path: str) -> Source:
    try:
        return api.read_source(path)
    except OSError as error:
        raise SpecError([_unreadable(path, error)]) from None


def attempt(path: str, work: Callable[[], Results]) -> Results:
    """What `work` gives, or why it failed."""
    try:
        return work()
    except SpecError as error:
        return api.unsolved(error.diagnostics)
    except (BrokenPipeError, status.Refusal):
        raise
    except Exception as error:
        message = status.describe_fault(error)
        return api.unsolved([about_file(path, "internal-error", message, status.FAULT_HELP)])


def for_each(paths: Sequence[str], work: Callable[[str], Results]) -> Iterator[tuple[str, Results]]:
    """`work` on each spec in `paths`, once. A path that yields none has a failed result."""
    seen = set()
    for path in paths:
        found, problems = _search(path) if os.path.isdir(path) else ([path], [])
        for problem in problems:
            yield problem.span.source.name, api.unsolved([problem])
        for spec in found:
            if (identity := os.path.realpath(spec)) not in seen:
                seen.add(identity)
                yield spec, attempt(spec, lambda: work(spec))  # noqa: B023


def report(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        streams.tell(render(diagnostic) + "\n")


def findings(results: Results) -> list[Diagnostic]:
    """The diagnostics, and the assertions that did not pass."""
    return [*results.diagnostics, *api.failures(results.assertions)]


def exit_status(results: Results, strict: bool = False) -> int:
    fatal = [each for each in findings(results) if strict or each.severity == "error"]
    return max((_STATUS_OF_CODE.get(each.code, status.FAILED) for each in fatal), default=0)


def about_file(path: str, code: str, message: str, help: str | None = None) -> Diagnostic:
    return Diagnostic(code, message, Span(Source(path, ""), 0, 0), help)


def _search(folder: str) -> tuple[list[str], list[Diagnostic]]:
    """Hidden files and folders, such as `.venv` and an editor's lock files, are left out."""
    found: list[str] = []
    errors: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=errors.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        names = (name for name in files if name.lower().endswith(".bdl") and name[0] != ".")
        found += (str(Path(parent, name)) for name in sorted(names))
    problems = [_unreadable(error.filename, error) for error in errors]
    if not found and not problems:
        message = f"there is no .bdl file in {folder}"
        problems.append(about_file(folder, "no-specs", message))
    return found, problems


def _unreadable(path: str, error: OSError) -> Diagnostic:
    if isinstance(error, FileNotFoundError):
        help = f"did you mean {path}.bdl?" if os.path.isfile(f"{path}.bdl") else None
        return about_file(path, "no-such-path", f"there is no file {path}", help)
    if isinstance(error, IsADirectoryError):
        help = "name one spec; `dslc check` and `dslc fmt` take folders"
        return about_file(path, "no-such-path", f"{path} is a folder", help)
    return about_file(path, "unreadable-file", f"cannot read {path}: {error.strerror}")
