"""Splits a script into simple commands and the outline that joins them.

tree-sitter-bash reads the outline (see `grammar`) but is not shown words, comments or heredocs. Its lexer
departs from bash's in ways that hide commands: it joins a line that starts with a backslash to the one
before, ends heredocs at the wrong line, and misses backticks inside them and inside `${…}`.
"""

import re
from dataclasses import dataclass

from wardstream.policy.shell.budget import Budget, Unparsable
from wardstream.policy.shell.grammar import Outline
from wardstream.policy.shell.syntax import (
    Assignment,
    Command,
    Node,
    Parameter,
    Redirect,
    Text,
    Word,
    bare_text,
)
from wardstream.policy.shell.words import WordReader

_BLANKS = re.compile(r"(?:[ \t]+|\\\n)*+(?:#[^\n]*)?")
_PLAIN_ARGUMENT = re.compile(r"[ \t]++(?!#)([^ \t\n|&;()<>\\'\"$`]++)(?![^ \t\n])")
_EMPTY_LINES = re.compile(r"(?:[ \t\n]+|#[^\n]*)*+")
_SEPARATOR = re.compile(r"&&|\|\||;;&|;;|;&|\|&|[;|]|&(?!>)")
_REDIRECT = re.compile(r"([0-9]{0,9}|\{\w{1,64}\})(<<<|<<-|<<|<>|<&|>&|>>|>\||&>>|&>|[<>](?!\())")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*+)(\[[^\]\s;&|()`]{0,64}\])?(\+?)=", re.ASCII)
_PARENTHESES = re.compile(r"[ \t]*+\([ \t]*+\)")
_PREFIX = re.compile(r"(?:!(?=[ \t(])|time(?:[ \t]+-p)?(?=[ \t]+[^- \t\n])|coproc(?=[ \t]))")
_IN = re.compile(r"in(?=[ \t\n;])")
_ESAC = re.compile(r"esac(?![^ \t\n;&|<>)])")
_TEST_OPERATOR = re.compile(r"[()<>|&]")
_LINE = re.compile(r"([^\n]*)\n?")
_CONTINUED_LINE = re.compile(r"((?:[^\n\\]+|\\.?)*+)\n?", re.DOTALL)
_OPENERS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "{"})
_CLOSERS = frozenset({"fi", "done", "}", "esac"})
DECLARATIONS = frozenset({"export", "declare", "local", "readonly", "typeset"})
_NO_OP: Word = (Text(":", False),)


def parse(source: str, budget: Budget) -> Node:
    if "\0" in source:
        raise Unparsable("shells disagree about NUL")
    return _Scanner(source, budget).read_statements(nested=False)


@dataclass(slots=True)
class _Heredoc:
    redirect: Redirect
    delimiter: str
    expands: bool


class _Scanner(WordReader):
    def __init__(self, source: str, budget: Budget) -> None:
        super().__init__(source, budget)
        self._heredocs: list[_Heredoc] = []
        self._nested = False

    def parse_apart(self, source: str) -> Node:
        return parse(source, self.budget)

    def read_substitution(self) -> Node:
        outer = self._heredocs, self._nested
        self._heredocs, self._nested = [], True
        body = self.read_statements(nested=True)
        if self._heredocs:
            raise Unparsable("a heredoc starts in a substitution and ends outside it")
        self._heredocs, self._nested = outer
        return body

    def read_statements(self, *, nested: bool) -> Node:
        outline = Outline(self.budget)
        with self.budget:
            while True:
                self.budget.spend()
                self.take(_BLANKS)
                if not self.peek():
                    if nested:
                        raise Unparsable("a substitution is not closed")
                    return outline.tree()
                if nested and not outline.is_open and self.skip(")"):
                    return outline.tree()
                self._read_token(outline)

    def _read_token(self, outline: Outline) -> None:
        if self._skip_newline():
            outline.end_line()
        elif match := self.take(_SEPARATOR):
            if match[0] in (";;", ";&", ";;&"):
                outline.end_case_item()
                self._read_case_pattern(outline)
            else:
                outline.separate(match[0])
        elif arithmetic := self.read_arithmetic():
            outline.add_command(Command([_NO_OP, (arithmetic,)], redirects=self._read_redirects()))
        elif self.skip("("):
            outline.open("(")
        elif self.skip(")"):
            outline.close(")", self._read_redirects())
        elif not self.take(_PREFIX):
            self._read_command(outline)

    def _read_command(self, outline: Outline) -> None:
        command = Command()
        declares = False
        while True:
            self.take(_BLANKS)
            if redirect := self._read_redirect():
                command.redirects.append(redirect)
            elif (declares or not command.words) and (match := self.take(_ASSIGNMENT)):
                command.assignments.append(self._read_assignment(match))
            elif word := self.read_word():
                if not command.words:
                    text = bare_text(word)
                    if not (command.assignments or command.redirects) and self._read_keyword(text, outline):
                        return
                    declares = text in DECLARATIONS
                command.words.append(word)
                # Most words are of this kind, and need none of the tests above.
                while not declares and (plain := self.take(_PLAIN_ARGUMENT)):
                    self.budget.spend(2)
                    command.words.append((Text(plain[1], False),))
            else:
                outline.add_command(command)
                return

    def _read_keyword(self, text: str, outline: Outline) -> bool:
        if text in _OPENERS:
            outline.open(text)
        elif text in _CLOSERS:
            outline.close(text, self._read_redirects())
        elif text in ("for", "select"):
            self._read_loop_header(outline)
        elif text == "case":
            outline.open_case(Command([_NO_OP, self._next_word()]))
            self._skip_lines()
            self.expect(_IN)
            self._read_case_pattern(outline)
        elif text == "[[":
            outline.add_command(Command(self._read_test(), redirects=self._read_redirects()))
        elif text == "function":
            outline.open_function(bare_text(self._next_word()))
            self.take(_PARENTHESES)
        elif text and self.take(_PARENTHESES):
            outline.open_function(text)
        else:
            return False
        return True

    def _next_word(self) -> Word:
        self.take(_BLANKS)
        if word := self.read_word():
            return word
        raise Unparsable("a word is missing")

    def _read_loop_header(self, outline: Outline) -> None:
        self.take(_BLANKS)
        if arithmetic := self.read_arithmetic():
            first = arithmetic.expression[0] if arithmetic.expression else None
            counter = first.text.partition("=")[0].strip() if isinstance(first, Text) else ""
            variable, words = counter or "_", list[Word]([(arithmetic,)])
        else:
            variable, words = bare_text(self._next_word()), [(Parameter("@", True),)]
            self._skip_lines()
            if self.take(_IN):
                words = []
                while self.take(_BLANKS) and (word := self.read_word()):
                    words.append(word)
        self.take(_BLANKS)
        self.skip(";")
        outline.open_loop(variable, words)

    def _read_case_pattern(self, outline: Outline) -> None:
        self._skip_lines()
        if self.take(_ESAC):
            outline.close("esac", self._read_redirects())
            return
        self.skip("(")
        patterns = [_NO_OP, self._next_word()]
        while self.take(_BLANKS) and self.skip("|"):
            patterns.append(self._next_word())
        if not self.skip(")"):
            raise Unparsable("a case pattern is not closed")
        outline.open_case_item(Command(patterns))

    def _read_test(self) -> list[Word]:
        words = [_NO_OP]
        while True:
            self._skip_lines()
            if word := self.read_word():
                if bare_text(word) == "]]":
                    return words
                words.append(word)
            else:
                self.expect(_TEST_OPERATOR)

    def _read_assignment(self, match: re.Match[str]) -> Assignment:
        assignment = Assignment(match[1], [], appends=bool(match[3]), is_element=bool(match[2]))
        if not self.skip("("):
            assignment.words.append(self.read_word())
            return assignment
        assignment.is_array = True
        self._skip_lines()
        while not self.skip(")"):
            assignment.words.append(self._next_word())
            self._skip_lines()
        return assignment

    def _read_redirects(self) -> list[Redirect]:
        redirects = []
        while self.take(_BLANKS) and (redirect := self._read_redirect()):
            redirects.append(redirect)
        return redirects

    def _read_redirect(self) -> Redirect | None:
        if not (match := self.take(_REDIRECT)):
            return None
        redirect = Redirect(match[2], match[1], self._next_word())
        if redirect.operator in ("<<", "<<-"):
            texts = [part for part in redirect.target if isinstance(part, Text)]
            if len(texts) < len(redirect.target):
                raise Unparsable("a heredoc's delimiter looks like an expansion")
            delimiter = "".join(part.text for part in texts)
            self._heredocs.append(_Heredoc(redirect, delimiter, not any(part.quoted for part in texts)))
            redirect.target = ()
        return redirect

    def _skip_lines(self) -> None:
        while self.take(_BLANKS) and self._skip_newline():
            self.budget.spend()

    def _skip_newline(self) -> bool:
        if not self.skip("\n"):
            return False
        for heredoc in self._heredocs:
            body = self._read_heredoc_lines(heredoc)
            heredoc.redirect.target = (
                _Scanner(body, self.budget).read_heredoc_body() if heredoc.expands else (Text(body, True),)
            )
        self._heredocs.clear()
        self.take(_EMPTY_LINES)
        return True

    def _read_heredoc_lines(self, heredoc: _Heredoc) -> str:
        lines: list[str] = []
        pattern = _CONTINUED_LINE if heredoc.expands else _LINE
        while self.at < len(self.source):
            self.budget.spend(0, characters=32)
            start = self.at
            line = self.expect(pattern)[1]
            if heredoc.expands:
                line = line.replace("\\\n", "")
            if heredoc.redirect.operator == "<<-":
                line = line.lstrip("\t")
            if line == heredoc.delimiter:
                break
            # Inside `$(…)`, bash also accepts the delimiter with the closing parenthesis on its line.
            if self._nested and line.startswith(heredoc.delimiter) and ")" in line:
                self.at = self.source.find(heredoc.delimiter, start, self.at) + len(heredoc.delimiter)
                if self.at < start + len(heredoc.delimiter):
                    raise Unparsable("a heredoc's delimiter is split over two lines")
                break
            lines.append(line + "\n")
        return "".join(lines)
