"""Clients that go straight to Kafka."""

import json

import pytest

from tests.support.deployments import KAFKA_PASSWORD, Deployment, eventually, kafka_section
from wardstream import Client, NoVerdict, WardstreamError


def test_with_no_worker_there_is_no_verdict_and_no_health(fresh_on_kafka):
    with fresh_on_kafka.direct_client(timeout=1) as client, pytest.raises(NoVerdict):
        client.gate(session_id="s", action_type="read")
    fresh_on_kafka.start("serve", "--port", "0")
    eventually(fresh_on_kafka.home.service_url.exists)
    assert fresh_on_kafka.http("GET", "/v1/health").status_code == 503


def test_sasl_over_tls_from_end_to_end_with_no_gateway(tmp_path, broker, authority):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    section = kafka_section(broker, security_protocol="SASL_SSL", sasl_username="wardstream")
    section |= {"bootstrap_servers": broker.secure_address, "ssl_cafile": str(tmp_path / "ca.pem")}
    with Deployment(tmp_path / "home", kafka=section) as deployment:
        deployment.environment["WARDSTREAM_KAFKA_PASSWORD"] = "wrong"
        assert "credentials" in deployment.fail("topics", "create")
        deployment.environment["WARDSTREAM_KAFKA_PASSWORD"] = KAFKA_PASSWORD
        deployment.succeed("topics", "create")
        deployment.start("worker")
        (tmp_path / "policy.yaml").write_text("trust: {contacts: {x: blocked}}")
        assert "revision 2" in deployment.succeed("policy", "publish", str(tmp_path / "policy.yaml"))
        body = json.dumps({"text": "hi", "session_id": "s", "channel_type": "webhook", "source_id": "x"})
        assert json.loads(deployment.succeed("classify", "--json", body))["reason"] == "contact_blocked"
        assert json.loads(deployment.succeed("health"))["policy_revision"] == 2
    distrustful = deployment.kafka.model_copy(update={"ssl_cafile": None, "sasl_password": KAFKA_PASSWORD})
    with Client(kafka=distrustful) as client, pytest.raises(WardstreamError, match="certificates"):
        client.health()
