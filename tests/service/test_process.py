import subprocess
import sys

import pytest

PROGRAM = """
import asyncio, signal
from wardstream.service.process import run_until_signalled

async def service(stop):
    signal.raise_signal(signal.SIGTERM)
    await {awaited}.wait()

run_until_signalled(service, stop_within={seconds})
"""


@pytest.mark.parametrize(("awaited", "seconds", "status"), [("stop", 600, 0), ("asyncio.Event()", 0.1, 1)])
def test_a_signal_ends_the_process_even_if_its_service_will_not_stop(awaited, seconds, status):
    command = [sys.executable, "-c", PROGRAM.format(awaited=awaited, seconds=seconds)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (ended.returncode, "still not stopped" in ended.stderr) == (status, bool(status))
