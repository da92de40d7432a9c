"""wardstream.yaml: a policy, which enters the log, and deployment settings, which never do."""

from wardstream.config.files import (
    load_config,
    named_config,
    parse_config,
    read_config,
    vet,
    warn_of_flaws,
)
from wardstream.config.settings import Config
from wardstream.config.yaml_text import ConfigError

__all__ = [
    "Config",
    "ConfigError",
    "load_config",
    "named_config",
    "parse_config",
    "read_config",
    "vet",
    "warn_of_flaws",
]
