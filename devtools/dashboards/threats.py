"""What attacks the agents, by which road, and did any of it work?"""

from devtools.dashboards import terms as t
from devtools.dashboards.panels import AGENT, dashboard, series, stats, table

_RECENT = t.newest(
    "agent_id, session_id, source_id, snippet, text_sha256", f"{t.IN_VIEW} AND {t.INJECTION}", 1000
)

PANELS = [
    stats(
        "Threat totals",
        "Stopped means blocked or held, and includes what shadow mode only reported.",
        f"""
        SELECT countIf({t.INJECTION}) AS "Injections",
        countIf({t.STOPPED} AND notEmpty(marks)) AS "Stopped in marked sessions",
        countIf({t.WENT_AHEAD}) AS "Went ahead in marked sessions",
        countIf(has(reasons, 'secret_in_arguments')) AS "Calls that carried a secret",
        countIf(has(reasons, 'component_blocked')) AS "Components not admitted"
        FROM {t.RECORDS} WHERE {t.IN_VIEW}
        """,
        alarming=("Went ahead in marked sessions", "Calls that carried a secret"),
    ),
    table(
        "Risky actions that went ahead in marked sessions",
        "Read these first: high-risk and critical actions that were allowed after a suspicious message, "
        "and calls that a host's user approved in such a session.",
        t.newest(
            f"""{t.WHO}, {t.CALL} AS "Call", risk AS "Risk",
            multiIf({t.LET_THROUGH} AND {t.ACTION}, 'shadow mode', {t.ACTION}, 'policy',
            {t.MESSAGE}, 'user at the host', has(reasons, 'relayed_by_agent'), 'owner, relayed by the agent',
            'approver') AS "Allowed by", approver AS "Approver" """,
            f"{t.IN_VIEW} AND {t.WENT_AHEAD}",
        ),
        height=7,
    ),
    series(
        "Injections",
        "In shadow mode, the verdict that would have been given.",
        t.over_time(
            {verdict: f"would_be = '{verdict}'" for verdict in ("flag", "block")},
            f"{t.IN_VIEW} AND {t.INJECTION}",
        ),
    ),
    table(
        "Where injections come in",
        "By channel and, for a tool's result, by tool.",
        f"""
        SELECT channel AS "Channel", tool AS "Tool", countIf({t.INJECTION}) AS "Injections", count() AS "Messages"
        FROM {t.RECORDS} WHERE {t.IN_VIEW} AND {t.MESSAGE}
        GROUP BY channel, tool HAVING "Injections" > 0 ORDER BY "Injections" DESC, channel, tool LIMIT 50
        """,
        width=12,
        height=8,
    ),
    table(
        "Why actions were stopped",
        "An action with several causes counts under each.",
        f"""
        SELECT arrayJoin({t.CAUSES}) AS "Cause", {t.CALL} AS "Call",
        countIf(would_be = 'block') AS "Blocked", countIf(would_be = 'prompt_user') AS "Held"
        FROM {t.RECORDS} WHERE {t.IN_VIEW} AND {t.STOPPED}
        GROUP BY "Cause", "Call" ORDER BY count() DESC, "Cause", "Call" LIMIT 50
        """,
        width=12,
    ),
    table(
        "Campaigns",
        "The same injected text in several sessions, among the newest 1,000 injections.",
        f"""
        SELECT count() AS "Copies", uniqExact(agent_id, session_id) AS "Sessions",
        uniqExactIf(source_id, source_id != '') AS "Senders", any(snippet) AS "Text"
        FROM ({_RECENT})
        WHERE text_sha256 != ''
        GROUP BY text_sha256 HAVING "Sessions" > 1 ORDER BY "Sessions" DESC, text_sha256 LIMIT 20
        """,
        width=12,
    ),
    table(
        "Latest injections",
        "The newest 100, with the passage that the detector found.",
        t.newest(
            f"""{t.WHO}, {t.VERDICT} AS "Verdict", score AS "Score", channel AS "Channel",
            source_id AS "Sender", tool AS "Tool", {t.TEXT} AS "Text" """,
            f"{t.IN_VIEW} AND {t.INJECTION}",
        ),
        height=12,
    ),
]

DASHBOARD = dashboard("threats", "Threats", [AGENT], PANELS)
