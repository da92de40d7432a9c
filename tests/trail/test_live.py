"""Proving kept verdicts against a running service."""

import json

from wardstream.ledger.keys import GivenKeys
from wardstream.ledger.receipts import parse_receipts
from wardstream.trail import live


def test_more_receipts_than_one_request_takes_are_proved_in_several(embedded, agent_id, monkeypatch):
    monkeypatch.setattr(live, "PROOFS_A_REQUEST", 2)
    with embedded.client(agent_id=agent_id) as client:
        verdicts = [client.gate(session_id="s", action_type="read") for _ in range(5)]
    receipts = parse_receipts("\n".join(verdict.model_dump_json() for verdict in verdicts))
    sizes = []

    def ask(method, path, body):
        sizes.append(len(body["records"]))
        return map(json.loads, embedded.http(method, path, body).text.splitlines())

    proved = live.verify_kept(ask, GivenKeys([], []), [], receipts)
    assert [one.record.header["event_id"] for one in proved] == [verdict.event_id for verdict in verdicts]
    assert sizes == [2, 2, 1]
