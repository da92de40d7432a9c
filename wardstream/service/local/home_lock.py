"""Sharing a home between commands: its service answers if one runs, and otherwise each takes a turn at its lock."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack

from wardstream.client.http import require_listener
from wardstream.errors import NoVerdict
from wardstream.home import Home
from wardstream.locks import HomeBusy, holding_data, is_served

TURN_SECONDS = 120
POLL_SECONDS = 0.05


async def take_turn(
    home: Home, seconds: float = TURN_SECONDS, warm_up: Callable[[], Awaitable[None]] | None = None
) -> ExitStack | None:
    """The home's lock, which closing gives back; or None once the home's service is listening.

    `warm_up` is the slow part of starting. It runs before the lock is taken, so it keeps nobody waiting.
    """
    deadline = time.monotonic() + seconds
    while True:
        try:
            # A `serve` that waits for the home counts as serving, so no later command overtakes it.
            if is_served(home):
                if not home.service_url.exists():
                    raise HomeBusy("`wardstream serve` is still starting")
                require_listener()
                return None
            if warm_up is None:
                turn = ExitStack()
                turn.enter_context(holding_data(home, 0))
                return turn
        except (HomeBusy, NoVerdict) as error:
            if time.monotonic() >= deadline:
                raise NoVerdict(f"no turn in {seconds:g} s: {error}") from None
            await asyncio.sleep(POLL_SECONDS)
        else:
            await warm_up()
            warm_up, deadline = None, time.monotonic() + seconds
