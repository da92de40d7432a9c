"""Someone has looked at the trail, or has gained or lost the means to."""

from wardstream.ledger.notes import SigningKey
from wardstream.streams.decide.bodies import new_tag
from wardstream.streams.decide.kinds.rules import ChainRules
from wardstream.streams.decide.partition import Partition
from wardstream.topics.body import Body, Content, Header
from wardstream.topics.kinds import ACCESS
from wardstream.topics.requests import AccessRequest

_EXPLANATIONS = {
    "search": "The trail was searched",
    "export": "The trail was exported",
    "sql": "The archive was queried",
    "replay": "A policy was replayed over the trail",
    "sign_in": "Someone signed in to the console",
    "token_create": "A token was made",
    "token_rotate": "A token was rotated",
    "token_revoke": "A token was revoked",
}


def _answer(request: AccessRequest, partition: Partition, key: SigningKey | None) -> list[Body]:
    """The details may name any number of people, so the record has a tag of its own for each one's erasure."""
    header = Header(kind=ACCESS, reasons=[request.action], count=request.count, subject=new_tag())
    count = "" if request.count is None else f", for {request.count:,} row{'s' * (request.count != 1)}"
    reply = {"explanation": f"{_EXPLANATIONS[request.action]}{count}."}
    return [Body(header, Content(action_type=request.action, arguments=request.details, reply=reply))]


RULES = ChainRules(answer=_answer)
