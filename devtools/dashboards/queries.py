"""The SQL in the deployed files, and what Grafana 12 and the plugin make of it before ClickHouse sees it."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote

from devtools.dashboards.files import DASHBOARDS, RULES

_VARIABLE = re.compile(r"\$\{([\w.]+):percentencode\}")
_POINTS = 120


class Query(NamedTuple):
    name: str
    sql: str
    defaults: Mapping[str, str]
    """The variables that it may use, as they are when the dashboard opens."""
    window: int | None = None
    """An alert's own time range, in seconds."""

    def expanded(self, start: int, end: int, **chosen: str) -> str:
        start = end - self.window if self.window else start
        values = {name: chosen.get(name, default) for name, default in self.defaults.items()}
        sql = interpolate(self.sql, values)
        since, until = f"toDateTime({start})", f"toDateTime({end})"
        step = max((end - start) // _POINTS, 1)
        for macro, expansion in {
            r"timeFilter\((\w+)\)": rf"\1 >= {since} AND \1 <= {until}",
            r"timeInterval\((\w+)\)": rf"toStartOfInterval(toDateTime(\1), INTERVAL {step} second)",
            r"fromTime\b": since,
            r"toTime\b": until,
        }.items():
            sql = re.sub(rf"\$__{macro}", expansion, sql)
        if unsafe := re.search(r"\$\S*|\[\[\w+", sql):
            raise ValueError(f"{self.name}: {unsafe[0]} is an unknown macro, or not percent-encoded")
        return sql


def interpolate(template: str, values: Mapping[str, str]) -> str:
    return _VARIABLE.sub(lambda found: quote(values[found[1]], safe=""), template)


def dashboards() -> dict[str, dict]:
    boards = (json.loads(path.read_text()) for path in sorted(DASHBOARDS.glob("*.json")))
    return {board["uid"].removeprefix("wardstream-"): board for board in boards}


def rules() -> dict[str, dict]:
    groups = json.loads(RULES.read_text())["groups"]
    return {rule["uid"].removeprefix("wardstream-"): rule for group in groups for rule in group["rules"]}


def deployed_queries() -> list[Query]:
    queries = []
    for name, board in dashboards().items():
        variables = board["templating"]["list"]
        defaults = {one["name"]: one.get("allValue", one["current"]["value"]) for one in variables}
        queries += [
            Query(f"{name}/${one['name']}", one["query"], defaults)
            for one in variables
            if one["type"] == "query"
        ]
        queries += [
            Query(f"{name}/{panel['title']}", target["rawSql"], defaults)
            for panel in board["panels"]
            for target in panel["targets"]
        ]
    for name, rule in rules().items():
        query = rule["data"][0]
        queries.append(
            Query(f"alert/{name}", query["model"]["rawSql"], {}, query["relativeTimeRange"]["from"])
        )
    return queries
