"""The SDK: one interface, blocking or not, over HTTP or straight over Kafka."""

from wardstream.client.asynchronous import AsyncClient
from wardstream.client.blocking import Client
from wardstream.client.guarding import ActionDenied, ResultBlocked, guard, session
from wardstream.errors import NoVerdict, Refusal, WardstreamError
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.verdicts import ApprovalState, ClassifyVerdict, ConfirmVerdict, GateVerdict, Health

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
    "WardstreamError",
    "guard",
    "session",
]
