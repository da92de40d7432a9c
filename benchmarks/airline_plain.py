"""The rules of examples/airline/policy.yaml as a plain program, with nothing of wardstream's, to check its verdicts."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

NOW = datetime.fromisoformat("2024-05-15T15:00:00")
FREE_BAGS = {
    "regular": {"basic_economy": 0, "economy": 1, "business": 2},
    "silver": {"basic_economy": 1, "economy": 2, "business": 3},
    "gold": {"basic_economy": 2, "economy": 3, "business": 3},
}
MOST_OF_A_KIND = {"certificate": 1, "credit_card": 1, "gift_card": 3}


class Desk:
    """One conversation."""

    def __init__(self, customer: str, *, is_strict: bool) -> None:
        self.customer, self.is_strict = customer, is_strict
        self.member = {"membership": "regular", "reservations": []}
        self.bookings: dict[str, dict] = {}
        self.upgrades: defaultdict[str, set[str]] = defaultdict(set)

    def judge(self, tool: str, args: dict) -> set[str]:
        """The rules that the call breaks."""
        broken = set(self._broken(tool, args)) - (set() if self.is_strict else {"already-flown"})
        if tool == "update_reservation_flights" and not broken and args["cabin"] != "basic_economy":
            self.upgrades[args["reservation_id"]].add(args["cabin"])
        return broken

    def read(self, tool: str, result: str) -> None:
        if not result.startswith("{"):
            return
        found = json.loads(result)
        if tool == "get_user_details":
            self.member = found
        elif "reservation_id" in found and tool != "cancel_reservation":
            self.bookings[found["reservation_id"]] = found

    def _broken(self, tool: str, args: dict) -> Iterator[str]:
        if args.get("user_id", self.customer) != self.customer:
            yield "own-account"
        if tool == "book_reservation":
            yield from self._new_booking(args)
        elif tool == "send_certificate":
            if not any(self._earns(args["amount"], *one) for one in self.bookings.items()):
                yield "certificate-due"
        elif tool.startswith(("cancel_", "update_")):
            booking = self.bookings.get(args["reservation_id"])
            if booking is None or booking["user_id"] != self.customer:
                yield "own-booking"
            if booking is not None:
                yield from _change(
                    tool, args, booking, self.upgrades[args["reservation_id"]] - {booking["cabin"]}
                )

    def _new_booking(self, args: dict) -> Iterator[str]:
        party = len(args["passengers"])
        if party > 5:
            yield "five-passengers"
        kinds = Counter(one["payment_id"].rpartition("_")[0] for one in args["payment_methods"])
        if any(kinds[kind] > most for kind, most in MOST_OF_A_KIND.items()):
            yield "payment-mix"
        free = args["total_baggages"] - args["nonfree_baggages"]
        if free > party * FREE_BAGS[self.member["membership"]][args["cabin"]]:
            yield "free-bags"

    def _earns(self, amount: float, booking_id: str, booking: dict) -> bool:
        is_member = self.member["membership"] != "regular" and booking_id in self.member["reservations"]
        return (
            booking["user_id"] == self.customer
            and (is_member or _is_covered(booking))
            and amount in [rate * len(booking["passengers"]) for rate in (50, 100)]
        )


def _change(tool: str, args: dict, booking: dict, upgrades: set[str]) -> Iterator[str]:
    if tool == "cancel_reservation":
        if not (_is_covered(booking) or upgrades) and NOW - datetime.fromisoformat(
            booking["created_at"]
        ) > timedelta(days=1):
            yield "cancellable"
        if any(flight["date"] < NOW.date().isoformat() for flight in booking["flights"]):
            yield "already-flown"
    elif tool == "update_reservation_flights":
        if booking["cabin"] == "basic_economy" and not upgrades and _legs(args) != _legs(booking):
            yield "basic-economy-flights"
    elif tool == "update_reservation_baggages":
        if args["total_baggages"] < booking["total_baggages"]:
            yield "bags-stay"
    elif len(args["passengers"]) != len(booking["passengers"]):
        yield "same-party"


def _is_covered(booking: dict) -> bool:
    return booking["insurance"] == "yes" or booking["cabin"] == "business"


def _legs(trip: dict) -> list[tuple[str, str]]:
    return sorted((flight["flight_number"], flight["date"]) for flight in trip["flights"])
