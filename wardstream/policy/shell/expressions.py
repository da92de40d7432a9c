"""The path or text that an expression in another language stands for, where literals and the home folder say so."""

import re

from wardstream.policy.shell.budget import Budget
from wardstream.policy.shell.values import HOME, NAME, as_glob

_LONGEST = 400
_DEPTH = 4
_PIECE = re.compile(
    r"""(?P<home>\b(?:(?:pathlib\.)?Path\.home|(?:os\.|require\(.(?:node:)?os.\)\.)?"""
    r"""(?:homedir|UserHomeDir)|home_dir)\(\)|Dir\.home\b|process\.env\.(?:HOME|USERPROFILE)\b"""
    r"""|[\w.$]{0,20}(?:env|environ|ENV)(?:\.get)?[\[({]['"]?(?:HOME|USERPROFILE)['"]?[\])}])"""
    r"""|[frb]{0,2}(?P<text>'[^'\n]*+'|"[^"\n]*+"|`[^`\n]*+`)|(?P<parent>\.parent\b)|(?P<member>\.\w++)"""
    r"|(?P<name>\$?[A-Za-z_]\w*+)(?P<is_function>(?:(?:\.|::)\w++)*+\()?|(?P<mark>[(),;\n\[\]{}#])"
)
_PLACEHOLDER = re.compile(r"[$#]?\{([^{}]{1,80})\}")
_ASSIGNED = re.compile(
    r"(?:^|[;\s(])(\$?[A-Za-z_]\w{0,60}+)(?:, ?\w{1,20})?(?:: ?\w{1,20})? ?(:?=(?!=)|(?<= )(?:in|of) ) ?"
)
_KEEPS_THE_PATH = re.compile(
    r"(?:Path|str|join|resolve|expanduser|expand_path|expandvars|abspath|realpath|normpath|get|of|File|new|glob|"
    r"listdir|scandir|walk|readdirSync|list|sorted|require)\($",
    re.IGNORECASE,
)


class Expressions:
    """Of one source text. A variable has the value of the nearest assignment above."""

    def __init__(self, source: str, budget: Budget) -> None:
        self._source, self._budget = source, budget
        self._assignments: dict[str, list[tuple[int, bool]]] | None = None

    def path_at(self, start: int, depth: int = 0) -> str | None:
        """None unless it starts with something known. A later part that is not known is some name."""
        pieces: list[str] = []
        nesting = 0
        for match in _PIECE.finditer(self._source, start, start + _LONGEST):
            self._budget.spend()
            mark = match["mark"] or ""
            if mark in ("(", "[", "{") or match["is_function"]:
                nesting += 1
            elif mark and (nesting == 0 or mark in ";#"):
                break
            elif mark in (")", "]", "}"):
                nesting -= 1
            if (piece := self._piece(match, depth)) is None and not pieces:
                return None
            if piece != "":
                pieces.append(NAME if piece is None else piece)
        return "/".join(pieces) or None

    def _piece(self, match: re.Match[str], depth: int) -> str | None:
        if match["home"]:
            return HOME
        if match["text"]:
            text = match["text"][1:-1].replace("\\\\", "\\").replace("$HOME", HOME)
            return as_glob(self.filled(text, match.start(), depth))
        if match["parent"]:
            return ".."
        if match["name"] and not match["is_function"]:
            return (
                ""
                if match["name"] in ("new", "await")
                else self._variable(match["name"], match.start(), depth)
            )
        if match["name"] and not _KEEPS_THE_PATH.search(match[0]):
            return self._variable(match["name"], match.start(), depth)
        return ""

    def filled(self, text: str, before: int, depth: int = 0) -> str:
        """A template with what is known of its placeholders."""

        def value(match: re.Match[str]) -> str:
            home = _PIECE.fullmatch(match[1])
            is_home = match[1] == "HOME" or (home is not None and home["home"] is not None)
            return HOME if is_home else self._variable(match[1], before, depth) or "value"

        return _PLACEHOLDER.sub(value, text)

    def _variable(self, name: str, before: int, depth: int) -> str | None:
        if self._assignments is None:
            self._budget.spend(characters=len(self._source))
            self._assignments = {}
            for match in _ASSIGNED.finditer(self._source):
                self._assignments.setdefault(match[1], []).append((match.end(), "=" not in match[2]))
        places = self._assignments.get(name, ())
        self._budget.spend(1 + len(places) // 16)
        earlier = [place for place in places if place[0] < before]
        if not earlier or depth >= _DEPTH:
            return None
        start, is_each_item = earlier[-1]
        value = self.path_at(start, depth + 1)
        is_listing = is_each_item and self._source[start : start + 1] not in "[("
        return f"{value}/{NAME}" if value and is_listing else value

    def assigned_at(self, name: str, before: int) -> int | None:
        """Where the variable's value is written."""
        self._variable(name, before, _DEPTH)
        places = (self._assignments or {}).get(name, ())
        return max(
            (start for start, is_each_item in places if start < before and not is_each_item), default=None
        )
