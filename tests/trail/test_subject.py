"""A person's request finds what is from, to or about them, and nobody else's."""

import pytest

from tests.support.logs import archive, log, settings
from tests.support.stacks import Stack
from wardstream.sinks.clickhouse import located
from wardstream.topics.names import Topic

__all__ = ["archive", "log", "settings"]
pytestmark = pytest.mark.parametrize("settings", [None], ids=["sqlite"])

SPELLINGS = {
    "Ned Lee <Ned@Example.com>": (
        [
            "ned@example.com",
            "Write to NED@EXAMPLE.COM.",
            '"Lee, Ned" <ned@example.com>, cy@example.com',
            "Salaries:\nned@example.com\t90,000",
            "ned@example.com's pay",
            "'ned@example.com'",
            "“ned@example.com”",
            "_ned@example.com_",
            "请发给ned@example.com谢谢",
            "https://hr.example/?who=%20ned%40example.com&x=1",
        ],
        [
            "banned@example.com",
            "a.ned@example.com",
            "o'ned@example.com",
            "éned@example.com",
            "ned@example.com.au",
            "ned@example.community",
            "ned@example.comé",
            "ned@example.com-mail.net",
            "ned@exampleXcom",
            "to\ned@example.com",
        ],
    ),
    "zoë kay": (["ZOË  Kay earns", "Zoë\nKay"], ["Zoe Kay", "Zoë Kaye", "zoë \u212aay"]),
    "+15550100": (["call (+15550100)"], ["+155501009", "15550100"]),
    "U12": (["<@u12>", "slack:U12"], ["U123", "XU12", "u12@example.com"]),
    'a"b\\c(.*': (['is a"b\\c(.* here'], ['a"b\\c(x']),
    "reply": ([], []),
}


async def test_an_id_is_found_whole_in_any_case_in_texts_and_in_arguments(log, archive, tmp_path):
    async with Stack.open(log, archive, tmp_path) as stack:
        text_of = {}
        for text in [text for lists in SPELLINGS.values() for texts in lists for text in texts]:
            for asking in (
                stack.classify(text, channel_type="tool_result"),
                stack.gate("read", arguments={"of": [text]}),
            ):
                text_of[(await asking)["event_id"]] = text
        for person, (theirs, _) in SPELLINGS.items():
            rows = await stack.rows(subject=person, agent="default")
            assert [text_of[row["event_id"]] for row in rows] == [text for text in theirs for _ in "12"]


@pytest.mark.parametrize("kept", [100, 1], ids=["listed", "too many to list"])
async def test_a_call_about_them_brings_its_answer_and_its_result(log, archive, tmp_path, monkeypatch, kept):
    monkeypatch.setattr(located, "PLACES_KEPT", kept)
    async with Stack.open(
        log, archive, tmp_path, trust={"contacts": {"ned@example.com": "trusted"}}
    ) as stack:
        await stack.classify("Hello.", "his", "email_body", source_id="NED@example.com", event_id="from")
        await stack.classify("Hello.", "other", "email_body", source_id="banned@example.com")
        for session, person in (("s", "ned"), ("t", "banned")):
            call = {"session_id": session, "call_id": "call-1"}
            held = await stack.gate(
                "exec", **call, arguments={"to": f"{person}@example.com"}, event_id=session
            )
            answer = {"approval_id": held["approval_id"], "event_id": f"{session} answer"}
            await stack.ask(Topic.CONTROL, "confirm", decision="approve", session_id=session, **answer)
            await stack.classify(
                "90,000 paid", channel_type="tool_result", **call, event_id=f"{session} result"
            )
        policy, *rows = await stack.rows(subject="ned@example.com")
        assert (policy["kind"], [row["event_id"] for row in rows]) == (
            "policy",
            ["from", "s", "s answer", "s result"],
        )
