"""Turns a script's outline into a syntax tree, with tree-sitter-bash.

The outline is the script with each simple command replaced by a numbered name, as in
`if c0 ; then c1 | c2 ; fi`.
"""

from collections.abc import Sequence
from functools import lru_cache

import tree_sitter
import tree_sitter_bash

from wardstream.policy.shell.budget import Budget, TooComplex, Unparsable
from wardstream.policy.shell.syntax import (
    Block,
    Chain,
    Choice,
    Command,
    Function,
    Loop,
    Node,
    Pipeline,
    Redirect,
    Redirected,
    Subshell,
    Word,
)

_BASH = tree_sitter.Language(tree_sitter_bash.language())
_CLOSER_OF = {"if": "fi", "do": "done", "{": "}", "(": ")", "case": "esac"}
# The parser's time is quadratic in a pipeline's length, and in the length of text with errors.
_MAX_STAGES = 64
_STEPS_PER_TOKEN = 6
_SHORT = 64


def _parsed(outline: str) -> tree_sitter.Tree:
    return tree_sitter.Parser(_BASH).parse(outline.encode())


# An outline has none of a command's words, and a few, such as `c0 && c1`, fit most commands.
_parsed_once = lru_cache(maxsize=256)(_parsed)


class Outline:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._tokens: list[str] = []
        self._length = 0
        self._commands: list[Command] = []
        self._headers: list[tuple[str, list[Word]]] = []
        self._redirects_by_end: dict[int, list[Redirect]] = {}
        self._awaited: list[str] = []
        self._after_statement = False
        self._stages = 0
        self._placed = 0

    @property
    def is_open(self) -> bool:
        return bool(self._awaited)

    def _add(self, token: str, *, ends_statement: bool = False) -> None:
        self._budget.spend(_STEPS_PER_TOKEN)
        self._tokens.append(token)
        self._length += len(token) + 1
        self._after_statement = ends_statement

    def _start_statement(self, token: str, *, ends_statement: bool = False) -> None:
        if self._after_statement:
            raise Unparsable("two statements have no separator")
        self._add(token, ends_statement=ends_statement)

    def add_command(self, command: Command) -> None:
        self._start_statement(f"c{len(self._commands)}", ends_statement=True)
        self._commands.append(command)

    def separate(self, operator: str) -> None:
        if not self._after_statement:
            raise Unparsable("an operator follows no statement")
        self._stages = self._stages + 1 if operator in ("|", "|&") else 0
        if self._stages > _MAX_STAGES:
            raise TooComplex("a pipeline is too long")
        self._add(operator)

    def end_line(self) -> None:
        if self._after_statement:
            self.separate(";")

    def open(self, keyword: str) -> None:
        if keyword in ("then", "elif", "else", "do"):
            self.end_line()
        self._start_statement(keyword)
        if keyword in _CLOSER_OF:
            self._awaited.append(_CLOSER_OF[keyword])

    def close(self, keyword: str, redirects: list[Redirect]) -> None:
        if not self._awaited or self._awaited.pop() != keyword:
            raise Unparsable("a block is closed that is not open")
        self.end_line()
        self._add(keyword, ends_statement=True)
        self._redirects_by_end[self._length - 1] = redirects

    def open_loop(self, variable: str, words: list[Word]) -> None:
        self._start_statement(f"for h{len(self._headers)} ;")
        self._headers.append((variable, words))

    def open_function(self, name: str) -> None:
        self._start_statement(f"h{len(self._headers)} ( )")
        self._headers.append((name, []))

    def open_case(self, subject: Command) -> None:
        self.open("case")
        self.add_command(subject)
        self._add("in")

    def open_case_item(self, patterns: Command) -> None:
        self._add("pattern )")
        self.add_command(patterns)
        self.end_line()

    def end_case_item(self) -> None:
        if self._awaited[-1:] != ["esac"]:
            raise Unparsable("a case item ends outside a case")
        self.end_line()
        self._add(";;")

    def tree(self) -> Node:
        if len(self._tokens) == len(self._commands) == 1:
            return self._commands[0]
        if self._awaited or (self._tokens and self._tokens[-1] in ("|", "|&", "&&", "||")):
            raise Unparsable("the command is incomplete")
        root = (_parsed if self._length > _SHORT else _parsed_once)(" ".join(self._tokens)).root_node
        if root.has_error:
            raise Unparsable("the command is not valid shell")
        tree = self._block(root.children)
        if self._placed != len(self._commands):
            raise Unparsable("a command has no place in the tree")
        return tree

    def _block(self, children: Sequence[tree_sitter.Node]) -> Block:
        statements: list[Node] = []
        for child in children:
            if child.is_named:
                statements.append(self._statement(child))
            elif child.type == "&":
                statements[-1] = Subshell(statements[-1])
        return Block(statements)

    def _command(self, node: tree_sitter.Node) -> Command:
        self._placed += 1
        return self._commands[_number(node)]

    def _statement(self, node: tree_sitter.Node) -> Node:
        if node.type == "command":
            return self._command(node)
        with self._budget:
            if node.type == "list":
                return self._chain(node)
            if node.type == "pipeline":
                return Pipeline([self._statement(stage) for stage in node.named_children])
            if node.type == "function_definition":
                name, body = node.named_children
                return Function(self._headers[_number(name)][0], self._statement(body))
            compound = self._compound(node)
        redirects = self._redirects_by_end.get(node.end_byte)
        return Redirected(compound, redirects) if redirects else compound

    def _chain(self, node: tree_sitter.Node) -> Chain:
        links: list[tuple[str, Node]] = []
        while node.type == "list":
            node, operator, right = node.children
            links.append((operator.type, self._statement(right)))
        links.append(("&&", self._statement(node)))
        return Chain(links[::-1])

    def _compound(self, node: tree_sitter.Node) -> Node:
        children = node.children
        match node.type:
            case "compound_statement" | "do_group":
                return self._block(children)
            case "subshell":
                return Subshell(self._block(children))
            case "while_statement":
                return Loop(Block([self._block(children[:-1]), self._block(children[-1].children)]))
            case "for_statement":
                return Loop(self._block(children[-1].children), *self._headers[_number(children[1])])
            case "if_statement":
                return self._conditional(children)
            case "case_statement":
                items = [self._block(item.children[2:]) for item in node.named_children[1:]]
                return Block([self._command(children[1]), Choice([*items, Block([])])])
        raise Unparsable("the command uses syntax that is not followed")

    def _conditional(self, children: list[tree_sitter.Node]) -> Node:
        clauses = [[child for child in children if not child.type.endswith("_clause")]]
        clauses += [child.children for child in children if child.type.endswith("_clause")]
        conditions: list[Node] = []
        branches: list[Node] = [] if clauses[-1][0].type == "else" else [Block([])]
        for clause in clauses:
            split = next((index for index, child in enumerate(clause) if child.type == "then"), 0)
            conditions.append(self._block(clause[:split]))
            branches.append(self._block(clause[split:]))
        return Block([*conditions, Choice(branches)])


def _number(node: tree_sitter.Node) -> int:
    digits = (node.text or b"")[1:]
    if not digits.isdigit():
        raise Unparsable("a keyword is out of place")
    return int(digits)
