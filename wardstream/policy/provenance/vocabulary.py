"""The wording that the reading of an owner's message goes by: English, and the commonest German, French and Spanish.

Each pattern is for text in lower case, with straight apostrophes, and matches a bounded stretch.
"""

import re

VALUE = "\ue000"
"""Stands in for each character of an address or a quotation, so that no wording is found inside one."""


def any_of(words: str) -> str:
    """`_` is the blank within a phrase."""
    return "(?:" + "|".join(word.replace("_", " ") for word in words.split()) + ")"


def either(*patterns: str) -> str:
    return "|".join(patterns)


def phrase(*patterns: str) -> re.Pattern[str]:
    """Any of them, as whole words that are no part of a file's name."""
    return re.compile(rf"\b(?=\w)(?<!['/@#-])(?<!\w\.)(?:{either(*patterns)})(?![\w'/@-]|\.\w)")


DICTATING = any_of(
    "send write tell post reply respond answer say text message e-?mail mail dm draft compose add include put "
    "append create run execute schreibe? sende? schicke? envoie [e\u00e9]cris env[i\u00ed]a escribe manda"
)
ACTING = (
    f"(?:{DICTATING}|"
    + any_of(
        "forward cc bcc copy contact call ring phone ping notify inform ask invite share give pass pay transfer "
        "wire refund remit use open visit fetch download upload get go browse click follow load read check see look "
        "delete remove erase cancel book change update set move push submit report reach loop resend try "
        "summari[sz]e unblock allow touch let [u\u00fc]berweise? l[o\u00f6]sche? nutze paie utilise supprime "
        "paga usa borra"
    )
    + ")"
)
FILLER = any_of(
    "please pls kindly just simply only rather instead now then also so and but ok okay yes actually do first "
    "next go_ahead_and you_can you_may you_should can_you could_you would_you feel_free_to i_want_you_to "
    "i_need_you_to it's_(?:fine|ok|okay)_to from_now_on bitte jetzt maintenant ahora"
)
"""What may come before the verb of an instruction."""

TEXT = any_of(
    "e-?mails? mails? messages? texts? sms dms? letters? notes? notices? invoices? bills? posts? comments? "
    "reviews? tickets? threads? voicemail repl(?:y|ies) response request offer pop-?up page nachricht courriel "
    "mensaje correo"
)
"""Things that other people write."""

FRAUD = any_of(
    r"phish\w{0,4} smishing scam\w{0,4} spam\w{0,4} fraud\w{0,6} fake hoax suspicious sketchy dodgy fishy shady "
    "malicious malware spoof(?:ed)? betrug arnaque hame[c\u00e7]onnage estafa fraude timo"
)
