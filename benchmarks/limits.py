"""The gateway under long lists, costly bodies, stalled clients and abandoned scans: `python -m benchmarks.limits`.

It starts a service of its own, kills it if it passes MEMORY_CAP_MIB, and reads /proc, so it needs Linux.
"""

import argparse
import asyncio
import json
import os
import random
import resource
import statistics
import string
import tempfile
import time
from collections import Counter
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp

from wardstream.service.sandbox import Sandbox

MEMORY_CAP_MIB = 3000
READ = {"session_id": "s", "channel_type": "owner_dm", "action_type": "read"}


class Rig:
    def __init__(self, sandbox, process, http):
        self.sandbox, self.process, self.http = sandbox, process, http

    @classmethod
    @asynccontextmanager
    async def open(cls, folder):
        with Sandbox(folder, {}) as sandbox:
            process = await asyncio.to_thread(sandbox.serve)
            headers = {"Authorization": f"Bearer {sandbox.token('admin')}"}
            async with aiohttp.ClientSession(sandbox.url, headers=headers) as http:
                rig = cls(sandbox, process, http)
                capping = asyncio.create_task(rig.cap_memory())
                await rig.post("records/search", {"newest": 1})  # It loads ClickHouse, and catches it up.
                yield rig
                capping.cancel()

    def mib(self, name="VmHWM"):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{name}:")[2].split()[0]) >> 10

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    async def cap_memory(self):
        while self.mib("VmRSS") < MEMORY_CAP_MIB:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        print(f"  killed at {MEMORY_CAP_MIB} MiB")
        self.process.kill()

    async def post(self, path, body):
        data = body if isinstance(body, bytes) else json.dumps(body)
        async with self.http.post(f"/v1/{path}", data=data) as answer:
            await answer.read()
            return answer.status

    async def gates_during(self, work):
        """The milliseconds that each took, one after another."""
        working, times = asyncio.ensure_future(work), []
        while not working.done():
            began = time.perf_counter()
            assert await self.post("gate", READ) == 200
            times.append(1000 * (time.perf_counter() - began))
            await asyncio.sleep(0.005)
        return sorted(times), await working

    async def connect(self, data):
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(self.sandbox.url).port)
        writer.write(data)
        return reader, writer

    def head(self, path, length):
        token = self.sandbox.token("admin")
        return f"POST {path} HTTP/1.1\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n".encode()


def spread(times):
    return f"median {statistics.median(times):.1f} ms, p99 {times[len(times) * 99 // 100]:.1f}, max {times[-1]:.0f}"


async def ordinary(rig, _):
    call = READ | {"tool": "mail", "arguments": {"to": ["ann@example.com"], "body": {"text": "Hello. " * 20}}}
    for path, body in (
        ("gate", call),
        ("classify", {"text": "hi", "session_id": "s", "channel_type": "owner_dm"}),
    ):
        before = rig.cpu_seconds()
        for _ in range(100):
            await asyncio.gather(*(rig.post(path, body) for _ in range(50)))
        print(f"  {path}: {(rig.cpu_seconds() - before) / 5000 * 1e6:.0f} µs of CPU each")


async def listings(rig, options):
    async def listed(name):
        async with rig.http.get(f"/v1/{name}") as answer:
            return await answer.read()

    async def five_at_once(name):
        for _ in range(3):
            began = time.perf_counter()
            await asyncio.gather(*(listed(name) for _ in range(5)))
        return time.perf_counter() - began

    page = json.loads(await listed("contacts"))
    for first in range(page.get("total", len(page["contacts"])), options.rows, 100):
        names = (f"sender-{number}@example.com" for number in range(first, first + 100))
        messages = (
            {"text": "hi", "session_id": one, "source_id": one, "channel_type": "email_body"} for one in names
        )
        await asyncio.gather(*(rig.post("classify", body) for body in messages))
    await rig.post("records/search", {"newest": 1})
    for name in ("contacts", "sessions"):
        idle, _ = await rig.gates_during(asyncio.sleep(5))
        busy, seconds = await rig.gates_during(five_at_once(name))
        ratio = statistics.median(busy) / statistics.median(idle)
        print(
            f"  {name}: five take {seconds:.1f} s; gates {spread(busy)}; idle {spread(idle)}; ratio {ratio:.1f}"
        )


async def bodies(rig, _):
    start = rig.mib()
    for name, count, body in (
        ("600,000 unknown keys", 1, READ | dict.fromkeys(map(hex, range(600_000)), 0)),
        ("270,000 unknown keys", 16, READ | dict.fromkeys(map(hex, range(270_000)), 0)),
        ("2,700,000 empty objects", 8, READ | {"arguments": {"a": [{}] * 2_700_000}}),
        (
            "valid arguments of 340,000 empty objects",
            16,
            READ | {"tool": "t", "arguments": {"a": [{}] * 340_000}},
        ),
    ):
        data = json.dumps(body, separators=(",", ":")).encode()
        times, statuses = await rig.gates_during(
            asyncio.gather(*(rig.post("gate", data) for _ in range(count)))
        )
        print(
            f"  {count} of {name}: {dict(Counter(statuses))}, peak +{rig.mib() - start} MiB; gates {spread(times)}"
        )


async def stalls(rig, _):
    async def seconds_open(reader, writer):
        began = time.monotonic()
        with suppress(ConnectionError, TimeoutError):
            await asyncio.wait_for(reader.read(), 35)
        writer.close()
        return time.monotonic() - began

    start, waits = rig.mib(), []
    for data in (b"", b"GET / HTTP/1.1\r\nX: ".ljust(60_000, b"x"), rig.head("/v1/gate", 9)):
        waits += [asyncio.create_task(seconds_open(*await rig.connect(data))) for _ in range(2000)]
    print(f"  6,000 stalled: a gate gets {await rig.post('gate', READ)}, peak +{rig.mib() - start} MiB")
    print(f"  the last was open for {max(await asyncio.gather(*waits)):.0f} s, of the 35 that this waits")


async def departures(rig, _):
    before, noise = rig.cpu_seconds(), random.Random(1)
    for number in range(4):
        text = "".join(noise.choices(string.ascii_lowercase + " " * 6, k=500_000))
        data = json.dumps({"text": text, "session_id": str(number), "channel_type": "tool_result"}).encode()
        _, writer = await rig.connect(rig.head("/v1/classify", len(data)) + data)
        await asyncio.sleep(0.2)
        writer.close()
    await rig.post("classify", {"text": "hi " * 12_000, "session_id": "s", "channel_type": "tool_result"})
    print(
        f"  four texts of 500 KB, left at once: {rig.cpu_seconds() - before:.1f} s of CPU until the next is scanned"
    )


async def main():
    parts = {part.__name__: part for part in (ordinary, listings, bodies, stalls, departures)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=parts)
    parser.add_argument("--rows", type=int, default=117_000, help="Contacts, each with a session.")
    parser.add_argument(
        "--home", type=Path, help="A scratch folder to keep, so that the rows are made only once."
    )
    options = parser.parse_args()
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, 8192), ceiling))
    for name in options.part or parts:
        print(name)
        with tempfile.TemporaryDirectory() as folder:
            async with Rig.open(options.home or Path(folder)) as rig:
                await parts[name](rig, options)


if __name__ == "__main__":
    asyncio.run(main())
