"""A model that plays a script, behind Anthropic's Messages API."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ScriptedModel(ThreadingHTTPServer):
    """`scripts` maps a cue to its steps. A step is a text, or a tool's name and input.

    The latest cue in a conversation's user messages chooses the script, so that a subagent or a turn that
    the host starts by itself can have its own.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts = {}
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def has_read(self, text):
        return any(text in json.dumps(request["messages"]) for request in self.requests)

    def offered_tools(self):
        return {tool["name"] for request in self.requests for tool in request.get("tools", ())}

    def step_for(self, request):
        self.requests.append(request)
        if not request.get("tools"):
            return "A title."
        for message in reversed(request["messages"]):
            for cue, steps in self.scripts.items():
                if message["role"] != "assistant" and cue in json.dumps(message):
                    return steps.pop(0) if steps else "Done."
        return "Done."


def _events(step):
    if isinstance(step, str):
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    else:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": step[0], "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}, "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "scripted"}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.partition("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        events = _events(self.server.step_for(request))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(
            "".join(f"event: {one['type']}\ndata: {json.dumps(one)}\n\n" for one in events).encode()
        )

    def log_message(self, *_):
        pass
