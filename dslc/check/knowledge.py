"""Who may know what."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from dslc.check.context import Context, Effects, Poisoned
from dslc.check.names import noun
from dslc.check.wording import quote
from dslc.model.spec import Role


@contextmanager
def knowing_only(cx: Context, what: str, *roles: Role, may_ask: bool = False) -> Iterator[Effects]:
    """What is checked inside may read only constants and variables of these roles.

    With `may_ask` it may also use averages, rules and exports.
    """
    with cx.apart() as effects:
        yield effects
    count = len(cx.diagnostics)
    for name, use in effects.reads.items():
        variable = cx.variables.get(name)
        if variable.role in roles if variable else may_ask:
            continue
        message = f"{what} cannot read `{name}`, which is {noun(cx.names.declared[name])}"
        related = use.related or cx.names.related(name)
        cx.error(
            "cannot-know", message, use.span, _fix(what, name, variable and variable.role), related
        )
    if effects.question and not may_ask:
        span = effects.question.span
        fix = "ask for it in a `query`, or compute it from the data in an `export`"
        cx.error(
            "cannot-know", f"{what} cannot use {quote(span)}", span, fix, effects.question.related
        )
    if len(cx.diagnostics) > count:
        raise Poisoned
    cx.absorb(effects)


def _fix(what: str, name: str, role: Role | None) -> str:
    if what in ("a rule", "an export") and role in (Role.PARAMETER, Role.OUTCOME):
        return f"nobody knows `{name}` when deciding: use what the data say of it, `E({name})` or `P(...)`"
    if what == "a prior" and role is Role.DATA:
        return "a prior comes before the data; to learn from history, `observe` it"
    if role is Role.ACTION:
        return "name the action or the rule that you mean, as in `risk(accept)`"
    return (
        "write it with `let` if it should vary"
        if what == "a constant"
        else "use constants and inputs here"
    )
