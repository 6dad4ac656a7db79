"""Says why the parser is stuck, and what the author probably meant."""

from __future__ import annotations

from difflib import get_close_matches

from dslc.diagnostics import Diagnostic, Related, Source, Span
from dslc.syntax.automaton import END, automaton
from dslc.syntax.habits import bars_for_abs, equals_for_comparison, explain_foreign
from dslc.syntax.lexer import (
    CLOSERS,
    COMPARISONS,
    FOREIGN,
    NAME,
    NUMBER,
    OPENERS,
    RESERVED,
    ROW_END,
    STATEMENT_KEYWORDS,
    STRING,
    Token,
)

_EXAMPLES = {
    "const": "const n = 20",
    "type": "type Arm = {control, variant}",
    "input": "input n in 1..1000",
    "parameter": "parameter p in [0, 1]",
    "prior": "prior p ~ Beta(1, 9)",
    "likelihood": "likelihood x ~ Binomial(n, p)",
    "observe": "observe y = [0, 1, 3]",
    "outcome": "outcome demand ~ Poisson(rate)",
    "let": "let H0 = theta <= 0",
    "action": "action d in {accept, reject}",
    "loss": "loss = (d - theta)^2",
    "utility": "utility = price * d",
    "rule": "rule r = bayes",
    "export": "export chance = P(H0)",
    "query": "query cost = risk(r)",
    "assert": 'assert risk(r) < 100 else "too costly"',
}
_SYNONYMS = {
    "data": "likelihood", "model": "likelihood", "var": "let", "def": "let", "param": "parameter",
    "decision": "action", "enum": "type", "print": "query", "cost": "loss", "require": "assert",
}  # fmt: skip
_CLOSER = {"(": ")", "[": "]", "{": "}"}
_OPERATORS = COMPARISONS | {"+", "-", "*", "/", "^", "and", "or", "(", "[", "for", "given"}
_WORDS = {NAME: "a name", STRING: "a message in double quotes", ROW_END: "the end of the row"}


class Mistake:
    """`tokens` are one statement and the token after it; the parser could not take `tokens[at]`."""

    def __init__(self, source: Source, tokens: list[Token], at: int, symbol: str) -> None:
        self.source, self.tokens, self.at = source, tokens, at
        self.token = tokens[at]
        self.before = tokens[max(at - 1, 0)]
        self.ran_out = at == len(tokens) - 1
        self.keyword = tokens[0].text
        self.expected = _acceptable_after(tokens[:at], symbol)
        self.wants_value = NUMBER in self.expected
        self.in_table = any(t.kind == "|" for t in tokens[:at])
        self.open: list[Token] = []
        for token in tokens[:at]:
            if token.kind in OPENERS:
                self.open.append(token)
            elif token.kind in CLOSERS:
                self.open.pop()

    def explain(self) -> Diagnostic:
        if earlier := self._earlier_cause():
            return earlier
        if self.ran_out:
            return self._unfinished()
        if self.token.kind == FOREIGN and not (self.token.text == "||" and self.in_table):
            return explain_foreign(self.source, self.tokens, self.at)
        return (
            self._statement_start()
            or self._declaration()
            or self._bar()
            or self._reserved_word()
            or self._conditional()
            or self._clause()
            or self._bracket()
            or self._punctuation()
            or self._juxtaposition()
            or self._unexpected()
        )

    def _earlier_cause(self) -> Diagnostic | None:
        """`|x| + 1` starts like a table, and `P(x = 1 given ...)` like a named argument."""
        bars = [token for token in self.tokens if token.kind == "|"]
        if self.in_table and len(bars) == 2 and not bars[0].starts_line:
            return bars_for_abs(self._span(bars[0]))
        if self.open:
            index = self.tokens.index(self.open[-1])
            call = self.tokens[max(index - 1, 0) : min(index + 3, self.at)]
            if len(call) == 4 and (call[0].text, call[1].kind, call[3].kind) == ("P", "(", "="):
                return equals_for_comparison(self._span(call[3]))
        return None

    def _span(self, token: Token) -> Span:
        return Span(self.source, token.start, token.end)

    def _error(self, code: str, message: str, help: str | None, *related: Related) -> Diagnostic:
        return Diagnostic(code, message, self._span(self.token), help, related)

    def _wanted(self) -> str:
        """What could come next, leaving out the operators that could follow any value."""
        if self.wants_value:
            return "a value" if "match" in self.expected and "[" in self.expected else "a set"
        kinds = self.expected - _OPERATORS if "+" in self.expected else self.expected
        words = [_WORDS.get(kind, f"`{kind}`") for kind in sorted(kinds - {END})]
        words += ["the end of the statement"] * (END in kinds)
        return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))

    def _example(self) -> str | None:
        example = _EXAMPLES.get(self.keyword)
        return example and f"a complete `{self.keyword}` looks like `{example}`"

    def _unfinished(self) -> Diagnostic:
        last = self._span(self.before)
        if self.open:
            opener = self.open[-1]
            help = f"add `{_CLOSER[opener.kind]}` where it should end"
            related = (Related(last, "it is still open here"),) * (
                last.line > self._span(opener).line
            )
            message = f"this `{opener.kind}` is never closed"
            return Diagnostic("unclosed-bracket", message, self._span(opener), help, related)
        if self.at == 0:
            return self._error("unfinished", "expected an expression, but there is none", None)
        if "else" in self.expected and END not in self.expected and not self.wants_value:
            return self._missing_else(last)
        if self.in_table and "|" in self.expected:
            return Diagnostic("unclosed-row", "this row does not end with `|`", last, "add `|`")
        message = f"expected {self._wanted()} after `{self.before.text}`"
        if self.before.kind in _OPERATORS | {","}:
            return Diagnostic(
                "unfinished", message, last, f"add it, or remove `{self.before.text}`"
            )
        return Diagnostic("unfinished", message, last, self._example())

    def _missing_else(self, span: Span) -> Diagnostic:
        help = "an `if` needs a value for both cases: `if condition then a else b`"
        return Diagnostic("missing-else", "this `if` has no `else`", span, help)

    def _statement_start(self) -> Diagnostic | None:
        if "const" not in self.expected:
            return None
        word, following = self.token.text, self.tokens[self.at + 1]
        close = get_close_matches(word.lower(), STATEMENT_KEYWORDS, 1, 0.7)
        help = "a statement starts with one of: " + ", ".join(STATEMENT_KEYWORDS)
        if following.kind == "~":
            help = f"write `prior {word} ~ ...` for a parameter, `likelihood {word} ~ ...` for data"
        elif following.kind in ("=", "<") and close not in (["loss"], ["utility"]):
            help = f"write `const {word} = ...` for a constant, or `let {word} = ...`"
        elif keyword := _SYNONYMS.get(word.lower(), close[0] if close else None):
            help = f"did you mean `{keyword}`, as in `{_EXAMPLES[keyword]}`?"
        return self._error("unknown-statement", f"a statement cannot start with `{word}`", help)

    def _declaration(self) -> Diagnostic | None:
        """Mistakes in the head of a statement, before any expression."""
        kind, name = self.token.kind, self.before.text
        if "=" in self.expected and self.source.text.startswith("<-", self.token.start):
            span = Span(self.source, self.token.start, self.token.start + 2)
            message = "a definition is written `=`, not `<-`"
            return Diagnostic("foreign-operator", message, span, "write `=` instead")
        if self.keyword == "parameter" and kind == "~":
            name = self.tokens[1].text
            help = f"write `parameter {name} in SET`, then `prior {name} ~ ...` on its own line"
            return self._error("misplaced-prior", "a prior is a statement of its own", help)
        if "+" in self.expected or self.wants_value:
            return None
        if kind == "(" and self.at <= 2 and "=" in self.expected:
            help = f"write `{name} = ...`: it can use every name that the spec declares"
            return self._error("function-definition", f"`{name}` takes no arguments", help)
        if kind == "[" and self.at == 2:
            help = f"write `{self.keyword} {name}` for the whole array, with no size or index"
            return self._error("misplaced-size", f"a `{self.keyword}` takes no size", help)
        if kind == "~" and "=" in self.expected:
            help = "only `prior`, `likelihood`, `outcome` and `input` declare a distribution"
            return self._error("tilde-for-equals", f"a `{self.keyword}` takes `=`, not `~`", help)
        if kind == "=" and "~" in self.expected:
            message = "a distribution follows `~`, not `=`"
            return self._error("equals-for-tilde", message, self._example())
        return None

    def _bar(self) -> Diagnostic | None:
        if self.token.text not in ("|", "||"):
            return None
        if self.in_table and not self.open and self.before.kind != ROW_END:
            if self.token.text == "||" or self.before.kind == "|":
                help = "give every cell a value, and the corner the name of the row variable"
                return self._error("empty-cell", "this cell of the table is empty", help)
            return None
        if self.wants_value:
            return bars_for_abs(self._span(self.token))
        if self.in_table and self.open:
            return self._unfinished()
        help = "write `given`, as in `P(A given B)`; for either of two conditions, write `or`"
        return self._error("bar-for-given", "conditioning is written `given`, not `|`", help)

    def _reserved_word(self) -> Diagnostic | None:
        word = self.token.kind
        is_listed = self.tokens[self.at + 1].kind in {",", "}", ":", "="}
        if word in RESERVED and NAME in self.expected and (not self.wants_value or is_listed):
            message = f"`{word}` is a reserved word, so it cannot be a name"
            return self._error("reserved-word", message, f"choose another, such as `{word}_`")
        word = self.before.kind
        if word in RESERVED and self.token.kind in (",", "}") and self.open and self.wants_value:
            message = f"`{word}` is a reserved word, so it cannot be a name"
            help = f"choose another, such as `{word}_`"
            return Diagnostic("reserved-word", message, self._span(self.before), help)
        return None

    def _conditional(self) -> Diagnostic | None:
        word = self.token.text
        if word in ("if", "not") and self.wants_value:
            help = f"put the whole `{word}` expression in parentheses"
            return self._error("needs-parentheses", f"`{word}` cannot start an operand", help)
        if word == "if":
            help = "write `if condition then a else b`"
            return self._error("foreign-conditional", "an `if` comes before its values", help)
        if self.wants_value:
            return None
        if word in ("elif", "elseif", "elsif"):
            return self._error("foreign-conditional", f"BDL has no `{word}`", "write `else if`")
        if "then" in self.expected and self.token.kind != "=":
            message = f"expected `then` after the condition, found `{word}`"
            return self._error("missing-then", message, "write `if condition then a else b`")
        if "else" in self.expected and END not in self.expected and word in {*CLOSERS, ",", "|"}:
            return self._missing_else(self._span(self.token))
        return None

    def _clause(self) -> Diagnostic | None:
        kind = self.token.kind
        if self.wants_value:
            return None
        if kind == "," and "where" in self.expected:
            help = "repeat it: `for a in 1..3 for b in 1..3`"
            return self._error("comma-in-for", "a `for` binds one name", help)
        if kind in ("for", "given") and "+" in self.expected:
            message = f"an expression with `{kind}` must fill its brackets or its statement"
            return self._error("needs-parentheses", message, f"write `(... {kind} ...)`")
        has_clause = any(token.kind in ("for", "given") for token in self.tokens[: self.at])
        if kind in COMPARISONS | {"and", "or"} and has_clause and "given" in self.expected:
            message = f"`{kind}` cannot follow the value that `given` or `for` binds"
            help = "separate conditions with commas: `given a = 1, b = 2`"
            if kind in COMPARISONS:
                help = f"compare first, as in `P(A) {kind} 0.1 given p = 0.4`, or add parentheses"
            return self._error("comparison-in-given", message, help)
        if kind == "in" and "==" in self.expected:
            help = "compare instead, as in `0 <= x <= 1` or `x == a or x == b`"
            return self._error("membership-test", "`in` does not test membership", help)
        return None

    def _bracket(self) -> Diagnostic | None:
        kind = self.token.kind
        if kind not in CLOSERS:
            return None
        if not self.open:
            return self._error("unmatched-bracket", f"this `{kind}` closes nothing", "remove it")
        opener = self.open[-1]
        closer = _CLOSER[opener.kind]
        if closer not in self.expected or closer == kind:
            return None
        message = f"this `{opener.kind}` is closed by `{kind}`"
        help = f"close it with `{closer}`"
        found = Related(self._span(self.token), f"expected `{closer}` here")
        return Diagnostic("unclosed-bracket", message, self._span(opener), help, (found,))

    def _punctuation(self) -> Diagnostic | None:
        kind = self.token.kind
        if kind == "=" and "==" in self.expected:
            if ":" in self.expected:
                return self._error("equals-for-colon", "expected `:`, found `=`", "write `a: 1`")
            return equals_for_comparison(self._span(self.token))
        if kind == ":" and ".." in self.expected:
            message = "a range is written `..`, not `:`"
            return self._error("foreign-operator", message, "write it like `1..10`")
        if kind == ":" and "]" in self.expected:
            help = "pick elements with an array of indexes, as in `x[[i for i in 2..4]]`"
            return self._error("foreign-operator", "BDL has no slices", help)
        if kind == "," and "+" in self.expected:
            after = self.tokens[self.at + 1]
            if self.before.kind == after.kind == NUMBER and self.before.end + 1 == after.start:
                help = "write thousands as `1_000`, and decimals as `0.5`"
                return self._error("comma-in-number", "a number cannot contain a comma", help)
            if self.expected >= {")", "]"}:
                help = "after `in`, square brackets are an interval; list values as `{1, 2, 3}`"
                return self._error("list-for-set", "an interval has only two ends", help)
            if ":" in self.expected:
                help = "write an array as `[a, b]`, a distribution as `{a: 0.5, b: 0.5}`"
                return self._error("missing-colon", "expected `:` and a value, found `,`", help)
            if ")" in self.expected:
                help = "write an array in square brackets: `[a, b]`"
                return self._error("tuple", "parentheses hold one value", help)
        return None

    def _juxtaposition(self) -> Diagnostic | None:
        """Two values with nothing between them."""
        token, before = self.token, self.before
        if token.kind not in {NAME, NUMBER, STRING, "("} or "+" not in self.expected:
            return None
        if self.wants_value:
            return None
        if token.text.lower() in self.expected:
            message = f"keywords are in lower case, so `{token.text}` is a name"
            return self._error("keyword-case", message, f"write `{token.text.lower()}`")
        if token.text == "by" and "step" in self.expected:
            return self._error(
                "foreign-operator", "a grid's spacing follows `step`", "write `step`"
            )
        if self.open and "," in self.expected and before.end < token.start:
            help = f"add `,` or an operator after `{before.text}`"
            return self._error("missing-comma", f"expected `,` before `{token.text}`", help)
        message = f"an operator is missing between `{before.text}` and `{token.text}`"
        help = "to multiply, write `*` between them"
        return self._error("missing-operator", message, help)

    def _unexpected(self) -> Diagnostic:
        found = _WORDS[ROW_END] if self.token.kind == ROW_END else f"`{self.token.text}`"
        message = f"expected {self._wanted()}, found {found}"
        return self._error("unexpected-token", message, self._example())


def _acceptable_after(tokens: list[Token], symbol: str) -> set[str]:
    # The parser's own states will not do: the bad token may have made it reduce.
    tables = automaton()
    states = [tables.entries[symbol][0]]
    for token in tokens:
        is_keyword = token.kind == NAME and NAME not in tables.actions[states[-1]]
        tables.advance(states, token.text if is_keyword else token.kind)
    return tables.acceptable(states)
