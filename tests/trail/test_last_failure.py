import pytest

from wardstream.trail.last_failure import LastFailure

FAILURE = {"message": "record 3 was changed", "event_id": "\ud83d"}


def test_a_failure_outlasts_its_process_until_a_pass(tmp_path):
    LastFailure(path := tmp_path / "failure.json").note(FAILURE)
    assert (later := LastFailure(path)).read() == FAILURE
    LastFailure(path).note(None)
    assert later.read() is None


@pytest.mark.parametrize("left", [b"", b"null", b"{}", b"\xff"])
def test_a_damaged_note_is_no_pass(tmp_path, left):
    (path := tmp_path / "failure.json").write_bytes(left)
    assert "has failed" in LastFailure(path).read()["message"]


def test_one_that_cannot_be_saved_is_still_told(tmp_path):
    (last := LastFailure(tmp_path / "no such folder" / "failure.json")).note(FAILURE)
    assert last.read() == FAILURE
