"""The lot rule, tuned by hand. It checks no argument."""

import numpy as np

ACTIONS = ["reject", "accept"]


def draw(rng):
    n = rng.randint(1, 1000)
    return n, round(n * rng.uniform(0.02, 0.35))


def on_case(n, x):
    return 6 * x <= n + 4


def on_columns(n, x):
    return 6 * np.asarray(x) <= np.asarray(n) + 4
