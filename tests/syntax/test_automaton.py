import pytest
from lark.exceptions import GrammarError

from dslc.syntax import automaton
from dslc.syntax.build import BUILDERS

load = automaton.automaton.__wrapped__


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_every_production_has_a_builder_and_no_builder_is_spare():
    used = {builder for _, _, builder in automaton.automaton().productions}
    assert used - {"", "splice"} == set(BUILDERS)


def test_a_conflict_in_the_grammar_is_refused():
    with pytest.raises(GrammarError, match="conflict"):
        automaton._build('statement: phrase\nphrase: phrase "+" phrase | "1"')


def test_the_second_run_builds_nothing(home, monkeypatch):
    first = load()
    monkeypatch.delattr(automaton, "_build")
    assert load() == first


@pytest.mark.parametrize("damage", [lambda b: b[:999], lambda b: b.replace(b":1", b":2")])
def test_a_damaged_cache_is_rebuilt(home, damage):
    productions = load().productions
    (path,) = home.glob("dslc/*")
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    assert load().productions == productions
    assert path.read_bytes() != damaged


def test_works_without_a_cache(home):
    home.write_text("a file where the folder should be")
    assert load().productions == automaton.automaton().productions
