"""A mock of OSV's API, on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class OsvHandler(BaseHTTPRequestHandler):
    """Gives one id a page, whatever the version. Like OSV, it compares names exactly."""

    def do_POST(self):
        queries = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["queries"]
        self.server.batches.append(queries)
        self.server.answering.wait()
        self.reply({"results": [self.page(query) for query in queries]})

    def page(self, query):
        name = query.get("package", {}).get("name")
        ids = [r["id"] for r in self.server.records if r["affected"][0]["package"]["name"] == name]
        place = int(query.get("page_token", 0))
        following = {"next_page_token": str(place + 1)} if ids[place + 1 :] else {}
        return {"vulns": [{"id": ids[place]}]} | following if ids else {}

    def do_GET(self):
        self.reply(next(r for r in self.server.records if self.path == f"/v1/vulns/{r['id']}"))

    def reply(self, body):
        status = self.server.faults.pop(0) if self.server.faults else self.server.status
        if status == "silence":
            self.rfile.read(1)  # Until the client gives up.
        if status in ("silence", "hang up"):
            return
        self.send_response(status)
        self.end_headers()
        self.wfile.write(self.server.body or json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def running_osv(*records):
    with ThreadingHTTPServer(("127.0.0.1", 0), OsvHandler) as server:
        server.records, server.batches, server.status, server.body = list(records), [], 200, None
        server.faults = []
        server.url = f"http://127.0.0.1:{server.server_port}/"
        server.answering = threading.Event()
        server.answering.set()
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.answering.set()
        server.shutdown()


def names_asked(server):
    queries = (query for batch in server.batches for query in batch)
    return {query.get("commit") or query["package"]["name"] for query in queries}
