"""What a command line says that it destroys, for a program that no row describes.

Command lines share a grammar: nouns and a verb lead, flags skip the question, and a query is passed as text.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from wardstream.policy.shell import checks, queries
from wardstream.policy.shell import vocabulary as known
from wardstream.policy.shell.assessment import Assessment
from wardstream.policy.shell.inspection import Inspection
from wardstream.policy.shell.locations import Zone, split
from wardstream.policy.shell.rehearsals import is_for_tests, is_rehearsal
from wardstream.policy.shell.state import State
from wardstream.policy.shell.values import CONTENT, without_globs
from wardstream.policy.shell.vocabulary import plain_name, tokens_of

_LEADING_WORDS = 8
_SUBCOMMAND = re.compile(r"[A-Za-z][A-Za-z0-9_:-]{0,79}|(?:ecto|db)\.[a-z.]{1,20}")
_ACCEPTS_LOSS = re.compile(
    r"--?(?:(?:accept|allow|force|confirm)-?(?:data-?loss|destructive[\w-]*|reset|drop|delete|destroy)"
    r"|(?:delete|destroy|drop|wipe|purge|erase|reset)-(?:all-)?(?:data|db|databases?|tables?|schema|storage|volumes?)"
    r"|yes-i-really[\w-]*)(?:=true)?",
    re.IGNORECASE,
)
_VERB_AS_FLAG = re.compile(r"--?(?:drop|purge|wipe|destroy|truncate|delete|reset|clean|fresh)")
_SERVICE_IN_NAME = re.compile(r"(?:ctl|cli|admin|adm|cloud)$")
_DATABASE_IN_NAME = re.compile(r"sql|mongo|redis|^pg|db$|^db|migrat")
_DATABASE_FILE = re.compile(r"\.(?:db|sqlite3?|duckdb)$")
_RELOADS = frozenset({("schema", "load"), ("structure", "load"), ("fixtures", "load"), ("seed", "replant")})
_TO_THE_START = frozenset({"zero", "base", "0", "VERSION=0", "--all", "-all", "all"})
_INSTALLS = frozenset(
    {"remove", "rm", "uninstall", "prune", "config", "pkg", "update", "i", "store", "plugin"}
)


def judge(found: Inspection, program: str, words: Sequence[str], state: State, stdin: str | None) -> None:
    name = plain_name(program)
    if name in known.LOCAL_PROGRAMS or not (words or stdin or "-" in name or "_" in name):
        return
    if is_rehearsal(name, words) or is_for_tests(words, state) or is_on_scratch_database(found, words, state):
        return
    leading = _leading(words)
    if name in known.TASK_RUNNERS and leading and leading[0] in _INSTALLS:
        return
    is_installed = "/" not in program and "." not in program
    is_in_scratch = not state.elsewhere and found.site.zone(split(state.cwd)) is Zone.TEMPORARY
    if said := _said_by(name, leading, words, is_installed=is_installed, is_in_scratch=is_in_scratch):
        found.report(said)
    if "test" in tokens_of(name) or not known.READING_TEXT.isdisjoint([*leading[:2], *tokens_of(name)]):
        return
    if any(_is_wiping(found, text) for text in (*_texts(words), stdin or "")):
        found.report(checks.DROPS_DATA)
    if _is_about_a_database(name, leading) and known.HARMLESS.isdisjoint({*leading[:2]} - {"query"}):
        for word in words:
            if word.endswith((".sql", ".cql")):
                found.note_run(word.rpartition("=")[2], "query", state)
        if CONTENT in (stdin or ""):
            found.note_run_of_what_was_read("query")


def is_on_scratch_database(found: Inspection, words: Sequence[str], state: State) -> bool:
    paths = [word for word in words if word == ":memory:" or _DATABASE_FILE.search(word)]
    return bool(paths) and all(
        path == ":memory:"
        or (not state.elsewhere and found.site.zone(split(found.locate(path, state))) is Zone.TEMPORARY)
        for path in paths
    )


def _leading(words: Sequence[str]) -> list[str]:
    """The words that may be subcommands. Which options take a value is unknown, so some are values."""
    leading = []
    for before, word in pairwise(["", *words]):
        is_value = before in known.NAMING and not (word in known.DESTROYING and before in ("-g", "-m"))
        # A value must not end the search by being `test` or `plan`.
        may_be_value = before.startswith("-") and "=" not in before and word in known.HARMLESS
        if not (is_value or may_be_value) and _SUBCOMMAND.fullmatch(word):
            leading.append(word)
    return leading[:_LEADING_WORDS]


def _texts(words: Sequence[str]) -> list[str]:
    options = (
        word.partition("=")[::2] if word.startswith("-") and "=" in word else (before, word)
        for before, word in pairwise(["", *words])
    )
    return [value for option, value in options if option not in known.NAMING]


def _is_wiping(found: Inspection, text: str) -> bool:
    if " " not in text and "." not in text and ":" not in text:
        return False
    found.budget.spend(characters=len(text))
    text = without_globs(text)
    return queries.is_wiping_statement(text) or queries.calls_a_wipe(text)


def _is_about_a_database(name: str, leading: Sequence[str]) -> bool:
    tokens = {token for word in (name, *leading) for token in tokens_of(word)}
    return _DATABASE_IN_NAME.search(name) is not None or not known.DATABASES.isdisjoint(tokens)


def _phrase(name: str, leading: Sequence[str]) -> list[str]:
    """The tokens up to the first verb that changes nothing."""
    tokens: list[str] = []
    for word in leading:
        own = tokens_of(word)
        is_for_tests = "test" in own and ":" in word
        if own[0] in known.HARMLESS and not (own[0] in known.SCRATCH and name in known.TASK_RUNNERS):
            break
        if not is_for_tests:
            tokens += own
    return tokens


def _said_by(
    name: str, leading: Sequence[str], words: Sequence[str], *, is_installed: bool, is_in_scratch: bool
) -> Assessment | None:
    flags = {word.partition("=")[0] for word in words if word.startswith("-") and not word.endswith("=false")}
    tokens = _phrase(name, leading)
    if leading and not tokens:
        return None
    own = tokens_of(name)
    said = {*tokens, *(own if is_installed and known.HARMLESS.isdisjoint(own) else ())}
    is_database = _is_about_a_database(name, tokens)
    is_resource = not known.RESOURCES.isdisjoint([*own, *tokens])
    is_remote = not known.REMOTE.isdisjoint([*tokens, *(flag.lstrip("-") for flag in flags)])
    is_unasked = not is_in_scratch and not known.SKIPPING_QUESTIONS.isdisjoint(flags)
    if any(_ACCEPTS_LOSS.fullmatch(word) for word in words):
        return checks.ACCEPTS_LOSS
    if not known.SCRATCH.isdisjoint(_around_the_verb(tokens)) and not (
        is_database or is_remote or is_resource
    ):
        return None
    if is_database and "dump" not in name and _wipes_a_database(name, said, tokens, words, flags):
        return checks.DROPS_DATA
    if name in known.TASK_RUNNERS:
        is_meant = is_resource or is_remote or "destroy" in said
        return checks.DESTROYS if is_meant and not known.DESTROYING.isdisjoint(said) else None
    if not known.DESTROYING.isdisjoint(tokens) or (is_resource and not known.DESTROYING.isdisjoint(said)):
        return checks.DESTROYS
    is_service = is_resource or is_remote or _SERVICE_IN_NAME.search(name) is not None
    if not known.REMOVING.isdisjoint(tokens) and (is_service or is_unasked or any(map(_is_url, words))):
        return checks.DESTROYS
    verbs = {flag.lstrip("-") for flag in flags if _VERB_AS_FLAG.fullmatch(flag)} & known.DESTROYING
    return checks.DESTROYS if verbs and (is_service or (tokens and verbs - {"delete", "truncate"})) else None


def _around_the_verb(tokens: Sequence[str]) -> Sequence[str]:
    """What it acts on. A later word is only a name, and a volume may be called `cache`."""
    at = next((at for at, token in enumerate(tokens) if token in known.DESTROYING | known.REMOVING), 0)
    return [token for token in tokens[max(at - 1, 0) : at + 2] if token != "node" or "modules" in tokens]


def _is_url(word: str) -> bool:
    return "://" in word and not word.startswith("file:")


def _wipes_a_database(
    name: str, said: set[str], tokens: Sequence[str], words: Sequence[str], flags: set[str]
) -> bool:
    if not known.SCRATCH.isdisjoint(_around_the_verb(tokens)) and "cache" in tokens:
        return False
    if not (known.DESTROYING | known.REBUILDING | {"reset", "flush", "empty", "recreate"}).isdisjoint(said):
        return True
    moves = not (known.UNDOING | {"migrate", "update"}).isdisjoint(said)
    if moves and not _TO_THE_START.isdisjoint([*words, *tokens]):
        # `migrate --all` goes forwards.
        return not known.UNDOING.isdisjoint(said) or not {"zero", "0", "VERSION=0"}.isdisjoint(words)
    return (
        not _RELOADS.isdisjoint(pairwise(tokens))
        or ("push" in said and "--force" in flags)
        or (any(map(_VERB_AS_FLAG.fullmatch, flags)) and "export" not in name)
    )
