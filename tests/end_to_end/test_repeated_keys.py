"""A request that gives one key twice is refused, on every road by which JSON comes."""

import json
import subprocess
import sys
import time

import pytest
from aiokafka import AIOKafkaProducer
from hypothesis import given
from hypothesis import strategies as st

from tests.support.deployments import eventually
from wardstream.topics.encoding import RepeatedKey, parse_object
from wardstream.topics.events import decode_event
from wardstream.topics.names import Topic, partition_of_agent

ARGUMENTS = '{"to": [{"name": "ann", "n\\u0061me": "eve"}]}'
GATE = '{"session_id": "s", "tool": "Read", "arguments": ' + ARGUMENTS + "}"
CAUSE = 'the key "name" is given twice'


def spellings(letter):
    halves = letter.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    escaped = [f"\\u{half}" for half in halves]
    raw = [chr(int(half, 16)) for half in halves]
    return [json.dumps(letter, ensure_ascii=False)[1:-1], "".join(escaped)] + (
        ["".join(raw), raw[0] + escaped[1]] if len(halves) == 2 else []
    )


@given(st.text('a/"\n\u00e9\U0001f600', max_size=4), st.integers(0, 5), st.data())
def test_a_repeat_is_found_at_any_depth_and_in_any_spelling(key, depth, data):
    def spelt():
        return "".join(data.draw(st.sampled_from(spellings(letter))) for letter in key)

    def document(second):
        inner = f'{{"{spelt()}": 1, "other": 2, "{second}": 1}}'
        return ('{"k": [' * depth + inner + "]}" * depth).encode(errors="surrogatepass")

    assert parse_object(document(spelt() + "x"))
    with pytest.raises(RepeatedKey):
        parse_object(document(spelt()))


@pytest.mark.parametrize(
    "path", ["gate", "classify", "confirm", "evidence", "policy", "records/search", "erase"]
)
def test_over_http(embedded, path):
    answer = embedded.http("POST", f"/v1/{path}", content=GATE)
    assert (answer.status_code, answer.json()["error"]["code"]) == (400, "repeated_key")
    assert CAUSE in answer.json()["error"]["message"]


def test_in_a_command_and_a_file(embedded, tmp_path):
    assert CAUSE in embedded.fail("gate", "--json", GATE)
    (file := tmp_path / "events.jsonl").write_text(f'{{"session_id": "s", "tool": "t"}}\n{GATE}\n')
    assert f"line 2: {CAUSE} in one object; nothing was sent" in embedded.fail("check", str(file))


def event_of(agent_id):
    envelope = {"v": 1, "kind": "gate", "sent_at": time.time(), "reply_partition": 1, "after": []}
    return (json.dumps(envelope | {"event_id": "e", "agent_id": agent_id})[:-1] + ", " + GATE[1:]).encode()


def test_a_refused_event_keeps_the_way_back_to_its_sender():
    refused = decode_event(Topic.ACTIONS, event_of("a"), default_event_id="d")
    assert (refused.code, refused.kind, refused.event_id) == ("repeated_key", "gate", "e")
    assert (refused.agent_id, refused.reply_partition) == ("a", 1)


async def test_on_a_topic_the_refusal_is_recorded(on_kafka, agent_id):
    async with AIOKafkaProducer(**on_kafka.kafka.connection()) as producer:
        topic, partition = on_kafka.kafka.topic(Topic.ACTIONS), partition_of_agent(agent_id, 2)
        await producer.send_and_wait(topic, event_of(agent_id), partition=partition)
    (row,) = eventually(lambda: on_kafka.records(agent=agent_id))
    assert (row["kind"], row["reasons"]) == ("refusal", ["repeated_key"])


def test_over_mcp(embedded, agent_id):
    def request(number, method, parameters):
        line = f'{{"jsonrpc": "2.0", "id": {number}, "method": "{method}", "params": {parameters}}}'
        print(line, file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())

    command = [sys.executable, "-m", "wardstream", "mcp", "--agent", agent_id]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=embedded.environment, **pipes) as server:
        opening = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "", "version": ""},
        }
        request(1, "initialize", json.dumps(opening))
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin)
        refused = request(2, "tools/call", f'{{"_meta": {{"n": NaN}}, "name": "gate", "arguments": {GATE}}}')
        assert (refused["id"], CAUSE in refused["error"]["message"]) == (2, True)
        assert not request(3, "tools/call", '{"name": "health"}')["result"]["isError"]
    assert embedded.records(agent=agent_id) == []
