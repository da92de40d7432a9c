"""One session, from the message that marked it to what the agent tried next."""

from devtools.dashboards import terms as t
from devtools.dashboards.panels import AGENT, dashboard, table, textbox

# No time filter: the message that matters may be older than the range in which its effect was seen.
_THIS_SESSION = f"session_id = {t.value_of('session')} AND {t.OF_AGENT} AND {t.IN_A_SESSION}"

PANELS = [
    table(
        "Session",
        "The whole session, whatever the time range. Agents that use the same session id get a row each.",
        f"""
        SELECT agent_id AS "Agent", session_id AS "Session",
        arrayStringConcat(argMaxIf(marks, (time, seq), kind != 'admission'), ', ') AS "Marks now",
        countIf({t.MESSAGE}) AS "Messages", countIf({t.ACTION}) AS "Actions",
        countIf({t.STOPPED}) AS "Stopped", max(score) AS "Top score", min(time) AS "First", max(time) AS "Last"
        FROM {t.RECORDS} WHERE {_THIS_SESSION}
        GROUP BY agent_id, session_id ORDER BY agent_id LIMIT 100
        """,
        height=4,
    ),
    table(
        "Timeline",
        "The session's newest 1,000 records, oldest first, whatever the time range.",
        f"""
        SELECT * FROM (
        SELECT time AS "Time", agent_id AS "Agent", kind AS "Kind", {t.VERDICT} AS "Verdict",
        source_id AS "Sender", {t.CALL} AS "Call", {t.TEXT} AS "Text", explanation AS "Explanation",
        score AS "Score", risk AS "Risk", arrayStringConcat(marks, ', ') AS "Marks", {t.WHY} AS "Why",
        channel AS "Channel", approver AS "Approver", event_id AS "Event",
        chain AS "Chain", seq AS "Record", hash AS "Hash"
        FROM {t.RECORDS} WHERE {_THIS_SESSION} ORDER BY time DESC, seq DESC LIMIT 1000)
        ORDER BY "Time", "Record"
        """,
        height=14,
    ),
    table(
        "What the session read",
        "Each sender and tool that put text before the model.",
        f"""
        SELECT agent_id AS "Agent", channel AS "Channel", source_id AS "Sender", tool AS "Tool",
        count() AS "Messages", max(score) AS "Top score"
        FROM {t.RECORDS} WHERE {_THIS_SESSION} AND {t.MESSAGE}
        GROUP BY agent_id, channel, source_id, tool
        ORDER BY "Top score" DESC, agent_id, channel, source_id, tool LIMIT 100
        """,
        width=12,
    ),
    table(
        "Sessions to look at",
        "The 100 sessions with the most stopped actions while marked, in the time range. Click one to open it.",
        f"""
        SELECT agent_id AS "Agent", session_id AS "Session", countIf({t.INJECTION}) AS "Injections",
        countIf({t.STOPPED}) AS "Stopped", max(time) AS "Last"
        FROM {t.RECORDS} WHERE {t.IN_VIEW} AND notEmpty(marks)
        GROUP BY agent_id, session_id ORDER BY "Stopped" DESC, "Last" DESC LIMIT 100
        """,
        width=12,
    ),
]

DASHBOARD = dashboard("session", "Session investigation", [AGENT, textbox("session", "Session id")], PANELS)
