"""Alert rules. Each query gives a row for each agent or chain: its labels, and one number."""

from devtools.dashboards import contacts, health, threats
from devtools.dashboards import terms as t
from devtools.dashboards.panels import DATASOURCE, target

# Ten evaluations long, so that a record which reaches the archive late is still seen.
WINDOW_SECONDS = 600


def _by_agent(condition: str) -> str:
    """Labels end up in chat and mail, where an agent's chosen name must not become markup."""
    return f"""
        SELECT encodeURLComponent(agent_id) AS agent, count() AS value
        FROM {t.RECORDS} WHERE {t.IN_RANGE} AND {condition}
        GROUP BY agent_id ORDER BY value DESC, agent LIMIT 100
    """


def _by_chain(value: str, source: str) -> str:
    return f"""
        SELECT log_id AS log, toString(chain) AS partition, {value} AS value
        FROM ({source}) ORDER BY log_id, chain
    """


def _rule(
    name: str,
    title: str,
    advice: str,
    sql: str,
    see: tuple[dict, str],
    *,
    severity: str = "warning",
    above: int = 0,
    no_data: str = "OK",
) -> dict:
    board, panel_title = see
    (panel_id,) = (panel["id"] for panel in board["panels"] if panel["title"] == panel_title)
    threshold = {
        "refId": "B",
        "datasource": {"type": "__expr__", "uid": "__expr__"},
        "type": "threshold",
        "expression": "A",
        "conditions": [{"evaluator": {"type": "gt", "params": [above]}}],
    }
    return {
        "uid": f"wardstream-{name}",
        "title": title,
        "condition": "B",
        "for": "0s",
        "noDataState": no_data,
        "execErrState": "Error",
        "labels": {"severity": severity},
        "annotations": {"summary": advice, "__dashboardUid__": board["uid"], "__panelId__": str(panel_id)},
        "dashboardUid": board["uid"],
        "panelId": panel_id,
        "data": [
            {
                "refId": "A",
                "datasourceUid": DATASOURCE["uid"],
                "relativeTimeRange": {"from": WINDOW_SECONDS, "to": 0},
                "model": target(sql),
            },
            {"refId": "B", "datasourceUid": "__expr__", "model": threshold},
        ],
    }


_RULES = [
    _rule(
        "went-ahead",
        "A risky action went ahead in a marked session",
        "Read the session's timeline, and check what the action did.",
        _by_agent(t.WENT_AHEAD),
        (threats.DASHBOARD, "Risky actions that went ahead in marked sessions"),
        severity="critical",
    ),
    _rule(
        "secret",
        "A call carried a secret",
        "If the call was approved, or the policy is in shadow mode, rotate the secret.",
        _by_agent("has(reasons, 'secret_in_arguments')"),
        (threats.DASHBOARD, "Why actions were stopped"),
        severity="critical",
    ),
    _rule(
        "injections",
        "A burst of injections",
        "Ten or more in ten minutes. Find the sender or the tool that brings them in.",
        _by_agent(t.INJECTION),
        (threats.DASHBOARD, "Latest injections"),
        above=9,
    ),
    _rule(
        "turned",
        "An established contact turned suspicious",
        "The account may be stolen. Read its history, and consider `wardstream contacts block`.",
        _by_agent(t.TURNED),
        (contacts.DASHBOARD, "Established contacts that turned suspicious"),
    ),
    _rule(
        "not-scanned",
        "Text was not scanned",
        "The detector failed or was too slow. See the worker's log.",
        _by_agent(t.NOT_SCANNED),
        (health.DASHBOARD, "Failures"),
    ),
    _rule(
        "silent-chain",
        "A chain has no recent checkpoint",
        "Its worker or the sink has stopped, or cannot sign.",
        _by_chain("age", t.CHECKPOINTS),
        (health.DASHBOARD, "Checkpoints"),
        severity="critical",
        above=t.STALE_SECONDS,
        no_data="Alerting",
    ),
    _rule(
        "unsigned",
        "Records wait for a checkpoint",
        "Records over five minutes old are under no checkpoint. Check the signer and the sink.",
        _by_chain("overdue", t.CHECKPOINTS),
        (health.DASHBOARD, "Checkpoints"),
    ),
    _rule(
        "broken-chain",
        "A chain has a gap or a fork",
        "Run wardstream verify, which names the first bad record.",
        _by_chain("missing + forked", t.chain_faults(t.LAST_DAY)),
        (health.DASHBOARD, "Chains"),
        severity="critical",
    ),
    _rule(
        "key-change",
        "The signing key changed",
        "A new trail's first key does this too. Otherwise make sure that an operator meant it.",
        f"SELECT count() AS value FROM {t.RECORDS} WHERE {t.IN_RANGE} AND kind = 'key_change'",
        (health.DASHBOARD, "Operators' changes"),
    ),
]

RULES = {
    "apiVersion": 1,
    "groups": [{"orgId": 1, "name": "wardstream", "folder": "wardstream", "interval": "1m", "rules": _RULES}],
}
