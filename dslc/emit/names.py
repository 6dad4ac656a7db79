"""The names of printed code. The spec's own come first, and all others give way to them."""

from __future__ import annotations

import builtins
import keyword
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

RUNTIME = Path(__file__).parent.parent / "runtime"


class Origin(NamedTuple):
    """Something that printed code uses: a module, or a name in one."""

    module: str
    name: str | None = None

    @property
    def is_runtime(self) -> bool:
        return self.module.startswith("dslc.")


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) or name == "__debug__" else name


@cache
def runtime_function(package: str, name: str) -> Origin:
    """Finds a function of the graph in the runtime, without importing anything."""
    definition = re.compile(rf"^(def {name}\(|{name} = )", re.MULTILINE)
    for path in sorted((RUNTIME / package).glob("*.py")):
        if definition.search(path.read_text("utf-8")):
            return Origin(f"dslc.runtime.{package}.{path.stem}", name)
    raise LookupError(f"the {package} runtime has no function {name}")


class Names:
    """The global names of one module, and the constants and helpers that its code has asked for."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self.taken = set(reserved)
        self.reserved = frozenset(self.taken)
        self.used: dict[Origin, str] = {}
        self.constants: dict[str, tuple[str, object, str]] = {}  # by text: name, value, type

    def claim(self, wish: str) -> str:
        name = unused(wish, self.taken)
        self.taken.add(name)
        return name

    def of(self, origin: Origin, wish: str | None = None) -> str:
        if origin not in self.used:
            wish = wish or origin.name or origin.module
            if origin.is_runtime or wish in self.reserved:
                wish = "_" + wish.lstrip("_")
            self.used[origin] = self.claim(wish)
        return self.used[origin]

    def builtin(self, name: str) -> str:
        return self.of(Origin("builtins", name))

    def constant(self, value: object, annotation: str, wish: str = "_VALUES") -> str:
        key = repr(value)
        if key not in self.constants:
            self.constants[key] = (self.claim(wish), value, annotation)
        return self.constants[key][0]


class Locals:
    """The names inside one function. None has the form of a helper's, or of a built-in."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self._shared: dict[str, str] = {}
        self._taken = {*names.reserved, *vars(builtins), "math", "np", "l"}
        self._counts: dict[str, int] = {}

    def shared(self, wish: str) -> str:
        """The same name each time."""
        if wish not in self._shared:
            self._shared[wish] = self.claim(wish)
        return self._shared[wish]

    def claim(self, wish: str) -> str:
        while True:
            count = self._counts[wish] = self._counts.get(wish, 0) + 1
            name = wish if count == 1 and wish != "v" else f"{wish}{count}"
            if name not in self._taken and not keyword.iskeyword(name):
                self._taken.add(name)
                return name


def unused(wish: str, taken: set[str]) -> str:
    name, count = wish, 1
    while name in taken:
        count += 1
        name = f"{wish}_{count}"
    return name
