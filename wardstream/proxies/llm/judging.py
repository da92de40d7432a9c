"""After the model has answered: gate each call and the answer, and wait for an approval where one is held."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from wardstream.client import ActionDenied, AsyncClient
from wardstream.client.guarding.adapter import WITHHELD_REPLY, arguments_written, may_be_shown
from wardstream.client.guarding.call import GuardedCall
from wardstream.client.guarding.replies import GuardedReply
from wardstream.client.values.plain import arguments_of
from wardstream.errors import Refusal, WardstreamError
from wardstream.proxies.llm.apis.base import Api, Call, Refused
from wardstream.proxies.llm.sessions import Session, recorded_id
from wardstream.proxies.llm.shapes import text_at
from wardstream.topics.encoding import Json, shown_key
from wardstream.topics.requests import REPLY

logger = logging.getLogger(__name__)

CALLS_A_REPLY = 256
# With no wait at all a prompt is left for another try, and a model's next try has another id.
_SHORTEST_WAIT = 0.001
_BESIDE_A_TEXT = ("annotations", "citations")


class ReplyJudge:
    def __init__(self, session: Session, client: AsyncClient, wait: float) -> None:
        self._session, self._client, self._wait = session, client, max(wait, _SHORTEST_WAIT)
        self._streamed: dict[object, list[str]] = defaultdict(list)
        self._call_ids: list[str] = []
        self._stored_as: set[str] = set()
        self._refused: dict[str, Refused] = {}

    def note_stored(self, stored_as: str) -> None:
        if stored_as and stored_as not in self._stored_as:
            self._stored_as.add(stored_as)
            self._session.note_stored(stored_as, [*self._refused.values()])

    def note_streamed(self, place: object, text: str) -> None:
        if text:
            self._streamed[place].append(text)

    async def streamed_reply(self) -> None:
        """Its text has gone out, so nobody is asked. What is found is recorded and logged."""
        if not (texts := ["".join(pieces) for pieces in self._streamed.values()]):
            return
        session = self._session
        fields = session.gate_fields | {"action_type": REPLY, "approval": "host"}
        try:
            await GuardedReply(_as_read(texts), fields, 0, None).admit(self._client)
        except ActionDenied as denied:
            logger.warning("a streamed answer in %a has gone out: %s", session.id, denied.verdict.explanation)
        except WardstreamError as error:
            logger.warning("a streamed answer in %a got no verdict: %s", session.id, error)

    async def whole_reply(self, api: Api, request: Json, reply: Json) -> bool:
        """Its text and its calls, side by side. Returns whether the reply has changed."""
        places = [
            (holder, key, text) for holder, key in api.answers_in(reply) if (text := text_at(holder, key))
        ]
        if not places:
            return await api.judge_reply(request, reply, self)
        answer = _as_read([text for *_, text in places])
        guarded = GuardedReply(answer, self._session.gate_fields, self._wait, None)
        checking = asyncio.create_task(may_be_shown(guarded, self._client))
        try:
            has_changed = await api.judge_reply(request, reply, self)
            if await asyncio.shield(checking):
                return has_changed
        finally:
            if not checking.done():
                checking.cancel()
                await asyncio.wait([checking])  # It withdraws its prompt.
        for holder, key, text in places:
            holder[key] = WITHHELD_REPLY + holder[key].removeprefix(text)  # Notices may have been added.
            holder.update({name: [] for name in _BESIDE_A_TEXT if holder.get(name)})
        return True

    async def notices(self, calls: Sequence[Call]) -> list[str | None]:
        """Side by side, so that an approver sees all the prompts at once."""
        if len(self._call_ids) + len(calls) > CALLS_A_REPLY:
            raise Refusal("too_large", f"it has over {CALLS_A_REPLY} tool calls")
        async with asyncio.TaskGroup() as group:  # If it is cancelled, each prompt is withdrawn first.
            judging = [group.create_task(self._notice(call)) for call in calls]
        notices = [task.result() for task in judging]
        if any(notices):
            for stored_as in self._stored_as:
                self._session.note_stored(stored_as, [*self._refused.values()])
        return notices

    async def _notice(self, call: Call) -> str | None:
        # Under one id, two calls could run on one approval.
        call_id = None if call.id in self._call_ids else recorded_id(call.id)
        self._call_ids.append(call.id)
        session = self._session
        try:
            await _ModelsCall(call, session.gate_fields, call_id, self._wait).admit(self._client)
        except WardstreamError as error:
            if not isinstance(error, ActionDenied):
                logger.warning(
                    "a call of %a in %a got no verdict: %s", shown_key(call.tool), session.id, error
                )
            notice = f"wardstream stopped the call to {shown_key(call.tool)}: {error}"
            self._refused[call.id] = Refused(call.kind, call.id, notice)
            return notice
        if call.id:
            session.note_call(call.id, call.tool)
        return None


def _as_read(texts: list[str]) -> str | list[str]:
    """A reader may be shown them apart or as one."""
    return texts[0] if len(texts) == 1 else [*texts, "".join(texts)]


class _ModelsCall(GuardedCall[None]):
    """Only `admit` applies. The client runs the tool, and its result comes with the next turn."""

    def __init__(self, call: Call, fields: Json, call_id: str | None, wait: float) -> None:
        super().__init__(fields | {"tool": call.tool}, call_id, wait)
        self._given = call.arguments

    def arguments(self) -> Json:
        return self._read

    @cached_property
    def _read(self) -> Json:
        if self._given is None:
            raise Refusal("invalid_request", "the model did not finish it")
        if isinstance(self._given, str):
            return arguments_written(self._given)
        return arguments_of(self._given.items())
