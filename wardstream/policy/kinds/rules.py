"""What a kind's module gives, and what a replay gives it."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar, cast

from wardstream.policy.actions.recorded_calls import NotKept
from wardstream.policy.document import Policy
from wardstream.policy.outcome import Outcome, RuntimeInputs
from wardstream.policy.state.tables import Tables
from wardstream.topics.body import Content, Header
from wardstream.topics.events import Event
from wardstream.topics.names import Topic
from wardstream.topics.requests import Request

R = TypeVar("R", bound=Request)
Decide = Callable[[R, Event, Tables, Policy, RuntimeInputs], Outcome]


class Past(NamedTuple):
    """A record that is to be decided again, and the state that the replay has reached."""

    header: Header
    content: Content
    tables: Tables
    candidate: Policy
    recorded_policy: Policy
    runtime: RuntimeInputs
    has_secret: bool
    """Whether the secret that keys its session's digests is known."""
    is_reprofiled: bool = False
    """Whether its session has used a tool whose profile the candidate changes."""

    def request(self, model: type[R], **fields: Any) -> R:
        """Unchecked, since a record may keep less than a request must have."""
        fields |= {"agent_id": self.header.agent_id, "session_id": self.header.session_id}
        return cast(R, model.model_construct(**fields))

    def event(self, request: Request) -> Event:
        header, digest = self.header, self.content.reply["request_digest"]
        topic = Topic(header.input["topic"])
        return Event(topic, request, header.event_id, digest, sent_at=0, principal=header.principal)

    def decided_by(self, decide: Decide[R], request: R) -> Outcome:
        return decide(request, self.event(request), self.tables, self.candidate, self.runtime)

    def require_secret(self) -> None:
        if not self.has_secret:
            raise NotKept("its session's digests are keyed with the secret of a lost log")


class Rules(NamedTuple, Generic[R]):
    decide: Decide[R]
    """It only reads the tables, and may raise a `Refusal`."""
    redo: Callable[[Past], Outcome] | None
    """It raises `NotKept` where the record holds too little. With None, a replay takes the record as it happened."""
