"""A host whose events go to a plugin. Python hears only of a call that got no verdict, to say if it is a plain read."""

from wardstream.hosts.hook.host import CALL, Answer, Event, Host
from wardstream.hosts.hook.notes import Notes
from wardstream.topics.encoding import Json


class GatedCall(Event):
    """From the fields of its gate."""

    kind = CALL

    def __init__(self, fields: Json) -> None:
        self._fields = fields
        self.tool, self.cwd, self.project = fields.get("tool"), fields.get("cwd"), fields.get("workspace", "")

    def arguments(self) -> Json:
        return dict(self._fields["arguments"])

    def content(self) -> None:
        return None

    def is_from_owner(self, notes: Notes) -> bool:
        return False


class PluginHost(Host):
    def __init__(self, name: str) -> None:
        self.name = name

    def event(self, payload: Json) -> GatedCall:
        return GatedCall(payload)

    def reply(self, event: Event, answer: Answer) -> Json:
        return {"action": answer.action}
