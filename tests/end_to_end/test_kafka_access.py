"""Every process as its own SCRAM user, with the rights in deploy/kafka-acls.sh and no other."""

import asyncio
import json
import shutil
import uuid
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import GroupAuthorizationFailedError, TopicAuthorizationFailedError

from tests.support.deployments import KAFKA_PASSWORD, Deployment, eventually, kafka_section
from tests.support.kafka_users import add_users, documented_acls
from tests.support.receivers import Receiver
from wardstream import Client, Refusal, WardstreamError
from wardstream.sinks.webhook.signing import SECRET_VARIABLE
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.groups import group_of
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.names import Topic
from wardstream.topics.requester import Requester, started

STAGES = ("classify", "decide", "sink")
OWNER = {"session_id": "s", "channel_type": "owner_dm"}


async def signs_in(settings):
    with suppress(WardstreamError):
        async with started(AIOKafkaAdminClient(**settings.connection()), settings):
            return True
    return False


@pytest.fixture(scope="module")
def site(tmp_path_factory, broker, authority):
    folder = tmp_path_factory.mktemp("access")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    plain = kafka_section(broker, partitions=1)
    prefix = plain["topic_prefix"]

    def section(user):
        return plain | {
            "bootstrap_servers": broker.secure_address,
            "security_protocol": "SASL_SSL",
            "ssl_cafile": str(folder / "ca.pem"),
            "sasl_mechanism": "SCRAM-SHA-512",
            "sasl_username": prefix + user,
            "sasl_password": KAFKA_PASSWORD,
        }

    def settings(user):
        return KafkaSettings(**section(user))

    asyncio.run(add_users(broker.address, documented_acls(PREFIX=prefix), KAFKA_PASSWORD))
    eventually(lambda: asyncio.run(signs_in(settings("setup"))))
    with ExitStack() as stack:
        receiver = stack.enter_context(Receiver())
        extra = {"sink": {"webhook": {"url": receiver.url}}, "decide": {"storage": {"snapshot_every": 2}}}
        homes = {
            user: stack.enter_context(Deployment(folder / user, kafka=section(user), **extra.get(user, {})))
            for user in ("setup", "gateway", *STAGES)
        }
        homes["setup"].succeed("topics", "create")
        shutil.copytree(homes["setup"].home.signing_key.parent, homes["decide"].home.signing_key.parent)
        homes["sink"].environment[SECRET_VARIABLE] = receiver.secret
        stack.callback(homes["sink"].start("worker", "--role", "sink", "--role", "webhook").kill)
        stack.callback(homes["classify"].start("worker", "--role", "classify").kill)
        stack.callback(homes["decide"].start("worker", "--role", "decide").kill)
        stack.callback(homes["gateway"].serve().kill)
        yield SimpleNamespace(
            settings=settings, superuser=KafkaSettings(**plain), homes=homes, receiver=receiver
        )


def on_cluster(settings, act):
    async def run():
        async with Cluster.open(settings) as cluster:
            return await act(cluster)

    return asyncio.run(run())


def test_the_rights_are_enough_for_every_stage_an_agent_and_an_operator(site, agent_id):
    gateway = site.homes["gateway"]
    with Client(kafka=site.settings("agent"), agent_id=agent_id) as agent:
        assert agent.classify("hello", **OWNER).decision == "pass"
        approval_id = agent.gate(**OWNER, action_type="exec").approval_id
        assert gateway.http("GET", f"/v1/approvals?agent_id={agent_id}").json()["approvals"]
        gateway.http("POST", f"/v1/approvals/{approval_id}/answer", {"decision": "a"}).raise_for_status()
        assert agent.approval(approval_id).status == "approved"
        eventually(lambda: agent.classify("score=1", **OWNER) and site.receiver.accepted)
    assert "exported" in json.loads(gateway.http("POST", "/v1/export", {}).text.splitlines()[-1])

    async def has_committed_and_trimmed(cluster):
        committed = [await cluster.committed(group_of(stage, cluster.settings), 0) for stage in STAGES]
        return all(committed) and (await cluster.reader.bounds(Topic.SNAPSHOTS, 0))[0] > 0

    eventually(lambda: on_cluster(site.superuser, has_committed_and_trimmed))
    # No record is old enough yet for a sink to trim it, so the right is tried on none.
    for user in ("sink", "gateway"):
        on_cluster(site.settings(user), lambda cluster: cluster.delete_before(Topic.DECISIONS, 0, 0))
    for user, home in site.homes.items():
        assert user == "setup" or "Authorization" not in home.output.read_text(), user


async def is_allowed(client, act, denial=TopicAuthorizationFailedError):
    """It takes a new client each time, since a denial can stay with one."""
    try:
        async with asyncio.timeout(30):
            await client.start()
            await act(client)
    except denial:
        return False
    finally:
        await client.stop()
    return True


async def test_an_agent_writes_only_its_input_and_reads_only_verdicts(site):
    settings = site.settings("agent")

    async def writes(name):
        producer = AIOKafkaProducer(**settings.connection())
        return await is_allowed(producer, lambda _: producer.send_and_wait(name, b"{}", partition=0))

    async def reads(name):
        consumer = AIOKafkaConsumer(name, **settings.connection(), auto_offset_reset="earliest")
        return await is_allowed(consumer, AIOKafkaConsumer.getone)

    assert {topic for topic in Topic if await writes(settings.topic(topic))} == {"messages", "actions"}
    assert {topic for topic in Topic if await reads(settings.topic(topic))} == {"verdicts"}


async def test_an_agent_cannot_delete_a_topic_or_take_a_workers_place(site):
    settings = site.settings("agent")
    async with started(AIOKafkaAdminClient(**settings.connection()), settings) as admin:
        answer = await admin.delete_topics([settings.topic(topic) for topic in Topic])
    assert [code for _, code in answer.topic_error_codes] == [TopicAuthorizationFailedError.errno] * len(
        Topic
    )
    for stage in STAGES:
        consumer = AIOKafkaConsumer(
            settings.topic(Topic.VERDICTS), **settings.connection(), group_id=group_of(stage, settings)
        )
        assert not await is_allowed(consumer, AIOKafkaConsumer.getone, GroupAuthorizationFailedError)


async def test_an_agent_that_claims_to_be_an_approver_is_still_a_relay(site, agent_id):
    async with Requester.open(site.settings("agent")) as requester:

        async def ask(topic, kind, **fields):
            fields |= {"event_id": uuid.uuid4().hex, "agent_id": agent_id, "session_id": "s"}
            return await requester.ask(topic, kind, fields, seconds=30, principal="admin")

        held = await ask(Topic.ACTIONS, "gate", tool="run", action_type="exec", after=[])
        answer = {"approval_id": held["approval_id"], "decision": "approve"}
        assert (await ask(Topic.ACTIONS, "confirm", **answer))["error"]["code"] == "relay_refused"
        with pytest.raises(Refusal, match="does not let this user write"):
            await ask(Topic.CONTROL, "confirm", **answer)
    # What the docs warn of: the name goes on the record as claimed.
    assert {row["principal"] for row in site.homes["gateway"].records(agent=agent_id)} == {"admin"}


def test_agents_that_share_topics_can_act_as_each_other_and_read_each_others_verdicts(site, agent_id):
    async def overheard():
        settings = site.settings("agent")
        consumer = AIOKafkaConsumer(
            settings.topic(Topic.VERDICTS), **settings.connection(), auto_offset_reset="earliest"
        )
        async with started(consumer, settings), asyncio.timeout(30):
            while held.event_id.encode() not in (reply := (await consumer.getone()).value):
                pass
            return reply

    with site.homes["gateway"].client(agent_id=agent_id) as neighbour:
        held = neighbour.gate(**OWNER, tool="run", action_type="exec", arguments={"plan": "confidential"})
        verdict = asyncio.run(overheard())
        assert b"confidential" not in verdict
        with Client(kafka=site.settings("agent"), agent_id=agent_id) as other:
            other.confirm("deny", session_id="s", approval_id=json.loads(verdict)["approval_id"])
        assert neighbour.approval(held.approval_id).status == "denied"


def test_an_agent_has_no_rights_under_another_prefix(site):
    foreign = site.settings("agent").model_copy(update={"topic_prefix": "other."})
    with Client(kafka=foreign) as agent, pytest.raises(WardstreamError, match="denies this user"):
        agent.gate(**OWNER, action_type="read")


def test_one_user_can_be_given_the_rights_of_all_three_stages():
    merged = {("all" if user in STAGES else user, *right) for user, *right in documented_acls()}
    assert documented_acls(WORKER="all") == merged
