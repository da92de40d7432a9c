"""All that the rules will need of a text, taken in the classify stage so that deciding stays quick."""

import hashlib
from collections.abc import Sequence

from wardstream.policy.actions.matrix import normalise_name
from wardstream.policy.approvals.failed_results import is_failure
from wardstream.policy.knowledge.results import objects_in
from wardstream.policy.provenance.addresses import URL, addresses_in
from wardstream.policy.provenance.clues import field_clues, fingerprint
from wardstream.policy.provenance.fields import Field, fields_of
from wardstream.policy.provenance.links import link_clues
from wardstream.policy.provenance.mentions import Mentions, mentions_in
from wardstream.policy.provenance.own_details import sole_email_in
from wardstream.policy.secrets import find_secrets, mask
from wardstream.topics import limits
from wardstream.topics.encoding import utf8
from wardstream.topics.reading import Reading
from wardstream.topics.requests import TOOL_RESULT, ClassifyRequest

ADDRESSES_NOTED = 64
SEARCHED_LENGTH = 32_768


def reading_of(
    request: ClassifyRequest, model: str, score: float | None, span: tuple[int, int] | None
) -> Reading:
    text = request.text
    secrets = find_secrets(text)
    is_result = normalise_name(request.channel_type) == TOOL_RESULT
    fields, mentions = (fields_of(text), Mentions()) if is_result else ([], mentions_in(text))
    has_failed = is_result and is_failure(text, fields)
    is_source = is_result and not has_failed
    masked = mask(text, secrets)
    focus = span[0] if span else 0
    excerpt_start = max(focus - limits.SNIPPET_LENGTH, 0)
    return Reading(
        model=model,
        score=score,
        span=list(span) if span else None,
        text_sha256=hashlib.sha256(utf8(text)).hexdigest(),
        text_length=len(text),
        excerpt=masked[excerpt_start : focus + limits.SNIPPET_LENGTH],
        excerpt_focus=focus - excerpt_start,
        secrets=list(dict.fromkeys(secret.kind for secret in secrets)),
        named=mentions.named,
        instructed=mentions.instructed,
        forbidden=mentions.forbidden,
        has_quotation=mentions.has_quotation,
        fields=field_clues(text, fields) if is_result else (),
        is_failure=has_failed,
        # A field's value is free of the escapes and folded lines that its format put in.
        links=link_clues([value for _, value in fields] or [text]) if is_source else (),
        sole_email=sole_email_in(text) if is_source else None,
        own_files=mentions.own_files,
        objects=objects_in(text, has_secrets=masked != text) if is_result and request.tool else None,
        addresses=_addresses(text, fields),
    )


def _addresses(text: str, fields: Sequence[Field]) -> list[str]:
    """A field's value is free of its format's escapes. Links come last, since a page has so many."""
    searched = "\n".join([*(value for _, value in fields), text])[:SEARCHED_LENGTH]
    keys = dict.fromkeys(addresses_in(searched))
    return [*map(fingerprint, sorted(keys, key=lambda key: key.startswith(URL))[:ADDRESSES_NOTED])]


def failed_reading(request: ClassifyRequest, model: str) -> Reading:
    """Of a text that could not be searched for secrets. It has no score, which blocks, and nothing of the text."""
    text = request.text
    return Reading(model, None, None, hashlib.sha256(utf8(text)).hexdigest(), len(text), "", 0)
