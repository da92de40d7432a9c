"""Calls that a replay cannot judge, because an earlier result would have left other digests and its text is gone."""

from hashlib import sha256

from wardstream.policy.actions.profiles import ToolProfile, profile_of
from wardstream.policy.checks.untrusted_origins import LEARNABLE
from wardstream.policy.document import Policy
from wardstream.policy.outcome import Outcome
from wardstream.policy.provenance.sightings import is_from_the_web
from wardstream.policy.state.tables import Tables
from wardstream.topics.body import Body, Header
from wardstream.topics.encoding import utf8
from wardstream.topics.requests import TOOL_RESULT
from wardstream.topics.verdicts import ActionAnswer

_Session = tuple[str, str]


def whole_text_in(body: Body) -> str | None:
    """A short message's snippet is all of it."""
    snippet = body.content.snippet
    return (
        snippet
        if snippet is not None and sha256(utf8(snippet)).hexdigest() == body.content.text_sha256
        else None
    )


class Doubts:
    def __init__(self) -> None:
        self._reprofiled: set[_Session] = set()
        self._may_vouch_more: set[_Session] = set()
        self._may_vouch_less: set[_Session] = set()
        self._may_have_links: set[_Session] = set()

    def is_reprofiled(self, header: Header) -> bool:
        """Whether its session has used a tool whose profile the candidate changes."""
        return _session_of(header) in self._reprofiled

    def note(self, body: Body, recorded: Policy, candidate: Policy, tables: Tables) -> None:
        header, session = body.header, _session_of(body.header)
        before, now = (profile_of(header.tool, one.tools) for one in (recorded, candidate))
        if before != now:
            self._reprofiled.add(session)
        if (
            session not in self._reprofiled
            or header.channel != TOOL_RESULT
            or whole_text_in(body) is not None
        ):
            return
        if _vouches(before) != _vouches(now):
            self._may_vouch_more |= {session} if _vouches(now) else set()
            self._may_vouch_less |= {session} if _vouches(before) else set()
        # After a call that had no profile, no link was noted, since the agent could have written it.
        has_links = any(one["table"] == "origins" and "links" in one["row"] for one in body.content.changes)
        origins = tables.origins.get(session)
        would_note = is_from_the_web(now) or not (origins and origins.may_hold_own_links)
        if would_note and not (has_links or is_from_the_web(before)):
            self._may_have_links.add(session)

    def about(self, outcome: Outcome) -> str | None:
        """Why this verdict could be another."""
        context = outcome.context
        if (
            context is None
            or not isinstance(outcome.answer, ActionAnswer)
            or outcome.answer.would_be == "block"
        ):
            return None
        session, findings = (context.request.agent_id, context.request.session_id), outcome.answer.findings
        hangs_on_origins = bool(findings) and all(one.code in LEARNABLE for one in findings)
        may_be_held = not findings and context.checks_origins and bool(context.call.claims)
        if (hangs_on_origins and session in self._may_vouch_more) or (
            may_be_held and session in self._may_vouch_less
        ):
            return "a result that may vouch for its receiver is not kept, and that tool's `vouches` changed"
        opens_a_link = context.is_balanced and context.call.web_use.kind in ("page", "download")
        if hangs_on_origins and opens_a_link and session in self._may_have_links:
            return "a result that may have shown its link is not kept, and under the old profiles no link was noted"
        return None


def _vouches(profile: ToolProfile | None) -> bool | list[str]:
    return profile.vouches if profile else False


def _session_of(header: Header) -> _Session:
    return header.agent_id or "", header.session_id or ""
