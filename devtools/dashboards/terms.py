"""SQL that panels and alerts share, so that a word means the same everywhere.

Verdicts are read from `would_be`, which looks through shadow mode; `decision` is what the agent was told.
"""

RECORDS = "wardstream.records"
IN_RANGE = "$__timeFilter(time)"
LAST_DAY = "time > $__toTime - INTERVAL 1 DAY AND time <= $__toTime"

MESSAGE = "kind = 'classify'"
ACTION = "kind = 'action_gate'"
INJECTION = "has(reasons, 'prompt_injection_detected')"
STOPPED = f"{ACTION} AND would_be != 'allow'"
LET_THROUGH = "NOT enforced AND would_be NOT IN ('pass', 'allow')"
NOT_SCANNED = "hasAny(reasons, ['scan_failed', 'not_scanned'])"
IN_A_SESSION = (
    "kind IN ('classify', 'action_gate', 'action_confirm', 'approval_expiry', 'session_clear', "
    "'unscanned', 'admission')"
)
WENT_AHEAD = (
    "notEmpty(marks) AND (decision = 'allow' AND risk IN ('high', 'critical') "
    "OR has(effects, 'approved_at_host'))"
)
# A message has one of these trust levels only once its sender is promoted, trusted or an owner.
TURNED = (
    f"{MESSAGE} AND trust IN ('low', 'medium', 'high') AND source_id != '' "
    f"AND ({INJECTION} OR has(effects, 'mismatch'))"
)

VERDICT = f"concat(would_be, if({LET_THROUGH}, ' (shadow)', ''))"
CALL = "if(tool != '', tool, action_type)"
# Every action has one of these two, which say how its risk was found and not why it was stopped.
CAUSES = (
    "arrayFilter(code -> code NOT IN ('taxonomy_match', 'unknown_action_type_defaulted_to_high'), reasons)"
)
WHY = f"arrayStringConcat({CAUSES}, ', ')"
# Arguments may weigh a megabyte.
TEXT = (
    "if(erased, '(erased)', leftUTF8(multiIf(snippet != '', snippet, arguments != '', arguments, "
    "description != '', description, component), 1000))"
)
WHO = 'time AS "Time", agent_id AS "Agent", session_id AS "Session"'


def value_of(variable: str) -> str:
    """Grafana's `singlequote` and `sqlstring` leave a backslash as it is, so an id could end the string."""
    return f"decodeURLComponent('${{{variable}:percentencode}}')"


# The prefix keeps an agent that calls itself `all` apart from the choice of all agents.
ALL_AGENTS, AGENT_PREFIX = "all", "id:"
OF_AGENT = (
    f"({value_of('agent')} = '{ALL_AGENTS}' "
    f"OR agent_id = substring({value_of('agent')}, {len(AGENT_PREFIX) + 1}))"
)
IN_VIEW = f"{IN_RANGE} AND {OF_AGENT}"


def newest(columns: str, condition: str, limit: int = 100) -> str:
    """The rows are found first, so that the wide text columns are read for those rows only.

    That takes PREWHERE, which a view does not allow: `stored_records FINAL` is what `records` stands for.
    """
    return f"""
        SELECT {columns}
        FROM wardstream.stored_records FINAL
        PREWHERE (chain, time) IN (
        SELECT chain, time FROM {RECORDS} WHERE {condition} ORDER BY time DESC LIMIT {limit})
        WHERE {condition}
        ORDER BY time DESC, seq DESC LIMIT {limit}
    """


def over_time(counts: dict[str, str], condition: str) -> str:
    columns = ", ".join(f'countIf({test}) AS "{name}"' for name, test in counts.items())
    return f"""
        SELECT $__timeInterval(time) AS "Time", {columns}
        FROM {RECORDS} WHERE {condition}
        GROUP BY "Time" ORDER BY "Time"
    """


def chain_faults(condition: str) -> str:
    """Time never runs backwards within a chain, so any span of time holds an unbroken run of numbers.

    The bitmap counts distinct numbers. It is faster on 32 bits, and no span holds four billion records of a chain.
    """
    return f"""
        SELECT log_id, chain, count() AS records, groupBitmap(toUInt32(seq)) AS places,
        toInt64(max(seq) - min(seq) + 1 - places) AS missing, toInt64(records - places) AS forked,
        max(policy_revision) AS revision
        FROM {RECORDS} WHERE {condition} GROUP BY log_id, chain
    """


# Genesis records name the chains, so one that fell silent long ago is still listed.
CHECKPOINTS = f"""
    SELECT log_id, chain,
    dateDiff('second', greatest(min(time), maxIf(time, kind = 'checkpoint')), $__toTime) AS age,
    if(countIf(kind = 'checkpoint') = 0, toInt64(countIf(is_due)),
    greatest(maxIf(seq, is_due) - maxIf(seq, kind = 'checkpoint'), 0)) AS overdue
    FROM (
    SELECT log_id, chain, seq, time, kind, time < $__toTime - INTERVAL 5 MINUTE AS is_due FROM {RECORDS}
    WHERE seq > 0 AND {LAST_DAY}
    UNION ALL
    SELECT log_id, chain, seq, greatest(time, $__toTime - INTERVAL 1 DAY) AS since, kind, 0 FROM {RECORDS}
    WHERE seq = 0 AND time <= $__toTime)
    GROUP BY log_id, chain
"""
STALE_SECONDS = 75 * 60
"""An idle chain gets a checkpoint every hour."""
