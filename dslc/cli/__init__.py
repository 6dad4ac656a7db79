"""The `dslc` command."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module

from dslc.cli import status, streams


def main(arguments: Sequence[str] | None = None) -> int:
    streams.prepare()
    try:
        code = _dispatch(arguments)
        streams.flush()
    except KeyboardInterrupt:
        streams.tell("interrupted")
        return status.INTERRUPTED
    except BrokenPipeError:
        streams.abandon()
        return status.BROKEN_PIPE
    except status.Refusal as refusal:
        streams.tell(f"error: {refusal}")
        return refusal.status
    except Exception as error:
        streams.tell(f"error: {status.describe_fault(error)}\n = help: {status.FAULT_HELP}")
        return status.INTERNAL_ERROR
    return code


def _dispatch(arguments: Sequence[str] | None) -> int:
    from dslc.cli.arguments import parser

    try:
        options = parser().parse_args(arguments)
    except SystemExit as stop:  # after --help, --version or a wrong call
        return int(stop.code or 0)
    code: int = import_module(f"dslc.cli.{options.command}").main(options)
    return code
