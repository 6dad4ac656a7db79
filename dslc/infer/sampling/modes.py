"""Finds the peaks of a log density and their shapes, and tests whether its mass is finite."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from dslc.emit.replicates import Floats
from dslc.infer.sampling.points import sobol

LogDensity = Callable[[Floats], Floats]  # of points in columns; never NaN

MAX_MODES = 32
_FEWEST_SEARCHES, _SCATTERED = 2, 32
_STEP = 0.25  # of differences, in standard deviations
_MAX_STEPS = 60
_STRIDES = 2.0 ** np.arange(-20, 8)
_SPREADS = (3.0, 1.0, 10.0, 100.0)  # of the starting points


class Mode(NamedTuple):
    place: Floats
    root: Floats  # times its transpose, the covariance of the normal that fits there
    height: float
    settled: bool = False

    @property
    def log_mass(self) -> float:
        return self.height + float(np.linalg.slogdet(self.root)[1])

    def distance(self, point: Floats) -> float:
        return float(np.linalg.norm(np.linalg.lstsq(self.root, point - self.place)[0]))


def find_modes(density: LogDensity, dimensions: int, budget: float) -> list[Mode]:
    """The heaviest first. Past `budget` evaluations, only the first few searches are made."""
    found: list[Mode] = []

    def counted(points: Floats) -> Floats:
        nonlocal budget
        budget -= points.shape[1]
        return density(points)

    for turn, start in enumerate(_starts(counted, dimensions, found)):
        if mode := _climb(counted, start, found):
            found.append(mode)
        peaks = sum(mode.settled for mode in found)
        if len(found) > MAX_MODES or (budget < 0 and turn >= _FEWEST_SEARCHES + 2 * peaks):
            break
    found.sort(key=lambda mode: (not mode.settled, -mode.log_mass))
    return found


def _starts(density: LogDensity, dimensions: int, found: list[Mode]) -> Iterator[Floats]:
    """The origin; then scattered points, in turn with images of the peaks `found` so far."""
    yield np.zeros(dimensions)
    scatter = ndtri(sobol(dimensions, 16 * _SCATTERED, 0))
    images = _images(found)
    for turn, group in enumerate(np.split(scatter, _SCATTERED, axis=1)):
        starts = _SPREADS[turn % len(_SPREADS)] * group
        yield starts[:, density(starts).argmax() if turn % 3 < 2 else 0]
        yield from islice(images, 1)
    yield from images
    yield from _images(found)


def _images(modes: list[Mode]) -> Iterator[Floats]:
    """Symmetric models repeat a peak with signs flipped or coordinates swapped."""
    for mode in (mode for mode in modes if mode.settled):
        size = len(mode.place)
        yield -mode.place
        yield from mode.place * (1 - 2 * np.eye(size))
        for pair in map(list, combinations(range(size), 2)):
            swapped = mode.place.copy()
            swapped[pair] = swapped[pair[::-1]]
            yield swapped


def _climb(density: LogDensity, place: Floats, known: list[Mode]) -> Mode | None:
    """Newton's method, in axes that it rescales as it goes. None if it finds nothing new."""
    root, height = np.eye(len(place)), float(density(place[:, None])[0])
    if not np.isfinite(height):
        return None
    for _ in range(_MAX_STEPS):
        if any(mode.settled and mode.distance(place) < 1 for mode in known):
            return None
        slope, curvature = _differences(density, place, root, height)
        if not np.isfinite(curvature).all():
            root = root / 8
            continue
        bends, axes = np.linalg.eigh(curvature)
        stretch = axes / np.sqrt(np.clip(np.abs(bends), 1e-2, 1e4))
        direction = root @ stretch @ stretch.T @ slope
        root = root @ stretch
        trials = place[:, None] + direction[:, None] * _STRIDES
        heights = density(trials)
        gain = heights.max() - height
        if gain > 0:
            place, height = trials[:, heights.argmax()], float(heights.max())
        if gain < 0.01 and np.all((np.abs(bends) > 0.3) & (np.abs(bends) < 3)):
            if bends.min() > 0:
                return Mode(place, root, height, settled=True)
            place = place + root[:, 0]  # off the saddle
            height = float(density(place[:, None])[0])
    return Mode(place, root, height)


def _differences(
    density: LogDensity, place: Floats, root: Floats, height: float
) -> tuple[Floats, Floats]:
    """The gradient, and minus the Hessian, along the columns of `root`."""
    size = len(place)
    first, second = np.triu_indices(size, 1)
    moves = _STEP * np.hstack([root, root[:, first] + root[:, second]])
    ahead, behind = np.split(density(place[:, None] + np.hstack([moves, -moves])), 2)
    bends = (2 * height - ahead - behind) / _STEP**2
    curvature = np.diag(bends[:size])
    mixed = (bends[size:] - bends[first] - bends[second]) / 2
    curvature[first, second] = curvature[second, first] = mixed
    return (ahead - behind)[:size] / (2 * _STEP), curvature


def falls_away(density: LogDensity, mode: Mode) -> bool:
    """Whether the density ends up falling faster than 1 / distance, along each telling line."""
    principal, lengths, _ = np.linalg.svd(mode.root)
    own = np.diag(np.linalg.norm(mode.root, axis=1))
    outward = mode.place[:, None] / max(mode.distance(0 * mode.place), 1)
    lines = np.hstack([own, principal * lengths, *[outward] * bool(outward.any())])
    distances = 2.0 ** np.arange(1, 17)
    for line in np.hstack([lines, -lines]).T:
        heights = density(mode.place[:, None] + line[:, None] * distances)
        seen = heights[np.isfinite(heights)]
        if len(seen) > 1 and seen[-2] - seen[-1] < 1.2 * np.log(2):
            return False
    return True
