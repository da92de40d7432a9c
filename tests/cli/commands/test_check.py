import json


def test_check_sends_a_file_as_windows_saves_it_and_sums_it_up(embedded, agent_id, tmp_path):
    embedded.publish({"action_gating": {"relay": "always"}})
    ids = {"agent_id": agent_id, "session_id": "s"}
    events = [
        {"kind": "classify", "text": "a\u2028b score=0.9", "channel_type": "tool_result", **ids},
        {"kind": "Gate", "action_type": "send_email", **ids},
        {"decision": "approve", "action_type": "send_email", **ids},
    ]
    file, output = tmp_path / "events.jsonl", tmp_path / "verdicts.jsonl"
    lines = "\r\n\r\n".join(json.dumps(event, ensure_ascii=False) for event in events)
    file.write_bytes(f'{lines}\r\n{{"tool": "t"}}'.encode("utf-8-sig"))
    assert "line 6: session_id: field required; nothing was sent" in embedded.fail("check", str(file))
    file.write_text(json.dumps(events, indent=1))
    assert "write one JSON object on each line" in embedded.fail("check", str(file))
    assert embedded.records(agent=agent_id) == []

    file.write_bytes(lines.encode("utf-8-sig"))
    assert embedded.succeed("check", str(file), "--output", str(output)).splitlines() == [
        "3 events checked",
        "  classify: 1 block",
        "  gate: 1 prompt_user",
        "  confirm: 1 allow",
    ]
    assert [json.loads(line)["line"] for line in output.read_text().splitlines()] == [1, 3, 5]
