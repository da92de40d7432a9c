"""A revision of the policy comes into force."""

from wardstream.errors import Refusal
from wardstream.ledger.notes import SigningKey
from wardstream.policy.document import parse_policy
from wardstream.streams.decide.kinds.rules import ChainRules
from wardstream.streams.decide.partition import Partition, Revision
from wardstream.topics.body import Body, Content, Header
from wardstream.topics.encoding import json_digest
from wardstream.topics.kinds import POLICY
from wardstream.topics.requests import PolicyRequest


def policy_body(request: PolicyRequest) -> Body:
    document = parse_policy(request.document).model_dump()
    return Body(
        Header(kind=POLICY, policy_revision=request.revision, policy_digest=json_digest(document)),
        Content(v=2, policy=document, reply={"explanation": f"Revision {request.revision} is in force."}),
    )


def _answer(request: PolicyRequest, partition: Partition, key: SigningKey | None) -> list[Body]:
    body, current = policy_body(request), partition.revision
    if current is None:
        return [body]
    if request.revision > current.number:
        if request.replaces not in (None, current.number):
            raise Refusal("stale_policy", f"revision {current.number} came first")
        return [body]
    if (request.revision, body.header.policy_digest) == (current.number, current.meaning):
        return []
    raise Refusal(
        "stale_policy", f"revision {request.revision} is not above revision {current.number}, which stays"
    )


def _fold(partition: Partition, body: Body) -> None:
    partition.revision = Revision.in_record(body)


RULES = ChainRules(_fold, _answer)
