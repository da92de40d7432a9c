import asyncio
from contextlib import closing

from wardstream.errors import Refusal
from wardstream.streams.kafka.outgoing import Encoder
from wardstream.streams.pool.processes import Pool
from wardstream.streams.pool.sizes import READ_INLINE
from wardstream.topics.names import Topic


async def test_a_gateway_lets_only_other_agents_past_a_large_request():
    async def encode(name, **fields):
        fields |= {"event_id": name, "agent_id": name[0], "session_id": "s", "tool": "t"}
        try:
            await encoder.encode(Topic.ACTIONS, "gate", fields, None, None)
            encoded.append(name)
        except Refusal as refusal:
            encoded.append(refusal.code)

    encoded, large = [], {"note": "x" * READ_INLINE}
    with closing(Pool()) as pool:
        encoder = Encoder(pool, 0)
        requests = {"a1": {"arguments": large}, "a2": {}, "a3": {}, "a4": {"typo": large}, "a5": {}, "b1": {}}
        tasks = [asyncio.create_task(encode(name, **fields)) for name, fields in requests.items()]
        await asyncio.sleep(0)
        tasks[1].cancel()
        await asyncio.wait(tasks)
    assert encoded == ["b1", "a1", "a3", "invalid_request", "a5"]
