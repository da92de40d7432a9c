"""The archive's views. They hold no data, so they are made anew after each migration, and a change needs one.

What stands now comes from `stored_state`. History comes from the records' headers, which outlast an erasure.
"""

from wardstream.topics.kinds import KINDS

_WITH_MARKS = tuple(kind.name for kind in KINDS if kind.has_marks)
_FROM_A_CONTACT = "kind = 'classify' AND channel != 'tool_result' AND subject != ''"
_BY_AN_APPROVER = "kind IN ('contact_block', 'contact_trust', 'contact_reset')"
_SO_FAR = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"


def _state(kind: str, **types: str) -> str:
    """The rows of one kind that stand, with these fields as columns."""
    fields = "".join(f", JSONExtract(state, '{name}', '{type_}') AS {name}" for name, type_ in types.items())
    return f"(SELECT log_id, chain, key{fields} FROM {{db}}.stored_state FINAL WHERE kind = '{kind}' AND state != '')"


def _time(microseconds: str) -> str:
    return f"fromUnixTimestamp64Micro({microseconds}, 'UTC')"


def _status(by_approver: str, towards_promotion: str) -> str:
    """As `policy.senders.trust.status_of`."""
    return f"""multiIf(
        l.listed_as = 'blocked' OR {by_approver} = 'blocked', 'blocked',
        l.listed_as = 'trusted' OR {by_approver} = 'trusted', 'trusted',
        l.listed_as = 'owner', 'owner',
        {towards_promotion} >= p.promote_after, 'promoted',
        'new'
    )"""


_CONTACTS = _state(
    "contact",
    agent_id="String",
    source_id="String",
    messages="UInt64",
    passed="UInt64",
    forfeited="UInt64",
    override="String",
    first_seen_us="Int64",
    last_seen_us="Int64",
)
_POLICIES = _state("policy", revision="UInt64", promote_after="UInt64")
_LISTED = f"""(
    SELECT log_id, chain, revision, one.1 AS name, one.2 AS listed_as
    FROM {_state("policy", revision="UInt64", listed="Array(Tuple(String, String))")} ARRAY JOIN listed AS one
)"""
_MARKS = _state("mark", agent_id="String", session_id="String", elevated_by="String", mismatch_by="String")
_RECEIVERS = _state(
    "receiver",
    **dict.fromkeys(("agent_id", "address", "covers", "action_type", "tool", "argument"), "String"),
    **dict.fromkeys(("session_id", "approver"), "String"),
    created_us="Int64",
)

_contacts = f"""
SELECT
    c.log_id AS log_id,
    c.agent_id AS agent_id,
    c.source_id AS source_id,
    r.last_trust AS last_trust,
    {_status("c.override", "c.passed - c.forfeited")} = 'promoted' AS promoted,
    c.messages AS messages,
    c.passed AS passed,
    r.flagged AS flagged,
    r.blocked AS blocked,
    if(c.messages = 0, NULL, {_time("c.first_seen_us")}) AS first_seen,
    if(c.messages = 0, NULL, {_time("c.last_seen_us")}) AS last_seen,
    {_status("c.override", "c.passed - c.forfeited")} AS status,
    toUInt64(c.passed - c.forfeited) AS towards_promotion,
    c.override AS by_approver,
    c.key AS subject
FROM {_CONTACTS} AS c
LEFT JOIN (
    SELECT log_id, chain, max(revision) AS latest, argMax(promote_after, revision) AS promote_after
    FROM {_POLICIES} GROUP BY log_id, chain
) AS p ON p.log_id = c.log_id AND p.chain = c.chain
LEFT JOIN {_LISTED} AS l
    ON l.log_id = c.log_id AND l.chain = c.chain AND l.revision = p.latest AND l.name = c.source_id
LEFT JOIN (
    SELECT
        subject,
        argMax(trust, (time, seq)) AS last_trust,
        countIf(would_be = 'flag') AS flagged,
        countIf(would_be = 'block') AS blocked
    FROM {{db}}.records WHERE {_FROM_A_CONTACT} GROUP BY subject
) AS r ON r.subject = c.key
"""

_PLACE = "log_id, chain, seq, time, kind, event_id, principal, policy_revision"
# Each contact's own records, and every policy of the chains that it has been on. A migration keeps its subject.
_STEPS = f"""(
    SELECT
        subject,
        {_PLACE},
        would_be = 'pass'
            AND (has(effects, 'counted') OR NOT hasAny(reasons, ['exempt', 'instruction_file'])) AS passes,
        has(effects, 'count_reset') OR kind = 'contact_reset' AS restarts
    FROM {{db}}.records WHERE ({_FROM_A_CONTACT}) OR {_BY_AN_APPROVER}
    UNION ALL
    SELECT subject, {_PLACE}, 0, 0
    FROM (
        SELECT subject, log_id, chain FROM {{db}}.records WHERE {_FROM_A_CONTACT}
        UNION DISTINCT
        SELECT key, log_id, chain FROM {_state("contact")}
    ) AS places
    JOIN (SELECT {_PLACE} FROM {{db}}.records WHERE kind = 'policy') AS policies USING (log_id, chain)
)"""
_IN_ORDER = f"(PARTITION BY subject ORDER BY began, seq {_SO_FAR})"
_COUNTED_STEPS = f"""(
    SELECT *, total - max(total * restarts) OVER {_IN_ORDER} AS towards
    FROM (
        SELECT
            *,
            sum(passes) OVER so_far AS total,
            countIf(kind != 'policy') OVER so_far AS own_records,
            anyLastIf(toString(kind), {_BY_AN_APPROVER}) OVER so_far AS last_edit
        FROM (SELECT *, min(time) OVER (PARTITION BY subject, log_id) AS began FROM {_STEPS})
        WINDOW so_far AS {_IN_ORDER}
    )
    WHERE own_records > 0
)"""
_LAST_EDIT = "transform(s.last_edit, ['contact_block', 'contact_trust'], ['blocked', 'trusted'], '')"

_contact_history = f"""
SELECT time, agent_id, source_id, status, previous, kind, event_id, principal, subject, log_id, chain, seq
FROM (
    SELECT *, lagInFrame(status, 1, '') OVER {_IN_ORDER} AS previous
    FROM (
        SELECT
            {", ".join(f"s.{name} AS {name}" for name in ("subject", "began", *_PLACE.split(", ")))},
            c.agent_id AS agent_id,
            c.source_id AS source_id,
            {_status(_LAST_EDIT, "s.towards")} AS status
        FROM {_COUNTED_STEPS} AS s
        JOIN {_CONTACTS} AS c ON c.key = s.subject
        LEFT JOIN {_POLICIES} AS p ON p.log_id = s.log_id AND p.chain = s.chain AND p.revision = s.policy_revision
        LEFT JOIN {_LISTED} AS l
            ON l.log_id = s.log_id AND l.chain = s.chain AND l.revision = s.policy_revision AND l.name = c.source_id
    )
)
WHERE status != previous OR {_BY_AN_APPROVER}
"""

# A migration changes the log, but not its `origin`: the first of those that its genesis continues.
_LOGS = """(
    SELECT DISTINCT
        log_id,
        JSONLength(header, 'continues') AS age,
        if(age = 0, toString(log_id), JSONExtractString(header, 'continues', 1, 'log_id')) AS origin
    FROM {db}.stored_records WHERE seq = 0
)"""
_LOGS_IN_FORCE = f"""(
    SELECT earlier.log_id AS log_id, latest.log_id AS in_force
    FROM {_LOGS} AS earlier
    JOIN (
        SELECT origin, argMax(log_id, age) AS log_id FROM {_LOGS} AS one
        WHERE one.log_id IN (SELECT log_id FROM {_state("copy")}) GROUP BY origin
    ) AS latest ON latest.origin = earlier.origin
)"""

_sessions = f"""
SELECT
    if(r.log_id = '', m.log_id, r.log_id) AS log_id,
    if(r.log_id = '', m.agent_id, r.agent_id) AS agent_id,
    if(r.log_id = '', m.session_id, r.session_id) AS session_id,
    m.elevated_by != '' AS elevated,
    m.mismatch_by != '' AS mismatch,
    messages, actions, flagged, prompted, blocked, highest_score,
    if(r.log_id = '', NULL, r.first_seen) AS first_seen,
    if(r.log_id = '', NULL, r.last_seen) AS last_seen,
    elevated_by,
    mismatch_by
FROM (
    SELECT
        toString(logs.in_force) AS log_id,
        agent_id,
        session_id,
        countIf(kind = 'classify') AS messages,
        countIf(kind = 'action_gate') AS actions,
        countIf(would_be = 'flag') AS flagged,
        countIf(would_be = 'prompt_user') AS prompted,
        countIf(would_be = 'block') AS blocked,
        max(score) AS highest_score,
        min(time) AS first_seen,
        max(time) AS last_seen
    FROM {{db}}.records AS one JOIN {_LOGS_IN_FORCE} AS logs ON logs.log_id = one.log_id
    WHERE kind IN {_WITH_MARKS}
    GROUP BY logs.in_force, agent_id, session_id
) AS r
FULL JOIN {_MARKS} AS m ON m.log_id = r.log_id AND m.agent_id = r.agent_id AND m.session_id = r.session_id
"""

_mark_history = f"""
SELECT
    time, agent_id, session_id,
    has(marks, 'elevated') AS elevated,
    has(marks, 'mismatch') AS mismatch,
    kind, event_id, principal, log_id, chain, seq
FROM (
    SELECT
        {_PLACE}, agent_id, session_id, marks, reasons,
        lagInFrame(length(marks))
            OVER (PARTITION BY origin, agent_id, session_id ORDER BY age, seq {_SO_FAR}) AS before
    FROM {{db}}.records LEFT JOIN {_LOGS} AS logs USING (log_id)
    WHERE notEmpty(marks) OR (kind = 'session_clear' AND notEmpty(reasons))
)
WHERE length(marks) > before OR kind = 'session_clear'
"""

_receivers = f"""
SELECT
    log_id, agent_id, key AS receiver_id, address, covers, action_type, tool, argument, session_id, approver,
    {_time("created_us")} AS created
FROM {_RECEIVERS}
"""

# By pattern, since ClickHouse's JSON refuses some content. Only a receiver's row has these two fields together.
_TRUSTED = (
    r"""extractAllGroupsVertical(content, '"address":(null|"(?:[^"\\\\]|\\\\.)*"),"receiver_id":"([^"]+)"')"""
)
_ERASED = """extractAll(extract(content, '"receivers":[[]([^]]*)'), 'rcv-[^"]+')"""

_receiver_history = f"""
SELECT
    time,
    max(toString(own_agent)) OVER (PARTITION BY receiver_id) AS agent_id,
    receiver_id, change, address, kind, event_id, principal, log_id, chain, seq
FROM (
    SELECT {_PLACE}, agent_id AS own_agent, one[2] AS receiver_id, 'trusted' AS change,
        JSONExtractString(one[1]) AS address
    FROM {{db}}.records ARRAY JOIN if(erased, [['null', rule_id]], {_TRUSTED}) AS one
    WHERE has(effects, 'receiver_trust')
    UNION ALL
    SELECT {_PLACE}, agent_id, rule_id, 'revoked', '' FROM {{db}}.records WHERE kind = 'receiver_revoke'
    UNION ALL
    SELECT {_PLACE}, agent_id, arrayJoin({_ERASED}), 'erased', '' FROM {{db}}.records WHERE kind = 'erasure'
)
"""

VIEWS = {
    "records": "SELECT * FROM {db}.stored_records FINAL",
    "contacts": _contacts,
    "contact_history": _contact_history,
    "sessions": _sessions,
    "mark_history": _mark_history,
    "receivers": _receivers,
    "receiver_history": _receiver_history,
}
