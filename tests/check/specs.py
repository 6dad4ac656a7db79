from pathlib import Path

from dslc.check import check
from dslc.diagnostics import SolveError, Source
from dslc.syntax import parse, parse_expression

RIGHT = (Path(__file__).parent / "right.txt").read_text("utf-8").split("====\n")


def expression(text):
    return parse_expression(Source("<query>", text))


def no_file(name, column):
    raise SolveError("missing-file", f"there is no file {name}")


def checked(text, **overrides):
    spec, syntax_errors = parse(Source("spec.bdl", text))
    assert not syntax_errors
    return check(spec, no_file, {name: expression(value) for name, value in overrides.items()})


def errors(text):
    return [each.code for each in checked(text).diagnostics if each.severity == "error"]
