"""`dslc check`"""

from __future__ import annotations

from argparse import Namespace
from collections import Counter
from collections.abc import Mapping
from importlib import import_module

from dslc.cli import specs, streams
from dslc.cli.streams import counted
from dslc.query.results import Results


def main(options: Namespace) -> int:
    def check(path: str) -> Results:
        with specs.started(path, options) as pipeline:
            return pipeline.check(options.static)

    checked = {}
    for path, results in specs.for_each(options.paths, check):
        checked[path] = results
        if options.format == "text":
            specs.report(specs.findings(results))
    if options.format == "text":
        streams.show(_summary(checked, options.strict))
    else:
        writer = import_module(f"dslc.cli.as_{options.format}")
        streams.send(writer.check(checked, options.strict))
        streams.flush()
        streams.tell(_summary(checked, options.strict))
    return max(specs.exit_status(results, options.strict) for results in checked.values())


def _summary(checked: Mapping[str, Results], strict: bool) -> str:
    everything = checked.values()
    severities = Counter(each.severity for results in everything for each in results.diagnostics)
    statuses = [each.status for results in everything for each in results.assertions]
    failed = sum(bool(specs.exit_status(results, strict)) for results in everything)
    parts = [counted(count, severity) for severity, count in sorted(severities.items())]
    if statuses:
        parts.append(f"{statuses.count('pass')} of {counted(len(statuses), 'assertion')} passed")
    total = counted(len(checked), "spec")
    verdict = f"{failed} of {total} failed" if failed else f"{total} passed"
    return f"{verdict}: {', '.join(parts)}" if parts else verdict
