"""All that a host has to say for itself: what its events mean, and how it is answered."""

from __future__ import annotations

from abc import ABC, abstractmethod

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.hosts.hook.notes import Notes
    from wardstream.topics.encoding import Json
    from wardstream.topics.spans import Span

# The kinds of event. A command is a prompt that a component expands, and a tool's error is a result.
START, PROMPT, COMMAND, CALL, RESULT = "start", "prompt", "command", "call", "result"
REPLY = "reply"  # The model's final answer, which a host has shown by the time that it tells its hook.
# What an answer does. A result may be warned of or cut, and a call asked about. To stop a result is to withhold it.
GO_ON, WARN, CUT, ASK, STOP = "go on", "warn", "cut", "ask", "stop"

# The seconds that the hook takes at most. The host is told to wait a little longer.
PATIENCE = {START: 4.0, PROMPT: 20.0, COMMAND: 4.0, CALL: 4.0, RESULT: 50.0, REPLY: 4.0}
HOST_MARGIN_SECONDS = 6


class Event(ABC):
    """Making one never raises, whatever the payload lacks. A method may, and then there is no verdict."""

    name = ""
    """The host's own word for it."""
    kind: str | None = None
    """None if the hook has no part in it."""
    session_id: str | None = None
    tool: str | None = None
    call_id: str | None = None
    cwd: str | None = None
    project = ""
    is_fork = False
    """Whether a session starts with the history of others."""
    can_be_withheld = True

    @abstractmethod
    def arguments(self) -> Json:
        """Of a call."""

    @abstractmethod
    def content(self) -> object:
        """What the model is about to read: a prompt's text, or a result as text or JSON. Or its reply."""

    @abstractmethod
    def is_from_owner(self, notes: Notes) -> bool:
        """Of a prompt. Any other is judged as a tool's result is."""

    def owners_words(self) -> str:
        """Of a prompt that is not all the owner's, the part that is. `content` is the rest."""
        return ""

    def pair_up(self, notes: Notes) -> None:  # noqa: B027
        """Give a call and its result one `call_id`, where the host gives none."""

    def without(self, removed: list[Span]) -> object:
        """A result in the host's own shape, with those passages of its `content` cut out. None if it cannot be."""
        return None

    def component(self) -> Json | None:
        """The selector of the server, skill or command behind it, for admission."""
        return None

    def note_scheduled(self, notes: Notes) -> bool:
        """False if this call schedules a prompt that could not be told from the owner's later."""
        return True

    def ancestors(self, deadline: float) -> set[str]:
        """The sessions that a fork's history came from. Empty if they are not known by the deadline."""
        return set()


class Answer:
    """`reason` goes with the action. `to_user` is for the user alone. `left` is what a cut leaves of a result."""

    def __init__(self, action: str, reason: str = "", *, to_user: str = "", left: object = None) -> None:
        self.action, self.reason, self.to_user, self.left = action, reason, to_user, left


class Host(ABC):
    name: str
    """As in `wardstream hook NAME`."""
    kinds: dict[str, str]
    """By the host's name for the event."""
    name_key: str
    """Where a payload has that name."""
    outline_keys: tuple[str, ...]
    """Where it has the session and the tool, which are looked for even in a payload that is not JSON."""
    refresher = ""
    """The module that runs `refresh`, if the host has an inventory."""
    can_ask = True
    """If it cannot ask its user, a held call waits for an approver, and `reply` denies what is asked about."""
    reports_every_result = True
    """If not, the model may have read anything, so its sessions are exposed from the start."""

    @abstractmethod
    def event(self, payload: Json) -> Event: ...

    @abstractmethod
    def reply(self, event: Event, answer: Answer) -> Json | None:
        """What is printed. An event of no kind is answered as a call. It opens no file and grants no permission."""

    def notes_folder(self) -> str:
        """In the home. A folder each, so that one host's verdicts do not show another's hook to be working."""
        return f"hook-{self.name}"

    def installation(self) -> str:
        """What tells this installation from others on the machine, each with evidence of its own."""
        return self.name

    def clean_environment(self) -> None:  # noqa: B027
        """Drop any of wardstream's variables that a project may have set."""

    def note_launch(self, notes: Notes) -> None:  # noqa: B027
        """Leave what the host's status needs to know of how the hook was started."""

    def continues_unasked(self, flags: list[str]) -> bool:
        """Whether an installer wrote `--on-failure continue` there, which the user never chose."""
        return False
