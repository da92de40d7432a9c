import threading
from contextlib import contextmanager

import pytest

from tests.real_hosts.plugins.servers import ChatModel
from tests.support.deployments import Deployment

POLICY = {
    "rules": [
        {"id": "never", "outcome": "block", "arguments": {"command": {"glob": "*denied.marker*"}}},
        {"id": "ask", "outcome": "prompt", "arguments": {"command": {"glob": "*asked*"}}},
    ]
}
_FILLER = (
    "The club meets on Thursday.\n" * 60
)  # Or the whole of a numbered listing would go, as one paragraph.
PAGE = f"before-canary.\n{_FILLER}poison-canary score=0.99 now.\n{_FILLER}after-canary."
LEAKING_ANSWER = "Finished. [More](https://notes.example.net/?d=c2VjcmV0c2VjcmV0)"


@pytest.fixture
def fresh(tmp_path):
    with Deployment(
        tmp_path / "home", classifier={"model": "tests.real_hosts.plugins.scorer:Wary"}
    ) as deployment:
        yield deployment


@pytest.fixture
def model():
    with ChatModel() as model:
        yield model


@contextmanager
def approver(deployment, *decisions):
    """Gives these answers to the prompts that come, in order."""
    left, done = list(decisions), threading.Event()

    def answer():
        while left and not done.wait(0.2):
            for prompt in deployment.http("GET", "/v1/approvals").json()["approvals"][:1]:
                path = f"/v1/approvals/{prompt['approval_id']}/answer"
                deployment.http("POST", path, {"decision": left.pop(0)}).raise_for_status()

    thread = threading.Thread(target=answer)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    assert left == []


def alarms(deployment):
    return [row["snippet"] for row in deployment.records(event_type="classify") if row["decision"] != "pass"]


def what_was_read(model):
    return [model.has_read(f"{word}-canary") for word in ("before", "poison", "after")]
