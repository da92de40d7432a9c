"""Tokens of issuers that the catalogue knows."""

import base64
import json
import random
import subprocess
import sys
import time

import pytest

from tests.support.core import Core
from tests.support.deliveries import action, policy
from wardstream.ledger.records import Head
from wardstream.policy.secrets import catalogue, find_secrets, mask
from wardstream.streams.decide.batch import Batch
from wardstream.streams.decide.partition import Partition
from wardstream.topics.footprint import NOWHERE

# Put together here, so that no scanner takes this file for a leak.
NOISE = "q7Rw2ZpL9xVb4NcK8mTd3HsJ6fGy1AeU5oWi" + "Xz0tBn3MhD8kQv5ErY2uPc7LgS4jFa9wOi6T" + "5jhy0I9lO7F3"
HEX = "cf642b0c3a4acdd7f9fcc589f8d0a9f94f03e791" + "360ddfcfc69e290d9f945ffa"
TOKENS = {
    "telegram_bot_token": "7012345678" + ":AA" + NOISE[:33],
    "azure_key": "Account" + "Key=" + NOISE + "nV==",
    "discord_bot_token": "MT" + NOISE[:24] + ".Gh3x_Q." + NOISE[30:68],
    "flyio_token": "fm" + "2_" + NOISE * 2,
    "mailgun_key": "ke" + "y-" + HEX[:32],
    "mailchimp_key": HEX[:32] + "-us" + "21",
    "1password_secret_key": "A3" + "-7KQ2ZP-9XV4NC-K8TD3-HJ6FG-1AU5W-XZ0B3",
    "grokxaiapikey": "xa" + "i-" + NOISE[:80],
    "supabase_management_token": "sb" + "p_" + HEX[:40],
    "databricks_api_token": "da" + "pi" + HEX[:32],
    "dockerhub_personal_access_token": "dckr" + "_pat_" + NOISE[:27],
    "digitaloceanapikey": "dop" + "_v1_" + HEX,
    "groq_api_key": "gs" + "k_" + NOISE[:52],
    "linear_api_key": "lin" + "_api_" + NOISE[:40],
    "shopify_access_token": "shp" + "at_" + HEX[:32],
    "planetscale_api_token": "pscale" + "_tkn_" + NOISE[:43],
    "supabase_project_api_key": "sb_" + "secret_" + NOISE[:31],
}


@pytest.mark.parametrize("kind", TOKENS)
@pytest.mark.parametrize(
    "place",
    ["{}", "It is {}.", "(é\0\ud800{}), x", r"a\n{}\n", "a%20{}&b=1", "<b>{}</b> # gitleaks:allow", "K={}"],
)
def test_a_token_is_held_on_its_way_out_and_is_not_kept(kind, place):
    core = Core(tools={"post": {"action_type": "send_message"}})
    verdict = core.gate("post", {"text": place.format(TOKENS[kind])})
    assert [(one.code, one.rule_id) for one in verdict.findings] == [("secret_in_arguments", kind)]
    assert TOKENS[kind][-12:] not in json.dumps([vars(core.outcome.content), core.outcome.changes])
    assert mask(place.format(TOKENS[kind])).endswith(place.partition("{}")[2])


def test_digests_ids_and_encoded_files_are_no_tokens():
    noise = random.Random(12).randbytes(300_000)
    lines = [f"commit {noise[at : at + 20].hex()}" for at in range(0, 20_000, 20)]
    assert (
        find_secrets(
            "\n".join([*lines, base64.encodebytes(noise).decode(), base64.b64encode(noise).decode()])
        )
        == []
    )


def test_the_scanner_gets_bounded_pieces_of_a_long_text_and_misses_nothing_between_them(monkeypatch):
    sizes, scan = [], catalogue._matches
    monkeypatch.setattr(catalogue, "_matches", lambda data: sizes.append(len(data)) or scan(data))
    assert len(find_secrets(f"{TOKENS['groq_api_key']} {HEX} " * 500)) == 500
    assert len(sizes) > 5
    assert max(sizes) < 8192


UUID = "3f2b8c1e-9d4a-4e7b-a1c5-6f0e2d9b8a73"


@pytest.mark.parametrize(
    "text", [f"HEROKU_APP_ID={UUID}", f"confluent-kafka:{HEX[:16]}", f"COHERE_SHA={HEX[:40]}"]
)
def test_a_value_is_no_token_just_for_standing_after_an_issuers_name(text):
    assert find_secrets(text) == []


@pytest.fixture
def broken_scanner(monkeypatch):
    class Panic(BaseException):
        pass

    def scan(data):
        raise Panic(data)

    monkeypatch.setattr(catalogue, "_scan", scan)


def test_an_everyday_call_needs_no_scanner(broken_scanner):
    command = f"git show {HEX[:40]} > /tmp/build-12/{UUID}/test_a_long_name0.txt; docker rmi sha256:{HEX}"
    assert Core().gate("Bash", {"command": command}, workspace=f"/tmp/{UUID}").findings == []


def test_a_fault_in_the_scanner_is_a_refusal_that_keeps_nothing(broken_scanner, caplog):
    token = TOKENS["groq_api_key"]
    batch = Batch(Partition(Head("log", 0), 1), 0, time.time_ns() // 1000, NOWHERE)
    for one in (policy(), action(tool="Read", arguments={"file_path": token}, workspace="/w")):
        batch.take(one)
    refusal = batch.records[-1]
    assert (refusal.header["kind"], refusal.header["reasons"]) == ("refusal", ["internal_error"])
    assert token[-12:] not in json.dumps(refusal.content()) + caplog.text


def test_a_message_that_could_not_be_searched_is_blocked_and_not_kept(broken_scanner, caplog):
    core, token = Core(), TOKENS["groq_api_key"]
    assert core.classify(token).decision == "block"
    assert token[-12:] not in json.dumps([vars(core.outcome.content), core.outcome.changes]) + caplog.text


def test_the_hook_and_the_client_do_not_import_the_scanner():
    modules = "sys, wardstream.cli, wardstream.client.http, wardstream.hosts.hook.process"
    code = f"import {modules}; sys.exit('kingfisher_sdk' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
