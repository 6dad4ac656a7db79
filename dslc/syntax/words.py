"""A statement's tokens as the formatter needs them: spaced, nested, and with their comments."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from dslc.syntax.layout import Comment
from dslc.syntax.lexer import (
    CLOSERS,
    COMMENT,
    NAME,
    OPENERS,
    OPERAND_ENDS,
    ROW_END,
    TRAILING_COMMA,
    Token,
)

KEYWORD, SIGN = "<keyword>", "<sign>"


@dataclass(slots=True)
class Word:
    """A token. An opening bracket holds what is `inside` it, and its `closer`."""

    kind: str
    text: str
    space: str  # before it, when on the same line as the last word
    comments: tuple[Comment, ...]  # between the last word and this one
    inside: list[Word] = field(default_factory=list)
    closer: Word | None = None


def words(tokens: Iterable[Token], text: str) -> list[Word]:
    """Of one statement that parses."""
    levels: list[list[Word]] = [[]]
    comments: list[Comment] = []
    last = None
    for token in tokens:
        if token.kind == COMMENT:
            comments.append(Comment(token.text.rstrip(), token.starts_line or bool(comments)))
        if token.kind in (COMMENT, TRAILING_COMMA):
            continue
        word = Word(_role(token, last), text[token.start : token.end], "", ())
        word.space = _space(last, word)
        if word.kind not in (",", ROW_END):  # a comma moves in front of the comments before it
            word.comments, comments = tuple(comments), []
        if word.kind in CLOSERS:
            levels.pop()
            opener = levels[-1][-1]
            opener.closer = word
            is_match = opener.kind == "{" and len(levels[-1]) > 1 and _ends_operand(levels[-1][-2])
            word.space = opener.inside[0].space if opener.inside else ""
            if is_match:
                word.space = opener.inside[0].space = " "
        else:
            levels[-1].append(word)
            if word.kind in OPENERS:
                levels.append(word.inside)
        last = word
    return levels[0]


def flat(phrase: list[Word]) -> str:
    """On one line, without comments."""
    return "".join(word.space + word.text for word in unnested(phrase)).lstrip()


def unnested(phrase: list[Word]) -> Iterable[Word]:
    for word in phrase:
        yield word
        if word.closer:
            yield from unnested(word.inside)
            yield word.closer


def _ends_operand(word: Word) -> bool:
    return word.kind in OPERAND_ENDS or word.closer is not None


def _role(token: Token, last: Word | None) -> str:
    if token.kind == NAME and (last is None or _ends_operand(last)):
        return KEYWORD
    if token.kind in ("+", "-") and last and not _ends_operand(last):
        return SIGN
    return token.kind


def _space(last: Word | None, word: Word) -> str:
    if last is None or last.kind in OPENERS or word.kind in (",", ":", "^", ".."):
        return ""
    if last.kind == "..":
        return " " * word.text.startswith(".")  # `0...5` would not read as `0.. .5`
    if last.kind in (SIGN, "^") or (word.kind in ("(", "[") and _ends_operand(last)):
        return ""
    return " "
