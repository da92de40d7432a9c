import asyncio
import json

import pytest

from wardstream.proxies.mcp import messages, streams


@pytest.mark.parametrize(
    "form", ['{"jsonrpc":"2.0","id":7,"result":"%s"}', '{"result":"%s","jsonrpc":"2.0","id":7}']
)
async def test_a_line_over_the_limit_is_refused_by_its_id_and_the_next_is_read(monkeypatch, form):
    for module in (messages, streams):
        monkeypatch.setattr(module, "MESSAGE_SIZE", 1000)
    ping = {"jsonrpc": "2.0", "id": 8, "method": "ping"}
    reader = asyncio.StreamReader()
    reader.feed_data(f"{form % ('x' * 500_000)}\r\n\n{json.dumps(ping)}".encode())
    reader.feed_eof()
    long, short = [line async for line in streams.lines_in(lambda: reader.read(4096))]
    with pytest.raises(messages.BadMessage, match="over the limit") as fault:
        messages.read_message(long)
    assert (fault.value.id, len(long) < 100_000, messages.read_message(short)) == (7, True, ping)
