import ast
import re

import pytest

from dslc.ir.logic import FAILURES
from tests.diagnostics.snapshots import HERE, PAGE, all_cases, message_of, page

CASES = all_cases()
SOURCE = HERE.parents[1] / "dslc"
# The calls whose first argument is a code.
REPORTERS = {"Diagnostic", "SolveError", "Membership", "error", "_error", "_fail", "_warning"}
REPORTERS |= {"require"}
# For these and the other such calls, which argument it is.
CODE_PLACES = {"about_file": 1, "required": 2} | dict.fromkeys(REPORTERS, 0)
# It guards against a fault in the formatter itself, so no spec is known to bring it about.
WITHOUT_EXAMPLE = {"cannot-format"}
WITHOUT_EXAMPLE |= {"internal-error"}  # likewise, for a fault anywhere
WITHOUT_EXAMPLE |= {"missing-extra"}  # it depends on what is installed
WITHOUT_EXAMPLE |= {"unwritable-file"}  # it depends on who runs the tests
# These differ between machines and versions of NumPy.
ESTIMATES = re.compile(r"[\d.e-]+ ± [\d.e-]+|Pareto k = [\d.]+")


def codes_in(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        match node:
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in CODE_PLACES:
                match node.args[CODE_PLACES[name] :]:
                    case [ast.Constant(value=str(code)), *_] if " " not in code:
                        yield code


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join([case.stage, *case.codes[:1]]))
def test_a_mistake_gets_its_message(case):
    assert case.codes, case.source
    assert ESTIMATES.sub("", message_of(case)) == ESTIMATES.sub("", case.message)


def test_every_code_has_a_snapshot():
    in_source = {code for path in SOURCE.rglob("*.py") for code in codes_in(path)}
    in_source |= {*FAILURES, "assertion-failed", "assertion-undecided"}
    assert in_source > {"unfinished", "missing-file", "gap", "no-prior", "no-specs"}
    assert in_source - WITHOUT_EXAMPLE - {code for case in CASES for code in case.codes} == set()


def test_the_page_is_current():
    assert PAGE.read_text("utf-8") == page(), "run `python -m tests.diagnostics.snapshots`"
