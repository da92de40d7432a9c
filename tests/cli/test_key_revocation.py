"""A retired key that a thief holds."""

import shutil

from tests.support.deployments import Deployment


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
