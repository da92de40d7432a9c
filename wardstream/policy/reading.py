"""All that the rules will need of a text, taken in the classify stage so that deciding stays quick."""

import hashlib

from wardstream.topics import limits
from wardstream.topics.encoding import utf8
from wardstream.topics.reading import Reading
from wardstream.topics.requests import ClassifyRequest


def reading_of(
    request: ClassifyRequest, model: str, score: float | None, span: tuple[int, int] | None
) -> Reading:
    text = request.text
    focus = span[0] if span else 0
    excerpt_start = max(focus - limits.SNIPPET_LENGTH, 0)
    return Reading(
        model=model,
        score=score,
        span=list(span) if span else None,
        text_sha256=hashlib.sha256(utf8(text)).hexdigest(),
        text_length=len(text),
        excerpt=text[excerpt_start : focus + limits.SNIPPET_LENGTH],
        excerpt_focus=focus - excerpt_start,
    )
