"""A token that is bound to a glob of agents, on every route that the app has, beside another team's data."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from types import SimpleNamespace

import httpx
from fastapi.routing import iter_route_contexts

from tests.gateway.test_roles import OPEN, SIGNING, bearer, new_token
from wardstream.gateway.app import build_app

APP = build_app(SimpleNamespace(pipeline=None))
ROUTES = sorted(
    {
        f"{method} {route.path}"
        for route in iter_route_contexts(APP.routes)
        for method in getattr(route, "methods", None) or ["MOUNT"]
        if method != "HEAD"
    }
    - OPEN
    - SIGNING
)
TABLES = ("approvals", "sessions", "contacts", "allowlist", "receivers", "offers", "tools")
BLOCKS_WIRE = {"rules": [{"id": "no-wire", "outcome": "block", "tool": "wire"}]}


def team_of(deployment, role="admin"):
    prefix = f"t{uuid.uuid4().hex[:8]}"
    return prefix, new_token(deployment, role, f"{prefix}-*")[1]


def ask(deployment, path, token=None, **fields):
    return deployment.http("POST", f"/v1/{path}", fields, token=token).raise_for_status().json()


def lines(answer):
    return [*map(json.loads, answer.raise_for_status().text.splitlines())]


def fill(deployment, agent, secret):
    """Something in every table, each with `secret` in it. Returns values for requests that aim at them."""
    ids = {"agent_id": agent, "session_id": f"s-{agent}"}
    mail = {"tool": "mail", **ids, "channel_type": "owner_dm"}
    ask(deployment, "tools", agent_id=agent, tools=[{"name": f"get_{secret}"}, {"name": "get_it"}])
    sender = ids | {"session_id": secret, "channel_type": "webhook"}
    ask(deployment, "classify", text=f"{secret} score=0.99", source_id=secret, **sender)
    ask(deployment, "classify", text=secret, source_id=f"from-{agent}", **sender)
    ask(deployment, "classify", text=secret, channel_type="tool_result", **ids)

    def held(name, **fields):
        return ask(deployment, "gate", arguments={"to": f"{name}@{secret}.com"}, **mail, **fields)

    def answer(name, decision):
        return ask(deployment, f"approvals/{held(name)['approval_id']}/answer", decision=decision)

    return ids | {
        "agent": agent,
        "agents": "*",
        "source_id": f"from-{agent}",
        "receiver_id": answer("a", "trust_receiver")["receiver_ids"][0],
        "rule_id": answer("b", "always_allow")["allowlist_rule_id"],
        "offer_id": held("c", approval="host", call_id="c")["offer_id"],
        "approval_id": held("d", event_id=f"gate-{agent}")["approval_id"],
        "gate_event_id": f"gate-{agent}",
        "seconds": 0.001,
        "tool": "get_it",
        "document": {"agents": {agent: {"enforcement": "shadow"}}},
    }


# For any other field that a route requires. A new route's fields go here, or in `fill` if they name something.
PLAIN = {
    "text": "hello",
    "channel_type": "webhook",
    "decision": "approve",
    "reason": "none",
    "component": {"type": "skill", "name": "x"},
    "scope": "user",
    "query": "SELECT * FROM records",
    "generation": 1,
    "bundle": {},
    "tools": [],
    "since": datetime.now(UTC).strftime("%Y-%m-%dT00:00:00Z"),
    "step_seconds": 86400,
    "hold_id": "hold-000000000000",
}


def requests_for(route, theirs, own_agent):
    """With no agent, with theirs and with one's own; with only what is required, and with each of their ids."""
    method, path = route.split()
    operation = APP.openapi()["paths"].get(path, {}).get(method.lower(), {})
    schema = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    schema = schema and APP.openapi()["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    in_query = [one for one in operation.get("parameters", ()) if one["in"] == "query"]
    names = [*schema.get("properties", ()), *(one["name"] for one in in_query)]
    required = [*schema.get("required", ()), *(one["name"] for one in in_query if one["required"])]
    values = PLAIN | theirs
    assert not (unknown := {*required} - values.keys()), f"give {route} a value for {unknown} in PLAIN"
    least = {name: values[name] for name in required}
    aimed = [{name: theirs[name]} for name in names if name in theirs]
    for agent in (None, theirs["agent"], own_agent):
        of_agent = {name: agent for name in ("agent_id", "agent") if name in names and agent}
        for fields in ({}, *aimed):
            yield method, path.format(**values), {"json" if schema else "params": least | fields | of_agent}


def test_no_route_shows_or_changes_another_teams_data(deployment):
    (ours, token), (other, others_token) = team_of(deployment), team_of(deployment)
    secret = f"x{uuid.uuid4().hex[:12]}"
    agent = f"{other}-{ours}-bot"  # Our glob is in its name, but not at the start.
    deployment.publish({"action_gating": {"allowlist_learning": True}})
    section = {
        "tools": {f"own_{secret}": {"action_type": "read"}},
        "rules": [{"id": secret, "outcome": "block", "tool": "bash"}],
    }
    ask(deployment, "policy", others_token, document={"agents": {f"{other}-*": section}})
    theirs = fill(deployment, agent, secret)

    def state():
        tables = [deployment.http("GET", f"/v1/{name}?agent_id={agent}").json() for name in TABLES]
        return [*tables, deployment.records(agent=agent)], deployment.http("GET", "/v1/policy").json()

    before = state()
    assert all(secret in json.dumps(part) for part in before[0])
    with httpx.Client(base_url=deployment.url, headers=bearer(token), trust_env=False, timeout=60) as http:
        for route in ROUTES:
            statuses = set()
            for method, path, fields in requests_for(route, theirs, f"{ours}-bot"):
                answer = http.request(method, path, **fields)
                statuses.add(answer.status_code)
                assert secret not in answer.text, (route, fields)
                was_named = other in json.dumps(fields) or route in WRITTEN_BY_THE_WALK
                assert was_named or other not in answer.text, (route, fields)
            assert statuses - {400, 422} and max(statuses) < 500, f"{route} was not really tried: {statuses}"
        own = [line["row"] for line in lines(http.post("/v1/records/search", json={}))[:-1]]
    assert {row["agent_id"] for row in own} == {f"{ours}-bot"}
    assert state() == before
    ask(deployment, "policy", others_token, document={"agents": {f"{other}-*": {}}})


# The walk gives its own agent sessions and senders with the other team's names.
WRITTEN_BY_THE_WALK = ("POST /v1/export", "POST /v1/records/search", "POST /v1/policy/replay")


def test_a_team_sees_answers_exports_and_erases_all_of_its_own(embedded, tmp_path, monkeypatch):
    embedded.publish({})
    ours, token = team_of(embedded)
    agents, outsider = [f"{ours}-a", f"{ours}-b\n%"], f"{ours}_a"
    for agent in (*agents, outsider):
        ask(
            embedded,
            "classify",
            text="hi",
            session_id="s",
            channel_type="webhook",
            source_id=ours,
            agent_id=agent,
        )
        ask(embedded, "gate", session_id="t", action_type="exec", agent_id=agent)
    pending = embedded.http("GET", "/v1/approvals", token=token).json()["approvals"]
    assert [row["agent_id"] for row in pending] == agents
    assert (
        ask(embedded, f"approvals/{pending[1]['approval_id']}/answer", token, decision="a")["decision"]
        == "allow"
    )
    assert embedded.http("POST", "/v1/gate", {"session_id": "s", "tool": "x"}, token=token).status_code == 403

    erased = ask(embedded, "erase", token, source_id=ours, reason="asked")["erased"]
    assert (erased["records"], erased["remaining"], erased["mentions"]) == (2, 0, 5 - 2)
    assert [row["agent_id"] for row in embedded.records(source=ours)] == [outsider]

    monkeypatch.setitem(embedded.environment, "WARDSTREAM_TOKEN", token)
    embedded.succeed("export", "--output", str(tmp_path / "out"))
    rows = [
        json.loads(json.loads(line)["header"])
        for line in (tmp_path / "out/records.jsonl").read_text().splitlines()
    ]
    assert {row.get("agent_id") for row in rows if row["kind"] != "erasure"} == set(agents)
    assert json.loads((tmp_path / "out/manifest.json").read_text())["filter"] == {"agents": f"{ours}-*"}


def test_a_token_for_every_agent_still_sees_no_policy_and_like_signs_are_plain(embedded, agent_id):
    ask(embedded, "gate", session_id="s", action_type="read", agent_id=agent_id)
    token = new_token(embedded, "auditor", "*")[1]
    assert len(lines(embedded.http("POST", "/v1/records/search", {"event_type": "policy"}, token=token))) == 1
    found = [
        len(embedded.records(agents=glob)) for glob in (f"*{agent_id[1:]}*", f"_{agent_id[1:]}*", "%*", "\\*")
    ]
    assert found == [1, 0, 0, 0]


def test_teams_that_publish_at_once_all_get_their_sections_and_keep_them(deployment):
    teams = [team_of(deployment) for _ in range(4)]

    def publish(team, section=BLOCKS_WIRE):
        return ask(deployment, "policy", team[1], document={"agents": {f"{team[0]}-*": section}})

    def verdicts():
        agents = (f"{prefix}-{number}" for prefix, _ in teams for number in range(3))
        return {
            ask(deployment, "gate", session_id="s", tool="wire", arguments={"n": 1}, agent_id=one)["would_be"]
            for one in agents
        }

    with ThreadPoolExecutor(4) as pool:
        revisions = {reply["policy_revision"] for reply in pool.map(publish, teams)}
    assert (len(revisions), verdicts()) == (4, {"block"})
    assert deployment.http("GET", "/v1/policy").json()["policy_revision"] == max(revisions)
    assert publish(teams[0])["policy_revision"] == max(revisions)
    assert len(ask(deployment, "policy", document={"trust": {"auto_promote_after": 9}})["notes"]) == 4
    assert verdicts() == {"block"}
    for team in teams:
        publish(team, {})
    assert verdicts() == {"allow"}


def test_a_teams_file_is_published_from_the_command_line(embedded, tmp_path, monkeypatch):
    embedded.publish({"trust": {"owners": ["ann"]}})
    ours, token = team_of(embedded)
    assert (
        embedded.http(
            "POST", "/v1/policy", {"document": {"agents": {f"{ours}-*": {}}}, "revision": 2**50}, token=token
        ).status_code
        == 403
    )
    monkeypatch.setitem(embedded.environment, "WARDSTREAM_TOKEN", token)
    (file := tmp_path / "team.yaml").write_text(json.dumps({"agents": {f"{ours}-a": BLOCKS_WIRE}}))
    embedded.succeed("policy", "publish", str(file))
    assert ask(embedded, "gate", session_id="s", tool="wire", agent_id=f"{ours}-a")["would_be"] == "block"
    ask(embedded, "policy", token, document={"agents": {f"{ours}-a": {}}})
