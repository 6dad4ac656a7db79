"""The checked problem: immutable, and free of syntax."""
