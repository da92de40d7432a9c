"""An export's manifest is signed."""

from wardstream.ledger.exports import manifest_statement
from wardstream.ledger.notes import SigningKey
from wardstream.streams.decide.bodies import explained
from wardstream.streams.decide.kinds.checkpoint import NO_KEY
from wardstream.streams.decide.kinds.rules import ChainRules
from wardstream.streams.decide.partition import Partition
from wardstream.topics.body import Body, Header
from wardstream.topics.requests import ExportRequest


def _answer(request: ExportRequest, partition: Partition, key: SigningKey | None) -> list[Body]:
    if key is None:
        raise NO_KEY
    signature = key.sign(manifest_statement(request.manifest_sha256))
    header = Header(kind="export", manifest_sha256=request.manifest_sha256)
    return [explained(header, "An export of the trail was signed.", signature=signature)]


RULES = ChainRules(answer=_answer)
