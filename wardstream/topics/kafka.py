"""How to reach the cluster."""

import os
import re
import ssl
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from wardstream.errors import WardstreamError
from wardstream.topics.names import Topic
from wardstream.topics.validation import Section

PASSWORD_VARIABLE = "WARDSTREAM_KAFKA_PASSWORD"
MESSAGE_SIZE = 8_388_608
"""With Kafka's own framing. It is the most that Confluent Cloud and MSK Serverless let a topic take."""
_SERVER = re.compile(r"[^\s/@]+:([0-9]{1,5})")


class KafkaSettings(Section):
    bootstrap_servers: list[str] = []
    topic_prefix: str = Field("", pattern=r"^[A-Za-z0-9._-]{0,200}$")
    partitions: int = Field(8, ge=1, le=4096)
    replication_factor: int | None = Field(None, ge=1)
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    sasl_username: str | None = None
    sasl_password: str | None = Field(None, repr=False)
    ssl_cafile: str | None = None
    ssl_certfile: str | None = None
    ssl_keyfile: str | None = None

    @field_validator("bootstrap_servers", mode="before")
    @classmethod
    def _split_servers(cls, servers: object) -> object:
        if isinstance(servers, str):
            return [server.strip() for server in servers.split(",") if server.strip()]
        return servers

    @field_validator("bootstrap_servers")
    @classmethod
    def _check_servers(cls, servers: list[str]) -> list[str]:
        for server in servers:
            if not (parts := _SERVER.fullmatch(server)) or not 0 < int(parts[1]) < 65536:
                raise ValueError(f"{server!r} is not HOST:PORT")
        return servers

    @model_validator(mode="after")
    def _check_security(self) -> Self:
        # Settings that the protocol ignores would leave the user believing that they are in force.
        if self.uses_sasl != (self.sasl_username is not None):
            raise ValueError("sasl_username and a SASL security_protocol go together")
        if not self.uses_tls and (self.ssl_cafile or self.ssl_certfile or self.ssl_keyfile):
            raise ValueError("the ssl_ files need security_protocol SSL or SASL_SSL")
        return self

    @property
    def uses_sasl(self) -> bool:
        return self.security_protocol.startswith("SASL")

    @property
    def uses_tls(self) -> bool:
        return self.security_protocol.endswith("SSL")

    def topic(self, topic: Topic) -> str:
        return self.topic_prefix + topic

    def password(self) -> str:
        password = self.sasl_password or os.environ.get(PASSWORD_VARIABLE)
        if not password:
            raise WardstreamError(f"SASL needs kafka.sasl_password or {PASSWORD_VARIABLE}")
        return password

    def ssl_context(self) -> ssl.SSLContext | None:
        if not self.uses_tls:
            return None
        from aiokafka.helpers import create_ssl_context  # In wardstream-client, Kafka is an extra.

        try:
            context: ssl.SSLContext = create_ssl_context(
                cafile=self.ssl_cafile, certfile=self.ssl_certfile, keyfile=self.ssl_keyfile
            )
        except OSError as error:
            raise WardstreamError(f"cannot load the files named by kafka.ssl_*: {error}") from None
        return context

    def connection(self) -> dict[str, Any]:
        """The arguments that every aiokafka client takes."""
        options: dict[str, Any] = {
            "bootstrap_servers": self.bootstrap_servers,
            "client_id": "wardstream",
            "security_protocol": self.security_protocol,
            "ssl_context": self.ssl_context(),
        }
        if self.uses_sasl:
            options["sasl_mechanism"] = self.sasl_mechanism
            options["sasl_plain_username"] = self.sasl_username
            options["sasl_plain_password"] = self.password()
        return options
