"""How far solving has come, for whoever wants to show it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sized
from typing import NamedTuple, TypeVar

_Item = TypeVar("_Item")


class Step(NamedTuple):
    label: str
    done: int
    total: int | None  # None for a search that stops at its answer


# It gets the statement being solved, then the row of each table or search inside it.
Listener = Callable[[tuple[Step, ...]], None]


class Progress:
    def __init__(self, listener: Listener | None = None) -> None:
        self._listener = listener
        self._steps: dict[object, Step] = {}

    def over(self, items: Iterable[_Item], label: Callable[[_Item], str]) -> Iterator[_Item]:
        """The items, each announced as its turn comes."""
        if self._listener is None:
            yield from items
            return
        loop, total = object(), len(items) if isinstance(items, Sized) else None
        outer = dict(self._steps)
        try:
            for done, item in enumerate(items):
                self._steps = {**outer, loop: Step(label(item), done, total)}
                self._listener(tuple(self._steps.values()))
                yield item
        finally:
            if loop in self._steps:  # else it was abandoned, and an outer loop has moved on
                self._steps = outer
