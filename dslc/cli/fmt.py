"""`dslc fmt`"""

from __future__ import annotations

from argparse import Namespace

from dslc import api
from dslc.cli import output_file, specs, status, streams
from dslc.query.results import Results
from dslc.syntax.formatter import format_source


def main(options: Namespace) -> int:
    changed = []

    def reformat(path: str) -> Results:
        source = specs.read(path)
        if (text := format_source(source)) != source.text:
            try:
                if not options.check:
                    output_file.replace(path, text)
            except OSError as error:
                message = f"cannot write {path}: {error.strerror}"
                return api.unsolved([specs.about_file(path, "unwritable-file", message)])
            changed.append(path)
            streams.show(f"{'would reformat' if options.check else 'reformatted'} {path}")
        return api.unsolved([])

    worst = status.FINE
    for _, results in specs.for_each(options.paths, reformat):
        specs.report(results.diagnostics)
        worst = max(worst, specs.exit_status(results))
    return worst or (status.FAILED if changed and options.check else status.FINE)
