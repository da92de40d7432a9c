import gc
import os
import sys
import uuid
from contextlib import nullcontext
from pathlib import Path

import pytest
import trustme
from hypothesis import settings

from devtools.broker import Listener, NoBroker, running_broker
from devtools.s3 import NO_AMBIENT_AWS
from tests.support.deployments import KAFKA_PASSWORD, Deployment, kafka_section
from tests.support.forking import forking_commands
from wardstream.service import sandbox

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# So that no worker begins a long file when the others are nearly done.
SLOW_FIRST = tuple(
    f"tests/{name}"
    for name in [
        "packaging",
        "trail",
        "chaos",
        "end_to_end",
        "hosts",
        "streams",
        "gateway",
        "test_",
        "service",
        "cli",
        "classifier",
    ]
)


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="The folder with agentdojo/, commands/ and injection/.")
    parser.addoption("--cold", action="store_true", help="Start every command anew, with no fork server.")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported stays to the end, so the collector need never look at it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    def place(item):
        return next(
            (at for at, start in enumerate(SLOW_FIRST) if item.nodeid.startswith(start)), len(SLOW_FIRST)
        )

    items.sort(key=place)


@pytest.fixture(scope="session", autouse=True)
def warm_commands(request):
    is_warm = sys.platform == "linux" and not request.config.getoption("--cold")
    with forking_commands() if is_warm else nullcontext():
        yield


@pytest.fixture(scope="session")
def shared_data(request):
    folder = request.config.getoption("--data")
    if folder is None or not folder.is_dir():
        pytest.skip("needs the evaluation data: pass --data=FOLDER, or DATA=FOLDER to make")
    return folder


@pytest.fixture(autouse=True)
def no_real_home(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("WARDSTREAM_", "AWS_"))]:
        monkeypatch.delenv(name)
    for name, value in NO_AMBIENT_AWS.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("WARDSTREAM_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def authority():
    return trustme.CA(key_type=trustme.KeyType.RSA)


@pytest.fixture(scope="session")
def broker(authority):
    """Apache Kafka, with a plain listener and one for SASL over TLS. ACLs bind only SCRAM users."""
    from cryptography.hazmat.primitives import serialization

    certificate = authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    login = "org.apache.kafka.common.security.plain.PlainLoginModule"
    scram_login = "org.apache.kafka.common.security.scram.ScramLoginModule"
    secure = Listener(
        "SASL_SSL",
        {
            "listener.name.secure.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "listener.name.secure.scram-sha-512.sasl.jaas.config": f"{scram_login} required;",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:wardstream",
            "listener.name.secure.plain.sasl.jaas.config": f'{login} required user_wardstream="{KAFKA_PASSWORD}";',
            "ssl.keystore.type": "PEM",
            "ssl.keystore.key": key.decode().replace("\n", " "),
            "ssl.keystore.certificate.chain": certificate.cert_chain_pems[0]
            .bytes()
            .decode()
            .replace("\n", " "),
        },
    )
    try:
        with running_broker(secure) as running:
            yield running
    except NoBroker as reason:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(reason))


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("embedded")) as deployment:
        deployment.serve()
        yield deployment


@pytest.fixture(scope="session")
def on_kafka(tmp_path_factory, broker):
    with Deployment(tmp_path_factory.mktemp("kafka"), kafka=kafka_section(broker)) as deployment:
        deployment.succeed("topics", "create")
        deployment.start("worker")
        deployment.serve()
        yield deployment


@pytest.fixture(params=["embedded", "on_kafka"])
def deployment(request):
    """Each runtime in turn, shared between tests, with the default policy in force."""
    running = request.getfixturevalue(request.param)
    running.publish({})
    return running


@pytest.fixture
def fresh(tmp_path):
    """An embedded deployment of the test's own, not yet started."""
    with Deployment(tmp_path / "home") as deployment:
        yield deployment


@pytest.fixture
def fresh_on_kafka(tmp_path, broker):
    """Topics of the test's own, with nothing running."""
    with Deployment(
        tmp_path / "home", kafka=kafka_section(broker), storage={"snapshot_every": 10}
    ) as deployment:
        deployment.succeed("topics", "create")
        yield deployment


@pytest.fixture
def agent_id():
    return f"agent-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def altered(monkeypatch):
    """Deployments heed TEST_CLOCK_SHIFT, TEST_NO_TIMEOUTS and TEST_LATER_RELEASE in their environment."""
    monkeypatch.setattr(sandbox, "_COMMAND", (sys.executable, "-m", "tests.support.altered"))


@pytest.fixture
def no_timeouts(fresh, altered):
    """`fresh` never gives up on a silent peer, so a request that waited for one would get no answer."""
    fresh.environment["TEST_NO_TIMEOUTS"] = "1"
