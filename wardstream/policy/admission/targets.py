"""The entries of an `allowed` or `blocked` list."""

import re
from typing import Annotated, Self
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, Field, model_validator

from wardstream.topics.components import command_digest, marketplace_digest, url_digest
from wardstream.topics.validation import Section

_GIT_SCHEMES = {"git", "http", "https", "ssh", "git+http", "git+https", "git+ssh"}
_SCP_ADDRESS = re.compile(r"[^\s@]+@[^\s:]+:[^\s/]+/.+")


def _split(address: str) -> SplitResult:
    if address != address.strip():
        raise ValueError("must not start or end with white space")
    try:
        parts = urlsplit(address)
        _ = parts.port
    except ValueError:
        raise ValueError("must have a valid host and port") from None
    return parts


def _check_word(word: str) -> str:
    if not word:
        raise ValueError("must not be empty")
    return word


def _check_url(url: str) -> str:
    if "${" in url:
        raise ValueError("must not hold a ${...} variable")
    if not _split(url).hostname:
        raise ValueError("must be a URL with a host")
    return url


def _check_plugin(plugin: str) -> str:
    name, _, marketplace = plugin.rpartition("@")
    if not (name and marketplace):
        raise ValueError("must be name@marketplace")
    return plugin


def _check_marketplace(address: str) -> str:
    parts = _split(address)
    is_url = parts.scheme in _GIT_SCHEMES and parts.hostname and parts.path
    if not (is_url or _SCP_ADDRESS.fullmatch(address)):
        raise ValueError("must be an address such as https://github.com/owner/repo or git@host:owner/repo")
    if parts.query or parts.fragment:
        raise ValueError("must have no query or fragment")
    if parts.scheme in ("http", "https") and parts.hostname == "github.com" != parts.netloc:
        raise ValueError("must name github.com in lower case, with no user or port")
    return address


class ServerTarget(Section):
    command: list[Annotated[str, AfterValidator(_check_word)]] | None = Field(None, min_length=1)
    url: Annotated[str, AfterValidator(_check_url)] | None = None

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give exactly one of `command` and `url`")
        return self

    @property
    def key(self) -> str:
        return url_digest(self.url) if self.url else command_digest(self.command or [])


class PluginTarget(Section):
    plugin: Annotated[str, AfterValidator(_check_plugin)] | None = None
    marketplace: Annotated[str, AfterValidator(_check_marketplace)] | None = None

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        if (self.plugin is None) == (self.marketplace is None):
            raise ValueError("give exactly one of `plugin` and `marketplace`")
        return self

    @property
    def key(self) -> str:
        """A plugin's id holds an `@` and a digest does not, so the two cannot be confused."""
        return self.plugin or marketplace_digest(self.marketplace or "")
