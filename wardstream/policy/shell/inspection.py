"""What one analysis has found so far, and what it knows of the files that the command makes."""

from dataclasses import dataclass
from typing import Protocol

from wardstream.policy.shell import checks
from wardstream.policy.shell.assessment import CRITICAL, Assessment, worst
from wardstream.policy.shell.budget import Budget, TooComplex
from wardstream.policy.shell.drives import as_posix, has_drive
from wardstream.policy.shell.hosts import Address, address_of
from wardstream.policy.shell.instructions import is_instruction_file
from wardstream.policy.shell.locations import NOWHERE, Site, resolve, split
from wardstream.policy.shell.paths import PathRules
from wardstream.policy.shell.rows import PathRole
from wardstream.policy.shell.service import Service
from wardstream.policy.shell.state import State
from wardstream.policy.shell.table import Entry
from wardstream.policy.shell.traces import ANY_FILE, NO_TRACES, Copied, Run, Traces
from wardstream.policy.shell.values import (
    CONTENT,
    FETCHED,
    HOME,
    clean,
    could_name,
    has_holes,
    is_wild,
    without_globs,
)

_MAX_PATH_LENGTH = 4096
_MAX_LINKS = 64
STANDARD_INPUT = frozenset({"-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"})


class Inspection:
    def __init__(self, rules: PathRules, service: Service, site: Site) -> None:
        self.service = service
        self.site = site
        self.budget = Budget()
        self.network = False
        self.looked_for_service = False
        self.lists_all_processes = False  # and nothing has narrowed the list yet
        self.listed_home = False  # so a path that is only known at run time may be a token's
        self.downloaded_into: str | None = None  # where a downloaded archive was unpacked
        self.contents: dict[str, str] = {}
        self.copied_from: dict[str, str] = {}
        self.tolerated: frozenset[str] = frozenset()  # rule ids
        self.discards_work = False
        self.changes_instructions = False
        self.runs: dict[Run, None] = {}
        self.copies: dict[Copied, None] = {}
        self.parts: dict[str, str] = {}  # text that is edited into a file
        self.overwritten: set[str] = set()
        self.replaced: set[str] = set()  # overwritten whichever way the command goes
        self._files_read: dict[str, None] = {}
        self._links: dict[str, str] = {}
        self._rules = rules
        self._worst = checks.NOTHING
        self._remotes: dict[str, None] = {}
        self._changed: dict[str, None] = {}

    def report(self, found: Assessment) -> None:
        if found.rule_id in self.tolerated:
            return
        self.network |= found.network
        self._worst = found if self._worst is checks.NOTHING else worst(self._worst, found)

    def name_remote(self, remote: str) -> None:
        self._remotes[clean(without_globs(remote))] = None

    def assessment(self, traces: Traces = NO_TRACES) -> Assessment:
        found = self._worst
        return Assessment(
            found.action_type,
            found.rule_id,
            found.why,
            self.network,
            tuple(self._remotes),
            tuple(self._changed),
            traces,
        )

    def locate(self, path: str, state: State) -> str:
        """Resolve a path, through the links that this command has made."""
        self.budget.spend(1 + path.count("/") + len(state.cwd) // 64, len(path))
        if self._links and "/.." in path:
            head, _, tail = path.partition("/..")
            path = f"{self._followed(resolve(head or '/', state.cwd))}/..{tail}"
        return self._followed(resolve(path, state.cwd))

    def _followed(self, path: str) -> str:
        for link, target in reversed(self._links.items()):
            if path == link or path.startswith(link + "/"):
                path = target.rstrip("/") + path[len(link) :] or "/"
        return path

    def link(self, link: str, target: str) -> None:
        if len(self._links) >= _MAX_LINKS:
            raise TooComplex("the command makes too many links")
        self._links[link], self._changed[link] = target, None

    def judge(self, path: str, access: PathRole, state: State) -> Assessment:
        located = self.locate(path, state)
        if access in ("write", "write_tree") and (located.startswith("/dev/shm/") or located[:5] != "/dev/"):
            self._changed[located] = None
        if len(located) > _MAX_PATH_LENGTH:
            return checks.READ if access in ("list", "read", "read_tree") else checks.UNRESOLVED_PATH
        if located.startswith(("/dev/tcp/", "/dev/udp/")):
            address = Address(*(*split(located), "")[2:4])
            if self.service.is_at(address):
                return checks.CALLS_SERVICE
            return checks.LOCAL_REQUEST if address.is_loopback else checks.RAW_SOCKET
        if self.listed_home and access not in ("list", "create") and has_holes(located):
            return checks.PROTECTED
        if is_wild(located):
            self.budget.spend(sum(20 + len(name) for name in split(located) if is_wild(name)))
        return self._rules.judge(located, access, NOWHERE if state.elsewhere else self.site)

    def touch(self, path: str, access: PathRole, state: State) -> None:
        if not path or path == "-":
            return
        if access.startswith("delete") and has_drive(path):
            path = as_posix(path, self.site)
        self.report(self.judge(path, access, state))
        if access.startswith(("write", "delete")):
            self.note_change(path, state)
        if path.startswith(("~/..", f"{HOME}/..")):  # the home may be /root, one level higher
            self.report(self.judge("/root" + path[path.index("/..") :], access, state))

    def note_change(self, path: str, state: State) -> None:
        located = self.locate(path, state)
        if len(located) <= _MAX_PATH_LENGTH and is_instruction_file(located):
            self.changes_instructions = True

    def note_run(self, path: str | None, way: str, state: State, *, is_exact: bool = True) -> None:
        """The command runs a file that an earlier call may have written. With no path, any file."""
        located = ANY_FILE if path is None else self.locate(path, state)
        self._note_run(located, way, is_exact=is_exact and not state.elsewhere)

    def note_run_of_what_was_read(self, way: str) -> None:
        """A file's contents are run, and which of those that were read is not followed."""
        self.budget.spend(len(self._files_read))
        for located in self._files_read:
            self._note_run(located, way, is_exact=True)

    def _note_run(self, located: str, way: str, *, is_exact: bool) -> None:
        folder, _, name = located.rpartition("/")
        self.runs[Run(ANY_FILE if is_wild(name) else located, way, is_exact and not is_wild(folder))] = None

    def note_copy(self, source: str, target: str, state: State, *, may_be_folder: bool) -> None:
        self.copies[Copied(self.locate(source, state), self.locate(target, state), may_be_folder)] = None

    def note_edit(self, path: str, text: str, state: State) -> None:
        located = self.locate(path, state)
        self.parts[located] = f"{self.parts[located]}\n{text}" if located in self.parts else text
        self.budget.spend(characters=len(self.parts[located]))

    def note_output(self, path: str, text: str, state: State, *, appends: bool) -> None:
        """What a redirect or `tee` writes may be another file's contents."""
        self.store(path, text, state, appends=appends)
        if CONTENT in text and (target := self.locate(path, state)) in self.contents:
            self.budget.spend(len(self._files_read))
            self.copies |= dict.fromkeys(Copied(source, target) for source in self._files_read)

    def note_listing(self, folder: str, state: State) -> None:
        """The command gets the names of all that is below this folder."""
        self.listed_home = self.listed_home or self._rules.holds_home(self.locate(folder, state))

    def names_port(self, word: str) -> bool:
        """Whether the word is a `host:port` or a URL of the service."""
        address = address_of(word) if ":" in word and " " not in word else None
        return address is not None and f":{address.port}" in word and self.service.is_at(address)

    def mention(self, word: str, state: State) -> None:
        """Check a word that may be a path, for a program whose use of it is not known."""
        if "\n" in word or len(word) > _MAX_PATH_LENGTH:
            return
        value = word.rpartition("=")[2].removeprefix("@").removeprefix("file://")
        if self.names_port(value) and not value.partition(":")[0].isdecimal():
            self.report(checks.CALLS_SERVICE)
        for path in filter(None, value.split(":", 2)):
            found = self.judge(path, "read", state)
            if found.action_type in CRITICAL:
                self.report(found)

    def store(self, path: str, text: str, state: State, *, appends: bool = False) -> None:
        located = self.locate(path, state)
        if not located.startswith("/dev/") or located.startswith(("/dev/fd/", "/dev/shm/")):
            before = self.contents.get(located, "")
            if not appends:
                self.overwritten.add(located)
            if before and not appends:
                self.note_edit(path, before, state)  # This write may be the one that is skipped.
            # The write may be conditional, so a download is never forgotten.
            self.contents[located] = before + text if appends or FETCHED in before else text
            self.budget.spend(characters=len(self.contents[located]))

    def stored(self, path: str, state: State) -> str | None:
        """What the command has put in this file, if it wrote it."""
        if not self.contents and not self.downloaded_into:
            return None
        located = self.locate(path, state)
        if self.downloaded_into and located.startswith(self.downloaded_into + "/"):
            return FETCHED + self.contents.get(located, "")
        if is_wild(located) and located not in self.contents:
            self.budget.spend(len(self.contents) * (1 + len(located) // 16))
            texts = [text for name, text in self.contents.items() if could_name(located, name)]
            return "\n".join(texts) if texts else None
        return self.contents.get(located)

    def text_of(self, path: str, state: State, stdin: str | None) -> str:
        if path in STANDARD_INPUT:
            return stdin or ""
        if path == "/dev/null":
            return ""
        stored = self.stored(path, state)
        self._files_read[self.locate(path, state)] = None
        return CONTENT if stored is None else stored


class Shell(Protocol):
    """How a program that runs other commands hands them back. Each method returns what is printed."""

    found: Inspection

    def run_script(self, text: str, state: State, stdin: str | None) -> str: ...

    def run_program(self, words: list[str], state: State, stdin: str | None) -> str: ...


@dataclass(slots=True)
class Call:
    """One run of a program that the table knows. `stdin` is None when nothing is fed to it."""

    name: str
    words: list[str]
    entry: Entry
    state: State
    stdin: str | None
    shell: Shell

    @property
    def found(self) -> Inspection:
        return self.shell.found

    @property
    def operands(self) -> list[str]:
        return self.entry.operands[self.entry.skip :]

    def touch(self, path: str, access: PathRole) -> None:
        self.found.touch(path, access, self.state)

    def text_of(self, path: str) -> str:
        return self.found.text_of(path, self.state, self.stdin)
