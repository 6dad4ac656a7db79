"""`Draws("file", "name")`."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from dslc import distributions
from dslc.check.values import Sort, Value
from dslc.diagnostics import SolveError, Span
from dslc.ir.arrays import array
from dslc.ir.nodes import ONE, Const, Expr, Label
from dslc.ir.stored import stored
from dslc.model.obligations import Membership
from dslc.model.spec import Role, Variable

if TYPE_CHECKING:
    from dslc.check.context import Context

Axes = tuple[tuple[str, ...], ...]  # the indexes along each size: labels, or "1", "2", ...


class Series(NamedTuple):
    """The draws of one scalar."""

    values: Sequence[float]
    place: Callable[[int], str]  # where in the file a draw is, counting from 0


DrawsReader = Callable[[str, str, Axes], Sequence[Series]]


def no_draws(file: str, *_: object) -> Sequence[Series]:
    """The reader for a spec that has no folder."""
    raise SolveError("missing-file", f"there is no file {file}")


def wrong_shape(file: str, name: str, held: str, axes: Axes) -> SolveError:
    sizes = " by ".join(
        str(len(axis)) if axis[0].isdigit() else f"{len(axis)} ({', '.join(axis[:4])})"
        for axis in axes
    )
    message = f"{file}: `{name}` has {held}, but the parameter has {sizes or 'one value'}"
    help = "give the parameter the same size, or name one element as the file does"
    return SolveError("size-mismatch", message, help)


def draws_law(cx: Context, file: str, name: str, span: Span) -> Value:
    target = cx.target
    if target is None or target.role is not Role.PARAMETER or target.symbol.labels:
        message = "`Draws` can only be the prior of a numeric parameter"
        raise cx.error("prior-only", message, span, 'write `prior NAME ~ Draws("file", "name")`')
    axes = _axes(cx, target, span)
    with cx.located(span):
        elements = cx.read_draws(file, name, axes)
    for series in elements:
        cx.effects.checks.append(_membership(target, series, span))
    # Rows pair up by this label, however the path is spelled.
    rows = Label(posixpath.normpath(file))
    laws = (distributions.Draws(rows, stored(series.values)).node for series in elements)
    return Value(_nested(laws, axes), Sort.LAW)


def _axes(cx: Context, target: Variable, span: Span) -> Axes:
    axes = []
    for k, size in enumerate(target.symbol.shape):
        count = cx.known.fix(size)
        if not isinstance(count, Const) or count.value < 1:
            message = f"`Draws` needs the size of `{target.name}` to be a constant"
            raise cx.error("shape-mismatch", message, span, "use the size that was fitted")
        labels = target.index_labels[k] if k < len(target.index_labels) else ()
        axes.append(labels or tuple(str(i + 1) for i in range(int(count.value))))
    return tuple(axes)


def _membership(target: Variable, series: Series, span: Span) -> Membership:
    """Checks only the draws that can tell: the extremes, or on a grid each distinct one."""
    values, domain = series.values, target.domain
    telling = [min(values), max(values)]
    if domain and domain.step is ONE:
        telling += [value for value in values if (value - telling[0]) % 1][:1]
    elif domain and not domain.is_interval:
        telling = list(dict.fromkeys(values))
    return Membership(
        "outside-space",
        span,
        target.name,
        array(*[Const(Fraction(repr(value))) for value in telling]),
        place=lambda position: series.place(values.index(telling[position - 1])),
    )


def _nested(laws: Iterator[Expr], axes: Axes) -> Expr:
    return array(*[_nested(laws, axes[1:]) for _ in axes[0]]) if axes else next(laws)
