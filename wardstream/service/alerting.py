"""The stages that send alerts, in whichever process runs them."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import get_args

from wardstream.config import Config, parse_config
from wardstream.home import Home
from wardstream.ledger.log import DecisionLog
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.webhook.outlets import OutletName
from wardstream.sinks.webhook.settings import WebhookSettings
from wardstream.streams.webhook.stage import WebhookStage


@asynccontextmanager
async def alerting(
    logs: Sequence[DecisionLog], archive: Archive, config: Config, home: Home
) -> AsyncIterator[None]:
    async with AsyncExitStack() as running:
        for outlet in get_args(OutletName):
            stage = WebhookStage(logs, archive, home, outlet)
            await running.enter_async_context(
                stage.running(
                    config.alerts_of(outlet), config.file or home.config, partial(_settings_in, outlet)
                )
            )
        yield


def _settings_in(outlet: OutletName, file: bytes) -> WebhookSettings:
    return parse_config(file, warn=False).alerts_of(outlet)
