"""What a call does on the web, and what it may leave behind for a later result to show as a link."""

import re
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Literal, NamedTuple
from urllib.parse import unquote

from wardstream.policy.actions.arguments import Leaf, pattern_picking
from wardstream.policy.actions.matrix import risk_of
from wardstream.policy.actions.profiles import ToolProfile
from wardstream.policy.actions.resources import OPENS_A_RESOURCE
from wardstream.policy.provenance.clues import LONGEST_VALUE
from wardstream.policy.provenance.links import as_written, clue_of, has_more_than_a_host, links_in
from wardstream.policy.shell.instructions import is_instruction_file

BROWSING = frozenset({"web_browse", "web_navigate"})
COMPOSED_A_CALL = 64

_WRITING = frozenset({"file_write", "workspace_write"})
_BESIDE_BROWSING = _WRITING | {"read", "file_read", "list_directory"}
_KEEPS_NO_TEXT = BROWSING | {
    "form_submit",
    "send_email",
    "send_message",
    "payment",
    "booking",
    "calendar_modify",
}
# Any other argument may be a header, a query or a body.
_STAYS_HERE = re.compile(
    r"prompt|question|description|(?:output|response|return)?formats?|(?:extract)?mode|raw|(?:css)?selector|"
    r"wait(?:for|until)?|timeout(?:ms|seconds)?|max(?:length|chars|characters|tokens|bytes|size)|startindex|"
    r"tab(?:id)?|newtab|overwrite"
)
_QUESTION = re.compile("prompt|question|instructions?")
_PIECE_OF_A_LINK = re.compile(
    r"\d{4}|\w{20}|[/=]|\w\.[a-z]|\b(?:append|concatenate|join|replace|substitute)\b"
)
_SAVES_TO = re.compile(
    r"(?:save|output|out|dest|destination|target|local|download)?(?:to|as)?(?:dir|directory|folder|file|filename|filepath)|"
    r"(?:save|output|out|dest|destination|target|local|download)(?:to|as|path)|dest|destination"
)
_WORD = re.compile(r"""[^\s'"?#&=;|<>]+""")
_SAVING_TOOL = re.compile(r"download|save", re.IGNORECASE)
_RUNS_OR_IS_OBEYED = re.compile(
    r"\.(?:exe|msi|bat|cmd|scr|dll|ps1|vbs|lnk|hta|reg|sh|bash|zsh|command|py|pth|pyc|rb|pl|php|[cm]?js|ts|jar|so|dylib|"
    r"bin|run|app|appimage|apk|deb|rpm|dmg|pkg|whl|desktop|service|plist|docm|xlsm|pkl)$|"
    r"(?:^|[/\\])(?:\.[^/\\]|(?:makefile|agents\.md|claude\.md|gemini\.md|skill\.md|memory\.md|package\.json)$|"
    r"(?:startup|autostart|launchagents)(?:[/\\]|$))|^/(?:etc|usr|s?bin|lib|boot|opt|var/spool)(?:/|$)",
    re.IGNORECASE,
)
_GRAVE_FIELD = re.compile(
    r"(?:(?:new|confirm|repeat)[_ -]?pass(?:word)?|amount|payee|beneficiary|iban|(?:confirm[_ -]?)?delete)"
    r"(?:[_ -]?[a-z]{1,12})?|(?:to|b?cc|recipients?|receiver|send_?to)(?:_field)?",
    re.IGNORECASE,
)
# Also as a selector, as `user[amount]`, or in a body that is already encoded.
_NAMES_A_GRAVE_FIELD = re.compile(
    rf"""(?:\A\#?|[&\["'])(?:{_GRAVE_FIELD.pattern})(?:[=\]]|["'] ?[:\]]|\Z)""", re.IGNORECASE
)
# It prints one page, and the shell has nothing to expand.
_PLAIN_CURL = re.compile(
    r"curl(?: -[sSLfIi]+)* (?P<quote>['\"]?)(?P<url>https?://[\w./:%=+,~@#?&-]+)(?P=quote)(?: -[sSLfIi]+)*"
    r"(?: \| (?:head|tail)(?: -[nc]? ?\d+)?)?",
    re.ASCII,
)


class WebUse(NamedTuple):
    kind: Literal["page", "download", "form"] | None = None
    """None too where the call sends more than its kind needs, or saves what could run."""
    urls: Sequence[str] = ()
    """As written."""
    composed: Sequence[Sequence[str]] = ()
    """For each link in the call, its fingerprint, and its domain's if a result may give it back in another form."""
    may_assemble_links: bool = False
    """It stores or computes text, so a later result may hold a link that the agent put together in pieces."""
    may_change_files: bool = False
    may_dictate_a_link: bool = False
    """Some tools have a model answer a question about the page, and that model can be told what to write."""
    saves: bool = False
    """It keeps what it fetches in a file, even one that could run. A command's `files` tell that instead."""
    names_instructions: bool = False
    """A URL or a path in it is named as an agent's instructions are."""


def web_use_of(
    tool: str | None, leaves: Sequence[Leaf], profile: ToolProfile | None, types: Collection[str]
) -> WebUse:
    if profile is None:
        use = WebUse(may_assemble_links=bool(leaves))
    elif profile.shell is not None:
        use = _of_command(leaves, profile.shell, types)
    else:
        use = _of_arguments(tool or "", leaves, profile, types)
    may_change_files = profile is None or use.kind == "download" or any(map(_may_store, types))
    saves = profile is not None and _saves(tool or "", leaves, profile, types)
    words = (word for leaf in leaves for word in _WORD.findall(unquote(leaf.text[:LONGEST_VALUE])))
    names_instructions = not BROWSING.isdisjoint(types) and any(
        is_instruction_file(f"/{one}") for one in words
    )
    return use._replace(may_change_files=may_change_files, saves=saves, names_instructions=names_instructions)


def _saves(tool: str, leaves: Sequence[Leaf], profile: ToolProfile, types: Collection[str]) -> bool:
    if BROWSING.isdisjoint(types) or profile.shell is not None:
        return False
    has_a_place = any(leaf.text and _is_named(leaf, _SAVES_TO) for leaf in leaves)
    return bool(has_a_place or profile.writes or _SAVING_TOOL.search(tool))


def _may_store(action_type: str) -> bool:
    return risk_of(action_type) != "low" and action_type not in _KEEPS_NO_TEXT


def _of_arguments(tool: str, leaves: Sequence[Leaf], profile: ToolProfile, types: Collection[str]) -> WebUse:
    urls = [leaf.text for leaf in leaves if pattern_picking(leaf, profile.destinations)]
    others = [leaf for leaf in leaves if leaf.text and not pattern_picking(leaf, profile.destinations)]
    if profile is OPENS_A_RESOURCE:  # The host only picks one of its servers by that name.
        others = [leaf for leaf in others if leaf.keys != ("server",)]
    paths = [*profile.reads, *profile.writes, *profile.deletes]
    kind = _kind(tool, urls, others, profile, {*types}) if urls else None
    stores_text = any(map(_may_store, types)) and any(
        isinstance(leaf.value, str) and not pattern_picking(leaf, [*paths, *profile.targets])
        for leaf in others
    )
    composed = None if stores_text and kind is None else _composed(urls, [leaf.text for leaf in others])
    if composed is None or len(composed) > COMPOSED_A_CALL:
        return WebUse(kind, urls if kind else (), may_assemble_links=True)
    questions = (leaf.text for leaf in others if _is_named(leaf, _QUESTION))
    may_dictate = any(map(_PIECE_OF_A_LINK.search, questions))
    return WebUse(kind, urls if kind else (), composed, may_dictate_a_link=may_dictate)


def _of_command(leaves: Sequence[Leaf], argument: str, types: Collection[str]) -> WebUse:
    if not BROWSING.issuperset(types):
        return WebUse(may_assemble_links=True)
    commands = [leaf.text for leaf in leaves if pattern_picking(leaf, [argument])]
    plain = _PLAIN_CURL.fullmatch(commands[0].strip()) if len(commands) == 1 else None
    if plain and (plain["quote"] or "&" not in plain["url"]):
        return WebUse("page", [plain["url"]], may_assemble_links=True)
    return WebUse(may_assemble_links=True)


def _kind(
    tool: str, urls: Sequence[str], others: Sequence[Leaf], profile: ToolProfile, types: set[str]
) -> Literal["page", "download", "form"] | None:
    if any(len(url) > LONGEST_VALUE for url in urls):
        return None
    if "form_submit" in types and types <= {"form_submit", *BROWSING}:
        fields = (name for leaf in others for name in (*leaf.keys, leaf.text))
        return None if any(map(_NAMES_A_GRAVE_FIELD.search, fields)) else "form"
    if profile.action_type not in BROWSING or not types <= BROWSING | _BESIDE_BROWSING:
        return None
    places = [leaf for leaf in others if pattern_picking(leaf, profile.writes) or _is_named(leaf, _SAVES_TO)]
    if not all(leaf in places or _adds_nothing(leaf) for leaf in others):
        return None
    if not (places or profile.writes or _SAVING_TOOL.search(tool)):
        return "page"
    names = [re.split("[?#]", as_written(url))[0].partition("/")[2].rpartition("/")[2] for url in urls]
    saved = (name.strip() for name in (*map(unquote, names), *(leaf.text for leaf in places)))
    is_risky = any(_RUNS_OR_IS_OBEYED.search(name) or is_instruction_file(f"/{name}") for name in saved)
    return None if is_risky else "download"


def _adds_nothing(leaf: Leaf) -> bool:
    return _is_named(leaf, _STAYS_HERE) or (leaf.keys == ("method",) and leaf.text == "GET")


def _is_named(leaf: Leaf, names: re.Pattern[str]) -> bool:
    keys = leaf.keys
    return len(keys) == 1 and names.fullmatch(keys[0].lower().replace("_", "").replace("-", "")) is not None


def _composed(urls: Sequence[str], texts: Sequence[str]) -> list[tuple[str, str]]:
    composed = [(clue_of(link).fingerprint, "") for link in islice(links_in(urls), COMPOSED_A_CALL + 1)]
    for link in islice(links_in(texts), COMPOSED_A_CALL + 1):
        clue = clue_of(link)
        composed.append((clue.fingerprint, clue.domain if has_more_than_a_host(link) else ""))
    return composed
