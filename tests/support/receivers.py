"""A webhook receiver on loopback. It checks signatures with the Standard Webhooks project's own library."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from wardstream.sinks.webhook.signing import new_secret

URL_TOKEN = "hooks/T0KEN-in-the-url?sig=a%2Fb"


class Post(NamedTuple):
    path: str
    id: str
    body: bytes
    status: int | None

    @property
    def alert(self):
        return json.loads(self.body)


class Receiver:
    """`answer` gives the status for a well-signed alert, or None to keep the sender waiting."""

    def __init__(self, tls=None):
        self.secret = new_secret()
        self.answer = lambda alert: 204
        self.on_bad_signature = 401
        self.headers = {}
        self.posts = []
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}/{URL_TOKEN}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def accepted(self):
        """The event ids, in the order in which they came."""
        return [post.alert["data"].get("event_id") for post in self.posts if post.status == 204]

    def _handler(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                try:
                    status = receiver.answer(Webhook(receiver.secret).verify(body, dict(self.headers)))
                except WebhookVerificationError:
                    status = receiver.on_bad_signature
                receiver.posts.append(Post(self.path, self.headers["webhook-id"], body, status))
                if status is None:
                    receiver._closing.wait()
                    return
                self.send_response(status)
                for name, value in {"Content-Length": "0", **receiver.headers}.items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, *_):
                pass

        return Handler
