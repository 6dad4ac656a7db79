"""The compiler for BDL, a small language for statistical decisions.

Start with `load` or `loads`, which give a `Spec`.
"""

__version__ = "0.1.0"
__all__ = ["Answer", "Diagnostic", "Results", "Spec", "SpecError", "load", "loads"]

# Importing the package loads nothing else, not even `typing`: every command pays for this file.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from dslc.api import Spec, load, loads
    from dslc.diagnostics import Diagnostic, SpecError
    from dslc.query.results import Answer, Results
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'dslc' has no attribute {name!r}")
        from dslc import api

        return getattr(api, name)

    def __dir__():
        return [*__all__, "__version__"]
