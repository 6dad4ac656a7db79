"""Random one-parameter decision problems, each with a brute-force solution in SciPy."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

NODES, WEIGHTS = np.polynomial.legendre.leggauss(30)


def number(rng, low, high):
    return round(rng.uniform(low, high), 2)


@dataclass
class Prior:
    space: str
    text: str
    law: object
    kinks: tuple = ()


def draw_prior(rng, kind):
    a, b = number(rng, 2, 6), number(rng, 2, 6)
    if rng.random() < 0.2:
        values = sorted({number(rng, 0.1, 0.9) for _ in range(rng.randint(2, 4))} | {0.95})
        counts = [rng.randint(1, 9) for _ in values]
        masses = ", ".join(f"{v}: {c} / {sum(counts)}" for v, c in zip(values, counts, strict=True))
        space = "{" + ", ".join(map(str, values)) + "}"
        return Prior(space, "{" + masses + "}", (np.array(values), np.array(counts) / sum(counts)))
    mode = number(rng, 0.2, 0.8)
    return rng.choice(
        {
            "share": [
                Prior("[0, 1]", f"Beta({round(a)}, {round(b)})", stats.beta(round(a), round(b))),
                Prior("[0, 1]", f"Triangular(0, {mode}, 1)", stats.triang(mode), (mode,)),
                Prior("[0.1, 0.9]", "Uniform(0.1, 0.9)", stats.uniform(0.1, 0.8)),
                Prior(
                    "[0, 1]",
                    f"Normal({mode}, 0.25) truncated",
                    stats.truncnorm(-4 * mode, 4 - 4 * mode, mode, 0.25),
                ),
            ],
            "positive": [
                Prior("(0, inf)", f"Gamma({a + 2}, rate = {b})", stats.gamma(a + 2, scale=1 / b)),
                Prior(
                    "(0, inf)", f"LogNormal({mode}, 0.4)", stats.lognorm(0.4, scale=np.exp(mode))
                ),
                Prior(
                    "(0, inf)", f"Weibull({a + 1}, {b / 2})", stats.weibull_min(a + 1, scale=b / 2)
                ),
            ],
            "real": [
                Prior("real", f"Normal({mode}, {a / 4})", stats.norm(mode, a / 4)),
                Prior("real", f"Laplace({mode}, {a / 8})", stats.laplace(mode, a / 8), (mode,)),
                Prior("real", f"Logistic({mode}, {a / 8})", stats.logistic(mode, a / 8)),
            ],
        }[kind]
    )


LIKELIHOODS = [
    ("share", "Binomial(12, theta)", lambda t: stats.binom(12, t)),
    ("share", "Bernoulli(theta)", lambda t: stats.bernoulli(t)),
    ("share", "Binomial(6, 0.1 + 0.8 * theta)", lambda t: stats.binom(6, 0.1 + 0.8 * t)),
    ("positive", "Poisson(2 * theta)", lambda t: stats.poisson(2 * t)),
    ("positive", "Exponential(rate = theta)", lambda t: stats.expon(scale=1 / t)),
    ("positive", "Normal(0, theta)", lambda t: stats.norm(0, t)),
    ("real", "Normal(theta, 1.5)", lambda t: stats.norm(t, 1.5)),
    ("real", "Logistic(theta, 1)", lambda t: stats.logistic(t, 1)),
    ("real", "Binomial(8, logistic(theta))", lambda t: stats.binom(8, special.expit(t))),
]


@dataclass
class Loss:
    text: str
    of: Callable  # (action, theta)
    actions: tuple = ()  # none for the real line
    kinks: tuple = ()
    slope: Callable | None = None


def draw_loss(rng):
    a, b, c = number(rng, 0.5, 4), number(rng, 0.5, 4), number(rng, 0.3, 0.7) + 0.005
    choose = "action d in {{{}}}\nloss = match d {{ {} }}".format
    estimate = "action d in real\nloss = {}".format
    return rng.choice(
        [
            Loss(
                choose("low, high", f"low: {a} * (theta > {c}), high: {b} * (theta <= {c})"),
                lambda d, t: a * (t > c) if d == "low" else b * (t <= c),
                ("low", "high"),
                (c,),
            ),
            Loss(
                choose(
                    "low, wait, high",
                    f"low: {a} * theta, wait: {c} * {a}, high: {b} * (1.5 - theta)",
                ),
                lambda d, t: {"low": a * t, "wait": c * a + 0 * t, "high": b * (1.5 - t)}[d],
                ("low", "wait", "high"),
            ),
            Loss(
                "action d in 0..12\nloss = abs(d - 4 * theta) + 0.01 * d",
                lambda d, t: abs(d - 4 * t) + 0.01 * d,
                tuple(range(13)),
                tuple(k / 4 for k in range(13)),
            ),
            Loss(
                estimate("d^2 - 2 * d * theta + theta^2"),
                lambda d, t: (d - t) ** 2,
                slope=lambda d, t: d - t,
            ),
            Loss(
                estimate("(1 + theta^2) * (theta - d)^2"),
                lambda d, t: (1 + t**2) * (d - t) ** 2,
                slope=lambda d, t: (1 + t**2) * (d - t),
            ),
            Loss(
                estimate(f"max({a} * (theta - d), {b} * (d - theta))"),
                lambda d, t: np.maximum(a * (t - d), b * (d - t)),
                slope=lambda d, t: np.where(d >= t, b, -a),
            ),
            Loss(
                estimate(f"exp({c} * (d - theta)) - {c} * (d - theta) - 1"),
                lambda d, t: np.exp(c * (d - t)) - c * (d - t) - 1,
                slope=lambda d, t: np.expm1(c * (d - t)),
            ),
            Loss(
                estimate("abs(d - theta)^3"),
                lambda d, t: abs(d - t) ** 3,
                slope=lambda d, t: (d - t) * abs(d - t),
            ),
        ]
    )


class Problem:
    def __init__(self, rng):
        kind, likelihood, self.law = rng.choice(LIKELIHOODS)
        self.prior, self.loss, self.size = (
            draw_prior(rng, kind),
            draw_loss(rng),
            rng.choice([0, 0, 3]),
        )
        self.is_discrete = hasattr(self.law(0.5).dist, "pmf")
        self.text = (
            f"parameter theta in {self.prior.space}\nprior theta ~ {self.prior.text}\n"
            f"likelihood x{'[3]' if self.size else ''} ~ {likelihood}\n"
            f"{self.loss.text}\nrule best = bayes\nexport centre = E(theta)\n"
        )

    def draw_data(self, rng):
        levels = [rng.uniform(0.03, 0.97) for _ in range(self.size or 1)]
        values = self.law(rng.uniform(0.3, 0.9)).ppf(levels)
        data = [int(v) if self.is_discrete else round(float(v), 3) + 0.001 for v in values]
        return data if self.size else data[0]

    def posterior(self, x, kinks=()):
        """Nodes and their normalized masses, on a fine grid that is cut at every kink."""
        law = self.prior.law
        if isinstance(law, tuple):
            nodes, masses = law
        else:
            low, high = np.clip(np.clip([law.ppf(1e-30), law.isf(1e-30)], *law.support()), -70, 70)
            near = np.clip(law.ppf(np.linspace(0, 1, 41)[1:-1]), low, high)
            inside = [k for k in (*kinks, *self.prior.kinks, *self.loss.kinks) if low < k < high]
            cuts = np.unique([*np.linspace(low, high, 60), *near, *inside])
            half = np.diff(cuts)[:, None] / 2
            nodes = (cuts[:-1, None] + half * (1 + NODES)).ravel()
            masses = (half * WEIGHTS).ravel() * law.pdf(nodes)
        given = self.law(nodes)
        for value in np.atleast_1d(x):
            masses = masses * (given.pmf(value) if self.is_discrete else given.pdf(value))
        return nodes, masses / masses.sum(), masses.sum()

    def mean(self, x, f, kinks=()):
        nodes, masses, _ = self.posterior(x, kinks)
        return float(masses @ f(nodes))

    def risk(self, x, action):
        return self.mean(
            x, lambda t: self.loss.of(action, t), () if self.loss.actions else (action,)
        )

    def best(self, x):
        if self.loss.actions:
            return min(self.loss.actions, key=lambda action: self.risk(x, action))
        return optimize.brentq(
            lambda d: self.mean(x, lambda t: self.loss.slope(d, t), (d,)), -20, 20, xtol=1e-13
        )

    def all_data(self):
        """Every sample, where there are few."""
        top = self.law(0.5).support()[1]
        if not self.is_discrete or (top + 1) ** (self.size or 1) > 20:
            return None
        samples = itertools.product(range(int(top) + 1), repeat=self.size or 1)
        return [list(sample) if self.size else sample[0] for sample in samples]
