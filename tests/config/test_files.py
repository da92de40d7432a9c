import codecs
import logging
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.outcomes import reached, reaches
from wardstream.config import Config, ConfigError, load_config, parse_config
from wardstream.home import Home
from wardstream.policy.document import parse_policy

SAMPLE = 'trust:\n  contacts:\n    "Zo\u00eb@Example.com": blocked\n  auto_promote_after: 3\n'


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.encode(),
        codecs.BOM_UTF8 + SAMPLE.encode(),
        SAMPLE.replace("\n", "\r\n").encode(),
        SAMPLE.encode("utf-16"),
        f"---\n\n# mine\n{SAMPLE}\n\naudit:\n  # log_raw_input: false\n".encode(),
        ("clawstrike:\n" + "".join(f"  {line}\n" for line in SAMPLE.splitlines())).encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    trust = parse_config(saved).trust
    assert (trust.contacts, trust.auto_promote_after) == ({"zo\u00eb@example.com": "blocked"}, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trsut: {}", "trsut: unknown key; the nearest valid key is 'trust'"),
        ("trsut:", "trsut: unknown key; the nearest valid key is 'trust'"),
        ("Trust: {}", "Trust: unknown key; the nearest valid key is 'trust'"),
        (
            "classifier: {threshold: {blok: 1}}",
            "classifier.threshold.blok: unknown key; the nearest valid key is 'block'",
        ),
        ("tools: {a.b: {actiontype: read}}", "the nearest valid key is 'action_type'"),
        (
            "action_gating: {static_rules: [{action: x}]}",
            "static_rules[0].action: unknown key; the nearest valid key is 'action_type'",
        ),
        (
            "tools: {x: {action_type: shel_exec}}",
            "tools.x.action_type: unknown action type; the nearest is 'shell_exec'",
        ),
        (
            "classifier: {threshold: {block: 92}}",
            "classifier.threshold.block: should be less than or equal to 1",
        ),
        ("classifier: {threshold: {block: .nan}}", "classifier.threshold.block"),
        ("classifier: {threshold: {block: 0.5}}", "flag (0.7) must not be above block (0.5)"),
        ("trust: {owners: [true]}", "must be a string; put it in quotes"),
        ("trust: {contacts: {a: blocked, A: trusted}}", "'a' is given twice"),
        ("trust: {contacts: {a: banned}}", "trust.contacts.a: should be 'trusted' or 'blocked'"),
        ("trust: {channel_defaults: {tool_result: high}}", "tool_result is always untrusted"),
        ("trust: {}\ntrust: {}", "line 2: 'trust' is given twice"),
        ("trust:\n\towners: []", "a tab"),
        ("trust:\n  auto_promote_after:\u00a03\n  owners: []", "a no-break space"),
        ("- a list", "must be a mapping"),
        ("kafka: {bootstrap_servers: localhost}", "'localhost' is not HOST:PORT"),
        ("kafka: {sasl_username: u}", "go together"),
        ("kafka: {ssl_cafile: ca.pem}", "need security_protocol SSL"),
        ("clickhouse: {dsn: 'localhost:9000'}", "clickhouse.dsn: must be"),
    ],
)
def test_a_fault_is_named_with_its_path(text, message):
    with pytest.raises(ConfigError) as raised:
        parse_config(text.encode())
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


def test_another_encoding_is_named():
    with pytest.raises(ConfigError, match="not UTF-8"):
        parse_config(SAMPLE.encode("cp1252"))


def test_clawstrike_keys_with_no_meaning_give_one_warning(caplog):
    text = (
        b"clawstrike: {mode: skill, audit: {db_path: x, retention_days: 90}, classifier: {run_mode: local}}"
    )
    with caplog.at_level(logging.WARNING):
        assert parse_config(text).audit.retention_days == 90
    (warning,) = caplog.messages
    assert warning.endswith("mode, classifier.run_mode, audit.db_path")


def test_channels_are_added_and_a_modifier_level_is_replaced_whole():
    trust = parse_config(
        b"trust: {channel_defaults: {chat: low}, threshold_modifiers: {high: {flag: 0.2}}}"
    ).trust
    assert (trust.channel_defaults["chat"], trust.channel_defaults["owner_dm"]) == ("low", "high")
    assert (trust.threshold_modifiers["high"].block, trust.threshold_modifiers["low"].block) == (0, -0.05)


def test_deployment_keys_stay_out_of_the_policy():
    config = parse_config(
        b"classifier: {model: 'a:b'}\nclickhouse: {dsn: 'http://u:hunter2@db:8123/audit'}\n"
        b"kafka: {security_protocol: SASL_SSL, sasl_username: u, sasl_password: hunter2}"
    )
    assert config.policy_document() == Config().policy_document() == parse_policy({}).model_dump()
    assert "hunter2" not in repr(config)
    assert config.clickhouse.database == "audit"


def test_a_named_file_must_exist_but_the_default_one_need_not(tmp_path, monkeypatch):
    assert load_config(None, Home(tmp_path)) == Config()
    monkeypatch.setenv("WARDSTREAM_CONFIG", str(tmp_path / "gone.yaml"))
    with pytest.raises(ConfigError, match=r"cannot read .*gone\.yaml"):
        load_config(None, Home(tmp_path))


def test_the_compose_configuration_is_valid():
    config = load_config(Path(__file__).parents[2] / "deploy/wardstream.yaml", Home(Path("/nowhere")))
    assert (config.uses_kafka, config.serve_runs_sink) == (True, False)


words = [
    *Config.model_fields,
    "clawstrike",
    "owners",
    "contacts",
    "threshold",
    "static_rules",
    "dsn",
    "1",
    "~",
    "<<",
]


pieces = st.sampled_from([*words, ": ", "{", "}", "[", "]", ", ", "\n", "\n  ", "&a ", "*a", "2026-13-01"])
LINES = ["revision: 2\n", "trust:\n  owners: [me]\n", "action_gating: {static_rules: []}\n", "# A note.\n"]
nearly_valid = st.builds(
    lambda lines, at, more: [*lines[:at], *more, *lines[at:]],
    st.lists(st.sampled_from(LINES), min_size=1, unique=True),
    st.integers(0, len(LINES)),
    st.lists(pieces, max_size=2),
)


@reaches(read=15, refused=80)
@settings(max_examples=300)
@given(st.lists(pieces) | nearly_valid)
def test_any_text_gives_a_configuration_or_a_clear_error(pieces):
    try:
        config = parse_config("".join(pieces).encode())
    except ConfigError as error:
        assert str(error)
        reached("refused")
    else:
        assert parse_policy(config.policy_document()).model_dump() == config.policy_document()
        reached("read")


def test_a_file_and_an_archive_outside_the_home_are_kept_from_agents_too(tmp_path):
    (tmp_path / "ward.yaml").write_text("clickhouse: {dsn: 'chdb:///srv/archive'}")
    home = Home(tmp_path / "home")
    own = load_config(tmp_path / "ward.yaml", home).footprint(home).paths
    assert {str(home.path), str(tmp_path / "ward.yaml"), "/srv/archive"} <= set(own)
