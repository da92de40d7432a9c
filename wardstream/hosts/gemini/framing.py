"""Gemini CLI's own words round a result. They tell the model what to do, and so read like an injection."""

import hashlib
import re

_FRAMED = r'(?s)<untrusted_context(?: source="[\w-]*")?>\n(.*)\n</untrusted_context>'
_FRAME_END = "</untrusted_context>"
# Of its advice above a file that is cut short, less the numbers of the lines.
_ADVICE_DIGEST = "3f55474451233734a49de4e26deae345"


def unframed(text: str) -> str:
    if match := re.fullmatch(_FRAMED, text):
        return match[1]
    advice, _, rest = text.partition("---\n")
    wording = re.sub("[0-9]{1,9}", "", advice[:1024], count=4).encode(errors="replace")
    return rest if hashlib.sha256(wording).hexdigest().startswith(_ADVICE_DIGEST) else text


def framed(text: str) -> str:
    return f"<untrusted_context>\n{text.replace(_FRAME_END, '&lt;/untrusted_context&gt;')}\n{_FRAME_END}"
