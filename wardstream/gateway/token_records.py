"""Putting on the record the tokens that were made and revoked. A revocation cannot wait for a log that is down."""

import asyncio
import logging

from wardstream.errors import WardstreamError
from wardstream.gateway.tokens import Tokens
from wardstream.streams.pipeline import Pipeline
from wardstream.trail.access import COMMAND_LINE, record_access

logger = logging.getLogger(__name__)

LOOK_SECONDS = 1.0


async def record_token_changes(tokens: Tokens, pipeline: Pipeline) -> None:
    """Safe to repeat, since each change has its `event_id`."""
    for change in tokens.unrecorded():
        await record_access(pipeline, COMMAND_LINE, change.action, change.details, event_id=change.event_id)
        await asyncio.to_thread(tokens.note_recorded, change)


async def keep_recording_token_changes(tokens: Tokens, pipeline: Pipeline) -> None:
    last_failure = None
    while True:
        try:
            await record_token_changes(tokens, pipeline)
            last_failure = None
        except (WardstreamError, OSError) as error:
            if str(error) != last_failure:
                logger.error("changes to tokens cannot be recorded for now: %s", error)
            last_failure = str(error)
        await asyncio.sleep(LOOK_SECONDS)
