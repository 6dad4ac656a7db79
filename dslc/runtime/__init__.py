"""Numerical kernels: real modules whose definitions are pasted into compiled files."""
