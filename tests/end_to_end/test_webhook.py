"""The webhook's commands, and real services that send to a real receiver."""

import json

import pytest
import yaml
from click.testing import CliRunner

from tests.support.deployments import Deployment, eventually, kafka_section
from tests.support.receivers import Receiver
from wardstream.cli.commands.webhook import webhook
from wardstream.sinks.webhook.signing import SECRET_VARIABLE
from wardstream.sinks.webhook.state import DeliveryState
from wardstream.streams.webhook.stage import is_sending
from wardstream.topics.names import partition_of_agent


@pytest.fixture
def receiver():
    with Receiver() as receiving:
        yield receiving


def block(client, *event_ids):
    for event_id in event_ids:
        verdict = client.classify("score=1", session_id="s", channel_type="owner_dm", event_id=event_id)
        assert verdict.decision == "block"


def command(deployment, *arguments, stdin=None):
    return CliRunner().invoke(webhook, arguments, input=stdin, env=deployment.environment)


def stored(deployment, read):
    with DeliveryState(deployment.home.delivery_state("webhook")) as state:
        return read(state)


def test_from_configure_through_a_kill_to_disable(fresh, receiver, no_timeouts):
    fresh.environment[SECRET_VARIABLE] = receiver.secret
    fresh.home.config.write_text(before := f"# Mine.\n{fresh.home.config.read_text()}")
    service = fresh.serve()
    with fresh.client() as client:
        block(client, "history")
        said = command(fresh, "configure", stdin=f"{receiver.url}\n").output
        assert fresh.home.config.read_text().startswith(before)
        eventually(lambda: stored(fresh, DeliveryState.cursors))

        receiver.answer = lambda _: None
        block(client, "in-flight")
        eventually(lambda: receiver.posts)
        block(client, "poison", "queued")
        # These verdicts came while the sender still waited for its first answer.
        assert (len(receiver.posts), stored(fresh, DeliveryState.progress).failure) == (1, None)
    service.kill()
    service.wait()

    receiver.answer = lambda alert: 400 if alert["data"]["event_id"] == "poison" else 204
    fresh.serve()
    eventually(lambda: stored(fresh, DeliveryState.progress).accepted == 2)
    assert receiver.accepted == ["in-flight", "queued"]
    unanswered, *_ = receiver.posts
    again = next(post for post in receiver.posts if post.status == 204)
    assert (again.id, again.body) == (unanswered.id, unanswered.body)

    said += command(fresh, "status").output
    refused = next(post.id for post in receiver.posts if post.status == 400)
    assert "2 alerts accepted" in said and refused in said and refused in fresh.output.read_text()
    assert "T0KEN" not in said + fresh.output.read_text()
    assert receiver.secret not in said + fresh.output.read_text()

    assert command(fresh, "retry").output == "1 alert to be sent again.\n"

    assert command(fresh, "disable").exit_code == 0
    eventually(lambda: not is_sending(fresh.home, "webhook") and not stored(fresh, DeliveryState.cursors))
    with fresh.client() as client:
        block(client, "while-off")
        fresh.configure(fresh.config | {"webhook": {"url": receiver.url}})
        eventually(lambda: stored(fresh, DeliveryState.cursors))
        block(client, "on-again")
    eventually(lambda: receiver.accepted[2:] == ["on-again"])


def test_status_says_that_a_receiver_is_gone_and_retry_sends_what_waited(fresh, receiver):
    fresh.environment[SECRET_VARIABLE] = receiver.secret
    fresh.configure(fresh.config | {"webhook": {"url": receiver.url}})
    receiver.answer = lambda _: 410
    fresh.serve()
    with fresh.client() as client:
        block(client, "first", "second")
    eventually(lambda: "HTTP 410, so alerts wait" in command(fresh, "status").output)
    receiver.answer = lambda _: 204
    assert "answered 410 is tried again" in command(fresh, "retry").output
    eventually(lambda: receiver.accepted == ["first", "second"])
    assert [post.status for post in receiver.posts] == [410, 204, 204]


def test_with_no_secret_and_no_clickhouse_verdicts_go_on_and_alerts_wait_for_the_secret_only(
    tmp_path, receiver
):
    with Receiver() as closed:
        down = {"dsn": closed.url.partition("/hooks")[0]}
    with Deployment(tmp_path / "home", webhook={"url": receiver.url}, clickhouse=down) as deployment:
        deployment.serve()
        with deployment.client() as client:
            block(client, "first")
        eventually(
            lambda: stored(deployment, DeliveryState.progress).failure == f"{SECRET_VARIABLE} is not set"
        )
        deployment.stop()
        assert receiver.posts == []

        deployment.environment[SECRET_VARIABLE] = receiver.secret
        deployment.serve()
        eventually(lambda: receiver.accepted == ["first"])


def test_a_worker_sends_from_every_partition_with_no_gateway(tmp_path, broker, receiver):
    settings = {"kafka": kafka_section(broker), "webhook": {"url": receiver.url}}
    with Deployment(tmp_path / "home", **settings) as deployment:
        deployment.environment[SECRET_VARIABLE] = receiver.secret
        deployment.succeed("topics", "create")
        deployment.start("worker", "--role", "decide", "--role", "webhook")
        eventually(lambda: is_sending(deployment.home, "webhook"))
        agents = sorted({partition_of_agent(name, 2): name for name in "abcdefgh"}.values())
        with deployment.direct_client(timeout=60) as client:
            for agent in agents:
                client.gate(action_type="exec", session_id="s", agent_id=agent, event_id=agent)
        eventually(lambda: sorted(receiver.accepted) == agents)
    assert {(post.alert["type"], post.alert["data"]["record"]["chain"]) for post in receiver.posts} == {
        ("approval.pending", 0),
        ("approval.pending", 1),
    }


def test_the_commands_without_a_service(fresh, receiver):
    assert "must be https" in command(fresh, "configure", "http://soc.example/in").output
    assert "webhook is off" in str(command(fresh, "test").exception)
    offered = command(fresh, "configure", receiver.url).output.rpartition(f"{SECRET_VARIABLE}=")[2].strip()
    fresh.environment[SECRET_VARIABLE] = offered
    assert str(command(fresh, "test").exception).endswith("not accepted: HTTP 401")
    receiver.secret = offered
    assert "accepted the test alert" in command(fresh, "test").output
    assert receiver.posts[-1].alert["type"] == "webhook.test"
    assert json.loads(fresh.succeed("webhook", "status", "--json"))["sending"] is False


def test_a_held_call_reaches_chat_while_the_webhook_is_down(fresh, receiver):
    receiver.on_bad_signature = 200
    chat = {"url": receiver.url, "format": "slack", "console_url": "https://ward.example/console"}
    config = yaml.safe_load(fresh.home.config.read_text()) | {"chat": chat, "webhook": {"url": receiver.url}}
    fresh.home.config.write_text(json.dumps(config))
    fresh.serve()  # With no secret, the webhook's alerts wait.
    with fresh.client() as client:
        block(client, "not-for-chat")
        held = client.gate(session_id="t", action_type="exec", channel_type="owner_dm")
    eventually(lambda: "1 alert accepted" in command(fresh, "status", "--chat").output)
    assert command(fresh, "test", "--chat").exit_code == 0
    assert [held.approval_id in post.body.decode() for post in receiver.posts] == [True, False]
