"""Grafana's JSON for panels, variables and dashboards."""

import re

from devtools.dashboards.terms import AGENT_PREFIX, ALL_AGENTS, IN_RANGE, RECORDS

DATASOURCE = {"type": "grafana-clickhouse-datasource", "uid": "wardstream"}
PLUGIN_VERSION = "4.20.0"
GRID_WIDTH = 24

_COLOURS = {
    "pass": "green",
    "allow": "green",
    "flag": "orange",
    "prompt_user": "orange",
    "block": "red",
    "deny": "red",
}
_WIDTHS = {"Time": 170, "Verdict": 170, "Score": 70, "Risk": 80, "Trust": 90, "Text": 480, "Explanation": 480}


def target(sql: str, *, is_series: bool = False) -> dict:
    return {
        "refId": "A",
        "datasource": DATASOURCE,
        "pluginVersion": PLUGIN_VERSION,
        "editorType": "sql",
        "queryType": "timeseries" if is_series else "table",
        "format": 0 if is_series else 1,
        "rawSql": "\n".join(line.strip() for line in sql.splitlines() if line.strip()),
    }


def stats(title: str, description: str, sql: str, *, alarming: tuple[str, ...] = ()) -> dict:
    """One number for each column. The alarming ones turn red above zero."""
    options = {
        "reduceOptions": {"calcs": ["lastNotNull"], "values": False},
        "textMode": "value_and_name",
        "colorMode": "value",
        "graphMode": "none",
        "orientation": "vertical",
    }
    defaults = {"unit": "locale", "color": {"mode": "fixed", "fixedColor": "text"}}
    overrides = [_override(name, _red_from(1)) for name in alarming]
    return _panel("stat", title, description, target(sql), (GRID_WIDTH, 4), options, defaults, overrides)


def series(title: str, description: str, sql: str, *, width: int = 12) -> dict:
    options = {"legend": {"showLegend": True, "placement": "bottom"}, "tooltip": {"mode": "multi"}}
    defaults = {"min": 0, "custom": {"drawStyle": "bars", "fillOpacity": 80, "stacking": {"mode": "normal"}}}
    overrides = [
        _override(name, {"color": {"mode": "fixed", "fixedColor": _COLOURS[name]}})
        for name in _columns(sql)
        if name in _COLOURS
    ]
    query = target(sql, is_series=True)
    panel = _panel("timeseries", title, description, query, (width, 8), options, defaults, overrides)
    return panel | {"maxDataPoints": 120}


def table(
    title: str,
    description: str,
    sql: str,
    *,
    width: int = GRID_WIDTH,
    height: int = 9,
    red_from: dict[str, int] | None = None,
    seconds: tuple[str, ...] = (),
) -> dict:
    """Agents' text appears only here, in plain cells: never as Markdown, an image or a link's address."""
    columns = _columns(sql)
    properties: dict[str, dict] = {name: {} for name in columns}
    for name in properties.keys() & _WIDTHS.keys():
        properties[name]["custom.width"] = _WIDTHS[name]
    for name, link in _links(columns).items():
        properties[name]["links"] = [link]
    for name in seconds:
        properties[name]["unit"] = "s"
    for name, limit in (red_from or {}).items():
        properties[name] |= _red_from(limit) | {"custom.cellOptions": {"type": "color-text"}}
    if "Verdict" in columns:
        colours = {
            verdict + mode: {"color": colour}
            for verdict, colour in _COLOURS.items()
            for mode in ("", " (shadow)")
        }
        properties["Verdict"] |= {
            "color": {"mode": "fixed", "fixedColor": "text"},
            "mappings": [{"type": "value", "options": colours}],
            "custom.cellOptions": {"type": "color-text"},
        }
    defaults = {"custom": {"cellOptions": {"type": "auto"}, "filterable": True, "inspect": True}}
    overrides = [_override(name, chosen) for name, chosen in properties.items() if chosen]
    options = {"showHeader": True, "cellHeight": "sm"}
    return _panel("table", title, description, target(sql), (width, height), options, defaults, overrides)


def textbox(name: str, label: str) -> dict:
    return {
        "type": "textbox",
        "name": name,
        "label": label,
        "query": "",
        "current": {"text": "", "value": ""},
    }


AGENT = {
    "type": "query",
    "name": "agent",
    "label": "Agent",
    "datasource": DATASOURCE,
    # The plugin takes the first column as the value and the second as its label.
    "query": (
        f"SELECT concat('{AGENT_PREFIX}', agent_id) AS value, agent_id AS label FROM {RECORDS} "
        f"WHERE {IN_RANGE} AND agent_id != '' GROUP BY agent_id ORDER BY count() DESC, agent_id LIMIT 1000"
    ),
    "refresh": 2,  # When the time range changes.
    "sort": 1,
    "multi": False,
    "includeAll": True,
    "allValue": ALL_AGENTS,
    "current": {"text": "All", "value": "$__all"},
}


def dashboard(name: str, title: str, variables: list[dict], panels: list[dict]) -> dict:
    others = {"type": "dashboards", "title": "wardstream", "tags": ["wardstream"], "asDropdown": False}
    return {
        "uid": f"wardstream-{name}",
        "title": title,
        "tags": ["wardstream"],
        "schemaVersion": 41,
        "editable": False,
        "graphTooltip": 1,
        "timezone": "utc",
        "time": {"from": "now-24h", "to": "now"},
        "refresh": "1m",
        "links": [others | {"keepTime": True, "includeVars": True}],
        "templating": {"list": variables},
        "panels": _laid_out(panels),
    }


def _panel(
    kind: str,
    title: str,
    description: str,
    query: dict,
    size: tuple[int, int],
    options: dict,
    defaults: dict,
    overrides: list[dict],
) -> dict:
    return {
        "type": kind,
        "title": title,
        "description": description,
        "gridPos": {"w": size[0], "h": size[1]},
        "datasource": DATASOURCE,
        "targets": [query],
        "options": options,
        "fieldConfig": {"defaults": defaults, "overrides": overrides},
    }


def _laid_out(panels: list[dict]) -> list[dict]:
    placed, x, y, bottom = [], 0, 0, 0
    for number, panel in enumerate(panels, start=1):
        size = panel["gridPos"]
        if x + size["w"] > GRID_WIDTH:
            x, y = 0, bottom
        placed.append({"id": number, **panel, "gridPos": {"x": x, "y": y, **size}})
        x, bottom = x + size["w"], max(bottom, y + size["h"])
    return placed


def _links(columns: list[str]) -> dict[str, dict]:
    if "Agent" not in columns:
        return {}
    agent = f"${{__url_time_range}}&var-agent={AGENT_PREFIX}{_cell('Agent')}"
    destinations = {
        "Agent": ("Threats to this agent", f"threats?{agent}"),
        "Session": ("Investigate this session", f"session?{agent}&var-session={_cell('Session')}"),
        "Sender": ("This sender's history", f"contacts?{agent}&var-sender={_cell('Sender')}"),
    }
    return {
        name: {"title": title, "url": f"/d/wardstream-{rest}"}
        for name, (title, rest) in destinations.items()
        if name in columns
    }


def _cell(column: str) -> str:
    return f"${{__data.fields.{column}:percentencode}}"


def _columns(sql: str) -> list[str]:
    return re.findall(r'AS "([^"]+)"', sql)


def _red_from(limit: int) -> dict:
    steps = [{"color": "green", "value": None}, {"color": "red", "value": limit}]
    return {"color": {"mode": "thresholds"}, "thresholds": {"mode": "absolute", "steps": steps}}


def _override(column: str, properties: dict) -> dict:
    return {
        "matcher": {"id": "byName", "options": column},
        "properties": [{"id": name, "value": value} for name, value in properties.items()],
    }
