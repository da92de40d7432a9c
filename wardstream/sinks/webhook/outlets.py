"""The two places that alerts go to. Each has its own section, cursors and lock, so neither waits for the other."""

import time
import uuid
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from wardstream.ledger.records import Record
from wardstream.sinks.webhook.alerts import Alert, alert_of, trial_alert
from wardstream.sinks.webhook.chat import chat_alert_of, trial_chat_alert
from wardstream.sinks.webhook.settings import ChatSettings, WebhookSettings
from wardstream.sinks.webhook.signing import keys_from_environment

OutletName = Literal["webhook", "chat"]


class Outlet(NamedTuple):
    alert_of: Callable[[Record], Alert | None]
    trial: Callable[[], Alert]
    keys: Callable[[], list[bytes]]
    """To sign with. A chat service checks no signature: its URL is the secret."""


def outlet_for(settings: WebhookSettings) -> Outlet:
    if isinstance(settings, ChatSettings):
        return Outlet(partial(chat_alert_of, settings), partial(trial_chat_alert, settings), list)
    return Outlet(
        alert_of, lambda: trial_alert(uuid.uuid4().hex, time.time_ns() // 1000), keys_from_environment
    )
