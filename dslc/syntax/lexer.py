"""Text to tokens. It never fails: what BDL lacks becomes a `FOREIGN` token, explained later."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from dslc.syntax.automaton import END

# The kind of a reserved word or a sign is its own text.
NAME, NUMBER, STRING, ROW_END = "<name>", "<number>", "<string>", "<row_end>"
COMMENT, RULE_LINE, TRAILING_COMMA = "<comment>", "<rule_line>", "<trailing_comma>"
FOREIGN = "<foreign>"

TRIVIA = frozenset({COMMENT, RULE_LINE, TRAILING_COMMA})
OPENERS = frozenset("([{")
CLOSERS = frozenset(")]}")
COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">="})
OPERAND_ENDS = CLOSERS | {NAME, NUMBER, STRING, "true", "false"}
RESERVED = frozenset({
    "and", "each", "else", "false", "for", "given", "if", "in", "match", "not", "or", "then",
    "true", "where",
})  # fmt: skip
STATEMENT_KEYWORDS = (
    "const", "type", "input", "parameter", "prior", "likelihood", "observe", "outcome", "let",
    "action", "loss", "utility", "rule", "export", "query", "assert",
)  # fmt: skip

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_TOKEN = re.compile(
    rf"""\s*(?:
      (?P<name>[A-Za-z_][A-Za-z0-9_]*)
    | (?P<foreign>{_DIGITS}\.(?![.0-9]) | //[^\n]* | /\*(?s:.*?)(?:\*/|\Z) | \.\.\.
        | \*\* | && | \|\| | [=!]==
        | =[<>] | <> | [~:]= | -> | [“”„][^“”"\n]*[“”"]? | ['‘’][^'‘’\n]*['‘’]?)
    | (?P<number>(?:{_DIGITS}(?:\.{_DIGITS})?|\.{_DIGITS})(?:[eE][-+]?[0-9]+)?)
    | (?P<sign>[=!<>]= | \.\. | [-+*/^<>=~,:()\[\]{{}}])
    | (?P<comment>\#[^\n]*)
    | (?P<bar>\|)
    | (?P<string>"[^"\n]*")
    | (?P<other>"[^\n]*|\S)
    | (?P<end>\Z)
    )""",
    re.VERBOSE,
)
_RULE_LINE = re.compile(r"(?:\|[ \t]*:?-+:?[ \t]*)+\|(?=[^\S\n]*(?:#|$))", re.MULTILINE)
_ROW_END = re.compile(r"[^\S\n]*(?:optional[^\S\n]*)?(?:#|$)", re.MULTILINE)
_KINDS = {"number": NUMBER, "string": STRING, "comment": COMMENT, "end": END}


@dataclass(slots=True, eq=False)
class Token:
    kind: str
    text: str  # normalized, for a name
    start: int
    end: int
    starts_line: bool


def tokenize(text: str) -> Iterator[Token]:
    """Every token, trivia included. The last is `END`.

    A comma becomes a `TRAILING_COMMA` only once the bracket after it has been read.
    """
    position = int(text.startswith("\ufeff"))
    comma = None  # the last token that counts, if it is a comma after an operand
    kind = last_kind = ""
    while kind != END:
        match = _TOKEN.match(text, position)
        assert match and match.lastgroup  # the pattern has a case for every character
        group = match.lastgroup
        start, end = match.span(group)
        word = match[group]
        starts_line = kind in ("", RULE_LINE) or text.find("\n", position, start) >= 0
        if group == "sign":
            kind = word
        elif group == "name" or (group == "other" and word.isidentifier()):
            if not text[start : end + 1].isascii():
                while end < len(text) and f"_{text[end]}".isidentifier():
                    end += 1
                word = unicodedata.normalize("NFKC", text[start:end])
            kind = word if word in RESERVED else NAME
        elif group == "bar":
            kind = word
            if starts_line and (line := _RULE_LINE.match(text, start)):
                kind, word, end = RULE_LINE, line[0], line.end()
        else:
            kind = _KINDS.get(group, FOREIGN)
        token = Token(kind, word, start, end, starts_line)
        yield token
        if kind == "|" and _ROW_END.match(text, end):
            yield Token(ROW_END, "", end, end, False)
        if kind != COMMENT:
            if comma and kind in CLOSERS:
                comma.kind = TRAILING_COMMA
            comma = token if kind == "," and last_kind in OPERAND_ENDS else None
            last_kind = kind
        position = end
