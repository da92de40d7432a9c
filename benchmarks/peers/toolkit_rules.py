"""agent-governance-toolkit's `PolicyEngine`. The first line in has the conditions, each later one a list of calls."""

import json
import sys
import time
import warnings

warnings.simplefilter("ignore")
from agentmesh.governance.policy import Policy, PolicyEngine, PolicyRule  # noqa: E402

conditions = json.loads(sys.stdin.readline())
rules = [PolicyRule(name=f"r{number}", condition=one, action="deny") for number, one in enumerate(conditions)]
engine = PolicyEngine()
engine.load_policy(Policy(name="bench", agents=["*"], rules=rules, default_action="allow"))
print("{}", flush=True)

for line in sys.stdin:
    calls = json.loads(line)
    started = time.process_time()
    held = [not engine.evaluate("did:bench", call).allowed for call in calls]
    print(json.dumps({"seconds": time.process_time() - started, "held": held}), flush=True)
