"""A joint as a function of random points, with as many weighted points as are asked for."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dslc.diagnostics import SolveError
from dslc.emit.replicates import Floats
from dslc.infer.joint import Joint
from dslc.infer.sampling.coordinates import ancestral, informed, unconstrained
from dslc.infer.sampling.importance import Posterior, posterior_of
from dslc.infer.sampling.points import replicated
from dslc.ir.nodes import Expr, Symbol, substitute

_EFFICIENT = 0.5


@dataclass(frozen=True)
class Sample:
    operand: Expr  # over the symbols, and whatever was free in the joint
    symbols: tuple[Symbol, ...]  # the posterior's coordinates, then uniform ones
    posterior: Posterior | None

    @staticmethod
    def of(joint: Joint) -> Sample:
        core = informed(joint)
        posterior, coordinates, known = _fitted(core) if core.latents else (None, (), {})
        uniforms, values = ancestral(joint, known)
        return Sample(substitute(joint.operand, values), (*coordinates, *uniforms), posterior)

    @property
    def work(self) -> float:
        """For one draw, in simple operations."""
        return 10 * len(self.symbols) + (self.posterior.work if self.posterior else 0)

    @property
    def is_closed(self) -> bool:
        return self.operand.free.issubset(self.symbols)

    def draws(self, count: int) -> tuple[Floats, Floats]:
        """Points in columns, and weights that sum to 1."""
        if self.posterior is None:
            return replicated(len(self.symbols), count, stream=0), np.full(count, 1 / count)
        points, weights = self.posterior.draws(count)
        # The operand may be undefined where there is no weight.
        points = np.where(weights > 1e-30, points, points[:, [weights.argmax()]])
        if more := len(self.symbols) - len(points):
            # Dimensions of the sequence that the posterior has not used.
            later = replicated(len(self.symbols) + 2, count, stream=0)[-more:]
            points = np.vstack([points, later])
        return points, weights


def _fitted(core: Joint) -> tuple[Posterior, tuple[Symbol, ...], dict[Symbol, Expr]]:
    """A hierarchy is tried in standardized coordinates, and then in plain ones."""
    read = frozenset[Symbol]().union(*[expr.free for expr in core.expressions()])
    if unknown := sorted(symbol.name for symbol in read.difference(core.latents)):
        name = unknown[0].partition("$")[0].partition("'")[0]
        raise SolveError(
            "sampling-needs-data",
            f"this posterior needs sampling, which cannot wait for `{name}` to be known",
            "fix the data with `observe` or `given`, or fit the model with Stan or PyMC and use "
            "`Draws`",
        )
    fits, refusals = [], []
    for standardized in (True, False) if any(map(core.children, core.latents)) else (False,):
        target, values = unconstrained(core, standardized=standardized)
        found = posterior_of(target)
        if isinstance(found, SolveError):
            refusals.append(found)
            continue
        fits.append((found, target.coordinates, values))
        if found.efficiency > _EFFICIENT:
            break
    if not fits or any(refusal.code == "improper-posterior" for refusal in refusals):
        raise refusals[-1]
    return max(fits, key=lambda fit: fit[0].efficiency)
