import asyncio
import hashlib
import json
import shutil
from types import SimpleNamespace

import pytest

from tests.support.stacks import Stack
from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.ledger import exports
from wardstream.ledger.notes import SigningKey, parse_notes
from wardstream.ledger.offline import ExportCheck
from wardstream.ledger.receipts import parse_receipts
from wardstream.sinks.clickhouse import Archive
from wardstream.sinks.settings import ClickHouseSettings
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.notary import KeyFile

both = pytest.mark.parametrize("kind", ["whole", "filtered"])


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """An early export, then a rotation and an erasure, then a whole export and filtered ones."""
    folder = tmp_path_factory.mktemp("made")

    async def make(archive):
        async with SqliteLog(folder / "log") as log, Stack.open(log, archive, folder) as stack:
            erased = await stack.classify(channel_type="webhook", source_id="leaver", session_id="s0")
            await stack.export(folder / "early")
            first_key = stack.key
            verdicts = [
                await stack.gate(session_id=f"s{n % 3}", action_description="\ud800 \0") for n in range(11)
            ]
            await stack.gate(session_id="lone \ud800")
            signer = KeyFile(stack.home).rotate().key
            await stack.erase("leaver")
            await stack.export(folder / "whole")
            await stack.export(folder / "filtered", session="s0")
            await stack.export(folder / "proved", [(0, 5)], session="s0")
            await stack.export(folder / "empty", session="nobody")
        kept = parse_notes((folder / "early" / exports.CHECKPOINTS).read_text())
        return SimpleNamespace(**locals())

    with Archive(ClickHouseSettings(), Home(folder)) as archive:
        result = asyncio.run(make(archive))
    result.folder = folder
    return result


@pytest.fixture
def export(made, kind, tmp_path):
    return shutil.copytree(made.folder / kind, tmp_path / "export")


def failure(folder, key, **options):
    with pytest.raises(WardstreamError) as raised:
        ExportCheck.run(folder, [key], **options)
    return str(raised.value)


def edit(path, change):
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    change(rows)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def sign_again(folder, key, **changes):
    """As an operator who holds the key could."""
    manifest = json.loads((folder / exports.MANIFEST).read_text()) | changes
    manifest["sha256"] = {
        name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in manifest["sha256"]
    }
    (folder / exports.MANIFEST).write_text(json.dumps(manifest))
    digest = hashlib.sha256(json.dumps(manifest).encode()).hexdigest()
    (folder / exports.SIGNATURE).write_text(key.sign(exports.manifest_statement(digest)))


def rehashed(row):
    header = row["header"].replace('"allow"', '"block"').replace('"prompt_user"', '"allow"')
    return row | {"header": header, "hash": hashlib.sha256(b"\0" + header.encode()).hexdigest()}


@pytest.mark.parametrize(("kind", "records"), [("whole", 21), ("filtered", 6), ("empty", 0)])
def test_an_export_verifies_with_the_key_or_its_predecessor(made, export, records):
    for key in (made.first_key, made.signer.verifier):
        assert ExportCheck.run(export, [key]).manifest.records == records
    assert "not by the key given" in failure(export, SigningKey(bytes(32)).verifier)


def test_an_export_from_before_a_rotation_needs_the_key_of_its_time(made):
    assert (
        ExportCheck.run(made.folder / "early", [made.signer.verifier, made.first_key]).signer
        == made.first_key
    )
    assert "not by the key given" in failure(made.folder / "early", made.signer.verifier)


CHANGES = {
    **{
        name: lambda rows, name=name: rows[3].update(
            {name: rows[3][name] + (1 if name in ("chain", "seq") else "00")}
        )
        for name in exports.Row.__struct_fields__
    },
    "new field": lambda rows: rows[3].update(decision="allow"),
    "re-hashed": lambda rows: rows[3].update(rehashed(rows[3] | {"header": rows[3]["header"] + " "})),
    "removed": lambda rows: rows.pop(3),
    "repeated": lambda rows: rows.insert(3, rows[2]),
    "swapped": lambda rows: rows.insert(3, rows.pop(4)),
    "cut": lambda rows: rows.__delitem__(slice(3, None)),
}


@both
@pytest.mark.parametrize("change", CHANGES)
def test_any_change_to_a_row_is_named_by_its_line(made, export, change):
    edit(export / exports.RECORDS, CHANGES[change])
    assert failure(export, made.first_key).startswith("records.jsonl, line 4:")


@both
def test_an_added_row_and_blanked_content_are_named(made, export):
    edit(export / exports.RECORDS, lambda rows: rows.append(rows[-1]))
    assert "a row was added" in failure(export, made.first_key)
    edit(export / exports.RECORDS, lambda rows: rows[3].update(salt="", content=""))
    assert "no erasure covers it" in failure(export, made.first_key)


@pytest.mark.parametrize("kind", ["proved"])
@pytest.mark.parametrize("name", exports.FILES)
def test_a_changed_or_missing_file_is_named(made, export, name):
    data = (export / name).read_bytes()
    for changed in (
        data[:40] + bytes([data[40] ^ 1]) + data[41:],
        data.replace(b"\n", b"\r\n"),
        b"",
        b"\xff" * 9,
    ):
        (export / name).write_bytes(changed)
        assert name in failure(export, made.signer.verifier)
    (export / name).unlink()
    assert failure(export, made.first_key) == f"{name} is missing"


@pytest.mark.parametrize("kind", ["filtered"])
def test_not_even_the_keys_holder_can_change_a_record_or_call_a_part_the_whole(made, export):
    sign_again(export, made.signer, filter={})
    assert "claims to be whole" in failure(export, made.first_key)
    edit(export / exports.RECORDS, lambda rows: rows[2].update(rehashed(rows[2])))
    forged = json.loads((export / exports.RECORDS).read_text().splitlines()[2])["hash"]
    edit(export / exports.PROOFS, lambda places: places[2].update(hash=forged))
    sign_again(export, made.signer, filter={"session": "s0"})
    assert "do not lead to the root" in failure(export, made.first_key)


@pytest.mark.parametrize("kind", ["whole", "proved"])
def test_it_extends_a_kept_checkpoint_and_no_other(made, export):
    ExportCheck.run(export, [made.signer.verifier], kept=made.kept)
    origin, size, _ = made.kept[0].text.splitlines()
    fork = parse_notes(made.signer.sign(f"{origin}\n{size}\n{'A' * 43}=\n"))
    assert "kept" in failure(export, made.first_key, kept=fork)
    longer = parse_notes(made.signer.sign(f"{origin}\n999\n{'A' * 43}=\n"))
    assert "but 999 in the kept checkpoint" in failure(export, made.first_key, kept=longer)


def test_a_filtered_export_with_no_proof_for_the_kept_checkpoint_says_so(made):
    assert "--since-checkpoint" in failure(made.folder / "filtered", made.first_key, kept=made.kept)


def test_a_receipt_must_be_the_recorded_verdict(made):
    def receipts(*verdicts):
        return {"receipts": parse_receipts(json.dumps(verdicts))}

    whole, verdict, key = made.folder / "whole", made.verdicts[1], made.first_key
    ExportCheck.run(whole, [key], **receipts(*made.verdicts, made.erased))
    for doctored, cause in [
        (verdict | {"recommendation": "block"}, "differs from that record in 'recommendation'"),
        (verdict | {"approved": True}, "differs from that record in 'approved'"),
        (made.erased | {"decision": "block"}, "differs from that record in 'decision'"),
        (verdict | {"record": verdict["record"] | {"seq": 3}}, "another hash"),
        (verdict | {"record": verdict["record"] | {"seq": 99}}, "only 21 records"),
        (verdict | {"record": verdict["record"] | {"log_id": "x"}}, "which is not here"),
    ]:
        assert cause in failure(whole, key, **receipts(doctored))
    assert "filter" in failure(made.folder / "filtered", key, **receipts(verdict))
