"""A model that plays a list of steps, behind OpenAI's Responses API and Gemini's."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class SteppingModel(ThreadingHTTPServer):
    """A step is a text, or a tool's name and input. A name with a dot has a namespace before it.

    A step may also be a function that makes one from the request.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps = []
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def has_read(self, text):
        return any(text in json.dumps(request) for request in self.requests)

    def step_for(self, request):
        self.requests.append(request)
        step = self.steps.pop(0) if request.get("tools") and self.steps else "Done."
        return step(request) if callable(step) else step


def _of_responses(step):
    if isinstance(step, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    else:
        namespace, _, name = step[0].rpartition(".")
        item = {"call_id": uuid.uuid4().hex, "name": name} | ({"namespace": namespace} if namespace else {})
        if isinstance(step[1], str):
            item |= {"type": "custom_tool_call", "input": step[1]}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(step[1])}
    response = {"id": uuid.uuid4().hex}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def _of_gemini(step):
    part = {"text": step} if isinstance(step, str) else {"functionCall": {"name": step[0], "args": step[1]}}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/responses"):
            events = _of_responses(self.server.step_for(request))
        elif ":streamGenerateContent" in self.path:
            events = _of_gemini(self.server.step_for(request))
        else:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"data: {json.dumps(one)}\n\n" for one in events).encode())

    def log_message(self, *_):
        pass
