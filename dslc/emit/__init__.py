"""From the expression graph to Python source: run at once, or written as a module."""
