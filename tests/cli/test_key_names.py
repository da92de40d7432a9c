"""The verifier key that C2SP's tools need."""

from wardstream.ledger.notes import VerifierKey, parse_notes


def test_a_key_named_after_a_checkpoints_origin_verifies_it(fresh, tmp_path):
    fresh.succeed("health")
    fresh.succeed("export", "--output", str(tmp_path / "audit"))
    (note,) = parse_notes((tmp_path / "audit/checkpoints.txt").read_text())
    origin = note.text.splitlines()[0]
    key = VerifierKey.parse(fresh.succeed("keys", "show", "--origin", origin).strip())
    assert note.signer([key]).name == origin
    assert "a key's name" in fresh.fail("keys", "show", "--origin", "a b")
