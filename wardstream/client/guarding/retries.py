"""A model gives each try a new id. So a call that left its prompt pending lends its id to the next equal one."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

from wardstream.client.asynchronous import AsyncClient
from wardstream.client.guarding.call import ActionDenied, GuardedCall, Output, Scanned
from wardstream.client.guarding.unfinished import UnfinishedCalls

_unfinished_by: WeakKeyDictionary[AsyncClient, UnfinishedCalls] = WeakKeyDictionary()


class RetriedCall(GuardedCall[Output]):
    async def admit(self, client: AsyncClient) -> None:
        unfinished = _unfinished_by.setdefault(client, UnfinishedCalls())
        self.borrowed_id = unfinished.take(self._description)
        try:
            await super().admit(client)
        except ActionDenied as denied:
            if denied.status == "pending":
                unfinished.keep(self._description, self.borrowed_id or self.call_id)
            raise
        if self.borrowed_id is not None:
            # Another object may screen the result, which has to end the approval.
            unfinished.keep(self._own_id, self.borrowed_id)

    async def _scan(self, client: AsyncClient, read_texts: Callable[[], list[str]]) -> list[Scanned]:
        if unfinished := _unfinished_by.get(client):
            self.borrowed_id = unfinished.take(self._own_id) or self.borrowed_id
        return await super()._scan(client, read_texts)

    def _own_id(self) -> object:
        return [self.fields["session_id"], self.call_id]
