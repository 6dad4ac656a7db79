"""`dslc compile`"""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from dslc import api
from dslc.cli import output_file, specs, streams
from dslc.cli.status import WRONG_CALL, Refusal
from dslc.query.results import Results


def main(options: Namespace) -> int:
    _validate(options)
    results = specs.attempt(options.spec, lambda: _compile(options))
    specs.report(results.diagnostics)
    if results.diagnostics and options.output and not options.check:
        streams.tell(f"nothing was written to {options.output}")
    return specs.exit_status(results)


def _validate(options: Namespace) -> None:
    output = options.output
    if output is None:
        if options.check:
            raise Refusal("--check needs the file to compare with: add -o FILE", WRONG_CALL)
    elif not os.path.basename(output) or os.path.isdir(output):
        raise Refusal(f"-o needs the name of a file, not {output!r}", WRONG_CALL)
    elif os.path.realpath(output).lower().endswith(".bdl") or _same_file(output, options.spec):
        raise Refusal(f"-o {output} would overwrite a spec; name a .py file", WRONG_CALL)


def _same_file(one: str, other: str) -> bool:
    return os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)


def _compile(options: Namespace) -> Results:
    with specs.started(options.spec, options) as pipeline:
        code = pipeline.compile(options.target)
    specs.report(pipeline.diagnostics)
    if options.output is None:
        streams.send(code)
    elif options.check:
        _compare(options.output, code)
    else:
        try:
            output_file.replace(options.output, code)
        except OSError as error:
            raise Refusal(f"cannot write {options.output}: {error.strerror}") from None
    return api.unsolved([])


def _compare(path: str, code: str) -> None:
    advice = "run the same command without --check"
    try:
        # Read as text, since Git may have changed the line ends.
        current = Path(path).read_text("utf-8", errors="surrogateescape")
    except FileNotFoundError:
        raise Refusal(f"{path} does not exist: {advice}") from None
    except OSError as error:
        raise Refusal(f"cannot read {path}: {error.strerror}") from None
    if current != code:
        raise Refusal(f"{path} is out of date: {advice}")
