import asyncio
import hashlib
import json
import shutil
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.mutations import mutations_of
from tests.support.outcomes import reached, reaches
from tests.support.stacks import Stack
from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.ledger import exports
from wardstream.ledger.audit import ChainAudit
from wardstream.ledger.chain import BrokenChain
from wardstream.ledger.notes import SigningKey, parse_notes
from wardstream.ledger.offline import ExportCheck
from wardstream.ledger.receipts import parse_receipts
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.signing.notary import KeyFile

both = pytest.mark.parametrize("kind", ["whole", "filtered"])


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """An early export, then a rotation and an erasure, then a whole export and filtered ones."""
    folder = tmp_path_factory.mktemp("made")

    async def make(archive):
        async with SqliteLog(folder / "log") as log, Stack.open(log, archive, folder) as stack:
            erased = await stack.classify(channel_type="tool_result", source_id="leaver", session_id="s0")
            await stack.export(folder / "early")
            first_key = stack.key
            verdicts = [
                await stack.gate(
                    session_id=f"s{n % 3}", channel_type="owner_dm", action_description="\ud800 \0"
                )
                for n in range(11)
            ]
            await stack.gate(session_id="lone \ud800")
            signer = KeyFile(stack.home).rotate().key
            await stack.erase("leaver")
            await stack.export(folder / "whole")
            await stack.export(folder / "filtered", session="s0")
            await stack.export(folder / "proved", [(None, 0, 5)], session="s0")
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


def lines_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def edit(path, change):
    rows = lines_in(path)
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


@pytest.mark.parametrize(("kind", "records"), [("whole", 20), ("filtered", 6), ("empty", 0)])
def test_an_export_verifies_with_the_key_or_its_predecessor(made, export, records):
    # How many checkpoints there are depends on when the snapshots were ready.
    checkpoints = (export / exports.RECORDS).read_text().count(r"\"kind\":\"checkpoint\"")
    for key in (made.first_key, made.signer.verifier):
        assert ExportCheck.run(export, [key]).manifest.records == records + checkpoints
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
            {name: rows[3].get(name, "") + (1 if name in ("chain", "seq") else "00")}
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
    edit(export / exports.RECORDS, lambda rows: rows.pop())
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
        *(
            (made.erased | {name: value}, f"differs from that record in {name!r}")
            for name, value in {
                "score": 0.5,
                "model": "another",
                "trust_level": "high",
                "reason": "contact_blocked",
                "elevated_scrutiny": True,
                "approval_id": "ap-0-1",
                "allowlist_rule_id": "rule-1",
            }.items()
        ),
        (made.erased | {"score": None}, "differs from that record in 'score'"),
        (verdict | {"record": verdict["record"] | {"seq": 3}}, "another hash"),
        (verdict | {"record": verdict["record"] | {"seq": 99}}, "that chain has only"),
        (verdict | {"record": verdict["record"] | {"log_id": "x"}}, "which is not here"),
    ]:
        assert cause in failure(whole, key, **receipts(doctored))
    assert "filter" in failure(made.folder / "filtered", key, **receipts(verdict))


def signed_again_with(made, name, change):
    """A copy of an export, with one file's JSON changed by someone who holds the key."""
    original, folder = made.folder / "proved", made.folder / "odd"
    shutil.copytree(original, folder, dirs_exist_ok=True)
    if name == exports.MANIFEST:
        text = json.dumps(change(json.loads((original / name).read_text())))
        (folder / name).write_text(text)
        statement = exports.manifest_statement(hashlib.sha256(text.encode()).hexdigest())
        (folder / exports.SIGNATURE).write_text(made.signer.sign(statement))
    else:
        lines = change(lines_in(original / name))
        (folder / name).write_text("".join(json.dumps(line) + "\n" for line in lines))
        sign_again(folder, made.signer)
    return folder


each_file = pytest.mark.parametrize(
    "name", [exports.RECORDS, exports.PROOFS, exports.CONSISTENCY, exports.MANIFEST]
)


@each_file
def test_a_file_that_is_only_written_and_signed_again_passes(made, name):
    folder = signed_again_with(made, name, lambda unchanged: unchanged)
    ExportCheck.run(folder, [made.first_key], kept=made.kept)
    assert lines_in(folder / exports.RECORDS) == lines_in(made.folder / "proved" / exports.RECORDS) != []


@each_file
@reaches(refused=20)
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_an_odd_value_under_a_good_signature_is_refused_or_changes_no_record(made, name, data):
    folder = signed_again_with(made, name, lambda value: data.draw(mutations_of(value)))
    try:
        ExportCheck.run(folder, [made.first_key], kept=made.kept)
    except WardstreamError:
        reached("refused")
    else:
        shown, true = (lines_in(one / exports.RECORDS) for one in (folder, made.folder / "proved"))
        assert [row | {"salt": row["salt"].strip()} for row in shown] == true
        reached("passed")


def fault_with_header(rows, seq, header):
    """What an audit says of a changed header whose hash was changed to match."""
    # JSON has no word for infinity, but this reads as it.
    text = json.dumps(header).replace("Infinity", "1e999")
    changed = rows[seq] | {"header": text, "hash": hashlib.sha256(b"\0" + text.encode()).hexdigest()}
    audit = ChainAudit(json.loads(rows[0]["header"])["log_id"], 0)
    try:
        for row in (*rows[:seq], changed):
            audit.add(
                row["header"].encode(), bytes.fromhex(row["salt"]), row["content"].encode(), row["hash"]
            )
    except BrokenChain as error:
        return error
    return None


@pytest.mark.parametrize("of_kind", ["genesis", "checkpoint", "key_change", "erasure"])
@reaches(named=5)
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_an_odd_header_is_taken_or_named(made, of_kind, data):
    rows = lines_in(made.folder / "whole" / exports.RECORDS)
    *_, header = (one for row in rows if (one := json.loads(row["header"]))["kind"] == of_kind)
    assert fault_with_header(rows, header["seq"], header) is None
    fault = fault_with_header(rows, header["seq"], data.draw(mutations_of(header)))
    assert fault is None or fault.seq == header["seq"]
    reached("named" if fault else "taken")


def test_an_infinite_number_in_a_header_is_named(made):
    rows = lines_in(made.folder / "whole" / exports.RECORDS)
    header = json.loads(rows[0]["header"]) | {"chains": [float("inf")]}
    assert "not a valid 'genesis' record" in str(fault_with_header(rows, 0, header))


@reaches(passed=8, refused=50)
@settings(max_examples=200)
@given(data=st.data())
def test_a_receipt_with_an_odd_value_never_passes(made, data):
    verdict = made.verdicts[1]
    doctored = data.draw(mutations_of(verdict))
    try:
        ExportCheck.run(
            made.folder / "whole", [made.first_key], receipts=parse_receipts(json.dumps(doctored))
        )
    except WardstreamError:
        reached("refused")
    else:
        reached("passed")
        # A field may be left out, and `replayed` is no part of the record.
        assert verdict | doctored | {"replayed": False} == verdict


@pytest.mark.parametrize("kind", ["proved"])
@pytest.mark.parametrize("name", [exports.RECORDS, exports.PROOFS, exports.CONSISTENCY])
def test_endless_nesting_is_named(made, export, name):
    (export / name).write_text('{"more": ' + "[" * 100_000)
    sign_again(export, made.signer)
    assert name in failure(export, made.first_key)
