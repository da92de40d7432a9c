"""ClawStrike's own `gate`, called in process with its SQLite audit log on. Each line in is a list of calls."""

import asyncio
import json
import sqlite3
import sys
import time
from unittest.mock import patch

from clawstrike import mcpserver
from clawstrike.config import ClawStrikeConfig
from clawstrike.db import setup_audit_db

config = ClawStrikeConfig.model_validate({"audit": {"db_path": sys.argv[1]}})
setup_audit_db(config.audit.db_path)
with patch.object(mcpserver, "create_classifier"):
    mcpserver.init_server(config)


async def run(calls, in_flight):
    waiting, failures = iter(calls), []

    async def caller():
        for call in waiting:
            try:
                await mcpserver.gate(**call)
            except sqlite3.OperationalError as error:  # Its writers can wait out SQLite's lock.
                failures.append(error)

    started = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(in_flight)))
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "verdicts": len(calls) - len(failures), "failures": len(failures)}


for line in sys.stdin:
    print(json.dumps(asyncio.run(run(**json.loads(line)))), flush=True)
