import math
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dslc.cli.rounding import error_bound, rounded


@pytest.mark.parametrize(
    ("value", "error", "shown"),
    [
        (869.445497032, 1e-12, "869.44550"),
        (0.1 + 0.2, 1e-16, "0.3"),
        (1800.0, 1e-13, "1800"),
        (1 - 1e-12, 1e-16, "1.0000000"),
        (0.5, 2e-3, "0.500"),
        (0.123456, 2e-3, "0.123"),
        (123456.0, 300.0, "1.235e5"),
        (1e-20, 1e-16, "0"),
        (-1e-20, 1e-16, "0"),
        (-0.0, 0.0, "0"),
        (1.234567891e-300, 1e-312, "1.2345679e-300"),
        (123456789012.0, 0.0, "123456789012"),
        (123456789012.3, 1e-4, "123456789012"),
        (10**20 + 1, 0.0, "100000000000000000001"),
        (-math.inf, 0.0, "-inf"),
        (2.0, math.inf, "2"),
    ],
)
def test_digits(value, error, shown):
    assert rounded(value, error, 1e-8) == shown


def test_a_tighter_tolerance_shows_more_digits():
    assert rounded(1 / 3, 1e-16, 1e-12) == "0." + "3" * 12


@settings(derandomize=True, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False), st.floats(0, 1e300))
def test_rounding_moves_a_value_little_more_than_its_error(value, error):
    moved = abs(Decimal(rounded(value, error, 1e-8)) - Decimal(value))
    assert moved <= max(Decimal(error), abs(Decimal(value)) * Decimal("5e-8"))


@settings(derandomize=True, deadline=None)
@given(st.floats(1e-300, 1e300))
def test_a_rounded_error_is_still_a_bound(error):
    assert error <= float(error_bound(error)) <= 2 * error
