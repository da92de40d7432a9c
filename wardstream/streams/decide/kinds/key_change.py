"""Another key signs from here on."""

from wardstream.ledger.keys import Keyring
from wardstream.streams.decide.bodies import explained
from wardstream.streams.decide.kinds.rules import ChainRules
from wardstream.streams.decide.partition import Partition
from wardstream.topics.body import Body, Header
from wardstream.topics.kinds import KEY_CHANGE


def key_change_body(keyring: Keyring) -> Body:
    header = Header(kind=KEY_CHANGE, key=str(keyring.key.verifier), successions=list(keyring.successions))
    return explained(header, "This key signs the checkpoints that follow.")


def _fold(partition: Partition, body: Body) -> None:
    status = partition.status
    status.keys, status.successions = [*status.keys, body.header.key], list(body.header.successions)


RULES = ChainRules(_fold)
