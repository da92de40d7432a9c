"""Where alerts go. The URL may itself be a secret, so no message quotes it."""

import hashlib
import ipaddress
import re
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from wardstream.topics.validation import Section

# Parsers disagree about the host of a URL with a blank or a backslash in it.
_URL_CHARACTERS = re.compile(r"[!-\[\]-~]+")
_CONSOLE_URL = re.compile(r"https?://[\w.:\[\]-]+(?:/[\w.~%-]+)*/console/?", re.ASCII)


class WebhookSettings(Section):
    url: str | None = Field(None, repr=False)

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is not None and (fault := url_fault(url)):
            raise ValueError(fault)
        return url


class ChatSettings(WebhookSettings):
    format: Literal["slack", "teams"] | None = None
    console_url: str | None = None
    show_arguments: bool = False

    @field_validator("console_url")
    @classmethod
    def _check_console_url(cls, url: str | None) -> str | None:
        if url is not None and not _CONSOLE_URL.fullmatch(url):
            raise ValueError(
                "must be where approvers open the console, such as https://wardstream.example.com/console"
            )
        return url

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        if self.url is not None and None in (self.format, self.console_url):
            raise ValueError("a `url` needs `format` and `console_url` beside it")
        return self


def url_fault(url: str) -> str | None:
    if not _URL_CHARACTERS.fullmatch(url):
        return "must be a URL in ASCII, with no blank or backslash"
    try:
        parts = urlsplit(url)
        is_whole = parts.hostname and parts.port != 0
    except ValueError:
        return "has an invalid host or port"
    if not is_whole or not (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(url))):
        return "must be https://HOST/PATH, or http:// to localhost, 127.0.0.1 or [::1]"
    if "@" in parts.netloc or "#" in url:
        return "must have no user name, password or fragment"
    return None


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def origin_of(url: str) -> str:
    """Enough for an operator to know the receiver by."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def receiver_id(url: str) -> str:
    """Tells URLs apart, in a file that must not hold them."""
    return hashlib.sha256(url.encode()).hexdigest()[:16]
