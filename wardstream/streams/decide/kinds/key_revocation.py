"""Retired keys may be in other hands."""

from collections.abc import Sequence

from wardstream.streams.decide.bodies import explained
from wardstream.streams.decide.kinds.rules import ChainRules
from wardstream.streams.decide.partition import Partition
from wardstream.topics.body import Body, Header
from wardstream.topics.kinds import KEY_REVOCATION


def key_revocation_body(keys: Sequence[str]) -> Body:
    header = Header(kind=KEY_REVOCATION, revoked=list(keys))
    return explained(header, "These retired keys are not to be trusted, nor any that they hand over to.")


def _fold(partition: Partition, body: Body) -> None:
    partition.status.revoked = [*partition.status.revoked, *body.header.revoked]


RULES = ChainRules(_fold)
