"""An obligation on arrays as obligations on their elements."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from dslc.ir import arrays
from dslc.ir.nodes import ONE, TRUE, Const, Expr, Kind, Symbol, fresh
from dslc.ir.traverse import calls
from dslc.model.domain import Domain

_MOST_GUARDED = 32  # elements that are checked even if they repeat, since their guards may differ


def elements(
    operands: Sequence[Expr], test: Callable[..., Expr], positions: tuple[Expr, ...] = ()
) -> Iterator[tuple[list[Expr], tuple[Expr, ...], dict[Symbol, Domain]]]:
    """The operands as scalars: at each position if they are written out, or else at any."""
    shaped = [operand for operand in operands if operand.shape]
    if not shaped:
        yield list(operands), positions, {}
        return

    def at(position: Expr) -> list[Expr]:
        return [arrays.element(x, position) if x.shape else x for x in operands]

    written = next((x for x in shaped if arrays.array.match(x) is not None), None)
    size = (written or shaped[0]).shape[0]
    domain = Domain(ONE, size, step=ONE)
    anywhere = fresh(domain.symbol("i"))
    if written is None and (size.free or not _reads_lists(shaped)):
        for scalars, inner, sizes in elements(at(anywhere), test, (*positions, anywhere)):
            yield scalars, inner, {anywhere: domain, **sizes}
        return
    is_plain = all(len(x.shape) == 1 and x.kind is not Kind.OTHER for x in shaped)
    if is_plain and test(*at(anywhere)) is TRUE:
        return
    seen = set()
    for k in range(1, int(size.bounds.low) + 1):
        if (items := tuple(at(Const(k)))) not in seen or k <= _MOST_GUARDED:
            seen.add(items)
            yield from elements(items, test, (*positions, Const(k)))


def _reads_lists(operands: Sequence[Expr]) -> bool:
    return any(
        calls(operand, arrays.array) for operand in operands if operand.kind is not Kind.OTHER
    )


def guard_at(guard: Expr, positions: Sequence[Expr]) -> Expr:
    """A guard on each element goes with the same element of what it guards."""
    for position in positions[: len(guard.shape)]:
        guard = arrays.element(guard, position)
    while guard.shape:
        guard = arrays.element(guard, 1)
    return guard
