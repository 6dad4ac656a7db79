"""The reference pages say what the source declares."""

import re
from pathlib import Path

from dslc import limits
from dslc.distributions import FAMILIES

DOCS = Path(__file__).parents[1] / "docs"
# Families that have a syntax of their own instead of a name.
UNNAMED = {"Masses": "{sick:", "Choice": "if c then", "Truncated": "DIST truncated"}


def test_the_limits_are_the_stated_ones():
    page = (DOCS / "language.md").read_text("utf-8")
    rows = re.findall(r"\| ([\d,e]+) \| `(\w+)` \|", page)
    stated = {name: float(value.replace(",", "")) for value, name in rows}
    assert stated == {k: v for k, v in vars(limits).items() if k.startswith("MAX_")}


def written(name, spelling):
    arguments = ", ".join(each.name + " =" * each.named for each in spelling.arguments)
    return f"{name}({arguments})" if arguments else name


def test_the_distributions_are_the_declared_ones():
    page = (DOCS / "distributions.md").read_text("utf-8")
    listed = {}
    for spelling in re.findall(r"^\| `(.*?)` \|", page, re.MULTILINE):
        unnamed = (name for name, start in UNNAMED.items() if spelling.startswith(start))
        listed.setdefault(next(unnamed, spelling.partition("(")[0]), []).append(spelling)
    assert listed.keys() == FAMILIES.keys()
    for name, family in FAMILIES.items():
        if family.spellings:
            assert listed[name] == [written(name, each) for each in family.spellings]
