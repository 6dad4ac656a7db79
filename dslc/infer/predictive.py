"""Removes a conjugate parent by folding its posterior into the law of its one child.

The child keeps a known law, so averages over it stay in closed form.
"""

from __future__ import annotations

from dataclasses import replace

from dslc import distributions as families
from dslc.distributions import law_of
from dslc.distributions.counts import BetaBinomial, NegativeBinomial
from dslc.distributions.law import Law
from dslc.infer.conditional import conditional
from dslc.infer.joint import Joint, Latent
from dslc.infer.marginal import Line
from dslc.ir.algebra import linear_parts
from dslc.ir.arrays import array
from dslc.ir.functions import sqrt
from dslc.ir.logic import at_most, less
from dslc.ir.nodes import ZERO, Add, Call, Expr, Kind, Lambda, Symbol, fresh
from dslc.ir.traverse import replace as replace_nodes
from dslc.ir.traverse import rewrite, walk
from dslc.model.domain import Domain


def folded_into_child(joint: Joint, parent: Symbol) -> Joint | None:
    children = joint.children(parent)
    node = joint.latents[children[0]].law if len(children) == 1 else None
    if node is None or parent in joint.operand.free or parent.kind is not Kind.REAL:
        return None
    child = children[0]
    # For now the child is only a name in whatever else reads it.
    found = conditional(joint.exchanged(child, {child: Latent(None, Domain())}), parent)
    line = found.marginal if found else None
    posterior = line.whole_law if isinstance(line, Line) else None
    law = posterior and _predictive(law_of(node), parent, posterior)
    if found is None or law is None or child in law.node.free:
        return None
    return found.rest.exchanged(child, {child: joint.latents[child]._replace(law=law.node)})


def _predictive(law: Law, parent: Symbol, posterior: Law) -> Law | None:
    args, (a, b, *_) = law.node.args, (*posterior.node.args, ZERO)
    if isinstance(law, families.Masses) and len(law.pairs()) == 1:
        args = (law.pairs()[0][0], ZERO)
        law = families.Normal(*args)
    first = linear_parts(args[0], parent) if args else None
    if isinstance(law, families.Normal) and isinstance(posterior, families.Normal):
        if first is None or parent in args[1].free:
            return None
        return families.Normal(first[0] * a + first[1], sqrt(args[1] ** 2 + (first[0] * b) ** 2))
    if isinstance(law, families.Poisson) and isinstance(posterior, families.Gamma):
        return NegativeBinomial(a, first[0] / b) if first and first[1] is ZERO else None
    if isinstance(law, families.Binomial) and isinstance(posterior, families.Beta):
        return (
            BetaBinomial(args[0], a, b)
            if args[1] is parent and parent not in args[0].free
            else None
        )
    return None


def with_contrast(joint: Joint) -> Joint | None:
    """Names the one linear combination of normal latents that the operand reads, as their child."""
    read = joint.random_in(joint.operand)
    laws = [joint.latents[symbol].law for symbol in read]
    if len(read) < 2 or any(law and not families.Normal.op.match(law) for law in laws):
        return None

    def one_sided(node: Expr) -> Expr | None:
        if (
            isinstance(node, Call)
            and node.op in (less, at_most)
            and all(map(joint.random_in, node.args))
        ):
            return node.op(node.args[0] - node.args[1], 0)
        return None if joint.random_in(node) else node

    operand = rewrite(joint.operand, one_sided)
    for node in walk(operand, lambda n: n.free.issuperset(read) and not isinstance(n, Lambda)):
        lines = [linear_parts(node, symbol) for symbol in read] if isinstance(node, Add) else [None]
        if node is not operand and all(line and not joint.random_in(line[0]) for line in lines):
            contrast = fresh(Symbol("contrast"))
            named = replace_nodes(operand, {node: contrast})
            if not joint.random_in(named):
                latent = Latent(families.Masses(array(node), array(1)).node, Domain())
                return replace(joint, latents={**joint.latents, contrast: latent}, operand=named)
    return None
