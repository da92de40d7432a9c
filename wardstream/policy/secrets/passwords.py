"""Passwords in a text, known by where they stand: after a name, in a URL, or after a program's own flag."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from wardstream.policy.screens import Screen
from wardstream.policy.secrets.hiding import parts_to_hide
from wardstream.policy.secrets.names import AFTER_ENDING, ENDINGS, LONGEST_NAME, Certainty, certainty_of, fits
from wardstream.policy.secrets.shapes import Span, looks_random

_QUOTE = r"""\\{0,7}["']"""
_NAMED = re.compile(
    rf"(?:{ENDINGS}){AFTER_ENDING}(?:"
    rf"(?P<pair>(?:{_QUOTE})?,?\s{{1,40}}+(?:{_QUOTE})?value(?:{_QUOTE})?[ \t]?[:=]|{_QUOTE},{_QUOTE}value{_QUOTE}:)"
    rf"|(?P<assigned>(?P<closed>{_QUOTE})?(?:\]|\*\*)?[ \t]{{0,40}}+(?::=|=>|=(?!=)|:(?!:)(?:\*\* )?|%3d))"
    rf"|(?P<listed>{_QUOTE},(?=\s?{_QUOTE}))|(?P<tagged>>)"
    r"|(?P<said>(?: (?:for|of|on) \S{1,60}+(?: \S{1,60}+){0,2}?)? (?:is|was|to|as)(?::|(?= ))|(?=[ \t]))"
    r")[ \t]{0,40}+"
)
_NAME_BACKWARDS = re.compile(r"[\w.-]*+", re.ASCII)
_OPENING = re.compile(rf"[bru$]?({_QUOTE})")
_BARE = re.compile(r"""(?:[^\s"'`\\]|\\(?![\\"'nr\s]))++""")
_NEXT_FIELD = re.compile(r"[&;,]\s?[A-Za-z_][\w ]{0,30}+=|</")
_SCHEME = re.compile(r"(?:bearer|basic|token|bot|apikey|api-key|key|negotiate|ntlm|splunk|ssws)(?: ++|%20)")
_COOKIE = re.compile(r"""[\w.%-]{1,64}+=([^\s;"'\\]*+)(?:; ?)?""")
_CODE = re.compile(
    r"[A-Za-z_][a-z_.]*+(?:[A-Z][a-z_.]++)*+[(\[]|(?:self|this|args|config|settings|process|os)\.|[\[{<](?!\w*\d)"
)
_NO_PASSWORD = re.compile(
    "none|null|nil|true|false|undefined|str|string|bytes|int|bool|any|optional|required|yes|no|the|an?|is|not|must|"
    "please|your|await|new|if",
    re.IGNORECASE,
)
_NOT_A_WORD = re.compile(r"(?=.{5})(?=.*[^\W_])(?:.*\d|.+[!@#$%^&*+].|.*[a-z][A-Z].*[a-z][A-Z])")
_RUNS_A_STRING = re.compile(r"\b(?:eval|(?:ba|z|da)?sh -\w{0,3}c)\b|\|\s?(?:ba|z|da)?sh\b")
_VARIABLE_RUN = re.compile(r"""(?:^|[;&|(\n]|\b(?:then|do|sudo|exec|env|xargs) )[ \t]{0,8}+"?\$\{?(\w++)""")
_VARIABLE = re.compile(r"\$\{?(\w++)")

_USER = r"""[^\s:/?#@"'\\]{0,256}+"""
_WORDS = r"(?:[ \t]++(?:\\\n)?[^\s;|&]{0,200}+){0,16}?[ \t]++"
# Each is tried at a hint, and ends where the value starts.
_LEADS = {
    r"(?:mysql|mariadb)(?:dump|admin|import)?": rf"{_WORDS}-p(?=\S)",
    r"sshpass|mongo(?:sh|dump|restore|export|import)?|(?:docker|podman|registry|az|oc|cf) login": rf"{_WORDS}-p ?",
    r"twine upload|cqlsh|skopeo login|user(?:add|mod)": rf"{_WORDS}(?-i:-p) ?",
    r"sqlcmd|bcp|unzip|zip|mosquitto_[ps]ub|ipmitool": rf"{_WORDS}(?-i:-P) ?",
    r"redis-cli|valkey-cli": rf"{_WORDS}-a ",
    r"ldap(?:search|modify|add|delete|whoami)": rf"{_WORDS}(?-i:-w) ?",
    r"7za?|rar|unrar": rf"{_WORDS}-p(?=\S)",
    r"curl|https?\b(?!:)|xh\b": rf"""{_WORDS}(?:-[a-z]{{0,4}}u|--(?:proxy-)?user|-a|--auth)[ =]?["']?{_USER}:""",
    r"lftp": rf"""{_WORDS}-u ?["']?[^\s,]{{1,64}}+,""",
    r"xfreerdp": rf"{_WORDS}/p:",
    r"ssh-keygen": rf"{_WORDS}(?-i:-N) ?",
    r"openssl (?:enc|aes[\w-]{0,16})": rf"{_WORDS}-k ",
    r"gh secret set": rf"{_WORDS}(?:-b|--body)[ =]",
    r"vault login": r" (?![^\s=]{0,64}+=)",
    r"rabbitmqctl (?:add_user|change_password)": r" [^\s;|&]{1,200}+ ",
    r"convertto-securestring": r""" (?:-string |-asplaintext |-force ){0,3}(?=["'])""",
    r"(?:(?:http(?:basic|digest)|basic)?auth|login)(?: ?= ?)?\(": r"""["']?[\w.@+-]{1,128}+["']?, ?(?=["'])""",
    r"smbclient": rf"""{_WORDS}-U ?["']?[^\s%]{{1,64}}+%""",
    r"htpasswd": r" -\w{0,4}b\w{0,4}(?: [^\s;|&]{1,200}+){2} ",
    r"sqlplus": r"(?: -\w)? \w{1,64}+/",
    r"identified": r"(?: with \w{1,40}+)? by ",
    r"echo": (
        r" (?:-n )?(?:(?=\S{1,200}+ ?\| ?(?:sudo -S|[^|\n]{0,200}--password-stdin))"
        r"""|["']?[\w.-]{1,64}+:(?=\S{1,200}+ ?\| ?(?:sudo )?chpasswd))"""
    ),
}
_PROGRAMS = re.compile("|".join(_LEADS))
_LEAD = re.compile("|".join(rf"\b(?:{program}){lead}" for program, lead in _LEADS.items()), re.IGNORECASE)
_ENCLOSED = {
    "://": re.compile(
        rf"""://(?:{_USER}:([^\s/?#"'\\]{{1,512}})|([\w-]{{20,512}}+):?"""
        # A database's client may take what to a browser ends the host.
        rf"""|(?<!tp://)(?<!ps://)(?<!ws://)(?<!ss://){_USER}:(?!\d++[/?#])([^\s@"'\\]{{1,128}}+))@"""
    ),
    "@tcp(": re.compile(r""":([^\s:"'\\]{1,128}?)@tcp\("""),
    "jdbc:oracle": re.compile(r"""jdbc:oracle:\w{1,8}:\w{1,64}/([^\s@"']{1,128}+)@"""),
    "hooks.slack.com/": re.compile(r"hooks\.slack\.com/\w{1,16}(?:/\w{1,24}+){2,3}/(\w{16,}+)"),
    "/api/webhooks/": re.compile(r"/api/webhooks/\d{1,24}/([\w-]{16,}+)"),
    "/incomingwebhook/": re.compile(r"/incomingwebhook/(\w{16,}+)"),
}
_ANY_HINT = re.compile("|".join([ENDINGS, "code|pat|phrase|sess", *_LEADS, *map(re.escape, _ENCLOSED)]))
_NAME_SCREEN, _PROGRAM_SCREEN, _HINT_SCREEN = (
    Screen(pattern.replace("(?!:)", "(?:[^:]|$)"))  # RE2 cannot look ahead.
    for pattern in (ENDINGS, _PROGRAMS.pattern, _ANY_HINT.pattern)
)
_LONGEST_VALUE = 8192
_LOOK_BACK = 1024


class _Value(NamedTuple):
    start: int
    end: int
    quote: str


def may_hold_a_password(data: bytes) -> bool:
    """Of a value's JSON, so that most calls need not be searched a text at a time."""
    text = data.lower().decode()
    return not _HINT_SCREEN.rules_out(text) and _ANY_HINT.search(text) is not None


def find_passwords(text: str) -> list[Span]:
    return list(_Search(text).spans()) if len(text) > 4 else []


class _Search:
    def __init__(self, text: str) -> None:
        self._text = text
        # At the text's own length, which `lower` does not keep for every letter.
        self._lower = text.encode("ascii", "replace").lower().decode()

    def spans(self) -> Iterator[Span]:
        if not _NAME_SCREEN.rules_out(self._lower):
            yield from self._after_names()
        if not _PROGRAM_SCREEN.rules_out(self._lower):
            yield from self._after_programs()
        for hint, form in _ENCLOSED.items():
            for match in form.finditer(self._lower) if hint in self._lower else ():
                start, end = match.span(match.lastindex or 0)
                yield from self._hidden(_Value(start, end, ""))

    def _after_names(self) -> Iterator[Span]:
        position = 0
        while match := _NAMED.search(self._lower, position):
            position = match.end()
            name = self._name_before(match.start(match.lastgroup or 0))
            if (certainty := certainty_of(name)) is None:
                continue
            if name.lower().endswith("cookie") and match["assigned"] and _COOKIE.match(self._text, position):
                while cookie := _COOKIE.match(self._text, position):
                    position = cookie.end()
                    yield from self._hidden(_Value(*cookie.span(1), ""))
                continue
            value = self._value_at(position)
            if scheme := _SCHEME.match(self._lower, value.start):
                value, certainty = self._value_at(scheme.end()), "likely"
            is_secret = self._is_secret(name, certainty, match, value)
            if is_secret and not self._is_run(name):
                yield from self._hidden(
                    value, is_field=match["closed"] == value.quote or bool(match["tagged"])
                )
            # A short value may hold the next name, and a long one must not be read again and again.
            if is_secret or (not value.quote and value.end - value.start > LONGEST_NAME):
                position = value.end

    def _after_programs(self) -> Iterator[Span]:
        position = 0
        while program := _PROGRAMS.search(self._lower, position):
            position = program.end()
            if lead := _LEAD.match(self._text, program.start()):
                value = self._value_at(lead.end())
                position = value.end
                yield from self._hidden(value)

    def _name_before(self, end: int) -> str:
        backwards = _NAME_BACKWARDS.match(self._text[max(end - LONGEST_NAME, 0) : end][::-1])
        name = backwards[0][::-1] if backwards else ""
        return name[1:] if self._text[end - len(name) - 1 : end - len(name)] == "\\" else name

    def _value_at(self, start: int) -> _Value:
        text, limit = self._text, start + _LONGEST_VALUE
        if opening := _OPENING.match(text, start):
            quote, start = opening[1], opening.end()
            end = text.find(quote, start, limit)
            while end > start and text[end - 1] == "\\" and quote != "'":
                end = text.find(quote, end + 1, limit)
            if end >= 0 and text.find("\n", start, end) < 0:
                return _Value(start, end, quote)
        bare = _BARE.match(text, start, limit)
        if bare is None:
            return _Value(start, start, "")
        field = _NEXT_FIELD.search(text, start, bare.end() + 1)
        word = text[start : min(field.start(), bare.end()) if field else bare.end()]
        return _Value(start, start + len(word.rstrip(",.}])")), "")

    def _is_secret(self, name: str, certainty: Certainty, match: re.Match[str], value: _Value) -> bool:
        word = self._text[value.start : value.end]
        if not fits(word, certainty) or _NO_PASSWORD.fullmatch(word):
            return False
        if name == "PASS" and match[0].rstrip().endswith(":"):
            return False  # A test's result.
        if match["tagged"]:
            return self._text.startswith("</", value.end)
        if name.startswith("-") and not name.endswith("-key"):
            return True
        if match["listed"]:
            return name.lower() == "authorization"
        if match["said"] is not None:
            is_quoted = bool(value.quote) and certainty == "sure" and word == word.strip()
            return is_quoted or (bool(_NOT_A_WORD.match(word)) if certainty == "sure" else looks_random(word))
        is_passed_on = word == name.rpartition(".")[2]
        return bool(value.quote) or not (is_passed_on or _CODE.match(word))

    def _is_run(self, variable: str) -> bool:
        """The value of a variable that the text goes on to run is a command, whatever its name."""
        return variable in self._variables_run

    @cached_property
    def _variables_run(self) -> frozenset[str]:
        used = _VARIABLE if _RUNS_A_STRING.search(self._text) else _VARIABLE_RUN
        return frozenset(used.findall(self._text))

    def _hidden(self, value: _Value, *, is_field: bool = False) -> Iterator[Span]:
        start, end, quote = value
        is_one_word = is_field or (bool(quote) and self._opens_a_string(value))
        return parts_to_hide(self._text[start:end], start, is_one_word=is_one_word)

    def _opens_a_string(self, value: _Value) -> bool:
        """In `echo 'password='; reboot; echo ''` the quote after the name closes one."""
        text, (start, end, quote) = self._text, value
        line = text[max(start - _LOOK_BACK, 0) : start].rpartition("\n")[2]
        after = text[end + len(quote) : end + len(quote) + 1]
        return line.count(quote) % 2 == 1 and after != quote[-1] and not after.isalnum()
