"""The SDK: one interface, blocking or not, over HTTP or straight over Kafka.

`asynchronous` and `blocking` are the clients, and `http` and `kafka` their transports. `guarding` makes their
verdicts bind a tool, whose arguments and result `values` reads.
"""

from wardstream.client.asynchronous import AsyncClient
from wardstream.client.blocking import Client
from wardstream.client.guarding.call import ActionDenied, ResultBlocked
from wardstream.client.guarding.context import session
from wardstream.client.guarding.decorator import guard
from wardstream.client.guarding.replies import check_reply, check_reply_async
from wardstream.errors import NoVerdict, Refusal, ShadowOutage, WardstreamError
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.verdicts import (
    ApprovalState,
    ClassifyVerdict,
    ConfirmVerdict,
    GateVerdict,
    Health,
    ToolsVerdict,
)

__all__ = [
    "ActionDenied",
    "ApprovalState",
    "AsyncClient",
    "ClassifyVerdict",
    "Client",
    "ConfirmVerdict",
    "GateVerdict",
    "Health",
    "KafkaSettings",
    "NoVerdict",
    "Refusal",
    "ResultBlocked",
    "ShadowOutage",
    "ToolsVerdict",
    "WardstreamError",
    "check_reply",
    "check_reply_async",
    "guard",
    "session",
]
