"""What a person whom the provider vouches for may do, and what the trail calls them.

A header is never erased, so it gets a pseudonym. The name is in the content of the sign-in's record, and nowhere else.
"""

import asyncio
import hashlib
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from wardstream.config.oidc import OidcSettings
from wardstream.errors import Refusal
from wardstream.gateway.console.sign_ins import Halves
from wardstream.gateway.exchange import Service
from wardstream.gateway.tokens import PERSON, Grant, written_time
from wardstream.topics.encoding import to_json
from wardstream.topics.events import without_nulls
from wardstream.trail.access import record_access

NAME_BYTES = 250


class Person(NamedTuple):
    sub: str
    name: str
    groups: list[str]


def person_in(claims: Mapping[str, Any], settings: OidcSettings) -> Person:
    sub, name, groups = claims["sub"], claims.get(settings.name_claim), claims.get(settings.groups_claim)
    if not _is_name(sub):
        raise ValueError(f"its `sub` is not a text of at most {NAME_BYTES} bytes")
    is_unverified = settings.name_claim == "email" and claims.get("email_verified") in (False, "false")
    listed = groups if isinstance(groups, list) else [groups]
    return Person(
        sub,
        str(name) if _is_name(name) and not is_unverified else sub,
        [group for group in listed if isinstance(group, str)],
    )


def _is_name(value: object) -> bool:
    return isinstance(value, str) and value.isprintable() and 0 < len(value.encode()) <= NAME_BYTES


def pseudonym(secret: str, issuer: str, sub: str) -> str:
    """Keyed, since a `sub` may be an address that anyone could guess."""
    key = bytes.fromhex(secret)
    return hashlib.blake2b(to_json([issuer, sub]), key=key, person=b"sign-in", digest_size=8).hexdigest()


async def admit(service: Service, settings: OidcSettings, person: Person, halves: Halves) -> Grant:
    if (entry := settings.role_of(person.groups)) is None:
        cause = "none of your groups has a role here"
        if not person.groups:
            cause = f"the provider's claim `{settings.groups_claim}` names no group of yours"
        raise Refusal("forbidden", f"{cause}; ask whoever runs wardstream")
    name = PERSON + (person.name if settings.permanent_names else await _pseudonym(service, settings, person))
    lifetime = settings.sign_in_minutes * 60
    details = {"person": person.name, "principal": name, "sub": person.sub, "issuer": settings.issuer}
    details |= without_nulls(entry.model_dump() | {"expires": written_time(time.time() + lifetime)})
    await record_access(service.pipeline, name, "sign_in", details)
    grant = await asyncio.to_thread(
        service.tokens.open_sign_in, halves.secret, name, entry.role, entry.agent, lifetime
    )
    if service.sharing:
        await service.sharing.next_round()
    return grant


async def dismiss(service: Service, halves: Halves) -> None:
    await asyncio.to_thread(service.tokens.close_sign_in, halves.secret)
    if service.sharing:
        await service.sharing.next_round()


async def _pseudonym(service: Service, settings: OidcSettings, person: Person) -> str:
    """Every gateway has the first chain's secret, and a migration keeps it."""
    if not (secret := (await service.pipeline.partition(0)).tables.secret):
        raise Refusal("unavailable", "the log has no secret yet; try again once a decide worker has run")
    return pseudonym(secret, settings.issuer, person.sub)
