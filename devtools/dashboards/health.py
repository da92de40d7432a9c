"""Does the pipeline give verdicts, and is the trail whole and signed?"""

from devtools.dashboards import terms as t
from devtools.dashboards.panels import dashboard, series, table

_CHANGES = (
    "kind IN ('policy', 'key_change', 'key_revocation', 'fresh_start', 'clock_step', 'erasure', 'export', "
    "'session_clear', 'contact_block', 'contact_trust', 'contact_reset', 'rule_revoke', 'receiver_revoke')"
)

PANELS = [
    table(
        "Checkpoints",
        "At the end of the time range. Age stops counting at a day. Overdue records are over five minutes old "
        "and under no checkpoint. A stalled worker or sink shows here too.",
        f"""
        SELECT log_id AS "Log", chain AS "Chain", age AS "Checkpoint age", overdue AS "Overdue records"
        FROM ({t.CHECKPOINTS}) ORDER BY log_id, chain
        """,
        width=12,
        height=10,
        red_from={"Checkpoint age": t.STALE_SECONDS, "Overdue records": 1},
        seconds=("Checkpoint age",),
    ),
    table(
        "Chains",
        "Gaps and forks in the numbering, within the time range. No hash or signature is checked here: "
        "run `wardstream verify`. All chains of a log should have the same policy revision.",
        f"""
        SELECT log_id AS "Log", chain AS "Chain", records AS "Records", missing AS "Missing",
        forked AS "Forked", revision AS "Policy revision"
        FROM ({t.chain_faults(t.IN_RANGE)}) ORDER BY log_id, chain
        """,
        width=12,
        height=10,
        red_from={"Missing": 1, "Forked": 1},
    ),
    series(
        "Records by chain",
        "An agent's records all go to one chain, so one busy agent shows as one busy chain.",
        f"""
        SELECT bucket AS "Time", toString(chain) AS "Chain", records AS "Records" FROM (
        SELECT $__timeInterval(time) AS bucket, chain, count() AS records
        FROM {t.RECORDS} WHERE {t.IN_RANGE} GROUP BY bucket, chain)
        ORDER BY bucket, chain
        """,
    ),
    series(
        "Failures",
        "Input that got no verdict, text that was not scanned, prompts that nobody answered, and log outages.",
        t.over_time(
            {
                "refused": "kind = 'refusal'",
                "not scanned": t.NOT_SCANNED,
                "approval expired": "kind = 'approval_expiry'",
                "log recovered": "kind = 'log_recovery'",
            },
            t.IN_RANGE,
        ),
    ),
    table(
        "Refusals",
        "Requests that the gateway turns away unread, for a bad token or bad JSON, leave no record.",
        f"""
        SELECT arrayStringConcat(reasons, ', ') AS "Code", agent_id AS "Agent", principal AS "Token",
        count() AS "Refusals", max(time) AS "Last"
        FROM {t.RECORDS} WHERE {t.IN_RANGE} AND kind = 'refusal'
        GROUP BY "Code", agent_id, principal ORDER BY "Refusals" DESC, "Code", agent_id LIMIT 100
        """,
        width=12,
    ),
    table(
        "Operators' changes",
        "The newest 100 policy revisions, key changes, erasures, exports, cleared sessions and revoked rules.",
        t.newest(
            f"""time AS "Time", kind AS "Kind", principal AS "Token", {t.WHY} AS "Why",
            policy_revision AS "Policy revision", chain AS "Chain", seq AS "Record" """,
            f"{t.IN_RANGE} AND {_CHANGES}",
        ),
        width=12,
    ),
]

DASHBOARD = dashboard("health", "Pipeline and trail health", [], PANELS)
