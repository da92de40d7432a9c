from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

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


@given(edits_of(NOTE))
def test_no_edit_gives_another_signed_checkpoint(text):
    with suppress(BadNote):
        note = parse_note(text)
        checkpoint = Checkpoint.in_note(note)
        note.signer([FIRST.verifier])
        assert checkpoint == CHECKPOINT


@given(edits_of(str(FIRST.verifier)))
def test_a_mistyped_key_is_never_another_key(text):
    with suppress(BadNote):
        assert VerifierKey.parse(text) == FIRST.verifier


@given(edits_of('[{"record": {"log_id": "a", "chain": 0, "seq": 1, "hash": "00"}}]'))
def test_a_receipt_file_is_read_or_refused(text):
    with suppress(BadReceipt):
        assert all(isinstance(receipt.place.seq, int) for receipt in parse_receipts(text))


def test_trust_passes_to_later_keys_and_never_to_earlier_ones():
    successions = [*map(parse_note, Keyring(FIRST).rotated(SECOND).rotated(THIRD).successions)]
    assert with_successors([FIRST.verifier], successions) == [FIRST.verifier, SECOND.verifier, THIRD.verifier]
    assert with_successors([SECOND.verifier], successions) == [SECOND.verifier, THIRD.verifier]


def test_a_key_cannot_name_itself_the_successor():
    claimed = SECOND.sign(parse_note(Keyring(FIRST).rotated(SECOND).successions[0]).text)
    with pytest.raises(BadNote):
        with_successors([FIRST.verifier], [parse_note(claimed)])
