"""Reads one word by bash's quoting rules, in a single pass."""

import re
from abc import ABC, abstractmethod

from wardstream.policy.shell.budget import Budget, Unparsable
from wardstream.policy.shell.escapes import unescape
from wardstream.policy.shell.syntax import Arithmetic, Node, Parameter, Part, Substitution, Text, Word

_BARE = re.compile(r"[^ \t\n|&;()<>\\'\"$`]+")
_ENCLOSED = re.compile(r"[^\\'\"$`(){}\[\]]+")
_QUOTED = re.compile(r"(?:[^\\\"$`]+|\\[^\\\"$`\n])++")
_HEREDOC = re.compile(r"(?:[^\\$`]+|\\[^\\$`\n])++")
_ANSI_C = re.compile(r"'((?:[^'\\]+|\\.)*+)'", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]+|\\.)*+)`", re.DOTALL)
_CONTINUATIONS = re.compile(r"(?:\\\n)*+")
_NAME = re.compile(r"[A-Za-z_]\w*|[0-9@*#?$!-]", re.ASCII)
_BRACED_NAME = re.compile(r"([#!]?)(\w+|[@*#?$!-])", re.ASCII)
_OPERATOR = re.compile(r":?[-=?+]|##?|%%?|//?|\^\^?|,,?|[:@*]|(?=\})")
_EXTENDED_GLOB = re.compile(r"\(([^()$`'\"\\ \t\n;&<>]+)\)")


class WordReader(ABC):
    def __init__(self, source: str, budget: Budget) -> None:
        budget.spend(characters=len(source))
        self.source = source
        self.at = 0
        self.budget = budget

    @abstractmethod
    def read_substitution(self) -> Node:
        """Read statements up to and including the `)` that closes them."""

    @abstractmethod
    def parse_apart(self, source: str) -> Node:
        """Parse text that is not a slice of the source."""

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.source, self.at):
            self.at = match.end()
        return match

    def expect(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if match := self.take(pattern):
            return match
        raise Unparsable("a quote, expansion or keyword is incomplete")

    def skip(self, text: str) -> bool:
        found = self.source.startswith(text, self.at)
        self.at += len(text) * found
        return found

    def peek(self) -> str:
        return self.source[self.at : self.at + 1]

    def read_word(self) -> Word:
        """The next word, or an empty one at an operator or the end."""
        parts: list[Part] = []
        while True:
            self.budget.spend()
            if match := self.take(_BARE):
                text = self._with_extended_glob(match[0])
                if parts and isinstance(last := parts[-1], Text) and not last.quoted and len(last.text) < 64:
                    last.text += text  # a keyword may be split over two lines
                else:
                    parts.append(Text(text, False))
            elif self.source.startswith(("<(", ">("), self.at):
                kind = self.peek()
                self.at += 2
                parts.append(Substitution(self.read_substitution(), True, kind))
            elif not self._read_special(parts, quoted=False):
                return tuple(parts)

    def _with_extended_glob(self, text: str) -> str:
        """Rewrite `@(a|b)` as braces and `!(a)` as a star, which cover the same names."""
        if text[-1] in "?*+@!" and (group := self.take(_EXTENDED_GLOB)):
            names = group[1].split("|")
            return text[:-1] + ("*" if text[-1] == "!" else "{" + ",".join([*names, names[0]]) + "}")
        return text

    def _read_special(self, parts: list[Part], *, quoted: bool) -> bool:
        """Read an escape, a quotation or an expansion, if one starts here."""
        symbol = self.peek()
        if symbol == "\\":
            escaped = self.source[self.at + 1 : self.at + 2]
            self.at += 1 + len(escaped)
            if escaped != "\n":
                parts.append(Text(escaped or "\\", True))
        elif symbol == "$":
            self._read_dollar(parts, quoted)
        elif symbol == "`":
            escapable = r'\\([\\`$"])' if quoted else r"\\([\\`$])"
            body = re.sub(escapable, r"\1", self.expect(_BACKTICKS)[1])
            parts.append(Substitution(self.parse_apart(body), quoted))
        elif symbol == '"':
            self.at += 1
            parts.extend(self._read_quoted())
        elif symbol == "'":
            end = self.source.find("'", self.at + 1)
            if end < 0:
                raise Unparsable("a quote is not closed")
            parts.append(Text(self.source[self.at + 1 : end], True))
            self.at = end + 1
        else:
            return False
        return True

    def _read_quoted(self) -> list[Part]:
        parts: list[Part] = []
        while not self.skip('"'):
            self.budget.spend()
            if match := self.take(_QUOTED):
                parts.append(Text(match[0], True))
            elif not self._read_special(parts, quoted=True):
                raise Unparsable("a quote is not closed")
        return parts or [Text("", True)]

    def read_heredoc_body(self) -> Word:
        parts: list[Part] = []
        while self.at < len(self.source):
            self.budget.spend()
            if match := self.take(_HEREDOC):
                parts.append(Text(match[0], True))
            else:
                self._read_special(parts, quoted=True)
        return tuple(parts)

    def _read_dollar(self, parts: list[Part], quoted: bool) -> None:
        self.at += 1
        self.take(_CONTINUATIONS)
        if match := self.take(_NAME):
            parts.append(Parameter(match[0], quoted))
        elif arithmetic := self.read_arithmetic():
            parts.append(arithmetic)
        elif self.skip("("):
            parts.append(Substitution(self.read_substitution(), quoted))
        elif self.skip("{"):
            parts.extend(self._read_braced(quoted))
        elif self.skip("["):
            parts.append(Arithmetic(self.read_enclosed("[", "]", quoted=True)))
        elif not quoted and self.peek() == "'":
            text = unescape(self.expect(_ANSI_C)[1], self.budget)
            parts.append(Text(text.partition("\0")[0], True))
        elif quoted or self.peek() != '"':
            parts.append(Text("$", True))

    def read_arithmetic(self) -> Arithmetic | None:
        """Read `((…))`. Two parentheses that close apart are subshells, and are left unread."""
        start = self.at
        if self.skip("(("):
            expression = self.read_enclosed("(", ")", quoted=True)
            if self.skip(")"):
                return Arithmetic(expression)
            self.budget.spend(characters=self.at - start)
        self.at = start
        return None

    def _read_braced(self, quoted: bool) -> list[Part]:
        prefix, name = self.expect(_BRACED_NAME).groups()
        parameter = Parameter(name, quoted, prefix)
        index: Word = ()
        if self.skip("["):
            index = self.read_enclosed("[", "]", quoted=True)
            parameter.index = "".join(part.text if isinstance(part, Text) else "$" for part in index)
        parameter.operator = self.expect(_OPERATOR)[0]
        parameter.argument = self.read_enclosed("", "}", quoted=quoted)
        parameter.argument += tuple(Arithmetic((part,)) for part in index if isinstance(part, Substitution))
        return [parameter]

    def read_enclosed(self, opener: str, closer: str, *, quoted: bool) -> Word:
        """Read up to the matching `closer`."""
        parts: list[Part] = []
        depth = 0
        with self.budget:
            while (symbol := self.peek()) != closer or depth:
                self.budget.spend()
                if not symbol:
                    raise Unparsable("a bracket is not closed")
                if match := self.take(_ENCLOSED):
                    if not quoted and match[0][-1] in "<>" and self.peek() == "(":
                        raise Unparsable("a process substitution is inside an expansion")
                    parts.append(Text(match[0], quoted))
                elif self._read_special(parts, quoted=quoted):
                    # Here single quotes hide the closer, yet bash still expands what is between them.
                    last = parts[-1] if symbol == "'" and quoted else None
                    if isinstance(last, Text) and ("$(" in last.text or "`" in last.text):
                        raise Unparsable("shells disagree about this quotation")
                else:
                    depth += (symbol == opener) - (symbol == closer)
                    parts.append(Text(symbol, quoted))
                    self.at += 1
        self.at += 1
        return tuple(parts)
