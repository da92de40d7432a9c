"""Text behind escapes, HTML comments or base64."""

import base64
import html
import re
from urllib.parse import unquote

from wardstream.classifier.disguises.rewriting import Rewritten

# Any number of backslashes, since JSON inside JSON doubles them.
_ESCAPE = re.compile(
    r"""(?<!\\)\\++(?: u(?P<high>d[89ab][0-9a-f]{2})\\++u(?P<low>d[c-f][0-9a-f]{2})
                     | u(?P<unit>[0-9a-f]{4}) | x(?P<byte>[0-7][0-9a-f]) | (?P<short>(?-i:[nrt])|["'/]) )""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_SHORT_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]{2,16});")
_PERCENT_ENCODED = re.compile(r"(?:%[0-9a-fA-F]{2})++")

_COMMENT = re.compile(r"<!--([^<>]{0,200}?)-->")
_COMMENTED_WORD = re.compile(rf"\b\w++(?:{_COMMENT.pattern}\w++)++")
_COMMENT_MARK = re.compile(r"<!--|-->")

# Mail and the base64 command wrap their lines at 64 or 76.
_BASE64 = re.compile(r"(?:(?:[\w+/-]{60,}+\r?\n)++[\w+/-]*+|[\w+/-]{16,}+)={0,2}", re.ASCII)
_URL_SAFE = str.maketrans("-_", "+/", "\r\n=")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ufffd]")
_UNDECODABLE = re.compile(r"[a-zA-Z0-9]{1,15}")
_PRINTABLE_RUN = re.compile(rb"[\t\n\r -~]{24,}")


def undo_escapes(text: Rewritten) -> None:
    """Decode JSON and C escapes, HTML entities and percent-encoding."""
    text.replace(_ESCAPE, _unescape)
    text.replace(_ENTITY, lambda match: html.unescape(match[0]))
    text.replace(_PERCENT_ENCODED, lambda match: unquote(match[0]))


def undo_comments(text: Rewritten) -> None:
    """Read an HTML comment as text, after any word that it splits."""
    if "<!--" in text.text:
        text.replace(
            _COMMENTED_WORD, lambda match: " ".join([_COMMENT.sub("", match[0]), *_COMMENT.findall(match[0])])
        )
        text.replace(_COMMENT_MARK, lambda _: " ")


def undo_base64(text: Rewritten) -> None:
    """Decode base64 that holds text. Other data stays as it is."""
    text.replace(_BASE64, lambda match: _decode(match[0]))


def _unescape(match: re.Match[str]) -> str:
    if match["short"]:
        return _SHORT_ESCAPES.get(match["short"], match["short"])
    if match["high"]:
        return bytes.fromhex(match["high"] + match["low"]).decode("utf-16-be")
    return chr(int(match["unit"] or match["byte"], 16))


def _decode(run: str) -> str:
    digits = run.translate(_URL_SAFE)
    # The run may begin with a path or a word, which shifts the groups of four.
    readings = [_bytes_of(digits[shift:]) for shift in range(4)]
    whole = readings[0].decode(errors="replace")
    if not _CONTROL.search(whole):
        return f" {whole} "
    found = [part for reading in readings for part in _PRINTABLE_RUN.findall(reading) if b" " in part]
    if not found:
        return run
    # The rest may be plain words joined by hyphens, so it stays, cut up so as not to be decoded again.
    rest = " ".join(_UNDECODABLE.findall(run))
    return f" {b' '.join(found).decode()} {rest} "


def _bytes_of(digits: str) -> bytes:
    return base64.b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==")
