"""SCRAM users and ACLs on a broker. Kafka's own tools would start a JVM for each."""

import argparse
import hashlib
import os
import subprocess

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.protocol.admin import CreateAclsRequest
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import (
    CompactArray,
    CompactBytes,
    CompactString,
    Int8,
    Int16,
    Int32,
    Schema,
    TaggedFields,
)

from tests.support.deployments import ROOT

# Numbers of Kafka's protocol.
RESOURCES = {"topic": 2, "group": 3}
OPERATIONS = {"Read": 3, "Write": 4, "Create": 5, "Delete": 6, "Describe": 8, "DescribeConfigs": 10}
LITERAL = ALLOW = 3
SCRAM_SHA_512, ITERATIONS = 2, 4096

_TEXT = CompactString("utf-8")


class _Results(Response):
    API_KEY, API_VERSION = 51, 0
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("results", CompactArray(("user", _TEXT), ("code", Int16), ("cause", _TEXT), ("tags", TaggedFields))),
        ("tags", TaggedFields),
    )


class _Changes(RequestStruct):
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 51, 0, True, _Results
    SCHEMA = Schema(
        ("deletions", CompactArray(_TEXT)),
        (
            "upsertions",
            CompactArray(
                ("name", _TEXT),
                ("mechanism", Int8),
                ("iterations", Int32),
                ("salt", CompactBytes),
                ("salted_password", CompactBytes),
                ("tags", TaggedFields),
            ),
        ),
        ("tags", TaggedFields),
    )


class _AlterUserScramCredentials(Request[_Changes]):
    """aiokafka lacks this request."""

    API_KEY = 51

    def __init__(self, users, password):
        salt = os.urandom(16)
        salted = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, ITERATIONS)
        self._upsertions = [(user, SCRAM_SHA_512, ITERATIONS, salt, salted, {}) for user in users]

    def build(self, struct):
        return struct([], self._upsertions, {})


def documented_acls(**environment):
    """(user, operation, kind, name) for each right that deploy/kafka-acls.sh asks of Kafka's tool."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--add", action="store_true", required=True)
    parser.add_argument("--allow-principal", required=True)
    parser.add_argument("--operation", required=True)
    for kind in RESOURCES:
        parser.add_argument(f"--{kind}", action="append", default=[])
    environment |= {"PATH": os.environ["PATH"], "KAFKA_ACLS": "echo"}
    calls = subprocess.check_output([ROOT / "deploy/kafka-acls.sh"], env=environment, text=True)
    return {
        (call.allow_principal.removeprefix("User:"), call.operation, kind, name)
        for call in (parser.parse_args(line.split()) for line in calls.splitlines())
        for kind in RESOURCES
        for name in getattr(call, kind)
    }


async def add_users(address, acls, password):
    """The users come last, so a broker that lets one sign in has applied every ACL."""
    admin = AIOKafkaAdminClient(bootstrap_servers=address)
    await admin.start()
    try:
        for user, operation, kind, name in acls:
            entry = RESOURCES[kind], name, LITERAL, f"User:{user}", "*", OPERATIONS[operation], ALLOW
            ((code, cause),) = (await admin._send_request(CreateAclsRequest(*entry))).creation_responses
            assert code == 0, cause
        users = {user for user, *_ in acls}
        results = (await admin._send_request(_AlterUserScramCredentials(users, password))).results
        assert {user for user, code, *_ in results if code == 0} == users, results
    finally:
        await admin.close()
