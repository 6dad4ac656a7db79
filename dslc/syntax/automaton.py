"""The grammar's LALR(1) tables. Lark builds them once; later runs read them from the user's cache.

Importing Lark and unpickling its own cache would take longer than checking a spec.
"""

from __future__ import annotations

import json
import os
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

END = "<end>"


class Automaton(NamedTuple):
    # For each state and token kind: a state to shift to, or `~n` to reduce by production n.
    actions: list[dict[str, int]]
    gotos: list[dict[str, int]]
    # Each production's symbol, its length, and its builder: "" where it passes its one child on.
    productions: list[tuple[str, int, str]]
    # For each start symbol, the first state and the accepting one.
    entries: dict[str, tuple[int, int]]

    def advance(self, stack: list[int], kind: str) -> bool:
        """Moves the states in `stack` past a token of this kind, if one can come next."""
        while (action := self.actions[stack[-1]].get(kind)) is not None:
            if action >= 0:
                stack.append(action)
                return True
            symbol, length, _ = self.productions[~action]
            del stack[len(stack) - length :]
            stack.append(self.gotos[stack[-1]][symbol])
        return kind == END and any(stack == list(entry) for entry in self.entries.values())

    def acceptable(self, stack: list[int]) -> set[str]:
        """The kinds of token that can come next. A state's own row lists too many."""
        return {kind for kind in self.actions[stack[-1]] if self.advance(stack.copy(), kind)}


@cache
def automaton() -> Automaton:
    grammar = grammar_text()
    # This file is part of the key, since it decides the layout of the tables.
    key = zlib.crc32(Path(__file__).read_bytes(), zlib.crc32(grammar.encode()))
    path = _cache_path(key)
    tables = _read(path, key) if path else None
    if tables is None:
        tables = json.dumps(_build(grammar), separators=(",", ":")).encode()
        if path:
            _write(path, _checksum(tables, key) + b"\n" + tables)
    return Automaton(*json.loads(tables))


def grammar_text() -> str:
    package = Path(__file__).parents[1]
    # A wheel has the grammar inside the package, a checkout beside it.
    root = package if (package / "grammar").is_dir() else package.parent
    return (root / "grammar" / "bdl.lark").read_text(encoding="utf-8")


def _cache_path(key: int) -> Path | None:
    home = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    folder = Path(home or os.path.expanduser("~/.cache"))
    return folder / "dslc" / f"parser-{key:08x}" if folder.is_absolute() else None


def _checksum(tables: bytes, key: int) -> bytes:
    return b"%08x" % zlib.crc32(tables, key)


def _read(path: Path, key: int) -> bytes | None:
    try:
        checksum, _, tables = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    return tables if checksum == _checksum(tables, key) else None


def _write(path: Path, content: bytes) -> None:
    # Racing writers need no lock: a reader that sees half a file fails the checksum and builds.
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_bytes(content)


def _build(grammar: str) -> Automaton:
    from lark.common import ParserConf
    from lark.load_grammar import load_grammar
    from lark.parsers.lalr_analysis import LALR_Analyzer, Shift

    starts = ["statement", "phrase"]
    loaded, _ = load_grammar(grammar, "bdl.lark", [], True)  # type: ignore[no-untyped-call]
    terminals, rules, _ = loaded.compile(starts, set())
    analyzer = LALR_Analyzer(ParserConf(rules, {}, starts), strict=True)  # a conflict raises
    analyzer.compute_lalr()  # type: ignore[no-untyped-call]
    table: Any = analyzer.parse_table

    kinds = {terminal.name: terminal.pattern.value for terminal in terminals} | {"$END": END}
    symbols = {rule.origin.name for rule in rules}
    numbers = {rule: number for number, rule in enumerate(rules)}
    rows = [table.states[state] for state in range(len(table.states))]
    return Automaton(
        actions=[
            {
                kinds.get(name, f"<{name.lower()}>"): target if verb is Shift else ~numbers[target]
                for name, (verb, target) in row.items()
                if name not in symbols
            }
            for row in rows
        ],
        gotos=[{name: row[name][1] for name in row if name in symbols} for row in rows],
        productions=[(rule.origin.name, len(rule.expansion), _builder(rule)) for rule in rules],
        entries={start: (table.start_states[start], table.end_states[start]) for start in starts},
    )


def _builder(rule: Any) -> str:
    """Lark's conventions: an alias names the node, `_rule` is spliced, `?rule` may be skipped."""
    if rule.alias:
        return str(rule.alias)
    if rule.origin.name.startswith("_"):
        return "splice"
    if rule.options.expand1 and len(rule.expansion) == 1:
        return ""
    return str(rule.options.template_source or rule.origin.name)
