"""`dslc run`"""

from __future__ import annotations

from argparse import Namespace

from dslc.cli import as_json, as_text, specs, streams
from dslc.query.results import Results


def main(options: Namespace) -> int:
    path = options.spec

    def run() -> Results:
        with specs.started(path, options) as pipeline:
            return pipeline.run(options.queries)

    results = specs.attempt(path, run)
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
