"""Follows a script's control flow. Every branch is taken, in every state that the shell may be in."""

from functools import partial

from wardstream.policy.shell.commands import CommandRunner, Outcome
from wardstream.policy.shell.locations import Zone, split
from wardstream.policy.shell.state import State, distinct
from wardstream.policy.shell.syntax import (
    Block,
    Chain,
    Choice,
    Command,
    Function,
    Loop,
    Node,
    Pipeline,
    Redirected,
    Subshell,
    bare_text,
)
from wardstream.policy.shell.values import is_wild, one_of

_MAX_LINES_FOLLOWED = 32


class Walker(CommandRunner):
    def run_whole(self, node: Node, state: State) -> None:
        """Run a script, then what it leaves behind: traps, aliases and functions that it never calls."""
        self.first = _first_command(node)
        endings = self.run(node, [state], None).states
        while self.postponed:
            name, body, earlier = self.postponed.pop()
            if name and name in self.called:
                continue
            for ending in endings:
                variables = {**earlier.variables, **ending.variables}
                self.call_function(name, body, State(ending.cwd, variables, earlier.elsewhere), None)

    def run(self, node: Node, states: list[State], stdin: str | None) -> Outcome:
        self.found.budget.spend(len(states) * (1 + len(states[0].variables) // 32))
        if isinstance(node, Command):
            return _any_of([self.run_command(node, state, stdin) for state in states])
        with self.found.budget:
            match node:
                case Block():
                    return self._block(node, states, stdin)
                case Chain():
                    return self._chain(node, states, stdin)
                case Pipeline():
                    for stage in node.stages:
                        stdin = self.run(stage, states, stdin).printed
                    return Outcome(states, stdin or "")
                case Subshell():
                    return Outcome(states, self.run(node.body, states, stdin).printed)
                case Choice():
                    return _any_of([self.run(branch, states, stdin) for branch in node.branches])
                case Loop():
                    loop = self._for if node.variable else self._while
                    earlier_jumps = len(self.jumps)
                    outcomes = [loop(node, state, stdin) for state in states]
                    self.found.budget.spend(len(self.jumps) - earlier_jumps)
                    return _any_of([*outcomes, Outcome(self.jumps[earlier_jumps:])])
                case Redirected():
                    return _any_of(
                        [
                            self.redirected(
                                node.redirects, state, stdin, partial(self.run, node.body, [state])
                            )
                            for state in states
                        ]
                    )
                case Function():
                    self.functions.setdefault(node.name, []).append(node.body)
                    self.called.discard(node.name)
                    self.postponed.append((node.name, node.body, states[0]))
                    return Outcome(states)

    def _block(self, block: Block, states: list[State], stdin: str | None) -> Outcome:
        printed = []
        for statement in block.statements:
            after, text = self.run(statement, states, stdin)
            if isinstance(statement, Command) and (stuck := self._after_failed_cd(states, after)):
                after = distinct(after + stuck)
            states = after
            printed.append(text)
        return Outcome(states, self._joined(printed))

    def _chain(self, chain: Chain, states: list[State], stdin: str | None) -> Outcome:
        skipping: list[State] = []  # states in which an earlier link ended the chain
        printed = []
        for position, (operator, statement) in enumerate(chain.links):
            if operator == "||":
                states = distinct(states + skipping)
                skipping = []
            after, text = self.run(statement, states, stdin)
            printed.append(text)
            if operator == "||":
                after = distinct(after + states)
            else:
                skipping = distinct(
                    skipping + (states if position else []) + self._after_failed_cd(states, after)
                )
            states = after
        has_alternatives = any(operator == "||" for operator, _ in chain.links)
        return Outcome(
            distinct(states + skipping), one_of(printed) if has_alternatives else self._joined(printed)
        )

    def _after_failed_cd(self, before: list[State], after: list[State]) -> list[State]:
        """A `cd` can fail. That matters when it would leave the shell somewhere outside the workspace."""
        reached = {state.cwd for state in after}
        return [
            state
            for state in before
            if state.cwd not in reached and self.found.site.zone(split(state.cwd)) is Zone.OUTSIDE
        ]

    def _for(self, loop: Loop, state: State, stdin: str | None) -> Outcome:
        values = list(dict.fromkeys(self.expander(state, stdin).fields(loop.words)))
        may_not_run = all(map(is_wild, values))
        states, printed = [state], []
        for value in values or [""]:
            states, text = self.run(
                loop.body, distinct(s.assign(loop.variable, value) for s in states), stdin
            )
            printed.append(text)
        return Outcome(distinct(states + [state] * may_not_run), self._joined(printed))

    def _while(self, loop: Loop, state: State, stdin: str | None) -> Outcome:
        """Run the body for each line of input, and again if the first round changed the state."""
        feeds = [stdin]
        if stdin and 1 < stdin.count("\n") <= _MAX_LINES_FOLLOWED:
            feeds += dict.fromkeys(line + "\n" for line in stdin.split("\n") if line)
            # `read` takes a line at a time, so only other programs can see the input whole.
            feeds = feeds[1:] if _starts_by_reading(loop.body) else feeds[:1]
        outcomes = [self.run(loop.body, [state], feed) for feed in feeds or [stdin]]
        states = distinct(after for outcome in outcomes for after in outcome.states)
        if states != [state]:
            states = states + self.run(loop.body, states, (feeds or [stdin])[-1]).states
        return Outcome(distinct([state, *states]), self._joined([outcome.printed for outcome in outcomes]))

    def _joined(self, texts: list[str]) -> str:
        self.found.budget.spend(0, sum(map(len, texts)))
        return "".join(texts)


def _first_command(node: Node) -> Command | None:
    if isinstance(node, Block) and node.statements:
        return _first_command(node.statements[0])
    if isinstance(node, Chain):
        return _first_command(node.links[0][1])
    return node if isinstance(node, Command) else None


def _starts_by_reading(node: Node) -> bool:
    while isinstance(node, Block) and node.statements:
        node = node.statements[0]
    return isinstance(node, Command) and bool(node.words) and bare_text(node.words[0]) == "read"


def _any_of(outcomes: list[Outcome]) -> Outcome:
    if len(outcomes) == 1 and len(outcomes[0].states) == 1:
        return outcomes[0]
    states = distinct(state for outcome in outcomes for state in outcome.states)
    return Outcome(states, one_of([outcome.printed for outcome in outcomes]))
