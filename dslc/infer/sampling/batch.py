"""Evaluates an expression at many points, with printed NumPy code."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from dslc.emit.estimator import Estimator
from dslc.emit.replicates import Floats
from dslc.emit.running import VectorFunction
from dslc.emit.steps import Step
from dslc.ir import arrays
from dslc.ir.algebra import split_product
from dslc.ir.nodes import Add, Const, Expr, Kind, Lambda, Symbol, fresh, terms_of
from dslc.ir.traverse import replace, rewrite, walk
from dslc.runtime.vector.blocks import in_blocks

_TOLERANCE = 1e-6  # of kernels inside: far below any sampling error
_NUMBERS_IN_CACHE = 60_000
_ROWS_IN_BLOCK = 8_192
_INVERSE_WORK = 400
_LONG_LOOP = 32
_MANY_TERMS = 3


def times(left: ArrayLike, right: Floats) -> Floats:
    """`left @ right` without BLAS, whose threads stall on a busy machine and reorder sums."""
    return np.asarray(np.einsum("ij,jk->ik", np.asarray(left, dtype=float), right))


def _inverse_work(step: Step) -> int:
    """Of a quantile that is found by iteration."""
    if step.op == "measure_quantile":
        return _INVERSE_WORK * (10 if step.expr.kind is Kind.REAL else 1) // 4
    name = step.form.detail if step.op == "call" else ""
    return _INVERSE_WORK * (name.endswith("_quantile") and name != "normal_quantile")


class Batch:
    """A function from points, one to a column, to values. It gives NaN where `expr` fails."""

    def __init__(self, expr: Expr, symbols: Sequence[Symbol]) -> None:
        self._symbols, self._estimator = symbols, Estimator(_TOLERANCE)
        self._products: dict[Symbol, tuple[Floats, Batch]] = {}
        self._predictors: dict[tuple[Expr, Expr], Symbol] = {}
        steps = self._estimator.steps(rewrite(expr, self._with_products))
        self._printed = VectorFunction(steps, [*symbols, *self._products], {})
        self._rank, self._is_numerical = len(expr.shape), steps.is_numerical
        self._rows = int(min(_ROWS_IN_BLOCK, max(_NUMBERS_IN_CACHE // max(steps.width, 1), 4)))
        inverting = sum(step.binder.runs * _inverse_work(step) for step in steps)
        self.work = max(steps.work + inverting, 1)  # simple operations, for one point

    def __call__(self, points: Floats) -> Floats:
        with np.errstate(all="ignore"):
            factors = [coefficients(points) for _, coefficients in self._products.values()]
            found = in_blocks(
                self._block,
                points.shape[1:],
                [points, *factors],
                self._rank,
                rows=self._rows,
                is_numerical=self._is_numerical,
                checked=False,
            )
        return np.array(found, dtype=float)

    def _block(self, shape: tuple[int], faults: object, points: Floats, *factors: Floats) -> Floats:
        matrices = (matrix for matrix, _ in self._products.values())
        products = [times(f.T, matrix).T for matrix, f in zip(matrices, factors, strict=True)]
        found: Floats = self._printed.function(shape, faults, *points, *products)
        return found

    def _with_products(self, node: Expr) -> Expr | None:
        """A linear predictor inside a long loop becomes one matrix product before it."""
        if not node.free or not node.height:
            return node
        args = arrays.build.match(node)
        if not (args and isinstance(args[0], Const) and args[0].value >= _LONG_LOOP):
            return None
        position, item = arrays.generic_element(node)
        found: dict[Expr, Expr] = {}
        for part in walk(item, lambda n: position in n.free and not isinstance(n, Lambda)):
            if isinstance(part, Add) and (product := self._product(part, position, args[0])):
                found[part] = arrays.element(product, position)
        return arrays.build(args[0], Lambda(position, replace(item, found)))

    def _product(self, total: Add, position: Symbol, size: Expr) -> Symbol | None:
        if (key := (Lambda(position, total), size)) in self._predictors:
            return self._predictors[key]
        pairs = [split_product(c * term, position) for c, term in terms_of(total)]
        if len(pairs) < _MANY_TERMS or not all(
            factor.free.issubset(self._symbols) and column.free <= {position}
            for factor, column in pairs
        ):
            return None
        columns = Batch(arrays.array(*[column for _, column in pairs]), [position])
        positions = np.arange(1.0, float(size.bounds.high) + 1)[None]
        product = self._predictors[key] = fresh(Symbol("predictor", shape=(size,)))
        self._products[product] = (
            columns(positions),
            Batch(arrays.array(*[factor for factor, _ in pairs]), self._symbols),
        )
        return product
