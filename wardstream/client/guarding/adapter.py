"""What the adapters for agent frameworks have in common: their options, and the steps before and after a run."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass

from wardstream.client.asynchronous import AsyncClient
from wardstream.client.guarding.call import UNTIL_IT_EXPIRES, GuardedCall, OnPrompt
from wardstream.client.guarding.clients import AnyClient
from wardstream.client.guarding.context import session_fields
from wardstream.client.guarding.registering import register_new
from wardstream.client.values.plain import arguments_of
from wardstream.errors import Refusal, ShadowOutage, WardstreamError
from wardstream.topics import limits
from wardstream.topics.encoding import Json, parse_bounded, utf8
from wardstream.topics.requests import TOOL_RESULT, UNSTATED

logger = logging.getLogger(__name__)

# No reason is given: the model's reply goes to the sender, who should learn nothing of the detector.
WITHHELD_MESSAGE = "[This message was withheld.]"
WITHHELD_REPLY = "[This reply was withheld.]"
CALL_STOPPED = "wardstream stopped this call: {}"
RESULT_WITHHELD = "The tool ran, but wardstream withheld its result: {}"
EARLIER_SPEAKER: Json = {"channel_type": "history", "source_id": "earlier-speaker"}
"""The sender of a message in the history that nobody vouches for."""

_ASIDE = ":aside"
_GATES_FIELDS = ("session_id", "channel_type", "source_id", "caller", "agent_id", "workspace", "cwd")


@dataclass(frozen=True)
class Options:
    """How an adapter guards an agent. An enclosing `wardstream.session` block overrides the fields of `gate`.

    `channel_type` and `source_id` name who is talking to the agent: by default its owner, unless only strangers
    have spoken in the session. `caller` is what you have authenticated about them. `wait` bounds the seconds
    spent waiting for an approval, and `on_prompt` hears of one first.
    """

    client: AnyClient = None
    _: KW_ONLY
    session_id: str | None = None
    channel_type: str | None = None
    source_id: str | None = None
    caller: Json | None = None
    agent_id: str | None = None
    workspace: str | None = None
    cwd: str | None = None
    wait: float = UNTIL_IT_EXPIRES
    on_prompt: OnPrompt = None

    def gate_fields(self, runs_own_session: object = None, *, or_else: str = "a session_id") -> Json:
        fields = {name: getattr(self, name) for name in _GATES_FIELDS} | session_fields()
        fields.pop("call_id", None)  # The model gives each call its own.
        if fields["session_id"] is None:
            if runs_own_session is None:
                raise WardstreamError(
                    f"a guarded run needs a session: give it {or_else}, or use `with wardstream.session(ID):`"
                )
            fields["session_id"] = str(runs_own_session)
        return fields


def aside_of(session_id: str) -> str:
    """Where a text is judged that must neither mark the session nor speak in it."""
    return session_id[: limits.ID_LENGTH - len(_ASIDE)] + _ASIDE


def arguments_written(text: str) -> Json:
    """Of a model's call. Clients mend broken JSON, each in its own way, so what they would run is not known."""
    try:
        return arguments_of((parse_bounded(utf8(text)) if text.strip() else {}).items())
    except Refusal as refusal:
        # Its own message would quote a repeated key.
        cause = "they give a key twice" if refusal.code == "repeated_key" else refusal.message
        raise Refusal("invalid_request", f"its arguments cannot be read: {cause}") from None


async def blocked_among(messages: Sequence[str], fields: Json, client: AsyncClient) -> list[int]:
    """The places of those of the asker's messages that the model must not read."""
    sender = {name: fields[name] for name in ("session_id", "source_id", "agent_id")}
    sender["channel_type"] = UNSTATED if fields["channel_type"] is None else fields["channel_type"]
    return [place for place, text in enumerate(messages) if await _is_blocked(client, text, sender)]


async def expose(fields: Json, client: AsyncClient) -> None:
    """The model reads words that are not the asker's and are not scanned here, such as another model's orders."""
    ids = {name: fields[name] for name in ("session_id", "agent_id")}
    await _is_blocked(client, "", ids | {"channel_type": TOOL_RESULT})


async def _is_blocked(client: AsyncClient, text: str, sender: Json) -> bool:
    try:
        return (await client.classify(text, **sender)).decision == "block"
    except ShadowOutage:
        return False


async def register_offered(tools: list[Json], fields: Json, client: AsyncClient) -> None:
    """The model reads every description, even of a tool that it never calls."""
    with suppress(WardstreamError):  # A tool's call tries again, and is stopped if that fails.
        await register_new(client, tools, fields["agent_id"])


async def may_be_shown(reply: GuardedCall[object], client: AsyncClient) -> bool:
    try:
        await reply.admit(client)
    except WardstreamError as error:
        # The reason is for the operator, since the reply may be going to a stranger.
        logger.warning("A reply was withheld: %s", error)
        return False
    return True
