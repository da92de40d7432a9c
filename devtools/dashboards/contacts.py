"""Who writes to the agents, who has earned trust, and who abuses it."""

from devtools.dashboards import terms as t
from devtools.dashboards.panels import AGENT, dashboard, series, stats, table, textbox

_NEW, _PROMOTED = "has(effects, 'first_contact')", "has(effects, 'promotion')"
_SENDER = t.value_of("sender")
# Senders are stored trimmed and in lower case; what an analyst pastes may be neither.
_THIS_SENDER = f"{_SENDER} != '' AND source_id IN ({_SENDER}, lower(trimBoth({_SENDER}))) AND {t.OF_AGENT}"

PANELS = [
    stats(
        "Contact totals",
        "A contact is a sender as one agent knows it.",
        f"""
        SELECT countIf({_NEW}) AS "New contacts", countIf({_PROMOTED}) AS "Promoted",
        countIf(has(effects, 'allowlist_creation')) AS "Approvals that made a rule",
        countIf(has(reasons, 'contact_blocked')) AS "Attempts by blocked contacts"
        FROM {t.RECORDS} WHERE {t.IN_VIEW}
        """,
    ),
    table(
        "Sender's history",
        "Click a sender in any table, or type one above. The newest 200 records, whatever the time range.",
        f"""
        SELECT {t.WHO}, kind AS "Kind", {t.VERDICT} AS "Verdict", trust AS "Trust", score AS "Score",
        arrayStringConcat(effects, ', ') AS "Effects", {t.CALL} AS "Call", {t.TEXT} AS "Text"
        FROM {t.RECORDS} WHERE {_THIS_SENDER} ORDER BY time DESC, seq DESC LIMIT 200
        """,
        height=8,
    ),
    table(
        "Established contacts that turned suspicious",
        "Suspicious messages from promoted or trusted senders: a stolen account, or one that waited for promotion.",
        t.newest(
            f"""{t.WHO}, source_id AS "Sender", trust AS "Trust", {t.VERDICT} AS "Verdict", score AS "Score",
            {t.TEXT} AS "Text" """,
            f"{t.IN_VIEW} AND {t.TURNED}",
        ),
        height=8,
    ),
    table(
        "Riskiest contacts",
        "The 100 senders with the most injections, then the most stopped actions. Erased senders are left out.",
        f"""
        SELECT agent_id AS "Agent", source_id AS "Sender", countIf({t.INJECTION}) AS "Injections",
        countIf({t.STOPPED}) AS "Stopped", max(time) AS "Last"
        FROM {t.RECORDS} WHERE {t.IN_VIEW} AND would_be IN ('flag', 'block', 'prompt_user') AND source_id != ''
        GROUP BY agent_id, source_id ORDER BY "Injections" DESC, "Stopped" DESC, agent_id, source_id LIMIT 100
        """,
        width=12,
        height=8,
    ),
    series(
        "New and promoted contacts",
        "A wave of new senders that all reach promotion may be someone farming trust.",
        t.over_time({"new": _NEW, "promoted": _PROMOTED}, f"{t.IN_VIEW} AND ({_NEW} OR {_PROMOTED})"),
    ),
    table(
        "Trust granted and withdrawn",
        "The newest 100 promotions, learned rules, trusted receivers and revocations.",
        t.newest(
            f"""time AS "Time", agent_id AS "Agent", source_id AS "Sender",
            multiIf(kind = 'rule_revoke', 'rule revoked', kind = 'receiver_revoke', 'receiver revoked',
            has(effects, 'receiver_trust'), 'receiver trusted', {_PROMOTED}, 'promoted', 'rule learned') AS "Change",
            {t.CALL} AS "Call", rule_id AS "Rule", principal AS "Token" """,
            f"{t.IN_VIEW} AND (kind IN ('rule_revoke', 'receiver_revoke') "
            "OR hasAny(effects, ['promotion', 'allowlist_creation', 'receiver_trust']))",
        ),
    ),
]

DASHBOARD = dashboard("contacts", "Contact trust", [AGENT, textbox("sender", "Sender")], PANELS)
