"""An export of the headers alone."""

import json


def test_it_verifies_and_holds_nothing_personal(fresh, tmp_path):
    fresh.serve()
    with fresh.client() as client:
        client.classify(
            "My salary is secret", session_id="s", channel_type="email_body", source_id="ann@example.com"
        )
        held = client.gate(session_id="s", tool="send_email", arguments={"to": "bob@example.com"})
    first, second, receipt = tmp_path / "first", tmp_path / "second", tmp_path / "receipt.json"
    receipt.write_text(held.model_dump_json())
    key = fresh.succeed("export", "--no-content", "--output", str(first)).split()[-1]
    with fresh.client() as client:
        client.classify("My salary again", session_id="s", channel_type="owner_dm")
    fresh.succeed("export", "--after", str(first), "--output", str(second))

    written = "".join(file.read_text() for folder in (first, second) for file in folder.iterdir())
    assert [word in written for word in ("salary", "@example", "send_email")] == [False, False, True]
    said = fresh.succeed("verify", str(first), str(second), "--key", key, "--receipt", str(receipt))
    assert ("no content" in said, "erased" in said) == (True, False)
    assert "person" in fresh.fail(
        "export", "--no-content", "--source", "ann@example.com", "--output", str(tmp_path / "x")
    )

    records = first / "records.jsonl"
    records.write_text(records.read_text().replace("send_email", "read_email"))
    assert "does not match its hash" in fresh.fail("verify", str(first), "--key", key)
    manifest = json.loads((first / "manifest.json").read_text())
    assert (manifest["v"], manifest["no_content"]) == (2, True)
