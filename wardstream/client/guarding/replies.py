"""The step before an answer is shown: it is gated as a `reply`, and waits for an approval if it is held."""

from typing import Any

from wardstream.client.guarding.call import UNTIL_IT_EXPIRES, GuardedCall, OnPrompt
from wardstream.client.guarding.clients import AnyClient, await_on, block_on
from wardstream.client.guarding.context import session_fields
from wardstream.client.values.plain import arguments_of
from wardstream.errors import WardstreamError
from wardstream.topics.encoding import Json
from wardstream.topics.requests import REPLY


class GuardedReply(GuardedCall[object]):
    """Only `admit` applies, since nothing runs and nothing comes back."""

    def __init__(self, answer: object, fields: Json, wait: float, on_prompt: OnPrompt) -> None:
        if fields.get("session_id") is None:
            raise WardstreamError("a checked reply needs a session: use `with wardstream.session(ID):`")
        fields = fields | {"action_type": REPLY}
        call_id = fields.pop("call_id", None)
        super().__init__(fields, call_id, wait, on_prompt)
        self.outlives_process = call_id is not None
        self._answer = answer

    def arguments(self) -> Json:
        return arguments_of([("text", self._answer)])


def check_reply(
    answer: object,
    /,
    *,
    client: AnyClient = None,
    wait: float = UNTIL_IT_EXPIRES,
    on_prompt: OnPrompt = None,
    **fields: Any,
) -> None:
    """Return only if the agent's answer may be shown. It raises `ActionDenied` or `NoVerdict`.

    The answer is a text or a structured value. The options are `guard`'s.
    """
    block_on(client, GuardedReply(answer, fields | session_fields(), wait, on_prompt).admit)


async def check_reply_async(
    answer: object,
    /,
    *,
    client: AnyClient = None,
    wait: float = UNTIL_IT_EXPIRES,
    on_prompt: OnPrompt = None,
    **fields: Any,
) -> None:
    """`check_reply` for asyncio."""
    await await_on(client, GuardedReply(answer, fields | session_fields(), wait, on_prompt).admit)
