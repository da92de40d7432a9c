from contextlib import suppress
from itertools import product

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.outcomes import reached, reaches
from wardstream.ledger.checkpoints import Checkpoint
from wardstream.ledger.keys import Keyring, with_successors
from wardstream.ledger.notes import BadNote, SigningKey, VerifierKey, parse_note, parse_notes
from wardstream.ledger.receipts import BadReceipt, parse_receipts

FIRST, SECOND, THIRD = (SigningKey(bytes([number]) * 32) for number in range(3))
CHECKPOINT = Checkpoint("log", 3, 12, bytes(range(32)))
NOTE = FIRST.sign(CHECKPOINT.text)


def edits_of(text):
    pieces = st.text('\n +/=0A\u2014\ud800{}[]":,', max_size=3)
    places = st.integers(0, len(text))
    return st.builds(
        lambda at, cut, new: text[:at] + new + text[at + cut :], places, st.integers(0, 3), pieces
    )


def test_signatures_of_unknown_keys_are_passed_over():
    witnesses = "".join(
        SigningKey(bytes([n]) * 32).sign(CHECKPOINT.text).splitlines(True)[-1] for n in range(9, 25)
    )
    note = parse_note(f"{CHECKPOINT.text}\n{witnesses}{NOTE.splitlines(True)[-1]}")
    assert note.signer([SECOND.verifier, FIRST.verifier]) == FIRST.verifier
    with pytest.raises(BadNote, match="not by the key given"):
        note.signer([SECOND.verifier])


@pytest.mark.parametrize("between", ["", "\n", "\n\n"])
def test_notes_can_follow_one_another(between):
    assert [Checkpoint.in_note(note) for note in parse_notes(NOTE + between + NOTE + between)] == [
        CHECKPOINT
    ] * 2


def signed_checkpoint(text):
    note = parse_note(text)
    checkpoint = Checkpoint.in_note(note)
    note.signer([FIRST.verifier])
    return checkpoint


@pytest.mark.parametrize(
    ("text", "read", "meaning"),
    [(NOTE, signed_checkpoint, CHECKPOINT), (str(FIRST.verifier), VerifierKey.parse, FIRST.verifier)],
    ids=["checkpoint", "key"],
)
def test_no_changed_character_gives_another_signed_checkpoint_or_key(text, read, meaning):
    assert read(text) == meaning
    readings = []
    for at, new in product(range(len(text)), ["", "0", "A", "b", " ", "\n"]):
        with suppress(BadNote):
            readings.append(read(text[:at] + new + text[at + 1 :]))
    assert set(readings) == {meaning}


@reaches(read=8, refused=150)
@settings(max_examples=300)
@given(edits_of(NOTE))
def test_no_edit_gives_another_signed_checkpoint(text):
    try:
        checkpoint = signed_checkpoint(text)
    except BadNote:
        assert text != NOTE
        reached("refused")
    else:
        assert checkpoint == CHECKPOINT
        reached("read")


@reaches(read=8, refused=150)
@settings(max_examples=300)
@given(edits_of(str(FIRST.verifier)))
def test_a_mistyped_key_is_never_another_key(text):
    try:
        key = VerifierKey.parse(text)
    except BadNote:
        assert text != str(FIRST.verifier)
        reached("refused")
    else:
        assert key == FIRST.verifier
        reached("read")


@reaches(read=10, refused=150)
@settings(max_examples=300)
@given(edits_of('[{"record": {"log_id": "a", "chain": 0, "seq": 1, "hash": "00"}}]'))
def test_a_receipt_file_is_read_or_refused(text):
    try:
        (receipt,) = parse_receipts(text)
    except BadReceipt:
        reached("refused")
    else:
        assert receipt.place.model_dump() == receipt.fields["record"]
        reached("read")


def test_trust_passes_to_later_keys_and_never_to_earlier_ones():
    successions = [*map(parse_note, Keyring(FIRST).rotated(SECOND).rotated(THIRD).successions)]
    assert with_successors([FIRST.verifier], successions) == [FIRST.verifier, SECOND.verifier, THIRD.verifier]
    assert with_successors([SECOND.verifier], successions) == [SECOND.verifier, THIRD.verifier]


def test_a_key_cannot_name_itself_the_successor():
    claimed = SECOND.sign(parse_note(Keyring(FIRST).rotated(SECOND).successions[0]).text)
    with pytest.raises(BadNote):
        with_successors([FIRST.verifier], [parse_note(claimed)])


def key_named(name):
    return VerifierKey(name, FIRST.verifier.public)


@pytest.mark.parametrize(
    "name", ["", "a b", "a+b", "a\u00a0b", "a\u2003b", "a\x85b", "a\0b", "a\x1bb", "a\ud800b"]
)
def test_a_name_that_c2sp_forbids_is_refused_in_a_key_and_in_a_signature(name):
    with pytest.raises(BadNote):
        VerifierKey.parse(str(key_named(name)))
    with pytest.raises(BadNote):
        parse_note(f"{NOTE}\u2014 {name} AAAAAAAA\n")


@pytest.mark.parametrize("name", ["wardstream", "example.com/log42", "t\u00e9moin.example", "a\u200bb"])
def test_any_other_name_is_read(name):
    assert VerifierKey.parse(str(key_named(name))).name == name
    assert parse_note(f"{NOTE}\u2014 {name} AAAAAAAA\n").signer([FIRST.verifier]) == FIRST.verifier


def test_a_text_that_is_not_unicode_does_not_pass_for_another():
    with pytest.raises(BadNote):
        parse_note(FIRST.sign("what?\n").replace("?", "\ud800")).signer([FIRST.verifier])


def test_a_checkpoint_is_also_signed_under_the_name_of_its_origin():
    note = parse_note(CHECKPOINT.signed_by(FIRST))
    assert [name for name, _ in note.signatures] == ["wardstream", note.text.splitlines()[0]]
    for key in (FIRST.verifier, key_named("wardstream/log/3")):
        assert note.signer([key]) == key
    with pytest.raises(BadNote, match="not by the key given"):
        note.signer([key_named("wardstream/log/4")])


@pytest.mark.parametrize("spoilt", [0, 1])
def test_each_signature_of_a_trusted_key_must_hold(spoilt):
    note = parse_note(CHECKPOINT.signed_by(FIRST))
    signatures = [
        (name, signature[:-1] + bytes([signature[-1] ^ (place == spoilt)]))
        for place, (name, signature) in enumerate(note.signatures)
    ]
    with pytest.raises(BadNote, match="does not match"):
        note._replace(signatures=tuple(signatures)).signer([FIRST.verifier])


@settings(max_examples=25)
@given(st.binary(min_size=32, max_size=32))
def test_a_key_and_its_signature_are_those_of_openssl(seed):
    other = Ed25519PrivateKey.from_private_bytes(seed)
    key = SigningKey(seed)
    ((_, signature),) = parse_note(key.sign(CHECKPOINT.text)).signatures
    assert key.verifier.public == other.public_key().public_bytes_raw()
    assert signature[4:] == other.sign(CHECKPOINT.text.encode())


@pytest.mark.parametrize("length", [0, 63, 65])
def test_a_signature_of_another_length_is_a_bad_note(length):
    note = parse_note(NOTE)
    ((name, signature),) = note.signatures
    with pytest.raises(BadNote, match="does not match"):
        note._replace(signatures=((name, (signature + b"\0")[: 4 + length]),)).signer([FIRST.verifier])
