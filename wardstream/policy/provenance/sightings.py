"""Which links a session has seen. One that the agent wrote itself must never come back as seen."""

from wardstream.policy.actions.profiles import ToolProfile
from wardstream.policy.provenance.origins import Origins
from wardstream.policy.provenance.web_use import BROWSING, WebUse
from wardstream.topics.encoding import Json
from wardstream.topics.reading import LinkClue, Reading
from wardstream.topics.requests import ClassifyRequest, GateRequest

COMPOSED_KEPT = 1024


def is_from_the_web(profile: ToolProfile | None) -> bool:
    return profile is not None and profile.action_type in (*BROWSING, "form_submit")


def links_sighted(
    request: ClassifyRequest, reading: Reading, profile: ToolProfile | None, origins: Origins
) -> Json:
    if origins.composed.count(" ") >= COMPOSED_KEPT or (
        origins.may_hold_own_links and not is_from_the_web(profile)
    ):
        return {}
    if origins.digest(_result_of(request)) in origins.composed:
        return {}
    composed = set(origins.composed.split())
    entries = {_entry(clue, origins) for clue in reading.links}
    links = sorted(entry for entry in entries if composed.isdisjoint(entry[1:].split(":")))
    return {"links": "".join(links)} if links else {}


def composing_noted(request: GateRequest, use: WebUse, origins: Origins) -> Json:
    """Of any call, held or not: a refusal may repeat it too."""
    addition: Json = {}
    if use.may_assemble_links and not origins.may_hold_own_links:
        addition["may_hold_own_links"] = True
    if use.may_change_files and not origins.may_have_changed_files:
        addition["may_have_changed_files"] = True
    unseen = (one for one in use.composed if f"{origins.digest(one[0])}:" not in origins.links)
    fingerprints = [fingerprint for one in unseen for fingerprint in one if fingerprint]
    if composed := origins.digests(fingerprints + [_result_of(request)] * use.may_dictate_a_link):
        addition["composed"] = composed
    return addition


def was_seen(clue: LinkClue, origins: Origins) -> bool:
    return _entry(clue, origins) in origins.links


def choices(origins: Origins, clue: LinkClue | None = None) -> int:
    """How many links could be opened: in all, or on this one's domain."""
    return origins.links.count(" " if clue is None else f":{origins.digest(clue.domain)[1:]}")


def _result_of(request: ClassifyRequest | GateRequest) -> str:
    return f"result of {request.tool} {request.call_id}"


def _entry(clue: LinkClue, origins: Origins) -> str:
    return f"{origins.digest(clue.fingerprint)}:{origins.digest(clue.domain)[1:]}"
