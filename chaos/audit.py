"""The promises, checked against a run's history. Nothing here imports wardstream."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from hashlib import sha256
from itertools import chain

from chaos.checkpoints import check_checkpoints
from chaos.history import History, Record
from chaos.model import Model, Violation

SEEN = "a verdict that was seen is in the trail, unchanged"
ONCE = "each event has one record"
NO_FORK = "no chain forks"
ARCHIVED = "the archive is the log"
_UNRECORDED = ("checkpoint", "ping")


def audit(history: History) -> dict[str, list[str]]:
    """How each broken promise was broken."""
    broken = defaultdict(list)
    checks = (_replies, _notices, _events, _junk, _forks, _archive, check_checkpoints)
    for promise, how in chain.from_iterable(check(history) for check in checks):
        broken[promise].append(how)
    return dict(broken)


def _replies(history: History) -> Iterator[Violation]:
    for reply in history.replies:
        name = f"the reply to {reply['event_id']}"
        if "record" not in reply:
            if reply["kind"] not in _UNRECORDED:
                yield SEEN, f"{name} names no record"
            continue
        place = reply["record"]
        found = history.chains[place["chain"]][place["seq"] : place["seq"] + 1]
        said = {key: value for key, value in reply.items() if key not in ("record", "replayed")}
        if not found or found[0].hash != place["hash"]:
            yield SEEN, f"{name} names record {place['seq']} of chain {place['chain']}, which is not that one"
        elif json.loads(found[0].content)["reply"] != said:
            yield SEEN, f"{name} differs from its record"
        elif (decision := said.get("recommendation", said.get("decision"))) not in (
            None,
            found[0].header.get("decision"),
        ):
            yield SEEN, f"{name} says {decision}, and its record's header does not"


def _notices(history: History) -> Iterator[Violation]:
    ended = {
        (header["related"]["approval_id"], header["decision"])
        for header in (record.header for record in chain.from_iterable(history.chains.values()))
        if header["kind"] in ("action_confirm", "approval_expiry")
    }
    for notice in history.notices:
        if (notice["approval_id"], "allow" if notice["status"] == "approved" else "deny") not in ended:
            yield SEEN, f"{notice['approval_id']} was said to be {notice['status']}, and no record says so"


def _events(history: History) -> Iterator[Violation]:
    verdicts, recorded = Counter(), set()
    for records in history.chains.values():
        model = Model()
        for record in records:
            reply = json.loads(record.content).get("reply", {})
            if question := history.questions.get((reply.get("event_id"), reply.get("request_digest"))):
                recorded.add(question.key)
                verdicts[reply["event_id"]] += "error" not in reply
                yield from model.step(question, record.header, reply)
            elif record.header.get("decision") not in (None, "refused"):
                yield ONCE, f"nobody asked for the verdict on {record.header['event_id']}"
    yield from ((ONCE, f"{event} has {count} verdicts") for event, count in verdicts.items() if count > 1)
    for key, question in history.questions.items():
        if key not in recorded and question.kind not in _UNRECORDED:
            yield ONCE, f"{question.kind} {key[0]} has no record"


def _junk(history: History) -> Iterator[Violation]:
    refusals = defaultdict(list)
    for number, records in history.chains.items():
        for header in (record.header for record in records if record.header["kind"] == "refusal"):
            came = header["input"]
            topic, offset = (
                ("messages", came["origin"]) if "origin" in came else (came["topic"], came["offset"])
            )
            refusals[topic, number, offset] += header["reasons"]
    for place, code in history.junk.items():
        if refusals[place] != [code]:
            yield ONCE, f"the junk at {place} was refused as {refusals[place]}, not once as {code}"


def _forks(history: History) -> Iterator[Violation]:
    """Among the records that anyone outside was shown."""
    shown = {(one.header["chain"], one.header["seq"], one.hash) for one in history.archive}
    places = (reply["record"] for reply in history.replies if "record" in reply)
    shown.update((place["chain"], place["seq"], place["hash"]) for place in places)
    for (number, seq), count in Counter(place[:2] for place in shown).items():
        if count > 1:
            yield NO_FORK, f"chain {number} has {count} records numbered {seq}"


def _archive(history: History) -> Iterator[Violation]:
    rows = defaultdict(list)
    for row in history.archive:
        rows[row.hash].append(row)
    for number, records in history.chains.items():
        erased: set[str] = set()
        for record in reversed(records):
            name = f"record {record.header['seq']} of chain {number}"
            is_erased = record.header.get("subject") in erased
            due = record._replace(salt="", content="") if is_erased else record
            if (stored := rows.pop(record.hash, [])) != [due]:
                yield (
                    ARCHIVED,
                    f"{name} has {len(stored)} rows, not one {'blank' if is_erased else 'equal'} one",
                )
            if not _is_intact(record):
                yield ARCHIVED, f"{name} has content that its header does not commit to"
            erased.update(record.header.get("erases", {}).get("subjects", ()))
    yield from ((ARCHIVED, f"the row {digest} is in no chain") for digest in rows)


def _is_intact(record: Record) -> bool:
    digest = sha256(bytes.fromhex(record.salt) + record.content.encode()).hexdigest()
    return digest == record.header["content_hash"]
