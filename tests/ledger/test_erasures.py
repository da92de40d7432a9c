from hypothesis import given, settings
from hypothesis import strategies as st

from wardstream.ledger.erasures import Erasure, Unexplained, id_tag, session_tag

SESSIONS = [("a", "s"), ("a", ""), ("b", "s"), ("as", "")]
_some_sessions = st.lists(st.sampled_from(SESSIONS), max_size=3)
_records = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(["classify", "action_gate", "session_clear", "policy", "refusal"]),
        "channel": st.sampled_from(["owner_dm", "tool_result"]),
        "session": st.sampled_from(SESSIONS),
    },
    optional={"subject": st.sampled_from("xy")},
)
_erasures = st.fixed_dictionaries(
    {
        "subjects": st.lists(st.sampled_from("xy"), max_size=1),
        "sessions": _some_sessions,
        "calls_in": _some_sessions,
    },
    optional={
        "before_us": st.integers(0, 8),
        "held_subjects": st.just(["x"]),
        "held_agents": st.just(["b"]),
        "held_sessions": st.just(["s"]),
    },
)


def as_the_manual_says(erases, record, time_us):
    is_call = record["kind"] == "action_gate" or (record["kind"], record["channel"]) == (
        "classify",
        "tool_result",
    )
    is_held = (
        record.get("subject") in erases.get("held_subjects", ())
        or record["session"][0] in erases.get("held_agents", ())
        or record["session"][1] in erases.get("held_sessions", ())
    )
    return (
        record.get("subject") in erases["subjects"]
        or (record["session"] in erases["sessions"] and record["kind"] not in ("policy", "refusal"))
        or (record["session"] in erases["calls_in"] and is_call and "subject" not in record)
        or (time_us < erases.get("before_us", 0) and record["kind"] != "policy" and not is_held)
    )


@settings(max_examples=500)
@given(st.lists(_records | _erasures, min_size=2, max_size=8))
def test_blank_records_are_accepted_exactly_where_a_later_erasure_covers_each(chain):
    unexplained, uncovered = Unexplained(), {}
    for seq, item in enumerate(chain):
        if "kind" in item:
            agent_id, session_id = item["session"]
            unexplained.add(
                item | {"seq": seq, "time_us": seq, "agent_id": agent_id, "session_id": session_id}
            )
            uncovered[seq] = item
        else:
            tags = {name: [session_tag(*one) for one in item[name]] for name in ("sessions", "calls_in")}
            tags |= {name: [*map(id_tag, item.get(name, ()))] for name in ("held_agents", "held_sessions")}
            unexplained.explain(Erasure.in_header({"seq": seq, "erases": item | tags}))
            uncovered = {at: one for at, one in uncovered.items() if not as_the_manual_says(item, one, at)}
        assert unexplained.first_seq() in (uncovered or [None])
