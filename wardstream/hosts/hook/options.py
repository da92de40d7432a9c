"""The hook's flags. argparse would exit with 2 on a mistake, which hosts take for a block."""

from wardstream.defaults import home_folder
from wardstream.hosts.hook.host import CALL, PATIENCE, Host
from wardstream.hosts.hook.notes import Notes

ON_FAILURE = ("continue", "ask", "block")
SEND = ("all", "selectors")
_CHOICES = {"on_failure": ON_FAILURE, "send": SEND}
_FLAGS = ("on_failure", "send", "agent", "home", "url", "token_file", "advisories", "seconds", "wait")
DEFAULT_WAIT_SECONDS = 120
LONGEST_SECONDS = 86400


class Options:
    """`arguments` are the words after `wardstream hook`."""

    def __init__(self, host: Host, arguments: list[str]) -> None:
        self.host = host
        self.on_failure = ""
        self.send = "all"
        self.agent = ""
        self.home = ""
        self.url = ""
        self.token_file = ""
        self.advisories = "osv"
        self.seconds = ""
        self.wait = ""
        self.arguments = arguments
        self.mistake = "" if arguments[:1] == [host.name] else f"name a known host first, such as {host.name}"
        words = iter(arguments[1:])
        for word in words:
            flag, has_value, value = word.partition("=")
            self._set(flag, value if has_value else next(words, ""))
        self.names_service = bool(self.home or self.url or self.token_file)
        self.home = self.home or home_folder()
        self.notes = Notes(self.home, host.notes_folder())
        self.chosen_on_failure = "" if host.continues_unasked(arguments[1:]) else self.on_failure
        self.on_failure = self.chosen_on_failure or ("continue" if self.send == "selectors" else "ask")

    def patience(self, kind: str) -> float:
        return float(self.seconds or PATIENCE[kind])

    def waiting(self, kind: str) -> float:
        """The seconds for an approver, which come on top."""
        return 0 if self.host.can_ask or kind != CALL else float(self.wait or DEFAULT_WAIT_SECONDS)

    def _set(self, flag: str, value: str) -> None:
        name = flag.removeprefix("--").replace("-", "_")
        if name not in _FLAGS or not flag.startswith("--"):
            self.mistake = f"unknown flag {flag}"
        elif name in _CHOICES and value not in _CHOICES[name]:
            self.mistake = f"{flag} must be one of {', '.join(_CHOICES[name])}"
            if name == "on_failure":
                self.on_failure = "ask"  # Whoever set it did not ask for silence.
        elif name == "seconds" and not (
            value.replace(".", "", 1).isdecimal() and 0 < float(value) <= LONGEST_SECONDS
        ):
            self.mistake = f"{flag} must be a number above 0, and at most a day"
        elif name == "wait" and not (value.isdecimal() and int(value) <= LONGEST_SECONDS):
            self.mistake = f"{flag} must be a whole number of seconds, and at most a day"
        else:
            setattr(self, name, value)
