"""Every route of the app against every kind of caller."""

import uuid
from types import SimpleNamespace

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from wardstream.gateway.app import build_app
from wardstream.gateway.console.sign_ins import CSRF_HEADER
from wardstream.gateway.tokens import ROLES, Tokens

OPEN = {
    "GET /",
    "GET /console",
    "GET /console/",
    "GET /console/oidc",
    "GET /console/static/{name:path}",
    "GET /docs",
    "GET /docs/oauth2-redirect",
    "GET /openapi.json",
    "GET /v1/health",
    "MOUNT /static-offline-docs",
}
# These take a token or a code in the body or end the caller's own sign-in, and have a test of their own.
SIGNING = {
    "POST /console/sign-in",
    "DELETE /console/sign-in",
    "POST /console/oidc/start",
    "POST /console/oidc/finish",
}
# Besides admin.
FOR_ONE_AGENT = {
    "POST /v1/classify": {"agent"},
    "POST /v1/gate": {"agent"},
    "POST /v1/admit": {"agent"},
    "POST /v1/evidence": {"agent"},
    "POST /v1/evidence/status": {"agent"},
    "GET /v1/tools": {"approver", "auditor"},
    "POST /v1/tools": {"agent"},
    "POST /v1/tools/forget": {"approver"},
    "POST /v1/lease": {"agent"},
    "POST /v1/unscanned": {"agent"},
    "POST /v1/confirm": {"agent", "approver"},
    "GET /v1/approvals/{approval_id}": {"agent", "approver", "auditor"},
    "GET /v1/approvals": {"approver"},
    "GET /v1/approvals/{approval_id}/background": {"approver"},
    "POST /v1/approvals/{approval_id}/answer": {"approver"},
    "POST /v1/sessions/clear": {"approver"},
    "POST /v1/contacts/block": {"approver"},
    "POST /v1/contacts/trust": {"approver"},
    "POST /v1/contacts/reset": {"approver"},
    "POST /v1/allowlist/revoke": {"approver"},
    "POST /v1/receivers/trust": {"approver"},
    "POST /v1/receivers/revoke": {"approver"},
    "GET /v1/offers": {"approver"},
    "GET /v1/receivers": {"approver", "auditor"},
    "GET /v1/policy": {"agent", "approver", "auditor"},
    "GET /v1/contacts": {"approver", "auditor"},
    "GET /v1/sessions": {"approver", "auditor"},
    "GET /v1/allowlist": {"approver", "auditor"},
    "GET /console/sign-in": {"approver", "auditor"},
    "POST /v1/records/search": {"auditor"},
    "POST /v1/records/activity": {"auditor"},
    "POST /v1/erase": set(),
    "POST /v1/policy": set(),
    "POST /v1/policy/replay": {"auditor"},
    "POST /v1/policy/suggest": {"auditor"},
    "POST /v1/export": {"auditor"},
}
FOR_EVERY_AGENT = {
    "POST /v1/sql": {"auditor"},
    "GET /v1/verify": {"auditor"},
    "GET /v1/trail": {"auditor"},
    "POST /v1/proofs": {"auditor"},
    "GET /metrics": {"auditor", "metrics"},
    "GET /v1/holds": {"auditor"},
    "POST /v1/holds/add": set(),
    "POST /v1/holds/release": set(),
}
GUARDED = FOR_ONE_AGENT | FOR_EVERY_AGENT
BODIES = {
    "POST /v1/approvals/{approval_id}/answer": {"decision": "approve"},
    "POST /v1/records/search": {"agent": "other"},
    "POST /v1/export": {"agent": "other"},
    "POST /v1/policy/replay": {"agent": "other", "document": {}},
    "POST /v1/policy/suggest": {"agent": "other"},
    "POST /v1/policy": {"document": {"agents": {"other": {}}}},
    "POST /v1/records/activity": {"agent": "other", "since": "2999-01-01T00:00:00Z", "step_seconds": 1},
    "POST /v1/erase": {"agent_id": "other", "source_id": "nobody", "reason": "none"},
}


@pytest.fixture(scope="module")
def send(embedded):
    with httpx.Client(base_url=embedded.url, trust_env=False, timeout=60) as http:

        def send(route, headers, approval_id="ap-0-none", **options):
            method, path = route.replace("{name:path}", "main.js").split()
            http.cookies.clear()
            return http.request(method, path.format(approval_id=approval_id), headers=headers, **options)

        yield send


def new_token(deployment, role, agent_id=None):
    name = uuid.uuid4().hex
    return name, Tokens(deployment.home).create(name, role, agent_id)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def sign_in(send, token):
    return send("POST /console/sign-in", {CSRF_HEADER: "none"}, json={"token": token})


def signed_in(send, token):
    answer = sign_in(send, token).raise_for_status()
    return {CSRF_HEADER: answer.json()["csrf"], "Cookie": answer.headers["set-cookie"].partition(";")[0]}


def test_every_route_of_the_app_is_listed_here():
    app = build_app(SimpleNamespace(pipeline=None))
    routes = {
        f"{method} {route.path}"
        for route in iter_route_contexts(app.routes)
        for method in getattr(route, "methods", None) or ["MOUNT"]
        if method != "HEAD"
    }
    assert routes == {*OPEN, *SIGNING, *GUARDED}


def test_with_no_valid_token_only_the_open_routes_answer(embedded, send):
    name, revoked = new_token(embedded, "admin")
    ended = signed_in(send, revoked)
    Tokens(embedded.home).revoke(name)
    for headers in ({}, bearer("wrong"), bearer(revoked), ended):
        assert {route for route in GUARDED if send(route, headers).status_code != 401} == set()
    assert sign_in(send, revoked).status_code == 401
    assert [route for route in OPEN if route.startswith("GET") and send(route, {}).is_error] == []


@pytest.mark.parametrize("bound_to", [None, "mine"])
@pytest.mark.parametrize("role", ROLES)
def test_a_token_and_its_sign_in_reach_their_roles_routes_and_no_other(embedded, send, role, bound_to):
    reachable = FOR_ONE_AGENT if bound_to else GUARDED
    expected = {route for route, roles in reachable.items() if role in {*roles, "admin"}}
    _, token = new_token(embedded, role, bound_to)
    callers = [bearer(token)]
    if role in ("agent", "metrics"):
        assert sign_in(send, token).status_code == 403
    else:
        callers.append(signed_in(send, token))
    for headers in callers:
        # With no body, so that a caller who is let in changes nothing.
        statuses = {route: send(route, headers).status_code for route in GUARDED}
        assert set(statuses.values()) <= {200, 400, 403, 404}
        assert {route for route, status in statuses.items() if status != 403} == expected


def test_no_route_lets_a_bound_token_at_another_agent(embedded, send):
    embedded.publish({})
    with embedded.client(agent_id="other") as other:
        approval_id = other.gate(session_id="s", action_type="exec").approval_id
        headers, named = bearer(new_token(embedded, "admin", "mine")[1]), {"agent_id": "other"}
        for route in FOR_ONE_AGENT.keys() - {"GET /console/sign-in", "GET /v1/policy"}:
            answer = send(route, headers, approval_id, params=named, json=BODIES.get(route, named))
            assert answer.status_code == (404 if "{approval_id}" in route else 403), route
        assert other.approval(approval_id).status == "pending"
    for table in ("approvals", "sessions"):
        page = send(f"GET /v1/{table}", headers).json()
        assert (page[table], page["total"]) == ([], 0)
