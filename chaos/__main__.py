"""Runs the fault harness, prints its report as JSON, and exits with 1 unless every promise held."""

import argparse
import json
import logging
import math
import shutil
import signal
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from chaos.plan import FAULTS, full_plan
from chaos.run import Settings, run
from devtools.broker import NoBroker

EXAMPLES = 5


def main() -> int | str:
    parser = argparse.ArgumentParser(prog="python -m chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="Of the load and the order of the faults.")
    parser.add_argument("--events", type=int, default=100_000, help="At least this many. Default: 100,000.")
    parser.add_argument(
        "--faults", nargs="+", choices=FAULTS, metavar="NAME", help=f"Default: all of {', '.join(FAULTS)}."
    )
    parser.add_argument(
        "--no-fencing", action="store_true", help="Take the fencing out. The run should fail."
    )
    parser.add_argument(
        "--minutes", type=float, default=math.inf, help="After these, strike no more, audit and fail."
    )
    options = parser.parse_args()
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    folder = Path(tempfile.mkdtemp(prefix="wardstream-chaos-"))
    print(f"The processes' logs are in {folder}, which stays after a failure or a crash.", file=sys.stderr)
    faults = options.faults or full_plan(options.seed)
    try:
        report, _ = run(
            Settings(faults, options.events, options.seed, not options.no_fencing, minutes=options.minutes),
            folder,
        )
    except NoBroker as error:
        return str(error)
    broken = {
        promise: {"times": len(ways), "examples": ways[:EXAMPLES]}
        for promise, ways in report.broken_promises.items()
    }
    print(json.dumps({**asdict(report), "broken_promises": broken, "passed": report.has_passed}, indent=1))
    if report.has_passed and not report.unplanned_exits:
        shutil.rmtree(folder)
    return 0 if report.has_passed else 1


if __name__ == "__main__":
    sys.exit(main())
