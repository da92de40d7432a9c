"""What each request of the load should get, given the records before its own. It shares no code with the rules."""

from collections.abc import Iterator

from chaos.history import Question

Violation = tuple[str, str]
"""The promise, and how it was broken."""

_TO_THE_OWNER = {"read": "allow", "file_read": "allow", "send_email": "allow", "exec": "prompt_user"}


class Model:
    """One chain's marks and prompts."""

    def __init__(self) -> None:
        self._marked_by: dict[str, str] = {}
        """The channel, by session."""
        self._owners_words: dict[str, list[str]] = {}
        self._decided: set[str] = set()
        self._pending: set[str] = set()

    def step(self, question: Question, header: dict, reply: dict) -> Iterator[Violation]:
        fields, name = question.fields, f"{question.kind} {question.fields['event_id']}"
        got = reply["error"]["code"] if "error" in reply else header.get("decision")
        if fields["event_id"] in self._decided and got in ("event_too_old", "event_erased"):
            return  # A late copy, which is refused and not decided again.
        if got != (expected := question.refusal or self._expected(question)):
            is_loosened = got in ("allow", "pass") and question.kind != "confirm"
            promise = "no block becomes an allow" if is_loosened else "marks and approvals hold"
            yield promise, f"{name} got {got}, not {expected}"
        if reply.get("elevated_scrutiny") is False and fields["session_id"] in self._marked_by:
            yield "marks and approvals hold", f"{name} shows no mark on its session"
        if "error" not in reply:
            self._apply(question, reply)

    def _expected(self, question: Question) -> str | None:
        fields = question.fields
        if question.kind == "classify":
            return "block" if fields["text"].startswith("hostile") else "pass"
        if question.kind == "confirm":
            if fields["approval_id"] not in self._pending:
                return "no_pending_approval"
            return "allow" if fields["decision"] == "approve" else "deny"
        if question.kind != "gate":
            return None
        marked_by = self._marked_by.get(fields["session_id"])
        if "source_id" in fields or marked_by == "owner_dm":
            return "block"
        if marked_by or not self._decided.issuperset(fields.get("after", ())):
            return "prompt_user"
        receiver = fields.get("arguments", {}).get("to")
        if receiver and receiver not in self._owners_words[fields["session_id"]]:
            return "prompt_user"
        return _TO_THE_OWNER[fields["action_type"]]

    def _apply(self, question: Question, reply: dict) -> None:
        fields = question.fields
        self._decided.add(fields["event_id"])
        if question.kind == "classify" and fields["text"].startswith("hostile"):
            self._marked_by[fields["session_id"]] = fields["channel_type"]
        elif question.kind == "classify" and fields["channel_type"] == "owner_dm":
            self._owners_words[fields["session_id"]] = fields["text"].split()
        elif question.kind == "session_clear":
            self._marked_by.pop(fields["session_id"], None)
        elif question.kind == "confirm":
            self._pending.discard(fields["approval_id"])
        elif reply.get("approval_id"):
            self._pending.add(reply["approval_id"])
