"""What one record does to a partition's state. Nothing else changes it, so the log can rebuild it."""

from wardstream.ledger.erasures import Handles
from wardstream.ledger.records import Record, shown_time
from wardstream.policy.state.clock_correction import cut_prompts_short, set_times_back
from wardstream.policy.state.rows import Subject
from wardstream.streams.decide.clock import DAY_US, LONGEST_CONFIRMING_GAP_US, SKEW_US, STEP_US
from wardstream.streams.decide.kinds.rules import ChainRules
from wardstream.streams.decide.partition import Partition
from wardstream.streams.decide.replay_window import DIGEST_KEPT, KEPT_US, Seen, event_key, input_key
from wardstream.topics.body import Body, Content, Header
from wardstream.topics.encoding import Json
from wardstream.topics.kinds import REFUSAL, rules_in

CHAIN_RULES: dict[str, ChainRules] = rules_in("wardstream.streams.decide.kinds")


def fold(partition: Partition, record: Record, body: Body) -> None:
    """`body` is the record's, which a writer has at hand."""
    header, content = body
    partition.head = record.head
    partition.tree.add(bytes.fromhex(record.hash))
    if (now_us := body.clock_us) != partition.clock.last_us:
        _read_clock(partition, now_us, header)
    position, agent_id = header.input, header.agent_id or ""
    if "offset" in position:
        partition.next_input[position["topic"]] = _next_input(partition, position)
    if (rules := CHAIN_RULES.get(header.kind)) and rules.fold:
        rules.fold(partition, body)
    if header.subject and content.source_id:
        partition.tables.subjects[agent_id, content.source_id] = Subject(header.subject, header.time_us)
    for change in content.changes:
        partition.endings.note(agent_id, change, partition.tables, header.time_us)
        partition.tables.apply(agent_id, change, header.time_us)
    if position:
        _remember(partition, header, content)


def _next_input(partition: Partition, position: Json) -> int:
    if "next" not in position:
        return int(position["offset"]) + 1
    # The event that it went past may be an old one, delivered again.
    return max(int(position["next"]), partition.next_input.get(position["topic"], 0))


def _remember(partition: Partition, header: Header, content: Content) -> None:
    reply = content.reply
    # A refusal belongs to its input and not to its id, so that a corrected resend is judged afresh.
    if header.kind == REFUSAL:
        key, line = input_key(header.input), REFUSAL
    else:
        key, line = event_key(reply["agent_id"], reply["kind"], header.event_id), str(header.input["topic"])
    if key is not None:
        digest = (reply["request_digest"] or "")[:DIGEST_KEPT]
        subject, session, is_open_call = Handles.in_header(vars(header))
        seen = Seen(header.at, content.sent_us, digest, subject, line, session, is_open_call)
        partition.window.remember(key, seen)


def _read_clock(partition: Partition, now_us: int, header: Header) -> None:
    before, status = partition.clock, partition.status
    clock = partition.clock = before.after_reading(now_us)
    if now_us < before.last_us - SKEW_US and partition.revision is not None:
        cut_prompts_short(partition.tables, partition.revision.policy, now_us)
    if clock.at_most_us < before.at_most_us - SKEW_US:
        partition.window.set_back(clock.at_most_us)
        set_times_back(partition.tables, clock.at_most_us)
        status.retained_from_us = min(status.retained_from_us, clock.at_most_us)
    step_us = now_us - before.last_us
    if step_us > (LONGEST_CONFIRMING_GAP_US if header.corrected_us else STEP_US):
        status.held_times = []  # It may be the clock that they were read from that was wrong.
    if (shown_us := shown_time(vars(header))) != header.time_us and (
        not status.held_times or shown_us - status.held_times[-1][0] >= DAY_US
    ):
        status.held_times = [*status.held_times, [shown_us, header.time_us]]
    # At every record, also a checkpoint, or the window would keep an idle log from being trimmed.
    partition.window.drop_before(clock.settled_us - KEPT_US)
