"""`wardstream` under a wrong clock, with no timeouts, or as a later release whose policy has one more key."""

import os
import time

if shift := float(os.environ.get("TEST_CLOCK_SHIFT", 0)):
    real = time.time_ns
    time.time_ns = lambda: real() + int(shift * 1e9)
    time.time = lambda: time.time_ns() / 1e9

if os.environ.get("TEST_NO_TIMEOUTS"):
    from wardstream.sinks.webhook import sender
    from wardstream.topics import limits

    sender.TIMEOUT_SECONDS = limits.STALL_SECONDS = 86_400

if os.environ.get("TEST_LATER_RELEASE"):
    from pydantic import create_model

    from wardstream.policy import document

    document.Policy = create_model("Policy", __base__=document.Policy, later_key=(str, "its default"))

from wardstream.cli import main

main()
