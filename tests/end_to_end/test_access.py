"""Who looked: each way to the trail leaves a record, before it gives anything out."""

import json

from tests.support.deployments import eventually


def accesses(deployment, principal):
    return [
        (row["action_type"], json.loads(row["arguments"] or "null"), row["explanation"])
        for row in deployment.records(event_type="access")
        if row["principal"] == principal
    ]


def lines(deployment, token, path, **body):
    answer = deployment.http("POST", path, body, token=token).raise_for_status()
    return [json.loads(line) for line in answer.text.splitlines()]


def test_each_look_is_recorded_with_who_the_filter_and_the_count_and_polls_are_not(deployment, agent_id):
    token = deployment.succeed("token", "create", agent_id, "--role", "auditor").strip()
    ann = f"ann@{agent_id}.example"

    def write():
        with deployment.client(agent_id=agent_id) as client:
            client.classify("Hello.", session_id="s", channel_type="email", source_id=ann)

    def search(**wanted):
        return lines(deployment, token, "/v1/records/search", **wanted)

    assert len(search(source=ann, newest=5)) == len(search(source=ann, newest=5)) == 1
    write()
    position = search(source=ann, newest=5)[-1]["position"]
    write()
    assert len(search(source=ann, after=position)) == 2
    assert len(search(source=ann, newest=5, since="2020-01-01T00:00:00Z")) == 3
    search(newest=0)
    search(source=ann, newest=6)
    search(source=ann, after={})
    search(source=ann)
    assert "exported" in lines(deployment, token, "/v1/export", source=ann)[-1]
    origin = {"Origin": deployment.url, "X-Wardstream-CSRF": "none"}
    deployment._http.post(
        f"{deployment.url}/console/sign-in", json={"token": token}, headers=origin
    ).raise_for_status()
    assert accesses(deployment, agent_id) == [
        ("search", {"source": "(no match)"}, "The trail was searched, for 0 rows."),
        ("search", {"source": ann}, "The trail was searched, for 1 row."),
        *[("search", {"source": ann}, "The trail was searched, for 2 rows.")] * 3,
        ("export", {"source": ann}, "The trail was exported, for 2 rows."),
        ("sign_in", {"role": "auditor"}, "Someone signed in to the console."),
    ]
    assert [row["kind"] for row in deployment.records(source=ann)] == ["classify"] * 2

    deployment.succeed("token", "revoke", agent_id)
    eventually(lambda: not json.loads(deployment.home.token_registry.read_text())["unrecorded"])
    of_token = [one for one in accesses(deployment, "(command line)") if one[1].get("name") == agent_id]
    assert [(action, details["role"]) for action, details, _ in of_token] == [
        ("token_create", "auditor"),
        ("token_revoke", "auditor"),
    ]


def test_with_no_service_a_look_and_an_earlier_token_are_recorded(fresh):
    fresh.succeed("token", "create", "soc-1", "--role", "auditor")
    fresh.ask("gate", session_id="s", action_type="read", channel_type="owner_dm")
    assert len(fresh.exported("--session", "s")) == 1
    made, searched = fresh.exported("--event-type", "access")
    assert (made["reasons"], json.loads(made["arguments"])["name"]) == (["token_create"], "soc-1")
    assert (searched["principal"], json.loads(searched["arguments"])["session"]) == ("(command line)", "s")
