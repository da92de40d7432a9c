"""Who may sign in to the console through OpenID Connect, and as what."""

import re
from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import Field, field_validator

from wardstream.sinks.webhook.settings import origin_of, url_fault
from wardstream.topics.fields import Name
from wardstream.topics.validation import Section

SECRET_VARIABLE = "WARDSTREAM_OIDC_CLIENT_SECRET"

_Text = Annotated[str, Field(min_length=1, max_length=1024)]


class GroupRole(Section):
    group: _Text
    role: Literal["approver", "auditor", "admin"]
    agent: Name | None = None

    @field_validator("agent", mode="before")
    @classmethod
    def _check_agent(cls, agent: object) -> object:
        if agent is None:
            raise ValueError("give an agent_id or a glob, or leave the key out to mean every agent")
        return agent


class OidcSettings(Section):
    issuer: str
    client_id: _Text
    console_url: str
    groups: list[GroupRole] = Field(min_length=1)
    scopes: list[Annotated[str, Field(pattern=r"^[!#-\[\]-~]+$")]] = ["email", "profile"]
    groups_claim: _Text = "groups"
    name_claim: _Text = "email"
    sign_in_minutes: int = Field(480, ge=1, le=1440)
    permanent_names: bool = False

    @field_validator("issuer", "console_url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        if fault := url_fault(url) or ("?" in url and "must have no query"):
            raise ValueError(fault)
        return url

    @field_validator("console_url")
    @classmethod
    def _check_path(cls, url: str) -> str:
        if not re.fullmatch(r"\w+://[^/]+/console", url):
            raise ValueError(
                "must be where people open the console, such as https://wardstream.example.com/console"
            )
        return url

    @property
    def console_origin(self) -> str:
        """As a browser spells it: in lower case, and with no default port."""
        origin = origin_of(self.console_url).lower()
        return origin.removesuffix(":443" if origin.startswith("https:") else ":80")

    def role_of(self, groups: Collection[str]) -> GroupRole | None:
        return next((entry for entry in self.groups if entry.group in groups), None)
