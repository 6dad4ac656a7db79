"""Criteria: each turns a decision problem into a solved rule."""
