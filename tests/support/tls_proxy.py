"""A reverse proxy that ends TLS. Like most, it gives the service its own Host, and says the rest in X-Forwarded."""

import ssl
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

_OF_ONE_HOP = ("host", "connection", "transfer-encoding")


def _passed_on(headers):
    return {name: value for name, value in headers.items() if name.lower() not in _OF_ONE_HOP}


@contextmanager
def tls_proxy(service_url, authority):
    """Gives its own URL."""

    class Forwarder(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            forwarded = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": self.headers["Host"]}
            with closing(HTTPConnection(urlsplit(service_url).netloc, timeout=60)) as service:
                service.request(self.command, self.path, body or None, _passed_on(self.headers) | forwarded)
                answer = service.getresponse()
                self.send_response_only(answer.status)
                for name, value in _passed_on(answer.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(answer.read())

        do_GET = do_POST = do_DELETE = forward

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with Server(("127.0.0.1", 0), Forwarder) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
