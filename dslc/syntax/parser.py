"""Tokens to a syntax tree, one statement at a time, so that one mistake hides no other."""

from __future__ import annotations

from itertools import islice
from typing import Any

from dslc.diagnostics import Diagnostic, Source, Span, SpecError
from dslc.limits import MAX_NESTING, MAX_SPEC_TOKENS, MAX_SYNTAX_ERRORS
from dslc.syntax import ast
from dslc.syntax.automaton import END, automaton
from dslc.syntax.build import BUILDERS
from dslc.syntax.habits import explain_foreign
from dslc.syntax.lexer import (
    CLOSERS,
    FOREIGN,
    NAME,
    OPENERS,
    STATEMENT_KEYWORDS,
    TRIVIA,
    Token,
    tokenize,
)
from dslc.syntax.mistakes import Mistake
from dslc.syntax.source import check_size, too_large


def parse(source: Source) -> tuple[ast.Spec, list[Diagnostic]]:
    """A spec and its syntax errors. A statement with an error becomes an `ast.Broken`."""
    whole = Span(source, 0, len(source.text))
    try:
        parser = _Parser(source)
    except SpecError as error:
        return ast.Spec(whole, ()), list(error.diagnostics)
    return ast.Spec(whole, tuple(parser.statements())), parser.diagnostics


def parse_expression(source: Source) -> ast.Expr:
    """An expression on its own, with any `given` and `for` clauses. Raises `SpecError`."""
    return _Parser(source).expression()


class _Stuck(Exception):
    """The current token cannot continue the parse."""


class _Parser:
    def __init__(self, source: Source) -> None:
        check_size(source.name, len(source.text))
        self.source = source
        tokens = list(islice(tokenize(source.text), MAX_SPEC_TOKENS))
        if tokens[-1].kind != END:
            raise too_large(source.name, f"{MAX_SPEC_TOKENS:,} names, numbers and signs")
        self.tokens = [token for token in tokens if token.kind not in TRIVIA]
        self.position = 0
        self.diagnostics: list[Diagnostic] = []

    def expression(self) -> ast.Expr:
        try:
            expression: ast.Expr = self._parse("phrase")
        except _Stuck:
            raise SpecError([self._explain("phrase", 0, len(self.tokens) - 1)]) from None
        return expression

    def statements(self) -> list[ast.Statement]:
        statements: list[ast.Statement] = []
        while self.tokens[self.position].kind != END:
            first = self.position
            if len(self.diagnostics) >= MAX_SYNTAX_ERRORS:
                message = f"stopped reading after {MAX_SYNTAX_ERRORS} syntax errors"
                span = self._span(first, first + 1)
                help = "check that this file is a BDL spec"
                self.diagnostics.append(Diagnostic("too-many-errors", message, span, help))
                return statements + self._rest_unread()
            if _is_remark(self.tokens[first]):
                self._skip_remark()
                continue
            try:
                statements.append(self._parse("statement"))
            except (_Stuck, SpecError) as error:
                statements.append(self._recover(first, error))
        return statements

    def _parse(self, symbol: str) -> Any:
        """Runs the LALR automaton from the current token to the end of `symbol`."""
        actions, gotos, productions, entries = automaton()
        source, tokens, first = self.source, self.tokens, self.position
        start_state, accepting_state = entries[symbol]
        states = [start_state]
        values: list[Any] = []
        starts: list[int] = []
        end = brackets = 0
        while True:
            token = tokens[self.position]
            kind = token.kind
            if kind not in actions[states[-1]]:
                kind = self._kind_in_context(token, states, first, symbol == "statement")
            while (action := actions[states[-1]].get(kind)) is not None and action < 0:
                reduced, length, builder = productions[~action]
                if not builder:
                    states[-1] = gotos[states[-2]][reduced]
                    continue
                keep = len(values) - length
                start = starts[keep] if length else end
                # A spliced production stays a pair of lists, which grow in place.
                signs, parts = _gather(values[keep:])
                del values[keep:], starts[keep:], states[keep + 1 :]
                if builder == "splice":
                    values.append([signs, parts])
                else:
                    values.append(BUILDERS[builder](Span(source, start, end), signs, parts))
                starts.append(start)
                states.append(gotos[states[-1]][reduced])
            if action is None:
                if kind != END or states[-1] != accepting_state:
                    raise _Stuck
                if self.position - first > MAX_NESTING // 2:
                    _check_depth(values[0])
                return values[0]
            brackets += (kind in OPENERS) - (kind in CLOSERS)
            if brackets > MAX_NESTING:
                raise _too_deep(Span(source, token.start, token.end))
            states.append(action)
            values.append(token)
            starts.append(token.start)
            end = token.end
            self.position += 1

    def _kind_in_context(self, token: Token, states: list[int], first: int, in_spec: bool) -> str:
        """Where no name can stand, a word may be a keyword, or the start of the next statement."""
        if token.kind == NAME and token.text in automaton().actions[states[-1]]:
            return token.text
        if in_spec and self.position > first:
            if token.kind == NAME and token.text in STATEMENT_KEYWORDS:
                return END
            # What starts a line of its own is no fault of the complete statement above it.
            if self._is_flush(self.position, first) and (token.kind == NAME or _is_remark(token)):
                return END
        return token.kind

    def _skip_remark(self) -> None:
        self.diagnostics.append(explain_foreign(self.source, self.tokens, self.position))
        self.position += 1
        while not (
            self.tokens[self.position].starts_line or self.tokens[self.position].kind == END
        ):
            self.position += 1

    def _recover(self, first: int, error: _Stuck | SpecError) -> ast.Broken:
        stop = self._next_statement(first)
        if isinstance(error, _Stuck):
            self.diagnostics.append(self._explain("statement", first, stop))
        else:
            self.diagnostics.extend(error.diagnostics)
        # A sign that BDL lacks is wrong whatever came before it.
        if self.tokens[first].text in STATEMENT_KEYWORDS:
            for index in range(self.position + 1, stop):
                if self.tokens[index].kind == FOREIGN and len(self.diagnostics) < MAX_SYNTAX_ERRORS:
                    self.diagnostics.append(explain_foreign(self.source, self.tokens, index))
        self.position = stop
        return self._broken(first, stop)

    def _explain(self, symbol: str, first: int, stop: int) -> Diagnostic:
        at = min(self.position, stop)
        return Mistake(self.source, self.tokens[first : stop + 1], at - first, symbol).explain()

    def _next_statement(self, first: int) -> int:
        """Where to go on after an error in the statement that starts at `first`."""
        # This may lie before the error: the parser can take the next keyword for a name.
        index = first + 1
        while self.tokens[index].kind != END and not self._starts_statement(index, first):
            index += 1
        return index

    def _starts_statement(self, index: int, first: int) -> bool:
        token, following = self.tokens[index : index + 2]
        if token.kind != NAME:
            return False
        if token.text not in STATEMENT_KEYWORDS:
            # Two names in a row continue nothing: this is a statement with a misspelt keyword.
            return (
                self._is_flush(index, first)
                and following.kind == NAME
                and not following.starts_line
            )
        if following.kind == NAME and not following.starts_line and following.text != "step":
            return token.starts_line or self.tokens[index - 1].text == ";"
        may_stand_alone = token.text in ("loss", "utility", "assert") or index >= self.position
        return may_stand_alone and self._is_flush(index, first)

    def _is_flush(self, index: int, first: int) -> bool:
        """Whether a token starts a line, indented no more than the statement at `first`."""
        return self.tokens[index].starts_line and self._column(index) <= self._column(first)

    def _column(self, index: int) -> int:
        return self._span(index, index + 1).column

    def _broken(self, first: int, stop: int) -> ast.Broken:
        tokens = self.tokens[first:stop]
        keyword = tokens[0].text if tokens[0].text in STATEMENT_KEYWORDS else None
        # `n = 3` declares its first word; `const n` and the misspelt `cosnt n` their second.
        at = int(len(tokens) > 1 and tokens[1].kind == NAME)
        if keyword == "prior" and [token.kind for token in tokens[2:4]] == [":", NAME]:
            at = 3
        declares = keyword is None or (at > 0 and keyword not in ("loss", "utility", "assert"))
        name = None
        if declares and tokens[at].kind == NAME:
            name = ast.Name(self._span(first + at, first + at + 1), tokens[at].text)
        mentions = frozenset(token.text for token in tokens if token.kind == NAME)
        return ast.Broken(self._span(first, stop), keyword, name, mentions)

    def _rest_unread(self) -> list[ast.Statement]:
        span = self._span(self.position, len(self.tokens) - 1)
        names = frozenset(t.text for t in self.tokens[self.position :] if t.kind == NAME)
        return [ast.Broken(span, None, None, names)]

    def _span(self, first: int, stop: int) -> Span:
        return Span(self.source, self.tokens[first].start, self.tokens[stop - 1].end)


def _gather(children: list[Any]) -> tuple[list[Token], list[Any]]:
    """A production's tokens and its other children, with those of spliced productions."""
    signs: list[Token] = []
    parts: list[Any] = []
    for child in children:
        if type(child) is Token:
            signs.append(child)
        elif type(child) is not list:
            parts.append(child)
        elif signs or parts:
            signs += child[0]
            parts += child[1]
        else:
            signs, parts = child
    return signs, parts


def _is_remark(token: Token) -> bool:
    """Whether a token starts a comment in another language."""
    return token.kind == FOREIGN and token.text.startswith(("//", "/*", "%"))


def _check_depth(root: ast.Node) -> None:
    level = [root]
    for _ in range(MAX_NESTING):
        level = [child for node in level for child in node.children()]
        if not level:
            return
    raise _too_deep(level[0].span)


def _too_deep(span: Span) -> SpecError:
    message = f"this is nested more than {MAX_NESTING} levels deep"
    return SpecError([Diagnostic("too-deep", message, span, "name some of its parts with `let`")])
