"""The client for asyncio."""

import asyncio
import time
import uuid
from collections import OrderedDict
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, Protocol, Self, TypeVar

from pydantic import ValidationError

from wardstream.client.http import HttpTransport
from wardstream.client.leases import Leases
from wardstream.client.outages import ThroughOutages
from wardstream.client.spans import traced
from wardstream.client.unanswered import Unanswered
from wardstream.distributions import advice_for
from wardstream.errors import NoVerdict, Refusal, ShadowOutage, WardstreamError
from wardstream.topics.encoding import Json, parse_object, to_json
from wardstream.topics.events import request_digest, without_nulls
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.limits import LONGEST_WAIT_SECONDS, scan_allowance
from wardstream.topics.requests import (
    ClassifyRequest,
    ConfirmRequest,
    DigestForm,
    Exposure,
    GateRequest,
    ToolsRequest,
    parse_request,
)
from wardstream.topics.verdicts import (
    ApprovalState,
    ClassifyVerdict,
    ConfirmVerdict,
    GateVerdict,
    Health,
    Receipt,
    Reply,
    ToolsVerdict,
)

DEFAULT_TIMEOUT_SECONDS = 30.0
REPEATABLE_GATES = 4096

Model = TypeVar("Model", bound=Reply)
Verdict = TypeVar("Verdict", bound=Receipt)


class Transport(Protocol):
    async def ask(self, kind: str, fields: Json, seconds: float) -> Json: ...

    async def approval(self, approval_id: str, wait: float, seconds: float) -> Json: ...

    async def health(self, seconds: float) -> Json: ...

    async def aclose(self) -> None: ...


class OperatorTransport(Transport, Protocol):
    """One that reaches the rest of the HTTP API too."""

    async def call(self, method: str, path: str, fields: Json | None = None, *, seconds: float) -> Json: ...

    def pages(self, method: str, path: str, fields: Json | None = None) -> AsyncGenerator[list[Json]]: ...


class AsyncClient:
    """Asks for verdicts, over HTTP or, given `kafka`, straight over the topics.

    With no verdict in `timeout` seconds it raises `NoVerdict`, having resent the same event meanwhile; a
    request that is refused raises `Refusal`. It never makes up an allow. By default the time is 30 s, and
    more for a long text. A `transport` takes the place of `url`, `token` and `kafka`.

    With `proceed_in_shadow`, and while the last verdict said that nothing is enforced, an outage raises
    `ShadowOutage` instead, on which guarded tools run anyway. The gap is reported once the service is back.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        kafka: str | Sequence[str] | KafkaSettings | None = None,
        agent_id: str | None = None,
        timeout: float | None = None,
        proceed_in_shadow: bool = False,
        transport: Transport | None = None,
    ) -> None:
        connect = partial(_transport, url, token, kafka)
        is_borrowed, transport = transport is not None, transport or connect()
        self._leases = Leases(transport, None if is_borrowed else connect)
        self._transport: Transport = ThroughOutages(transport) if proceed_in_shadow else transport
        self._agent_id = agent_id
        self._timeout = timeout
        self._unanswered = Unanswered()
        self._after_by_gate: OrderedDict[tuple[str | None, str], list[str]] = OrderedDict()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._leases.close()
        await self._transport.aclose()

    async def classify(
        self,
        text: str,
        *,
        session_id: str,
        channel_type: str,
        source_id: str | None = None,
        tool: str | None = None,
        call_id: str | None = None,
        event_id: str | None = None,
        agent_id: str | None = None,
        digest_form: DigestForm | None = None,
        traceparent: str | None = None,
    ) -> ClassifyVerdict:
        """Judge a message before the model reads it."""
        fields = self._fields(
            event_id,
            agent_id,
            digest_form=digest_form,
            traceparent=traceparent,
            text=text,
            session_id=session_id,
            channel_type=channel_type,
            source_id=source_id,
            tool=tool,
            call_id=call_id,
        )
        session, event_id = (fields.get("agent_id"), str(session_id)), fields["event_id"]
        self._unanswered.add(session, event_id)
        try:
            with self._unanswered.scanning(session):
                verdict = await self._ask(ClassifyRequest.kind, fields, ClassifyVerdict)
        except ShadowOutage:
            self._unanswered.settle(session, [event_id])  # The report of the gap marks the session.
            raise
        except Refusal as refusal:
            # A sender chooses how long its text is, so padding must not be a way to go unrecorded.
            if refusal.code in ("invalid_request", "source_id_required", "event_conflict"):
                self._unanswered.settle(session, [event_id])
            raise
        self._unanswered.settle(session, [event_id])
        return verdict

    async def gate(
        self,
        *,
        session_id: str,
        tool: str | None = None,
        arguments: Mapping[str, Any] | None = None,
        action_type: str | None = None,
        action_description: str | None = None,
        channel_type: str | None = None,
        source_id: str | None = None,
        caller: Mapping[str, Any] | None = None,
        workspace: str | None = None,
        cwd: str | None = None,
        call_id: str | None = None,
        after: Sequence[str] = (),
        approval: Literal["service", "host"] | None = None,
        component: Mapping[str, Any] | None = None,
        exposed: Exposure | None = None,
        event_id: str | None = None,
        agent_id: str | None = None,
        digest_form: DigestForm | None = None,
        traceparent: str | None = None,
    ) -> GateVerdict:
        """Judge an action before it is taken. `channel_type` and `source_id` name who asked for it.

        Without them, the service goes by who has spoken in the session. `exposed` says that the agent may
        have read a stranger's words that were not submitted. `caller` is what your own code has
        authenticated about the asker, for the rules.
        """
        fields = self._fields(
            event_id,
            agent_id,
            digest_form=digest_form,
            traceparent=traceparent,
            session_id=session_id,
            tool=tool,
            arguments=dict(arguments) if isinstance(arguments, Mapping) else arguments,
            action_type=action_type,
            action_description=action_description,
            channel_type=channel_type,
            source_id=source_id,
            caller=dict(caller) if isinstance(caller, Mapping) else caller,
            workspace=workspace,
            cwd=cwd,
            call_id=call_id,
            approval=approval,
            component=dict(component) if isinstance(component, Mapping) else component,
            exposed=exposed,
        )
        session = (fields.get("agent_id"), str(session_id))
        waiting = self._unanswered.after(session, after)
        if event_id is not None:
            waiting = self._as_first_sent((session[0], event_id), waiting)
        verdict = await self._ask(GateRequest.kind, fields | {"after": waiting}, GateVerdict)
        if not any(finding.code == "message_undecided" for finding in verdict.findings):
            self._unanswered.settle(session, waiting)
        return verdict

    async def confirm(
        self,
        decision: str,
        *,
        session_id: str,
        approval_id: str | None = None,
        action_type: str | None = None,
        source_id: str | None = None,
        channel_type: str | None = None,
        action_description: str | None = None,
        seen: Sequence[str] | None = None,
        reason: str | None = None,
        event_id: str | None = None,
        agent_id: str | None = None,
        digest_form: DigestForm | None = None,
        traceparent: str | None = None,
    ) -> ConfirmVerdict:
        """Answer a prompt: as an approver if the token has that role, else as the agent relaying its owner."""
        fields = self._fields(
            event_id,
            agent_id,
            digest_form=digest_form,
            traceparent=traceparent,
            decision=decision,
            session_id=session_id,
            approval_id=approval_id,
            action_type=action_type,
            source_id=source_id,
            channel_type=channel_type,
            action_description=action_description,
            seen=seen,
            reason=reason,
        )
        return await self._ask(ConfirmRequest.kind, fields, ConfirmVerdict)

    async def register_tools(
        self, tools: Iterable[Mapping[str, Any]], *, event_id: str | None = None, agent_id: str | None = None
    ) -> ToolsVerdict:
        """Have a profile inferred for each: `{name, description, parameters or inputSchema, annotations}`."""
        given = [dict(tool) if isinstance(tool, Mapping) else tool for tool in tools]
        return await self._ask(ToolsRequest.kind, self._fields(event_id, agent_id, tools=given), ToolsVerdict)

    async def approval(self, approval_id: str, *, wait: float = 0) -> ApprovalState:
        """How a prompt stands, after waiting up to `wait` seconds for it to be answered or to expire."""
        deadline = time.monotonic() + wait
        state: ApprovalState | None = None
        while True:
            left = min(max(deadline - time.monotonic(), 0), LONGEST_WAIT_SECONDS)
            try:
                reply = await self._transport.approval(approval_id, left, self._seconds())
            except NoVerdict:
                # A prompt outlasts a restart, however slow, until it expires.
                if state is None or time.monotonic() >= deadline or time.time() >= state.expires_at:
                    raise
                await asyncio.sleep(1)
                continue
            state = _checked(ApprovalState, reply)
            if state.approval_id != approval_id:
                raise NoVerdict("the answer is about another approval")
            if state.status != "pending" or time.monotonic() >= deadline:
                return state

    async def lease(self, verdict: GateVerdict) -> None:
        """Have a held call's prompt expire within a minute of this process's end."""
        await self._leases.keep(verdict)

    async def health(self) -> Health:
        """Raises unless verdicts can be given."""
        return _checked(Health, await self._transport.health(self._seconds()))

    async def wait_for_scans(self, session_id: str, *, agent_id: str | None = None) -> None:
        """Return once this client has no message of the session under way, so that a gate overtakes none."""
        await self._unanswered.scans_ended((agent_id or self._agent_id, session_id))

    async def discard_unanswered(self, session_id: str, *, agent_id: str | None = None) -> None:
        """Say that the model never saw the session's messages that got no verdict, so they hold no action."""
        self._unanswered.settle((agent_id or self._agent_id, session_id))

    def _fields(self, event_id: str | None, agent_id: str | None, **fields: object) -> Json:
        ids = {
            "event_id": uuid.uuid4().hex if event_id is None else event_id,
            "agent_id": self._agent_id if agent_id is None else agent_id,
        }
        try:
            # Through JSON and back, so that the digest is of what the service will read.
            return parse_object(to_json(without_nulls(ids | fields)))
        except (TypeError, ValueError, RecursionError) as error:
            raise Refusal("invalid_request", f"the request cannot be written as JSON: {error}") from None

    def _as_first_sent(self, gate: tuple[str | None, str], after: list[str]) -> list[str]:
        """A caller's own repeat of an event must not differ from it in what this client added."""
        first = self._after_by_gate.setdefault(gate, after)
        if len(self._after_by_gate) > REPEATABLE_GATES:
            self._after_by_gate.popitem(last=False)
        return first if set(after) <= set(first) else after

    async def _ask(self, kind: str, fields: Json, model: type[Verdict]) -> Verdict:
        parse_request(kind, fields)
        scanned = str(fields["tools"]) if kind == ToolsRequest.kind else fields.get("text", "")
        with traced(kind, fields) as (sent, note):
            note(reply := await self._transport.ask(kind, sent, self._seconds(scanned)))
        verdict = _checked(model, reply)
        asked = (fields["event_id"], fields.get("agent_id", verdict.agent_id), request_digest(kind, fields))
        if (verdict.event_id, verdict.agent_id, verdict.request_digest) != asked:
            raise NoVerdict("the verdict is for another request")
        return verdict

    def _seconds(self, text: str = "") -> float:
        return DEFAULT_TIMEOUT_SECONDS + scan_allowance(text) if self._timeout is None else self._timeout


def _checked(model: type[Model], reply: Json) -> Model:
    try:
        return model.model_validate(reply)
    except ValidationError:
        raise NoVerdict(f"the answer is not a {model.__name__}") from None


def _transport(
    url: str | None, token: str | None, kafka: str | Sequence[str] | KafkaSettings | None
) -> Transport:
    if kafka is None:
        return HttpTransport(url, token)
    if url is not None or token is not None:
        raise WardstreamError("give either `kafka`, or `url` and `token`")
    if not isinstance(kafka, KafkaSettings):
        kafka = KafkaSettings.model_validate(
            {"bootstrap_servers": kafka if isinstance(kafka, str) else list(kafka)}
        )
    try:
        from wardstream.client.kafka import KafkaTransport
    except ModuleNotFoundError as missing:
        raise WardstreamError(advice_for(missing)) from missing
    return KafkaTransport(kafka)
