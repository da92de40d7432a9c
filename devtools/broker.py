"""A throwaway Apache Kafka broker in KRaft mode, on free loopback ports.

It runs in Docker where there is an engine, and otherwise on Java, with jars that Maven fetches once.
`python -m devtools.broker COMMAND...` runs a command beside one, with `{}` standing for its address.
"""

import asyncio
import base64
import hashlib
import logging
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaError
from filelock import FileLock

if TYPE_CHECKING:
    from testcontainers.core.container import DockerContainer

IMAGE = "apache/kafka:4.1.1"
POM = Path(__file__).with_name("pom.xml")
CACHE = POM.parent.parent / ".cache"
START_SECONDS = 120
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


class NoBroker(Exception):
    """This machine can run no broker."""


@dataclass(frozen=True)
class Listener:
    """A second listener, named SECURE, with the properties that it needs."""

    protocol: str
    properties: Mapping[str, str]


@dataclass(frozen=True)
class Broker:
    address: str
    secure_address: str | None


@contextmanager
def running_broker(secure: Listener | None = None) -> Iterator[Broker]:
    in_docker = _docker_runs()
    if not in_docker and not (shutil.which("java") and shutil.which("mvn")):
        raise NoBroker("Kafka needs either a Docker engine, or Java 17 and Maven")
    ports = dict(
        zip(["CONTROLLER", "PLAINTEXT", *(["SECURE"] if secure else [])], free_ports(3), strict=False)
    )
    properties = _properties(ports, "0.0.0.0" if in_docker else "127.0.0.1", secure)
    broker = Broker(f"127.0.0.1:{ports['PLAINTEXT']}", f"127.0.0.1:{ports['SECURE']}" if secure else None)
    with _in_docker(properties, ports) if in_docker else _on_java(properties) as check_alive:
        _wait_until_usable(broker.address, check_alive)
        yield broker


def _docker_runs() -> bool:
    with suppress(OSError, subprocess.TimeoutExpired):
        return (
            subprocess.run(["docker", "info"], capture_output=True, timeout=20, check=False).returncode == 0
        )
    return False


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def _properties(ports: Mapping[str, int], host: str, secure: Listener | None) -> dict[str, str]:
    protocols = {"CONTROLLER": "PLAINTEXT", "PLAINTEXT": "PLAINTEXT", "SECURE": secure and secure.protocol}
    return {
        "process.roles": "broker,controller",
        "node.id": "1",
        "controller.quorum.voters": f"1@127.0.0.1:{ports['CONTROLLER']}",
        "controller.listener.names": "CONTROLLER",
        "listeners": ",".join(f"{name}://{host}:{port}" for name, port in ports.items()),
        "advertised.listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
        "listener.security.protocol.map": ",".join(f"{name}:{protocols[name]}" for name in ports),
        "auto.create.topics.enable": "false",
        "offsets.topic.replication.factor": "1",
        "offsets.topic.num.partitions": "1",
        "transaction.state.log.replication.factor": "1",
        "transaction.state.log.min.isr": "1",
        "transaction.state.log.num.partitions": "1",
        "group.initial.rebalance.delay.ms": "0",
        "log.cleaner.dedupe.buffer.size": str(8 << 20),
        **(secure.properties if secure else {}),
    }


def new_container(properties: Mapping[str, str], ports: Mapping[str, int]) -> "DockerContainer":
    from testcontainers.core.container import DockerContainer

    container = DockerContainer(IMAGE)
    for name, value in properties.items():
        container.with_env(
            "KAFKA_" + name.replace("_", "__").replace("-", "___").replace(".", "_").upper(), value
        )
    # `with_bind_ports` takes no address, and would open the broker to the network.
    container.ports.update({str(port): ("127.0.0.1", port) for port in ports.values()})
    return container


@contextmanager
def _in_docker(properties: Mapping[str, str], ports: Mapping[str, int]) -> Iterator[Callable[[], None]]:
    container = new_container(properties, ports)

    def check_alive() -> None:
        container.reload()
        if container.status == "exited":
            raise RuntimeError(f"Kafka's container stopped: {b''.join(container.get_logs())[-3000:]!r}")

    with container:
        yield check_alive


class Node:
    """A broker on Java, which can be killed and started again on the same data."""

    def __init__(self, properties: Mapping[str, str], folder: Path, cluster_id: str) -> None:
        self.output = folder / "broker.log"
        self._settings = folder / "server.properties"
        # The quick compiler alone: a short-lived broker would otherwise spend its life compiling.
        options = ["-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        self._java = ["java", *options, "-cp", f"{_jars()}/*"]
        folder.mkdir(parents=True, exist_ok=True)
        self._settings.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        formatting = ["format", f"--cluster-id={cluster_id}", "-c", str(self._settings)]
        _run([*self._java, "kafka.tools.StorageTool", *formatting])
        self.start()

    def start(self) -> None:
        with self.output.open("ab") as log:
            command = [*self._java, "kafka.Kafka", str(self._settings)]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def check_alive(self) -> None:
        if self.process.poll() is not None:
            raise RuntimeError(f"Kafka stopped: {self.output.read_text()[-3000:]}")


@contextmanager
def running_cluster(size: int, folder: Path, data: Path) -> Iterator[dict[str, Node]]:
    """Brokers by address, in order of their ids from 1. Only the topics are kept under `data`."""
    if not (shutil.which("java") and shutil.which("mvn")):
        raise NoBroker("a cluster needs Java 17 and Maven")
    free = iter(free_ports(2 * size))
    ports = {number: {"CONTROLLER": next(free), "PLAINTEXT": next(free)} for number in range(1, size + 1)}
    voters = ",".join(f"{number}@127.0.0.1:{own['CONTROLLER']}" for number, own in ports.items())
    nodes, cluster_id = {}, _cluster_id()
    with ExitStack() as stack:
        for number, own in ports.items():
            properties = _properties(own, "127.0.0.1", None) | {
                "node.id": str(number),
                "controller.quorum.voters": voters,
                "offsets.topic.replication.factor": str(min(size, 3)),
                "log.dirs": str(data / str(number)),
                "metadata.log.dir": str(folder / str(number) / "metadata"),
            }
            node = nodes[f"127.0.0.1:{own['PLAINTEXT']}"] = Node(properties, folder / str(number), cluster_id)
            stack.callback(node.kill)
        for address, node in nodes.items():
            _wait_until_usable(address, node.check_alive)
        yield nodes


@contextmanager
def _on_java(properties: Mapping[str, str]) -> Iterator[Callable[[], None]]:
    with tempfile.TemporaryDirectory(prefix="wardstream-kafka-") as name:
        node = Node({**properties, "log.dirs": str(Path(name, "data"))}, Path(name), _cluster_id())
        try:
            yield node.check_alive
        finally:
            node.kill()


def _cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


def _jars() -> Path:
    folder = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    CACHE.mkdir(exist_ok=True)
    with FileLock(CACHE / "kafka.lock"):  # The tests run in several processes.
        if folder.exists():
            return folder
        fetching = Path(tempfile.mkdtemp(dir=CACHE))
        _run(
            [
                "mvn",
                "-q",
                "-B",
                "-f",
                str(POM),
                _COPY_JARS,
                "-DincludeScope=runtime",
                f"-DoutputDirectory={fetching}",
            ]
        )
        fetching.rename(folder)
    return folder


def _run(command: list[str]) -> None:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"{command[0]} failed: {(result.stdout + result.stderr)[-3000:]}")


def _wait_until_usable(address: str, check_alive: Callable[[], None]) -> None:
    """The port opens before the broker can do anything, so the test is whether it can create a topic."""

    async def create_a_topic() -> bool:
        admin = AIOKafkaAdminClient(bootstrap_servers=address, request_timeout_ms=5000)
        try:
            await admin.start()
            response = await admin.create_topics([NewTopic(f"probe-{uuid.uuid4().hex}", 1, 1)])
            return bool(response.topic_errors[0][1] == 0)
        except (KafkaError, OSError):
            return False
        finally:
            await admin.close()

    deadline = time.monotonic() + START_SECONDS
    # In a thread of its own, because Playwright may be running an event loop in this one.
    with ThreadPoolExecutor(1) as apart:
        while not apart.submit(asyncio.run, create_a_topic()).result():
            check_alive()
            if time.monotonic() > deadline:
                raise RuntimeError(f"Kafka did not start in {START_SECONDS} s")
            time.sleep(0.5)


def main(command: list[str]) -> int | str:
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    print("Starting a Kafka broker.", file=sys.stderr)
    try:
        with running_broker() as broker:
            return subprocess.call([word.replace("{}", broker.address) for word in command])
    except NoBroker as error:
        return str(error)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
