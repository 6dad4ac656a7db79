"""`dslc run`"""

from __future__ import annotations

from argparse import Namespace

from dslc.cli import as_json, as_text, specs, streams


def main(options: Namespace) -> int:
    path = options.spec
    results = specs.attempt(path, lambda: specs.start(path, options).run(options.queries))
    if options.format == "json":
        streams.send(as_json.run(results))
    else:
        if text := as_text.run(results, options.tolerance):
            streams.show(text)
        elif not results.diagnostics:
            streams.tell(f"{path} has no rule, export, query or assertion; ask with --query")
        if text and results.diagnostics:
            streams.tell("")
        specs.report(results.diagnostics)
    return specs.exit_status(results)
