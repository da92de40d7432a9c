"""In the embedded runtime, the configuration file's policy takes effect when the file changes."""

import asyncio
import logging
from pathlib import Path

from wardstream.config import Config, ConfigError, parse_config
from wardstream.errors import Refusal, WardstreamError
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.pipeline import Pipeline, publish_policy
from wardstream.topics.encoding import json_digest

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25
PRINCIPAL = "(configuration file)"
_LAST_ADOPTED = "configuration_digest"


async def adopt_if_changed(config: Config, pipeline: Pipeline, log: SqliteLog) -> None:
    """An unchanged file is left alone, so that a restart does not undo a `policy publish`."""
    document = config.policy_document()
    digest = json_digest([config.revision, document])
    if digest == await log.note(_LAST_ADOPTED):
        return
    try:
        revision = await publish_policy(pipeline, document, config.revision, PRINCIPAL)
    except Refusal as refusal:
        if refusal.code != "stale_policy":
            raise
        logger.error("the configuration file's policy is refused: %s", refusal.message)
        return
    await log.set_note(_LAST_ADOPTED, digest)
    logger.info("policy revision %d is in force", revision)


async def watch(path: Path, running: Config, pipeline: Pipeline, log: SqliteLog) -> None:
    seen = handled = None
    while True:
        await asyncio.sleep(POLL_SECONDS)
        before, seen = seen, await asyncio.to_thread(_read, path)
        # Half-way through a save the file is empty, gone or cut short, and would read as a laxer policy.
        if not seen.strip() or seen != before or seen == handled:
            continue
        try:
            config = parse_config(seen, warn=handled is not None)
            await adopt_if_changed(config, pipeline, log)
            if config.deployment() != running.deployment():
                logger.warning("%s: the changed deployment settings need a restart", path)
        except ConfigError as error:
            logger.error("%s is refused, and the last valid policy stays: %s", path, error)
        except WardstreamError as error:
            logger.error("%s is not in force yet: %s", path, error)
            continue
        handled = seen


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""
