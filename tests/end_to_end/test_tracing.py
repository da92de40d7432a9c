"""Trace contexts and labels, through a real service."""

import json
import uuid

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from wardstream import Refusal
from wardstream.streams.metrics import OTHERS, FirstNames


def parent(trace_id, span="1"):
    return f"00-{trace_id}-{span * 16}-01"


def found(deployment, given):
    lines = deployment.succeed("logs", "--trace", given, "--export", "jsonl").splitlines()
    return [json.loads(line)["event_id"] for line in lines]


def test_a_retry_under_a_new_span_is_the_same_event(deployment, agent_id):
    trace_id, ids = uuid.uuid4().hex, {"session_id": "s", "channel_type": "owner_dm"}
    with deployment.client(agent_id=agent_id) as client:
        asked = [
            client.classify("Hi", event_id="m", traceparent=parent(trace_id, one), **ids) for one in "12"
        ]
        client.gate(action_type="read", event_id="g", traceparent=parent(trace_id), **ids)
        client.gate(action_type="read", event_id="untraced", **ids)
        with pytest.raises(Refusal, match="traceparent"):
            client.gate(action_type="read", traceparent=parent("0" * 32), **ids)
    assert [one.replayed for one in asked] == [False, True]
    assert found(deployment, trace_id.upper()) == found(deployment, parent(trace_id, "9")) == ["m", "g"]


def test_the_http_header_counts_if_it_is_valid(embedded, agent_id):
    trace_id = uuid.uuid4().hex
    for event_id, header in (("good", parent(trace_id)), ("bad", f"00-{trace_id}")):
        body = {"event_id": event_id, "agent_id": agent_id, "session_id": "s", "action_type": "read"}
        assert embedded.http("POST", "/v1/gate", body, headers={"traceparent": header}).status_code == 200
    assert found(embedded, trace_id) == ["good"]


def test_the_sdk_makes_a_span_that_leads_to_the_record(embedded, agent_id, monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    with (
        embedded.client(agent_id=agent_id) as client,
        provider.get_tracer("agent").start_as_current_span("turn"),
    ):
        verdict = client.gate(session_id="s", tool="Read", arguments={"file_path": "private.txt"})
    gate, turn = exporter.get_finished_spans()
    assert (gate.name, gate.parent, gate.attributes["wardstream.recommendation"]) == (
        "wardstream gate",
        turn.context,
        "allow",
    )
    assert "private" not in gate.to_json()
    assert found(embedded, f"{turn.context.trace_id:032x}") == [verdict.event_id]


def test_metrics_name_the_agent_and_the_rule(fresh):
    fresh.serve()
    fresh.publish({"rules": [{"id": "no-wire", "tool": "wire", "outcome": "block"}]})
    with fresh.client(agent_id="billing") as client:
        client.gate(session_id="s", tool="wire")
    metrics = fresh.http("GET", "/metrics").text
    assert 'wardstream_rule_verdicts_total{rule="no-wire",would_be="block"} 1.0' in metrics
    assert 'wardstream_verdicts_total{agent="billing",decision="block"' in metrics


def test_a_labels_values_are_bounded():
    names = FirstNames(2)
    assert [*map(names.label, ["a", "ann@example.com", "b", "c", "a"])] == ["a", OTHERS, "b", OTHERS, "a"]
