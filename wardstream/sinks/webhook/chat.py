"""A held call as a Slack or Teams message. An agent's words go only where neither reads markup or mentions."""

import json
from typing import NamedTuple
from urllib.parse import urlencode

from wardstream.ledger.records import Record
from wardstream.sinks.webhook.alerts import Alert, alert_id_of, alert_type, content_of, data_of
from wardstream.sinks.webhook.settings import ChatSettings
from wardstream.topics.encoding import Json, to_json

ARGUMENTS_SHOWN = 10
LONGEST_LINE = 250

_BUTTON = "Open in wardstream"


class _Message(NamedTuple):
    title: str
    """Our own words alone, since notifications show it as markup."""
    lines: list[str]
    link: str


def chat_alert_of(settings: ChatSettings, record: Record) -> Alert | None:
    if alert_type(record.header) != "approval.pending":
        return None
    data, content = data_of(record), content_of(record)
    facts = {
        "Tool": data["tool"],
        "Risk": record.header.get("risk"),
        "Agent": data["agent_id"],
        "Session": data["session_id"],
        "Held for": ", ".join(record.header.get("reasons", ())[1:]),
        "Approval": data["approval_id"],
    }
    lines = [f"{name}: {value}" for name, value in facts.items() if value]
    lines += _argument_lines(content.get("arguments") or {}) if settings.show_arguments else []
    link = f"{_approvals_page(settings)}?{urlencode({'id': data['approval_id']})}"
    return Alert(
        alert_id_of(record), _body(settings, _Message("A call is waiting for approval", lines, link))
    )


def trial_chat_alert(settings: ChatSettings) -> Alert:
    message = _Message(
        "This is a test from wardstream", ["Held calls will be posted here."], _approvals_page(settings)
    )
    return Alert("test", _body(settings, message))


def _approvals_page(settings: ChatSettings) -> str:
    return f"{settings.console_url}#/approvals"


def _argument_lines(arguments: Json) -> list[str]:
    lines = [
        _one_line(f"Argument {name} = {json.dumps(value, ensure_ascii=False)}")
        for name, value in arguments.items()
    ]
    left_out = len(lines) - ARGUMENTS_SHOWN
    return lines[:ARGUMENTS_SHOWN] + [f"and {left_out} more"] * (left_out > 0)


def _one_line(text: str) -> str:
    """Line ends and marks of direction are spelt out, or a value could pass for one of our lines."""
    spelt = "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in text[: LONGEST_LINE + 1])
    return spelt if len(spelt) <= LONGEST_LINE else f"{spelt[:LONGEST_LINE]} [cut]"


def _body(settings: ChatSettings, message: _Message) -> bytes:
    return to_json(_for_slack(message) if settings.format == "slack" else _for_teams(message))


def _for_slack(message: _Message) -> Json:
    def section(text: str) -> Json:
        # Slack reads these three even in plain text.
        escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        return {"type": "section", "text": {"type": "plain_text", "text": escaped, "emoji": False}}

    link = {"type": "section", "text": {"type": "mrkdwn", "text": f"<{message.link}|{_BUTTON}>"}}
    header = {"type": "header", "text": {"type": "plain_text", "text": message.title}}
    return {
        "text": message.title,
        "blocks": [header, *map(section, message.lines), link],
        "unfurl_links": False,
    }


def _for_teams(message: _Message) -> Json:
    # A TextBlock would read Markdown, and a TextRun does not.
    lines = (
        {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]} for line in message.lines
    )
    card = {
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [{"type": "TextBlock", "text": message.title, "weight": "Bolder"}, *lines],
        "actions": [{"type": "Action.OpenUrl", "title": _BUTTON, "url": message.link}],
    }
    return {
        "type": "message",
        "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}],
    }
