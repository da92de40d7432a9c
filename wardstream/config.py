"""wardstream.yaml: a policy, which enters the log, and deployment settings, which never do."""

import logging
import os
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field, PrivateAttr, ValidationError

from wardstream.defaults import DEFAULT_HOST, DEFAULT_PORT
from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.policy.document import ClassifierPolicy, Policy
from wardstream.sinks.settings import ClickHouseSettings
from wardstream.sinks.webhook.settings import WebhookSettings
from wardstream.topics.encoding import Json
from wardstream.topics.footprint import Footprint
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.validation import Section, describe

logger = logging.getLogger(__name__)

_CLAWSTRIKE_ROOT = "clawstrike"
_CLAWSTRIKE_ONLY = (
    "mode",
    "mcp",
    "proxy",
    "llm_judge",
    "classifier.run_mode",
    "action_gating.enabled",
    "action_gating.confirmation_channel",
    "audit.enabled",
    "audit.db_path",
)


class ConfigError(WardstreamError):
    """The configuration cannot be used."""


class ClassifierConfig(ClassifierPolicy):
    model: str = "builtin"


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
    _file: Path | None = PrivateAttr(None)

    @property
    def file(self) -> Path | None:
        """The one that the user named. None for the home's own."""
        return self._file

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

    def policy_document(self, *, only_written: bool = False) -> Json:
        """With its defaults, so that a policy in the log keeps its meaning when they change."""
        return self.model_dump(
            include=set(Policy.model_fields), exclude={"classifier": {"model"}}, exclude_unset=only_written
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
        return self.classifier.model, self.kafka, self.clickhouse, self.server, self.storage


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would silently drop a whole section."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"{key.value!r} is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def named_config(option: Path | None) -> Path | None:
    """The file that the user named, which then has to exist."""
    named = option or os.environ.get("WARDSTREAM_CONFIG")
    return Path(named).expanduser().absolute() if named else None


def load_config(option: Path | None, home: Home) -> Config:
    path = named_config(option)
    if path is None and not home.config.exists():
        return Config()
    config = read_config(path or home.config)
    config._file = path
    return config


def read_config(path: Path, *, warn: bool = True) -> Config:
    try:
        return parse_config(path.read_bytes(), warn=warn)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def parse_config(data: bytes, *, warn: bool = True, file: Path | None = None) -> Config:
    settings = without_clawstrike_root(load_yaml(data))
    ignored = [path for path in _CLAWSTRIKE_ONLY if _remove(settings, path)]
    if ignored and warn:
        logger.warning("these ClawStrike keys have no meaning here and are ignored: %s", ", ".join(ignored))
    try:
        config = Config.model_validate(settings)
    except ValidationError as error:
        raise ConfigError(describe(error, Config)) from None
    config._file = file
    return config


def parse_webhook(data: bytes) -> WebhookSettings:
    return parse_config(data, warn=False).webhook


def load_yaml(data: bytes) -> Json:
    try:
        settings = yaml.load(data, _UniqueKeyLoader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        hint = _invisible_cause(error.problem_mark)
        raise ConfigError(f"{line}{error.problem}{hint}") from None
    except yaml.reader.ReaderError as error:
        raise ConfigError(f"not UTF-8 text: {error.reason} at position {error.position}") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"not valid YAML: {error}") from None
    except (LookupError, AttributeError, TypeError):
        # PyYAML does not check that a value is of the type that its tag gives.
        raise ConfigError("not valid YAML: a value does not fit its `!!` tag") from None
    if not isinstance(settings, dict | None):
        raise ConfigError("must be a mapping of keys to values")
    return settings or {}


def _invisible_cause(mark: yaml.Mark | None) -> str:
    """The lines are not quoted, since they may hold a password."""
    before = (mark.buffer or "")[: mark.pointer + 1] if mark else ""
    nearby = "".join(before.splitlines()[-2:])
    names = {"\t": "a tab", "\u00a0": "a no-break space"}
    return next((f"; there is {name} near here" for letter, name in names.items() if letter in nearby), "")


def without_clawstrike_root(settings: Json) -> Json:
    rooted = settings.pop(_CLAWSTRIKE_ROOT, None) or {}
    if not isinstance(rooted, dict):
        raise ConfigError(f"{_CLAWSTRIKE_ROOT}: must be a mapping of keys to values")
    if twice := [key for key in rooted if key in settings]:
        raise ConfigError(f"{twice[0]}: given both under `{_CLAWSTRIKE_ROOT}` and beside it")
    return rooted | settings


def _remove(settings: Json, path: str) -> bool:
    section, _, key = path.rpartition(".")
    parent = settings.get(section) if section else settings
    if not isinstance(parent, dict) or key not in parent:
        return False
    del parent[key]
    return True
