"""The policy in force stays until someone publishes another on purpose."""

import json
from contextlib import asynccontextmanager

import pytest

from tests.support.core import ScriptedDetector, document_of
from wardstream.config import load_config
from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.policy.document import Policy
from wardstream.service.adoption import Reader
from wardstream.service.embedded import EmbeddedStages
from wardstream.streams.publishing import publish_policy
from wardstream.topics.footprint import NOWHERE

WIRE = json.dumps({"session_id": "s", "tool": "wire", "arguments": {"amount": 1}})
SERVER = "server: {port: 1}\n"


def rules(name):
    return f"rules: [{{id: {name}, outcome: block, tool: wire}}]\n"


@pytest.fixture
def home(tmp_path):
    made = Home(tmp_path / "home")
    made.create()
    return made


@asynccontextmanager
async def started(home, named=None, *, is_service=True, reader=None):
    config = load_config(named, home)
    async with EmbeddedStages.open(
        home, config, ScriptedDetector(), NOWHERE, snapshot_every=100, is_service=False
    ) as stages:
        await stages.policy_file(reader or (Reader.SERVICE if is_service else Reader.AGENT)).adopt_if_changed(
            config
        )
        yield stages.pipeline


async def rules_after_start(home, named=None, **how):
    async with started(home, named, **how) as pipeline:
        return [rule.id for rule in (await pipeline.partition(0)).revision.policy.rules]


async def publish(home, named=None):
    async with started(home, named) as pipeline:
        document = document_of(rules=[{"id": "published", "outcome": "block"}])
        await publish_policy(pipeline, document, None, None)


async def test_a_policy_from_before_balanced_stays_strict_until_its_file_chooses(home, monkeypatch):
    async def in_force():
        async with started(home) as pipeline:
            revision = (await pipeline.partition(0)).revision
            return revision.number, revision.policy.action_gating.provenance

    def as_released(self, **options):
        return dump(self, **{"exclude": {"action_gating": {"provenance"}}} | options)

    home.config.write_text(rules("old"))
    dump = Policy.model_dump
    with monkeypatch.context() as patch:
        patch.setattr(Policy, "model_dump", as_released)
        await in_force()
    assert await in_force() == (1, "strict")
    home.config.write_text(rules("old") + "# A remark\n")
    assert await in_force() == (1, "strict")
    home.config.write_text(rules("old") + "action_gating: {provenance: balanced}\n")
    assert await in_force() == (2, "balanced")


@pytest.mark.parametrize("is_service", [True, False])
@pytest.mark.parametrize(
    "text",
    [None, "", "\n", "# rules: []\n", "---\n", "{}", "\ufeff", "clawstrike:\n", "webhook: {url: null}"],
)
async def test_a_file_that_sets_no_policy_publishes_none(home, text, is_service):
    home.config.write_text(SERVER + rules("written"))
    assert await rules_after_start(home) == ["written"]
    home.config.unlink() if text is None else home.config.write_text(text)
    assert await rules_after_start(home, is_service=is_service) == ["written"]


async def test_edits_are_published_and_so_is_deleting_the_last_rule(home):
    for text, expected in [(rules("one"), ["one"]), (rules("two"), ["two"]), ("", [])]:
        home.config.write_text(SERVER + text)
        assert await rules_after_start(home) == expected


@pytest.mark.parametrize(
    "rewritten",
    ["# why\n" + rules("written"), SERVER + rules("written"), rules("written") + "enforcement: enforce"],
)
async def test_an_edit_that_leaves_the_policy_as_it_was_does_not_undo_a_publication(home, rewritten):
    home.config.write_text(rules("written"))
    await publish(home)
    home.config.write_text(rewritten)
    assert await rules_after_start(home) == ["published"]


async def test_a_file_that_was_lost_and_is_put_back_does_not_undo_a_publication(home):
    home.config.write_text(rules("written"))
    await publish(home)
    home.config.unlink()
    await rules_after_start(home)
    home.config.write_text(rules("written"))
    assert await rules_after_start(home) == ["published"]


@pytest.mark.parametrize("is_service", [True, False])
@pytest.mark.parametrize("in_home", [None, "trust: {}", rules("stale")])
async def test_forgetting_the_services_file_changes_nothing(home, tmp_path, in_home, is_service):
    (named := tmp_path / "service.yaml").write_text(rules("service"))
    if in_home:
        home.config.write_text(in_home)
    await publish(home, named)
    assert await rules_after_start(home, is_service=is_service) == ["published"]
    assert await rules_after_start(home, named) == ["published"]


async def test_only_a_service_moves_to_another_file(home, tmp_path):
    (named := tmp_path / "service.yaml").write_text(rules("service"))
    (other := tmp_path / "other.yaml").write_text(rules("other"))
    await rules_after_start(home, named)
    with pytest.raises(WardstreamError, match=r"follows .*service\.yaml"):
        await rules_after_start(home, other, is_service=False)
    home.config.write_text(rules("home"))
    assert await rules_after_start(home, is_service=False) == ["service"]
    assert await rules_after_start(home) == ["home"]
    assert await rules_after_start(home, other) == ["other"]


async def test_commands_alone_follow_the_file_that_they_name(home, tmp_path):
    for name in ("one", "two"):
        (named := tmp_path / f"{name}.yaml").write_text(rules(name))
        assert await rules_after_start(home, named, is_service=False) == [name]
        assert await rules_after_start(home, is_service=False) == [name]


def test_a_release_with_a_new_key_keeps_a_published_policy_and_knows_it_again(fresh, altered, tmp_path):
    fresh.configure(fresh.config | {"trust": {"owners": ["me"]}})
    (file := tmp_path / "policy.yaml").write_text("revision: 5\n" + rules("published"))
    fresh.succeed("policy", "publish", str(file))
    fresh.environment["TEST_LATER_RELEASE"] = "1"
    verdict = json.loads(fresh.run("gate", "--json", WIRE).stdout)
    assert (verdict["recommendation"], verdict["policy_revision"]) == ("block", 5)
    assert fresh.succeed("policy", "publish", str(file)) == "Policy revision 5 is in force.\n"


async def test_a_command_that_names_another_file_does_not_undo_a_publication(home, tmp_path):
    (other := tmp_path / "other.yaml").write_text(rules("other"))
    await publish(home)
    assert await rules_after_start(home, other, reader=Reader.OPERATOR) == ["published"]
    with pytest.raises(WardstreamError, match="policy publish"):
        await rules_after_start(home, other, is_service=False)
    other.write_text("rules: [{id: published, outcome: block}]")
    assert await rules_after_start(home, other, is_service=False) == ["published"]


def test_init_does_not_replace_the_policy_of_a_lost_file(fresh):
    fresh.home.config.write_text(rules("written"))
    fresh.run("gate", "--json", WIRE)
    fresh.home.config.unlink()
    assert "has a policy in force" in fresh.fail("init")


async def test_a_dead_rule_is_not_put_in_force_and_one_in_force_stays(home, caplog):
    home.config.write_text(rules("dead").replace("wire", "'pay|wire'"))
    with pytest.raises(WardstreamError, match=r"wardstream\.yaml: rules\[0\]\.tool: this is one name"):
        await rules_after_start(home)
    with pytest.MonkeyPatch.context() as earlier_release:
        earlier_release.setattr("wardstream.service.policy_file.vet", lambda *_: None)
        await rules_after_start(home)
    assert not caplog.messages
    assert await rules_after_start(home) == ["dead"]
    assert ["this is one name" in message for message in caplog.messages] == [True]
