"""A typed body is the stored JSON, and no more or less."""

import pytest

from tests.support.stored import FIXTURES, exported_records
from wardstream.topics.body import BASIS, Content, Header
from wardstream.topics.kinds import KINDS


def test_it_holds_what_it_was_given_in_that_order():
    header = Header(kind="k", tool="t", session_id="s")
    header.event_id = "e"
    assert list(vars(header)) == ["kind", "tool", "session_id", "event_id"]
    assert (header.enforced, header.reasons, header.subject) == (True, (), None)


def test_a_field_that_a_kind_needs_has_no_default_to_hide_its_loss():
    with pytest.raises(AttributeError, match="policy"):
        _ = Content.of({}).policy


@pytest.mark.parametrize("fixture", ["format-1", "snapshot-3"])
def test_it_names_every_field_and_the_table_every_kind_that_is_stored(fixture):
    for record in exported_records(FIXTURES / fixture):
        header, content = record.body()
        assert header.kind in [kind.name for kind in KINDS]
        assert vars(header).keys() - Header.__annotations__.keys() == {"v", "content_hash"}
        assert vars(content).keys() - {BASIS} <= Content.__annotations__.keys()
