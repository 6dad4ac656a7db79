"""Weighted draws from a posterior, or the reason why they cannot be trusted."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from scipy.special import logsumexp, softmax

from dslc.diagnostics import SolveError
from dslc.emit.replicates import Floats, effective_size, tail_index, unreliable
from dslc.infer.sampling.batch import Batch
from dslc.infer.sampling.coordinates import Target
from dslc.infer.sampling.modes import MAX_MODES, Mode, falls_away, find_modes
from dslc.infer.sampling.points import replicated, sobol
from dslc.infer.sampling.proposal import EXTRA_COORDINATES, Proposal, Student
from dslc.ir.stored import REPLICATES
from dslc.limits import MAX_SAMPLED_PARAMETERS, MAX_WORK

FEWEST_DRAWS = 2**14
_PILOT_DRAWS = 2**12
_CHEAP_WORK = 5_000
_ROUNDS = 12
_MAX_SPLITS = 5
_NEGLIGIBLE = 25.0  # in log mass
_FREEDOMS = (4.0, 10.0, 100.0)
_BENT_FREEDOM = 6.0  # a bent posterior has arms that the pilot draws have not reached
_GOOD_EFFICIENCY = 0.75
_LEAST_EFFICIENCY = 0.05
_HEAVIEST_TAIL = 0.6
_LOSSES_TRACED, _NEGLIGIBLE_LOSS = 8, 1e-4
_SEARCH_WORK = 2e8


class Posterior:
    """Raises SolveError if it cannot be sampled."""

    def __init__(self, target: Target) -> None:
        self.size = len(target.coordinates)
        if self.size > MAX_SAMPLED_PARAMETERS:
            limit = f"the limit is {MAX_SAMPLED_PARAMETERS}"
            raise unreliable(f"the data bear on {self.size} unknowns that do not reduce; {limit}")
        self._density = Batch(target.log_density, target.coordinates)
        self._allowed = Batch(target.allowed, target.coordinates)
        self.work = self._density.work + 20 * self.size
        if self.work * FEWEST_DRAWS > MAX_WORK:
            raise unreliable("the likelihood takes too long to evaluate at enough draws")
        self._points = np.empty((self.size, REPLICATES, 0))
        self._logs = np.empty((REPLICATES, 0))
        with np.errstate(all="ignore"):
            try:
                self._proposal = self._adapted(self._modes(target))
            except np.linalg.LinAlgError:
                raise unreliable("the posterior has no peak of finite width") from None
        self.efficiency = effective_size(self.draws(FEWEST_DRAWS)[1]) / FEWEST_DRAWS

    @np.errstate(all="ignore")
    def draws(self, count: int) -> tuple[Floats, Floats]:
        """Points in columns, and weights that sum to 1."""
        each, done = count // REPLICATES, self._logs.shape[1]
        if each > done:
            uniforms = replicated(self.size + EXTRA_COORDINATES, count, stream=1)
            uniforms = uniforms.reshape(len(uniforms), REPLICATES, each)[:, :, done:]
            points, logs = self._weighed(self._proposal, uniforms.reshape(len(uniforms), -1))
            self._check_losses(points, logs)
            self._points = np.dstack([self._points, points.reshape(self.size, REPLICATES, -1)])
            self._logs = np.hstack([self._logs, logs.reshape(REPLICATES, -1)])
        weights = _normalized(self._logs[:, :each].ravel())
        _diagnose(weights)
        return self._points[:, :, :each].reshape(self.size, -1), weights

    def _log_density(self, points: Floats) -> Floats:
        """A search keeps away from where floats give out."""
        logs = self._density(points)
        return np.where(logs < np.inf, logs, -np.inf)

    def _weighed(self, proposal: Proposal, uniforms: Floats) -> tuple[Floats, Floats]:
        points = proposal.draw(uniforms)
        logs = self._density(points) - proposal.log_density(points)
        return points, np.where(self._allowed(points) == 1, logs, -np.inf)

    def _check_losses(self, points: Floats, logs: Floats) -> None:
        """Draws where floats give out get no weight, which is right only if the mass ends first."""
        lost, kept = ~(logs < np.inf), np.isfinite(logs)
        if not (lost.any() and kept.any()):
            return
        centre = np.median(points[:, kept], axis=1)[:, None]
        edges = []
        for point in points[:, lost].T[:_LOSSES_TRACED]:
            path = centre + (point[:, None] - centre) * 0.9 ** np.arange(100)
            along = self._density(path) - self._proposal.log_density(path)
            edges.append(next(iter(along[along < np.inf]), -np.inf))
        missing = logsumexp(edges) + np.log(lost.sum() / len(edges)) - logsumexp(logs[kept])
        if missing > np.log(_NEGLIGIBLE_LOSS):
            raise unreliable("the posterior has mass where its density is beyond floats")

    def _modes(self, target: Target) -> list[Mode]:
        found = find_modes(self._log_density, self.size, min(_SEARCH_WORK / self.work, 1e5))
        modes = [mode for mode in found if mode.log_mass > found[0].log_mass - _NEGLIGIBLE]
        if not modes:
            raise unreliable("no parameter values were found under which the data are possible")
        if target.may_be_improper and not (
            modes[0].settled and all(falls_away(self._log_density, mode) for mode in modes)
        ):
            message = "the posterior does not fall away in every direction, so it seems improper"
            raise SolveError("improper-posterior", message, "use proper priors")
        settled = [mode for mode in modes if mode.settled]
        if len(found) > MAX_MODES and len(settled) > 1:
            raise unreliable("the posterior has so many peaks that some may have been missed")
        if any(mode.height > modes[0].height + 1 for mode in modes if not mode.settled) and settled:
            raise unreliable("the posterior rises along a ridge whose peak was not found")
        return settled or modes[:1]

    def _pilot_size(self, turn: int) -> int:
        """A costly likelihood has many data, so the first guess is likely to be good."""
        if self.work < _CHEAP_WORK:
            return _PILOT_DRAWS * (4 if turn >= _ROUNDS // 2 else 1)
        return _PILOT_DRAWS if turn else _PILOT_DRAWS // 4

    def _adapted(self, modes: list[Mode]) -> Proposal:
        shares = np.maximum(softmax([mode.log_mass for mode in modes]), 0.02)
        parts = zip(shares, modes, strict=True)
        proposal = Proposal([Student(share, m.place, m.root, 100.0) for share, m in parts])
        tried: list[tuple[float, Proposal]] = []
        for turn in range(_ROUNDS):
            count = self._pilot_size(turn)
            uniforms = sobol(self.size + EXTRA_COORDINATES, count, 2, turn)
            points, logs = self._weighed(proposal, uniforms)
            efficiency = effective_size(_normalized(logs)) / count
            if efficiency > _GOOD_EFFICIENCY and len(proposal.parts) == len(modes):
                return proposal
            tried.append((efficiency, proposal))
            enough = efficiency * count > 10 * self.size
            if turn >= 2 and enough and len(proposal.parts) < len(modes) + _MAX_SPLITS:
                proposal = proposal.split()
            freedoms = _FREEDOMS if len(proposal.parts) == len(modes) else (_BENT_FREEDOM,)
            proposal = proposal.refitted(points, _tempered(logs, 5 * self.size), freedoms)
        # An early proposal can look good by not reaching what it misses.
        return max(tried[_ROUNDS // 2 :], key=lambda pair: pair[0])[1]


def _normalized(logs: Floats) -> Floats:
    logs = np.where(logs < np.inf, logs, -np.inf)
    if logs.max() == -np.inf:
        raise unreliable("no draw meets what is given, which is impossible or very unlikely")
    return np.asarray(softmax(logs))


def _tempered(logs: Floats, wanted: int) -> Floats:
    """Weights that are flattened until enough points count."""
    for power in 0.7 ** np.arange(40):
        weights = _normalized(power * logs)
        if effective_size(weights) >= wanted:
            break
    return weights


def _diagnose(weights: Floats) -> None:
    size, k = effective_size(weights), tail_index(weights)
    if size < _LEAST_EFFICIENCY * len(weights) or k > _HEAVIEST_TAIL:
        raise unreliable(
            f"{len(weights):,} weighted draws are worth {size:,.0f}, with Pareto k = {k:.2f}"
        )


@lru_cache(maxsize=8)
def posterior_of(target: Target) -> Posterior | SolveError:
    """Every query and rule on the same evidence shares one sample, or one refusal."""
    try:
        return Posterior(target)
    except SolveError as refusal:
        return refusal
