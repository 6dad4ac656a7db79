"""Exit statuses, and failures that have no place in a spec."""

from __future__ import annotations

import os

FINE, FAILED, WRONG_CALL = 0, 1, 2
INTERNAL_ERROR = 70  # EX_SOFTWARE
INTERRUPTED, BROKEN_PIPE = 130, 141  # what a shell reports for SIGINT and SIGPIPE

FAULT_HELP = "this is a fault in dslc; set DSLC_TRACEBACK=1 to see where, and please report it"


class Refusal(Exception):
    """Ends the command with a one-line message."""

    def __init__(self, message: str, status: int = FAILED) -> None:
        super().__init__(message)
        self.status = status


def describe_fault(error: Exception) -> str:
    """A short account of an exception that nothing expected. Raises it, if the user asks."""
    if os.environ.get("DSLC_TRACEBACK"):
        raise error
    detail = str(error).partition("\n")[0][:200]
    return f"internal error ({type(error).__name__}{': ' if detail else ''}{detail})"
