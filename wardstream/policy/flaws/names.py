"""Names of tools, agents, arguments and senders that nothing will have."""

import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

from wardstream.policy.actions.profiles import BUILT_IN_PROFILES, name_covering
from wardstream.policy.flaws.flaw import Flaw, Place, Sign, first_sign, meant_by

_CLASS = re.compile(r"\[[^\]]+\]")
_SEVERAL = "this is one name; write several as a list, in [ ]"
_ANY_NAME = (
    Sign(r"\A\s*\Z", "it is empty"),
    Sign(r"\A\s|\s\Z", "it starts or ends with a blank or a line break"),
    Sign("[\x00-\x1f\x7f\u200b\u2060\ufeff]", "it holds an invisible character"),
)
_NOT_A_GLOB = "this is a glob, with * and ?, and not a regular expression"
_TOOL = (
    *_ANY_NAME,
    Sign(r"\A[\w-]+\(.*\)\Z", "give the tool's name alone, and test its command or path under `arguments`"),
    Sign(r"[|,;]", _SEVERAL),
    Sign(r"\A\^|\$\Z|\\|\.\+|\A\.\*|_\.\*", _NOT_A_GLOB),
    Sign(r"\A!", "a glob cannot be negated; in a rule, write `when: tool != ...`"),
    Sign(r"\Amcp__(?:(?!__)[^*?])+(?:__)?\Z", "this names a server; its tools are mcp__SERVER__*", False),
    Sign(r"[^\x00-\x7f]", "it holds a letter that is not ASCII", False),
)
_AGENT = (
    *_ANY_NAME[1:],
    Sign(r",|\D\|\D|\*\||\|\*", _SEVERAL, False),
    Sign(r"\A\^|\$\Z|\\|\.\+|(?:\A|[_-])\.\*", _NOT_A_GLOB, False),
)
_ARGUMENT = (
    *_ANY_NAME,
    Sign(r"[|,;]", "this is one argument; name each by itself"),
    Sign(r"\A\$?\.|\.\.|\.\Z", "write a path such as message.to, from the call's own arguments"),
    Sign(r"\[\d+\]", "a list's items cannot be picked by number; leave it out to test each"),
    Sign(r"(?i)\A(?:args|arguments|tool_input)\.", "a path starts inside the call's arguments", False),
)
_SENDER = (
    *_ANY_NAME,
    Sign(r"\*", "a sender is one exact id, and * is no wildcard here"),
    Sign(r"@\S*[,;|]\s*\S+@|, ", "this is one sender; give each by itself", False),
    Sign(r"\A@[\w-]+\.[a-z]{2,}\Z", "a sender is one exact id, not a domain", False),
)


def tool_spelling(pattern: str, place: Place) -> Iterator[Flaw]:
    # Within a class, as in `a[|]b`, any sign stands for itself.
    return first_sign(_CLASS.sub("x", pattern), _TOOL, place)


def rule_tool(pattern: str, profiled: Collection[str], place: Place) -> Iterator[Flaw]:
    """Only profiles say which tools there are, so an unknown name is doubted only when it is near one."""
    if flaws := list(tool_spelling(pattern, place)):
        yield from flaws
        return
    if pattern in profiled or pattern in BUILT_IN_PROFILES:
        return
    known = dict.fromkeys([*BUILT_IN_PROFILES, *profiled])
    if " " in pattern and any(word in known for word in pattern.split()):
        yield Flaw.likely(place, _SEVERAL)
    elif re.search(r"[*?[]", pattern):
        but_for_case = [name for name in known if fnmatchcase(name.lower(), pattern.lower())]
        is_written = any(name in profiled for name in but_for_case) or "_" not in pattern
        if but_for_case and is_written and not any(fnmatchcase(name, pattern) for name in but_for_case):
            yield Flaw.likely(place, f"case counts, so {pattern!r} does not match {but_for_case[0]!r}")
    elif name_covering(pattern, profiled) in (None, "*") and (meant := meant_by(pattern, known)):
        yield Flaw.likely(place, f"no profile knows {pattern!r}; did you mean {meant!r}?")


def agent(pattern: str, place: Place) -> Iterator[Flaw]:
    return first_sign(_CLASS.sub("x", pattern), _AGENT, place)


def argument(pattern: str, place: Place) -> Iterator[Flaw]:
    return first_sign(pattern, _ARGUMENT, place)


def sender(source_id: str, place: Place) -> Iterator[Flaw]:
    return first_sign(source_id, _SENDER, place)


def one_of(name: str, known: Collection[str], place: Place) -> Iterator[Flaw]:
    """For a channel or an action type, where users may have their own beside the known ones."""
    if re.search(r"[*|,]", name):
        yield Flaw.sure(place, "this is one exact name, not a pattern or a list")
    elif meant := meant_by(name, known):
        yield Flaw.likely(place, f"{name!r} is not built in; did you mean {meant!r}?")
