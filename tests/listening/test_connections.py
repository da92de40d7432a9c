"""The server's limits, on real sockets. The times are shortened, and no test measures one."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress

import pytest
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from wardstream.listening import connections
from wardstream.listening.server import Server, listen
from wardstream.topics import limits

GET = b"GET /echo HTTP/1.1\r\nHost: h\r\n"
POST = b"POST /echo HTTP/1.1\r\nHost: h\r\n"
CHUNKED = POST + b"Transfer-Encoding: chunked\r\n\r\n"
SHORT = 0.5


class Site:
    def __init__(self):
        self.writers, self.held = [], asyncio.Queue()
        self.released = asyncio.Event()

    @asynccontextmanager
    async def open(self, capacity=100):
        routes = [Route(f"/{one.__name__}", one, methods=["GET", "POST"]) for one in self.endpoints()]
        self.server = Server(Starlette(routes=routes), capacity)
        with listen("127.0.0.1", 0) as listener:
            self.port = listener.getsockname()[1]
            answering = asyncio.create_task(self.server.answer_on(listener))
            yield self
            self.released.set()
            for writer in self.writers:
                writer.transport.abort()
            self.server.should_exit = True
            await answering

    def endpoints(self):
        async def echo(request):
            with suppress(ClientDisconnect):
                return Response(b"%d bytes, %d headers" % (len(await request.body()), len(request.headers)))
            return Response()

        async def hold(request):
            self.held.put_nowait(request)
            await self.released.wait()
            return Response("released")

        async def large(_):
            return Response(bytes(32 * limits.MIB))

        async def stream(_):
            async def chunks():
                while True:
                    yield bytes(limits.MIB)

            return StreamingResponse(chunks())

        return echo, hold, large, stream

    async def send(self, data):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        self.writers.append(writer)
        writer.write(data)
        return reader, writer

    async def emptied(self):
        for _ in range(3000):
            if not (self.server.server_state.connections or self.server.server_state.tasks):
                return True
            await asyncio.sleep(0.02)
        return False


async def reply(reader):
    head = await reader.readuntil(b"\r\n\r\n")
    length = int(head.lower().partition(b"content-length: ")[2].split()[0])
    return int(head[9:12]), await reader.readexactly(length)


async def code_then_close(reader):
    status, body = await reply(reader)
    with suppress(ConnectionError):
        assert await reader.read() == b""
    return status, json.loads(body)["error"]["code"]


@pytest.fixture
async def site():
    async with Site().open() as opened:
        yield opened


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(connections, "SWEEP_SECONDS", 0.05)
    monkeypatch.setattr(limits, "STALL_SECONDS", SHORT)


def head_of(size):
    return (GET + b"X: ").ljust(size - 4, b"x") + b"\r\n\r\n"


async def test_a_head_at_the_limit_is_taken_again_and_again(site):
    reader, writer = await site.send(b"")
    for _ in range(3):
        writer.write(head_of(limits.HEAD_SIZE))
        assert await reply(reader) == (200, b"0 bytes, 2 headers")


@pytest.mark.parametrize(
    "data",
    [
        head_of(limits.HEAD_SIZE + 1),
        GET + b"x" * limits.HEAD_SIZE,
        GET + b"X: y\r\n" * limits.HEADER_COUNT + b"\r\n",
        b"GET /" + b"x" * limits.HEAD_SIZE,
        b"\r\n" * (limits.HEAD_SIZE // 2),
        CHUNKED + b"0\r\nX: " + b"x" * 2 * limits.HEAD_SIZE,
        CHUNKED + b"0\r\n" + b"X: y\r\n" * (limits.HEAD_SIZE // 3),
        CHUNKED + b"1;" + b"x" * 2 * limits.HEAD_SIZE,
    ],
    ids=["value", "name", "count", "request line", "blank lines", "trailer", "trailers", "chunk extension"],
)
async def test_a_head_over_the_limit_is_refused(site, data):
    reader, _ = await site.send(data)
    assert await code_then_close(reader) == (431, "headers_too_large")


async def test_many_small_chunks_are_no_large_head_and_a_trailer_is_no_header(site):
    reader, _ = await site.send(CHUNKED + b"1\r\nx\r\n" * 50_000 + b"0\r\nAuthorization: late\r\n\r\n")
    assert await reply(reader) == (200, b"50000 bytes, 2 headers")


async def test_what_is_not_http_gets_the_usual_form_of_error(site):
    reader, _ = await site.send(b"\x16\x03\x01 hello\r\n\r\n")
    assert await code_then_close(reader) == (400, "invalid_http")


async def test_a_short_pipeline_is_answered_and_a_long_one_is_cut_off(site):
    reader, writer = await site.send((GET + b"\r\n") * limits.PIPELINED_REQUESTS)
    assert {(await reply(reader))[0] for _ in range(limits.PIPELINED_REQUESTS)} == {200}
    writer.write(b"GET /hold HTTP/1.1\r\n\r\n" * 1000)
    assert await (await site.held.get()).is_disconnected()
    site.released.set()
    assert await site.emptied()


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\r\n",
        GET,
        POST + b"Content-Length: 10\r\n\r\nhalf",
        POST + b"Content-Length: 8000000\r\n\r\n" + bytes(7_000_000),
        CHUNKED + b"1\r\nx\r\n",
        CHUNKED + b"0\r\nX: y",
    ],
    ids=["silent", "blank", "head", "body", "most of a large body", "chunks", "trailer"],
)
async def test_a_request_that_stalls_is_closed(impatient, site, data):
    reader, _ = await site.send(data)
    assert await code_then_close(reader) == (408, "request_timeout")


@pytest.mark.parametrize(
    "opening",
    [
        GET + b"X: ",
        POST + b"Content-Length: 1000000\r\n\r\n",
        b"POST /absent HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n",
        GET + b"\r\n" + GET + b"X: ",
        GET + b"Connection: Upgrade\r\nUpgrade: websocket\r\n\r\nGET /",
    ],
    ids=["head", "body", "body of an answered request", "second request", "upgrade"],
)
async def test_a_request_that_trickles_is_closed(impatient, site, opening):
    reader, writer = await site.send(opening)
    reading = asyncio.create_task(reader.read())
    for _ in range(1000):
        if not (await asyncio.wait([reading], timeout=0.02))[1]:
            break
        writer.write(b"x")
    assert reading.done()
    reading.exception()


async def test_a_steady_upload_a_long_poll_and_an_idle_connection_outlast_the_timeout(impatient, site):
    polled, _ = await site.send(b"GET /hold HTTP/1.1\r\n\r\n" + GET + b"\r\n")
    idle, idler = await site.send(GET + b"\r\n")
    await reply(idle)
    uploaded, uploader = await site.send(POST + b"Content-Length: 400000\r\n\r\n")
    for _ in range(40):
        uploader.write(bytes(10_000))
        await asyncio.sleep(SHORT / 10)
    assert await reply(uploaded) == (200, b"400000 bytes, 2 headers")
    site.released.set()
    idler.write(GET + b"\r\n")
    assert [(await reply(reader))[0] for reader in (polled, polled, idle)] == [200] * 3


@pytest.mark.parametrize("version", [b"1.0", b"1.1"])
async def test_a_client_that_never_reads_its_reply_is_closed(impatient, site, version):
    reader, _ = await site.send(b"GET /large HTTP/%b\r\n\r\n" % version)
    await reader.readexactly(1)
    assert await site.emptied()


async def test_a_stream_that_is_not_read_has_longer_and_then_ends(impatient, site, monkeypatch):
    monkeypatch.setattr(limits, "STREAM_STALL_SECONDS", 6 * SHORT)
    reader, _ = await site.send(b"GET /stream HTTP/1.1\r\n\r\n")
    await reader.readexactly(1)
    stalled, _ = await site.send(GET)
    await code_then_close(stalled)
    await reader.readexactly(64 * limits.MIB)
    assert await site.emptied()


async def test_when_full_the_longest_stalled_makes_way_and_a_request_under_way_never_does():
    async with Site().open(capacity=3) as site:
        polled, _ = await site.send(b"GET /hold HTTP/1.1\r\n\r\n")
        await site.held.get()
        stalled = [(await site.send(b""))[0] for _ in range(10)]
        assert {await code_then_close(reader) for reader in stalled[:8]} == {(429, "overloaded")}
        honest, _ = await site.send(GET + b"\r\n")
        assert (await reply(honest))[0] == 200
        site.released.set()
        assert await reply(polled) == (200, b"released")
