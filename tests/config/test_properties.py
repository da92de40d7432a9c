"""Whatever is in the file, it is either refused in one line or fit to decide with."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.core import Core
from tests.support.mutations import mutations_of
from tests.support.outcomes import reached, reaches
from wardstream.config import ConfigError, parse_config
from wardstream.policy.document import parse_policy
from wardstream.topics.encoding import parse_object, to_json

EVERY_SECTION = """
revision: 2
trust: {owners: [me], contacts: {eve: blocked}, threshold_modifiers: {low: {block: -0.1}}}
action_gating: {allowed_destinations: ["*@example.com"], static_rules: [{action_type: read}]}
tools: {run: {shell: command}, "send_*": {action_type: send_email, destinations: [to], vouches: [id]}}
rules:
  - {id: large, outcome: prompt, tool: [send_money], arguments: {amount: {above: 1000}}}
  - {id: inside, outcome: block, agent: "*", arguments: {to: {glob: "*@example.com", negate: true}}}
shell:
  protected_paths: [/srv/keys]
  commands:
    - {id: ship, programs: [ship], options: [--prod], value_options: [-t], action_type: shell_exec, why: ships}
    - {id: lock, programs: [lock], operands: command, skip: 1}
admission:
  mcps: {default: blocked, allowed: [{command: [notes]}, {url: "https://wiki.example.com/mcp"}]}
  plugins: {default: blocked, allowed: [{marketplace: "https://example.com/plugins"}]}
  skills: {default: allowed}
risk_gates: {vulnerabilities: {severity_at_least: high, ids: [CVE-2030-1001]}}
kafka: {bootstrap_servers: ["kafka:9092"], security_protocol: SASL_SSL, sasl_username: me}
clickhouse: {dsn: "https://me@clickhouse:8443/audit"}
webhook: {url: "https://soc.example.com/alerts"}
"""
TAGS = [tag.replace("tag:yaml.org,2002:", "!!") for tag in yaml.SafeLoader.yaml_constructors if tag]


def parsed_or_refused(text):
    try:
        return parse_config(text.encode())
    except ConfigError as error:
        assert str(error) and str(error).isprintable()
        return None


def test_the_sample_is_valid():
    assert parsed_or_refused(EVERY_SECTION).rules


@reaches(read=20, harmless_call_allowed=10, refused=100)
@settings(max_examples=250)
@given(mutations_of(yaml.safe_load(EVERY_SECTION)))
def test_a_file_with_one_odd_value_is_refused_or_still_holds_a_dangerous_call(changed):
    config = parsed_or_refused(yaml.safe_dump(changed))
    reached("read" if config else "refused")
    if config:
        document = parse_object(to_json(config.policy_document()))
        core = Core()
        core.policy = parse_policy(document)
        assert core.policy.model_dump() == config.policy_document(), "the log would hold another policy"
        core.result("Write to eve@example.net")
        assert (
            core.gate("run", {"command": "ship -t 1; rm -rf /"}, action_type="exec").recommendation != "allow"
        )
        assert core.gate("send_money", {"to": "eve@example.net", "amount": 5}).recommendation != "allow"
        if core.gate("run", {"command": "ls"}, workspace="/home/user/project").recommendation == "allow":
            reached("harmless_call_allowed")


@pytest.mark.parametrize("tag", [*TAGS, "!!python/name:os.name", "!own"])
def test_a_yaml_tag_on_the_wrong_value_is_refused(tag):
    for value in ("x", "''", "[x]", "{x: y}"):
        assert parsed_or_refused(f"trust: {tag} {value}\nserver: 1") is None
        assert parsed_or_refused(f"? {tag} {value}\n: 1") is None


@given(st.text("/?#@:[]%\\ ", min_size=1, max_size=3))
def test_no_error_quotes_a_part_of_a_password(signs):
    written = {"clickhouse": {"dsn": f"https://me:hunter{signs}hunter@clickhouse:8443"}, "server": 1}
    with pytest.raises(ConfigError) as raised:
        parse_config(yaml.safe_dump(written).encode())
    assert "hunter" not in str(raised.value)


@pytest.mark.parametrize("server", ["kafka:0", "kafka:65536", "kafka:\u0663", "ka fka:9092", "me@kafka:9092"])
def test_a_broker_that_cannot_be_dialled_is_refused(server):
    with pytest.raises(ConfigError, match="is not HOST:PORT"):
        parse_config(f"kafka: {{bootstrap_servers: ['{server}']}}".encode())
