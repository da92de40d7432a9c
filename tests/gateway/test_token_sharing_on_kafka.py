"""Several homes' tokens, over a real broker."""

import asyncio

import pytest

from tests.support.deployments import Deployment, eventually, kafka_section
from wardstream.errors import Refusal
from wardstream.gateway import token_sharing
from wardstream.gateway.token_sharing import TokenSharing
from wardstream.gateway.tokens import Tokens
from wardstream.home import Home
from wardstream.streams.kafka.admin import create_topics, has_topic
from wardstream.streams.kafka.cluster import Cluster
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.names import Topic


@pytest.fixture
async def cluster(broker):
    await create_topics(settings := KafkaSettings(**kafka_section(broker, partitions=1)), {}, None)
    async with Cluster.open(settings) as cluster:
        yield cluster


def test_a_command_in_another_home_reaches_the_gateway_and_the_trail(on_kafka, tmp_path, agent_id):
    def status(token):
        return on_kafka.http("GET", "/v1/policy", token=token).status_code

    with Deployment(tmp_path / "other", **on_kafka.config) as other:
        made_there = other.succeed("token", "create", agent_id, "--role", "auditor").strip()
        assert status(made_there) == 200
        assert [row["reasons"] for row in on_kafka.records(subject=agent_id)] == [["token_create"]]
        made_here = Tokens(on_kafka.home).create(f"{agent_id}-2", "auditor")
        assert status("wst_unknown") == 401  # Which takes a round of sharing.
        other.succeed("token", "revoke", f"{agent_id}-2")
        eventually(lambda: status(made_here) == 401)


async def test_neither_an_old_backup_nor_an_emptied_topic_undoes_a_revocation(cluster, tmp_path):
    tokens = Tokens(home := Home(tmp_path / "a"))
    token = tokens.create("soc", "auditor")
    backup = home.token_registry.read_bytes()
    tokens.revoke("soc")
    await cluster.producer.send_and_wait(cluster.settings.topic(Topic.TOKENS), b"\xff not a token")
    await TokenSharing(tokens, cluster).share()
    await cluster.delete_before(Topic.TOKENS, 0, 2)
    await TokenSharing(tokens, cluster).share()
    (message,) = [one async for page in cluster.reader.read(Topic.TOKENS, 0, 2, 3) for one in page]
    assert token.encode() not in message.value

    home.token_registry.write_bytes(backup)
    await TokenSharing(restored := Tokens(home), cluster).share()
    with pytest.raises(Refusal, match="revoked"):
        restored.authenticate(token)
    assert await cluster.reader.bounds(Topic.TOKENS, 0) == (2, 3)


async def test_a_start_replaces_the_last_admin_token_that_another_home_revoked(cluster, tmp_path):
    kafka = cluster.settings.model_dump(include={"bootstrap_servers", "topic_prefix", "partitions"})
    with Deployment(tmp_path / "gateway", kafka=kafka) as gateway:
        (tokens := Tokens(gateway.home)).write_first_tokens()
        await TokenSharing(tokens, cluster).share()
        elsewhere = await TokenSharing.begun(others := Tokens(Home(tmp_path / "other")), cluster)
        others.revoke("admin")
        await elsewhere.share()
        gateway.start("serve", "--port", "0")
        eventually(lambda: "listening on" in gateway.output.read_text())
        assert tokens.authenticate(gateway.token("admin")).name == "admin-2"


async def test_a_gateway_that_cannot_learn_stops_accepting_until_it_can(
    cluster, tmp_path, monkeypatch, caplog
):
    tokens = Tokens(Home(tmp_path / "a"))
    token = tokens.create("soc", "auditor")
    with monkeypatch.context() as patch:
        patch.setattr(token_sharing, "TRUSTED_SECONDS", 0)
        sharing = await TokenSharing.begun(tokens, cluster)
    async with cluster.admin() as admin:
        await admin.delete_topics([cluster.settings.topic(Topic.TOKENS)])
    while await has_topic(cluster.settings, Topic.TOKENS):  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    running = asyncio.create_task(sharing.keep_sharing())
    try:
        while "tokens cannot be shared" not in caplog.text:
            await sharing.next_round()
        with pytest.raises(Refusal, match="cannot learn which tokens are revoked"):
            tokens.authenticate(token)
        await create_topics(cluster.settings, {}, None)
        while (await cluster.reader.bounds(Topic.TOKENS, 0))[1] == 0:
            await sharing.next_round()
        assert tokens.authenticate(token).name == "soc"
    finally:
        running.cancel()
