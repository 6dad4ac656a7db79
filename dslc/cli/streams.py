"""Standard output, for results, and standard error, for messages."""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress

from dslc.cli.status import Refusal

_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"


def prepare() -> None:
    """A terminal that lacks a character shows its escape."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def printable(text: str) -> str:
    """Without the characters that would steer a terminal, or that XML forbids."""
    return re.sub(_UNPRINTABLE, "\ufffd", text)


def show(text: str) -> None:
    """A result for people, in the terminal's encoding."""
    _write(lambda: print(printable(text), flush=True))


def send(text: str) -> None:
    """A result for programs: UTF-8 with plain line ends, wherever dslc runs."""
    # A large write that a closing pipe cuts short raises nothing; the next one does.
    pending = memoryview(text.encode(errors="backslashreplace"))
    while pending:
        pending = pending[_write(lambda: sys.stdout.buffer.write(pending)) or 0 :]  # noqa: B023


def flush() -> None:
    _write(lambda: sys.stdout.flush())


def tell(text: str) -> None:
    if sys.stderr is not None:
        with suppress(OSError):  # there is nowhere left to report it
            print(printable(text), file=sys.stderr, flush=True)


def abandon() -> None:
    """Python flushes standard output on exit, and would complain again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _write(action: Callable[[], int | None]) -> int | None:
    if sys.stdout is None:
        raise Refusal("standard output is closed")
    try:
        return action()
    except BrokenPipeError:
        raise
    except OSError as error:
        abandon()
        raise Refusal(f"cannot write to standard output: {error.strerror}") from None
