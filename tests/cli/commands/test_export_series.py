"""Exports that follow one another, in folders and on a real S3 server."""

import json
import os

import pytest
from boto3.s3.transfer import S3Transfer
from botocore.exceptions import EndpointConnectionError
from click.testing import CliRunner

from devtools.s3 import BUCKET, NoS3, running_s3
from tests.support.stored import FIXTURES
from wardstream.cli.commands.export import export
from wardstream.cli.commands.verify import verify
from wardstream.ledger.exports import FILES, MANIFEST, RECORDS
from wardstream.streams.signing.notary import KeyFile


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    try:
        with running_s3(tmp_path_factory.mktemp("s3")) as server:
            yield server
    except NoS3 as reason:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(reason))


class Operator:
    def __init__(self, deployment, agent_id, environment=None):
        self.deployment, self.agent_id = deployment, agent_id
        self.environment = {"WARDSTREAM_HOME": str(deployment.home.path)} | (environment or {})
        self.key = ("--key", str(KeyFile(deployment.home).read().key.verifier))

    def say(self):
        with self.deployment.client(agent_id=self.agent_id) as client:
            return client.classify("Hello", session_id="s", channel_type="owner_dm")

    def run(self, command, *arguments, status=0):
        result = CliRunner().invoke(command, [*map(str, arguments)], env=self.environment)
        assert result.exit_code == status, (result.output, result.exception)
        return result.output + str(result.exception or "")


def rows_in(folder):
    return [json.loads(line) for line in (folder / RECORDS).read_text().splitlines()]


def test_a_series_holds_each_record_once_and_shows_a_gap(deployment, agent_id, tmp_path):
    operator, (first, second, third) = Operator(deployment, agent_id), (tmp_path / name for name in "abc")
    operator.run(export, "--output", first)
    (receipt := tmp_path / "verdict.json").write_text(operator.say().model_dump_json())
    operator.run(export, "--output", second, "--after", first)
    operator.run(export, "--output", third, "--after", second)

    places = sorted((row["chain"], row["seq"]) for one in (first, second, third) for row in rows_in(one))
    chains = [chain for chain, _ in places]
    assert places == [(chain, seq) for chain in sorted({*chains}) for seq in range(chains.count(chain))]
    kept = ("--receipt", receipt, "--since-checkpoint", second / "checkpoints.txt")
    report = operator.run(verify, third, first, second, *operator.key, *kept)
    assert "The 3 exports have no gap" in report
    assert "It is the whole trail" in report
    alone = operator.run(verify, third, *operator.key)
    assert "which was not given" in alone
    assert "whole trail" not in alone
    assert "has a gap" in operator.run(verify, first, third, *operator.key, status=1)
    assert "given twice" in operator.run(verify, first, second, second, *operator.key, status=1)
    assert "in an earlier export" in operator.run(verify, third, *operator.key, *kept[:2], status=1)

    lines = (second / RECORDS).read_text().splitlines(keepends=True)
    (second / RECORDS).write_text("".join(lines[1:]))
    assert f"{second} does not verify" in operator.run(verify, first, second, *operator.key, status=1)
    (third / MANIFEST).unlink()
    assert "not a whole export" in operator.run(
        export, "--output", tmp_path / "d", "--after", third, status=1
    )


def test_a_filtered_series_keeps_its_filter_and_follows_only_its_own_log(embedded, agent_id, tmp_path):
    operator, (first, second, third) = Operator(embedded, agent_id), (tmp_path / name for name in "abc")
    operator.say()
    operator.run(export, "--output", first, "--agent", agent_id)
    verdict = operator.say()
    operator.run(export, "--output", second, "--after", first)
    assert [row["hash"] for row in rows_in(second)] == [verdict.record.hash]
    assert "It is filtered" in operator.run(verify, first, second, *operator.key)
    assert "one filter" in operator.run(
        export, "--output", third, "--after", second, "--agent", "x", status=2
    )
    foreign = FIXTURES / "format-1" / "export"
    assert "which is not here" in operator.run(export, "--output", third, "--after", foreign, status=1)
    assert not third.exists()


def names_under(s3, prefix):
    found = s3.client.list_objects_v2(Bucket=BUCKET, Prefix=f"{prefix}/").get("Contents", ())
    return {one["Key"].removeprefix(f"{prefix}/") for one in found}


def test_a_series_is_written_to_object_storage_and_verified_there(embedded, agent_id, s3):
    operator = Operator(embedded, agent_id, s3.environment)
    first, second = (f"s3://{BUCKET}/{agent_id}/{name}" for name in ("night 1", "night 2/"))
    operator.run(export, "--output", first, "--agent", agent_id)
    operator.say()
    operator.run(export, "--output", second, "--after", first)
    assert names_under(s3, f"{agent_id}/night 2") == set(FILES)
    assert "Verified 1 record " in operator.run(verify, first, second, *operator.key)
    assert "holds manifest.json" in operator.run(export, "--output", first, status=1)
    assert "NoSuchBucket" in operator.run(export, "--output", "s3://no-such-bucket/x", status=1)
    operator.environment["AWS_SECRET_ACCESS_KEY"] = "wrong"
    assert "cannot write" in operator.run(export, "--output", f"{first}-again", status=1)


@pytest.mark.parametrize(
    ("fails_after", "can_delete"), [(RECORDS, True), (MANIFEST, True), ("manifest.sig", False)]
)
def test_an_upload_that_fails_leaves_no_manifest_and_can_be_repeated(
    embedded, agent_id, s3, monkeypatch, fails_after, can_delete
):
    operator, url = Operator(embedded, agent_id, s3.environment), f"s3://{BUCKET}/{agent_id}"
    upload = S3Transfer.upload_file

    def upload_and_fail(transfer, **call):
        upload(transfer, **call)
        if call["key"].endswith(fails_after):
            if not can_delete:
                transfer._manager._client._request_signer._credentials.secret_key = "revoked"
            raise EndpointConnectionError(endpoint_url=url)

    with monkeypatch.context() as patched:
        patched.setattr(S3Transfer, "upload_file", upload_and_fail)
        assert "cannot write" in operator.run(export, "--output", url, "--agent", agent_id, status=1)
    assert names_under(s3, agent_id) == (set() if can_delete else {*FILES} - {MANIFEST})
    assert "is missing" in operator.run(verify, url, *operator.key, status=1)
    operator.run(export, "--output", url, "--agent", agent_id)
    operator.run(verify, url, *operator.key)


@pytest.mark.parametrize("url", ["s3://", "s3://me:hunter2@bucket/x", "s3://bucket/a//b", "s3://bucket/../x"])
def test_a_bad_url_is_refused_and_not_shown(url):
    result = CliRunner().invoke(export, ["--output", url])
    assert result.exit_code == 2
    assert "must be s3://BUCKET/PREFIX" in result.output
    assert "hunter2" not in result.output
