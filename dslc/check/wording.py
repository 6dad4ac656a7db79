"""Pieces of messages."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from dslc.diagnostics import Span

_LONGEST_QUOTE = 40
_LONGEST_LIST = 8
_MOST_CANDIDATES = 2_000  # each error compares its name with all of them


def quote(span: Span) -> str:
    text = " ".join(span.text[: 4 * _LONGEST_QUOTE].split())
    return f"`{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + '...'}`"


def listing(names: Iterable[str], last: str = "and") -> str:
    quoted = [f"`{name}`" for name in names]
    if len(quoted) > _LONGEST_LIST:
        quoted[_LONGEST_LIST - 1 :] = [f"{len(quoted) - _LONGEST_LIST + 1} more"]
    return f" {last} ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def counted(number: object, noun: str) -> str:
    return f"{number} {noun}{'' if str(number) == '1' else 's'}"


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `name` most likely misspells."""
    from difflib import get_close_matches

    folded = {candidate.casefold(): candidate for candidate in islice(candidates, _MOST_CANDIDATES)}
    matches = get_close_matches(name.casefold()[:100], folded, 1, 0.7)
    # Two swapped letters are too much of a short name for `difflib`.
    matches += [swapped for swapped in _swaps(name.casefold()[:100]) if swapped in folded]
    return folded[matches[0]] if matches else None


def _swaps(word: str) -> list[str]:
    return [word[:k] + word[k + 1] + word[k] + word[k + 2 :] for k in range(len(word) - 1)]


def did_you_mean(name: str, candidates: Iterable[str], otherwise: str) -> str:
    match = nearest(name, candidates)
    return f"did you mean `{match}`?" if match else otherwise
