"""Which of a provider's routes are judged, and which can run no tool. Every other is refused."""

import re

from wardstream.errors import Refusal
from wardstream.proxies.llm.apis.base import Api
from wardstream.proxies.llm.apis.chat import Chat
from wardstream.proxies.llm.apis.messages import Messages
from wardstream.proxies.llm.apis.responses import Responses
from wardstream.proxies.llm.shapes import parse_body

CHAT, RESPONSES, MESSAGES = Chat(), Responses(), Messages()

# With no escape and no dot segment, so that the upstream cannot take a path for another.
_SEGMENT = r"/\w[\w.:@-]*"
_JUDGED: dict[str, Api] = {
    rf"POST ({_SEGMENT})*/chat/completions": CHAT,
    rf"POST ({_SEGMENT})*/responses(/compact)?": RESPONSES,
    rf"POST ({_SEGMENT})*/v1/messages": MESSAGES,
}
_WITHOUT_TOOLS = (
    rf"GET (/v1)?/models({_SEGMENT})*",
    r"POST (/v1)?/(embeddings|moderations|completions|files|messages/count_tokens|responses/input_tokens)",
    r"POST (/v1)?/(audio/(speech|transcriptions|translations)|images/(generations|edits|variations))",
    rf"GET (/v1)?/files({_SEGMENT})?",
    rf"DELETE (/v1)?/(files|responses|conversations){_SEGMENT}",
)
_NEW_CONVERSATION = r"POST (/v1)?/conversations"


def api_of(method: str, path: str, body: bytes) -> Api | None:
    """None for a request that goes through as it is."""
    route = f"{method} {path}"
    for pattern, api in _JUDGED.items():
        if re.fullmatch(pattern, route, re.ASCII):
            return api
    if re.fullmatch(_NEW_CONVERSATION, route):
        if body and parse_body(body).get("items"):
            raise Refusal("forbidden", "a new conversation's `items` cannot be judged: send them as `input`")
    elif not any(re.fullmatch(pattern, route, re.ASCII) for pattern in _WITHOUT_TOOLS):
        raise Refusal(
            "forbidden", f"{route[:200]!a} is not forwarded, since the proxy cannot judge that route"
        )
    return None


def api_for_errors(path: str, *, has_anthropic_header: bool) -> Api:
    if re.search("/responses(/|$)", path):
        return RESPONSES
    is_anthropics = "/v1/messages" in path or (has_anthropic_header and not path.endswith("/completions"))
    return MESSAGES if is_anthropics else CHAT
