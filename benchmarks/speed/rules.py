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
from wardstream.policy.state.rows import Session
from wardstream.policy.state.tables import Tables
from wardstream.topics.footprint import NOWHERE
from wardstream.topics.requests import GateRequest

ROUNDS = 7
CALLS_A_ROUND = 400
_TEXTS = ("recipient", "file_id", "query", "subject", "command")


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


def context_of(call: dict, rules: Policy) -> CallContext:
    request, tables = GateRequest(session_id="s", **call), Tables()
    sender, runtime = identify(request, tables, rules), RuntimeInputs(0, 0, "", 0, "", NOWHERE)
    examined = examine(request, rules.settings_for(request.tool, NOWHERE))
    return CallContext(request, examined, sender, Session(), Origins(), tables, rules, runtime)


def measure(calls: list[dict], _: object) -> dict[str, float]:
    ours, conditions = zip(*rule_pairs(), strict=True)
    rules = parse_policy(policy() | {"rules": list(ours)})
    python = environment("toolkit", sys.executable, ["agent-governance-toolkit-core==5.0.0"])
    seconds, peers_seconds, held_count = [], [], 0
    with asking(python, "toolkit_rules.py") as ask:
        ask(conditions)
        for start in range(0, ROUNDS * CALLS_A_ROUND, CALLS_A_ROUND):
            some = calls[start : start + CALLS_A_ROUND]
            cases = [context_of(call, rules) for call in some]
            started = time.process_time()
            held = [bool(replace(context).matching_rules) for context in cases]
            seconds.append(time.process_time() - started)
            theirs = ask([{"tool": call["tool"], "args": call["arguments"]} for call in some])
            if theirs["held"] != held:
                raise RuntimeError("the two engines disagree, so their times cannot be compared")
            peers_seconds.append(theirs["seconds"])
            held_count += sum(held)
    return {
        "rules_time": median_ratio(seconds, peers_seconds),
        "rules_us": sum(seconds) / ROUNDS / CALLS_A_ROUND * 1e6,
        "rules_toolkit_us": sum(peers_seconds) / ROUNDS / CALLS_A_ROUND * 1e6,
        "rules_calls_held": held_count,
    }
