"""Which files are generated, and their text."""

import json
from pathlib import Path

from devtools.dashboards import alerts, contacts, health, overview, session, threats

FOLDER = Path(__file__).parents[2] / "deploy" / "grafana"
DASHBOARDS = FOLDER / "dashboards"
RULES = FOLDER / "provisioning" / "alerting" / "rules.json"


def generated() -> dict[Path, str]:
    boards = [module.DASHBOARD for module in (overview, threats, session, contacts, health)]
    documents = {DASHBOARDS / f"{board['uid']}.json": board for board in boards} | {RULES: alerts.RULES}
    return {path: json.dumps(document, indent=2) + "\n" for path, document in documents.items()}
