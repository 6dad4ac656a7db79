"""The diagnosis rule, tuned by hand: a table of all 1,024 results. It checks no argument."""

import numpy as np

ACTIONS = ["wait", "treat", "admit"]

PRIOR = [0.55, 0.25, 0.15, 0.05]
HIT = np.array(
    [[0.1 + 0.08 * ((3 * t + 5 * s + t * s) % 11) for s in range(4)] for t in range(10)]
)  # P(test t is positive | state s)
LOSS = np.array([[0, 20, 50, 200], [10, 2, 30, 120], [40, 30, 10, 15]])  # by action and state

BITS = 1 << np.arange(10)
PATTERNS = np.arange(1024)[:, None] & BITS > 0
BY_NUMBER = (PRIOR * np.where(PATTERNS[..., None], HIT, 1 - HIT).prod(1) @ LOSS.T).argmin(1)
BY_RESULTS = dict(zip(map(tuple, PATTERNS.astype(int).tolist()), BY_NUMBER.tolist(), strict=True))


def draw(rng):
    return ([rng.randint(0, 1) for _ in range(10)],)


def on_case(results):
    return BY_RESULTS[tuple(results)]


def on_columns(results):
    return BY_NUMBER[np.dot(results, BITS)]
