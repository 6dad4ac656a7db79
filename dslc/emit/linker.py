"""Copies into a module the runtime definitions that it needs, under private names."""

from __future__ import annotations

import ast
import builtins
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from dslc.emit.names import RUNTIME, Names, Origin

_FUNCTIONS = (ast.FunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class _Mention(NamedTuple):
    line: int
    offset: int  # in bytes
    name: str


@dataclass(eq=False)
class _Definition:
    module: _Module
    first: int
    last: int
    mentions: list[_Mention]  # of global names, its own included
    for_types_only: bool


@dataclass(eq=False)
class _Module:
    name: str
    lines: list[str]
    imports: dict[str, Origin] = field(default_factory=dict)
    definitions: dict[str, _Definition] = field(default_factory=dict)

    def origin(self, name: str) -> Origin:
        if name in self.definitions:
            return Origin(self.name, name)
        if name in self.imports:
            found = self.imports[name]
            return _read(found.module).origin(found.name or "") if found.is_runtime else found
        assert hasattr(builtins, name), f"{self.name} does not define {name}"
        return Origin("builtins", name)


class Linked(NamedTuple):
    imports: list[str]  # the lines of the module's head
    helpers: list[str]  # the lines of the copied definitions


def link(names: Names, *, lazy_typing: bool) -> Linked:
    """With `lazy_typing`, the module never imports `typing`, which is slow to load."""
    needed: dict[_Definition, None] = {}
    pending = [origin for origin in names.used if origin.is_runtime]
    while pending:
        origin = pending.pop(0)
        definition = _read(origin.module).definitions[origin.name or ""]
        if definition not in needed:
            needed[definition] = None
            for mention in definition.mentions:
                used = definition.module.origin(mention.name)
                names.of(used, mention.name if not used.is_runtime else None)
                pending += [used] * used.is_runtime
    modules = _imported_first(sorted({definition.module.name for definition in needed}))
    ordered = sorted(needed, key=lambda d: (modules.index(d.module.name), d.first))
    for_types = [line for d in ordered if d.for_types_only for line in _renamed(d, names)]
    helpers: list[str] = []
    was_block = True
    for definition in (d for d in ordered if not d.for_types_only):
        lines = _renamed(definition, names)
        is_block = any(line.startswith(("def ", "class ")) for line in lines)
        helpers += [""] * (2 if helpers and (is_block or was_block) else 0) + lines
        was_block = is_block
    return Linked(_imports(names, for_types, lazy_typing), helpers)


def _imported_first(modules: list[str]) -> list[str]:
    ordered: dict[str, None] = {}
    for name in modules:
        imported = {o.module for o in _read(name).imports.values() if o.is_runtime}
        ordered |= dict.fromkeys([*_imported_first(sorted(imported)), name])
    return list(ordered)


def _renamed(definition: _Definition, names: Names) -> list[str]:
    module = definition.module
    lines = {k: module.lines[k - 1].encode() for k in range(definition.first, definition.last + 1)}
    for line, offset, old in sorted(definition.mentions, reverse=True):
        text, new = lines[line], names.used[module.origin(old)]
        assert text.startswith(old.encode(), offset), f"{module.name}:{line}: lost {old}"
        if definition.for_types_only and offset == len(text) - len(text.lstrip()):
            text = text.replace(f'"{old}"'.encode(), f'"{new}"'.encode())  # a TypeVar's own name
        lines[line] = text[:offset] + new.encode() + text[offset + len(old.encode()) :]
    return [line.decode() for line in lines.values()]


def _imports(names: Names, for_types: list[str], lazy_typing: bool) -> list[str]:
    """In the order and the groups of isort."""
    groups: dict[str, dict[tuple[bool, str, str], list[str]]] = defaultdict(dict)
    for origin, alias in names.used.items():
        own = origin.name or origin.module
        if origin.is_runtime or (origin.module == "builtins" and alias == own):
            continue
        group = (
            "standard" if origin.module.partition(".")[0] in sys.stdlib_module_names else "other"
        )
        if origin.module == "typing" and lazy_typing:
            group = "types"
        alone = "" if alias == own else own
        key = (origin.name is not None, origin.module, alone)
        groups[group].setdefault(key, []).append(own if alias == own else f"{own} as {alias}")
    lines = ["from __future__ import annotations"]
    for group in ("standard", "other"):
        lines += ["", *_import_lines(groups[group])] if groups[group] else []
    types = [f"    {line}" for line in _import_lines(groups["types"])]
    if types and lazy_typing:
        lines += ["", "TYPE_CHECKING = False", "if TYPE_CHECKING:", *types]
        return lines + ([""] if for_types else []) + for_types
    return lines + ([""] if for_types else []) + [line.removeprefix("    ") for line in for_types]


def listing_order(name: str) -> tuple[int, list[str]]:
    """As linters want names listed: constants, classes, then the rest, with numbers by value."""
    group = 0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2
    return group, [
        part.zfill(20) if part.isdigit() else part for part in re.findall(r"\d+|.", name)
    ]


def _import_lines(group: dict[tuple[bool, str, str], list[str]]) -> list[str]:
    lines = []
    for (is_from, module, _), listed in group.items():
        listed = sorted(listed, key=listing_order)
        text = f"{f'from {module} ' * is_from}import {', '.join(listed)}"
        lines.append((is_from, module, listing_order(listed[0]), text))
    return [text for *_, text in sorted(lines)]


@cache
def _read(name: str) -> _Module:
    path = RUNTIME.joinpath(*name.split(".")[2:]).with_suffix(".py")
    source = path.read_text("utf-8")
    module = _Module(name, source.split("\n"))
    for statement in ast.parse(source).body:
        for_types_only = isinstance(statement, ast.If)
        for node in statement.body if isinstance(statement, ast.If) else [statement]:
            _record(module, node, for_types_only)
    return module


def _record(module: _Module, node: ast.stmt, for_types_only: bool) -> None:
    if isinstance(node, ast.Import):
        module.imports |= {a.asname or a.name: Origin(a.name) for a in node.names}
    elif isinstance(node, ast.ImportFrom):
        module.imports |= {
            a.asname or a.name: Origin(node.module or "", a.name) for a in node.names
        }
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        assert isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign)
        mentions = list(_mentions(node, frozenset(), frozenset()))
        first = min([node.lineno, *[d.lineno for d in getattr(node, "decorator_list", ())]])
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            offset = len("def " if isinstance(node, ast.FunctionDef) else "class ")
            mentions.append(_Mention(node.lineno, offset, node.name))
        while module.lines[first - 2].startswith("#"):
            first -= 1
        definition = _Definition(module, first, node.end_lineno or first, mentions, for_types_only)
        module.definitions |= dict.fromkeys(_bound_by([node]), definition)


def _bound_by(nodes: Iterable[ast.AST]) -> frozenset[str]:
    """The names that these statements bind in their own scope."""
    bound: set[str] = set()
    pending: list[ast.AST] = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            bound.add(node.name)
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            bound.add(node.id)
        elif isinstance(node, ast.comprehension):
            pending += [node.iter, *node.ifs]
        elif not isinstance(node, ast.Lambda):
            bound |= {node.name} if isinstance(node, ast.ExceptHandler) and node.name else set()
            pending += ast.iter_child_nodes(node)
    return frozenset(bound)


def _mentions(node: ast.AST, local: frozenset[str], members: frozenset[str]) -> Iterator[_Mention]:
    """Each use of a global name. `members` are those of the class whose body holds the node."""
    inner: list[ast.AST] = []
    inner_local, inner_members = local, frozenset[str]()
    if isinstance(node, ast.Name) and node.id not in local | members:
        yield _Mention(node.lineno, node.col_offset, node.id)
    elif isinstance(node, _FUNCTIONS):
        body = node.body if isinstance(node, ast.FunctionDef) else [node.body]
        spec = node.args
        listed = [*spec.posonlyargs, *spec.args, *spec.kwonlyargs, spec.vararg, spec.kwarg]
        inner, inner_local = [*body], local | _bound_by(body) | {a.arg for a in listed if a}
    elif isinstance(node, ast.ClassDef):
        inner, inner_members = [*node.body], _bound_by(node.body)
    elif isinstance(node, _COMPREHENSIONS):
        inner_local = local | _bound_by([generator.target for generator in node.generators])
        inner = list(ast.iter_child_nodes(node))
    for child in ast.iter_child_nodes(node):
        scope = (inner_local, inner_members) if child in inner else (local, members)
        yield from _mentions(child, *scope)
