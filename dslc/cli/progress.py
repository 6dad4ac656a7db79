"""A progress bar on standard error, for work that takes over a second on a terminal."""

from __future__ import annotations

import os
import sys
import time
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from dslc.cli.streams import printable

if TYPE_CHECKING:
    from dslc.query.progress import Listener, Step

_DELAY, _REFRESH = 1.0, 0.2  # seconds
_CELLS = 20
_ERASE = "\r\x1b[K"


@contextmanager
def bar(path: str) -> Iterator[Listener | None]:
    """Nothing else may write to the terminal inside. A thread keeps it moving in a long step."""
    if sys.stderr is None or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield None
        return
    import threading

    steps: tuple[Step, ...] = ()
    finished, start = threading.Event(), time.monotonic()

    def listen(now: tuple[Step, ...]) -> None:
        nonlocal steps
        steps = now

    def draw() -> None:
        if finished.wait(_DELAY):
            return
        with suppress(OSError):  # the terminal is gone
            while not finished.is_set():
                columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
                text = line(os.path.basename(path), steps, time.monotonic() - start, columns)
                print(_ERASE + text, end="", file=sys.stderr, flush=True)
                finished.wait(_REFRESH)
            print(_ERASE, end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    try:
        yield listen
    finally:
        finished.set()
        thread.join()


def line(name: str, steps: Sequence[Step], seconds: float, columns: int) -> str:
    """It stops short of the last column, since a line that wraps cannot be erased."""
    share, stride = 0.0, 1.0
    for step in steps:
        stride = stride / step.total if step.total else 0.0
        share += step.done * stride
    labels = [s.label + (f" ({s.done + 1}/{s.total})" if s.total else "") for s in steps]
    text = f"[{'#' * int(share * _CELLS):<{_CELLS}}] {seconds:.0f}s {name}: {', '.join(labels)}"
    text = " ".join(printable(text.removesuffix(": ")).replace("\t", " ").splitlines())[:columns]
    while text and _width(text) >= columns:
        text = text[:-1]
    return text


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)
