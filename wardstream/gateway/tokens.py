"""Bearer tokens. The home keeps only their hashes, apart from the two that the first start writes out."""

import hashlib
import json
import math
import re
import secrets
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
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
from wardstream.topics.requests import DEFAULT_AGENT, AccessAction

Query = TypeVar("Query", bound=BaseModel)

Role = Literal["agent", "approver", "auditor", "metrics", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
ROLES_THAT_ASK: dict[str, tuple[Role, ...]] = {
    "classify": ("agent",),
    "gate": ("agent",),
    "confirm": ("agent", "approver"),
}

PERSON = "oidc:"
"""Begins the name of a person who has signed in, as no token's can."""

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
    expires: int | None = None
    lifetime: int | None = None
    """In seconds, which a rotation gives the new token too."""
    rotated_from: str | None = None
    """The hash of the first token in its line."""

    @property
    def line(self) -> str:
        return self.rotated_from or self.sha256

    @property
    def is_sign_in(self) -> bool:
        return self.name.startswith(PERSON)

    def has_expired(self, now: float) -> bool:
        return self.expires is not None and self.expires <= now

    def ending_by(self, moment: int | None) -> Self:
        ends = [end for end in (self.expires, moment) if end is not None]
        return replace(self, expires=min(ends, default=None))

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


def merged(grants: Iterable[Grant], now: float) -> dict[str, Grant]:
    """By hash. A token only ever ends sooner, so copies of the list agree in whatever order they meet."""
    found: dict[str, Grant] = {}
    revoked = set()
    for grant in grants:
        known = found.get(grant.sha256)
        found[grant.sha256] = grant if known is None else known.ending_by(grant.expires)
        if grant.revoked:
            revoked.add(grant.line)  # So a rotation elsewhere cannot outrun a revocation.
    return {
        digest: replace(grant, revoked=True) if grant.line in revoked else grant
        for digest, grant in found.items()
        if not (grant.is_sign_in and grant.has_expired(now))
    }


def written_time(moment: float | None) -> str | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(frozen=True)
class TokenChange:
    """It waits in the list of tokens until it has a record."""

    event_id: str
    action: AccessAction
    details: dict[str, str]

    @classmethod
    def now(cls, action: AccessAction, grant: Grant, **more: str | None) -> Self:
        details = {"name": grant.name, "role": grant.role, "agent": grant.agent_id, "os_user": os_user()}
        details |= {"time": written_time(time.time()), "expires": written_time(grant.expires), **more}
        return cls(uuid.uuid4().hex, action, {name: value for name, value in details.items() if value})


@dataclass
class _Registry:
    tokens: list[Grant]
    unrecorded: list[TokenChange] = field(default_factory=list)
    learned: list[str] = field(default_factory=list)
    """The hashes of those that were made in another home."""

    def named(self, name: str) -> list[Grant]:
        """More than one after a rotation, or where several homes have each made one."""
        if found := [grant for grant in self.tokens if grant.name == name]:
            return found
        raise WardstreamError(f"no token is named {name!r}; `wardstream token list` shows them")


def _digest(token: str) -> str:
    return hashlib.sha256(utf8(token)).hexdigest()


class Tokens:
    def __init__(self, home: Home, clock: Callable[[], float] = time.time) -> None:
        self.current_until = math.inf
        """Where revocations are made elsewhere too, the monotonic time after which the list is too old to trust."""
        self._home = home
        self._clock = clock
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
                self._by_digest = {grant.sha256: grant for grant in registry.tokens}
                self._unrecorded = registry.unrecorded
                self._read_at = version
        except (OSError, WardstreamError):
            raise Refusal(
                "unavailable", f"the service's {self._path.name} is missing or damaged: {WAY_BACK}"
            ) from None

    def check_usable(self) -> None:
        self.refresh()
        if time.monotonic() > self.current_until:
            raise Refusal("unavailable", "this gateway cannot learn which tokens are revoked; see its log")

    def authenticate(self, token: str) -> Grant:
        self.check_usable()
        grant = self._by_digest.get(_digest(token))
        if grant is None or grant.revoked:
            raise Refusal("unauthorized", "the token is unknown or revoked")
        if grant.has_expired(self._clock()):
            raise Refusal("unauthorized", f"the token expired at {written_time(grant.expires)}")
        return grant

    def knows(self, token: str) -> bool:
        return _digest(token) in self._by_digest

    def by_digest(self) -> dict[str, Grant]:
        if self._read_at is None and not self.grants():
            return {}  # A new home, which has no list yet.
        self.refresh()
        return self._by_digest

    def grants(self) -> list[Grant]:
        return self._read().tokens

    def unrecorded(self) -> list[TokenChange]:
        self.refresh()
        return self._unrecorded

    def note_recorded(self, change: TokenChange) -> None:
        with self._editing() as registry:
            registry.unrecorded = [one for one in registry.unrecorded if one != change]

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

    def create(self, name: str, role: Role, agent_id: str | None = None, lifetime: int | None = None) -> str:
        if not _NAME.fullmatch(name):
            raise WardstreamError("a token's name is up to 64 letters, digits, dots, dashes and underscores")
        with self._editing() as registry:
            # Also a revoked one's, or the trail could not tell the two holders apart.
            if any(grant.name == name for grant in registry.tokens):
                raise WardstreamError(f"the name {name!r} has been used for a token already")
            registry.tokens.append(
                grant := self._grant(token := _new_token(), name, role, agent_id, lifetime)
            )
            registry.unrecorded.append(TokenChange.now("token_create", grant))
            return token

    def rotate(self, name: str, overlap: int, lifetime: int | None = None) -> str:
        """A new token with the same name and rights. The earlier ones last `overlap` seconds more, at most."""
        with self._editing() as registry:
            if not (earlier := [grant for grant in registry.named(name) if not grant.revoked]):
                raise WardstreamError(f"the token {name} is revoked: create one with another name")
            if (last := earlier[-1]).is_sign_in:
                raise WardstreamError(f"{name} is a person's sign-in, which can only be revoked")
            if len({(grant.role, grant.agents) for grant in earlier}) > 1:
                raise WardstreamError(f"the tokens named {name} have different rights: revoke them instead")
            token, ends = _new_token(), int(self._clock()) + overlap
            new = self._grant(token, name, last.role, last.agent_id, lifetime or last.lifetime)
            registry.tokens += [grant.ending_by(ends) for grant in earlier]
            registry.tokens.append(replace(new, is_glob=last.is_glob, rotated_from=last.line))
            registry.unrecorded.append(TokenChange.now("token_rotate", new, overlap_ends=written_time(ends)))
        for path in map(self._home.token, _FIRST_TOKENS):
            with suppress(FileNotFoundError):
                if _digest(path.read_text().strip()) in {grant.sha256 for grant in earlier}:
                    write_private(path, token + "\n")
        return token

    def revoke(self, name: str) -> None:
        with self._editing() as registry:
            if live := [grant for grant in registry.named(name) if not grant.revoked]:
                registry.unrecorded.append(TokenChange.now("token_revoke", live[-1]))
            registry.tokens += [replace(grant, revoked=True) for grant in live]

    def open_sign_in(self, secret: str, name: str, role: Role, agent_id: str | None, lifetime: int) -> Grant:
        with self._editing() as registry:
            registry.tokens.append(grant := self._grant(secret, name, role, agent_id, lifetime))
            return grant

    def close_sign_in(self, secret: str) -> None:
        if (grant := self.by_digest().get(_digest(secret))) and grant.is_sign_in and not grant.revoked:
            with self._editing() as registry:
                registry.tokens.append(replace(grant, revoked=True))

    def learn(self, grants: Iterable[Grant]) -> None:
        """Takes in another copy of the list."""
        with self._editing() as registry:
            own = {grant.sha256 for grant in registry.tokens}
            registry.tokens += grants
            registry.learned += [grant.sha256 for grant in registry.tokens if grant.sha256 not in own]

    def start_again(self) -> None:
        """For a home whose list is lost."""
        self._write(_Registry([]))
        self.write_first_tokens()

    def write_first_tokens(self) -> None:
        with self._editing() as registry:
            if not registry.tokens:
                self._write(_Registry([]))  # Or a crash just now would leave token files with no list.
            learned = set(registry.learned)
            made_here = {grant.name for grant in registry.tokens if grant.sha256 not in learned}
            for role in _FIRST_TOKENS:
                if role not in made_here:
                    self._write_out(registry, role, role)

    def _write_out(self, registry: _Registry, name: str, role: Role) -> Grant:
        registry.tokens.append(grant := self._grant(token := _new_token(), name, role, None, None))
        write_private(self._home.token(role), token + "\n")
        return grant

    def _grant(self, token: str, name: str, role: Role, agent_id: str | None, lifetime: int | None) -> Grant:
        expires = None if lifetime is None else math.ceil(self._clock()) + lifetime
        is_glob = "*" in (agent_id or "")
        return Grant(
            name, role, agent_id, _digest(token), is_glob=is_glob, expires=expires, lifetime=lifetime
        )

    def restore_admin(self) -> str | None:
        """Where no admin's token for every agent is left, writes a new one to the home and gives its name."""
        with self._editing() as registry:
            now, names = self._clock(), {grant.name for grant in registry.tokens}
            live = [one for one in registry.tokens if not (one.revoked or one.has_expired(now))]
            if any(one.role == "admin" and not (one.agents or one.is_sign_in) for one in live):
                return None
            name = next(name for number in count(2) if (name := f"admin-{number}") not in names)
            grant = self._write_out(registry, name, "admin")
            registry.unrecorded.append(TokenChange.now("token_create", grant))
            return name

    @contextmanager
    def _editing(self) -> Iterator[_Registry]:
        """To change a token, add its new state to `tokens`."""
        self._home.create()
        with FileLock(self._path.with_suffix(".lock"), mode=0o600):
            yield (registry := self._read())
            kept = merged(registry.tokens, self._clock())
            self._write(
                _Registry([*kept.values()], registry.unrecorded, sorted(kept.keys() & registry.learned))
            )

    def _write(self, registry: _Registry) -> None:
        write_private(self._path, json.dumps({"v": 1, **asdict(registry)}, indent=1))


def _new_token() -> str:
    return f"wst_{secrets.token_urlsafe(32)}"
