"""Legal holds and a person's request, through the API and the command line."""

import json


def test_a_hold_is_on_every_partition_and_erase_is_refused_until_its_release(deployment, agent_id):
    ann = f"ann@{agent_id}.example"
    with deployment.client(agent_id=agent_id) as client:
        client.classify("Hello.", session_id=agent_id, channel_type="email_body", source_id=ann)
    hold_id = deployment.succeed("hold", "add", "--source", ann, "--reason", "case 7").split()[0]
    try:
        again = deployment.http("POST", "/v1/holds/add", {"source_id": ann.upper(), "reason": "case 7"})
        assert (again.json()["hold"]["hold_id"], again.json()["hold"]["records"]) == (hold_id, 1)
        (hold,) = deployment.http("GET", "/v1/holds").json()["holds"]
        assert [hold[name] for name in ("on", "name", "placed_by", "complete")] == [
            "source",
            ann,
            "admin",
            True,
        ]
        refused = deployment.http("POST", "/v1/erase", {"session_id": agent_id, "reason": "asked"})
        assert (refused.status_code, refused.json()["error"]["code"]) == (409, "legal_hold")
        assert hold_id in deployment.fail("erase", "--source", ann, "--reason", "asked")
    finally:
        deployment.succeed("hold", "release", hold_id)
    assert deployment.http("POST", "/v1/holds/release", {"hold_id": hold_id}).status_code == 404
    assert deployment.http("POST", "/v1/holds/add", {"reason": "nothing named"}).status_code == 422
    rows = [row for kind in ("hold", "hold_release") for row in deployment.records(event_type=kind)]
    chains = deployment.kafka.partitions if deployment.kafka else 1
    assert [row["principal"] for row in rows if hold_id in row["explanation"]] == ["admin"] * 2 * chains


def test_an_export_by_source_points_to_subject_which_says_what_it_cannot_find(embedded, agent_id, tmp_path):
    ann = f"ann@{agent_id}.example"
    embedded.publish({})
    with embedded.client(agent_id=agent_id) as client:
        client.classify("Hello.", session_id="hers", channel_type="email_body", source_id=ann)
        client.gate(session_id="s", action_type="send_email", arguments={"to": f"Ann <{ann.upper()}>"})
    for option, kinds, note in [
        ("--source", ["classify"], "use --subject"),
        ("--subject", ["access", "action_gate", "classify"], "Not searched"),
    ]:
        folder = tmp_path / option.strip("-")
        assert note in embedded.run("export", option, ann, "--output", str(folder)).stderr
        assert note in (folder / "summary.md").read_text()
        rows = map(json.loads, (folder / "records.jsonl").read_text().splitlines())
        assert sorted(json.loads(row["header"])["kind"] for row in rows) == kinds
