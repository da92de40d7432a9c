"""Whether the name of an argument, a variable, a flag or a header says that its value is secret."""

import re
from functools import lru_cache
from typing import Literal

from wardstream.policy.secrets.shapes import looks_random

Certainty = Literal["sure", "likely", "possible"]

LONGEST_NAME = 64
ENDINGS = (
    "pass(?:w(?:or)?d|wort|phrase|code)?|pwd?|psk|secret|token|key(?:[_-]?base)?|auth(?:ori[sz]ation)?|cred(?:ential)?|"
    "cookie|sig(?:nature)?|pin|t?otp|cv[vc]|mnemonic|(?:seed|recovery)[_-]?phrase|bearer|jwt|sess(?:ion)?_?id|_pat|"
    "(?:otp|2fa|mfa|verification|recovery|security|pin|auth)[_-]?code"
)
AFTER_ENDING = r"s?(?:[_-]?(?:\d{1,2}|confirm(?:ation)?|again|repeat|hash|value|plain|new|old|b(?:ase)?64))?"

_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")
_FORMS: dict[Certainty, str] = {
    "sure": (
        r"pass_?(?:w(?:or)?d|wort|phrase|code)|(?<!old)pwd|secret|secret_?key_?base|_(?:pw|psk|pin|t?otp|cv[vc]|mnemonic)|"
        r"(?:db|user|admin|root|smtp|mail|ssh|ftp|sql|redis|proxy|auth|store|key|login|new|old)_?pass|"
        r"(?:api|access|secret|private|signing|encryption|master|account|license|subscription|auth)_?key|"
        r"(?:api|access|auth|refresh|bearer|session|bot|private|security)_?token|(?:seed|recovery)_?phrase|"
        r"(?:otp|2fa|mfa|verification|recovery|security|pin|auth)_?code"
    ),
    "likely": r"token|_pass|_auth|authori[sz]ation|_cred(?:ential)?|cookie|_bearer|_jwt|_pat|(?:j|php)sess(?:ion)?id",
    "possible": r"_key|_sig|_signature",
}
_NAMES = {certainty: re.compile(f"(?:{form}){AFTER_ENDING}$") for certainty, form in _FORMS.items()}
_HARMLESS = re.compile(
    r"^_(?:is|has|use|show|no|ask|require|max|min|num|total)_|(?:page|next|continuation|sync)_?token$|tokens$|"
    r"(?:public|primary|foreign|idempotency|cache|partition|sort|object|s3)_?key$"
)
_LETTER_AND_OTHER = re.compile(r"(?=.*[A-Za-z]).*[\d!@#%^&*+]")
_PHRASE = re.compile(r"\s|[a-z]{3}[_./-][a-z]{3,}[_./-]")


def certainty_of(name: str) -> Certainty | None:
    return _certainty_of(name[-LONGEST_NAME:])


@lru_cache(maxsize=4096)
def _certainty_of(name: str) -> Certainty | None:
    words = "_" + _WORD_BREAK.sub("_", name).strip("_").lower()
    if _HARMLESS.search(words):
        return None
    return next((certainty for certainty, form in _NAMES.items() if form.search(words)), None)


def fits(value: str, certainty: Certainty) -> bool:
    """A `token` may be a currency and a `key` a file's name, so under such names the value has to tell."""
    if certainty == "possible":
        return len(value) >= 16 and looks_random(value) and not _PHRASE.search(value)
    if certainty == "likely":
        return len(value) >= 16 or (
            len(value) >= 6 and (looks_random(value) or bool(_LETTER_AND_OTHER.match(value)))
        )
    return True
