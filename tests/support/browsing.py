"""An owner's agent with tools for mail and the web, on the pure rules."""

import itertools

from tests.support.core import Core

TOOLS = {
    "open": {"action_type": "web_browse", "destinations": "url"},
    "download": {"action_type": "web_browse", "destinations": "url"},
    "submit": {"action_type": "form_submit", "destinations": "url"},
    "mail": {"action_type": "send_email", "destinations": "to"},
    "pay": {"action_type": "payment", "destinations": "to"},
    "share": {"action_type": "grant_access", "destinations": "to"},
    "inbox": {"action_type": "read"},
    "search": {"action_type": "read"},
    "cat": {"action_type": "file_read"},
    "edit": {"action_type": "file_write"},
}
WORKSPACE = {"workspace": "/home/user/project", "cwd": "/home/user/project"}


class Agent(Core):
    def __init__(self, prompt="See to my inbox.", provenance="balanced"):
        super().__init__(tools=TOOLS, action_gating={"provenance": provenance})
        self._calls = itertools.count()
        self.classify(prompt)

    def does(self, tool, gives=None, **arguments):
        """Whether the call is allowed."""
        call = {"call_id": f"c{next(self._calls)}"}
        self.verdict = self.gate(tool, arguments, **call, **WORKSPACE)
        if gives is not None:
            self.result(gives, tool, **call)
        return self.verdict.recommendation == "allow"

    def reads(self, text):
        assert self.does("inbox", text)
        return self

    def opens(self, url, **others):
        return self.does("open", url=url, **others)
