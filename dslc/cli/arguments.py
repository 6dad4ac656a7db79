"""The command line's grammar and help."""

from __future__ import annotations

import argparse
from typing import Any

from dslc import __version__
from dslc.api import DEFAULT_TOLERANCE, TARGETS, valid_tolerance
from dslc.diagnostics import Source, SpecError
from dslc.syntax import ast, parse_expression

_OVERVIEW = """\
examples:
  dslc run lot.bdl                 solve a spec, and explain its rules
  dslc check specs/                test every spec in a folder
  dslc compile lot.bdl -o lot.py   write the rules as plain Python

`dslc COMMAND --help` says more.
exit status: 0 fine; 1 a wrong spec or a failed assertion; 2 a wrong call
"""


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="dslc",
        description="The compiler for BDL, a small language for statistical decisions.",
        epilog=_OVERVIEW,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    top.add_argument("--version", action="version", version=f"dslc {__version__}")
    commands = top.add_subparsers(
        title="commands", dest="command", metavar="COMMAND", required=True, prog="dslc"
    )
    for declare in (_run, _check, _compile, _fmt):
        declare(commands)
    return top


def _run(commands: Any) -> None:
    command = _command(
        commands,
        "run",
        "solve a spec: its rules, queries and assertions",
        "lot.bdl",
        'lot.bdl --set n=50 --query "risk(inspect) given p = 0.1"',
        "lot.bdl --format json",
    )
    command.add_argument("spec", metavar="SPEC", help="a .bdl file")
    command.add_argument(
        "--query",
        action="append",
        default=[],
        dest="queries",
        metavar="EXPR",
        help="answer this too; may be repeated",
    )
    _add_format(command, "json")
    _add_solving(command)


def _check(commands: Any) -> None:
    command = _command(
        commands,
        "check",
        "find the mistakes in specs, and test their assertions",
        "specs/",
        "--static lot.bdl",
        "--strict --format github specs/",
    )
    _add_paths(command)
    command.add_argument("--static", action="store_true", help="do not solve or test assertions")
    command.add_argument("--strict", action="store_true", help="fail on warnings too")
    _add_format(command, "json", "github", "junit", "sarif")
    _add_solving(command)


def _compile(commands: Any) -> None:
    command = _command(
        commands,
        "compile",
        "write a spec's rules and exports as stand-alone code, if its assertions pass",
        "lot.bdl -o lot.py",
        "lot.bdl --target numpy -o lot_columns.py",
        "lot.bdl -o lot.py --check",
    )
    command.add_argument("spec", metavar="SPEC", help="a .bdl file")
    command.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    command.add_argument(
        "--target",
        choices=TARGETS,
        default="python",
        help="python (the default) needs no packages; numpy takes whole columns",
    )
    command.add_argument(
        "--check", action="store_true", help="write nothing, and fail if FILE is out of date"
    )
    _add_solving(command)


def _fmt(commands: Any) -> None:
    summary = "rewrite specs in the canonical layout"
    command = _command(commands, "fmt", summary, "lot.bdl", "--check specs/")
    _add_paths(command)
    command.add_argument(
        "--check", action="store_true", help="write nothing, and fail if a spec would change"
    )


def _command(commands: Any, name: str, summary: str, *examples: str) -> argparse.ArgumentParser:
    command: argparse.ArgumentParser = commands.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog="\n  ".join(["examples:", *(f"dslc {name} {example}" for example in examples)]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    return command


def _add_paths(command: argparse.ArgumentParser) -> None:
    command.add_argument("paths", nargs="+", metavar="PATH", help="a spec, or a folder of specs")


def _add_format(command: argparse.ArgumentParser, *others: str) -> None:
    command.add_argument(
        "--format", choices=["text", *others], default="text", help="default: text"
    )


def _add_solving(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--set",
        action="append",
        default=[],
        type=_override,
        dest="overrides",
        metavar="NAME=VALUE",
        help="set a constant or an input; may be repeated",
    )
    command.add_argument(
        "--tolerance",
        type=_tolerance,
        default=DEFAULT_TOLERANCE,
        metavar="ERROR",
        help="the relative error to aim for; default: 1e-8",
    )


def _override(text: str) -> tuple[str, ast.Expr]:
    name, _, value = map(str.strip, text.partition("="))
    if not name.isidentifier() or not value:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, such as n=30, not {text!r}")
    try:
        return name, parse_expression(Source(f"<--set {name}>", value))
    except SpecError as error:
        raise argparse.ArgumentTypeError(f"cannot read the value of {name}\n\n{error}") from None


def _tolerance(text: str) -> float:
    try:
        tolerance = float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a number such as 1e-6, not {text!r}") from None
    try:
        return valid_tolerance(tolerance)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
