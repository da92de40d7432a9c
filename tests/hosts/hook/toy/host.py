from wardstream.hosts.hook.host import CALL, GO_ON, PROMPT, RESULT, WARN, Event, Host


class ToyEvent(Event):
    def __init__(self, payload):
        self._payload = payload
        self.name = str(payload.get("on", ""))
        self.kind = Toy.kinds.get(self.name)
        self.session_id, self.tool = payload.get("chat"), payload.get("using")

    def arguments(self):
        return self._payload["with"]

    def content(self):
        return self._payload["words"]

    def is_from_owner(self, notes):
        return self._payload.get("by") == "owner"


class Toy(Host):
    name = "toy"
    kinds = {"hear": PROMPT, "act": CALL, "see": RESULT}
    name_key = "on"
    outline_keys = ("chat", "using")

    def event(self, payload):
        return ToyEvent(payload)

    def reply(self, event, answer):
        return {"go": answer.action in (GO_ON, WARN), "why": answer.reason or answer.to_user}


HOST = Toy()
