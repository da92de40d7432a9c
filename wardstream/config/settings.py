"""Every key of the configuration file."""

import os
from functools import cached_property
from pathlib import Path

from pydantic import Field, PrivateAttr

from wardstream.config.oidc import OidcSettings
from wardstream.defaults import DEFAULT_HOST, DEFAULT_PORT
from wardstream.home import Home
from wardstream.policy.document import ClassifierPolicy, Policy, parse_policy
from wardstream.policy.flaws import Flaw, flaws_of
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.sinks.webhook.settings import ChatSettings, WebhookSettings
from wardstream.topics.encoding import Json
from wardstream.topics.footprint import Footprint
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.validation import Section


class ClassifierConfig(ClassifierPolicy):
    model: str = "builtin"
    cut: bool = True


class ServerSettings(Section):
    host: str = DEFAULT_HOST
    port: int = Field(DEFAULT_PORT, ge=0, le=65535)


class StorageSettings(Section):
    snapshot_every: int = Field(20_000, ge=1)


class Config(Policy):
    revision: int | None = Field(None, ge=1, lt=2**53)
    classifier: ClassifierConfig = ClassifierConfig()
    kafka: KafkaSettings = KafkaSettings()
    clickhouse: ClickHouseSettings = ClickHouseSettings()
    server: ServerSettings = ServerSettings()
    storage: StorageSettings = StorageSettings()
    webhook: WebhookSettings = WebhookSettings()
    chat: ChatSettings = ChatSettings()
    oidc: OidcSettings | None = None
    _file: Path | None = PrivateAttr(None)
    _slips: list[Flaw] = PrivateAttr([])

    @property
    def file(self) -> Path | None:
        """The one that the user named. None for the home's own."""
        return self._file

    @cached_property
    def flaws(self) -> list[Flaw]:
        """Where the policy would not do what it says."""
        return [*self._slips, *flaws_of(parse_policy(self.policy_document()))]

    @property
    def written_policy(self) -> Json:
        document = self.policy_document(only_written=True)
        return {key: value for key, value in document.items() if (key, value) != ("classifier", {})}

    def place(self, home: Home) -> str:
        """Where the file is: from the home if it lies there, since a home may be moved."""
        path = Path(os.path.normpath(self._file or home.config))
        return str(path.relative_to(home.path) if path.is_relative_to(home.path) else path)

    @property
    def uses_kafka(self) -> bool:
        return bool(self.kafka.bootstrap_servers)

    @property
    def serve_runs_sink(self) -> bool:
        """One process owns an embedded ClickHouse, so there the sink cannot be left to a worker."""
        return self.clickhouse.is_embedded or not self.uses_kafka

    def alerts_of(self, outlet: str) -> WebhookSettings:
        return self.chat if outlet == "chat" else self.webhook

    def policy_document(self, *, only_written: bool = False) -> Json:
        """With its defaults, so that a policy in the log keeps its meaning when they change."""
        return self.model_dump(
            include=set(Policy.model_fields),
            exclude={"classifier": {"model", "cut"}},
            exclude_unset=only_written,
        )

    def footprint(self, home: Home, *ports: int) -> Footprint:
        """Of this process, with each way in which an agent on this machine could spell its files."""
        archive = self.clickhouse.connection(home.archive).get("path")
        others = [
            Path(path) for path in (self._file, archive) if path and home.path not in Path(path).parents
        ]
        spellings = dict.fromkeys(form for path in (home.path, *others) for form in (path, path.resolve()))
        from_home = (
            f"~/{path.relative_to(Path.home())}" for path in spellings if Path.home() in path.parents
        )
        return Footprint((*map(str, spellings), *from_home), ports, (os.getpid(),))

    def deployment(self) -> tuple[object, ...]:
        return (
            self.classifier.model,
            self.classifier.cut,
            self.kafka,
            self.clickhouse,
            self.server,
            self.storage,
            self.oidc,
        )
