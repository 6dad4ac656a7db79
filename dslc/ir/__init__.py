"""The expression graph, and the algebra on it."""
