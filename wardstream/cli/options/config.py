"""The --config option, and the file that it leads to."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from wardstream.errors import WardstreamError
from wardstream.home import Home

if TYPE_CHECKING:
    from wardstream.config import Config

Command = TypeVar("Command", bound=Callable[..., Any])

_CONFIG = "wardstream.config"


def config_option(command: Command) -> Command:
    """`--config`, which works before or after the command's name."""

    def remember(context: click.Context, _: click.Parameter, path: Path | None) -> None:
        if path is not None:
            context.meta[_CONFIG] = path

    return click.option(
        "--config",
        "-c",
        type=click.Path(path_type=Path),
        callback=remember,
        expose_value=False,
        help="The configuration file. Default: WARDSTREAM_CONFIG, else wardstream.yaml in the home folder.",
    )(command)


def config_option_given() -> Path | None:
    given: Path | None = click.get_current_context().meta.get(_CONFIG)
    return given


def config_path() -> Path:
    from wardstream.config import named_config

    return named_config(config_option_given()) or Home.from_environment().config


def current_config() -> "Config":
    from wardstream.config import load_config

    return load_config(config_option_given(), Home.from_environment())


def latest_config() -> "Config":
    """For whoever asks often: it is parsed again only when the file has changed, so its warnings come once."""
    path = config_path()
    return _config_holding(path, path.read_bytes() if path.is_file() else None)


@functools.lru_cache(maxsize=1)
def _config_holding(*_: object) -> "Config":
    return current_config()


def kafka_config() -> "Config":
    config = current_config()
    if not config.uses_kafka:
        raise WardstreamError(f"this command needs kafka.bootstrap_servers in {config_path()}")
    return config
