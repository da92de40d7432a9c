"""Copy each message from one topic to another: echo.py aiokafka|recording|faust HOST:PORT FROM TO

`recording` first writes it to the topic of that name and waits, as anything must that keeps a durable record.
"""

import asyncio
import sys
import tempfile

import aiokafka
import faust
import uvloop

kind, server, source, target = sys.argv[1:]


async def bare():
    consumer = aiokafka.AIOKafkaConsumer(source, bootstrap_servers=server, auto_offset_reset="earliest")
    async with consumer, aiokafka.AIOKafkaProducer(bootstrap_servers=server, acks="all") as producer:
        async for message in consumer:
            if kind == "recording":
                await producer.send_and_wait(kind, message.value)
            await producer.send(target, message.value)


async def agent(folder):
    app = faust.App(
        source,
        broker=f"kafka://{server}",
        value_serializer="raw",
        datadir=folder,
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        producer_max_batch_size=256 << 10,
        loop=asyncio.get_running_loop(),
    )
    replies = app.topic(target, value_type=bytes)

    @app.agent(app.topic(source, value_type=bytes), name="echo")
    async def echo(stream):
        async for value in stream:
            await replies.send(value=value)

    await app.start()
    await asyncio.Event().wait()


with tempfile.TemporaryDirectory() as datadir:
    uvloop.run(agent(datadir) if kind == "faust" else bare())
