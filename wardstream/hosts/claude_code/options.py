"""The hook's flags. argparse would exit with 2 on a mistake, which the host takes for a block."""

from wardstream.defaults import home_folder

ON_FAILURE = ("continue", "ask", "block")
SEND = ("all", "selectors")
_CHOICES = {"on_failure": ON_FAILURE, "send": SEND}
_FLAGS = ("on_failure", "send", "agent", "home", "url", "token_file", "advisories", "seconds")


class Options:
    def __init__(self, arguments: list[str]) -> None:
        self.on_failure = "continue"
        self.send = "all"
        self.agent = ""
        self.home = home_folder()
        self.url = ""
        self.token_file = ""
        self.advisories = "osv"
        self.seconds = ""
        self.arguments = arguments
        self.mistake = "" if arguments[:1] == ["claude-code"] else "the only host is claude-code"
        words = iter(arguments[1:])
        for word in words:
            flag, has_value, value = word.partition("=")
            self._set(flag, value if has_value else next(words, ""))

    def patience(self, usual: float) -> float:
        return float(self.seconds or usual)

    def _set(self, flag: str, value: str) -> None:
        name = flag.removeprefix("--").replace("-", "_")
        if name not in _FLAGS or not flag.startswith("--"):
            self.mistake = f"unknown flag {flag}"
        elif name in _CHOICES and value not in _CHOICES[name]:
            self.mistake = f"{flag} must be one of {', '.join(_CHOICES[name])}"
            if name == "on_failure":
                self.on_failure = "ask"  # Whoever set it wanted something stricter than the default.
        elif name == "seconds" and not (value.replace(".", "", 1).isdecimal() and float(value) > 0):
            self.mistake = f"{flag} must be a number above 0"
        else:
            setattr(self, name, value)
