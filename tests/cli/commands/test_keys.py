import shutil

from click.testing import CliRunner

from tests.support.deployments import Deployment
from wardstream.cli.commands import keys
from wardstream.home import Home
from wardstream.ledger.notes import VerifierKey, parse_notes


def test_showing_the_key_makes_the_first_one_and_never_replaces_a_lost_one(tmp_path):
    home, runner = Home(tmp_path), CliRunner(env={"WARDSTREAM_HOME": str(tmp_path), "WARDSTREAM_URL": None})
    assert runner.invoke(keys.show).output.startswith("wardstream+")
    home.decision_log.touch()
    home.signing_key.unlink()
    assert "is missing: restore it" in str(runner.invoke(keys.show).exception)
    assert not home.signing_key.exists()


def test_a_revoked_key_verifies_nothing_and_hands_over_to_nobody(fresh, tmp_path):
    fresh.succeed("health")
    first = fresh.succeed("keys", "show").strip()
    stolen = fresh.succeed("keys", "rotate").strip()
    shutil.copytree(fresh.home.path, tmp_path / "thief")
    assert "still in use" in fresh.fail("keys", "revoke", stolen)
    current = fresh.succeed("keys", "rotate").strip()
    fresh.succeed("keys", "revoke", stolen)
    (keys := tmp_path / "keys.txt").write_text(fresh.succeed("keys", "show", "--all"))
    assert keys.read_text().split() == [first, current, f"revoked:{stolen}"]

    with Deployment(tmp_path / "thief") as thief:
        thief.succeed("keys", "rotate")
        thief.succeed("export", "--output", forged := str(tmp_path / "forged"))
    fresh.succeed("verify", forged, "--key", first)
    assert "revoked key" in fresh.fail("verify", forged, "--key", str(keys))

    fresh.succeed("export", "--output", genuine := str(tmp_path / "genuine"))
    fresh.succeed("verify", genuine, "--key", str(keys))
    for folder in ([genuine], []):
        assert "revoked key" in fresh.fail("verify", *folder, "--key", stolen)
    assert len(fresh.exported("--event-type", "key_revocation")) == 1


def test_a_key_named_after_a_checkpoints_origin_verifies_it(fresh, tmp_path):
    fresh.succeed("health")
    fresh.succeed("export", "--output", str(tmp_path / "audit"))
    (note,) = parse_notes((tmp_path / "audit/checkpoints.txt").read_text())
    origin = note.text.splitlines()[0]
    key = VerifierKey.parse(fresh.succeed("keys", "show", "--origin", origin).strip())
    assert note.signer([key]).name == origin
    assert "a key's name" in fresh.fail("keys", "show", "--origin", "a b")
