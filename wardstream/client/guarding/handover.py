"""The message that a `session` block was given. The first guarded call submits it, with its own client."""

import uuid

from wardstream.client.asynchronous import AsyncClient
from wardstream.topics.encoding import Json
from wardstream.topics.requests import UNSTATED


class Handover:
    def __init__(self, text: str, asker: Json) -> None:
        self._text, self._asker = text, asker
        self._event_ids: dict[object, str] = {}
        self._submitted: set[object] = set()

    async def submit(self, client: AsyncClient, fields: Json) -> None:
        """The model has read it by now, so a verdict against it only marks the session."""
        sender: Json = {
            name: fields.get(name) for name in ("session_id", "agent_id", "channel_type", "source_id")
        }
        sender |= self._asker
        sender["channel_type"] = sender["channel_type"] or UNSTATED
        key = (client, *sender.values())
        if key not in self._submitted:
            # Calls that run side by side send the same event, which is recorded once.
            event_id = self._event_ids.setdefault(key, uuid.uuid4().hex)
            await client.classify(self._text, event_id=event_id, **sender)
            self._submitted.add(key)
