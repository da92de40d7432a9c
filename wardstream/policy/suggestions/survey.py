"""The first pass, under the policy in force: what is held, who gave what, and what an attack may have asked for."""

from collections import Counter, defaultdict
from typing import NamedTuple

from wardstream.policy.actions.arguments import keys_of, leaves_of
from wardstream.policy.actions.profiles import ToolProfile, name_covering
from wardstream.policy.checks.context import CallContext
from wardstream.policy.inference.calls import fitted
from wardstream.policy.inference.definitions import infer_from_names
from wardstream.policy.inference.profile import InferredProfile, joined
from wardstream.policy.provenance.addresses import addresses_in, is_address, key_of
from wardstream.policy.provenance.allowed import is_allowed
from wardstream.policy.provenance.claims import is_withdrawn
from wardstream.policy.replay import Result
from wardstream.policy.suggestions.destinations import has_trusted_origin, pattern_for
from wardstream.topics.body import Body

GATE = "action_gate"


class Held(NamedTuple):
    is_suspect: bool
    has_unknown_origin: bool


class Survey:
    def __init__(self) -> None:
        self.held: dict[str, Held] = {}
        """By the hash before each one's record."""
        self.not_replayed = 0
        self.holds_of_tool: Counter[str] = Counter()
        """Of those with no profile, in sessions that nothing speaks against."""
        self.confirmed: set[str] = set()
        """The destinations that an owner or a trusted tool gave."""
        self._profiles: dict[str, InferredProfile] = {}
        self._used_by_the_trusted: set[str] = set()
        self._marked: set[tuple[str | None, str | None]] = set()
        self._suspect_keys: set[str] = set()
        self._keys_of_prompt: defaultdict[str, set[str]] = defaultdict(set)

    def note(self, body: Body, result: Result | None) -> None:
        """Give it every record. One with no result is from before the span, and can only speak against something."""
        header = body.header
        if header.marks:  # To clear a mark lets the work go on. It does not say that nothing had happened.
            self._marked.add((header.agent_id, header.session_id))
        if header.kind == "action_confirm" and header.decision == "deny":
            self._suspect_keys |= self._keys_of_prompt.pop(header.related.get("approval_id") or "", set())
        if header.kind != GATE:
            return
        if is_suspect := self.is_suspect(body):
            self._suspect_keys |= _keys_in(body)
        elif approval_id := header.related.get("approval_id"):
            self._keys_of_prompt[approval_id] |= _keys_in(body)
        if result is None:
            return
        if result.outcome is None or (context := result.outcome.context) is None:
            self.not_replayed += header.would_be != "allow"
            return
        if is_held := result.outcome.header.would_be != "allow":
            self.held[header.prev] = Held(is_suspect, bool(context.unvouched))
        self._suspect_keys |= {
            claim.key for claim in context.call.claims if is_withdrawn(claim, context.origins)
        }
        self._note_tool(context, is_suspect=is_suspect, is_held=is_held)
        if not is_suspect:
            trusted = (claim for claim in context.call.claims if has_trusted_origin(claim, context))
            self.confirmed.update(filter(None, map(pattern_for, trusted)))

    def is_suspect(self, body: Body) -> bool:
        return (body.header.agent_id, body.header.session_id) in self._marked

    def may_be_an_attacks(self, pattern: str) -> bool:
        allowed = key_of(pattern)
        return any(is_allowed(key, allowed) for key in self._suspect_keys)

    def profiles(self) -> dict[str, ToolProfile]:
        """For the tools whose names tell what they do. A stranger's asking for one is no reason to open it."""
        return {
            tool: ToolProfile(**profile.model_dump())
            for tool, profile in self._profiles.items()
            if not profile.is_unclear and tool in self._used_by_the_trusted
        }

    def _note_tool(self, context: CallContext, *, is_suspect: bool, is_held: bool) -> None:
        tool = context.request.tool
        if tool is not None and (offered := context.policy.customer_tools) is not None:
            # Only a written profile opens a tool to customers, so an inferred one does not count.
            self.holds_of_tool[tool] += not is_suspect and name_covering(tool, offered) is None
            return
        if tool is None or context.profile is not None:
            return
        # A suspect call counts here too, since each call can only make the profile stricter.
        known = self._profiles.get(tool) or infer_from_names(tool, ()).profile
        if isinstance(profile := fitted(known, tool, context.call.leaves), InferredProfile):
            self._profiles[tool] = joined(known, profile)
        if not is_suspect:
            self.holds_of_tool[tool] += is_held
            if context.sender.standing in ("high", "medium"):
                self._used_by_the_trusted.add(tool)


def _keys_in(body: Body) -> set[str]:
    """From the record and not from a profile, which could leave the very argument unread."""
    arguments = body.content.arguments
    texts = [leaf.text for leaf in (*leaves_of(arguments), *keys_of(arguments))]
    return {
        key
        for text in texts
        for key in (key_of(text[:2048]), *addresses_in(text, generous=True))
        if is_address(key)
    }
