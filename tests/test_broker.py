"""What can be checked of the Docker path with no engine."""

from docker.utils import convert_port_bindings
from testcontainers.core import container

from devtools import broker


def test_the_brokers_ports_are_published_on_loopback_alone(monkeypatch):
    monkeypatch.setattr(container, "DockerClient", lambda **_: None)
    made = broker.new_container({"node.id": "1"}, {"CONTROLLER": 40001, "PLAINTEXT": 40002})
    assert made.env == {"KAFKA_NODE_ID": "1"}
    assert convert_port_bindings(made.ports) == {
        f"{port}/tcp": [{"HostIp": "127.0.0.1", "HostPort": str(port)}] for port in (40001, 40002)
    }
