"""Turns an expectation in a joint distribution into a numeric program."""
