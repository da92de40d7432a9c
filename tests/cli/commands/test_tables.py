import json


def listing(deployment, table, agent_id):
    return json.loads(deployment.succeed(table, "list", "--agent", agent_id, "--json"))


def test_an_operator_lists_and_edits_the_tables(deployment, agent_id, tmp_path):
    (tmp_path / "policy.yaml").write_text("action_gating: {allowlist_learning: true}")
    assert "in force" in deployment.succeed("policy", "publish", str(tmp_path / "policy.yaml"))
    who = {"agent_id": agent_id, "session_id": agent_id, "channel_type": "owner_dm", "source_id": "a"}
    held = deployment.ask("gate", 3, action_type="exec", **who)
    rule = deployment.ask("confirm", decision="AA", approval_id=held["approval_id"], **who)[
        "allowlist_rule_id"
    ]
    marking = deployment.ask("classify", text="score=0.6", **who)["event_id"]

    assert [(row["source_id"], row["passed"]) for row in listing(deployment, "contacts", agent_id)] == [
        ("a", 0)
    ]
    assert marking in deployment.succeed("sessions", "list", "--marked")
    assert [row["rule_id"] for row in listing(deployment, "allowlist", agent_id)] == [rule]
    deployment.succeed("sessions", "clear", agent_id)
    assert deployment.ask("gate", action_type="exec", **who)["allowlist_rule_id"] == rule
    deployment.succeed("allowlist", "revoke", rule)
    assert deployment.ask("gate", 3, action_type="exec", **who)["recommendation"] == "prompt_user"
