def test_a_command_exits_0_only_when_the_action_may_be_taken(embedded, agent_id):
    embedded.publish({})
    ids = {"agent_id": agent_id, "session_id": "s"}
    assert embedded.ask("gate", 4, action_type="exec", source_id="eve", **ids)["recommendation"] == "block"
    approval_id = embedded.ask("gate", 3, tool="deploy", action_type="exec", **ids)["approval_id"]
    assert embedded.run("confirm", "--status", approval_id).returncode == 3
    assert embedded.ask("classify", text="score=1", channel_type="tool_result", **ids)["decision"] == "block"
    assert "CHANGED SINCE: event" in embedded.succeed("approvals", "list", "--agent", agent_id)
    unseen = embedded.run("approvals", "approve", approval_id)
    assert (unseen.returncode, "marked the session" in unseen.stdout) == (3, True)
    assert embedded.ask("confirm", 4, decision="deny", approval_id=approval_id, **ids)["decision"] == "deny"
    assert embedded.run("confirm", "--status", approval_id).returncode == 4
