import ast

import pytest

from tests.diagnostics.snapshots import HERE, PAGE, all_cases, message_of, page

CASES = all_cases()
SOURCE = HERE.parents[1] / "dslc"
# Every code of these packages needs a snapshot.
PACKAGES = ["syntax", "tables", "check"]
# The calls whose first argument is a code.
REPORTERS = {"Diagnostic", "SolveError", "Membership", "error", "_error", "_fail", "_warning"}
REPORTERS |= {"require"}
# It guards against a fault in the formatter itself, so no spec is known to bring it about.
WITHOUT_EXAMPLE = {"cannot-format"}
WITHOUT_EXAMPLE |= {"missing-extra"}  # it depends on what is installed


def codes_in(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        match node:
            case ast.Call(
                func=ast.Name(id=name) | ast.Attribute(attr=name),
                args=[ast.Constant(value=str(code)), *_],
            ) if name in REPORTERS:
                yield code


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join([case.stage, *case.codes[:1]]))
def test_a_mistake_gets_its_message(case):
    assert case.codes, case.source
    assert message_of(case) == case.message


@pytest.mark.parametrize("package", PACKAGES)
def test_every_code_has_a_snapshot(package):
    in_source = {code for path in (SOURCE / package).rglob("*.py") for code in codes_in(path)}
    assert len(in_source) > 10
    assert in_source - WITHOUT_EXAMPLE - {code for case in CASES for code in case.codes} == set()


def test_the_page_is_current():
    assert PAGE.read_text("utf-8") == page(), "run `python -m tests.diagnostics.snapshots`"
