"""What was stored in format version 1 opens whole, and its proofs verify. Its key and tokens guard nothing else."""

import json
import tarfile

import pytest

from tests.support.deployments import ROOT

STORED = ROOT / "tests" / "fixtures" / "format-1"
KEY = ("--key", str(STORED / "key.txt"))
KEPT = ("--since-checkpoint", str(STORED / "kept-checkpoints.txt"))
RECEIPTS = ("--receipt", str(STORED / "receipts.jsonl"))


@pytest.fixture
def restored(fresh, tmp_path):
    with tarfile.open(STORED / "home.tar.gz") as backup:
        backup.extractall(tmp_path, filter="tar")
    fresh.home.config.unlink()
    (tmp_path / "wardstream").replace(fresh.home.path)
    return fresh


def test_the_exports_verify_under_the_first_key(fresh):
    whole = fresh.succeed("verify", str(STORED / "export"), *KEY, *KEPT, *RECEIPTS)
    assert "1 with content erased on record" in whole
    assert "It is the whole trail" in whole
    assert "holds the 10 verdicts, unchanged" in whole
    assert "Verified 2 records" in fresh.succeed("verify", str(STORED / "filtered-export"), *KEY)


def test_the_home_keeps_its_records_and_its_state_and_goes_on(restored):
    restored.serve()
    rows = map(json.loads, (STORED / "export" / "records.jsonl").read_text().splitlines())
    stored = {row["hash"] for row in rows if '"kind":"checkpoint"' not in row["header"]}
    assert stored < {row["hash"] for row in restored.records()}

    with restored.client() as client:

        def mail(receiver):
            return client.gate(session_id="plain", tool="send_email", arguments={"to": receiver})

        def is_new(sender):
            fields = {"session_id": "new", "channel_type": "trusted_group", "source_id": sender}
            return client.classify("Hello again", **fields).is_first_contact

        assert client.gate(session_id="marked", action_type="read").elevated_scrutiny
        assert mail("ann@example.com").recommendation == "allow"
        assert mail("eve@example.net").recommendation == "prompt_user"
        second_read = client.gate(session_id="plain", tool="Read", arguments={"file_path": "a"})
        assert [finding.code for finding in second_read.findings] == ["rate_limit"]
        assert [is_new("bob@example.com"), is_new("leaver@example.org")] == [False, True]
    assert "carol@example.com" in restored.http("GET", "/v1/allowlist").text
    assert "holds the 10 verdicts, unchanged" in restored.succeed("verify", *KEY, *KEPT, *RECEIPTS)
