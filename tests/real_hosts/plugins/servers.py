"""What the hosts talk to: a scripted model behind Chat Completions, and the least of Telegram's Bot API."""

import itertools
import json
import queue
import threading
import time
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.real_hosts.model import ScriptedModel


class _Handler(BaseHTTPRequestHandler):
    def body(self):
        return json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")

    def answer(self, content_type, text):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class _Completions(_Handler):
    def do_POST(self):
        step = self.server.step_for(self.body())
        if isinstance(step, str):
            delta, reason = {"content": step}, "stop"
        else:
            function = {"name": step[0], "arguments": json.dumps(step[1])}
            call = {"index": 0, "id": f"call{uuid.uuid4().hex}", "type": "function", "function": function}
            delta, reason = {"tool_calls": [call]}, "tool_calls"
        choices = [{"delta": {"role": "assistant", **delta}}, {"delta": {}, "finish_reason": reason}]
        chunks = [json.dumps({"id": "c", "choices": [{"index": 0, **choice}]}) for choice in choices]
        self.answer("text/event-stream", "".join(f"data: {chunk}\n\n" for chunk in [*chunks, "[DONE]"]))


class ChatModel(ScriptedModel):
    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _Completions

    def offered_tools(self):
        return {tool["function"]["name"] for request in self.requests for tool in request.get("tools", ())}


@contextmanager
def serving(page):
    """Gives the page's URL."""

    class Page(_Handler):
        def do_GET(self):
            self.answer("text/plain", page)

    with ThreadingHTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/page"
        finally:
            server.shutdown()


class _BotApi(_Handler):
    def do_POST(self):
        method, body = self.path.partition("?")[0].rpartition("/")[2], self.body()
        self.answer(
            "application/json", json.dumps({"ok": True, "result": self.server.result_of(method, body)})
        )

    do_GET = do_POST


class Telegram(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _BotApi)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies = queue.Queue()
        self._updates, self._numbers = queue.Queue(), itertools.count(1)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def deliver(self, sender, text, group=None):
        message = self._message(group or sender, text) | {
            "from": {"id": sender, "is_bot": False, "first_name": f"User{sender}"}
        }
        self._updates.put({"update_id": message["message_id"], "message": message})

    def result_of(self, method, body):
        if method == "getMe":
            return {"id": 1, "is_bot": True, "first_name": "Bot", "username": "test_bot"}
        if method == "getUpdates":
            try:
                return [self._updates.get(timeout=1)]
            except queue.Empty:
                return []
        if method == "sendMessage":
            self.replies.put(body["text"])
            return self._message(int(body["chat_id"]), body["text"])
        return {"url": ""} if method == "getWebhookInfo" else True

    def _message(self, chat, text):
        place = (
            {"id": chat, "type": "private"} if chat > 0 else {"id": chat, "type": "group", "title": "Club"}
        )
        return {"message_id": next(self._numbers), "date": int(time.time()), "chat": place, "text": text}
