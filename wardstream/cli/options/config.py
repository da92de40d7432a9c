"""What the commands share."""

import re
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


def kafka_config() -> "Config":
    config = current_config()
    if not config.uses_kafka:
        raise WardstreamError(f"this command needs kafka.bootstrap_servers in {config_path()}")
    return config


def looks_like_a_pattern(given: str) -> bool:
    return re.search(r"[*?]|\[.+\]", given) is not None


def no_such_id(option: str, given: str) -> click.UsageError:
    return click.UsageError(
        f"nothing has the {option} {given!r}: --{option} takes one exact id, not a pattern"
    )
