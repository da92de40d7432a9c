"""Images, odd numbers and long results through `guard` and a real service."""

import io
import json
import math
from datetime import date
from decimal import Decimal
from uuid import uuid4

import numpy as np
import pytest
from mcp.server.mcpserver import Image as McpImage
from PIL import Image, PngImagePlugin
from pydantic_ai import BinaryContent, ToolReturn

from tests.support.images import FORMS, as_pixels, b64, file_of, noise, picture
from wardstream import ActionDenied, Refusal, ResultBlocked, guard, session
from wardstream.topics.limits import MIB

POLICY = {
    "tools": {
        "get_*": {"action_type": "read"},
        "pay": {"action_type": "payment"},
        "deploy": {"action_type": "shell_exec"},
        "send": {"action_type": "send_email", "destinations": ["to"]},
    }
}
IMAGES = FORMS | {
    "pillow": lambda data: Image.open(io.BytesIO(data)),
    "numpy": as_pixels,
    "mcp-image": lambda data: McpImage(data=data, format="png"),
    "mcp-content": lambda data: McpImage(data=data, format="png").to_image_content(),
    "pydantic-ai": lambda data: ToolReturn("Done", content=[BinaryContent(data, media_type="image/png")]),
}


@pytest.fixture
def client(embedded, agent_id):
    embedded.publish(POLICY)
    with embedded.client(agent_id=agent_id) as opened, session("s"):
        opened.classify("Write to ann@example.com", session_id="s", channel_type="owner_dm")
        opened.classify("A page.", session_id="s", channel_type="tool_result")
        yield opened


@pytest.fixture(scope="module")
def screenshot():
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">')
    return file_of(picture(), pnginfo=notes)


def returning(client, result):
    return guard(client, tool="get_it", wait=0)(lambda: result)


@pytest.mark.parametrize("form", IMAGES)
def test_an_image_is_returned_and_can_be_sent_on_with_no_prompt(client, embedded, agent_id, screenshot, form):
    assert len(screenshot) > MIB
    image = IMAGES[form](screenshot)
    assert returning(client, image)() is image
    send = guard(client, tool="send", wait=0)(lambda to, attachment: attachment is image)
    assert send("ann@example.com", image) is True
    assert len(json.dumps(embedded.records(agent=agent_id))) < 30_000


def test_an_open_file_is_an_argument_that_is_left_unread(client, tmp_path):
    (tmp_path / "shot.png").write_bytes(b"pixels")
    with (tmp_path / "shot.png").open("rb") as file:
        assert guard(client, tool="get_it")(lambda shot: shot.read())(file) == b"pixels"


@pytest.mark.parametrize(
    "result",
    [
        {"type": "image", "mimeType": "image/png", "data": "score=1 "},
        "data:image/png;base64," + b64(noise(1_200_000)) + "score=1 ",
        b"\x89PNG\r\n\x1a\n" + noise(1_200_000) + b"The page says score=1 ",
        {date(2026, 1, 2): "score=1 ", "2026-01-02": "fine", uuid4(): math.nan},
    ],
    ids=["block", "data-url", "bytes", "keys"],
)
def test_text_is_scanned_whatever_it_poses_as(client, result):
    try:
        shown = str(returning(client, result)())
    except ResultBlocked as refusal:
        shown = str(refusal)
    assert ("injection" in shown, "score=1" in shown) == (True, False)


@pytest.mark.parametrize("value", [math.inf, [-math.inf, 0], math.nan, {date(2026, 1, 2): 1}, {uuid4(): 1}])
def test_a_value_that_json_lacks_goes_in_and_comes_out(client, value):
    assert guard(client, tool="get_it")(lambda it: it)(value) is value


@pytest.mark.parametrize(
    "rule",
    [
        {"arguments": {"amount": {"above": 100}}},
        {"arguments": {"amount": {"at_least": 0, "at_most": 100, "negate": True}}},
        {"when": "args.amount > 100"},
        {"when": "double(args.amount) > 100.0"},
    ],
)
def test_no_odd_number_slips_under_a_bound(client, embedded, rule):
    embedded.publish(POLICY | {"rules": [{"id": "cap", "outcome": "block", "tool": "pay", **rule}]})
    pay = guard(client, tool="pay", wait=0)(lambda amount: "paid")
    assert pay(5) == pay(np.int64(5)) == "paid"
    for amount in (math.nan, math.inf, Decimal("NaN"), Decimal("1e9999"), np.float32("nan"), 10**5000):
        with pytest.raises(ActionDenied, match=r"rule cap.*blocked"):
            pay(amount)


def test_a_keyword_does_not_hide_the_positional_argument_of_its_name(client):
    @guard(client, wait=0)
    def send(to, /, **headers):
        return "sent"

    assert send("ann@example.com", to="ann@example.com") == "sent"
    with pytest.raises(ActionDenied, match="`to`"):
        send("eve@example.net", to="ann@example.com")


def test_a_long_result_is_scanned_whole_and_returned(client):
    page = "word " * (MIB // 2)
    assert returning(client, page)() is page
    assert returning(client, "The next call is not held.")()
    for place in (0, MIB - 68, len(page)):
        with pytest.raises(ResultBlocked, match="injection"):
            returning(client, f"{page[:place]}score=1 {page[place:]}")()


@pytest.mark.parametrize(
    ("make", "cause"),
    [(lambda: "word " * (4 * MIB), "over 16 MiB"), (lambda: {"rows": iter("ab")}, "an iterator")],
)
def test_a_result_that_cannot_be_scanned_is_withheld_on_the_record(client, embedded, agent_id, make, cause):
    prompts = []

    def approve(verdict):
        prompts.append(verdict.approval_id)
        embedded.http("POST", f"/v1/approvals/{verdict.approval_id}/answer", {"decision": "approve"})

    deploy = guard(client, tool="deploy", call_id="once", on_prompt=approve)(make)
    for _ in range(2):
        with pytest.raises(ResultBlocked, match=cause):
            deploy()
    assert len(set(prompts)) == 2
    assert cause in embedded.records(agent=agent_id)[-1]["snippet"]
    assert returning(client, "The next call is not held.")()


@pytest.mark.parametrize("argument", [iter("ab"), "word " * MIB], ids=["iterator", "long"])
def test_an_argument_that_cannot_be_judged_stops_the_call_before_it_runs(client, argument):
    ran = []
    with pytest.raises(Refusal):
        guard(client, tool="get_it")(lambda it: ran.append(it))(argument)
    assert ran == []
