import hashlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.outcomes import reached, reaches
from wardstream.ledger.chain import next_record
from wardstream.ledger.records import Head, MalformedRecord, Record, seal

SALT = bytes(range(32))


def record_after(head, at, **fields):
    return seal(head, at=at, time_us=7, fields=fields, content={"text": "\ud800\0\u00e9\n"}, salt=SALT)


GENESIS = record_after(Head("log", 0), 0, kind="genesis")


def test_the_bytes_and_hashes_are_as_documented():
    content = rb'{"text":"\ud800\u0000\u00e9\n"}'
    header = (
        b'{"v":1,"log_id":"log","chain":0,"seq":0,"at":0,"prev":"'
        + b"0" * 64
        + b'","time_us":7,"kind":"genesis",'
        b'"content_hash":"' + hashlib.sha256(SALT + content).hexdigest().encode() + b'"}'
    )
    assert GENESIS.encode() == header + b"\n" + SALT.hex().encode() + b"\n" + content
    assert GENESIS.hash == hashlib.sha256(b"\0" + header).hexdigest()


def test_a_record_is_valid_only_at_its_offset_and_after_its_predecessor():
    second = record_after(GENESIS.head, 4, kind="a kind from the future", novel=True)
    assert next_record(GENESIS.head, 4, second.encode()) == second
    assert next_record(GENESIS.head, 5, second.encode()) is None
    assert next_record(GENESIS.head._replace(hash="f" * 64), 4, second.encode()) is None
    assert next_record(None, 4, second.encode()) is None


def test_bytes_cannot_move_from_the_salt_to_the_content():
    honest = seal(Head("log", 0), at=0, time_us=0, fields={}, content={}, salt=b" " * 32)
    with pytest.raises(MalformedRecord, match="salt"):
        Record.from_parts(honest.header_bytes, b" " * 31, b" {}").content()


@reaches(malformed=100, another_hash=15)
@settings(max_examples=400)
@given(st.data())
def test_no_changed_byte_goes_unnoticed(data):
    stored = bytearray(GENESIS.encode())
    stored[data.draw(st.integers(0, len(stored) - 1))] ^= data.draw(st.integers(1, 255))
    try:
        record = Record.decode(bytes(stored))
        record.content()
    except MalformedRecord:
        reached("malformed")
        return
    reached("the_same" if record == GENESIS else "another_hash")
    assert record.hash != GENESIS.hash or record == GENESIS  # Hex in another case is the same salt.
