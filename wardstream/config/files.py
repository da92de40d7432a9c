"""Finding and reading the configuration file."""

import logging
import os
from pathlib import Path

from pydantic import ValidationError

from wardstream.config.bare_words import read_as
from wardstream.config.settings import Config
from wardstream.config.yaml_text import FILE_SIZE, ConfigError, load_yaml
from wardstream.errors import Refusal
from wardstream.home import Home
from wardstream.policy.flaws import refuse_sure_flaws, warnings_of
from wardstream.topics.encoding import Json
from wardstream.topics.validation import describe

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
        with path.open("rb") as file:
            return parse_config(file.read(FILE_SIZE + 1), warn=warn)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def parse_config(data: bytes, *, warn: bool = True, file: Path | None = None) -> Config:
    settings, slips = read_as(Config, without_clawstrike_root(load_yaml(data)))
    ignored = [path for path in _CLAWSTRIKE_ONLY if _remove(settings, path)]
    if ignored and warn:
        logger.warning("these ClawStrike keys have no meaning here and are ignored: %s", ", ".join(ignored))
    try:
        config = Config.model_validate(settings)
    except ValidationError as error:
        raise ConfigError(describe(error, Config)) from None
    config._file, config._slips = file, slips
    return config


def vet(config: Config, path: Path) -> None:
    """Before a file's policy is put in force. Any other use of the file goes on, so that a trail stays readable."""
    try:
        refuse_sure_flaws(config.flaws)
    except Refusal as refusal:
        raise ConfigError(f"{path}: {refusal.message}") from None
    warn_of_flaws(config, path)


def warn_of_flaws(config: Config, path: Path) -> None:
    for warning in warnings_of(config.flaws):
        logger.warning("%s: %s", path, warning)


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
