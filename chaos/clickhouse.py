"""As much of ClickHouse's HTTP interface as the sink uses, in front of chDB, as a process that can be killed.

python -m chaos.clickhouse FOLDER PORT
"""

import sys
import tempfile

import chdb
import lz4.frame
from aiohttp import web

from chaos.traps import reach


class Front:
    def __init__(self, folder: str) -> None:
        self._engine = chdb.connect(folder)
        self._failed_inserts = 0

    async def run(self, request: web.Request) -> web.Response:
        body = await request.read()
        if request.headers.get("Content-Encoding") == "lz4":
            body = _unpacked(body)
        values = {name[6:]: value for name, value in request.query.items() if name.startswith("param_")}
        try:
            if body.startswith(b"INSERT"):
                return self._insert(body)
            sql = request.query.get("query") or body.decode()
            return web.Response(body=self._engine.query(sql, "TabSeparated", params=values).bytes())
        except RuntimeError as error:
            self._failed_inserts += body.startswith(b"INSERT")
            return web.Response(status=500, text=str(error))

    async def failed_inserts(self, _: web.Request) -> web.Response:
        return web.json_response(self._failed_inserts)

    def _insert(self, body: bytes) -> web.Response:
        statement, _, rows = body.partition(b" FORMAT Native\n")
        with tempfile.NamedTemporaryFile() as file:
            file.write(rows)
            file.flush()
            self._engine.query(f"{statement.decode()} FROM INFILE '{file.name}' FORMAT Native")
        reach("clickhouse.insert.after")
        return web.Response()


def _unpacked(frames: bytes) -> bytes:
    parts = []
    while frames:
        part, used = lz4.frame.decompress(frames, return_bytes_read=True)
        parts.append(part)
        frames = frames[used:]
    return b"".join(parts)


if __name__ == "__main__":
    front = Front(sys.argv[1])
    app = web.Application(client_max_size=1 << 30, handler_args={"max_line_size": 1 << 20})
    app.add_routes([web.post("/", front.run), web.get("/failed_inserts", front.failed_inserts)])
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[2]), print=None, access_log=None)
