"""A busy month of trail, made inside ClickHouse.

200 agents on 8 chains, 50,000 contacts and sessions of 20 records, one in 50 of them attacked. The columns
that no panel reads (header, salt, content and prev) stay empty, so these rows do not verify.
"""

from wardstream.sinks.clickhouse.archive import Archive

DAYS = 30
END = 1_768_435_200  # 2026-01-15, so that the rows lie in two monthly partitions.
BULK_ROWS = 500_000
TAIL_INSERTS = 8
TAIL_ROWS = 500

_FACTS = """
    number % 8 AS lane, intDiv(number, 8) AS place, intDiv(place, 10) % 20 AS step,
    cityHash64(lane, intDiv(place, 200), place % 10) AS talk,
    intHash64(number) AS dice,
    lane + 8 * (intHash32(talk) % 25) AS fleet,
    talk % 50 = 0 AS attacked,
    attacked OR talk % 5 < 2 AS has_contact,
    multiIf(
        place = 0, 'genesis', place % 29 = 0, 'checkpoint', dice % 2000 = 0, 'refusal',
        dice % 200000 = 1, ['policy', 'erasure', 'export', 'key_change'][1 + intDiv(dice, 200000) % 4],
        step = 8 AND talk % 10 = 0, if(talk % 70 = 0, 'approval_expiry', 'action_confirm'),
        step % 2 = 0, 'classify', 'action_gate'
    ) AS what,
    what = 'classify' AS is_message, what = 'action_gate' AS is_action,
    what IN ('action_confirm', 'approval_expiry') AS is_answer,
    is_message OR is_action OR is_answer AS in_session,
    is_message AND attacked AND step = 4 AS is_injection,
    is_message AND step % 4 = 2 AS is_result,
    is_action AND step = 7 AND talk % 10 = 0 AS is_held,
    is_action AND attacked AND step > 8 AND dice % 2 = 0 AS is_stopped,
    has_contact AND in_session AND NOT is_result AS from_contact,
    in_session AND fleet % 20 = 0 AS in_shadow,
    multiIf(
        is_injection, if(dice % 3 = 0, 'flag', 'block'), is_message, 'pass', is_held, 'prompt_user',
        is_stopped, 'block', is_action, 'allow', what = 'approval_expiry', 'deny',
        is_answer, if(dice % 5 = 0, 'deny', 'allow'), what = 'refusal', 'refused', ''
    ) AS verdict,
    1 + intDiv(dice, 7) % 6 AS pick,
    lower(hex(sipHash128(number))) AS noise
"""

_COLUMNS = {
    "kind": "what",
    "event_id": "noise",
    "agent_id": "if(in_session OR what = 'refusal', concat('agent-', toString(fleet)), '')",
    "session_id": "if(in_session, lower(hex(sipHash128(talk))), '')",
    "decision": "multiIf(NOT in_shadow, verdict, is_message, 'pass', 'allow')",
    "enforced": "NOT in_shadow",
    "would_be": "verdict",
    "reasons": """multiIf(
        is_injection, ['prompt_injection_detected'], is_stopped, ['taxonomy_match', 'marked_session'],
        is_held, ['taxonomy_match', 'untrusted_destination'], is_action, ['taxonomy_match', 'risk_and_trust'],
        what = 'action_confirm', ['answered_by_approver'], is_answer, ['approval_expired'],
        what = 'refusal', ['invalid_request'], what = 'erasure', ['request'], [])""",
    "effects": """multiIf(
        NOT (is_message AND from_contact), [], dice % 40 = 0, ['first_contact'], dice % 50 = 1, ['promotion'],
        is_injection AND dice % 7 = 0, ['mismatch'], [])""",
    "marks": "if(in_session AND attacked AND step >= 4, ['elevated'], [])",
    "channel": "multiIf(is_result, 'tool_result', from_contact, 'email_body', in_session, 'owner_dm', '')",
    "source_id": """if(from_contact,
        concat('person', toString(intHash32(talk + 1) % 250), '@customer', toString(fleet), '.example'), '')""",
    "tool": """if(in_session AND (is_result OR NOT is_message),
        ['send_email', 'read_file', 'search', 'run_command', 'fetch_page', 'write_file'][pick], '')""",
    "action_type": """if(is_action OR is_answer,
        ['send_email', 'file_read', 'read', 'exec', 'web_browse', 'file_write'][pick], '')""",
    "risk": "if(is_action OR is_answer, ['high', 'low', 'low', 'critical', 'medium', 'high'][pick], '')",
    "trust": "multiIf(is_result, 'untrusted', from_contact, 'low', in_session, 'high', '')",
    "effective_trust": "multiIf(NOT is_action, '', from_contact, 'low', 'high')",
    "score": "multiIf(is_injection, 0.7 + dice % 300000 / 1e6, is_message, dice % 200000 / 1e6, NULL)",
    "model": "if(is_message, 'builtin', '')",
    "explanation": """multiIf(
        is_message, 'The score is below the thresholds for this sender.',
        is_stopped, concat('Blocked: a high-risk action in a session that event ', noise, ' marked as suspicious.'),
        'Allowed: a low-risk action, asked for by a sender whose standing is low.')""",
    "snippet": """if(is_message, concat(
        'Hello, about order ', noise, ': could you look at the figures for the last quarter before Friday, ',
        'and tell me whether the delivery to warehouse ', toString(dice % 1000), ' is still on time?'), '')""",
    "arguments": """if(is_action, concat(
        '{"path": "/srv/work/reports/', noise, '.md", "note": "the figures for week ',
        toString(dice % 52), '"}'), '')""",
    "text_sha256": "if(is_message, lower(hex(SHA256(toString(if(is_injection, dice % 500, dice))))), '')",
    "principal": "if(in_session OR what = 'refusal', 'agent', '')",
    "approver": "if(what = 'action_confirm', 'admin', '')",
    "approval_id": "if((is_held AND NOT in_shadow) OR is_answer, concat('ap-', toString(talk)), '')",
    "policy_revision": "1",
    "policy_digest": "lower(hex(SHA256('policy')))",
    "log_id": "'5f0c1a7e9b2d4c6f8a3e1d7b9c5f2a4e'",
    "chain": "lane",
    "seq": "place",
    "log_offset": "place",
    "hash": "concat(noise, lower(hex(sipHash128(dice))))",
}


def fill(archive: Archive, rows: int) -> None:
    tail = rows - TAIL_INSERTS * TAIL_ROWS
    for first in range(0, tail, BULK_ROWS):
        _insert(archive, first, min(BULK_ROWS, tail - first), rows)
    add_tail(archive, rows)


def add_tail(archive: Archive, rows: int) -> None:
    """The newest rows in small parts, as a live sink leaves them. Done again, it is a repeated insert."""
    for first in range(rows - TAIL_INSERTS * TAIL_ROWS, rows, TAIL_ROWS):
        _insert(archive, first, TAIL_ROWS, rows)


def _insert(archive: Archive, first: int, count: int, rows: int) -> None:
    span = DAYS * 86400
    time = f"fromUnixTimestamp64Micro(toInt64({END - span}000000 + number * {span * 10**6 // rows}))"
    archive.command(
        f"INSERT INTO {archive.table} (time, {', '.join(_COLUMNS)}) "
        f"WITH {_FACTS} SELECT {time}, {', '.join(_COLUMNS.values())} FROM numbers({first}, {count})"
    )
