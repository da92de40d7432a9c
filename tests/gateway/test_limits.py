"""Stalled clients and costly bodies, against the service as a process."""

import json
import resource
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from tests.chaos.memory import peak_mib
from tests.support.deployments import eventually
from wardstream.cli import sandbox
from wardstream.topics import limits

OWNER = {"session_id": "s", "channel_type": "owner_dm"}
READ = {"action_type": "read", **OWNER}


@pytest.fixture
def stall(fresh):
    """Opens connections that send so much, and no more."""
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, 4096), ceiling))
    with ExitStack() as stack:

        def stall(count, path, *, has_token, sent=1):
            token = f"Authorization: Bearer {fresh.token('admin')}\r\n" * has_token
            head = (
                f"POST {path} HTTP/1.1\r\nX-Wardstream-CSRF: x\r\n{token}Content-Length: {sent + 1}\r\n\r\n"
            )
            for _ in range(count):
                connection = socket.create_connection(("127.0.0.1", urlsplit(fresh.url).port))
                stack.enter_context(connection).sendall(head.encode() + b" " * sent)

        yield stall


def statuses(deployment):
    asked = {"gate": READ, "classify": {"text": "hi", **OWNER}, "sessions/clear": {"session_id": "s"}}
    return {deployment.http("POST", f"/v1/{path}", body).status_code for path, body in asked.items()}


def test_stalled_requests_lock_nobody_out(fresh, stall, no_timeouts):
    fresh.serve()
    for path in ("/v1/gate", "/v1/classify"):
        stall(limits.WAITING_REQUESTS + 10, path, has_token=True)
    stall(limits.WAITING_REQUESTS + 10, "/console/sign-in", has_token=False)
    assert statuses(fresh) == {200}


def test_stalled_uploads_give_up_their_room(fresh, stall, no_timeouts):
    fresh.serve()
    stall(limits.WAITING_SIZE // limits.MIB + 2, "/v1/gate", has_token=True, sent=limits.MIB)
    assert statuses(fresh) == {200}
    with fresh.client() as client:
        assert client.gate(tool="Read", arguments={"a": "x" * 500_000}, **READ).recommendation == "allow"


def test_stalled_requests_leave_file_descriptors_for_the_service(fresh, stall, monkeypatch):
    limited = ("sh", "-c", 'ulimit -n 256; exec "$@"', "sh", sys.executable, "-m", "wardstream")
    monkeypatch.setattr(sandbox, "_COMMAND", limited)
    fresh.serve()
    stall(1100, "/console/sign-in", has_token=False)
    assert statuses(fresh) == {200}
    assert fresh.records(event_type="action_gate")
    assert "raise the limit on open files" in fresh.output.read_text()


def test_a_sign_in_is_small(embedded):
    body = {"token": "x" * limits.SIGN_IN_SIZE}
    answer = embedded._http.post(
        f"{embedded.url}/console/sign-in", json=body, headers={"X-Wardstream-CSRF": "x"}
    )
    assert answer.status_code == 413


def test_costly_bodies_are_refused_in_little_memory_however_many_come_at_once(fresh):
    service = fresh.serve()
    eventually(fresh.records)  # ClickHouse is loaded at first use.
    unknown = dict.fromkeys(map(hex, range(270_000)), 0)
    component = {"kind": "skill", "name": "n", "source": "user"}
    bodies = [
        ("gate", READ | dict.fromkeys(map(hex, range(600_000)), 0), 413),
        ("gate", READ | {"arguments": {"a": [{}] * 2_000_000}}, 413),
        ("gate", READ | unknown, 422),
        ("classify", OWNER | unknown, 422),
        ("admit", {"session_id": "s", "component": unknown}, 422),
        ("evidence", {"bundle": {"components": [component | {"advisories": [{}] * 500_000}]}}, 422),
        ("records/search", {"after": dict.fromkeys(unknown, "")}, 422),
        ("policy", {"document": {"trust": {"owners": [0] * 400_000}}}, 422),
    ]
    before = peak_mib(service)

    def send(path, body, status):
        answer = fresh.http("POST", f"/v1/{path}", content=json.dumps(body, separators=(",", ":")))
        assert (answer.status_code, len(answer.content) < 300) == (status, True), answer.text[:300]

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(send, *zip(*bodies * 2, strict=True)))
    assert peak_mib(service) - before < 350
