"""Is anything wrong, and with which agent?"""

from devtools.dashboards import terms as t
from devtools.dashboards.panels import AGENT, dashboard, series, stats, table

_WAITING = f"""
    {t.IN_VIEW} AND {t.ACTION} AND decision = 'prompt_user' AND NOT has(reasons, 'same_call')
    AND approval_id != '' AND approval_id NOT IN (
    SELECT approval_id FROM {t.RECORDS} WHERE time >= $__fromTime AND kind IN ('action_confirm', 'approval_expiry')
    AND decision != 'prompt_user')
"""

PANELS = [
    stats(
        "Totals",
        "Blocked and held include what shadow mode only reported; the last figure is that share.",
        f"""
        SELECT countIf({t.MESSAGE}) AS "Messages", countIf({t.ACTION}) AS "Actions",
        countIf({t.INJECTION}) AS "Injections",
        countIf({t.ACTION} AND would_be = 'block') AS "Actions blocked",
        countIf({t.ACTION} AND would_be = 'prompt_user') AS "Actions held",
        countIf({t.LET_THROUGH}) AS "Let through by shadow mode"
        FROM {t.RECORDS} WHERE {t.IN_VIEW}
        """,
        alarming=("Injections", "Let through by shadow mode"),
    ),
    series(
        "Messages by verdict",
        "In shadow mode, the verdict that would have been given.",
        t.over_time(
            {verdict: f"would_be = '{verdict}'" for verdict in ("pass", "flag", "block")},
            f"{t.IN_VIEW} AND {t.MESSAGE}",
        ),
    ),
    series(
        "Actions by verdict",
        "In shadow mode, the verdict that would have been given.",
        t.over_time(
            {verdict: f"would_be = '{verdict}'" for verdict in ("allow", "prompt_user", "block")},
            f"{t.IN_VIEW} AND {t.ACTION}",
        ),
    ),
    table(
        "Agents",
        "The 100 agents with the most injections. Stopped means blocked or held.",
        f"""
        SELECT agent_id AS "Agent", countIf({t.MESSAGE}) AS "Messages", countIf({t.ACTION}) AS "Actions",
        countIf({t.INJECTION}) AS "Injections", countIf({t.STOPPED}) AS "Stopped",
        countIf({t.LET_THROUGH}) AS "Let through"
        FROM {t.RECORDS} WHERE {t.IN_VIEW} AND {t.IN_A_SESSION}
        GROUP BY agent_id ORDER BY "Injections" DESC, "Stopped" DESC, agent_id LIMIT 100
        """,
        width=12,
    ),
    table(
        "Waiting for approval",
        "Prompts of this time range that have had no answer and have not expired.",
        t.newest(f"""{t.WHO}, {t.CALL} AS "Call", risk AS "Risk", approval_id AS "Approval" """, _WAITING),
        width=12,
    ),
    table(
        "Latest blocks and flags",
        "The newest 100. Click a session to see what led there.",
        t.newest(
            f"""{t.WHO}, kind AS "Kind", {t.VERDICT} AS "Verdict", source_id AS "Sender", {t.CALL} AS "Call",
            {t.WHY} AS "Why", {t.TEXT} AS "Text" """,
            f"{t.IN_VIEW} AND would_be IN ('block', 'flag')",
        ),
        height=12,
    ),
]

DASHBOARD = dashboard("overview", "Overview", [AGENT], PANELS)
