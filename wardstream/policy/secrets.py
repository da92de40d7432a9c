"""Secrets and card numbers: found by their issuers' forms, not by entropy, and in linear time."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

MASK = "\u2022"
_SHOWN = 4

# Not within a longer word, though an escape such as \n, %20 or a terminal's colour may come just before.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)|(?<=\[m))"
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
}
_KEY = re.compile(
    _START + "(?:" + "|".join(f"(?P<{kind}>{form})" for kind, form in _ISSUED.items()) + ")", re.ASCII
)
_KEY_HINT = re.compile(
    r"A[KS]IA|gh[pousr]_|_pat_|glpat-|xox|xapp-|sk[-_]|rk_|AIza|ya29|whsec_|hf_|npm_|pypi-|SG\.|wst_"
)
# The whole run is taken and then judged, so that a run of near misses is not scanned again and again.
_JWT = re.compile(r"eyJ[\w-]*+(?:\.[\w-]*+){0,4}", re.ASCII)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_BODY = re.compile(r"[A-Za-z0-9+/]{16}")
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
_PLACEHOLDER = re.compile(r"[xX0*]{12}")


class Secret(NamedTuple):
    kind: str
    start: int
    end: int
    """The part to mask. What is left shows the issuer, or a card's last four digits."""


def find_secrets(text: str) -> list[Secret]:
    if len(text) < 14 or not _ANY_HINT.search(text):
        return []
    return [*_issued_keys(text), *_web_tokens(text), *_private_keys(text), *_cards(text)]


def mask(text: str, secrets: list[Secret] | None = None) -> str:
    """The text at its own length, so that offsets into it still hold."""
    parts, done = [], 0
    for _, start, end in sorted(
        find_secrets(text) if secrets is None else secrets, key=lambda one: one.start
    ):
        start = max(start, done)
        if end > start:
            parts += [text[done:start], MASK * (end - start)]
            done = end
    return "".join([*parts, text[done:]]) if parts else text


def mask_value(value: Any) -> Any:
    """Any JSON value, with its keys masked too."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, list) and all(isinstance(child, str) for child in value):
        # Together, since a private key may come a line at a time.
        joined = mask("\n".join(value))
        starts = accumulate((len(child) + 1 for child in value), initial=0)
        return [joined[start : start + len(child)] for child, start in zip(value, starts, strict=False)]
    if isinstance(value, list):
        return [mask_value(child) for child in value]
    if isinstance(value, dict):
        masked: dict[str, Any] = {}
        for key, child in value.items():
            shown = mask(key)
            masked[f"{shown}{len(masked)}" if shown in masked else shown] = mask_value(child)
        return masked
    if isinstance(value, int | float) and 1e13 < value < 1e16 and (secrets := find_secrets(f"{int(value)}")):
        return mask(f"{int(value)}", secrets)
    return value


def _issued_keys(text: str) -> Iterator[Secret]:
    if _KEY_HINT.search(text):
        for match in _KEY.finditer(text):
            if not _PLACEHOLDER.fullmatch(match[0][-12:]) or len(set(match[0])) > 12:
                yield Secret(match.lastgroup or "", match.start() + _SHOWN, match.end())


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
            yield Secret("private_key", opening.end(), position)


def _cards(text: str) -> Iterator[Secret]:
    if _DIGITS.search(text):
        for match in _CARD.finditer(text):
            digits = re.sub(r"\D", "", match[1])
            if _CARD_ISSUERS.fullmatch(digits) and _passes_luhn(digits):
                yield Secret("card_number", match.start(1), match.end(1) - _SHOWN)


def _passes_luhn(digits: str) -> bool:
    doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0
