"""Text to a syntax tree with spans, and back to canonical text."""

from dslc.syntax.parser import parse, parse_expression
from dslc.syntax.source import decode

__all__ = ["decode", "parse", "parse_expression"]
