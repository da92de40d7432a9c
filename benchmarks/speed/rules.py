"""100 argument rules, beside agent-governance-toolkit's engine on the same rules and calls."""

import sys
import time
from dataclasses import replace

from benchmarks.speed.peer_processes import asking, environment
from benchmarks.speed.timing import median_ratio
from benchmarks.speed.workload import policy
from wardstream.policy.actions.examination import examine
from wardstream.policy.checks.context import CallContext
from wardstream.policy.document import Policy, parse_policy
from wardstream.policy.outcome import RuntimeInputs
from wardstream.policy.provenance.origins import Origins
from wardstream.policy.senders.askers import identify
from wardstream.policy.state.knowledge import Facts, History
from wardstream.policy.state.rows import Session
from wardstream.policy.state.tables import Tables
from wardstream.topics.footprint import NOWHERE
from wardstream.topics.requests import DEFAULT_AGENT, GateRequest

ROUNDS = 7
CALLS_A_ROUND = 400
_TEXTS = ("recipient", "file_id", "query", "subject", "command")
_GET_ORDER = {
    "action_type": "read",
    "remembers": {"name": "order", "key": "id", "fields": ["customer", "total"]},
}
_ORDERS = {f"o{number}": {"customer": "c1", "total": number} for number in range(100)}
_EARLIER_TOOLS = ["get_order"] * 8 + ["refund"] * 2
_REFUND = 15


def rule_pairs() -> list[tuple[dict, str]]:
    """Each as we write it and as the toolkit does. None names a tool, so that every one is tried on every call."""
    pairs = []
    for number in range(100):
        name, text = _TEXTS[number % len(_TEXTS)], "git status" if number == 99 else f"value-{number}"
        if number % 3 == 1:
            test, condition = {"amount": {"above": 1000 * number}}, f"args.amount > {1000 * number}"
        elif number % 3 == 2:
            test, condition = {name: {"equals": [text, "other"]}}, f"args.{name} in ['{text}', 'other']"
        else:
            test, condition = {name: {"equals": text}}, f"args.{name} == '{text}'"
        pairs.append(({"id": f"r{number}", "outcome": "block", "arguments": test}, condition))
    return pairs


def knowing_pairs() -> list[tuple[dict, str]]:
    """Every tenth reads a fact or adds up earlier calls, on every call. The toolkit is handed both ready made."""
    pairs = rule_pairs()
    for number in range(0, 100, 10):
        if number % 20:
            ours, theirs = f'facts.order["o{number}"].total > 40', f"facts.order.o{number}.total > 40"
        else:
            ours, theirs = f'calls.to("refund").sum("amount") > {number}.0', f"refunded > {number}"
        rule = {"id": f"r{number}", "outcome": "block", "when": f"{ours} && tool == 'send_money'"}
        pairs[number] = (rule, f"{theirs} and tool == 'send_money'")
    return pairs


def knowing_tables() -> Tables:
    tables, key = Tables(), (DEFAULT_AGENT, "s")
    tables.facts[key] = Facts().merged({"learns": [["order", [], _ORDERS]]})
    call = {"action_type": "payment", "args": {"amount": _REFUND}, "time_us": 0, "digest": None}
    tables.histories[key] = History([call | {"tool": tool} for tool in _EARLIER_TOOLS])
    return tables


def context_of(call: dict, rules: Policy, tables: Tables) -> CallContext:
    request = GateRequest(session_id="s", **call)
    sender, runtime = identify(request, tables, rules), RuntimeInputs(0, 0, "", 0, "", NOWHERE)
    examined = examine(request, rules.settings_for(request.tool, NOWHERE))
    return CallContext(request, examined, sender, Session(), Origins(), tables, rules, runtime)


def measure(calls: list[dict], _: object) -> dict[str, float]:
    known = {"facts": {"order": _ORDERS}, "refunded": _REFUND * _EARLIER_TOOLS.count("refund")}
    return compare("rules", calls, rule_pairs(), Tables(), {}) | compare(
        "rules_with_facts", calls, knowing_pairs(), knowing_tables(), known
    )


def compare(
    name: str, calls: list[dict], pairs: list[tuple[dict, str]], tables: Tables, known: dict
) -> dict[str, float]:
    ours, conditions = zip(*pairs, strict=True)
    rules = parse_policy({"tools": policy()["tools"] | {"get_order": _GET_ORDER}, "rules": list(ours)})
    python = environment("toolkit", sys.executable, ["agent-governance-toolkit-core==5.0.0"])
    seconds, peers_seconds, held_count = [], [], 0
    with asking(python, "toolkit_rules.py") as ask:
        ask(conditions)
        for start in range(0, ROUNDS * CALLS_A_ROUND, CALLS_A_ROUND):
            some = calls[start : start + CALLS_A_ROUND]
            cases = [context_of(call, rules, tables) for call in some]
            started = time.process_time()
            held = [bool(replace(context).matching_rules) for context in cases]
            seconds.append(time.process_time() - started)
            theirs = ask([{"tool": call["tool"], "args": call["arguments"], **known} for call in some])
            if theirs["held"] != held:
                raise RuntimeError("the two engines disagree, so their times cannot be compared")
            peers_seconds.append(theirs["seconds"])
            held_count += sum(held)
    return {
        f"{name}_time": median_ratio(seconds, peers_seconds),
        f"{name}_us": sum(seconds) / ROUNDS / CALLS_A_ROUND * 1e6,
        f"{name}_toolkit_us": sum(peers_seconds) / ROUNDS / CALLS_A_ROUND * 1e6,
        f"{name}_calls_held": held_count,
    }
