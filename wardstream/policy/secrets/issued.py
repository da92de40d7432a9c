"""Secrets and card numbers: found by their issuers' forms, not by entropy, and in linear time."""

import re
from collections.abc import Iterator

from wardstream.policy.screens import Screen
from wardstream.policy.secrets.catalogue import catalogued_tokens
from wardstream.policy.secrets.shapes import Secret, is_top_level, looks_random

_SHOWN = 4

# Not within a longer word, though an escape such as \n, %20 or a terminal's colour may come just before.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)|(?<=\[m))"
# The catalogue has these in their exact lengths only, beside other words only, or not at all.
_ISSUED = {
    "aws_access_key": r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Z0-9])",
    "github_token": r"gh[pousr]_[A-Za-z0-9]{30,}+|github_pat_\w{22,}+",
    "gitlab_token": r"glpat-[\w-]{20,}+",
    "slack_token": r"xox[abeprs]-[A-Za-z0-9-]{10,}+|xapp-\d-[A-Za-z0-9-]{10,}+",
    "anthropic_key": r"sk-ant-[\w-]{20,}+",
    # A long run with no dash tells a key from a name such as sk-learn-pipeline-examples.
    "openai_key": r"sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,}+|[A-Za-z0-9]{20}[\w-]*+)",
    "google_key": r"AIza[\w-]{35,}+|ya29\.[\w.-]{20,}+",
    "stripe_key": r"[rs]k_(?:live|test)_[A-Za-z0-9]{16,}+|whsec_[A-Za-z0-9+/=]{24,}+",
    "huggingface_token": r"hf_[A-Za-z0-9]{30,}+",
    "npm_token": r"npm_[A-Za-z0-9]{36,}+",
    "pypi_token": r"pypi-AgE[\w-]{40,}+",
    "sendgrid_key": r"SG\.[\w-]{22}\.[\w-]{43,}+",
    "wardstream_token": r"wst_[\w-]{43,}+",
    "telegram_bot_token": r"(?:bot)?\d{6,12}:AA[\w-]{30,}+",
    "discord_bot_token": r"[MNO][DTjz][A-Za-z0-9]{22,24}+\.[\w-]{6}\.[\w-]{27,}+",
    "flyio_token": r"fm[12][ar]?_[A-Za-z0-9+/_-]{100,}+={0,2}",
    "mailgun_key": r"(?<![_-])key-[0-9a-f]{32}(?![\w-])",
    "mailchimp_key": r"[0-9a-f]{32}-us\d{1,2}(?![\w-])",
    "azure_key": r"(?:Account|SharedAccess)Key=[A-Za-z0-9+/]{40,}+={0,2}|[\w~.]{3}\dQ~[\w~.-]{31,34}(?![\w~-])",
}
_KEY = re.compile(
    _START + "(?:" + "|".join(f"(?P<{kind}>{form})" for kind, form in _ISSUED.items()) + ")", re.ASCII
)
_KEY_HINT = re.compile(
    r"A[KS]IA|gh[pousr]_|_pat_|glpat-|xox|xapp-|sk[-_]|rk_|AIza|ya29|whsec_|hf_|npm_|pypi-|SG\.|wst_|"
    r":AA|Key=|Q~|\.[\w-]{6}\.[\w-]{27}|key-|-us\d|fm[12]"
)
# The whole run is taken and then judged, so that a run of near misses is not scanned again and again.
_JWT = re.compile(r"eyJ[\w-]*+(?:\.[\w-]*+){0,4}", re.ASCII)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_BODY = re.compile(r"[A-Za-z0-9+/]{16}")
_KEY_LINE = re.compile(r"\\[nr]|([A-Za-z0-9+/]++={0,2})")
_BETWEEN_KEY_LINES = re.compile(r"(?:\s|\\+[nr])*+")
_PRIVATE_KEY_END = re.compile(r"-----END [A-Z0-9 ]{0,45}-----")
_DIGITS = re.compile(r"[2-6]\d{3}[ \u00a0.-]?\d{4}", re.ASCII)
_CARD = re.compile(
    _START + r"(?<!\d\.)(?!(?<=[A-Z]{2}\d\d )[\d ]{19} \d)"  # Not within a word, a fraction or an IBAN.
    r"(?=((?:[2-6]\d{3}([ \u00a0.-]?)\d{4}\2\d{4}\2\d{4}|3\d{3}([ \u00a0.-]?)\d{6}\3\d{4,5})(?!\w|\.\d)))",
    re.ASCII,
)
_CARD_ISSUERS = re.compile(
    r"(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|6011|6[245]\d\d|35\d\d)\d{12}|3[47]\d{13}|3[068]\d{12}"
)
_ANY_HINT = re.compile(f"{_KEY_HINT.pattern}|eyJ|-----BEGIN |{_DIGITS.pattern}", re.ASCII)
_HINT_SCREEN = Screen(_ANY_HINT.pattern.replace(r"\u00a0", ""))
_LABEL = re.compile(r"(?:bot)?\d+:|(?:Account|SharedAccess)Key=")
_PLACEHOLDER = re.compile(r"[xX0*]{12}")


def find_secrets(text: str) -> list[Secret]:
    if len(text) < 14:
        return []
    found = []
    if not _HINT_SCREEN.rules_out(text) and _ANY_HINT.search(text):
        found = [*_issued_keys(text), *_web_tokens(text), *_private_keys(text), *_cards(text)]
    if tokens := list(catalogued_tokens(text)):
        found += _not_yet_found(tokens, found, len(text))
    return [_short_of_a_host(secret, text) for secret in found]


def _not_yet_found(tokens: list[Secret], found: list[Secret], length: int) -> Iterator[Secret]:
    is_taken = bytearray(length)
    for _, start, end in found:
        is_taken[start:end] = b"\1" * (end - start)
    for kind, start, end in tokens:
        if not is_taken[end - 1]:
            is_taken[start:end] = b"\1" * (end - start)
            yield Secret(kind, start + _SHOWN, end)


def _short_of_a_host(secret: Secret, text: str) -> Secret:
    """A host name can be made to look like a token that has dots, and its domain must stay in sight."""
    labels = text[secret.start : secret.end].rstrip(".").split(".")
    if len(labels) < 2 or not is_top_level(labels[-1]):
        return secret
    return secret._replace(end=secret.start + len(".".join(labels[: -2 if len(labels[-2]) < 64 else -1])))


def _issued_keys(text: str) -> Iterator[Secret]:
    if _KEY_HINT.search(text):
        for match in _KEY.finditer(text):
            if not _PLACEHOLDER.fullmatch(match[0][-12:]) or len(set(match[0])) > 12:
                label = _LABEL.match(match[0])
                yield Secret(
                    match.lastgroup or "", match.start() + (label.end() if label else _SHOWN), match.end()
                )


def _web_tokens(text: str) -> Iterator[Secret]:
    for match in _JWT.finditer(text):
        header, *rest = match[0].rstrip(".").split(".")
        if len(header) >= 12 and len(rest) >= 2:
            yield Secret("jwt", match.start() + _SHOWN, match.start() + len(match[0].rstrip(".")))


def _private_keys(text: str) -> Iterator[Secret]:
    position = 0
    while opening := _PRIVATE_KEY.search(text, position):
        position = opening.end()
        # Code and prose mention the opening line; only a key has base64 soon after it.
        if _KEY_BODY.search(text, position, position + 200):
            closing = _PRIVATE_KEY_END.search(text, position)
            position = closing.start() if closing else len(text)
            yield from _key_lines(text, opening.end(), position)


def _key_lines(text: str, start: int, end: int) -> Iterator[Secret]:
    """Only what looks like a key, since anyone can put a command between a key's first and last lines."""
    first = last = None
    for line in _KEY_LINE.finditer(text, start, end):
        if line[1] is None:
            continue
        follows = last is not None and _BETWEEN_KEY_LINES.fullmatch(text, last, line.start())
        if first is not None and last is not None and not follows:
            yield Secret("private_key", first, last)
            first = last = None
        is_full = len(line[1]) >= 16 and (looks_random(line[1]) or "AAAA" in line[1])
        is_last = last is not None and (line[1].endswith("=") or looks_random(line[1]))
        if is_full or is_last:
            first, last = line.start() if first is None else first, line.end()
    if first is not None and last is not None:
        yield Secret("private_key", first, last)


def _cards(text: str) -> Iterator[Secret]:
    if _DIGITS.search(text):
        for match in _CARD.finditer(text):
            digits = re.sub(r"\D", "", match[1])
            if _CARD_ISSUERS.fullmatch(digits) and _passes_luhn(digits):
                yield Secret("card_number", match.start(1), match.end(1) - _SHOWN)


def _passes_luhn(digits: str) -> bool:
    doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0
