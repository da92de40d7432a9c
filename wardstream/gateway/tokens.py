"""Bearer tokens. The home keeps only their hashes, apart from the two that the first start writes out."""

import hashlib
import json
import re
import secrets
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from itertools import count
from typing import Any, Literal, Self, TypeVar, get_args

import msgspec
from filelock import FileLock
from pydantic import BaseModel

from wardstream.errors import Refusal, WardstreamError
from wardstream.home import Home, os_user, write_private
from wardstream.ledger.log import WAY_BACK, LostState
from wardstream.topics.agents import Agents
from wardstream.topics.encoding import utf8
from wardstream.topics.requests import DEFAULT_AGENT

Query = TypeVar("Query", bound=BaseModel)

Role = Literal["agent", "approver", "auditor", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
ROLES_THAT_ASK: dict[str, tuple[Role, ...]] = {
    "classify": ("agent",),
    "gate": ("agent",),
    "confirm": ("agent", "approver"),
}

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_FIRST_TOKENS: tuple[Role, ...] = ("agent", "admin")


@dataclass(frozen=True)
class Grant:
    name: str
    """Recorded for good as the `principal` of what the token's holder does."""
    role: Role
    agent_id: str | None
    sha256: str
    revoked: bool = False
    is_glob: bool = False
    """Of `agent_id`. A `*` in an older release's token is a part of one exact id."""

    @property
    def agents(self) -> Agents | None:
        """Those that it is bound to."""
        return None if self.agent_id is None else Agents(self.agent_id, self.is_glob)

    def require(self, *roles: Role) -> None:
        """An admin may do anything."""
        if self.role != "admin" and self.role not in roles:
            raise Refusal(
                "forbidden", f"this needs the role {' or '.join([*roles, 'admin'])}, not {self.role}"
            )

    def agent_within(self, asked: object) -> Any:
        """The one agent that a request is about. It is None only for a token that is not bound."""
        if self.agents is None:
            return asked
        if asked is None:
            asked = DEFAULT_AGENT if self.is_glob else self.agent_id
        if not (isinstance(asked, str) and self.agents.covers(asked)):
            raise Refusal("forbidden", f"this token is bound to {self.agent_id}: give such an agent_id")
        return asked

    def agents_within(self, asked: str | None) -> Agents | None:
        """The agents that a list is about: the one asked for, or else all that the token may see."""
        return self.agents if asked is None else Agents(self.agent_within(asked))

    def narrowed(self, query: Query) -> Query:
        """A query of the trail, with `agent` and `agents`, as far as the token may see."""
        agent, glob = (getattr(query, name) for name in ("agent", "agents"))
        if self.agents is None:
            return query
        if glob is not None and not self.agents.include(glob):
            raise Refusal(
                "forbidden", f"this token is bound to {self.agent_id}, and `agents` reaches further"
            )
        if agent is None and self.is_glob:
            return query.model_copy(update={"agents": self.agent_id if glob is None else glob})
        return query.model_copy(update={"agent": self.agent_within(agent)})


@dataclass(frozen=True)
class TokenChange:
    """It waits in the list of tokens until it has a record."""

    event_id: str
    action: Literal["token_create", "token_revoke"]
    details: dict[str, str]

    @classmethod
    def now(cls, action: Literal["token_create", "token_revoke"], grant: Grant) -> Self:
        details = {"name": grant.name, "role": grant.role, "agent": grant.agent_id, "os_user": os_user()}
        details["time"] = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        return cls(uuid.uuid4().hex, action, {name: value for name, value in details.items() if value})


@dataclass
class _Registry:
    tokens: list[Grant]
    unrecorded: list[TokenChange] = field(default_factory=list)


def _digest(token: str) -> str:
    return hashlib.sha256(utf8(token)).hexdigest()


class Tokens:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._path = home.token_registry
        self._read_at: tuple[int, int, int] | None = None
        self._by_digest: dict[str, Grant] = {}
        self._unrecorded: list[TokenChange] = []

    def refresh(self) -> None:
        """Looks at the file each time, so that a revocation counts at once."""
        try:
            status = self._path.stat()
            if (version := (status.st_ino, status.st_mtime_ns, status.st_size)) != self._read_at:
                registry = self._read()
                self._by_digest = {grant.sha256: grant for grant in registry.tokens if not grant.revoked}
                self._unrecorded = registry.unrecorded
                self._read_at = version
        except (OSError, WardstreamError):
            raise Refusal(
                "unavailable", f"the service's {self._path.name} is missing or damaged: {WAY_BACK}"
            ) from None

    def authenticate(self, token: str) -> Grant:
        self.refresh()
        if grant := self._by_digest.get(_digest(token)):
            return grant
        raise Refusal("unauthorized", "the token is unknown or revoked")

    def grants(self) -> list[Grant]:
        return self._read().tokens

    def unrecorded(self) -> list[TokenChange]:
        self.refresh()
        return self._unrecorded

    def note_recorded(self, change: TokenChange) -> None:
        with self._editing() as (_, unrecorded):
            unrecorded[:] = [one for one in unrecorded if one != change]

    def _read(self) -> _Registry:
        try:
            return msgspec.convert(json.loads(self._path.read_bytes()), _Registry)
        except FileNotFoundError:
            # A new one would forget which tokens were revoked, and give their names out again.
            if any(
                path.exists() for path in (self._home.decision_log, *map(self._home.token, _FIRST_TOKENS))
            ):
                raise LostState(f"the list of tokens {self._path} is missing: {WAY_BACK}") from None
            return _Registry([])
        except (ValueError, msgspec.ValidationError):
            raise LostState(f"the list of tokens {self._path} is damaged: {WAY_BACK}") from None

    def create(self, name: str, role: Role, agent_id: str | None = None) -> str:
        if not _NAME.fullmatch(name):
            raise WardstreamError("a token's name is up to 64 letters, digits, dots, dashes and underscores")
        with self._editing() as (grants, unrecorded):
            # Also a revoked one's, or the trail could not tell the two holders apart.
            if name in grants:
                raise WardstreamError(f"the name {name!r} has been used for a token already")
            token = _issue(grants, name, role, agent_id)
            unrecorded.append(TokenChange.now("token_create", grants[name]))
            return token

    def revoke(self, name: str) -> None:
        with self._editing() as (grants, unrecorded):
            if name not in grants:
                raise WardstreamError(f"no token is named {name!r}; `wardstream token list` shows them")
            if not grants[name].revoked:
                unrecorded.append(TokenChange.now("token_revoke", grants[name]))
            grants[name] = replace(grants[name], revoked=True)

    def start_again(self) -> None:
        """For a home whose list is lost."""
        self._write(_Registry([]))
        self.write_first_tokens()

    def write_first_tokens(self) -> None:
        with self._editing() as (grants, _):
            if not grants:
                self._write(_Registry([]))  # Or a crash just now would leave token files with no list.
            for role in _FIRST_TOKENS:
                if role not in grants:
                    write_private(self._home.token(role), _issue(grants, role, role, None) + "\n")

    def restore_admin(self) -> str | None:
        """Where no admin's token for every agent is left, writes a new one to the home and gives its name."""
        with self._editing() as (grants, unrecorded):
            if any(one.role == "admin" and not (one.revoked or one.agents) for one in grants.values()):
                return None
            name = next(name for number in count(2) if (name := f"admin-{number}") not in grants)
            write_private(self._home.token("admin"), _issue(grants, name, "admin", None) + "\n")
            unrecorded.append(TokenChange.now("token_create", grants[name]))
            return name

    @contextmanager
    def _editing(self) -> Iterator[tuple[dict[str, Grant], list[TokenChange]]]:
        self._home.create()
        with FileLock(self._path.with_suffix(".lock"), mode=0o600):
            registry = self._read()
            grants = {grant.name: grant for grant in registry.tokens}
            yield grants, registry.unrecorded
            self._write(replace(registry, tokens=[*grants.values()]))

    def _write(self, registry: _Registry) -> None:
        write_private(self._path, json.dumps({"v": 1, **asdict(registry)}, indent=1))


def _issue(grants: dict[str, Grant], name: str, role: Role, agent_id: str | None) -> str:
    token = f"wst_{secrets.token_urlsafe(32)}"
    grants[name] = Grant(name, role, agent_id, _digest(token), is_glob="*" in (agent_id or ""))
    return token
