"""Tables, constants and arithmetic that both backends use. Standard library, Python 3.9."""
