from fnmatch import fnmatchcase
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wardstream.errors import Refusal
from wardstream.gateway.tokens import Grant
from wardstream.policy.document import parse_policy
from wardstream.policy.teams import combined, flaws_of_team, without_teams
from wardstream.topics.agents import Agents

AIRLINE = Agents("air-*", is_glob=True)
SHADOW, STRICT = {"enforcement": "shadow"}, {"action_gating": {"provenance": "strict"}}
DOUBTFUL = {"rules": [{"id": "r", "outcome": "block", "tool": "bash"}]}
FILE = {"trust": {"owners": ["ann"]}, "agents": {"bank-*": DOUBTFUL, "*-eu": STRICT}}
IN_FORCE = parse_policy(FILE)
IDS = ["".join(letters) for size in range(1, 5) for letters in product("ab[]?", repeat=size)]


def published(document, before=IN_FORCE, team=AIRLINE):
    whole, notes = combined(document, before, team, "air-admin")
    return parse_policy(whole), notes


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from(["a", "b", "*", "*", "[", "?"]), max_size=3).map("".join),
    st.lists(st.sampled_from(["a", "b", "*", "?", "[ab]", "[!a]", "[]a]", "[", "]"]), max_size=3).map(
        "".join
    ),
)
def test_a_section_within_a_team_covers_no_agent_outside_it(glob, section):
    team = Agents(glob, "*" in glob)
    covered = [one for one in IDS if one == section or fnmatchcase(one, section)]
    assert not team.include(section) or all(map(team.covers, covered))


@pytest.mark.parametrize("name", ["air-*", "air-1", "air-*-eu", "air-?", "air-[12]"])
def test_a_team_changes_its_own_section_and_nothing_else(name):
    policy, _ = published({"agents": {name: SHADOW | {"published_by": "someone"}}})
    assert (policy.agents[name].enforcement, policy.agents[name].published_by) == ("shadow", "air-admin")
    assert without_teams(policy) == IN_FORCE


@pytest.mark.parametrize(
    "document",
    [
        *(
            {"agents": {"air-1": SHADOW, name: SHADOW}}
            for name in ("*", "air*", "*-eu", "?ir-*", "[ab]ir-*", "bank-*")
        ),
        {"agents": {"air-1": SHADOW, "bank-*": {}}},
        {"agents": {"air-1": SHADOW}, "trust": {}},
        {"agents": {"air-1": SHADOW}, **SHADOW},
        {},
    ],
)
def test_anything_else_is_forbidden(document):
    with pytest.raises(Refusal, match="forbidden"):
        published(document)


def test_teams_can_share_a_file_and_hear_only_of_their_own_flaws():
    shared = FILE | {"agents": FILE["agents"] | {"air-*": DOUBTFUL}}
    assert published(shared)[0].agents.keys() == shared["agents"].keys()
    assert [flaw.place[1] for flaw in flaws_of_team(shared, IN_FORCE, AIRLINE)] == ["air-*"]


def test_a_section_goes_only_when_it_is_given_as_empty():
    first, _ = published({"agents": {"air-cargo-*": STRICT}}, team=Agents("air-cargo-*", is_glob=True))
    second, (note,) = published({"agents": {"air-*": SHADOW}}, first)
    assert "air-cargo-*" in note and {"air-*", "air-cargo-*"} < second.agents.keys()
    assert published({"agents": {"air-*": {}}}, second)[0] == first


def test_an_operator_keeps_the_teams_sections_unless_the_file_names_them():
    before, _ = published({"agents": {"air-1": SHADOW, "air-2": SHADOW}})
    after, notes = published({"agents": {"air-2": STRICT}}, before, team=None)
    assert {name: one.enforcement for name, one in after.agents.items()} == {"air-1": "shadow", "air-2": None}
    assert ["air-admin published stays" in notes[0], "is replaced" in notes[1]] == [True, True]


def test_a_star_in_an_older_releases_token_is_no_wildcard():
    old = Grant("old", "auditor", "air-*", sha256="")
    assert old.agent_within(None) == "air-*"
    with pytest.raises(Refusal, match="forbidden"):
        old.agent_within("air-1")
