"""As much of ClickHouse's HTTP interface as the sink uses, in front of chDB, as a process that can be killed.

python -m chaos.clickhouse FOLDER PORT
"""

import asyncio
import sys
import tempfile
from pathlib import Path

import chdb
import lz4.frame
from aiohttp import web

from chaos.traps import reach
from wardstream.sinks.clickhouse import chdb_writes


class Front:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._engine = None
        self._failed_inserts = 0

    async def watch_merges(self) -> None:
        while True:
            await asyncio.sleep(chdb_writes.CHECK_SECONDS)
            self._has_lost_writes()

    async def run(self, request: web.Request) -> web.Response:
        # The client sends long parameters as a form, with the query among its fields.
        form = await request.post() if request.content_type == "multipart/form-data" else {}
        fields = {**request.query, **{name: str(value) for name, value in form.items()}}
        body = b"" if form else await request.read()
        if request.headers.get("Content-Encoding") == "lz4":
            body = _unpacked(body)
        values = {name[6:]: value for name, value in fields.items() if name.startswith("param_")}
        try:
            if body.startswith(b"INSERT"):
                return self._insert(body)
            sql = fields.get("query") or body.decode()
            return web.Response(body=self._query(sql, values))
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
            self._query(f"{statement.decode()} FROM INFILE '{file.name}' FORMAT Native", {})
        reach("clickhouse.insert.after")
        return web.Response()

    def _query(self, sql: str, values: dict) -> bytes:
        if self._engine is None:
            chdb_writes.remove_empty_mutations(Path(self._folder))
            self._engine = chdb.connect(self._folder)
            # `verify` asks for this among the settings in its URL, which are not passed on.
            self._engine.query("SET output_format_arrow_string_as_string = 0")
        answer = self._engine.query(sql, "TabSeparated", params=values).bytes()
        if self._has_lost_writes():
            raise RuntimeError("Cannot write to file")
        return answer

    def _has_lost_writes(self) -> bool:
        """A server would have failed by itself. chDB needs the guard that the embedded archive gives it."""
        if self._engine is None:
            return False
        if has_lost := chdb_writes.are_new(int(self._engine.query(chdb_writes.FAILED_WRITES, "CSV").bytes())):
            self._engine.close()
            self._engine = None
        return has_lost


def _unpacked(frames: bytes) -> bytes:
    parts = []
    while frames:
        part, used = lz4.frame.decompress(frames, return_bytes_read=True)
        parts.append(part)
        frames = frames[used:]
    return b"".join(parts)


async def serve(front: Front, port: int) -> None:
    app = web.Application(client_max_size=1 << 30, handler_args={"max_line_size": 1 << 20})
    app.add_routes([web.post("/", front.run), web.get("/failed_inserts", front.failed_inserts)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    await front.watch_merges()


if __name__ == "__main__":
    asyncio.run(serve(Front(sys.argv[1]), int(sys.argv[2])))
