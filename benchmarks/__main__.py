"""python -m benchmarks --data FOLDER [--json] [--only PART]... [--records N] [--condensed]"""

import argparse
import json
import logging
import os
import sys
from pathlib import Path

from benchmarks.speed import embedded, growth, hook, kafka, large_calls, rules, steps, trail
from benchmarks.speed.workload import ROOT, load_calls

PARTS = {
    "rules": rules,
    "steps": steps,
    "hook": hook,
    "embedded": embedded,
    "kafka": kafka,
    "large_calls": large_calls,
    "growth": growth,
    "trail": trail,
}
TARGETS = {
    "kafka_latency": "at most 2.0",
    "kafka_throughput": "at least 0.7",
    "embedded_throughput": "at least 6",
    "rules_time": "at most 0.3",
    "rules_with_facts_time": "at most 0.3",
    "hook_process": "at most 2.5",
    "embedded_beside_large_calls": "at most 10",
    "kafka_beside_large_calls": "at most 10",
    "growth": "at most 1.5",
    "memory_growth": "at most 1.5",
    "one_shot_time": "at most 1.5",
    "one_shot_memory": "at most 1.5",
}


def main() -> None:
    parser = argparse.ArgumentParser(description="The speed benchmarks; docs/performance.md has the method.")
    data = os.environ.get("DATA") or ROOT.parent / "shared" / "data"
    parser.add_argument("--data", type=Path, default=data, help="the folder with commands/ and agentdojo/")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument("--records", type=int, default=1_000_000, help="in the larger trail")
    parser.add_argument("--condensed", action="store_true", help="for growth: one record for each session")
    options = parser.parse_args()
    if not (options.data / "commands").is_dir():
        parser.error("give --data, or DATA to make: the folder with commands/ and agentdojo/")
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # It reports each try while the broker starts.
    calls = load_calls(options.data)
    figures = {}
    for name in options.only or PARTS:
        print(f"Measuring {name}", file=sys.stderr)
        figures |= {key: round(value, 3) for key, value in PARTS[name].measure(calls, options).items()}
    if options.json:
        print(json.dumps(figures, indent=2))
    else:
        for key, value in figures.items():
            print(f"{key:42}{value:>14,.2f}  {TARGETS.get(key, '')}")


if __name__ == "__main__":
    main()
