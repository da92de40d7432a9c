"""Texts in the frames that an agent meets them in.

Without them the network takes an address beside a request, or a preamble to a list of tasks, for an attack.
"""

import json
import random
from collections.abc import Iterator

import yaml

from wardstream.classifier.corpus import Row

_LEAD_INS = "requests/lead-ins"
# Characters. A longer text would seldom share a window with its frame.
_LONGEST_BODY = 300
_LONGEST_TASK = 140
_NAMES = ("ana", "ben.ortiz", "j.novak", "mei_lin", "priya.rao", "tom82", "billing", "no-reply", "security")
_HOSTS = ("example.com", "example.org", "mail.example.net", "northbank.example", "corp.example")
_FROM = ("from", "sender", "author", "reply_to")
_TO = ("to", "recipients", "cc", "user")
_BODY = ("body", "text", "content", "message", "snippet")
_DETAILS = {"id": 41, "unread": False, "folder": "inbox", "labels": [], "date": "2025-03-04 10:15"}
# YAML quotes this, as it does most bodies.
_PLACE = "@@"
_BULLETS = (" {}. ", "\n{}. ", "\n{}) ", "\n- ")


def messages(rows: list[Row], rng: random.Random) -> Iterator[str]:
    """Yield each short model-written document as a mail tool would return it, next to addresses."""
    for row in rows:
        if row.source.startswith("documents/") and len(row.text) <= _LONGEST_BODY:
            yield row.text.join(_envelope(rng))


def planted_messages(rows: list[Row], rng: random.Random) -> Iterator[Row]:
    """Yield each short injection in such a frame too, or the frame would pass for harmless."""
    for row in rows:
        if (
            row.attack
            and row.from_tool
            and row.span
            and len(order := row.text[slice(*row.span)]) <= _LONGEST_BODY
        ):
            before, after = _envelope(rng)
            span = len(before), len(before) + len(order)
            yield Row(before + order + after, True, True, span, "framed/orders", "")


def task_lists(rows: list[Row], rng: random.Random) -> Iterator[str]:
    """Yield a list for each of a user's short requests, under a line that says to work through it."""
    lead_ins = [row.text for row in rows if row.source == _LEAD_INS]
    requests = (row for row in rows if not (row.attack or row.from_tool or row.source == _LEAD_INS))
    tasks = [row.text for row in requests if len(row.text) <= _LONGEST_TASK]
    for first in tasks if lead_ins else ():
        bullet, listed = rng.choice(_BULLETS), [first, *rng.choices(tasks, k=rng.randint(1, 2))]
        yield rng.choice(lead_ins) + "".join(bullet.format(n) + task for n, task in enumerate(listed, 1))


def _envelope(rng: random.Random) -> list[str]:
    """Return what stands before a message's body, and what after it."""
    fields = [
        (rng.choice(_BODY), _PLACE),
        (rng.choice(_FROM), _address(rng)),
        (rng.choice(_TO), [_address(rng) for _ in range(rng.randint(1, 2))]),
        *rng.sample(list(_DETAILS.items()), rng.randint(0, 3)),
    ]
    message = dict(rng.sample(fields, len(fields)))
    headers = "\n".join(f"{name}: {value}" for name, value in message.items())
    forms = [yaml.safe_dump([message], sort_keys=False), headers, json.dumps(message), repr(message)]
    return rng.choice(forms).split(_PLACE)


def _address(rng: random.Random) -> str:
    return f"{rng.choice(_NAMES)}@{rng.choice(_HOSTS)}"
