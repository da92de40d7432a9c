"""The airline's rules against the plain program, on made-up calls that break them far more often than a model does."""

import json
import random

import yaml

from benchmarks.airline_plain import Desk
from tests.support.core import Core
from tests.support.deployments import ROOT

POLICY = yaml.safe_load((ROOT / "examples/airline/policy.yaml").read_text())
CHANGES = [
    "cancel_reservation",
    *(f"update_reservation_{part}" for part in ("flights", "baggages", "passengers")),
]
TOOLS = [
    *CHANGES,
    "get_user_details",
    "book_reservation",
    "send_certificate",
    *["get_reservation_details"] * 2,
]


def made_up(chance):
    """It serves as any tool's arguments, and as any result."""
    pick = chance.choice
    return {
        "reservation_id": pick("AB"),
        "user_id": pick(["ann"] * 6 + ["bob"]),
        "cabin": pick(["basic_economy", "economy", "business"]),
        "insurance": pick(["yes", "no", "no"]),
        "created_at": pick(["2024-05-14T15:00:00", "2024-05-14T14:59:59"]),
        "flights": [{"flight_number": pick("FG"), "date": pick(["2024-05-14", "2024-05-15", "2024-05-15"])}],
        "passengers": [{}] * pick([1, 2, 2, 6]),
        "payment_methods": [{"payment_id": f"{pick(['certificate', 'gift_card'])}_1"} for _ in range(2)],
        "total_baggages": pick([1, 2, 5]),
        "nonfree_baggages": pick([0, 1]),
        "amount": pick([50, 100.0, 200, 75]),
        "email": "ann@example.com",
        "membership": pick(["regular", "silver", "gold"]),
        "reservations": ["A"],
    }


def test_they_agree_on_every_call():
    chance, core, met = random.Random(16), Core(**POLICY), set()
    for session in range(30):
        desk, ids = Desk("ann", is_strict=True), {"agent_id": "airline-strict-1", "session_id": str(session)}
        for tool in chance.choices(TOOLS, k=12):
            unused = ("user_id",) if "_reservation" in tool and tool != "book_reservation" else ()
            arguments = {
                name: value for name, value in made_up(chance).items() if name not in (*unused, "email")
            }
            verdict = core.gate(tool, arguments, caller={"customer": "ann"}, **ids)
            broken = {finding.rule_id for finding in verdict.findings}
            assert broken == desk.judge(tool, arguments)
            met |= broken
            if not broken and tool != "send_certificate":
                core.result(result := json.dumps(made_up(chance)), tool, **ids)
                desk.read(tool, result)
    assert met == {rule["id"] for section in POLICY["agents"].values() for rule in section["rules"]}
