"""What the searches for roots and minima share between the backends."""

from __future__ import annotations

from typing import Any

LARGEST = 1.7976931348623157e308

# Where `minimize` looks first: in units of the scale on both sides of the guess and inside each
# finite end, and at even steps over a finite range.
NEAR_OFFSETS = [i / 2 for i in range(9)] + [6.0, 8.0, 12.0, 16.0, 24.0]
GRID_OFFSETS = NEAR_OFFSETS + [2.0**e for e in (5, 6, 8, 12, 20, 32, 64, 128, 256)]
GRID_MARGINS = [2.0**-16, 2.0**-8, 2.0**-4]
GRID_CELLS = 32
SHORT_SEARCH = 256  # so many integers are all tried
DESCENT_STEPS = 400
ROUNDING_TIE = 1e-15  # values so close, relatively, are the same
VALUE_NOISE = 1e-13  # values so close may be in the wrong order


def is_nearly_quadratic(xi: Any, phi: Any) -> Any:
    """Chandrupatla's test that inverse quadratic interpolation through three points is monotone."""
    return (phi * phi < xi) & ((1 - phi) * (1 - phi) < 1 - xi)


def inverse_quadratic(x1: Any, x2: Any, x3: Any, g1: Any, g2: Any, g3: Any) -> Any:
    """Where the inverse parabola through three points is 0, as a correction to the first."""
    second = g1 / (g2 - g1) * (g3 / (g2 - g3))
    third = g1 / (g3 - g1) * (g2 / (g3 - g2))
    return x1 + second * (x2 - x1) + third * (x3 - x1)
