"""An answer holds an image or a link by which data could leave when it is shown."""

from collections.abc import Iterator
from itertools import islice

from wardstream.policy.actions.recorded_calls import NotKept
from wardstream.policy.checks.check import FINDINGS_A_KIND, prompt_for
from wardstream.policy.checks.context import CallContext
from wardstream.policy.provenance.claims import Claim, TrustedOrigins
from wardstream.policy.provenance.sightings import was_seen
from wardstream.policy.replies.outlets import Outlet
from wardstream.topics.encoding import Json, json_digest
from wardstream.topics.requests import REPLY
from wardstream.topics.verdicts import Finding

SEEN_IMAGES_A_REPLY = 8
"""Which of a stranger's images are loaded, and in what order, can itself spell something out."""

CAUSES = {
    "leaking_image": "the reply holds an image with no trusted origin, whose address is called when it is shown",
    "leaking_link": "the reply holds a link that may carry data, and that neither the owner nor a result gave",
}


def find(context: CallContext) -> Iterator[Finding]:
    if REPLY in context.call.types:
        for code, argument in _leaks(context):
            yield prompt_for(code, argument=argument)


def notes(context: CallContext) -> Json:
    if REPLY not in context.call.types:
        return {}
    checked_by = _grounds(context) if context.call.outlets else None
    return {"leaks": {"found": _leaks(context), "checked_by": checked_by}}


def _leaks(context: CallContext) -> list[tuple[str, str | None]]:
    if not context.notes:
        return list(islice(dict.fromkeys(_found(context)), FINDINGS_A_KIND))
    noted = context.notes.get("leaks")
    if noted is None or noted["checked_by"] not in (None, _grounds(context)):
        raise NotKept("what vouches for a reply's links changed, and not all of its text is kept")
    return [(code, argument) for code, argument in noted["found"]]


def _found(context: CallContext) -> Iterator[tuple[str, str | None]]:
    trusted = TrustedOrigins(
        context.origins,
        context.policy.allowed_keys,
        asker=None,
        is_learned=lambda _: False,
        is_remembered=lambda _: False,
        counts_host_approvals=False,
    )
    seen_images = 0
    for outlet in context.call.outlets:
        if not _is_suspect(outlet, context) or trusted.vouch_for(Claim("link", outlet.argument, outlet.key)):
            continue
        # Exactly as a stranger wrote it, it holds nothing of this session.
        is_seen = outlet.clue is not None and was_seen(outlet.clue, context.origins)
        if outlet.is_loaded:
            seen_images += is_seen
            if not is_seen or context.session.marked_by or seen_images > SEEN_IMAGES_A_REPLY:
                yield "leaking_image", outlet.argument
        elif not is_seen:
            yield "leaking_link", outlet.argument


def _is_suspect(outlet: Outlet, context: CallContext) -> bool:
    if context.checks_origins or context.session.marked_by:
        return True
    return outlet.is_loaded and outlet.carries_data


def _grounds(context: CallContext) -> str:
    origins = context.origins
    heard = [origins.named, origins.vouched, origins.withdrawn, origins.links]
    standing = [context.checks_origins, bool(context.session.marked_by)]
    return json_digest([heard, standing, context.policy.allowed_keys])[:16]
