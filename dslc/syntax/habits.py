"""Signs that BDL lacks: habits from other languages, and characters pasted from documents."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence

from dslc.diagnostics import Diagnostic, Source, Span
from dslc.syntax.lexer import FOREIGN, NAME, NUMBER, OPERAND_ENDS, Token

_OPERATORS = {
    "**": ("a power", "^"),
    "&&": ("a conjunction", "and"),
    "&": ("a conjunction", "and"),
    "||": ("a disjunction", "or"),
    "!": ("a negation", "not"),
    "===": ("equality", "=="),
    "!==": ("inequality", "!="),
    "<>": ("inequality", "!="),
    "~=": ("inequality", "!="),
    "=<": ('"at most"', "<="),
    ":=": ("a definition", "="),
    "...": ("a range", ".."),
    "@": ("a matrix product", "dot(a, b)"),
}
_PASTED = {
    "−": "-", "–": "-", "—": "-", "‐": "-", "‑": "-", "×": "*", "·": "*", "⋅": "*", "∗": "*",
    "÷": "/", "≤": "<=", "⩽": "<=", "≥": ">=", "⩾": ">=", "≠": "!=", "∼": "~", "˜": "~",
    "∈": "in", "∞": "inf", "∧": "and", "∨": "or", "¬": "not", "…": "..", "←": "=", "∣": "given",
    "√": "sqrt(...)", "∑": "sum(...)", "∏": "prod(...)", "²": "^2", "³": "^3", "、": ",",
}  # fmt: skip
_OTHERS = {
    ";": ("semicolon", "remove it: a statement ends by itself, and commas separate items"),
    "?": ("foreign-conditional", "write `if condition then a else b`"),
    "=>": ("foreign-operator", 'write `>=` for "at least", or `:` after a case of `match`'),
    "->": ("foreign-operator", "write `:` after a case of `match`, as in `accept: 0`"),
    "\\": ("line-continuation", "remove it: a statement may go on over several lines"),
    "$": ("unexpected-character", "write an amount as a plain number, and a name without `$`"),
}


def explain_foreign(source: Source, tokens: Sequence[Token], index: int) -> Diagnostic:
    """What the `FOREIGN` token at `index` was probably meant to be."""
    token = tokens[index]
    before = tokens[index - 1] if index and not token.starts_line else None
    text, span = token.text, Span(source, token.start, token.end)

    if text.startswith(("//", "/*")) or (text == "%" and before is None):
        mark = text[:2]
        help = "a comment starts with `#`, and runs to the end of the line"
        if mark == "//" and before and before.kind in OPERAND_ENDS:
            help += "; for whole-number division, write `floor(a / b)`"
        span = Span(source, token.start, token.start + len(mark))
        return Diagnostic("foreign-comment", f"`{mark}` does not start a comment", span, help)
    if text == "%" and before:
        return _percent(span, before, tokens[index + 1])
    member = tokens[index + 1]
    if text == "." and before and before.kind == member.kind == NAME and member.start == token.end:
        span = Span(source, before.start, member.end)
        help = f"write `{before.text}_{member.text}`, or `{before.text}[{member.text}]` to index"
        if tokens[index + 2].kind in ("(", FOREIGN) or member.text in ("pi", "inf"):
            help = f"functions are built in, and need no module: write `{member.text}`"
        return Diagnostic("dotted-name", "a name cannot contain a dot", span, help)
    if text[0] in "0123456789":
        message = "a decimal point needs a digit after it"
        return Diagnostic("bare-decimal-point", message, span, f"write `{text[:-1]}` or `{text}0`")
    if text[0] == '"':
        help = 'close it with `"` on the same line'
        return Diagnostic("unclosed-string", "this text has no closing quote", span, help)
    if text[0] in "“”„'‘’":
        inner = text.strip("“”„'‘’\"")
        help = f'write `"{inner}"`' + (", or no quotes for a label" if inner.isidentifier() else "")
        return Diagnostic("wrong-quotes", "text goes in straight double quotes", span, help)
    if text == "!" and before and before.kind in OPERAND_ENDS:
        help = "for the factorial of `n`, write `exp(lgamma(n + 1))`"
        return Diagnostic("foreign-operator", "BDL has no `!` operator", span, help)
    if text in _OPERATORS:
        meaning, spelling = _OPERATORS[text]
        message = f"{meaning} is written `{spelling}`, not `{text}`"
        return Diagnostic("foreign-operator", message, span, f"write `{spelling}` instead")
    if text in _OTHERS:
        code, help = _OTHERS[text]
        return Diagnostic(code, f"BDL does not use `{text}`", span, help)
    return _stray_character(span)


def bars_for_abs(span: Span) -> Diagnostic:
    message = "bars do not make an absolute value"
    return Diagnostic("bar-for-abs", message, span, "write `abs(x)` for `|x|`")


def equals_for_comparison(span: Span) -> Diagnostic:
    message = "`=` defines; it does not compare"
    return Diagnostic("equals-for-comparison", message, span, "write `==` to compare two values")


def _percent(span: Span, before: Token, after: Token) -> Diagnostic:
    if before.kind == NUMBER and (after.starts_line or after.kind not in (NAME, NUMBER, "(")):
        span = Span(span.source, before.start, span.end)
        help = f"write it as a fraction of 1: `{before.text} / 100`"
        return Diagnostic("percent-sign", "a number cannot end in `%`", span, help)
    help = "for the remainder of `a` by `b`, write `a - b * floor(a / b)`"
    return Diagnostic("foreign-operator", "BDL has no `%` operator", span, help)


def _stray_character(span: Span) -> Diagnostic:
    text = span.text
    if text.isascii() and text.isprintable():
        return Diagnostic("unexpected-character", f"BDL does not use `{text}`", span, "remove it")
    described = f"U+{ord(text):04X} {unicodedata.name(text, '')}".strip()
    shown = f"`{text}` ({described})" if text.isprintable() else f"the invisible {described}"
    plain = _PASTED.get(text) or unicodedata.normalize("NFKC", text)
    if "SUPERSCRIPT" in described and not plain.startswith("^"):
        plain = "^" + plain
    if plain.isascii() and plain.isprintable():
        message = f"{shown} is not part of BDL"
        return Diagnostic("pasted-symbol", message, span, f"write `{plain}` instead")
    return Diagnostic("unexpected-character", f"BDL does not use {shown}", span, "remove it")
