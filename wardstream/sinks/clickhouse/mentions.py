"""The records that are from, to or about one person, in SQL."""

import re

from wardstream.policy.senders.ids import fold_case, normalise_sender
from wardstream.sinks.clickhouse.rows import column_text
from wardstream.topics.encoding import Json
from wardstream.topics.kinds import POLICY

NOT_SEARCHED = (
    "Not searched: text that no record keeps (a message or result beyond its snippet, the rest of a shortened "
    "argument, all text under audit.log_raw_input: false), erased content, and the person's other names and "
    "addresses, which each need a search of their own. These records may name other people too."
)
ONLY_THEIR_OWN = (
    "--source picks only the records that have this sender. For a person's request use --subject, which also "
    "finds what was sent to them or is about them."
)

_TEXTS = "snippet, description, arguments, component, approver, session_id"
_LINKS = (
    "arrayFilter(link -> link.3 != '', "
    "[(toString(agent_id), session_id, call_id), (toString(agent_id), session_id, approval_id)])"
)
HAS_LINKS = "(call_id != '' OR approval_id != '')"
_CLUE = re.compile("[a-z0-9._+-]+(?:@[a-z0-9._+-]+)?")
_WORD = r"\pL\pN\pM"
_UNSPACED = r"|[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]"
# These join two words into another id, but not where they only stand beside one, as a full stop does.
_JOINS_BEFORE, _JOINS_AFTER = r"._+@'\-", r"._+@\-"
_SPELLINGS = {"@": "(?:[@]|[%]40)", '"': r'[\\]?["]', "\\": r"[\\]{1,2}", " ": r"(?:\s|[\\][nrt])+"}


def about(table: str, person: str) -> tuple[str, Json]:
    names, parameters = naming(person)
    return f"({names} OR {linked_to(table, names)})", parameters


def linked_to(table: str, condition: str) -> str:
    """With a call go its result and the answer to its prompt, which need not repeat the name."""
    links = f"SELECT arrayJoin({_LINKS}) FROM {table} WHERE {HAS_LINKS} AND {condition}"
    return f"(NOT erased AND arrayExists(link -> link IN ({links}), {_LINKS}))"


def naming(person: str) -> tuple[str, Json]:
    """Their id as the sender, or whole in a text, in any case."""
    name = column_text(normalise_sender(person))
    # The raw content has wardstream's own words and numbers too, which only an address is never among.
    raw = "content" if "@" in name else f"if(kind = '{POLICY}', content, '')"
    # An escape is no part of the clue, since the content spells it otherwise than the columns do.
    clue = max(_CLUE.findall(normalise_sender(person)), key=len, default="")
    spellings = dict.fromkeys((clue, clue.replace("@", "%40")))
    clues = {f"person_clue_{number}": one for number, one in enumerate(spellings)}
    has_clue = " OR ".join(
        f"positionCaseInsensitive({column}, {{{one}:String}}) > 0"
        for column in ("content", "session_id")
        for one in clues
    )
    is_sender = "source_id = unhex({person:String})"
    is_named = f"match(concatWithSeparator(' | ', {_TEXTS}, {raw}), unhex({{person_pattern:String}}))"
    # In two steps, so that ClickHouse reads the other texts only where the clue is.
    condition = f"(({is_sender} OR {has_clue}) AND ({is_sender} OR {is_named}))"
    return condition, clues | {"person": name.encode().hex(), "person_pattern": _pattern(name).encode().hex()}


def _pattern(name: str) -> str:
    """For RE2, over plain text and over JSON, where a line break is a backslash and a letter."""
    backslash = r"\\" * (name[0] in "bfnrtu")
    before = (
        rf"^|[^{_WORD}{_JOINS_BEFORE}{backslash}]|[\\][nrt]|[%][0-9][0-9A-Fa-f]"
        + _UNSPACED * name[0].isascii()
    )
    after = rf"$|[^{_WORD}{_JOINS_AFTER}\\]|[\\][^u]" + _UNSPACED * name[-1].isascii()
    spelt = "".join(_SPELLINGS.get(letter) or _in_any_case(letter) for letter in re.sub(" +", " ", name))
    return f"(?:{before})[{_JOINS_BEFORE}]*{spelt}[{_JOINS_AFTER}]*(?:{after})"


def _in_any_case(letter: str) -> str:
    """Not `(?i)`, which would take a look-alike such as the Kelvin sign for its letter."""
    cases = {letter, *(upper for upper in [letter.upper()] if fold_case(upper) == letter)}
    return "[" + "".join(rf"\x{{{ord(one):x}}}" for one in sorted(cases)) + "]"
