"""After the model has answered: gate each call, and wait for an approval where one is held."""

import asyncio
import logging
from collections.abc import Sequence

from wardstream.client import ActionDenied, AsyncClient
from wardstream.client.guarding.call import GuardedCall
from wardstream.client.values.plain import arguments_of
from wardstream.errors import Refusal, WardstreamError
from wardstream.proxies.llm.apis.base import Call, Refused
from wardstream.proxies.llm.sessions import Session, recorded_id
from wardstream.topics.encoding import Json, parse_bounded, shown_key, utf8

logger = logging.getLogger(__name__)

CALLS_A_REPLY = 256


class ReplyJudge:
    def __init__(self, session: Session, client: AsyncClient, wait: float) -> None:
        self._session, self._client, self._wait = session, client, wait
        self._call_ids: list[str] = []
        self._stored_as: set[str] = set()
        self._refused: dict[str, Refused] = {}

    def note_stored(self, stored_as: str) -> None:
        if stored_as and stored_as not in self._stored_as:
            self._stored_as.add(stored_as)
            self._session.note_stored(stored_as, [*self._refused.values()])

    async def notices(self, calls: Sequence[Call]) -> list[str | None]:
        """Side by side, so that an approver sees all the prompts at once."""
        if len(self._call_ids) + len(calls) > CALLS_A_REPLY:
            raise Refusal("too_large", f"it has over {CALLS_A_REPLY} tool calls")
        notices = await asyncio.gather(*map(self._notice, calls))
        if any(notices):
            for stored_as in self._stored_as:
                self._session.note_stored(stored_as, [*self._refused.values()])
        return notices

    async def _notice(self, call: Call) -> str | None:
        # Under one id, two calls could run on one approval.
        call_id = None if call.id in self._call_ids else recorded_id(call.id)
        self._call_ids.append(call.id)
        session = self._session
        fields = session.who.gate_fields | session.ids | {"tool": call.tool, "exposed": session.is_exposed}
        try:
            await _ModelsCall(_arguments_of(call), fields, call_id, self._wait).admit(self._client)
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


class _ModelsCall(GuardedCall[None]):
    """Only `admit` applies. The client runs the tool, and its result comes with the next turn."""

    def __init__(self, arguments: Json, fields: Json, call_id: str | None, wait: float) -> None:
        super().__init__(fields, call_id, wait)
        self._arguments = arguments

    def arguments(self) -> Json:
        return self._arguments


def _arguments_of(call: Call) -> Json:
    """Clients mend broken JSON, each in its own way, so what they would run is not known."""
    given = call.arguments
    if given is None:
        raise WardstreamError("the model did not finish it")
    if isinstance(given, str):
        try:
            given = parse_bounded(utf8(given)) if given.strip() else {}
        except Refusal as refusal:
            # Its own message would quote a repeated key.
            cause = "they give a key twice" if refusal.code == "repeated_key" else refusal.message
            raise WardstreamError(f"its arguments cannot be read: {cause}") from None
    return arguments_of(given.items())
