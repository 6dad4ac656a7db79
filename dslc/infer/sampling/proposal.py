"""A mixture of multivariate Student distributions, and its fit to weighted points."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, logsumexp, ndtri, softmax

from dslc.emit.replicates import Floats, effective_size
from dslc.infer.sampling.batch import times

EXTRA_COORDINATES = 2  # one picks the part, one the radius
_GUARD_SHARE, _GUARD_WIDTH, _GUARD_FREEDOM = 1 / 16, 1.5, 2.0
_REFITS = 4


class Student(NamedTuple):
    share: float
    centre: Floats
    root: Floats  # times its transpose, the scale matrix
    freedom: float

    def squared_distances(self, points: Floats) -> Floats:
        whitened = times(np.linalg.inv(self.root), points - self.centre[:, None])
        return np.asarray((whitened**2).sum(axis=0))

    def log_density(self, points: Floats) -> Floats:
        """Times its share."""
        size, freedom = len(self.centre), self.freedom
        constant = math.lgamma((freedom + size) / 2) - math.lgamma(freedom / 2)
        constant -= size / 2 * math.log(freedom * math.pi) + np.linalg.slogdet(self.root)[1]
        decay = (freedom + size) / 2 * np.log1p(self.squared_distances(points) / freedom)
        return np.asarray(math.log(self.share) + constant - decay)

    def draw(self, uniforms: Floats) -> Floats:
        radii = np.sqrt(self.freedom / 2 / gammaincinv(self.freedom / 2, uniforms[0]))
        return np.asarray(self.centre[:, None] + times(self.root, ndtri(uniforms[1:])) * radii)


class Proposal:
    """Each part has a wider, heavy-tailed guard, which keeps the weights bounded far out."""

    def __init__(self, parts: Sequence[Student]) -> None:
        total = sum(part.share for part in parts)
        self.parts = [part._replace(share=part.share / total) for part in parts]
        self._all = [part._replace(share=part.share * (1 - _GUARD_SHARE)) for part in self.parts]
        self._all += [
            Student(share * _GUARD_SHARE, centre, root * _GUARD_WIDTH, _GUARD_FREEDOM)
            for share, centre, root, _ in self.parts
        ]

    def draw(self, uniforms: Floats) -> Floats:
        ends = np.cumsum([part.share for part in self._all])
        chosen = np.searchsorted(ends[:-1], uniforms[0])
        points = np.empty_like(uniforms[EXTRA_COORDINATES:])
        for k, part in enumerate(self._all):
            points[:, chosen == k] = part.draw(uniforms[1:, chosen == k])
        return points

    def log_density(self, points: Floats) -> Floats:
        return np.asarray(logsumexp([part.log_density(points) for part in self._all], axis=0))

    def refitted(self, points: Floats, weights: Floats, freedoms: Sequence[float]) -> Proposal:
        """By expectation-maximization, for the tails that fit best."""
        fits = []
        for freedom in freedoms:
            parts = [part._replace(freedom=freedom) for part in self.parts]
            for _ in range(_REFITS):
                owners = softmax([part.log_density(points) for part in parts], axis=0)
                parts = [
                    _refitted(part, before, points, weights * own)
                    for part, before, own in zip(parts, self.parts, owners, strict=True)
                ]
            fits.append(Proposal(parts))
        return max(fits, key=lambda fit: float((weights * fit.log_density(points)).sum()))

    def split(self) -> Proposal:
        """With its heaviest part in two, along its longest axis, to follow skew and bends."""
        *others, heaviest = sorted(self.parts, key=lambda part: part.share)
        axes, lengths, _ = np.linalg.svd(heaviest.root)
        halves = [
            heaviest._replace(share=heaviest.share / 2, centre=heaviest.centre + step * axes[:, 0])
            for step in (lengths[0] / 2, -lengths[0] / 2)
        ]
        return Proposal([*others, *halves])


def _refitted(part: Student, before: Student, points: Floats, weights: Floats) -> Student:
    """Few points say little, so the fit is drawn toward the one `before`."""
    size, share, count = len(part.centre), float(weights.sum()), effective_size(weights)
    least_share = 0.01  # so that no peak is forgotten
    if count < 2:
        return before._replace(share=max(share, least_share))
    pull = weights / share * (part.freedom + size) / (part.freedom + part.squared_distances(points))
    centre = (points * pull).sum(axis=1) / pull.sum()
    whitened = times(np.linalg.inv(before.root), points - centre[:, None])
    trust = count / (count + 2 * size)
    scale = trust * times(whitened * pull, whitened.T) / pull.sum() + (1 - trust) * np.eye(size)
    root = before.root @ np.linalg.cholesky(scale)
    return Student(max(share, least_share), centre, root, part.freedom)
